"""Lists in pages. A cursor names the next page's first item, so deleting those already seen skips nothing."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from bethink.errors import InputError
from bethink.serve.arguments import Paged

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None
    """The cursor of the next page, if there is one."""


def page_of(items: Sequence[T], asked: Paged, identity: Callable[[T], object]) -> Page[T]:
    def mark(item: T) -> str:
        return hashlib.sha256(repr(identity(item)).encode()).hexdigest()[:12]

    start = 0
    if asked.cursor is not None:
        if not (match := re.fullmatch(r"([0-9]{1,9})-([0-9a-f]{12})", asked.cursor)):
            raise InputError("cursor must be the `next` of an earlier page")
        was = min(int(match[1]), len(items))
        nearest = (*range(min(was, len(items) - 1), -1, -1), *range(was + 1, len(items)))
        start = next((at for at in nearest if mark(items[at]) == match[2]), -1)
        if start < 0:  # it has gone too: repeating a few is better than skipping any
            start = max(was - asked.limit, 0)
    end = start + asked.limit
    return Page(list(items[start:end]), f"{end}-{mark(items[end])}" if end < len(items) else None)
