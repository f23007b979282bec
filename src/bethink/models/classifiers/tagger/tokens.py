"""Cuts sentences into tokens, and gives each its hashed features and its share of an encoder's states.

The shipped weights depend on every detail here, so a change needs a refit.
"""

import functools
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink.models.classifiers.scorers import product
from bethink.models.encoder import Floats, TokenStates
from bethink.text.patterns import aligned

FEATURES = 6
# A token is a word of an alphabet, a number, or any other single character.
_TOKEN = re.compile(r"[a-z\u00df-\u06ff]+|\d+|\S")
_FIRST_UNSPACED = "\u0e00"
_COMMON_PART = 0.75
"""In an embedder's last layer, each token's state is mostly the sentence's. This much of that is taken off."""


class Tokens(NamedTuple):
    """One sentence's tokens, after an empty one that marks its start and stands for its writer."""

    offsets: list[tuple[int, int]]
    features: NDArray[np.uint32]


def tokens_of(sentence: str) -> Tokens:
    """Return the offsets and the `FEATURES` hashes of each token."""
    plain = aligned(sentence)
    offsets = [match.span() for match in _TOKEN.finditer(plain)]
    is_cased = any(map(str.isupper, sentence))
    rows = [_word_features("", is_spaced=False, is_cased=is_cased)]
    for start, end in offsets:
        before = plain[start - 1] if start else " "
        if plain[start] >= _FIRST_UNSPACED:
            rows.append(_character_features(before, plain[start], plain[end : end + 2]))
        else:
            written = sentence[start:end] if sentence[start].isalpha() else plain[start:end]
            rows.append(_word_features(written, is_spaced=before == " ", is_cased=is_cased))
    return Tokens([(0, 0), *offsets], np.array(rows, np.uint32))


def states_of(tokens: Tokens, encoded: TokenStates) -> Floats:
    """Return for each token the mean state of the encoder's pieces that it overlaps, and whether it begins one.

    The empty token gets the state of the whole sentence.
    """
    own, pieces = np.array(tokens.offsets), np.array(encoded.offsets())
    overlaps = ((own[:, :1] < pieces[:, 1]) & (pieces[:, 0] < own[:, 1:])).astype(np.float32)
    overlaps[0, 0] = 1
    shares = overlaps / np.maximum(overlaps.sum(axis=1, keepdims=True), 1)
    begins = np.diff(overlaps.argmax(axis=1), prepend=-1) != 0
    states = encoded.states - _COMMON_PART * encoded.states.mean(axis=0)
    return np.column_stack([product(shares.astype(np.float32), states), begins]).astype(np.float32)


@functools.lru_cache(maxsize=30_000)
def _word_features(written: str, *, is_spaced: bool, is_cased: bool) -> tuple[int, ...]:
    word = aligned(written)
    if word.isdigit():
        shape, word = f"digits {min(len(word), 7)}", word[:1] + "0" * min(len(word) - 1, 6)
    else:
        shape = f"{written[:1].isupper()} {written[1:].isupper()} {word.isalpha()} {is_cased}"
    return _hashes([word, word[:3], word[:5], word[-2:], word[-4:], f"{shape} {is_spaced}"], "w")


def _character_features(before: str, character: str, after: str) -> tuple[int, ...]:
    script = f"{ord(character) >> 13} {before == ' '}"
    runs = [before + character, character + after[:1], before + character + after[:1], character + after]
    return _hashes([character, *runs, script], "c")


def _hashes(features: Sequence[str], family: str) -> tuple[int, ...]:
    return tuple(
        zlib.crc32(f"{family}{number}{feature}".encode(errors="replace")) for number, feature in enumerate(features)
    )
