"""A scope's control of its data: expiry, reset and erasure."""

import json
import math
from collections import Counter
from dataclasses import replace
from types import EllipsisType

from bethink.errors import InputError, NotFoundError
from bethink.extract.values import value_of
from bethink.facts import permissions
from bethink.facts.review import belief_in
from bethink.ingest.writer import locate
from bethink.records.lifetimes import Duration, checked_layer, micros_in
from bethink.records.messages import NOTE
from bethink.records.names import CASE, FACT, SUMMARY, checked_name, checked_namespace, key_in, within
from bethink.records.receipts import Receipt
from bethink.records.statements import Statement
from bethink.records.times import When, moment, to_micros
from bethink.retention.text_matcher import TextMatcher
from bethink.scope.base import Base
from bethink.store import statements
from bethink.store.kv import ItemRow
from bethink.store.schema import messages


class Controlling(Base):
    def forget(self, id: str, *, sources: bool = False, dry_run: bool = False) -> Receipt:
        """Erase one message, fact or case for good, with all that was derived from it.

        With `sources`, the messages behind a fact or a case are erased too.
        """
        seqs, derived = self._record(id, None)
        derived += self._restated_under_resets(derived)
        if derived and not sources:
            counts = Counter({f"{said.kind}s" for said in derived})
            return self._services.eraser.statements(self._place, derived, counts, dry_run)
        # The note of an `update` ends the old value without repeating it, and is the source of the new one.
        stating = [said.seq for said in derived if said.origin != NOTE or said.also is None]
        return self._services.eraser.messages(self._place, [], dry_run, {*seqs, *stating}, facts=derived)

    def erase(
        self,
        *,
        session: str | EllipsisType = ...,
        since: When | EllipsisType = ...,
        until: When | EllipsisType = ...,
        containing: str | EllipsisType = ...,
        dry_run: bool = False,
    ) -> Receipt:
        """Erase the whole scope for good, or the messages that meet all the conditions given.

        None is refused for each, so that a missing value can never widen an erasure. `containing` matches whole
        words in scripts that have spaces. A dry run lists the messages that the conditions match.
        """
        m, place, eraser = messages.c, self._place, self._services.eraser
        name = None if session is ... else checked_name(session, "session")
        where = []
        start, end = -math.inf, math.inf
        if since is not ...:
            where.append(m.at >= (start := to_micros(moment(since, place.zone, "since"))))
        if until is not ...:
            where.append(m.at < (end := to_micros(moment(until, place.zone, "until"))))
        only = None if containing is ... else eraser.containing(place, checked_name(containing, "containing"))
        sought = None if containing is ... else TextMatcher(checked_name(containing, "containing"))

        def doomed(item: ItemRow) -> bool:
            timely = start <= item.updated < end
            return timely and (not sought or sought.is_among([item.path, item.key, json.loads(item.value)]))

        # A LangGraph store's items belong to no session or namespace.
        unbounded = session is ... and not place.namespace
        return eraser.messages(place, where, dry_run, only, session=name, doomed=doomed if unbounded else None)

    def reset(self, namespace: str | EllipsisType = ..., *, dry_run: bool = False) -> Receipt:
        """Hide a namespace and all within it, by default this scope's. `undo` brings it back for `undo_days`."""
        path = self.namespace if namespace is ... else checked_namespace(namespace)
        if not within(path, self.namespace):
            raise InputError(f"{path!r} is outside this scope's namespace, {self.namespace!r}")
        return self._services.expirer.reset(replace(self._place, namespace=path), dry_run)

    def undo(self, reset: Receipt | str | None = None, *, dry_run: bool = False) -> Receipt:
        """Undo a reset, given its receipt or the receipt's id. By default it is the latest."""
        identifier = (reset.id or "none") if isinstance(reset, Receipt) else reset
        named = None if identifier is None else checked_name(identifier, "reset")
        return self._services.expirer.undo(self._place, named, dry_run)

    def expire(
        self,
        ttl: Duration | None,
        *,
        id: str | EllipsisType = ...,
        layer: str | EllipsisType = ...,
        dry_run: bool = False,
    ) -> Receipt:
        """Give one record a TTL from now, or give one to this namespace's present and future records. None lifts it."""
        length, expirer = None if ttl is None else micros_in(ttl), self._services.expirer
        if id is ...:
            layers = ["messages", "facts"] if layer is ... else [checked_layer(layer)]
            return expirer.expire_layers(self._place, layers, length, dry_run)
        if layer is not ...:
            raise InputError("give an id or a layer, not both")
        return expirer.expire_record(self._place, *self._record(id, self._services.micros()), length, dry_run)

    def _restated_under_resets(self, derived: list[Statement]) -> list[Statement]:
        """Return the hidden statements of the same fact, which `undo` would otherwise bring back."""
        if not derived:
            return []
        fact_state = self._fact_state()
        with self._services.database.connection() as connection:
            hidden = statements.hidden_by_resets(connection, fact_state.holder.user)

        def meaning(said: Statement) -> object:
            return said.kind, fact_state.names.key(said), value_of(said.slot, said.value)

        wanted = {meaning(said) for said in derived if said.kind == "fact"}
        same = [said for said in hidden if within(said.namespace, self.namespace) and meaning(said) in wanted]
        return [said for said in same if not permissions.is_protected(self._place, said)]

    def _record(self, id: str, now: int | None) -> tuple[list[int], list[Statement]]:
        """Return the message that an id names, or else the statements of its fact or case."""
        identifier, head = checked_name(id, "id"), self._services.eraser.head(self._place)
        user = head.id if head else 0
        with self._services.database.connection() as connection:
            if (seq := locate(connection, user, self._place, identifier, now)) is not None:
                permissions.require_own_messages(connection, user, self._place, [seq])
                return [seq], []
        if key_in(identifier, user, SUMMARY):
            raise InputError("a summary is rewritten from its messages, so forget those: its hit's message_id is one")
        self._caught_up()
        fact_state = self._fact_state()
        if key_in(identifier, user, FACT):
            belief = belief_in(fact_state, self._place, identifier)
            permissions.require_own_fact(self._place, belief)
            found, closer = list(belief.support), belief.closer
            # A denial that ended it repeats its value. One that the application worded itself is the application's.
            if (
                closer
                and closer.negated
                and (closer.also is not None or not permissions.is_protected(self._place, closer))
            ):
                found.append(closer)
        else:
            sources = next((case.sources for case in fact_state.cases if case.id == identifier), [])
            found = [
                s for s in fact_state.reports if key_in(identifier, user, CASE) and fact_state.message_id(s) in sources
            ]
        if not (own := [said for said in found if within(said.namespace, self.namespace)]):
            raise NotFoundError(f"this scope has no record {identifier!r}")
        return [], own
