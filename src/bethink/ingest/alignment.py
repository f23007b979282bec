"""Tells which messages of a call a session already holds, and which of the session's they replace.

Clients send the new messages, the latest few, both ends or everything, and people do repeat themselves. Where the
evidence is weak, a message counts as new: a copy does less harm than a loss. Unless the caller says that it has passed
the whole conversation, nothing but the session's last exchange is ever replaced.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal

from bethink.ingest.runs import Run, is_same, overlap, run_size, shared_runs
from bethink.records.messages import Incoming, MessageFingerprint
from bethink.records.times import DAY
from bethink.store.messages import Stored
from bethink.text.content import searchable, text_field, typed_words

Purpose = Literal["adding", "reading", "relaying"]
"""A program adds messages; a prompt is built from them; or they are a chat request, which we pass to a model."""

Fetch = Callable[[Sequence[int]], dict[int, Stored]]

_SLACK = 1000
_RETRY = 600 * 10**6
"""For how long the same exchange, sent once more, is taken for a retry."""
SITTING = DAY // 2
"""After this long, the same question is asked anew."""
_EDIT_LIKENESS, _LONGEST_COMPARED = 0.7, 600
_WORD = re.compile(r"[a-z0-9À-ɏЀ-ӿ]+|\w")
_INSIDE_WORD = re.compile(r"[A-Za-z0-9À-ɏЀ-ӿ]{2}")


@dataclass
class Alignment:
    """How incoming messages relate to a session."""

    known: dict[int, MessageFingerprint] = field(default_factory=dict)
    """The stored form of each incoming message that is not new, by its position."""
    replaced: list[MessageFingerprint] = field(default_factory=list)
    """Stored messages that the incoming ones take the place of."""
    follows: int | None = None
    """The seq that the new messages go on from, if they branch off before the session's end."""


def reach(incoming: Sequence[Incoming], transcript: bool | None, purpose: Purpose) -> int:
    """Return how many of the session's latest messages an alignment needs."""
    if transcript:
        return 2**31 - 1
    may_be_new = len(incoming) <= 1 or (purpose == "adding" and not incoming[1].body.get("tool_calls"))
    is_one_new_turn = question_start(incoming) == 0 and may_be_new
    return len(incoming) + (1 if is_one_new_turn and not any(message.key for message in incoming) else _SLACK)


def align_whole(stored: Sequence[MessageFingerprint], incoming: Sequence[Incoming]) -> Alignment:
    """Align messages that are all of a conversation. What is stored beyond their common start is replaced."""
    size = run_size(stored, 0, incoming, 0)
    return Alignment(dict(enumerate(stored[:size])), list(stored[size:]))


@dataclass
class Aligner:
    """Aligns messages whose relation to a session is not stated. Neither side includes system text."""

    stored: Sequence[MessageFingerprint]
    """What `reach` asked for."""
    incoming: Sequence[Incoming]
    purpose: Purpose
    now: int
    fetch: Fetch

    def __post_init__(self) -> None:
        self._asked = question_start(self.incoming)

    def align(self) -> Alignment:
        """Return which incoming messages are stored, and which stored ones they replace."""
        if not self.stored or not self.incoming:
            return Alignment()
        size = overlap(self.stored, self.incoming)
        first = len(self.stored) - size
        if size and size >= self._asked and not self._branches(first):
            return self._continuation(first, size)
        places = self._history()
        return Alignment() if places is None else self._last_turn(places)

    def _branches(self, first: int) -> bool:
        """Say whether the stored messages from a place on, which look like the incoming ones, are of another branch."""
        question = first + self._asked
        return self._asked > 0 and question < len(self.stored) and not self._comes_after(question, question - 1)

    def _continuation(self, first: int, size: int) -> Alignment:
        """Align messages that start with those with which the session ends."""
        if size > self._asked and not self._is_question(first + self._asked, waiting=True):
            size = self._asked
        if size == len(self.incoming) and self.purpose == "adding" and self._is_repeat():
            return Alignment()
        alignment = Alignment(dict(enumerate(self.stored[first : first + size])))
        if 0 < size < len(self.stored) - first:
            alignment.follows = self.stored[first + size - 1].seq
            alignment.replaced = self._edited(first + size - 1, alignment)
        return alignment

    def _is_repeat(self) -> bool:
        """Say whether a call that holds nothing new is a short exchange said again, and not a retry."""
        if any(message.key or message.at is not None for message in self.incoming):
            return False
        roles = [message.role for message in self.incoming]
        if "assistant" in roles and roles[-1] != "assistant":  # a run that still awaits its reply is being resumed
            return False
        turns, age = _turns(self.incoming), self.now - self.stored[-1].at
        return (turns <= 1 and age > _RETRY) or (turns == 2 and age > SITTING)

    def _history(self) -> dict[int, int] | None:
        """Return the stored place of each known message before the question, or None if this is no resend."""
        history = self.incoming[: self._asked]
        if not history:
            return {} if self.purpose != "adding" or self.incoming[0].key or self._lacks_first_steps() else None
        runs = self._trusted(shared_runs(self.stored, history))
        places = {run.position + step: run.place + step for run in runs for step in range(run.size)}
        places |= self._unwrapped(places)
        return places if self._is_resend(places) else None

    def _lacks_first_steps(self) -> bool:
        """Say whether one turn is the session's last without its first steps, as a compacted prompt is."""
        if len(self.incoming) < 2 or not self.incoming[1].body.get("tool_calls"):
            return False
        question, *steps = self.stored[question_start(self.stored) :]
        has_later_step = any(is_same(step, self.incoming[1]) for step in steps[1:])
        return is_same(question, self.incoming[0]) and has_later_step and not is_same(steps[0], self.incoming[1])

    def _trusted(self, runs: list[Run]) -> list[Run]:
        """Drop the last runs where they are more likely to be new turns that happen to repeat old words."""
        if self.purpose != "adding":
            return runs
        ended = next((at for at, run in enumerate(runs) if run.place + run.size == len(self.stored)), len(runs))
        while len(runs) > 1:
            last, before = runs[-1], runs[-2]
            is_late = len(runs) - 1 > ended and _turns(self.incoming[last.position :][: last.size]) < 2
            follows_new = last.position > before.position + before.size + 1
            is_stray = last.size == 1 and follows_new and len(runs) - 1 != ended
            if not (is_late or is_stray):
                break
            runs.pop()
        return runs

    def _unwrapped(self, places: dict[int, int]) -> dict[int, int]:
        """Find the messages beside known ones that have only lost something, such as wrapping of no known shape."""
        used, pairs = set(places.values()), {}
        for position, place in places.items():
            for step in (-1, 1):
                beside, there = position + step, place + step
                is_free = beside not in places and there not in used and beside not in pairs
                is_inside = 0 <= beside < self._asked and 0 <= there < len(self.stored)
                if is_free and is_inside and self.incoming[beside].role == self.stored[there].role:
                    pairs[beside] = there
                    used.add(there)
        found = self.fetch([self.stored[there].seq for there in pairs.values()]) if pairs else {}
        return {
            beside: there
            for beside, there in pairs.items()
            if not self.incoming[beside].key and holds(found.get(self.stored[there].seq), self.incoming[beside])
        }

    def _is_resend(self, places: dict[int, int]) -> bool:
        """A chat request's history is always old. A program may add new turns that only resemble stored ones."""
        if not places:
            return False
        known = [self.incoming[position] for position in places]
        if self.purpose != "adding" and (len(known) > 1 or known[0].role != "user"):
            return True
        if any(message.key or message.at is not None for message in known):
            return True
        first, last = min(places), max(places)
        has_exchange = _turns(known) > 0 and any(message.role == "assistant" for message in known)
        opens_both = has_exchange and first == 0 and (places[0] == 0 or _turns(known) > 1)
        ends_both = places[last] == len(self.stored) - 1 and (len(known) > 1 or last == self._asked - 1)
        return opens_both or ends_both or _turns(known) > 2

    def _last_turn(self, places: dict[int, int]) -> Alignment:
        """Align the question and what follows it, given where the messages before it are."""
        stored, incoming = self.stored, self.incoming
        parent = places.get(self._asked - 1)
        question = self._find_question(parent)
        if question is not None:
            places[self._asked] = question
            position, place = self._asked + 1, question + 1
            # Clients leave out what they do not show, such as tool calls.
            while position < len(incoming) and place < len(stored) and stored[place].follows is None:
                if is_same(stored[place], incoming[position]):
                    places[position] = place
                    position += 1
                elif stored[place].role == "user":
                    break
                place += 1
        alignment = Alignment({position: stored[place] for position, place in sorted(places.items())})
        if not places or (end := places[max(places)]) == len(stored) - 1:
            return alignment
        alignment.follows = stored[end].seq
        if question is not None:
            alignment.replaced = self._regenerated(end, alignment)
        elif parent is not None:
            alignment.replaced = self._edited(parent, alignment)
        return alignment

    def _find_question(self, parent: int | None) -> int | None:
        """Return the place of a stored question that is this one, and was asked at this point of the conversation."""
        question = self.incoming[self._asked]
        places = [place for place, fingerprint in enumerate(self.stored) if is_same(fingerprint, question)]
        if not (question.key or question.at is not None):
            is_at_work = self._asked == 0 and self.incoming[-1].role != "user"
            places = [place for place in places[-_SLACK:] if self._comes_after(place, parent) or is_at_work]
        return places[-1] if places and self._is_question(places[-1], waiting=False) else None

    def _comes_after(self, place: int, parent: int | None) -> bool:
        """Say whether one stored message goes on from another, with at most a reply's unshown steps between them."""
        if parent is None or place <= parent:
            return False
        if (follows := self.stored[place].follows) is not None:
            return follows == self.stored[parent].seq
        between = range(place - 1, parent, -1)
        return all(self.stored[at].role != "user" and self.stored[at].follows is None for at in between)

    def _is_question(self, place: int, *, waiting: bool) -> bool:
        """Say whether a stored message with the question's words is the question itself, and no earlier asking."""
        fingerprint, question = self.stored[place], self.incoming[self._asked]
        if question.key or question.at is not None:
            return True
        following = self.incoming[self._asked + 1 : self._asked + 2]
        has_same_reply = bool(following) and run_size(self.stored, place + 1, following, 0) > 0
        if has_same_reply and following[0].body.get("tool_calls"):
            return True
        if not (waiting or has_same_reply) and self.now - fingerprint.at > SITTING:
            return False
        is_plain = question.digest == question.whole_digest or fingerprint.digest == question.whole_digest
        return is_plain or holds(self.fetch([fingerprint.seq]).get(fingerprint.seq), question)

    def _regenerated(self, end: int, alignment: Alignment) -> list[MessageFingerprint]:
        """Return the session's last reply, if the incoming messages have or await another in its place."""
        rest = self.stored[end + 1 :]
        if any(fingerprint.role == "user" or fingerprint.follows is not None for fingerprint in rest):
            return []
        position = max(alignment.known) + 1
        if self.purpose == "adding":
            has_new_reply = position < len(self.incoming) and self.incoming[position].role == "assistant"
            is_certain = _turns(list(alignment.known.values())) > 1 or self.incoming[self._asked].key
            return list(rest) if has_new_reply and is_certain else []
        return list(rest) if position == len(self.incoming) else []

    def _edited(self, parent: int, alignment: Alignment) -> list[MessageFingerprint]:
        """Return the session's last exchange, if a chat request plainly rewords its question."""
        known = list(alignment.known.values())
        # One shared turn may be an opening that the client puts before every question.
        if self.purpose == "adding" or _turns(known) < 2 or not any(fingerprint.relayed for fingerprint in known):
            return []
        asked = question_start(self.stored)
        old = self.stored[asked]
        if not self._comes_after(asked, parent) or self.now - old.at > SITTING:
            return []
        if any(fingerprint.follows is not None for fingerprint in self.stored[asked + 1 :]):
            return []
        found, new = self.fetch([old.seq]).get(old.seq), self.incoming[self._asked]
        if not found or found.name != new.name:
            return []
        is_edit = _is_rewording(typed_words(found.message.body, found.spans), typed_words(new.body, new.spans))
        return list(self.stored[asked:]) if is_edit else []


def _is_rewording(old: str, new: str) -> bool:
    """Say whether most words of the shorter text are in the other, in order."""
    first, second = _WORD.findall(old[:_LONGEST_COMPARED].lower()), _WORD.findall(new[:_LONGEST_COMPARED].lower())
    shared = sum(block.size for block in SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks())
    return shared > 0 and shared >= _EDIT_LIKENESS * min(len(first), len(second))


def holds(stored: Stored | None, message: Incoming) -> bool:
    """Say whether a stored message has all that an incoming one says or attaches, so that no copy is needed."""
    if stored is None or (message.name and message.name != stored.name):
        return False
    if any(part not in _attachments(stored.message.body) for part in _attachments(message.body)):
        return False
    text = searchable(message.body, message.spans).strip()
    if not text:
        return not stored.text
    wholes = (searchable(stored.message.body), stored.text)
    if message.role == "user":  # who may have edited "25" to "2", whereas a reply may have been cut anywhere
        return any(_has_words(whole, text) for whole in wholes)
    return any(text in whole for whole in wholes)


def _has_words(whole: str, part: str) -> bool:
    """Say whether one text occurs in another without starting or ending inside a word or a number."""
    start = whole.find(part)
    while start >= 0:
        edges = (start, start + len(part))
        if not any(edge > 0 and _INSIDE_WORD.match(whole, edge - 1) for edge in edges):
            return True
        start = whole.find(part, start + 1)
    return False


def _attachments(body: dict[str, object]) -> list[object]:
    content = body.get("content")
    parts = [part for part in content if not text_field(part)] if isinstance(content, list) else []
    return [{key: value for key, value in part.items() if key != "cache_control"} for part in parts]


def question_start(messages: Sequence[MessageFingerprint] | Sequence[Incoming]) -> int:
    """Return where the last question starts, or 0. A client may follow it with an instruction in the user's role."""
    last = next((at for at in range(len(messages) - 1, -1, -1) if messages[at].role == "user"), 0)
    return last - 1 if last and messages[last - 1].role == "user" else last


def _turns(messages: Sequence[MessageFingerprint] | Sequence[Incoming]) -> int:
    return sum(message.role == "user" for message in messages)
