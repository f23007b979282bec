"""Plain values, and the checks that make them from what a caller passes."""
