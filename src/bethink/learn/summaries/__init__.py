"""Writes and shows summaries."""
