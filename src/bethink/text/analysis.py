"""Everything that the index needs of a message, worked out once when it is stored."""

import hashlib
import re
from datetime import date
from typing import NamedTuple

import numpy as np

from bethink.text import passages, terms
from bethink.text.cues import cues_of
from bethink.text.dates import find_periods
from bethink.text.quoting import quoted
from bethink.text.tokens import count_tokens

PASSAGE = np.dtype(
    [
        ("end", "<u4"),
        ("terms", "<u2"),
        ("tokens", "<u2"),
        ("cues", "<u2"),
        ("first_day", "<u4"),
        ("days", "<u2"),
        ("gist", "<u8"),
    ]
)
"""One stored passage. It starts where the one before ends; the days are the first date that it names."""

_FILLER = re.compile(
    r"\b(?:the|an?(?= \w)|please|really|just|ok|okay|oh|so|well|again|btw)\b"
    r"|[啊呀吧哦啦嘛哈嗯]|[\s!。、~…\"“”']|[,.](?!\d)"
)


class Analysis(NamedTuple):
    """A message's `PASSAGE` rows and its term codes, each packed as bytes."""

    passages: bytes
    terms: bytes


def analyse(text: str, today: date) -> Analysis:
    """Split `text` into passages, and return what the index needs of each. Dates are read from `today`."""
    rows, codes = [], []
    for start, end in passages.split(text):
        passage = text[start:end]
        plain = terms.folded(passage)
        stream = terms.indexed(passage, plain)
        codes += stream
        periods = sorted(find_periods(plain, today), key=lambda period: period.first == period.last == today)
        first = periods[0].first.toordinal() if periods else 0
        days = min((periods[0].last - periods[0].first).days + 1, 0xFFFF) if periods else 0
        tokens = count_tokens(f" {quoted(passage)}\n")
        rows.append((end, len(stream), tokens, cues_of(passage, plain), first, days, _gist(plain)))
    return Analysis(np.array(rows, PASSAGE).tobytes(), np.array(codes, "<u4").tobytes())


def _gist(plain: str) -> int:
    """Equal for texts that differ only in punctuation and filler. A digit or a "not" keeps them apart."""
    return int.from_bytes(hashlib.blake2b(_FILLER.sub("", plain).encode(), digest_size=8).digest())


def texts_of(text: str, packed: bytes) -> list[str]:
    """Cut a message's text into the passages that were stored for it."""
    ends = np.frombuffer(packed, PASSAGE)["end"].tolist()
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
