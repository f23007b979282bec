"""The offline token count, in cl100k_base. Stored sizes and the default recall budget use it."""

import toktok

ENCODINGS = ("cl100k_base", "o200k_base")


def count_tokens(text: str, encoding: str = ENCODINGS[0]) -> int:
    """Return how many tokens `text` has in one of `ENCODINGS`."""
    return int(toktok.batch_count([text], encoding, threads=1)[0])
