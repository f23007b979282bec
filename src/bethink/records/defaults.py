"""The defaults that the library, the command line, the server and the adapters share. Sizes are in tokens."""

DEFAULT_WINDOW = 8192
"""The model's context window."""

DEFAULT_RESERVE = 1000
"""The part of the window that is kept free for the reply."""

DEFAULT_RECALL_BUDGET = 1000
"""The most that one recall returns."""

DEFAULT_FETCH_BUDGET = 2500
"""The tokens of one page of a clipped message."""

DEFAULT_STORE = "memory.db"
DEFAULT_TENANT = "default"
DEFAULT_TIMEZONE = "UTC"

DEFAULT_USER = "me"
"""Whose memory is meant when a command or an imported record names nobody."""

DEFAULT_JOBS = 100
"""How many background jobs are listed."""

DEFAULT_TURNS = 20
"""How many turns are sampled for grading."""

DEFAULT_WRITES = 50
"""How many messages the write log covers."""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8377
