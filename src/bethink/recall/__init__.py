"""Finds and ranks one user's passages, in process."""
