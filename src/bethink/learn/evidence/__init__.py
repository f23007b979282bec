"""The tests that `support.checked` puts a claim to."""
