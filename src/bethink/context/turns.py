"""Groups messages into what must stay or go together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from bethink.models.counters import Counter
from bethink.records.messages import INSTRUCTION_ROLES, NATIVE, RESULT_ROLES, Body
from bethink.text.content import parts_of, rewritten, spoken, text_field, typed_words
from bethink.text.quoting import STAND_INS, clipped, defused
from bethink.text.spans import divide


@dataclass(frozen=True, slots=True)
class Entry:
    body: Body
    digest: int
    seq: int | None
    """Where it is stored, if it is."""
    clipped: bool = False
    is_stand_in: bool = False
    _sizes: dict[Counter, int] = field(default_factory=dict, init=False, repr=False, compare=False)

    def size(self, counter: Counter) -> int:
        """Return its tokens in a prompt. Planning asks for them many times."""
        if (size := self._sizes.get(counter)) is None:
            size = self._sizes[counter] = counter.message(self.body)
        return size

    @property
    def role(self) -> str:
        return str(self.body["role"])

    @property
    def words(self) -> str:
        """What the speaker typed, without any attachment or wrapping."""
        if self.is_stand_in:
            return ""
        return typed_words(self.body, divide(spoken(self.body), self.role).spans)


Group = list[Entry]
"""One message, or a tool call with all of its results."""


def entry(body: Body, digest: int, seq: int | None) -> Entry:
    if NATIVE in body:
        body = {key: value for key, value in body.items() if key != NATIVE}
    if isinstance(audio := body.get("audio"), dict) and isinstance(audio.get("transcript"), str):
        # The sound is never sent back, and its id expires within hours.
        body = {key: value for key, value in body.items() if key != "audio"}
        body["content"] = body.get("content") or audio["transcript"]
    return Entry(body if body["role"] in INSTRUCTION_ROLES else rewritten(body, defused), digest, seq)


def grouped(entries: Sequence[Entry]) -> tuple[list[Group], int]:
    """Return the valid groups, and how many messages were in none: calls or results that lack the other."""
    starts = [at for at, item in enumerate(entries) if item.role != "tool"]
    groups: list[Group] = []
    for start, end in pairwise([*starts, len(entries)]):
        head = entries[start]
        wanted = [call["id"] for call in head.body.get("tool_calls") or ()]
        group = [head]
        for result in entries[start + 1 : end]:
            if result.body["tool_call_id"] in wanted:
                wanted.remove(result.body["tool_call_id"])
                group.append(result)
        if results := parts_of(head.body, "tool_result"):
            calls = parts_of(groups[-1][-1].body, "tool_use") if groups else []
            if sorted(str(call.get("id")) for call in calls) == sorted(
                str(part.get("tool_use_id")) for part in results
            ):
                groups[-1].append(head)
        elif head.role == "function" and groups and groups[-1][-1].body.get("function_call"):
            groups[-1].append(head)
        elif not wanted and head.role != "function":
            groups.append(group)
    groups = [g for g in groups if not (g[-1].body.get("function_call") or parts_of(g[-1].body, "tool_use"))]
    return groups, len(entries) - sum(map(len, groups))


def stand_in(role: str) -> Entry:
    """Return what is shown where a role said nothing."""
    return Entry({"role": role, "content": STAND_INS[role]}, 0, None, is_stand_in=True)


def turns_of(groups: Sequence[Group]) -> list[Group]:
    """Join groups into turns, each from one message of the user's to the next."""
    turns: list[Group] = []
    for group in groups:
        if not turns or group[0].role == "user":
            turns.append([])
        turns[-1] += group
    return turns


def shortened(item: Entry, characters: int) -> Body:
    """Return a message with so many characters of its text, and a marker for the rest."""
    short = clipped(spoken(item.body), characters, item.digest, for_agent=item.role in RESULT_ROLES)
    if isinstance(content := item.body.get("content"), list):
        parts = [{"type": "text", "text": short}, *(part for part in content if not text_field(part))]
        return {**item.body, "content": parts}
    return {**item.body, "content": short}


def clip(item: Entry, most: int, counter: Counter) -> Entry:
    """Shorten a message's text towards `most` tokens in all, if that makes it smaller."""
    if (size := item.size(counter)) <= most:
        return item
    bare = counter.message(shortened(item, 0))
    if bare >= size:
        return item
    keep, cost = len(spoken(item.body)), size
    while cost > most and keep:
        keep = max(min(keep * (most - bare) // max(cost - bare, 1), keep - keep // 50 - 1), 0)
        cost = counter.message(shortened(item, keep))
    return replace(item, body=shortened(item, keep), clipped=True)
