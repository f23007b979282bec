"""The tests that `guard.checked` puts a claim to."""
