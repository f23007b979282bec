"""The two ways to hide data before it is deleted, reset and expiry, and the sweep that deletes it."""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bethink.errors import ArchiveError, NotFoundError
from bethink.facts import permissions
from bethink.facts.cache import FactCache
from bethink.facts.state import StatementLog
from bethink.jobs.learning import Learner
from bethink.records.lifetimes import Lifetimes
from bethink.records.names import END_USERS, RECEIPT, ScopeKey, key_in, record_id, within
from bethink.records.receipts import Receipt
from bethink.records.statements import Key, Statement
from bethink.records.times import DAY, earliest, from_micros, passed
from bethink.retention.erase import Eraser, derived_only_from, describe_counts
from bethink.retention.vacuum import Scrubber
from bethink.store import audit, erasure, kv, lifetimes, messages, redis_purges, statements, summaries, traces, users
from bethink.store.audit import Event
from bethink.store.buffers import WriteBuffer
from bethink.store.database import Database
from bethink.store.users import UserState

# Long enough for a client to stop resending a transcript, without keeping marks of all that ever expired.
_MARK_DAYS = 30


@dataclass(frozen=True)
class Expirer:
    """Resets namespaces, sets TTLs, and sweeps away what either has hidden for long enough."""

    database: Database
    fact_cache: FactCache
    learner: Learner
    eraser: Eraser
    scrubber: Scrubber
    buffer: WriteBuffer
    now: Callable[[], int]
    ttls: Mapping[str, int]
    undo_days: float

    def reset(self, place: ScopeKey, dry_run: bool) -> Receipt:
        """Hide the scope's namespace and all within it until `undo_days` have passed, and return a receipt."""
        now = self.now()
        seen = users.current(self.database, place.owner)
        if not seen:
            return Receipt("reset", dry_run)
        if not dry_run:  # a message that is hidden before it is read would come back without its facts
            self.learner.catch_up(seen)
        with self.database.connection() as connection:
            named = messages.listing(connection, seen.id, place.namespace, now)
            kept = permissions.protected_notes(connection, seen.id, place, named)
            earlier = lifetimes.open_resets(connection, seen.id, now)
        permissions.require_own_namespace(place, kept)
        seqs = set(named) - kept
        counts = Counter(messages=len(seqs)) + derived_only_from(self.fact_cache.fact_state(place, now), seqs)
        until = now + round(self.undo_days * DAY)

        def work(connection: Connection, head: UserState, number: int) -> None:
            # The application may have stated something since the count was made.
            inside = messages.listing(connection, head.id, place.namespace, now) if place.for_end_user else []
            protected = permissions.protected_notes(connection, head.id, place, inside)
            lifetimes.reset(connection, head.id, number, place.namespace, until, head.learned, protected)

        # Even with nothing left to hide, the application's reset must keep the end user from undoing their own.
        overrules = not place.for_end_user and any(
            other.actor in END_USERS and _overlap(other.namespace, place.namespace) for other in earlier
        )
        identifier = self._apply(place, "reset", counts, work) if not dry_run and (seqs or overrules) else None
        undo_until = from_micros(until, place.zone) if seqs else None
        return Receipt("reset", dry_run, dict(counts), identifier, None, undo_until, permissions.kept_note(len(kept)))

    def undo(self, place: ScopeKey, identifier: str | None, dry_run: bool) -> Receipt:
        """Bring back what the reset with this receipt id hid, or else the latest reset, and return a receipt."""
        seen = users.current(self.database, place.owner)
        user = seen.id if seen else 0

        def chosen(connection: Connection) -> tuple[int, str]:
            open_to_it = lifetimes.undoable(connection, user, place.namespace, self.now())
            key = (max(open_to_it, default=0), 0) if identifier is None else key_in(identifier, user, RECEIPT)
            if not key or key[0] not in open_to_it:
                raise NotFoundError("there is no such reset to undo: it was undone or erased, or its time has passed")
            number, namespace = key[0], open_to_it[key[0]]
            for other in lifetimes.open_resets(connection, user, self.now()):
                if other.number >= number and other.actor not in END_USERS and _overlap(other.namespace, namespace):
                    permissions.require_application(place, "bring back what it has reset")
            return number, namespace

        with self.database.connection() as connection:
            number, namespace = chosen(connection)
            counts = Counter(messages=len(lifetimes.hidden_by(connection, user, number)))
        if dry_run:
            return Receipt("undo", True, dict(counts), record_id(user, number, kind=RECEIPT), namespace=namespace)
        within_reset = replace(place, namespace=namespace)
        done = self._apply(within_reset, "undone", counts, lambda db, head, _: lifetimes.undo(db, head.id, *chosen(db)))
        return Receipt("undo", False, dict(counts), done, namespace=namespace)

    def expire_layers(self, place: ScopeKey, layers: Sequence[str], ttl: int | None, dry_run: bool) -> Receipt:
        """Set the TTL, in microseconds, of some layers of the scope's namespace, or lift it. Return a receipt."""
        permissions.require_application(place, "set or lift a namespace's TTL; name one record")
        now = self.now()
        seen = users.current(self.database, place.owner)
        if seen and not dry_run:
            self.learner.catch_up(seen)
        fact_state, user = self.fact_cache.fact_state(place, now), seen.id if seen else 0
        with self.database.connection() as connection:
            seqs = messages.listing(connection, user, place.namespace, now, *messages.spoken_in(None, retracted=True))
            whole = [row for _, row in summaries.listing(connection, user, place.namespace, None) if row.gist]
        inside = {said.seq for said in fact_state.statements if within(said.namespace, place.namespace)}
        everything = derived_only_from(fact_state, inside) + Counter(
            messages=len(seqs), summaries=sum(not passed(row.expires, now) for row in whole)
        )
        counts = Counter({layer: everything[layer] for layer in layers})
        if "messages" in layers:
            counts |= derived_only_from(fact_state, set(seqs))

        def work(connection: Connection, head: UserState, _: int) -> None:
            policies = head.policies
            for layer in layers:
                policies = Lifetimes(self.ttls, policies).changed(layer, place.namespace, ttl)
            with self._following_messages(connection, head.id, policies, now) if not ttl else contextlib.nullcontext():
                for layer in layers:
                    lifetimes.expire_layer(connection, head.id, place.namespace, layer, ttl, now)
            users.change(connection, head.id, policies=policies)

        return Receipt(
            "expire", dry_run, dict(+counts), None if dry_run else self._apply(place, "expiry set", counts, work)
        )

    def expire_record(
        self, place: ScopeKey, seqs: list[int], derived: Sequence[Statement], ttl: int | None, dry_run: bool
    ) -> Receipt:
        """Set the end of some messages, or of one fact's or case's statements."""
        now = self.now()
        counts = Counter(messages=len(seqs)) + derived_only_from(self.fact_cache.fact_state(place, now), seqs)
        counts.update({f"{said.kind}s" for said in derived})
        notes = [said.seq for said in derived if said.is_noted]
        # A withdrawn statement is what keeps its message out of recall, so it must not end first.
        ending = [said.key for said in derived if said.state != "withdrawn"]
        if place.for_end_user and (seen := users.current(self.database, place.owner)):
            with self.database.connection() as connection:
                end = earliest(messages.earliest_end(connection, seen.id, seqs), *(said.expires for said in derived))
            if end is not None and (ttl is None or now + ttl > end):
                permissions.require_application(place, "put off a record's end")

        def work(connection: Connection, head: UserState, _: int) -> None:
            with self._following_messages(connection, head.id, head.policies, now):
                lifetimes.expire_messages(connection, head.id, seqs + notes, ttl and now + ttl)
            statements.change(connection, head.id, ending, expires=ttl and now + ttl)

        return Receipt(
            "expire", dry_run, dict(counts), None if dry_run else self._apply(place, "expiry set", counts, work)
        )

    def sweep(self, dry_run: bool = False) -> Counter[str]:
        """Delete what has expired, and what was reset too long ago to be undone. Return the counts."""
        database, now = self.database, self.now()
        self.buffer.settle()
        with database.connection() as connection:
            due, stale = lifetimes.users_due(connection, now), lifetimes.marks_due(connection, now)
            counts = +Counter(items=kv.due(connection, now), traces=traces.due(connection, now))
        if dry_run:
            return sum((self._due(user, now) for user in due), counts)
        if counts["traces"]:
            database.write(functools.partial(traces.purge, now=now))
        if counts["items"]:
            database.write(functools.partial(_purge_items, now))
        failure = None
        for user in due:
            try:
                counts += database.write(functools.partial(self._purge, user, now, self._due(user, now)))
                self.eraser.finish(user, Receipt("sweep"), scrub=False)
            except ArchiveError as error:  # one user's missing file must not keep the others' expired text
                failure = error
        if stale:
            database.write(lambda connection: lifetimes.purge_marks(connection, now))
        if failure:
            self.scrubber.run()
            raise failure
        return counts

    @contextlib.contextmanager
    def _following_messages(self, connection: Connection, user: int, policies: str | None, now: int) -> Iterator[None]:
        """A statement is stored with its message's end. If that moves within the block, only its layer's TTL stays."""
        before, standing = lifetimes.ending_with_messages(connection, user, now), Lifetimes(self.ttls, policies)
        yield
        still = lifetimes.ending_with_messages(connection, user, now)
        ends: defaultdict[int | None, list[Key]] = defaultdict(list)
        for key, old in before.items():
            if key not in still:
                own = standing.expiry(old.layer, old.namespace, old.learned) if old.layer else None
                # A TTL that was set after the statement was learned counts from when it was set.
                ends[own and max(own, old.at)].append(key)
        for end, keys in ends.items():
            statements.change(connection, user, keys, expires=end)

    def _due(self, user: int, now: int) -> Counter[str]:
        """Count the messages that a sweep is to delete, and the facts and cases of which it will leave nothing."""
        with self.database.connection() as connection:
            head = users.numbered(connection, user)
        if head:  # a fact is in use before its message has been read into the store
            self.learner.catch_up(head)
        with self.database.connection() as connection:
            if not (saved := self.fact_cache.saved(connection, user)):
                return Counter()
            expired, reset = lifetimes.messages_due(connection, user, now)
            stored = [*saved[1].statements.values(), *statements.hidden_by_resets(connection, user)]
        seqs = {*expired, *reset}
        ending = {said.key for said in stored if passed(said.expires, now) or said.seq in seqs or said.also in seqs}
        if not ending:
            return Counter(messages=len(seqs))
        before_expiry = StatementLog(saved[1].holder, stored).fact_state("", 0)
        lasting = {before_expiry.message_id(said) for said in before_expiry.reports if said.key not in ending}
        return Counter(
            messages=len(seqs),
            facts=sum(all(said.key in ending for said in belief.support) for belief in before_expiry.beliefs),
            cases=sum(lasting.isdisjoint(case.sources) for case in before_expiry.cases),
        )

    def _purge(self, user: int, now: int, due: Counter[str], connection: Connection) -> Counter[str]:
        users.advance(connection, user)
        expired, reset = lifetimes.messages_due(connection, user, now)
        counts = +Counter(messages=len(expired) + len(reset), facts=due["facts"], cases=due["cases"])
        if expired:
            erasure.mark(self.database, connection, user, expired, now + _MARK_DAYS * DAY)
        if expired or reset:
            counts |= erasure.remove(connection, user, sorted(expired + reset))
        lifetimes.purge_derived(connection, user, now)
        users.revise(connection, user)
        audit.record(connection, user, now, [Event("", "swept", "bethink", describe_counts(counts))] if counts else [])
        erasure.owe_scrub(connection)
        redis_purges.owe(connection, user)
        return counts

    def _apply(
        self, place: ScopeKey, action: str, counts: Counter[str], work: Callable[[Connection, UserState, int], None]
    ) -> str:
        """Audit and run a change in one transaction, and return its receipt's id. `work` gets the event's number."""
        self.buffer.settle_for(place.owner)

        def write(connection: Connection) -> tuple[int, int]:
            head = users.enter(self.database, connection, place.owner, None)
            event = Event(place.namespace, action, place.actor, describe_counts(counts))
            number = audit.record(connection, head.id, self.now(), [event])
            work(connection, head, number)
            users.revise(connection, head.id, reindex=True)
            return head.id, number

        user, number = self.database.write(write)
        self.eraser.finish(user, Receipt("expire"), scrub=False)
        return record_id(user, number, kind=RECEIPT)


def _purge_items(now: int, connection: Connection) -> None:
    kv.purge(connection, now)
    erasure.owe_scrub(connection)


def _overlap(namespace: str, other: str) -> bool:
    return within(namespace, other) or within(other, namespace)
