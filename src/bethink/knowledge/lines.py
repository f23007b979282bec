"""Writes what was found in knowledge bases as labelled lines, within a budget."""

from collections.abc import Sequence
from typing import NamedTuple

from bethink.recall.results import Budget
from bethink.records.knowledge import Fix
from bethink.records.results import Hit
from bethink.text.quoting import quoted

HEADING = "Shared knowledge, not about this user:"


class Entry(NamedTuple):
    """A passage or a fix that may be shown."""

    hit: Hit
    place: str
    """A passage's title and headings, or a fix's record."""
    seq: int
    rank: float


def fix_text(fix: Fix, problem: str) -> str:
    """Return a fix as one line, with the wording of its problem that was found."""
    text = f"Problem: {problem} | Fix: {fix.text}"
    return f"{text} | Did not help: {'; '.join(fix.tried)}" if fix.tried else text


def fix_record(fix: Fix) -> str:
    """Return how often a fix has worked and failed."""
    record = f"worked for {fix.worked} {'user' if fix.worked == 1 else 'users'}"
    return f"{record}, failed for {fix.failed}" if fix.failed else record


def fitting(entries: Sequence[Entry], budget: Budget, before: str = "") -> tuple[list[Entry], str, int]:
    """Take entries in order while they fit after some text. Return them, the whole text and its size."""
    taken: list[Entry] = []
    room = budget.tokens - budget.count(f"{before}\n{HEADING}")
    for entry in entries:
        size = budget.count(_line(entry, entry.hit.text)) + 1
        if size <= room:
            taken.append(entry)
            room -= size
    while True:
        text = "\n".join(filter(None, [before, _render(taken)]))
        tokens = budget.count(text) if text else 0
        if tokens <= budget.tokens or not taken:
            return taken, text, tokens
        taken.pop()


def _render(entries: Sequence[Entry]) -> str:
    """Write a line for each section or fix, the best first. An ellipsis marks a gap within a section."""
    sections: dict[tuple[str | None, str, str], list[Entry]] = {}
    for entry in entries:
        sections.setdefault((entry.hit.source, entry.hit.message_id, entry.place), []).append(entry)
    lines = []
    for section in sections.values():
        first, *rest = sorted(section, key=lambda entry: entry.seq)
        text, reached = first.hit.text, first.seq
        for entry in rest:
            text += ("\n" if entry.seq == reached + 1 else " … ") + entry.hit.text
            reached = entry.seq
        lines.append(_line(first, text))
    return "\n".join([HEADING, *lines]) if lines else ""


def _line(entry: Entry, text: str) -> str:
    label = f"{entry.hit.source}: {entry.place}" if entry.place else entry.hit.source
    return quoted(f"- [{label}] {text}")
