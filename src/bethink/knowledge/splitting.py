"""Cuts a document into passages at its headings and sentences. Each passage keeps its place."""

import functools
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from bethink.text import passages

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LONGEST_HEADING, _LONGEST_PLACE = 80, 160
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title:[ \t]*[\"']?(.+?)[\"']?[ \t]*$", re.MULTILINE)
_SHORTEST = 48
"""In bytes. A shorter line, or one that ends in a question mark or a colon, leads in to the next."""
_BREAK = re.compile(
    r"(?P<code>^```(?s:.*?)(?:^```|\Z))|(?<=[.!。！；;])\n+|(?<![:：?？*\n])\n(?:\n+|(?=[-*•] |\d+[.、)]))",
    re.MULTILINE,
)
_TABLE_HEAD = re.compile(r"^(\|.*)\n\|[ :|-]+$(?:\n\|.*)*", re.MULTILINE)


class Passage(NamedTuple):
    """Some of a document's text, and its place: the title and the headings above it."""

    place: str
    text: str


class _Section(NamedTuple):
    level: int
    heading: str
    text: str


def split_document(text: str, title: str | None, fallback: str) -> tuple[str, list[Passage]]:
    """Return a document's title and passages. With no `title`, it is the text's own, or else `fallback`."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if front := _FRONT_MATTER.match(text):
        field = _TITLE_FIELD.search(front[1])
        title, text = title or (field[1] if field else None), text[front.end() :]
    sections = [section for section in _sections(text) if section.heading or section.text]
    if not title and sections and all(other.level > sections[0].level > 0 for other in sections[1:]):
        title = sections[0].heading
    title = " ".join((title or fallback).split())

    found: list[Passage] = []
    above: list[_Section] = []
    for at, section in enumerate(sections):
        above = [*(outer for outer in above if 0 < outer.level < section.level), section]
        place = _place([title, *(outer.heading for outer in above)])
        has_subsections = at + 1 < len(sections) and sections[at + 1].level > section.level
        body = section.text or ("" if has_subsections else section.heading)
        found += [Passage(place, piece) for piece in _pieces(body)]
    return title, found


def _sections(text: str) -> Iterator[_Section]:
    lines, tokens = text.split("\n"), _parser().parse(text)
    level, heading, start = 0, "", 0
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            words = " ".join(tokens[at + 1].content.split()).strip("*_")
            # A paragraph above a rule of dashes parses as a heading, and would be cut short as one.
            if len(words) <= _LONGEST_HEADING:
                yield _Section(level, heading, "\n".join(lines[start : token.map[0]]).strip())
                level, heading, start = int(token.tag[1]), words, token.map[1]
    yield _Section(level, heading, "\n".join(lines[start:]).strip())


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def _place(headings: list[str]) -> str:
    """Join headings. Where they are too long, the middle ones go first."""
    path = list(dict.fromkeys(heading[:_LONGEST_HEADING] for heading in headings if heading))
    while len(path) > 2 and len(" > ".join(path)) > _LONGEST_PLACE:
        del path[1]
    return " > ".join(path)


def _pieces(text: str) -> Iterator[str]:
    """Yield a section's passages. Rows that are cut off from their table get its header again."""
    tables = _TABLE_HEAD.finditer(text)
    table = next(tables, None)
    for start, end in _spans(text):
        while table and table.end() <= start:
            table = next(tables, None)
        if piece := text[start:end].strip():
            is_cut_off = table and table.end(1) < start and len(table[1]) <= _LONGEST_PLACE
            yield f"{table[1]}\n{piece}" if table and is_cut_off else piece


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield each paragraph, item or finished line by itself. One vector for several rules would be near to none."""
    cuts = [0]
    for match in _BREAK.finditer(text):
        if not match["code"] and len(text[cuts[-1] : match.end()][:_SHORTEST].encode()) >= _SHORTEST:
            cuts.append(match.end())
    for first, last in pairwise([*cuts, len(text)]):
        yield from ((first + start, first + end) for start, end in passages.split(text[first:last]))
