"""Embedders, rerankers, tokenizers and chat models: a protocol each, local and OpenAI-compatible."""
