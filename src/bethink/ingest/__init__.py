"""Checks, de-duplicates and writes messages."""
