"""Makes chats of drafts, with sessions and ids that come out the same in every export.

A message's id always covers what it says, so it can never name two different messages. What else
it covers is the least that tells real repeats apart, so that it survives changes elsewhere in the file.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time

from bethink.records.messages import Body
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, ImportedChat, Item

MAX_MESSAGES = 1000
_MAX_CHARS = 2_000_000
_UNIQUE_LENGTH = 16
_NOT_SAID = frozenset(["id", "at", "metadata"])
_PLAIN = _NOT_SAID | {"role", "content"}
_CANONICAL = json.JSONEncoder(sort_keys=True).encode


def digest(*parts: str | None) -> str:
    """Return an id that is derived from `parts`."""
    text = "\0".join([part or "" for part in parts])
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def is_unique(source_id: str | None) -> bool:
    """Whether an id is long enough not to be a counter that starts again in every file."""
    return source_id is not None and len(source_id) >= _UNIQUE_LENGTH


def identified(found: Iterable[Found]) -> Iterator[Item]:
    """Yield what was found, with each draft made into chats that have a session and message ids."""
    with closing(_Seen()) as seen:
        for item in _joined(found):
            if not isinstance(item, ChatDraft):
                yield item
            elif item.messages:
                session = _identify(item, seen)
                for start in range(0, len(item.messages), MAX_MESSAGES):
                    yield ImportedChat(item.position, session, item.user, item.messages[start : start + MAX_MESSAGES])


def _joined(found: Iterable[Found]) -> Iterator[Found]:
    """Join a log's consecutive rows. Bad ones wait, so that they do not cut a conversation's opening."""
    run: ChatDraft | None = None
    bad: list[Bad] = []
    size = 0
    for item in found:
        row = item if isinstance(item, ChatDraft) and not item.whole else None
        if run:
            if len(run.messages) + len(bad) < MAX_MESSAGES and size < _MAX_CHARS:
                if isinstance(item, Bad):
                    bad.append(item)
                    continue
                if row and row.session == run.session and row.user == run.user:
                    run.messages += row.messages
                    size += len(str(row.messages[0].get("content")))
                    continue
            yield run
            yield from bad
        run, bad, size = row, [], 0
        if not row:
            yield item
    if run:
        yield run
        yield from bad


def _identify(draft: ChatDraft, seen: "_Seen") -> str:
    """Give each message its id, and return the session."""
    owner = digest(draft.session, draft.user, draft.label)
    # Most exports name their conversations and date their messages, and then nothing else is needed.
    explicit = draft.session and all("at" in message for message in draft.messages)
    opening, previous = ("", "") if explicit else _context(draft, owner, seen)
    for message in draft.messages:
        said, source_id, at = _said(message), message.get("id"), message.get("at")
        if draft.session and is_unique(source_id):
            message["id"] = digest(owner, said, source_id)
        else:
            # A time places a message even in a later export that starts further on. A bare date does not.
            placed = at and (draft.session or (not draft.whole and at.time() != time()))
            key = digest(owner, said, _instant(at)) if placed else digest(opening, previous, said)
            repeats = seen.count(key)
            message["id"] = digest(key, str(repeats)) if repeats else key
        if source_id:
            message["metadata"] = {"source_id": source_id, **message.get("metadata", {})}
        previous = "" if explicit else digest(said)
    if not (explicit or draft.whole):
        seen.keep(owner, opening, previous)
    return draft.session or f"{draft.label or 'chat'}-{opening[:16]}"


def _context(draft: ChatDraft, owner: str, seen: "_Seen") -> tuple[str, str]:
    """How the draft's conversation opens, and what was last said in it before this draft."""
    if not draft.whole:
        return seen.state(owner) or (_opening(draft, owner), "")
    opening = _opening(draft, owner)
    alike = 0 if draft.session else seen.count(opening)
    return digest(opening, str(alike)) if alike else opening, ""


def _opening(draft: ChatDraft, owner: str) -> str:
    """Up to the first answer: greetings and system prompts are shared, and what follows may grow."""
    parts, asked = [owner], False
    for message in draft.messages:
        parts += _said(message), _instant(message.get("at"))
        if is_unique(source_id := message.get("id")):
            parts.append(str(source_id))
        if asked and (message["role"] == "assistant" or len(parts) > 12):
            break
        asked = asked or message["role"] == "user"
    return digest(*parts)


def _said(message: Body) -> str:
    if isinstance(content := message.get("content"), str) and message.keys() <= _PLAIN:
        return f"{message['role']}:{content}"
    return _CANONICAL({key: value for key, value in message.items() if key not in _NOT_SAID})


def _instant(at: datetime | None) -> str:
    if at is None:
        return ""
    return str(at.timestamp()) if at.tzinfo else at.isoformat()


class _Seen:
    """What has been seen so far. An unnamed database spills to disk; a dict would grow with the file."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -40000;
            CREATE TABLE seen (key INTEGER PRIMARY KEY, repeats INTEGER);
            CREATE TABLE logs (key INTEGER PRIMARY KEY, opening TEXT, previous TEXT);
            """
        )
        self._run = self._database.cursor().execute

    def count(self, key: str) -> int:
        """Return how often this key came before."""
        row = (int(key[:15], 16),)
        if self._run("INSERT OR IGNORE INTO seen VALUES (?, 0)", row).rowcount:
            return 0
        self._run("UPDATE seen SET repeats = repeats + 1 WHERE key = ?", row)
        return int(self._run("SELECT repeats FROM seen WHERE key = ?", row).fetchone()[0])

    def state(self, owner: str) -> tuple[str, str] | None:
        row = self._run("SELECT opening, previous FROM logs WHERE key = ?", (int(owner[:15], 16),)).fetchone()
        return (row[0], row[1]) if row else None

    def keep(self, owner: str, opening: str, previous: str) -> None:
        self._run("INSERT OR REPLACE INTO logs VALUES (?, ?, ?)", (int(owner[:15], 16), opening, previous))

    def close(self) -> None:
        self._database.close()
