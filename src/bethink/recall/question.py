"""Reads a question: its terms, the dates and speakers that it names, and what is to be embedded."""

import functools
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from bethink.recall.columns import Array
from bethink.recall.vocabulary import Kind, spellings, weighted
from bethink.text.content import without_base64
from bethink.text.dates import find_periods
from bethink.text.intents import Intent, intent_of
from bethink.text.terms import folded

_LONGEST, _LONGEST_EARLIER = 1500, 300
_FOLLOW_UP_TERMS, _FOLLOW_UP_WEIGHT = 4, 0.5


class Terms(NamedTuple):
    codes: Array
    weights: Array
    kinds: Array
    borrowed: Array
    """Which come from the turns before."""
    spellings: dict[int, str]


class Question:
    """Only what the embedder needs is worked out at once. The rest can wait until it is running."""

    def __init__(
        self, text: str, now: datetime, speakers: Iterable[tuple[str, str | None]], recent: Sequence[str] = ()
    ) -> None:
        """`speakers` are the user's, in the order of their codes. `recent` is the exchange before."""
        self.now = now
        self.text = _shortened(text, _LONGEST)
        self.plain = plain = folded(self.text).replace("’", "'")
        periods = find_periods(plain, now.date(), looking_back=True)
        # Beside a calendar date, "the next week" is counted from that date and not from today.
        self.periods = [period for period in periods if not period.relative] or periods
        self._dates = [plain[period.start : period.end] for period in self.periods]
        named = {code: name for code, (_, name) in enumerate(speakers) if name and _mentions(plain, folded(name))}
        self.speakers = list(named)
        self._unnamed = plain
        for name in named.values():
            self._unnamed = _name_pattern(folded(name)).sub(" , ", self._unnamed)
        self._earlier = [_shortened(turn, _LONGEST_EARLIER) for turn in recent] if recent and self._follows_up() else []
        self.embedded = self._to_embed(list(named.values()))

    @functools.cached_property
    def intent(self) -> Intent:
        return intent_of(self.plain)

    @functools.cached_property
    def terms(self) -> Terms:
        found = dict(self._own_terms)
        for code, (weight, kind) in weighted(folded("\n".join(self._earlier))).items():
            found.setdefault(code, (weight * _FOLLOW_UP_WEIGHT, kind))
        return Terms(
            np.array(list(found), np.uint32),
            np.array([weight for weight, _ in found.values()], np.float32),
            np.array([kind for _, kind in found.values()], np.int8),
            np.arange(len(found)) >= len(self._own_terms),
            spellings(self.plain),
        )

    @functools.cached_property
    def _own_terms(self) -> dict[int, tuple[float, Kind]]:
        """A name points to its speaker and is not searched for, unless it is all that was asked."""
        return weighted(self._unnamed, self._dates) or weighted(self.plain, self._dates)

    def _follows_up(self) -> bool:
        if self.speakers or Intent.REFERS not in self.intent or Intent.SMALL_TALK in self.intent:
            return False
        own = sum(weight for weight, kind in self._own_terms.values() if kind in (Kind.WORD, Kind.CHARACTER))
        return own <= _FOLLOW_UP_TERMS

    def _to_embed(self, names: list[str]) -> str:
        text = self.text
        if len(names) == 1 and self._unnamed.strip(" ,?"):
            # People say "I", so their own words lie nearer to a question that does too.
            pronoun = "I" if names[0].isascii() else "我"
            text = _name_pattern(names[0]).sub(lambda match: "my" if match[1] else pronoun, text)
        # A date is matched by the calendar, and would only blur the meaning.
        for date in self._dates:
            undated = re.sub(rf"(?:\b(?:in|on|during) |在)?{re.escape(date)}[,，]?", "", text, count=1, flags=re.I)
            text = undated if len(undated.strip()) > 3 else text
        return " ".join([*self._earlier[:1], text])


def _shortened(text: str, most: int) -> str:
    """A long message asks its question at the start or the end."""
    text = without_base64(text)
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"


def _name_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])('s)?", re.IGNORECASE)


def _mentions(plain: str, name: str) -> bool:
    return len(name) > 1 and name in plain and bool(_name_pattern(name).search(plain))
