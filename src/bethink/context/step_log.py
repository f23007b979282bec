"""Writes the log that stands for a turn's steps that no longer fit: the agent's notes, and what its calls found."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple, get_args

from bethink.context.turns import Entry, Group
from bethink.facts.hidden import content_terms
from bethink.models.counters import Counter
from bethink.text.content import calls_in, searchable, spoken
from bethink.text.quoting import quoted, ref_of, step_log_block

LEAST_TOKENS = 150
"""About what a log with no lines takes."""
_SHORT_RESULT = 500
_LONGEST_NOTE, _LONGEST_WRITING, _LONGEST_ARGUMENTS = 3000, 1200, 160
_LINE_SHARE = 2

Kind = Literal["note", "finding", "call"]


class Line(NamedTuple):
    """What the agent wrote, a call with its short result, or a call with the ref of its long one."""

    kind: Kind
    step: int
    text: str


def is_short(result: Entry) -> bool:
    """Say whether a tool's result is a finding, which is kept whole."""
    return len(spoken(result.body)) <= _SHORT_RESULT


def lines(steps: Sequence[Group]) -> list[Line]:
    """Return the whole log of some steps, in order."""
    return [line for number, step in enumerate(steps, 1) for line in _step_lines(number, step)]


def written(steps: Sequence[Group], tokens: int, counter: Counter) -> str:
    """Return the block for a turn's first steps, with as many of their lines as fit `tokens`."""
    last = next(item for item in reversed(steps[-1]) if not item.is_stand_in)
    ref = f"{ref_of(steps[0][0].digest)}-{ref_of(last.digest)}"
    left = tokens - counter.text(step_log_block(len(steps), ref, []))
    whole = lines(steps)
    kept = {}
    for at in _by_worth(whole, counter):
        text = _within(whole[at].text, tokens // _LINE_SHARE, counter)
        size = counter.text(text) + 1
        if size <= left:
            kept[at] = text
            left -= size
    return step_log_block(len(steps), ref, [kept[at] for at in sorted(kept)])


def _step_lines(number: int, step: Group) -> Iterator[Line]:
    head, *results = (item for item in step if not item.is_stand_in)
    if note := spoken(head.body).strip():
        text = _start(note, _LONGEST_NOTE, head)
        yield Line("note", number, quoted(f"{number}. {head.role}: {text}"))
    calls = {id: (name, arguments) for id, name, arguments in calls_in(head.body)}
    for result in results:
        name, arguments = calls.get(result.body.get("tool_call_id"), ("tool", ""))
        found = searchable(result.body).strip()
        if len(found) <= _SHORT_RESULT:
            # With little to show for it, a call is there for what it says, as one that updates a plan is.
            text = f"{name}({_start(arguments, _LONGEST_WRITING, head)}) gave: {found}"
            yield Line("finding", number, quoted(f"{number}. {text}"))
        else:
            text = f"{name}({_start(arguments, _LONGEST_ARGUMENTS, head)}) gave ref {ref_of(result.digest)}"
            yield Line("call", number, quoted(f"{number}. {text}"))


def _start(text: str, characters: int, source: Entry) -> str:
    return text if len(text) <= characters else f"{text[:characters]}… ref {ref_of(source.digest)}"


def _within(text: str, tokens: int, counter: Counter) -> str:
    size = counter.text(text)
    return text if size <= tokens else text[: len(text) * tokens // size] + "…"


def _by_worth(log: Sequence[Line], counter: Counter) -> list[int]:
    """Return the lines' positions in the order in which they get room. The kinds take turns, so none crowds one out.

    Notes and findings go by how much they say, for their tokens, that no later line of their kind says. So routine
    remarks and superseded plans come last. The first of each kind is always first, since it opened the work.
    """
    queues = []
    for kind in get_args(Kind):
        newest_first = [at for at in reversed(range(len(log))) if log[at].kind == kind]
        if kind == "call":
            queues.append(newest_first)
            continue
        said: set[object] = set()
        worth = {}
        for at in newest_first:
            terms = content_terms(log[at].text.removeprefix(f"{log[at].step}. "))
            worth[at] = len(terms - said) / counter.text(log[at].text)
            said |= terms
        queues.append(newest_first[-1:] + sorted(newest_first[:-1], key=worth.__getitem__, reverse=True))
    return [at for row in zip_longest(*queues) for at in row if at is not None]
