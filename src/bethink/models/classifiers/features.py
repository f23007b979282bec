"""Turns a text into hashed word and character n-grams.

The shipped weights depend on every detail here, so a change needs a refit.
"""

import itertools
import zlib

import numpy as np
from numpy.typing import NDArray

from bethink.models.classifiers.word_classes import word_classes
from bethink.text.content import repaired
from bethink.text.deferred import deferred
from bethink.text.terms import folded

Buckets = NDArray[np.intp]

_BITS = 17
BUCKETS = 1 << _BITS
_LONGEST_TEXT = 1000
_MULTIPLIER = np.uint32(0x9E3779B1)
_SHIFT = np.uint32(32 - _BITS)
# A token is a word of an alphabet, or any other single character. Stop words stay: "I" and "never" are evidence.
_TOKENS = deferred(r"[a-z\u00df-\u06ff]+|\d+|\S")


def plain_text(text: str) -> str:
    """Return the start of a text, folded and without apostrophes."""
    return folded(repaired(text[:_LONGEST_TEXT])).replace("'", "").replace("’", "")


def ngram_buckets(text: str) -> Buckets:
    """Return the distinct buckets of a text's tokens, pairs of tokens, and runs of three to five characters."""
    tokens = _tokens(plain_text(text))
    words = np.array([zlib.crc32(token.encode()) for token in tokens], np.uint32)
    hashes = [words, words[:-1] * _MULTIPLIER + words[1:]]
    characters = np.frombuffer(" ".join(tokens).encode("utf-32-le"), np.uint32)
    runs = characters[:-1] * _MULTIPLIER + characters[1:]
    for length in (3, 4, 5):
        runs = runs[:-1] * _MULTIPLIER + characters[length - 1 :]
        hashes.append(runs)
    buckets = np.concatenate(hashes) * _MULTIPLIER >> _SHIFT
    buckets.sort()
    distinct = np.ones(len(buckets), bool)
    distinct[1:] = buckets[1:] != buckets[:-1]
    return np.asarray(buckets[distinct], np.intp)


def pattern_buckets(plain: str) -> Buckets:
    """Return the distinct buckets of a plain text's tokens, pairs of tokens, and patterns of word classes."""
    tokens, classes = _tokens(plain), word_classes(plain)
    features = [*tokens, *map(" ".join, itertools.pairwise(tokens))]
    for start in range(len(classes)):
        run = "#"
        for name in classes[start : start + 4]:
            run += " " + name
            features.append(run)
    named = [name for name in classes if name.isalpha()]
    features += [f"{first}>{second}" for at, first in enumerate(named) for second in named[at + 1 : at + 4]]
    hashes = map(zlib.crc32, "\n".join(features).encode().split(b"\n"))
    return np.array(list({code % BUCKETS for code in hashes}), np.intp)


def _tokens(plain: str) -> list[str]:
    tokens = _TOKENS.findall(plain)
    # Whether a chat message ends with a full stop says nothing about it.
    if tokens and tokens[-1] in ".。":
        tokens.pop()
    return ["^", *tokens, "$"]
