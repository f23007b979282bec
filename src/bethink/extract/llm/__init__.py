"""Asks a model, or an application's own extractor, for claims."""
