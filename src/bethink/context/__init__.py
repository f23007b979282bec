"""Builds a prompt that fits: the budget, the recent turns, and recalled memory beside the question."""
