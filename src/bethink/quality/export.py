"""Writes graded turns as a recall set, with each user's messages as they stood at the last of them."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row

from bethink.errors import NotFoundError
from bethink.records.messages import INSTRUCTION_ROLES, Message
from bethink.records.quality import RecallSet
from bethink.records.times import zone_named
from bethink.store import messages, schema, trace_stats, transfer, users
from bethink.store.database import Database
from bethink.store.trace_stats import TraceRange
from bethink.store.traces import unpacked
from bethink.text.content import searchable, spoken
from bethink.text.passages import split
from bethink.transfer.atomic_file import checked_path, replacing

_m = schema.messages.c


def export_graded(database: Database, span: TraceRange, path: str | os.PathLike[str]) -> RecallSet:
    """Write a range's graded turns to a file, and return the counts. Raises NotFoundError if none is usable."""
    file, counts = checked_path(path), Counter[str]()
    with replacing(database, file) as part, part.open("w", encoding="utf-8") as lines:
        with transfer.snapshot(database) as connection:
            rows = trace_stats.graded(connection, span)
            for (user, namespace), grades in groupby(rows, key=lambda row: (row.owner, row.namespace)):
                conversation = _conversation(connection, user, namespace, list(grades), span.now)
                if questions := len(conversation["questions"]):
                    lines.write(json.dumps(conversation, ensure_ascii=False) + "\n")
                    counts.update(conversations=1, questions=questions)
        if not counts:
            raise NotFoundError("no turn is graded, with the messages that it needed")
    return RecallSet(str(file), counts["conversations"], counts["questions"], len(rows) - counts["questions"])


def _conversation(
    connection: Connection, user: int, namespace: str, grades: Sequence[Row[Any]], now: int
) -> dict[str, Any]:
    asked = _m.seq.in_([grade.seq for grade in grades])
    which = (_m.seq <= grades[-1].seq, ~_m.retracted | asked, _m.role.not_in(INSTRUCTION_ROLES))
    zone = zone_named(messages.sources(connection, user, grades[-1].seq, grades[-1].seq + 1)[0].zone)
    found = messages.fetch(connection, user, messages.listing(connection, user, namespace, now, *which), UTC)
    head = users.numbered(connection, user)
    name = f"{user} {head and head.name} {namespace}".strip()[:200]
    return {
        "id": name,
        "timezone": zone.key,
        "messages": [_message(message, namespace) for _, message in sorted(found.items())],
        "questions": list(_questions(grades, found)),
    }


def _message(message: Message, namespace: str) -> dict[str, Any]:
    """Two namespaces may each have a session of one name."""
    session = message.session if message.namespace == namespace else f"{message.namespace}/{message.session}"[-200:]
    return message.body | {"id": message.message_id, "session": session, "at": message.at.isoformat()}


def _questions(grades: Sequence[Row[Any]], found: dict[int, Message]) -> Iterator[dict[str, Any]]:
    for grade in grades:
        question, needed = found.get(grade.seq), unpacked(grade.needed).tolist()
        evidence = [need for seq in needed if seq in found and (need := _passages(found[seq]))]
        if question and len(evidence) == len(needed) and (evidence or grade.verdict == "unneeded"):
            yield {
                "id": question.id,
                "text": spoken(question.body),
                "at": question.at.isoformat(),
                "type": grade.verdict,
                "before": question.message_id,
                "evidence": evidence,
            }


def _passages(message: Message) -> list[dict[str, str]]:
    """A grader names a whole message, so any passage of it will do."""
    text = searchable(message.body)
    return [{"id": message.message_id, "text": text[start:end].strip()} for start, end in split(text)]
