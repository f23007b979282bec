"""Lists in pages. A cursor is a place in the list and not a count, so deleting what was seen skips nothing."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from bethink import InputError
from bethink.serve.schemas import Ordered, Paged

T = TypeVar("T")
_BAD_CURSOR = "cursor must be the `next` of an earlier page"


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a list."""

    items: list[T]
    """This page's part of the list."""
    next: str | None
    """The cursor of the next page, if there is one."""


def page_from_store(
    listing: Callable[..., list[T]],
    asked: Ordered,
    position: Callable[[T], object],
    parse_cursor: Callable[[str], object],
) -> Page[T]:
    """Return a page of a list that the store can start anywhere.

    `listing` takes `after` and `first`, or `before` and `last`. `position` gives an item's value for those bounds.
    """
    last = getattr(asked, "last", None)
    if last is not None:
        latest = listing(last=last)
        return page_of_list(latest[::-1] if asked.newest_first else latest, asked, position)
    try:
        start = None if asked.cursor is None else parse_cursor(asked.cursor)
    except ValueError:
        raise InputError(_BAD_CURSOR) from None
    # One item more than the page holds shows whether there is another page.
    if asked.newest_first:
        items = listing(before=start, last=asked.limit + 1)[::-1]
    else:
        items = listing(after=start, first=asked.limit + 1)
    page = items[: asked.limit]
    return Page(page, str(position(page[-1])) if len(items) > asked.limit else None)


def page_of_list(items: Sequence[T], asked: Paged, identity: Callable[[T], object]) -> Page[T]:
    """Return a page of a list that is worked out whole. Its cursor holds the next item's index and digest."""

    def digest(index: int) -> str:
        return hashlib.sha256(repr(identity(items[index])).encode()).hexdigest()[:12]

    start = 0
    if asked.cursor is not None:
        match = re.fullmatch(r"([0-9]{1,9})-([0-9a-f]{12})", asked.cursor)
        if not match:
            raise InputError(_BAD_CURSOR)
        old_index = min(int(match[1]), len(items))
        at_or_before = range(min(old_index, len(items) - 1), -1, -1)
        after = range(old_index + 1, len(items))
        # If the item itself has gone, repeating a few is better than skipping any.
        fallback = max(old_index - asked.limit, 0)
        start = next((index for index in (*at_or_before, *after) if digest(index) == match[2]), fallback)
    end = start + asked.limit
    return Page(list(items[start:end]), f"{end}-{digest(end)}" if end < len(items) else None)
