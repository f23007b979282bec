"""Keeps what is known about a user: statements, the facts reconciled from them, and their review."""
