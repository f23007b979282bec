"""Erasure: permanent, through all derived data, and down to the bytes."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from bethink.extract.slots import USER
from bethink.extract.values import name_key
from bethink.facts import permissions
from bethink.facts.cache import FactCache
from bethink.facts.reconcile import FactVersion
from bethink.facts.redact import redacted
from bethink.facts.state import FactState, StatementLog
from bethink.jobs.learning import Learner
from bethink.records.names import RECEIPT, ScopeKey, record_id, within
from bethink.records.receipts import Match, Receipt
from bethink.records.statements import ECHO, Statement
from bethink.retention.echoes import hide_echoes
from bethink.retention.text_matcher import TextMatcher
from bethink.retention.vacuum import Scrubber
from bethink.store import (
    audit,
    erasure,
    keys,
    kv,
    messages,
    redis_purges,
    schema,
    statements,
    summaries,
    tombstones,
    users,
)
from bethink.store.audit import Event
from bethink.store.buffers import WriteBuffer
from bethink.store.database import Database
from bethink.store.users import UserState
from bethink.text.content import searchable

_m = schema.messages.c
_PAGE = 1000
_MOST_MATCHES, _MATCH_CHARACTERS = 1000, 200
_EMPTY: dict[str, Any] = {"value": "", "quote": "", "day": None, "pinned": False, "expires": None}
_MUTING: dict[str, Any] = _EMPTY | {"kind": "forgetting", "slot": ECHO, "subject": "", "also": None}
"""The fields of a statement that says nothing, and hides its whole message."""
_POSTGRES = "PostgreSQL keeps deleted rows in its own files until VACUUM FULL, and in its log and backups."


@dataclass
class _Outcome:
    """What an erasure's transaction did."""

    counts: Counter[str]
    whole_user: bool = False
    """Their name and their earlier audit trail go too."""
    notes: list[str] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)

    @property
    def deleted_text(self) -> bool:
        """A trace holds none of the user's words."""
        return self.whole_user or any(count for kind, count in self.counts.items() if kind != "traces")


class _DryRun(Exception):
    """Rolls the transaction back, and carries what it would have done."""

    def __init__(self, outcome: _Outcome) -> None:
        self.outcome = outcome


@dataclass(frozen=True)
class Eraser:
    """Erases messages, facts and cases. Each erasure is one transaction, followed by a scrub of the files."""

    database: Database
    fact_cache: FactCache
    learner: Learner
    scrubber: Scrubber
    buffer: WriteBuffer
    evict: Callable[[int], object]
    """Drops a user from this process's caches. Other processes do so when they next look."""
    now: Callable[[], int]

    def messages(
        self,
        place: ScopeKey,
        where: Sequence[ColumnElement[bool]],
        dry_run: bool,
        only: Collection[int] | None = None,
        *,
        session: str | None = None,
        scrub: bool = True,
        doomed: Callable[[kv.ItemRow], bool] | None = None,
        facts: Sequence[Statement] = (),
    ) -> Receipt:
        """Erase a scope's messages that meet some conditions, and are among `only`. Hidden ones go too.

        `doomed` picks the user's items in a LangGraph store that go with them. An end user's erasure leaves what is
        the application's: its notes, its items and its TTLs. `facts` are those for whose sake the messages go.
        """
        conditions = [*where] if session is None else [*where, _m.session == session]
        whole = not conditions and only is None
        everything = whole and not place.namespace
        closes_account = everything and not place.for_end_user
        if only is not None:
            conditions.append(_m.seq.between(min(only, default=0), max(only, default=-1)))
        # A request to forget must take effect, even if it is erased before the background has read it.
        if not dry_run and (place.for_end_user or not everything):
            self.learner.catch_up_user(place.owner)
        fact_state = self._with_hidden(place)

        def work(connection: Connection, head: UserState) -> _Outcome:
            user = head.id
            named = [seq for seq in _seqs(connection, user, place, *conditions) if only is None or seq in only]
            protected = permissions.protected_notes(connection, user, place, named)
            if whole:
                permissions.require_own_namespace(place, protected)
            seqs, kept = [seq for seq in named if seq not in protected], len(protected)
            going = [row for row in kv.owned(connection, user) if everything or (doomed and doomed(row))]
            if place.for_end_user:
                kept, going = kept + len(going), []
            outcome = _Outcome(Counter(), notes=permissions.kept_note(kept))
            stays = kept or (place.for_end_user and head.policies)
            outcome.whole_user = everything and head.name is not None and not stays
            if dry_run and not whole:
                outcome.matches = _matches(connection, user, place, seqs[:_MOST_MATCHES], self.now())
            if going:
                outcome.counts["items"] = kv.remove(connection, [row.place for row in going])
                made = (tombstones.item_mark(row.path, row.key, row.updated) for row in going)
                tombstones.leave(self.database, connection, user, made, None)
            if closes_account:
                outcome.counts["keys"] = keys.erase_bound(connection, place.owner.tenant, place.owner.user)
            if seqs:
                erasure.mark(self.database, connection, user, seqs, None)
            if seqs and not (dry_run or outcome.whole_user):
                self._hide_echoes(connection, head, fact_state, facts, set(seqs))
            if seqs or outcome.deleted_text:
                outcome.counts += erasure.remove(connection, user, seqs) + derived_only_from(fact_state, set(seqs))
            else:
                outcome.counts["traces"] = erasure.remove_unasked_traces(connection, user, session)
            return outcome

        if closes_account and not users.current(self.database, place.owner):
            counts = self.api_keys(place.owner.tenant, place.owner.user, dry_run)
            receipt = Receipt("erase", dry_run, dict(counts))
            return self.scrubbed(receipt) if counts and scrub and not dry_run else receipt
        return self._run(place, work, dry_run, scrub=scrub)

    def api_keys(self, tenant: str, user: str | None, dry_run: bool) -> Counter[str]:
        """Revoke and anonymise the keys of a user, or of all a tenant's users, who need have nothing stored."""
        with self.database.connection() as connection:
            count = keys.count_bound(connection, tenant, user)

        def write(connection: Connection) -> None:
            keys.erase_bound(connection, tenant, user)
            erasure.owe_scrub(connection)

        if count and not dry_run:
            self.database.write(write)
        return +Counter(keys=count)

    def containing(self, place: ScopeKey, text: str) -> set[int]:
        """Return the seqs of the scope's messages that hold a text anywhere, hidden ones too."""
        sought, found = TextMatcher(text), set[int]()
        with self.database.connection() as connection:
            user = users.id_of(connection, place.owner)
            seqs = _seqs(connection, user, place)
            for start in range(0, len(seqs), _PAGE):
                page = messages.fetch(connection, user, seqs[start : start + _PAGE], place.zone)
                found.update(seq for seq, message in page.items() if sought.is_in(message))
        return found

    def statements(self, place: ScopeKey, doomed: Sequence[Statement], counts: Counter[str], dry_run: bool) -> Receipt:
        """Erase the statements of a fact or a case, and the notes that said nothing else, and return a receipt.

        Their messages stay stored, but are no longer recalled or summarised.
        """
        doomed = [said for said in doomed if within(said.namespace, place.namespace)]
        doomed_keys = {said.key for said in doomed}
        fact_state = self.fact_cache.fact_state(place, self.now())
        with self.database.connection() as connection:
            hidden = statements.hidden_by_resets(connection, fact_state.holder.user)
        others = [said for said in (*fact_state.statements, *hidden) if said.key not in doomed_keys]
        shared = {said.seq for said in others if said.state != "erased"}
        notes = sorted({said.seq for said in doomed if said.is_noted} - shared)
        kept = list(dict.fromkeys(fact_state.message_id(said) for said in doomed if said.seq not in notes))
        # One correction both ends the old value and states the new, which is to outlive it.
        heirs = [s for belief in fact_state.beliefs for s in belief.support if s.key in doomed_keys and s not in doomed]
        quoted = quoted_messages(doomed, others)

        def work(connection: Connection, head: UserState) -> _Outcome:
            user = head.id
            for said in heirs:
                _append(connection, head, said)
            for seq, said in quoted.items():
                _append(connection, head, said._replace(seq=seq, **_MUTING))
            for said in doomed:
                _blank(connection, user, said)
            stored = statements.current(connection, user, 0) + statements.hidden_by_resets(connection, user)
            for old, new in zip(stored, redacted(stored, doomed), strict=True):
                if new != old:
                    statements.change(connection, user, [old.key], value=new.value, quote=new.quote)
            summaries.blank(connection, user, sorted({said.seq for said in doomed}.union(quoted)))
            erasure.mark(self.database, connection, user, notes, None)
            if not dry_run:
                self._hide_echoes(connection, head, fact_state, doomed, set(notes))
            matches = _matches(connection, user, place, notes, self.now()) if dry_run else []
            withdrawn = Counter(shared=erasure.withdraw_shared(connection, user, {said.seq for said in doomed}))
            return _Outcome(counts + withdrawn + erasure.remove(connection, user, notes), matches=matches)

        receipt = self._run(place, work, dry_run)
        if not kept:
            return receipt
        note = f"The messages that said it stay stored ({', '.join(kept)}). To erase them too, pass sources=True."
        return replace(receipt, notes=[note, *receipt.notes])

    def finish(self, user: int, receipt: Receipt, *, scrub: bool = True) -> Receipt:
        """Drop a user's caches, rebuild what had other sources too, scrub, and return the final receipt."""
        self.evict(user)
        with self.database.connection() as connection:
            head = users.numbered(connection, user)
        if head:
            self.learner.catch_up(head._replace(messages=head.learned))
        return self.scrubbed(receipt) if scrub else receipt

    def scrubbed(self, receipt: Receipt, *, force: bool = False) -> Receipt:
        """Scrub the files, and return the receipt with the outcome. `force` rewrites even a large file now."""
        problems = self.scrubber.run(sparing=True, force=force)
        notes = [*receipt.notes, *(f"The scrub is pending: {problem}." for problem in problems)]
        if not problems and not self.database.dialect.scrubs:
            return replace(receipt, notes=[*notes, _POSTGRES])
        return replace(receipt, scrub="pending" if problems else "done", notes=notes)

    def _hide_echoes(
        self, connection: Connection, head: UserState, fact_state: FactState, named: Sequence[Statement], gone: set[int]
    ) -> None:
        """Keep out of prompts what repeats the facts that were named, or else those that go with some messages."""
        erased = [said for said in named if said.kind == "fact"]
        if not named:
            erased = [said for belief in _lost(fact_state, gone) for said in belief.support]
        erased_keys = {said.key for said in erased}
        active = (belief.support[0] for beliefs in fact_state.active.values() for belief in beliefs)
        holding = {name_key(said.value) for said in active if said.key not in erased_keys} if erased else set()
        erased = [said for said in erased if name_key(said.value) not in holding]
        hide_echoes(connection, head, erased, gone, self.now(), named=bool(named))

    def _with_hidden(self, place: ScopeKey) -> FactState:
        """Return what a scope knows together with what resets hide, since an erasure deletes both."""
        now = self.now()
        fact_state = self.fact_cache.fact_state(place, now)
        with self.database.connection() as connection:
            hidden = statements.hidden_by_resets(connection, fact_state.holder.user)
        if not hidden:
            return fact_state
        return StatementLog(fact_state.holder, [*fact_state.statements, *hidden]).fact_state(place.namespace, now)

    def _run(
        self, place: ScopeKey, work: Callable[[Connection, UserState], _Outcome], dry_run: bool, *, scrub: bool = True
    ) -> Receipt:
        # A record that is not tied to its messages yet would go with any erasure.
        self.buffer.settle_for(place.owner)
        if not dry_run:
            self.buffer.abandon(lambda owner: owner == place.owner)
        seen = users.current(self.database, place.owner)
        if not seen:
            return Receipt("erase", dry_run)

        def write(connection: Connection) -> tuple[_Outcome, int]:
            outcome = work(connection, users.advance(connection, seen.id) or seen)
            if dry_run:
                raise _DryRun(outcome)
            event = Event(place.namespace, "erased", place.actor, describe_counts(outcome.counts))
            number = audit.record(connection, seen.id, self.now(), [event])
            if outcome.whole_user:
                erasure.remove_user(connection, seen.id, keeping_from=number)
            if outcome.deleted_text:
                erasure.owe_scrub(connection)
                redis_purges.owe(connection, seen.id)
            return outcome, number

        try:
            outcome, number = self.database.write(write)
        except _DryRun as rehearsal:
            found = rehearsal.outcome
            return Receipt("erase", True, dict(+found.counts), notes=found.notes, matches=found.matches)
        identifier = record_id(seen.id, number, kind=RECEIPT)
        receipt = Receipt("erase", False, dict(+outcome.counts), identifier, notes=outcome.notes)
        return self.finish(seen.id, receipt, scrub=scrub) if outcome.deleted_text else receipt


def _matches(connection: Connection, user: int, place: ScopeKey, seqs: Sequence[int], now: int) -> list[Match]:
    shown = set(_seqs(connection, user, place, _m.seq.in_(seqs), messages.readable(now)))
    found = []
    for seq, message in sorted(messages.fetch(connection, user, seqs, place.zone).items()):
        text = searchable(message.body)[:_MATCH_CHARACTERS] if seq in shown else None
        found.append(Match(message.message_id, message.session, message.role, message.at, text))
    return found


def _seqs(connection: Connection, user: int, place: ScopeKey, *where: ColumnElement[bool]) -> Sequence[int]:
    query = select(_m.seq).where(_m.owner == user, messages.below(_m.namespace, place.namespace), *where)
    return connection.scalars(query.order_by(_m.seq)).all()


def quoted_messages(events: Sequence[Statement], others: Sequence[Statement]) -> dict[int, Statement]:
    """Return the messages that case events quote and that report nothing themselves, each with an event that does.

    A proposed step may take its problem from the message that it answers.
    """
    reporting = {said.seq for said in (*events, *others) if said.kind == "case"}
    quoting = {said.also: said for said in events if said.kind == "case" and said.also is not None}
    return {seq: said for seq, said in quoting.items() if seq not in reporting}


def derived_only_from(fact_state: FactState, seqs: Collection[int]) -> Counter[str]:
    """Count the facts and cases that have no other source than these messages."""
    ids = {fact_state.message_id(said) for said in fact_state.reports if said.seq in seqs}
    cases = fact_state.cases if ids else []
    return Counter(facts=len(_lost(fact_state, seqs)), cases=sum(ids >= set(case.sources) for case in cases))


def _lost(fact_state: FactState, seqs: Collection[int]) -> list[FactVersion]:
    touched = {belief for seq in seqs for belief in fact_state.by_message.get(seq, ())}
    return [belief for belief in touched if all(said.seq in seqs or said.also in seqs for said in belief.support)]


def describe_counts(counts: Counter[str]) -> str:
    """Return counts as text for the audit trail, such as "2 facts, 5 messages"."""
    return ", ".join(f"{count} {kind}" for kind, count in sorted((+counts).items())) or "nothing matched"


def _append(connection: Connection, head: UserState, said: Statement) -> None:
    """Store a statement as the next part of its message, if that message is still stored."""
    if messages.stored(connection, head.id, [said.seq]):
        part = statements.next_part(connection, head.id, said.seq)
        statements.append(connection, head.id, head.version, [said._replace(part=part)])


def _blank(connection: Connection, user: int, said: Statement) -> None:
    """Erase a statement's words. The empty statement that is left keeps its message out of recall and summaries."""
    if said.kind == "fact":  # it stays a fact, so that the value which it replaced stays closed
        subject = USER if said.subject == USER else ""
        statements.change(connection, user, [said.key], state="erased", subject=subject, **_EMPTY)
    else:
        statements.change(connection, user, [said.key], **_MUTING)
