"""A key-value store of JSON items that belong to users."""
