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
    """Return the fact with an id, if this scope may change it. One that it only inherits is not found."""
    key = key_in(identifier, fact_state.holder.user, FACT)
    belief = fact_state.by_key.get(key) if key else None
    if not belief or not any(within(statement.namespace, place.namespace) for statement in belief.support):
        raise NotFoundError(f"this scope has no fact {identifier!r}")
    return belief


def decide(place: ScopeKey, identifier: str, action: str, decision: Decision, actor: str, change: FactChange) -> None:
    """Apply `decision` to a fact of this scope's, and record it in the audit trail as `action` by `actor`."""
    belief = belief_in(
        change.statement_log.fact_state(place.namespace, change.statement_factory.now), place, identifier
    )
    permissions.require_own_active_fact(place, belief)
    permissions.require_own_pins(change.connection, change.head.id, place, belief)
    change.statement_log.put(
        [statement for statement in decision(belief) if within(statement.namespace, place.namespace)]
    )
    change.actor = actor
    first = belief.first
    change.events.append(Event(first.namespace, action, actor, "it was asked for", first.seq, first.seq, first.part))


def approve(belief: FactVersion) -> Iterator[Statement]:
    """Yield the statements of a fact that waits for review, marked as approved."""
    if belief.status not in (*_WAITING, "rejected"):
        raise InputError(f"only a fact that waits for review can be approved; this one is {belief.status}")
    return (statement._replace(state="approved") for statement in belief.support)


def reject(belief: FactVersion) -> Iterator[Statement]:
    """Yield a fact's statements, marked as rejected."""
    return (statement._replace(state="rejected") for statement in belief.support)


def revert(belief: FactVersion) -> Iterator[Statement]:
    """Undo the last thing that happened to a fact: its withdrawal, its replacement, or its being learned."""
    if belief.status == "superseded":
        latest = belief
        while latest.closer:
            yield latest.closer._replace(state="reverted")
            if not latest.rivals or latest.rivals[0].forgotten:
                return
            latest = latest.rivals[0]
            yield from (statement._replace(state="reverted") for statement in latest.support)
    elif belief.support[0].state in ("withdrawn", "rejected", "reverted"):
        yield from (statement._replace(state=None) for statement in belief.support)
    else:
        yield from (statement._replace(state="reverted") for statement in belief.support)
        yield from (statement._replace(state="reverted") for statement in belief.made_room)


def pinning(pinned: bool) -> Decision:
    """Return the decision that pins or unpins a fact. Unpinning clears inherited pins too."""

    def decision(belief: FactVersion) -> Iterator[Statement]:
        affected = belief.support if pinned else [*belief.support, *belief.inherited_pins]
        return (statement._replace(pinned=pinned) for statement in affected)

    return decision
