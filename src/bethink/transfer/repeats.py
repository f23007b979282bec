"""Works out what the store already has of an imported message, as the importing scope sees it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from bethink.records.messages import Body
from bethink.records.names import ScopeKey, within
from bethink.records.times import moment, passed, to_micros
from bethink.store import transfer, users
from bethink.store.transfer import Held
from bethink.text.content import searchable
from bethink.transfer.parsing.items import ExportedRow
from bethink.transfer.parsing.message_ids import digest
from bethink.transfer.target import ImportTarget


class StoredState(NamedTuple):
    """Whether an imported message is new and, if it is stored already, its state and seq."""

    key: str
    """The id to store it under."""
    state: Literal["new", "visible", "reset", "expired"]
    seq: int = -1


def stored_states(
    connection: Connection, user: int, wanted: Sequence[tuple[str, str]], root: str, now: int
) -> list[StoredState]:
    """Return how each id, with the namespace that it is bound for, stands for a scope whose namespace is `root`.

    An id is unique within a user, so a copy for a second namespace gets one that is derived from that namespace.
    """
    held = transfer.by_key(connection, user, [key for key, _ in wanted])
    copies = [digest(key, namespace) for key, namespace in wanted]
    held |= transfer.by_key(connection, user, copies)
    found = []
    for (key, namespace), copy in zip(wanted, copies, strict=True):
        original = held.get(key)
        if copy in held:
            found.append(stored_state_of(held[copy], now))
        elif original is None:
            found.append(StoredState(key, "new"))
        elif original.namespace == namespace or (
            within(original.namespace, root) and stored_state_of(original, now).state == "visible"
        ):
            found.append(stored_state_of(original, now))
        else:
            found.append(StoredState(copy, "new"))
    return found


def stored_state_of(held: Held, now: int) -> StoredState:
    """Return whether a stored message is visible, reset or expired."""
    if passed(held.expires, now):
        return StoredState(held.key, "expired", held.seq)
    return StoredState(held.key, "visible" if held.reset is None else "reset", held.seq)


def undo_reset(target: ImportTarget, place: ScopeKey, seqs: Sequence[int]) -> None:
    """Show messages that a reset hides. Storing them anew would double them once the reset was undone."""
    if not seqs:
        return

    def write(connection: Connection) -> None:
        head = users.enter(target.database, connection, place.owner, target.space)
        transfer.unhide(connection, head.id, seqs)
        users.revise(connection, head.id, reindex=True)

    target.database.write(write)
    if head := users.current(target.database, place.owner):
        target.learner.catch_up(head)


class CsvOriginals:
    """Finds the stored messages that the rows of a CSV export were written from. They may have no id."""

    def __init__(self, target: ImportTarget) -> None:
        self._target = target
        self._sessions: dict[tuple[str, str], dict[int, list[StoredState]]] = {}

    def take(self, place: ScopeKey, row: ExportedRow) -> StoredState | None:
        """Return a stored message with the row's role, time and text. Each is returned only once."""
        thread = (place.namespace, row.session)
        if thread not in self._sessions:
            self._sessions[thread] = self._load(place, row.session)
        at = row.message.get("at")
        micros = None if at is None else to_micros(moment(at, place.zone, "time"))
        alike = self._sessions[thread].get(_fingerprint(row.message, micros))
        return alike.pop(0) if alike else None

    def _load(self, place: ScopeKey, session: str) -> dict[int, list[StoredState]]:
        found: dict[int, list[StoredState]] = {}
        now = self._target.micros()
        with self._target.database.connection() as connection:
            head = users.head(connection, place.owner)
            for held, at, body in transfer.session(connection, head.id, place.namespace, session) if head else ():
                found.setdefault(_fingerprint(body, at), []).append(stored_state_of(held, now))
        return found


def _fingerprint(body: Body, at: int | None) -> int:
    """A CSV keeps neither NUL nor the exact white space."""
    return hash((body["role"], at, *searchable(body).replace("\0", "").split()))
