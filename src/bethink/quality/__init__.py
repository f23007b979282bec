"""Measures how well memory serves: metrics, feedback, grades and their export."""
