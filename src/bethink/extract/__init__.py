"""Reads claims from messages, by rule or with an LLM, and checks that the messages support them."""
