"""The shape of a rule, and how what it finds becomes claims. Both languages share it."""

import enum
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bethink.extract.rules.message import FoldedText
from bethink.records.claims import Claim
from bethink.text.patterns import compiled

USER = "user"
PLAIN, HEDGED = 0.9, 0.6
PET_SLOTS = frozenset({"age", "birthday", "allergy", "condition", "medication"})

Span = tuple[int, int]
Placed = tuple[int, Claim]


class Value(NamedTuple):
    """The span of a value, and its slot."""

    slot: str
    start: int
    end: int
    # Set when the value is about somebody whom the same phrase introduces, as a pet's species is.
    subject: str | None = None


Finder = Callable[[FoldedText, int], Span | None]
Reader = Callable[[FoldedText, int], list[Value]]


class Mark(enum.IntFlag):
    """Flags on a predicate's rule."""

    NONE = 0
    # With no subject, it can only be about the speaker.
    ALONE = enum.auto()
    ENDS = enum.auto()
    CHANGE = enum.auto()
    # It makes sense only of the speaker.
    OWN = enum.auto()


class Rule(NamedTuple):
    """`pattern` matches the words that lead up to the value, and `read` takes over where it stops."""

    pattern: str
    read: Reader
    marks: Mark = Mark.NONE


class Table:
    """Rules in order of preference."""

    def __init__(self, *rules: Rule) -> None:
        self._rules = rules
        # Most clauses fit no rule, and one match says so sooner than many.
        self._any = "|".join(rule.pattern for rule in rules)

    def read(
        self, message: FoldedText, position: int, subject: str, *, alone: bool = False
    ) -> tuple[list[Value], Mark]:
        """Return the values and the marks of the first rule that reads a predicate at `position`."""
        if compiled(self._any).match(message.plain, position):
            for rule in self._rules:
                match = compiled(rule.pattern).match(message.plain, position)
                if not match or (alone and Mark.ALONE not in rule.marks):
                    continue
                if (subject == USER or Mark.OWN not in rule.marks) and (found := rule.read(message, match.end())):
                    return found, rule.marks
        return [], Mark.NONE


class Stance(NamedTuple):
    """How a clause holds its value: denied, in the past, with doubt, or as a change."""

    denied: bool = False
    # "used to", "any more", 以前: true once.
    over: bool = False
    hedged: bool = False
    change: bool = False


def matching(pattern: str) -> Finder:
    """Finds the pattern's first group, or the whole match if it has none."""

    def find(message: FoldedText, position: int) -> Span | None:
        match = message.at(pattern, position)
        return match.span(match.lastindex or 0) if match else None

    return find


def one(slot: str, find: Finder) -> Reader:
    """Return a reader of the single value in `slot` that `find` locates."""

    def read(message: FoldedText, position: int) -> list[Value]:
        span = find(message, position)
        return [Value(slot, *span)] if span else []

    return read


def each(slot: str, find: Finder, separator: str) -> Reader:
    """Reads a list, as far as its items can be found."""

    def read(message: FoldedText, position: int) -> list[Value]:
        values: list[Value] = []
        while len(values) < 8 and (span := find(message, position)):
            values.append(Value(slot, *span))
            gap = message.at(separator, span[1])
            if not gap:
                break
            position = gap.end()
        return values

    return read


def followed(reader: Reader, pattern: str) -> Reader:
    """Keeps what is read only if the pattern comes next."""

    def read(message: FoldedText, position: int) -> list[Value]:
        found = reader(message, position)
        return found if found and message.at(pattern, max(value.end for value in found)) else []

    return read


def pet_values(message: FoldedText, kind: Span, named: Span | None) -> list[Value]:
    """Return the values for a pet: its name and species, or just its kind if it has no name."""
    if not named:
        return [Value("pet", *kind)]
    return [Value("pet", *named), Value("species", *kind, message.text[named[0] : named[1]])]


def claims_of(
    message: FoldedText, subject: str, values: list[Value], clause: Span, stance: Stance, marks: Mark = Mark.NONE
) -> Iterator[Placed]:
    """Yield the claims that a clause's values make about `subject`, each with its position."""
    ends = Mark.ENDS in marks
    if ends and (stance.denied or stance.over):
        return
    start = min(clause[0], *(value.start for value in values))
    end = max(clause[1], *(value.end for value in values))
    quote = message.text[start:end].strip()
    on = message.day(start, end)
    change = stance.change or stance.over or ends or Mark.CHANGE in marks
    for value in values:
        slot, negated = value.slot, ends or stance.denied or stance.over
        if slot == "likes" and stance.denied and not stance.over:
            slot, negated = "dislikes", False
        written = message.text[value.start : value.end].strip()
        if written and not (negated and value.subject):
            confidence = HEDGED if stance.hedged else PLAIN
            yield (
                start,
                Claim(value.subject or subject, slot, written, quote, confidence, negated, change, on),
            )


def commitment(message: FoldedText, start: int, end: int, *, today_counts: bool) -> Iterator[Placed]:
    """Most of what people say they will do today is no appointment, so the caller decides."""
    day = message.day(start, end, ahead=True)
    if day and (day > message.today or (today_counts and day == message.today)):
        clause = message.text[start:end].strip()
        yield start, Claim(USER, "commitment", clause, clause, on=day)
