"""Claude Code's session files: a line for each message, or block of a reply, among lines of bookkeeping."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from bethink.records.messages import Body
from bethink.transfer.parsing.branches import live_branch
from bethink.transfer.parsing.fields import (
    Record,
    dict_in,
    dicts_in,
    first_of,
    name_of,
    text_in,
    title_metadata,
    with_source_fields,
)
from bethink.transfer.parsing.items import Bad, ChatDraft, Found, Line, RecordError
from bethink.transfer.parsing.record_layout import Layout

_BOOKKEEPING = ("file-history-snapshot", "queue-operation", "custom-title", "ai-title", "permission-mode")
_NOT_TYPED = ("isMeta", "isCompactSummary")
# The program writes these in the user's role.
_NOTICE = re.compile(r"\s*(?:<(?:local-command-\w+|bash-std\w+|task-notification)>|\[Request interrupted by user)")
_COMMAND = re.compile(r"\s*<command-(?:name|message)>")


def is_line(record: Record) -> bool:
    """Return whether a record can only be a line of a session file."""
    kind = record.get("type")
    if kind == "summary":
        return "leafUuid" in record
    if kind == "system":
        return record.keys() >= {"sessionId", "parentUuid", "subtype"}
    is_message = kind in ("user", "assistant") and "content" in dict_in(record, "message")
    return kind in _BOOKKEEPING or (is_message and record.keys() >= {"sessionId", "uuid"})


def sessions(lines: Iterator[Line], layout: Layout) -> Iterator[Found]:
    """Yield each session without what was rewound, and a `Bad` for each line that cannot be read."""
    session = None
    titles: dict[str, object] = {}
    for line in lines:
        record = line.record
        if title := first_of(record, ("customTitle", "aiTitle", "summary")):
            key = str(first_of(record, ("leafUuid", "sessionId")))
            if "customTitle" in record or key not in titles:
                titles[key] = title
        # In a sidechain the "user" is the agent that gave a subagent its task.
        if record.get("isSidechain") or not ("uuid" in record or "message" in record):
            continue
        try:
            name = name_of(record.get("sessionId"), "the session")
            if session and name and name != session.name:
                yield session.draft(titles)
                session = None
            session = session or _Session(name, line.position, layout)
            session.take(line)
        except RecordError as error:
            yield Bad(line.position, str(error))
    if session:
        yield session.draft(titles)


class _Entry(NamedTuple):
    """What one line adds to its session."""

    parent: str | None
    messages: list[Body]
    reply: object
    """The id that the lines of one reply share."""

    @property
    def is_prompt(self) -> bool:
        return bool(self.messages) and self.messages[0]["role"] == "user"


class _Session:
    """The lines of one session, as they are read."""

    def __init__(self, name: str | None, position: str, layout: Layout) -> None:
        self.name = name
        self._position = position
        self._layout = layout
        self._entries: dict[str, _Entry] = {}
        self._at: datetime | None = None
        self._size = 0

    def take(self, line: Line) -> None:
        record = line.record
        key = str(record.get("uuid") or line.position)
        # Compaction starts a new root, which names what it follows as its logical parent.
        parent = first_of(record, ("parentUuid", "logicalParentUuid"))
        entry = _Entry(None if parent is None else str(parent), [], dict_in(record, "message").get("id"))
        self._entries[key] = entry  # a bad line still links the lines around it
        if bodies := _bodies(record):
            self._at = self._layout.times.read(record.get("timestamp"), line.position) or self._at
        place = {name: record[name] for name in ("cwd", "gitBranch") if record.get(name)}
        for body in bodies:
            self._size += len(str(body))
            entry.messages.append(with_source_fields(body, record.get("uuid"), self._at, dict(place)))
        self._layout.limits.check("record_chars", self._size, f"the session at {self._position}")

    def draft(self, titles: dict[str, object]) -> ChatDraft:
        """`titles` are under a session's id, or that of one of its lines."""
        rewound = self._rewound()
        messages: list[Body] = []
        last_reply = None
        for key, entry in self._entries.items():
            if key in rewound or not entry.messages:
                continue
            is_reply = entry.messages[0]["role"] == "assistant"
            if is_reply and entry.reply and entry.reply == last_reply:
                _extend(messages[-1], entry.messages[0])
            else:
                messages += entry.messages
            last_reply = entry.reply if is_reply else None
        title = title_metadata(first_of(titles, [str(self.name), *reversed(self._entries)]))
        for message in messages if title else ():
            message["metadata"] = title | message.get("metadata", {})
        return ChatDraft(self._position, self.name, None, messages)

    def _rewound(self) -> set[str]:
        """Return the lines of each prompt that another took the place of, with all that followed from it.

        Following only the last line's parents would lose more: parallel tool calls branch too.
        """
        entries = self._entries
        spoken = [key for key, entry in entries.items() if entry.messages]
        parents = {key: entry.parent for key, entry in entries.items()}
        live = set(live_branch(parents, spoken[-1], lambda _: 0)[0] if spoken else ())
        follows: dict[str, str | None] = {}
        for key, parent in parents.items():
            is_silent = parent in follows and not entries[str(parent)].messages
            follows[key] = follows[str(parent)] if is_silent else parent
        asked_after = {follows[key] for key in live if entries[key].is_prompt}
        answered = set(parents.values())
        rewound = set()
        for key, entry in entries.items():
            # A line that is linked to no other shows nothing about its place.
            is_linked = entry.parent is not None or key in answered
            is_replaced = entry.is_prompt and is_linked and follows[key] in asked_after
            if key not in live and (is_replaced or entry.parent in rewound):
                rewound.add(key)
        return rewound


def _bodies(record: Record) -> list[Body]:
    """Return a line's messages in OpenAI's shape, without reasoning, pictures or the program's own notices."""
    kind, message, attachment = record.get("type"), dict_in(record, "message"), dict_in(record, "attachment")
    if attachment.get("type") == "queued_command" and attachment.get("commandMode") in (None, "prompt"):
        return _typed(attachment, attachment.get("prompt"))  # typed while the agent was working
    if kind not in ("user", "assistant"):
        return []
    if not isinstance(content := message.get("content"), str | list):
        raise RecordError("has no content")
    if kind == "user":
        results = [_result(block) for block in dicts_in(content) if block.get("type") == "tool_result"]
        return results + _typed(record, content)
    if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        return []
    text = text_in(content)
    if calls := [_call(block) for block in dicts_in(content) if block.get("type") == "tool_use"]:
        return [{"role": "assistant", "content": text or None, "tool_calls": calls}]
    return [{"role": "assistant", "content": text}] if text.strip() else []


def _typed(holder: Record, content: Any) -> list[Body]:
    """Return the message that a person typed, if a person did."""
    text = text_in(content)
    if any(map(holder.get, _NOT_TYPED)) or dict_in(holder, "origin").get("kind", "human") != "human":
        return []
    if _COMMAND.match(text):
        arguments = _tagged(text, "command-args")
        text = arguments and f"{_tagged(text, 'command-name')} {arguments}"
    return [{"role": "user", "content": text}] if text.strip() and not _NOTICE.match(text) else []


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _call(block: Record) -> Record:
    if not (isinstance(block.get("id"), str) and isinstance(block.get("name"), str)):
        raise RecordError("a tool_use needs an id and a name")
    function = {"name": block["name"], "arguments": json.dumps(block.get("input", {}), ensure_ascii=False)}
    return {"id": block["id"], "type": "function", "function": function}


def _result(block: Record) -> Body:
    if not isinstance(call := block.get("tool_use_id"), str):
        raise RecordError("a tool_result needs the tool_use_id that it answers")
    return {"role": "tool", "tool_call_id": call, "content": text_in(block.get("content"))}


def _extend(reply: Body, more: Body) -> None:
    """Add a later block of a reply to it."""
    reply["content"] = "\n\n".join(filter(None, [reply["content"], more["content"]])) or None
    if "tool_calls" in more:
        reply.setdefault("tool_calls", []).extend(more["tool_calls"])
