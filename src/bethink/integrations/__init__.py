"""Adapters for other libraries. Each builds the context and records the exchange."""
