"""Takes what was forgotten out of the turns that a prompt shows verbatim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from bethink.context.turns import Entry
from bethink.extract.rules import to_forget
from bethink.facts.forgotten import Forgotten
from bethink.facts.hidden import GAP, Origin, content_terms
from bethink.index.index import Index
from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.text.content import REASONING_FIELDS, parts_of, reasoning_texts, rewritten, searchable, text_field

# Fewer terms after a request to forget are only a courtesy.
_LEAST_TERMS = 2


@dataclass(frozen=True)
class Redactor:
    """Redacts one session's messages, whether they were stored or the client sent them again."""

    forgotten: Forgotten
    index: Index
    session: str
    now: int
    seqs_by_digest: Mapping[int, int]
    """The forgotten and echoing messages, to recognise the copies that were not aligned with the session."""

    def redact(self, entries: Sequence[Entry]) -> list[Entry]:
        """Drop each forgotten message with its replies, and cut echoes from the rest. The current turn is unchanged."""
        asked = max((at for at, item in enumerate(entries) if _opens_turn(item)), default=0)
        kept: list[Entry] = []
        dropping = False
        for item, (seq, origin) in zip(entries[:asked], self._located(entries[:asked]), strict=True):
            if item.role in INSTRUCTION_ROLES:
                kept.append(item)
            elif _opens_turn(item) or not dropping:
                shown = self._shown(item, seq, origin)
                dropping = shown is None
                if shown:
                    kept.append(shown)
                elif _awaits_reply(kept):
                    kept.append(Entry({"role": "assistant", "content": GAP}, 0, None))
        return [*kept, *entries[asked:]]

    def _located(self, entries: Sequence[Entry]) -> list[tuple[int | None, Origin]]:
        """Return each message's seq, if it is known, and where it was said.

        An unknown one counts as new, unless it follows a copy of a forgotten message: then it goes on from that.
        """
        with self.index.lock:
            times = self.index.messages.at
        located = []
        session, next_seq = self.session, len(times)
        for item in entries:
            seq = item.seq
            if seq is None:
                seq = self.seqs_by_digest.get(item.digest)
                if seq is not None and seq in self.forgotten.messages:
                    session, next_seq = self.forgotten.messages[seq], seq + 1
            if seq is None or seq >= len(times):
                located.append((seq, Origin(next_seq, item.role, session, self.now)))
            else:
                located.append((seq, Origin(seq, item.role, session, int(times[seq]))))
        return located

    def _shown(self, item: Entry, seq: int | None, origin: Origin) -> Entry | None:
        """Return a message as the prompt may show it, or None if it is to be dropped."""
        body = item.body
        if seq in self.forgotten.messages:
            rest = _after_request(item.words) if seq in self.forgotten.requests else ""
            if not rest:
                return None
            # What follows the request is covered by it, as if it had been said just before.
            body, origin = {**body, "content": rest}, origin._replace(seq=origin.seq - 1)
        return replace(item, body=_without_echoes(body, lambda text: self.forgotten.hidden.redact(text, origin)))


def _opens_turn(item: Entry) -> bool:
    return item.role == "user" and not parts_of(item.body, "tool_result")


def _awaits_reply(entries: Sequence[Entry]) -> bool:
    last = next((item for item in reversed(entries) if item.role not in INSTRUCTION_ROLES), None)
    return last is not None and last.role != "assistant"


def _after_request(text: str) -> str:
    """Return what a message goes on to ask after a request to forget, since the conversation continues from that."""
    target = to_forget(text)
    rest = text.rpartition(target)[2] if target else ""
    return GAP + rest if len(content_terms(rest)) >= _LEAST_TERMS else ""


def _without_echoes(body: Body, redact: Callable[[str], str]) -> Body:
    """Redact a message's text. If an echo is in its tool calls, blocks or reasoning, empty those."""
    shown = rewritten(body, lambda text: (redact(text) or GAP) if text else text)
    others = [searchable(rewritten(body, lambda _: "")), *reasoning_texts(body)]
    if all(redact(text) == text for text in others):
        return shown
    return _emptied(shown)


def _emptied(body: Body) -> Body:
    """Return a message with only its text, and the ids and names that tie its tool calls to their results."""
    bare: Body = {field: body[field] for field in ("role", "name", "tool_call_id", "content") if field in body}
    bare |= {field: GAP for field in REASONING_FIELDS if body.get(field)}
    if isinstance(body.get("content"), list):
        parts = [part for part in map(_emptied_part, body["content"]) if part]
        bare["content"] = parts or GAP
    if body.get("tool_calls"):
        bare["tool_calls"] = [_emptied_call(call) for call in body["tool_calls"]]
    elif body.get("function_call"):
        bare["function_call"] = {**body["function_call"], "arguments": "{}"}
    elif not bare.get("content"):
        bare["content"] = GAP
    return bare


def _emptied_part(part: Body) -> Body | None:
    if part.get("type") == "tool_use":
        return {**part, "input": {}}
    if part.get("type") == "tool_result":
        return {**part, "content": GAP}
    return part if text_field(part) else None


def _emptied_call(call: Body) -> Body:
    if call.get("custom"):
        return {**call, "custom": {**call["custom"], "input": GAP}}
    return {**call, "function": {**(call.get("function") or {}), "arguments": "{}"}}
