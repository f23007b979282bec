"""What every group of a scope's methods stands on."""

from dataclasses import dataclass, field, replace
from typing import Self

from bethink.errors import InputError
from bethink.facts.permissions import require_application
from bethink.facts.state import FactState
from bethink.records.names import DEFAULT_SESSION, Actor, ScopeKey, checked_actor, checked_name
from bethink.services import Services


@dataclass(frozen=True)
class Base:
    _services: Services = field(repr=False)
    _place: ScopeKey

    @property
    def user(self) -> str:
        return self._place.owner.user

    @property
    def tenant(self) -> str:
        return self._place.owner.tenant

    @property
    def namespace(self) -> str:
        return self._place.namespace

    @property
    def private(self) -> bool:
        return self._place.private

    @property
    def actor(self) -> Actor:
        """Who acts through this scope. The audit trail names them."""
        return self._place.actor

    def acting_as(self, actor: Actor) -> Self:
        """Return the same memory for another actor. "user" and "model" have only an end user's powers."""
        place = replace(self._place, actor=checked_actor(actor))
        if not place.for_end_user:
            require_application(self._place, f"act as {actor!r}")
        return replace(self, _place=place)

    def _fact_state(self) -> FactState:
        return self._services.fact_cache.fact_state(self._place, self._services.micros())

    def _caught_up(self) -> int:
        """Have every message read and its statements stored, and return the user's number, or 0."""
        if head := self._services.eraser.head(self._place):
            self._services.learner.catch_up(head)
        return head.id if head else 0

    def _must_record(self) -> None:
        if self._place.private:
            raise InputError("this scope is private, so it records nothing")


def session_named(session: str | None) -> str:
    return DEFAULT_SESSION if session is None else checked_name(session, "session")
