"""Erases, expires, vacuums and archives stored data."""
