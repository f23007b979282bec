"""What mem0's `get_all` returns."""

from collections.abc import Iterator

from bethink.readers.fields import Record, dict_in, first_of, name_of
from bethink.readers.identity import digest
from bethink.readers.items import Found, Note, RecordError
from bethink.readers.times import Times

_KEPT = ("agent_id", "run_id", "app_id", "actor_id", "categories", "updated_at")


def memory(record: Record, where: str, times: Times) -> Iterator[Found]:
    if not isinstance(text := record.get("memory"), str) or not text.strip():
        raise RecordError("has no memory text")
    user = name_of(record.get("user_id"), "user_id")
    source_id = name_of(record.get("id"), "id")
    at = times.read(first_of(record, ("created_at", "updated_at")), where)
    kept = {"source_id": source_id} | {key: record.get(key) for key in _KEPT}
    metadata = {key: value for key, value in kept.items() if value} | dict_in(record, "metadata")
    # mem0 rewrites a memory under the same id.
    yield Note(where, digest("mem0", source_id, user, text), user, text, at, metadata)
