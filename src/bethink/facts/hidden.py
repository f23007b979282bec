"""Keeps what was withdrawn, rejected or said in private out of prompts, wherever else it was repeated."""

import functools
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from bethink.extract.values import mentions, name_key
from bethink.facts.reconcile import FactVersion
from bethink.records.statements import ECHO, PRIVATE, TOPIC, Statement
from bethink.records.times import DAY
from bethink.text.terms import WORD, folded, stream

GAP = "[…]"
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。！？\n])")
_ADDRESSES = re.compile(r"\b(?:you|your|yours)\b|[你您]", re.IGNORECASE)
_FUNCTION_CHARACTERS = frozenset(map(ord, "我你您他她它们的了是有在不没也都就还和很这那个吗呢啊吧得会要一"))
_LAST_SEQ = 2**31


class Origin(NamedTuple):
    """Where a text was said."""

    seq: int
    role: str
    session: str
    at: int


@dataclass(frozen=True)
class _Value:
    """The value of a fact that was withdrawn or rejected."""

    text: str
    sources: frozenset[int]
    sessions: frozenset[str]
    until: int
    """Whoever mentioned it before this seq is covered. It is 0 for a claim that was only turned down."""

    def covers(self, plain: str, origin: Origin) -> bool:
        if not mentions(plain, self.text):
            return False
        if origin.seq < self.until or origin.seq in self.sources:
            return True
        # After that the user may bring it up again, but the assistant can only be echoing.
        is_echo = origin.session in self.sessions or (not self.until and addresses_user(plain))
        return is_echo and origin.role != "user" and origin.seq > min(self.sources)


@dataclass(frozen=True)
class _Request:
    """A request to forget a topic of which no fact is known, or not to keep what was said."""

    statement: Statement
    terms: frozenset[object]

    @property
    def first_seq(self) -> int:
        return self.statement.seq if self.statement.also is None else self.statement.also

    def covers(self, terms: frozenset[object], origin: Origin) -> bool:
        asked = self.statement
        is_later_in_session = origin.session == asked.session and origin.seq >= self.first_seq
        if is_later_in_session and origin.at < asked.at + DAY and (asked.slot == PRIVATE or origin.role != "user"):
            return not self.terms.isdisjoint(terms)
        return asked.slot == TOPIC and origin.seq < asked.seq and self.terms <= terms


class Hidden:
    """All that one scope must not be reminded of."""

    def __init__(self, inactive: Iterable[FactVersion], active_values: set[str], requests: Sequence[Statement]) -> None:
        """`active_values` are the keys of the values that hold now, which are not hidden. `requests` are in order."""
        self._echoes: dict[int, set[str]] = {}
        for echo in (request for request in requests if request.slot == ECHO):
            self._echoes.setdefault(echo.seq, set()).update(echo.value.split())
        requests = [request for request in requests if request.slot != ECHO]
        self._values = []
        for belief in inactive:
            said = belief.support[0]
            if said.state not in ("withdrawn", "rejected") or name_key(said.value) in active_values:
                continue
            sources = frozenset(statement.seq for statement in belief.support)
            sessions = {statement.session for statement in belief.support}
            until = 0
            if said.state == "withdrawn":
                asked = next((request for request in requests if request.seq > max(sources)), None)
                until = asked.seq if asked else _LAST_SEQ
                sessions.update([asked.session] if asked else [])
            self._values.append(_Value(said.value, sources, frozenset(sessions), until))
        worded = ((request, content_terms(request.value)) for request in requests)
        self._requests = [_Request(request, terms) for request, terms in worded if terms]

    def __bool__(self) -> bool:
        return bool(self._values or self._requests or self._echoes)

    def redact(self, text: str, origin: Origin) -> str:
        """Put a gap in the place of each sentence that repeats something hidden. Return "" if no other is left."""
        echoes = self._echoes.get(origin.seq, ())
        if not (echoes or self._covers(text, origin)):
            return text
        kept = [
            None if sentence_hash(sentence) in echoes or self._covers(sentence, origin) else sentence
            for sentence in sentences_of(text)
        ]
        if not any(sentence and sentence.strip() for sentence in kept):
            return ""
        pieces = [
            f" {GAP}" if one is None else one for before, one in pairwise(["", *kept]) if one or before is not None
        ]
        rest = "".join(pieces).strip()
        # A value with a full stop in it spans two sentences.
        return "" if any(value.covers(name_key(rest), origin) for value in self._values) else rest

    def summary_terms(self, first: int, last: int) -> set[object]:
        """Return the terms that a summary of some seqs must not show, having been written before a request."""
        requests = (request for request in self._requests if first <= request.statement.seq)
        return {term for r in requests if r.statement.slot == TOPIC or r.first_seq <= last for term in r.terms}

    def _covers(self, text: str, origin: Origin) -> bool:
        plain = name_key(text) if self._values else ""
        if any(value.covers(plain, origin) for value in self._values):
            return True
        terms = content_terms(text) if self._requests else frozenset()
        return any(request.covers(terms, origin) for request in self._requests)


def sentences_of(text: str) -> list[str]:
    """Cut a text into sentences, with nothing between them."""
    return _SENTENCE_END.split(text)


def sentence_hash(sentence: str) -> str:
    return f"{zlib.crc32(sentence.strip().encode()):08x}"


def addresses_user(text: str) -> bool:
    return bool(_ADDRESSES.search(text))


@functools.lru_cache(maxsize=4096)
def content_terms(text: str) -> frozenset[object]:
    """Return a text's stemmed words, and the pairs of characters that may be words in a script without spaces."""
    codes = stream(folded(text))
    characters = [0 if code >= WORD or code in _FUNCTION_CHARACTERS else code for code in codes]
    return frozenset([*(code for code in codes if code >= WORD), *filter(all, pairwise(characters))])
