"""What a person decides about a fact: to approve, reject, revert or pin it."""

from collections.abc import Callable, Iterator

from bethink.errors import InputError, NotFoundError
from bethink.facts import permissions
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import FactState
from bethink.facts.writer import FactChange
from bethink.records.names import FACT, ScopeKey, key_in, within
from bethink.records.statements import Statement
from bethink.store.audit import Event

Decision = Callable[[FactVersion], Iterator[Statement]]
"""Yields the statements as they are to be."""

_WAITING = ("pending", "disputed")


def belief_in(fact_state: FactState, place: ScopeKey, identifier: str) -> FactVersion:
    """Find a fact that this scope may change: not one that it only inherits."""
    key = key_in(identifier, fact_state.holder.user, FACT)
    belief = fact_state.by_key.get(key) if key else None
    if not belief or not any(within(said.namespace, place.namespace) for said in belief.support):
        raise NotFoundError(f"this scope has no fact {identifier!r}")
    return belief


def decide(place: ScopeKey, identifier: str, action: str, decision: Decision, actor: str, entry: FactChange) -> None:
    belief = belief_in(entry.statement_log.fact_state(place.namespace, entry.statement_factory.now), place, identifier)
    permissions.require_own_active_fact(place, belief)
    permissions.require_own_pins(entry.connection, entry.head.id, place, belief)
    entry.statement_log.put([said for said in decision(belief) if within(said.namespace, place.namespace)])
    entry.actor, first = actor, belief.first
    entry.events.append(Event(first.namespace, action, actor, "it was asked for", first.seq, first.seq, first.part))


def approve(belief: FactVersion) -> Iterator[Statement]:
    if belief.status not in (*_WAITING, "rejected"):
        raise InputError(f"only a fact that waits for review can be approved; this one is {belief.status}")
    return (said._replace(state="approved") for said in belief.support)


def reject(belief: FactVersion) -> Iterator[Statement]:
    return (said._replace(state="rejected") for said in belief.support)


def revert(belief: FactVersion) -> Iterator[Statement]:
    """Undo the last thing that happened to a fact: its withdrawal, its replacement, or its being learned."""
    if belief.status == "superseded":
        latest = belief
        while latest.closer:
            yield latest.closer._replace(state="reverted")
            if not latest.rivals or (latest := latest.rivals[0]).forgotten:
                return
            yield from (said._replace(state="reverted") for said in latest.support)
    elif belief.support[0].state in ("withdrawn", "rejected", "reverted"):
        yield from (said._replace(state=None) for said in belief.support)
    else:
        yield from (said._replace(state="reverted") for said in belief.support)
        yield from (said._replace(state="reverted") for said in belief.made_room)


def pinning(pinned: bool) -> Decision:
    def decision(belief: FactVersion) -> Iterator[Statement]:
        return (said._replace(pinned=pinned) for said in (*belief.support, *(() if pinned else belief.inherited_pins)))

    return decision
