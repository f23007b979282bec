"""Erasure: permanent, through all derived data, and down to the bytes."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, delete, select

from bethink.learn.knowledge import Knowledge
from bethink.learn.reconciling import Belief
from bethink.learn.redacting import redacted
from bethink.learn.slots import USER
from bethink.records.messages import NOTE
from bethink.records.names import RECEIPT, Place, record_id, within
from bethink.records.receipts import Receipt
from bethink.records.statements import Statement
from bethink.store import audit, erasure, items, marks, messages, purges, schema, statements, summaries, users
from bethink.store.audit import Event
from bethink.store.users import Head
from bethink.upkeep.bookkeeping import Bookkeeper
from bethink.upkeep.learning import Learner
from bethink.upkeep.scrubbing import Scrubber
from bethink.upkeep.seeking import Sought
from bethink.upkeep.tracing import Tracer

_m = schema.messages.c
_PAGE = 1000
_POSTGRES = "PostgreSQL keeps deleted rows in its own files until VACUUM FULL, and in its log and backups."


class _DryRun(Exception):
    """Rolls the transaction back, and carries what it would have done."""

    def __init__(self, counts: Counter[str]) -> None:
        self.counts = counts


@dataclass(frozen=True)
class Eraser:
    keeper: Bookkeeper
    learner: Learner
    scrubber: Scrubber
    tracer: Tracer
    evict: Callable[[int], object]
    """Drops a user from this process's caches. Other processes do so when they next look."""

    def head(self, place: Place) -> Head | None:
        with self.keeper.database.connection() as connection:
            return users.head(connection, place.owner)

    def messages(
        self,
        place: Place,
        where: Sequence[ColumnElement[bool]],
        dry_run: bool,
        only: Collection[int] | None = None,
        *,
        scrub: bool = True,
        doomed: Callable[[items.Row], bool] | None = None,
    ) -> Receipt:
        """Erase a scope's messages that meet some conditions, and are among `only`. Hidden ones go too.

        `doomed` picks the user's items in a LangGraph store that go with them.
        """
        whole = not where and only is None
        everything = whole and not place.namespace
        # A request to forget must take effect, even if it is erased before the background has read it.
        if not (dry_run or everything) and (head := self.head(place)):
            self.learner.catch_up(head)
        knowledge = self.keeper.books.knowledge(place, self.keeper.now())

        def work(connection: Connection, user: int) -> Counter[str]:
            near = [] if only is None else [_m.seq.between(min(only, default=0), max(only, default=-1))]
            seqs = [seq for seq in _seqs(connection, user, place, *where, *near) if only is None or seq in only]
            going = [row for row in items.owned(connection, user) if everything or (doomed and doomed(row))]
            counts = Counter(items=items.remove(connection, [row.place for row in going]))
            if going:
                made = (marks.item_mark(row.path, row.key, row.updated) for row in going)
                marks.leave(self.keeper.database, connection, user, made, None)
            if seqs:  # with none, there may still be the trace of a question that was never stored
                erasure.mark(self.keeper.database, connection, user, seqs, None)
            return counts + erasure.remove(connection, user, seqs) + derived_only_from(knowledge, set(seqs))

        return self._run(place, work, dry_run, everything=everything, scrub=scrub)

    def containing(self, place: Place, text: str) -> set[int]:
        """Find the scope's messages that hold a text anywhere, hidden ones too."""
        sought, found = Sought(text), set[int]()
        with self.keeper.database.connection() as connection:
            user = head.id if (head := users.head(connection, place.owner)) else 0
            seqs = _seqs(connection, user, place)
            for start in range(0, len(seqs), _PAGE):
                page = messages.fetch(connection, user, seqs[start : start + _PAGE], place.zone)
                found.update(seq for seq, message in page.items() if sought.is_in(message))
        return found

    def statements(self, place: Place, doomed: Sequence[Statement], counts: Counter[str], dry_run: bool) -> Receipt:
        """Erase a fact or a case, and the notes that said nothing else. Messages are not derived, so they stay."""
        doomed = [said for said in doomed if within(said.namespace, place.namespace)]
        knowledge, keys = self.keeper.books.knowledge(place, self.keeper.now()), {said.key for said in doomed}
        with self.keeper.database.connection() as connection:
            hidden = statements.hidden_by_resets(connection, knowledge.holder.user)
        shared = {
            said.seq for said in (*knowledge.statements, *hidden) if said.key not in keys and said.state != "erased"
        }
        notes = sorted({said.seq for said in doomed if said.origin == NOTE} - shared)
        kept = list(dict.fromkeys(knowledge.message_id(said) for said in doomed if said.seq not in notes))
        # One correction both ends the old value and states the new, which is to outlive it.
        heirs = [s for belief in knowledge.beliefs for s in belief.support if s.key in keys and s not in doomed]

        def work(connection: Connection, user: int) -> Counter[str]:
            for said in heirs:
                _restate(connection, user, said)
            for said in doomed:
                _blank(connection, user, said)
            stored = statements.current(connection, user, 0) + statements.hidden_by_resets(connection, user)
            for old, new in zip(stored, redacted(stored, doomed), strict=True):
                if new != old:
                    statements.change(connection, user, [old.key], value=new.value, quote=new.quote)
            summaries.blank(connection, user, sorted({said.seq for said in doomed}))
            erasure.mark(self.keeper.database, connection, user, notes, None)
            return counts + erasure.remove(connection, user, notes)

        receipt = self._run(place, work, dry_run)
        note = f"The messages that said it stay stored ({', '.join(kept)}). To erase them too, pass sources=True."
        return replace(receipt, notes=[note] * bool(kept) + receipt.notes)

    def finish(self, user: int, receipt: Receipt, *, scrub: bool = True) -> Receipt:
        """Rebuild what had other sources too, and then scrub."""
        self.evict(user)
        with self.keeper.database.connection() as connection:
            head = users.numbered(connection, user)
        if head:
            self.learner.catch_up(head._replace(messages=head.learned))
        return self.scrubbed(receipt) if scrub else receipt

    def scrubbed(self, receipt: Receipt, *, force: bool = False) -> Receipt:
        problems = self.scrubber.run(force=force)
        notes = [*receipt.notes, *(f"The scrub is pending: {problem}." for problem in problems)]
        if not problems and not self.keeper.database.dialect.scrubs:
            return replace(receipt, notes=[*notes, _POSTGRES])
        return replace(receipt, scrub="pending" if problems else "done", notes=notes)

    def _run(
        self,
        place: Place,
        work: Callable[[Connection, int], Counter[str]],
        dry_run: bool,
        *,
        everything: bool = False,
        scrub: bool = True,
    ) -> Receipt:
        # A trace that is not tied to its messages yet would go with any erasure.
        self.tracer.settle_for(place.owner)
        if not dry_run:
            self.tracer.abandon(place.owner.__eq__)
        if not (seen := self.head(place)):
            return Receipt("erase", dry_run)

        def write(user: int, connection: Connection) -> Receipt:
            users.advance(connection, user)
            counts = work(connection, user)
            if dry_run:
                raise _DryRun(counts)
            event = Event(place.namespace, "erased", "operator", worded(counts))
            number = audit.record(connection, user, self.keeper.now(), [event])
            if everything:
                erasure.remove_user(connection, user, keeping_from=number)
            erasure.owe_scrub(connection)
            purges.owe(connection, user)
            return Receipt("erase", False, dict(+counts), record_id(user, number, kind=RECEIPT))

        try:
            receipt = self.keeper.database.write(functools.partial(write, seen.id))
        except _DryRun as rehearsal:
            return Receipt("erase", True, dict(+rehearsal.counts))
        return self.finish(seen.id, receipt, scrub=scrub)


def _seqs(connection: Connection, user: int, place: Place, *where: ColumnElement[bool]) -> Sequence[int]:
    query = select(_m.seq).where(_m.owner == user, messages.below(_m.namespace, place.namespace), *where)
    return connection.scalars(query.order_by(_m.seq)).all()


def derived_only_from(knowledge: Knowledge, seqs: Collection[int]) -> Counter[str]:
    """Count the facts and cases that have no other source than these messages."""

    def lost(belief: Belief) -> bool:
        return all(said.seq in seqs or said.also in seqs for said in belief.support)

    ids = {knowledge.message_id(said) for said in knowledge.reports if said.seq in seqs}
    touched = {belief for seq in seqs for belief in knowledge.by_message.get(seq, ())}
    cases = knowledge.cases if ids else []
    return Counter(facts=sum(map(lost, touched)), cases=sum(ids >= set(case.sources) for case in cases))


def worded(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted((+counts).items())) or "nothing matched"


def _restate(connection: Connection, user: int, said: Statement) -> None:
    if (head := users.numbered(connection, user)) and messages.stored(connection, user, [said.seq]):
        part = statements.next_part(connection, user, said.seq)
        statements.append(connection, user, head.version, [said._replace(part=part)])


def _blank(connection: Connection, user: int, said: Statement) -> None:
    """An erased fact leaves an empty statement, which keeps its message out of recall and an older value closed."""
    s = schema.statements.c
    if said.kind == "fact":
        empty = {"subject": USER if said.subject == USER else "", "value": "", "quote": "", "day": None}
        statements.change(connection, user, [said.key], state="erased", pinned=False, expires=None, **empty)
    else:
        connection.execute(delete(schema.statements).where(s.owner == user, s.seq == said.seq, s.part == said.part))
