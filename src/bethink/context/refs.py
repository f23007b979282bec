"""Shows again, a page at a time, what a prompt clipped or left out. Plain functions over values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bethink.context import step_log
from bethink.context.turns import Entry, Group, grouped
from bethink.models.counters import Counter
from bethink.records.results import Fetched
from bethink.text.content import searchable
from bethink.text.quoting import quoted_block, with_block_after

_REF = re.compile(r"(?<![0-9a-f])([0-9a-f]{15})(?:-([0-9a-f]{15}))?(?::(\d{1,9}))?(?![0-9a-f])")
_MOST_CHARACTERS_PER_TOKEN = 12
_MOST_ASKED = 3


class Ref(NamedTuple):
    """The digest of a message, or those of the first and the last of a run of steps, and a place in their text."""

    first: int
    last: int | None
    start: int
    name: str
    """As it is written, without the place."""


def refs_in(text: str) -> list[Ref]:
    """Return what has the shape of a ref in a text, each once."""
    found = (
        Ref(int(match[1], 16), int(match[2], 16) if match[2] else None, int(match[3] or 0), match[0].partition(":")[0])
        for match in _REF.finditer(text)
    )
    return list(dict.fromkeys(found))


def page(entries: Sequence[Entry], ref: Ref, tokens: int, counter: Counter) -> Fetched | None:
    """Return as much of what a ref names as fits `tokens`, with a heading. None if `entries` do not hold it."""
    whole = _text_of(entries, ref)
    if whole is None:
        return None
    start = min(ref.start, len(whole))
    end = min(start + tokens * _MOST_CHARACTERS_PER_TOKEN, len(whole))
    while True:
        following = f"{ref.name}:{end}" if end < len(whole) else None
        more = f"; the rest is ref {following}" if following else ""
        text = f"[ref {ref.name}, characters {start} to {end} of {len(whole)}{more}]\n{whole[start:end]}"
        size = counter.exact(text)
        if size <= tokens or end <= start + 1:
            return Fetched(text, size, following)
        end = start + max((end - start) * tokens // size - 1, 1)


def with_asked_pages(steps: Sequence[Group], entries: Sequence[Entry], tokens: int, counter: Counter) -> list[Group]:
    """Return the steps, with the text of each ref that the agent wrote in one after that step's last result.

    So an agent needs no tool for it. If it has one, the results name the ref already, and nothing is added.
    """
    shown = []
    for step in steps:
        head, last = step[0], step[-1]
        asked = refs_in(searchable(head.body)) if len(step) > 1 else []
        asked = [ref for ref in asked if not any(f"[ref {ref.name}," in searchable(item.body) for item in step[1:])]
        asked = asked[:_MOST_ASKED]
        pages = [found.text for ref in asked if (found := page(entries, ref, tokens // len(asked), counter))]
        if pages:
            last = replace(last, body=with_block_after(last.body, quoted_block("\n".join(pages))))
        shown.append([*step[:-1], last])
    return shown


def _text_of(entries: Sequence[Entry], ref: Ref) -> str | None:
    places = [at for at, item in enumerate(entries) if item.digest == ref.first]
    if not places:
        return None
    if ref.last is None:
        # Messages share a digest if only what is attached to them differs.
        return "\n\n".join(dict.fromkeys(searchable(entries[at].body) for at in reversed(places)))
    end = max((at for at, item in enumerate(entries) if item.digest == ref.last), default=len(entries) - 1)
    start = max((at for at in places if at <= end), default=places[0])
    steps, _ = grouped(entries[start : end + 1])
    return "\n".join(line.text for line in step_log.lines(steps))
