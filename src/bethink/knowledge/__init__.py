"""Knowledge bases: documents and proven fixes that a tenant's users read beside their own memory."""
