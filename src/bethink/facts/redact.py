"""Takes a forgotten value out of the other statements that were read from the same message."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bethink.extract.slots import NOTE
from bethink.extract.values import mentions, name_key
from bethink.records.statements import Statement

_GAP = "[…]"


def redacted(statements: Sequence[Statement], forgotten: Iterable[Statement]) -> Sequence[Statement]:
    """Return `statements` with each forgotten value cut out of the others from its message.

    One sentence may state two facts, and each quotes all of it.
    """
    gone: defaultdict[int, list[Statement]] = defaultdict(list)
    for statement in forgotten:
        gone[statement.seq].append(statement)
    if not gone:
        return statements
    return [_redact(statement, gone[statement.seq]) if statement.seq in gone else statement for statement in statements]


def _redact(statement: Statement, forgotten: Sequence[Statement]) -> Statement:
    if any(other.key == statement.key for other in forgotten):
        return statement
    for other in forgotten:
        if statement.slot == NOTE:
            statement = statement._replace(value=_without(statement.value, other.value))
        if not mentions(name_key(statement.value), other.value):
            statement = statement._replace(quote=_without(statement.quote, other.value))
    return statement


def _without(text: str, value: str) -> str:
    if not mentions(name_key(text), value):
        return text
    start = "(?<![a-z0-9])" if value[0].isascii() else ""
    end = "(?![a-z0-9])" if value[-1].isascii() else ""
    rest = re.sub(f"{start}{re.escape(value)}{end}", _GAP, text, flags=re.IGNORECASE)
    # It may be written there in another width or form of Chinese.
    return _GAP if mentions(name_key(rest), value) else rest
