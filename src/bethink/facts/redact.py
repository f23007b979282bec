"""Takes a forgotten value out of the other statements that were read from the same message."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bethink.extract.slots import NOTE
from bethink.extract.values import mentions, name_key
from bethink.records.statements import Statement

_GAP = "[…]"


def redacted(statements: Sequence[Statement], forgotten: Iterable[Statement]) -> Sequence[Statement]:
    """One sentence may state two facts, and each quotes all of it."""
    gone: defaultdict[int, list[Statement]] = defaultdict(list)
    for said in forgotten:
        gone[said.seq].append(said)
    return [_apart(said, gone[said.seq]) if said.seq in gone else said for said in statements] if gone else statements


def _apart(said: Statement, forgotten: Sequence[Statement]) -> Statement:
    if any(other.key == said.key for other in forgotten):
        return said
    for other in forgotten:
        if said.slot == NOTE:
            said = said._replace(value=_without(said.value, other.value))
        if not mentions(name_key(said.value), other.value):
            said = said._replace(quote=_without(said.quote, other.value))
    return said


def _without(text: str, value: str) -> str:
    if not mentions(name_key(text), value):
        return text
    start, end = "(?<![a-z0-9])" * value[0].isascii(), "(?![a-z0-9])" * value[-1].isascii()
    rest = re.sub(f"{start}{re.escape(value)}{end}", _GAP, text, flags=re.IGNORECASE)
    # It may be written there in another width or form of Chinese.
    return _GAP if mentions(name_key(rest), value) else rest
