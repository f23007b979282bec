"""Lists in pages. A cursor is a place in the list and not a count, so deleting what was seen skips nothing."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from bethink.errors import InputError
from bethink.serve.schemas import Ordered, Paged

T = TypeVar("T")
_BAD_CURSOR = "cursor must be the `next` of an earlier page"


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None
    """The cursor of the next page, if there is one."""


def page_from(
    listing: Callable[..., list[T]], asked: Ordered, place: Callable[[T], object], read: Callable[[str], object] = str
) -> Page[T]:
    """For a list that the store can start anywhere. `listing` takes `after` and `first`, or `before` and `last`."""
    if (last := getattr(asked, "last", None)) is not None:
        return page_of(listing(last=last)[:: -1 if asked.newest_first else 1], asked, place)
    try:
        start, more = None if asked.cursor is None else read(asked.cursor), asked.limit + 1
    except ValueError:
        raise InputError(_BAD_CURSOR) from None
    items = listing(before=start, last=more)[::-1] if asked.newest_first else listing(after=start, first=more)
    return Page(items[: asked.limit], str(place(items[asked.limit - 1])) if len(items) > asked.limit else None)


def page_of(items: Sequence[T], asked: Paged, identity: Callable[[T], object]) -> Page[T]:
    """For a list that is worked out whole, as facts are."""

    def mark(item: T) -> str:
        return hashlib.sha256(repr(identity(item)).encode()).hexdigest()[:12]

    start = 0
    if asked.cursor is not None:
        if not (match := re.fullmatch(r"([0-9]{1,9})-([0-9a-f]{12})", asked.cursor)):
            raise InputError(_BAD_CURSOR)
        was = min(int(match[1]), len(items))
        nearest = (*range(min(was, len(items) - 1), -1, -1), *range(was + 1, len(items)))
        start = next((at for at in nearest if mark(items[at]) == match[2]), -1)
        if start < 0:  # it has gone too: repeating a few is better than skipping any
            start = max(was - asked.limit, 0)
    end = start + asked.limit
    return Page(list(items[start:end]), f"{end}-{mark(items[end])}" if end < len(items) else None)
