"""Looks after a store: what it holds, what is wrong with it, and rebuilding its index."""
