"""Imports what an export holds beside its conversations: a LangGraph store's items, feedback and grades."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from bethink.errors import InputError
from bethink.intake.items import exactly, path_of, storable
from bethink.records.lifetimes import micros_in
from bethink.records.names import Place
from bethink.records.times import passed, to_micros
from bethink.services import Services
from bethink.store import carrying, items, marks, schema, users, vectors
from bethink.store.traces import packed
from bethink.transfer.lines import FeedbackLine, GradeLine, ItemLine, micros_of
from bethink.transfer.reports import Imported

_GONE = 2**31 - 1
"""Stands for a needed message that is not here, so that its turn stays out of a recall set."""


class Belongings:
    def __init__(self, services: Services, place: Place, source_user: str | None) -> None:
        self._services, self._place, self._source_user = services, place, source_user
        self._items: dict[tuple[str, str], dict[str, Any]] = {}
        self._said: list[FeedbackLine | GradeLine] = []

    def take(self, line: ItemLine | FeedbackLine | GradeLine) -> None:
        if not isinstance(line, ItemLine):
            self._said.append(line)
            return
        if self._place.namespace:
            raise InputError("a LangGraph store's item belongs to no namespace; import the file without one")
        path, key = path_of(self._labels(line.labels)), storable(line.key)
        self._items[path, key] = {
            "path": path,
            "key": key,
            "created": to_micros(line.created),
            "updated": to_micros(line.updated),
            "ttl": None if line.ttl is None else micros_in(line.ttl),
            "expires": micros_of(line.expires),
            "space": line.embedder,
            "vector": line.vector,
            "terms": line.terms,
            "value": exactly(line.value, self._services.settings.max_message_bytes),
        }

    def sift(self, report: Imported, *, revive: bool) -> None:
        """Leave out the items that have expired, that the user has, or that were erased here."""
        services, now = self._services, self._services.micros()
        with services.database.connection() as connection:
            user = head.id if (head := users.head(connection, self._place.owner)) else 0
            own = vectors.space_names(connection).get(services.space)
            for place, row in list(self._items.items()):
                if passed(row["expires"], now):
                    report.expired += 1
                elif items.get(connection, (user, *place), now):
                    report.duplicates += 1
                elif not revive and marks.is_left(connection, user, marks.item_mark(*place, row["updated"])):
                    report.erased += 1
                else:
                    report.items += 1
                    row.update({"space": services.space} if row["space"] == own else {"space": None, "vector": b""})
                    continue
                del self._items[place]

    def save(self, connection: Connection, user: int, placed: Mapping[int, int]) -> None:
        """`placed` leads from the file's seqs to the store's. What the user has already stays as it is."""
        services, now = self._services, self._services.micros()
        items.purge(connection, now, user)
        rows = {
            schema.items: list(self._items.values()),
            schema.grades: [_grade(g, placed) for g in self._said if isinstance(g, GradeLine) and g.seq in placed],
            schema.traces: [
                row
                for line in self._said
                if isinstance(line, FeedbackLine) and {line.asked, line.reply} - {None} <= placed.keys()
                if not passed((row := _feedback(line, placed, services.tracer.lifetime))["expires"], now)
            ],
        }
        for table, some in rows.items():
            carrying.add_missing(services.database, connection, table, some, owner=user)

    def _labels(self, labels: list[str]) -> list[str]:
        """A store finds an item by the label that names its user, so that label follows a change of name."""
        old, new = self._source_user, self._place.owner.user
        if old not in labels:
            raise InputError(f"none of its labels names the export's user, {old!r}")
        if old != new and (labels.count(old) > 1 or "." in new):
            raise InputError(f"its labels cannot be rewritten to name {new!r}; import it as {old!r}")
        return [new if label == old else label for label in labels]


def _grade(line: GradeLine, placed: Mapping[int, int]) -> dict[str, Any]:
    needed = packed(_GONE if seq is None else placed.get(seq, _GONE) for seq in line.needed)
    return {"seq": placed[line.seq], "at": to_micros(line.at), "verdict": line.verdict, "needed": needed}


def _feedback(line: FeedbackLine, placed: Mapping[int, int], lifetime: int) -> dict[str, Any]:
    at = to_micros(line.at)
    seqs = {name: None if (seq := getattr(line, name)) is None else placed[seq] for name in ("asked", "reply")}
    times = {"at": at, "expires": min(to_micros(line.expires), at + lifetime)}
    return line.model_dump(exclude={"type"}) | seqs | times
