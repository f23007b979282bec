"""Imports bethink's own export: messages with all that was read from them, then what stands beside them."""

import functools
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Table

from bethink.errors import InputError, StoreError
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import NO_SESSION
from bethink.records.names import ScopeKey, checked_namespace, within
from bethink.records.times import passed, to_micros
from bethink.store import messages, schema, summaries, tombstones, transfer, users
from bethink.store.summaries import WHOLE, Thread
from bethink.store.users import Outdated, UserState
from bethink.transfer.export_schema import (
    End,
    FeedbackLine,
    GradeLine,
    Header,
    ItemLine,
    MessageLine,
    line_of,
    micros_of,
)
from bethink.transfer.id_mapping import FileMessage, IdMapping, IdPlan, identity
from bethink.transfer.native_extras import ItemsAndFeedback, UserRecords
from bethink.transfer.native_rows import CheckedLine, check_line
from bethink.transfer.parsing.items import Bad, Item, Native
from bethink.transfer.repeats import stored_state_of, stored_states, undo_reset
from bethink.transfer.results import Imported
from bethink.transfer.target import ImportTarget

_LINES, _CHARACTERS = 500, 2_000_000
_ATTEMPTS = 100


class NativeImporter:
    """Merges one of bethink's own exports into a scope, and counts the outcome in `report`."""

    def __init__(
        self,
        target: ImportTarget,
        place: ScopeKey,
        header: Header,
        report: Imported,
        revive: bool | None,
        *,
        other_user: bool,
    ) -> None:
        """With `other_user`, the export is taken only where it cannot be mixed with this user's own messages."""
        self._target, self._place, self._header, self._report = target, place, header, report
        self._other_user = other_user
        self._id_mapping = IdMapping()
        self._user_records = UserRecords(self._id_mapping, target.mask)
        self._items_and_feedback = ItemsAndFeedback(target, place, header.user)
        self._seen: UserState | None = None
        self._batch: list[CheckedLine] = []
        self._reset: list[int] = []
        """The stored messages of the file that a reset hides."""
        self._characters, self._last = 0, -1
        head = users.current(target.database, place.owner)
        # Whoever imports an export into a user who was erased whole means to bring that user back.
        self._revive = bool(head and head.name is None) if revive is None else revive
        self._lifetimes = Lifetimes(target.writer.ttls, head.policies if head else None)

    def run(self, items: Iterable[Item]) -> None:
        """Import the lines that follow the export's header."""
        position = "line 1"
        for item in items:
            position = item.position
            if isinstance(item, Native) and "bethink" in item.record:
                self._report.refuse(Bad(position, "starts a second export; import that one by itself"))
                break
            try:
                if not isinstance(item, Native):
                    raise InputError(item.reason if isinstance(item, Bad) else "is not from a bethink export")
                self._take(item)
            except InputError as error:
                self._report.refuse(Bad(position, str(error)))
            if len(self._batch) >= _LINES or self._characters >= _CHARACTERS:
                self._store()
        if not self._user_records.last:
            self._report.refuse(Bad(f"after {position}", "the export is cut short: its last line is missing"))
        self._store()
        self._items_and_feedback.drop_unwanted(self._report, revive=self._revive)
        if not self._report.dry_run:
            undo_reset(self._target, self._place, self._reset)
            self._finish()

    def _take(self, item: Native) -> None:
        if (line := line_of(item.record)) is None or isinstance(line, End):
            self._user_records.last = line
            return
        if not isinstance(line, ItemLine | GradeLine):
            line.namespace = self._namespace(line.namespace)
        if isinstance(line, ItemLine | FeedbackLine | GradeLine):
            self._items_and_feedback.take(line)
            return
        if not isinstance(line, MessageLine):
            self._user_records.take(line)
            return
        if line.seq <= self._last:
            raise InputError(f"its seq must be above {self._last}, that of the message before it")
        target, place = self._target, replace(self._place, namespace=line.namespace)
        checked = check_line(item.position, line, place, target.max_message_bytes, target.mask)
        self._last = line.seq
        if passed(micros_of(line.expires), target.micros()):
            self._report.expired += 1
        else:
            self._batch.append(checked)
            self._characters += len(str(line.message))

    def _namespace(self, path: str) -> str:
        """An export from outside this scope's namespace goes below it."""
        if not within(path, self._header.namespace):
            raise InputError(f"its namespace is outside the export's, {self._header.namespace!r}")
        root = self._place.namespace
        return path if within(self._header.namespace, root) else checked_namespace(f"{root}/{path}")

    def _store(self) -> None:
        batch, report = self._batch, self._report
        self._batch, self._characters = [], 0
        self._rename_copies(batch)
        for _ in range(_ATTEMPTS):
            plan = self._plan(batch)
            if self._other_user and self._id_mapping.count and not plan.old:
                raise InputError(
                    f"this is an export of {self._header.user!r}, and {self._place.owner.user!r} has other messages. "
                    "If they are one person, name the first with --source-user (in Python: source_user=)"
                )
            new = [checked for checked in batch if checked.line.seq in plan.new]
            if not new or report.dry_run or self._write(new, plan):
                break
        else:
            raise StoreError("this user's messages keep changing; import the file again to go on")
        self._other_user = False
        self._id_mapping.settle(plan)
        for checked in batch:
            seq = checked.line.seq
            if seq in plan.conflicts:
                report.refuse(
                    Bad(checked.position, f"the id {checked.line.id!r} already belongs to a different message")
                )
            if seq in plan.new:
                self._user_records.arrived(checked.place.namespace, checked.line.session, seq)
        states = self._states(list(plan.old.values()))
        self._reset += states["reset"]
        report.credit(self._place.owner.user, len(plan.new) + len(states["reset"]))
        report.duplicates += len(states["visible"])
        report.expired += len(states["expired"])
        report.erased += len(plan.erased)

    def _rename_copies(self, batch: Sequence[CheckedLine]) -> None:
        """Give another id to each message whose own is taken where this scope cannot see it."""
        keyed = [checked for checked in batch if checked.line.id]
        wanted = [(str(checked.line.id), checked.line.namespace) for checked in keyed]
        with self._target.database.connection() as connection:
            if not (head := users.head(connection, self._place.owner)):
                return
            found = stored_states(connection, head.id, wanted, self._place.namespace, self._target.micros())
        for checked, stored in zip(keyed, found, strict=True):
            checked.line.id = stored.key
            checked.incoming = replace(checked.incoming, key=stored.key)

    def _states(self, seqs: Sequence[int]) -> defaultdict[str, list[int]]:
        """Sort stored messages by whether they are visible, reset or expired."""
        states: defaultdict[str, list[int]] = defaultdict(list)
        now = self._target.micros()
        if self._seen:
            with self._target.database.connection() as connection:
                for held in transfer.by_seq(connection, self._seen.id, seqs):
                    states[stored_state_of(held, now).state].append(held.seq)
        return states

    def _plan(self, batch: Sequence[CheckedLine]) -> IdPlan:
        """Statements are stored as they come, so the rules must have read all else before their cursor moves on."""
        target, erased = self._target, set[int]()
        if (head := users.current(target.database, self._place.owner)) and head.learned < head.messages:
            target.learner.catch_up(head)
        with transfer.snapshot(target.database) as connection:
            before, self._seen = self._seen, users.head(connection, self._place.owner)
            if head := self._seen:
                if before and before.epoch == head.epoch:
                    self._id_mapping.learn(transfer.identities(connection, head.id, self._id_mapping.top + 1))
                else:
                    self._id_mapping.reload(transfer.identities(connection, head.id, 0))
                if head.marked and not self._revive:
                    erased = tombstones.resent(
                        connection, head.id, [checked.incoming for checked in batch], all_new=True
                    )
        file_messages = []
        for at, checked in enumerate(batch):
            line, digest = checked.line, checked.incoming.digest
            known_by = identity(line.id, line.namespace, line.session, digest, to_micros(line.at))
            file_messages.append(FileMessage(line.seq, line.id, digest, known_by, at in erased))
        return self._id_mapping.plan(file_messages, head.messages if head else 0)

    def _write(self, batch: Sequence[CheckedLine], plan: IdPlan) -> bool:
        target, now = self._target, self._target.micros()
        seqs = ChainMap(plan.new, plan.old, self._id_mapping.placed)
        rows = [checked.row(seqs[checked.line.seq], self._lifetimes, now) for checked in batch]
        lines = [(seqs[checked.line.seq], checked.line) for checked in batch]
        said = [row for checked in batch for row in checked.statements(seqs, self._lifetimes, now)]
        derived: dict[Table, list[dict[str, Any]]] = {
            schema.statements: said,
            schema.writes: [{"seq": seq, "triggers": m.triggers} for seq, m in lines if m.triggers is not None],
            schema.uses: [
                {"seq": seq, "count": m.used.count, "at": to_micros(m.used.at)} for seq, m in lines if m.used
            ],
        }

        def write(connection: Connection, head: UserState) -> None:
            messages.append(connection, [row | {"owner": head.id, "version": head.version} for row in rows])
            transfer.add_derived(connection, head.id, head.version, derived)
            for queue in target.writer.queues:
                queue.put(connection, head.id, [row["seq"] for row in rows if row["passages"]])
            unchecked = sorted({row["seq"] for row in said if row["state"] == "unchecked"})
            target.verify_queue.put(connection, head.id, unchecked)
            # A blank summary has its session summarised anew, unless the file's own take its place.
            for namespace, session in {(line.namespace, line.session) for _, line in lines}:
                thread = Thread(head.id, namespace, session)
                if session != NO_SESSION:
                    if old := summaries.latest(connection, thread, WHOLE):
                        summaries.remove(connection, thread, WHOLE, old.first)
                    summaries.put(connection, thread, summaries.StoredSummary(WHOLE, 0, 0, 0, None, None))
            self._extend(connection, head, rows[-1]["seq"] + 1)
            # An index does not look for rows in a gap that it has passed.
            users.revise(connection, head.id, reindex=rows[0]["seq"] < head.messages)

        return self._commit(write)

    def _finish(self) -> None:
        def write(connection: Connection, head: UserState) -> None:
            placed, goal = self._id_mapping.placed, self._header.next
            same = self._id_mapping.count == len(placed) and all(seq == to for seq, to in placed.items())
            same = same and self._id_mapping.can_reach(goal, head.messages)
            end = max(head.messages, goal) if same else 0
            self._extend(connection, head, end)
            self._user_records.save(connection, head, end, self._lifetimes, self._target.micros())
            self._items_and_feedback.save(connection, head.id, placed)
            users.revise(connection, head.id)

        for _ in range(_ATTEMPTS):
            self._plan([])
            if self._commit(write):
                self._target.notice(self._report.stored)
                return
        raise StoreError("this user's messages keep changing; import the file again to go on")

    def _extend(self, connection: Connection, head: UserState, end: int) -> None:
        if end > head.messages:
            users.change(connection, head.id, messages=end, learned=end, unread=head.unread + end - head.messages)
        if head.space != self._target.space and head.space is not None:
            users.change(connection, head.id, space=None)

    def _commit(self, write: Callable[[Connection, UserState], None]) -> bool:
        """Return False, with nothing written, if the user has changed since the plan was made."""
        try:
            self._seen = self._target.database.write(functools.partial(self._guarded, write))
        except Outdated:
            return False
        return True

    def _guarded(self, write: Callable[[Connection, UserState], None], connection: Connection) -> UserState | None:
        target, seen = self._target, self._seen
        head = users.enter(target.database, connection, self._place.owner, target.space)
        unchanged = (head.epoch, head.messages) == (seen.epoch, seen.messages) if seen else not head.messages
        if not unchanged or head.learned != head.messages:
            raise Outdated
        write(connection, head)
        return users.numbered(connection, head.id)
