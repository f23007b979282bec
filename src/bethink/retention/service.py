"""Turns a request to forget, erase, reset or expire into the records that it means."""

import json
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import EllipsisType

from bethink.errors import InputError, NotFoundError
from bethink.extract.values import value_of
from bethink.facts import permissions
from bethink.facts.cache import FactCache
from bethink.facts.profile import sentences_stating
from bethink.facts.review import belief_in
from bethink.facts.state import FactState
from bethink.ingest.writer import locate
from bethink.jobs.learning import Learner
from bethink.records.lifetimes import Duration, checked_layer, micros_in
from bethink.records.messages import NOTE
from bethink.records.names import (
    BASE_MARK,
    CASE,
    END_USERS,
    FACT,
    SUMMARY,
    Actor,
    ScopeKey,
    checked_actor,
    checked_name,
    checked_namespace,
    key_in,
    within,
)
from bethink.records.receipts import Receipt
from bethink.records.statements import Statement
from bethink.records.times import When, moment, to_micros, zone_named
from bethink.retention.erase import Eraser, quoted_messages
from bethink.retention.expire import Expirer
from bethink.retention.text_matcher import TextMatcher
from bethink.store import schema, statements, users
from bethink.store.buffers import WriteBuffer
from bethink.store.database import Database
from bethink.store.kv import ItemRow


@dataclass(frozen=True)
class RetentionService:
    """Checks the arguments of the retention methods, and hands the work to the eraser or the expirer."""

    database: Database
    fact_cache: FactCache
    learner: Learner
    eraser: Eraser
    expirer: Expirer
    buffer: WriteBuffer
    now: Callable[[], int]

    def forget(self, place: ScopeKey, id: str, *, sources: bool, dry_run: bool) -> Receipt:
        """Erase the message, fact or case with this id. With `sources`, the messages behind it go too."""
        seqs, derived = self._find_record(place, id, None)
        derived += self._restated_under_resets(place, derived)
        if derived and not sources:
            counts = Counter({f"{said.kind}s" for said in derived})
            return self.eraser.statements(place, derived, counts, dry_run)
        # The note of an `update` ends the old value without repeating it, and is the source of the new one.
        stating = [said.seq for said in derived if said.origin != NOTE or said.is_noted]
        if derived:
            stating += quoted_messages(derived, self.fact_cache.fact_state(place, self.now()).reports)
        return self.eraser.messages(place, [], dry_run, {*seqs, *stating}, facts=derived)

    def erase(
        self,
        place: ScopeKey,
        *,
        session: str | EllipsisType,
        since: When | EllipsisType,
        until: When | EllipsisType,
        containing: str | EllipsisType,
        nested: bool,
        dry_run: bool,
    ) -> Receipt:
        """Erase the messages and LangGraph items that meet all the conditions. `...` stands for no condition."""
        name = None if session is ... else checked_name(session, "session")
        where = [] if nested else [schema.messages.c.namespace == place.namespace]
        start, end = -math.inf, math.inf
        if since is not ...:
            start = to_micros(moment(since, place.zone, "since"))
            where.append(schema.messages.c.at >= start)
        if until is not ...:
            end = to_micros(moment(until, place.zone, "until"))
            where.append(schema.messages.c.at < end)
        only, matcher = None, None
        if containing is not ...:
            text = checked_name(containing, "containing")
            only, matcher = self.eraser.containing(place, text), TextMatcher(text)

        def item_matches(item: ItemRow) -> bool:
            if not start <= item.updated < end:
                return False
            return matcher is None or matcher.is_among([item.path, item.key, json.loads(item.value)])

        # A LangGraph store's items belong to no session or namespace.
        item_filter = item_matches if session is ... and not place.namespace else None
        return self.eraser.messages(place, where, dry_run, only, session=name, doomed=item_filter)

    def erase_tenant(self, tenant: str, actor: Actor, *, dry_run: bool) -> Receipt:
        """Erase every user and knowledge base of a tenant, scrub the files once, and return one receipt."""
        name = checked_name(tenant, "tenant")
        if not dry_run:
            self.buffer.abandon(lambda owner: owner.tenant == name)
        with self.database.connection() as connection:
            owners = users.owners(connection, name, with_bases=True)
        counts = Counter[str]()
        for owner in owners:
            place = ScopeKey(owner, "", zone_named("UTC"), actor=checked_actor(actor))
            permissions.require_application(place, "erase a tenant")
            receipt = self.eraser.messages(place, [], dry_run, scrub=False)
            is_base = owner.user.startswith(BASE_MARK)
            counts.update({"knowledge_bases": 1} if is_base else {**receipt.counts, "users": 1})
        if actor not in END_USERS:
            remaining = self.eraser.api_keys(name, None, dry_run)
            counts = counts | remaining if dry_run else counts + remaining  # a dry run has left all of them
        total = Receipt("erase", dry_run, dict(counts))
        return total if dry_run else self.eraser.scrubbed(total)

    def sweep(self, *, dry_run: bool) -> Receipt:
        """Delete what has expired or can no longer be undone, and finish any scrub."""
        receipt = Receipt("sweep", dry_run, dict(self.expirer.sweep(dry_run)))
        return receipt if dry_run else self.eraser.scrubbed(receipt, force=True)

    def reset(self, place: ScopeKey, namespace: str | EllipsisType, *, dry_run: bool) -> Receipt:
        """Hide the scope's namespace, or one within it."""
        path = place.namespace if namespace is ... else checked_namespace(namespace)
        if not within(path, place.namespace):
            raise InputError(f"{path!r} is outside this scope's namespace, {place.namespace!r}")
        return self.expirer.reset(replace(place, namespace=path), dry_run)

    def undo(self, place: ScopeKey, reset: Receipt | str | None, *, dry_run: bool) -> Receipt:
        """Undo the reset that a receipt or its id names, or else the latest."""
        if isinstance(reset, Receipt):
            reset = reset.id or "none"  # a receipt with no id hid nothing, and must not stand for the latest reset
        return self.expirer.undo(place, None if reset is None else checked_name(reset, "reset"), dry_run)

    def expire(
        self, place: ScopeKey, ttl: Duration | None, *, id: str | EllipsisType, layer: str | EllipsisType, dry_run: bool
    ) -> Receipt:
        """Set or lift the TTL of one record, of one layer, or else of the scope's messages and facts."""
        micros = None if ttl is None else micros_in(ttl)
        if id is ...:
            layers = ["messages", "facts"] if layer is ... else [checked_layer(layer)]
            return self.expirer.expire_layers(place, layers, micros, dry_run)
        if layer is not ...:
            raise InputError("give an id or a layer, not both")
        seqs, derived = self._find_record(place, id, self.now())
        return self.expirer.expire_record(place, seqs, derived, micros, dry_run)

    def _find_record(self, place: ScopeKey, id: str, now: int | None) -> tuple[list[int], list[Statement]]:
        """Return the message that an id names, or else the statements of its fact or case."""
        identifier = checked_name(id, "id")
        with self.database.connection() as connection:
            user = users.id_of(connection, place.owner)
            seq = locate(connection, user, place, identifier, now)
            if seq is not None:
                permissions.require_own_messages(connection, user, place, [seq])
                return [seq], []
        if key_in(identifier, user, SUMMARY):
            raise InputError("a summary is rewritten from its messages, so forget those: its hit's message_id is one")
        self.learner.catch_up_user(place.owner)
        fact_state = self.fact_cache.fact_state(place, self.now())
        found = []
        if key_in(identifier, user, FACT):
            found = _fact_statements(fact_state, place, identifier)
        elif key_in(identifier, user, CASE):
            found = _case_statements(fact_state, identifier)
        own = [said for said in found if within(said.namespace, place.namespace)]
        if not own:
            raise NotFoundError(f"this scope has no record {identifier!r}")
        return [], own

    def _restated_under_resets(self, place: ScopeKey, derived: list[Statement]) -> list[Statement]:
        """Return the hidden statements of the same fact, which `undo` would otherwise bring back."""
        if not derived:
            return []
        fact_state = self.fact_cache.fact_state(place, self.now())
        with self.database.connection() as connection:
            hidden = statements.hidden_by_resets(connection, fact_state.holder.user)

        def meaning(said: Statement) -> object:
            return said.kind, fact_state.names.key(said), value_of(said.slot, said.value)

        wanted = {meaning(said) for said in derived if said.kind == "fact"}
        same = [said for said in hidden if within(said.namespace, place.namespace) and meaning(said) in wanted]
        return [said for said in same if not permissions.is_protected(place, said)]


def _fact_statements(fact_state: FactState, place: ScopeKey, identifier: str) -> list[Statement]:
    belief = belief_in(fact_state, place, identifier)
    permissions.require_own_fact(place, belief)
    found, closer = list(belief.support), belief.closer
    # A denial that ended it repeats its value. One that the application worded itself is the application's.
    if closer and closer.negated and (closer.also is not None or not permissions.is_protected(place, closer)):
        found.append(closer)
    return found + sentences_stating(found, fact_state.statements)


def _case_statements(fact_state: FactState, identifier: str) -> list[Statement]:
    sources = next((case.sources for case in fact_state.cases if case.id == identifier), [])
    return [said for said in fact_state.reports if fact_state.message_id(said) in sources]
