"""Measures recall against labelled evidence."""
