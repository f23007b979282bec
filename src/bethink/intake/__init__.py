"""Takes messages in: checks them, tells the new from the resent, and stores them."""
