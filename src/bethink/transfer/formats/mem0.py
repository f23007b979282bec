"""What mem0's `get_all` returns."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta

from bethink.transfer.parsing.fields import Record, dict_in, first_of, name_of, role_of
from bethink.transfer.parsing.items import Found, Note, RecordError
from bethink.transfer.parsing.message_ids import digest
from bethink.transfer.parsing.record_layout import Layout

_KEPT = ("agent_id", "run_id", "app_id", "actor_id", "categories", "updated_at")


def memory(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield one of mem0's memories as a note."""
    if not isinstance(text := record.get("memory"), str) or not text.strip():
        raise RecordError("has no memory text")
    cells = layout.cells(record, where)
    cells.refuse_unread_user()
    user, source_id = cells.name("user"), cells.name("id")
    at = cells.time() or layout.times.read(first_of(record, ("updated_at", "updatedAt")), where)
    kept = {"source_id": source_id} | {key: record.get(key) for key in _KEPT}
    metadata = {key: value for key, value in kept.items() if value} | dict_in(record, "metadata")
    # Older versions and the JavaScript SDK leave these fields in the metadata.
    fields = dict_in(record, "metadata") | {key: value for key, value in record.items() if value is not None}
    actor = name_of(first_of(fields, ("actor_id", "actorId")), "actor_id")
    yield Note(
        position=where,
        id=digest("mem0", source_id, user, text),  # mem0 rewrites a memory under the same id
        user=user,
        text=text,
        at=at,
        metadata=metadata,
        role=_role(record, fields),
        speaker=None if actor == user else actor,
        expires=_expiry(first_of(fields, ("expiration_date", "expirationDate")), where, layout),
    )


def _role(record: Record, fields: Record) -> str:
    """`role` is on a message that was stored as it was, and `attributed_to` on a memory that was extracted."""
    words = [record.get("role"), first_of(fields, ("attributed_to", "attributedTo"))]
    roles = {role_of(str(word)) for word in words if word}
    if None in roles:
        raise RecordError("is from neither the user nor the assistant")
    return "user" if roles <= {"user"} else "assistant"


def _expiry(value: object, where: str, layout: Layout) -> datetime | None:
    """mem0 shows a memory until the end of its expiration date in UTC."""
    end = layout.times.read(value, where)
    if end is None or end.tzinfo:
        return end
    return end.replace(tzinfo=UTC) + timedelta(days=1 if end.time() == time() else 0)
