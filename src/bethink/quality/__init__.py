"""Measures how well memory serves: traces, the hit rate, metrics, feedback, grades and their export."""
