"""What a person decides about a fact: to approve, reject, revert or pin it."""

from collections.abc import Callable, Iterator

from bethink.errors import InputError, NotFoundError
from bethink.extract.slots import RELATING, USER
from bethink.extract.values import family, name_key
from bethink.facts import permissions
from bethink.facts.reconcile import WAITING_REASONS, FactVersion
from bethink.facts.state import FactState
from bethink.facts.writer import FactChange
from bethink.records.names import FACT, ScopeKey, key_in, within
from bethink.records.statements import Statement
from bethink.store import audit
from bethink.store.audit import Event

Decision = Callable[[FactVersion, FactState], Iterator[Statement]]
"""Yields the statements of a fact, and any others that it bears on, as they are to be."""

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
    now = change.statement_factory.now
    fact_state = change.statement_log.fact_state(place.namespace, now)
    belief = belief_in(fact_state, place, identifier)
    permissions.require_own_active_fact(place, belief)
    permissions.require_own_pins(change.connection, change.head.id, place, belief)
    decided = [statement for statement in decision(belief, fact_state) if within(statement.namespace, place.namespace)]
    if decision is revert:
        decided = _waiting_as_before(change, belief, decided)
    change.statement_log.put(decided)
    if decision is approve:
        _require_current(belief_in(change.statement_log.fact_state(place.namespace, now), place, identifier))
    change.actor = actor
    first = belief.first
    change.events.append(Event(first.namespace, action, actor, "it was asked for", first.seq, first.seq, first.part))


def _waiting_as_before(change: FactChange, belief: FactVersion, restored: list[Statement]) -> list[Statement]:
    """A decision overwrites the state of a claim that its authority did not confirm. Undoing it must not confirm it."""
    if not any(statement.state in ("approved", "rejected") for statement in belief.support):
        return restored
    if (
        audit.last_reason(change.connection, change.head.id, belief.first.key, "pending")
        not in WAITING_REASONS.values()
    ):
        return restored
    own = {statement.key for statement in belief.support}
    return [said._replace(state="unconfirmed") if said.key in own and not said.state else said for said in restored]


def _require_current(approved: FactVersion) -> None:
    """Refuse an approval that would seem to succeed and leave the facts as they were."""
    if approved.status == "superseded":
        raise InputError(
            "something later has replaced this value, so approving it would change nothing; "
            "to make it the current one use `update`, or else reject it"
        )


def approve(belief: FactVersion, _: FactState) -> Iterator[Statement]:
    """Yield the statements of a fact that waits for review, marked as approved."""
    if belief.status not in (*_WAITING, "rejected"):
        raise InputError(f"only a fact that waits for review can be approved; this one is {belief.status}")
    return (statement._replace(state="approved") for statement in belief.support)


def reject(belief: FactVersion, _: FactState) -> Iterator[Statement]:
    """Yield a fact's statements, marked as rejected."""
    return (statement._replace(state="rejected") for statement in belief.support)


def revert(belief: FactVersion, fact_state: FactState) -> Iterator[Statement]:
    """Undo the last thing that happened to a fact: its withdrawal, replacement or review, or its being learned."""
    if belief.status == "superseded":
        latest = belief
        while latest.closer:
            yield latest.closer._replace(state="reverted")
            if not latest.rivals or latest.rivals[0].forgotten:
                return
            latest = latest.rivals[0]
            yield from (statement._replace(state="reverted") for statement in latest.support)
    elif belief.support[0].state in ("withdrawn", "rejected", "reverted"):
        restored = [*belief.support, *_reverted_with(belief, fact_state)]
        yield from (statement._replace(state=None) for statement in restored)
    elif approved := [statement for statement in belief.support if statement.state == "approved"]:
        yield from (statement._replace(state=None) for statement in approved)
    else:
        yield from (statement._replace(state="reverted") for statement in belief.support)
        yield from (statement._replace(state="reverted") for statement in belief.made_room)


def _reverted_with(belief: FactVersion, fact_state: FactState) -> Iterator[Statement]:
    """Yield the denials by which a reverted value had made room, and the reverted edits that had led up to it."""
    slot, seqs = family(belief.support[0].slot), {statement.seq for statement in belief.support}
    reverted = [said for said in fact_state.statements if said.state == "reverted" and family(said.slot) == slot]
    replaced: set[int | None] = set()
    for statement in sorted(reverted, reverse=True):
        if statement.seq in replaced or (statement.seq in seqs and statement.negated):
            yield statement
            replaced.add(statement.also)


def known_through(link: FactVersion, fact_state: FactState) -> list[FactVersion]:
    """Return the facts about the relative or pet that `link` names, unless they are also known in another way."""

    def leads_to(belief: FactVersion) -> str | None:
        said = belief.support[0]
        return name_key(fact_state.entity(said.value)) if said.slot in RELATING else None

    entity = leads_to(link)
    if entity in (None, USER) or entity in fact_state.speakers:
        return []
    if any(leads_to(other) == entity for other in fact_state.beliefs if other is not link and other.status == "active"):
        return []
    return fact_state.about(link.support[0].value)


def pinning(pinned: bool) -> Decision:
    """Return the decision that pins or unpins a fact. Unpinning clears inherited pins too."""

    def decision(belief: FactVersion, _: FactState) -> Iterator[Statement]:
        affected = belief.support if pinned else [*belief.support, *belief.inherited_pins]
        return (statement._replace(pinned=pinned) for statement in affected)

    return decision
