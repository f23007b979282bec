"""The default sizes, in tokens, that the library, the command line, the server and the adapters share."""

DEFAULT_WINDOW = 8192
"""The model's context window."""

DEFAULT_RESERVE = 1000
"""The part of the window that is kept free for the reply."""

DEFAULT_RECALL_BUDGET = 1000
"""The most that one recall returns."""
