"""The prompt that asks a model for facts and a summary, cut to fit."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bethink.extract.slots import CORE, slot_named
from bethink.models.counters import Estimate
from bethink.records.claims import Said
from bethink.records.messages import Body
from bethink.text.quoting import quoted, speaker, with_memory

Known = tuple[str, str, str]
"""A current fact's subject, slot and value."""

# The form holds no sample values: a small model would copy them, and some user would have said them.
_INSTRUCTIONS = """List the lasting facts stated in the quoted conversation: about people, their things, \
and a story's characters and settings, whoever proposed them. Skip questions, wishes, advice and general knowledge. \
Role-play, drafts and jokes say nothing about the user.
Reply with JSON only, at most {most} facts:
{{"facts":[{{"subject":"","slot":"","value":"","quote":"","confidence":0.9,"negated":false,"change":false}}]{summary}}}
subject: "user" for the speaker, "user." and the relation for an unnamed relative, else the exact name.
slot: a known one, or {slots}, else a short word in the user's language.
value: a few words copied from the quote.
quote: one clause copied exactly.
negated: not so, or no longer. change: it replaces an earlier value."""
_SUMMARY = ',"summary":{"problem":"","solution":"","entities":[]}'
_MOST_KNOWN, _LONGEST_KNOWN = 30, 60
# How many characters a message keeps before the next saving is tried.
_OF_ASSISTANT, _OF_USER = 160, 40
_CHARACTERS_A_TOKEN = 6


class Guidance(NamedTuple):
    """What an application tells the model to look for."""

    slots: Mapping[str, str] = {}
    """What belongs in each slot of its own."""
    instructions: str = ""

    @property
    def lines(self) -> list[str]:
        """The lines that follow our own instructions."""
        lines = [f"Look for the slot {slot_named(name)}: {meaning}" for name, meaning in self.slots.items()]
        return [*lines, self.instructions] if self.instructions else lines


@dataclass(frozen=True)
class ExtractionRequest:
    """What one call asks of the model: up to `most_facts` facts, and a summary of the seqs in `summarise`."""

    messages: Sequence[Said]
    known: Sequence[Known]
    summarise: range | None
    most_facts: int
    guidance: Guidance

    def within(self, tokens: int) -> list[Body] | None:
        """Give up, in turn: less relevant facts, the assistant's words, the user's words, the oldest messages."""
        counter = Estimate(0)
        known = self.known[:_MOST_KNOWN]
        while known and counter.text(_listed(known)) > tokens // 6:
            known = known[:-1]
        request = replace(self, known=known)
        longest = min(max(len(said.text) for said in self.messages), tokens * _CHARACTERS_A_TOKEN)
        count = len(self.messages)
        limits = [(count, longest, keep) for keep in _shrinking(longest, _OF_ASSISTANT)]
        limits += [(count, keep, min(keep, _OF_ASSISTANT)) for keep in _shrinking(longest, _OF_USER)]
        limits += [(latest, _OF_USER, _OF_USER) for latest in range(count - 1, 0, -1)]

        def fits(limit: tuple[int, int, int]) -> bool:
            return counter.prompt(request._prompt(*limit), ()) <= tokens

        first = 0 if fits(limits[0]) else bisect.bisect_left(limits, True, key=fits)
        return request._prompt(*limits[first]) if first < len(limits) else None

    def _prompt(self, latest: int, of_user: int, of_assistant: int) -> list[Body]:
        shown = self.messages[-latest:]
        lines = [_listed(self.known)] if self.known else []
        for number, said in enumerate(shown, 1):
            text = _clipped(said.text, of_user if said.role == "user" else of_assistant)
            lines.append(f"[{number}] {speaker(said.role, said.name)}: {quoted(text)}")
        numbers = [number for number, said in enumerate(shown, 1) if said.seq in (self.summarise or ())]
        ask = "Give the facts as JSON."
        if numbers:
            ask += f" Add a summary of messages {numbers[0]} to {numbers[-1]} in their own words and language:"
            ask += " one sentence for the problem, one for the solution if any."
        summary = _SUMMARY if numbers else ""
        instructions = _INSTRUCTIONS.format(most=self.most_facts, summary=summary, slots=", ".join(CORE))
        return [
            {"role": "system", "content": "\n".join([instructions, *self.guidance.lines])},
            with_memory({"role": "user", "content": ask}, "\n".join(lines), shown[-1].at.date()),
        ]


def _listed(known: Sequence[Known]) -> str:
    rows = (" | ".join(" ".join(part[:_LONGEST_KNOWN].split()) for part in fact) for fact in known)
    return "\n".join(f"Known: {quoted(row)}" for row in rows)


def _shrinking(length: int, least: int) -> list[int]:
    lengths = [length]
    while lengths[-1] > least:
        lengths.append(max(least, lengths[-1] * 9 // 10))
    return lengths


def _clipped(text: str, keep: int) -> str:
    tail = keep // 3
    return text if len(text) <= keep else f"{text[: keep - tail]} … {text[len(text) - tail :]}"
