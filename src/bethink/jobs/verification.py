"""The job that checks a claim against the authority that an application has registered for its slot."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from bethink.errors import InputError, ModelError
from bethink.extract.slots import USER, slot_named
from bethink.facts.writer import FactChange, FactWriter
from bethink.records.claims import Lookup
from bethink.records.names import checked_name
from bethink.records.statements import Statement
from bethink.store import statements
from bethink.store.database import Database
from bethink.store.jobs import Queue, Task

Authority = Callable[[Lookup], object] | Mapping[str, object]
"""Gives the value on record, a list of values, or None. A table is keyed by user id, or else by subject."""


def checked_authorities(given: object) -> dict[str, Authority]:
    """Return the authorities by slot. Raises InputError unless each is a function or a mapping."""
    if not isinstance(given, Mapping) or not all(callable(one) or isinstance(one, Mapping) for one in given.values()):
        raise InputError("authorities must map each slot to a function of a Lookup, or to a dict by user id")
    return {slot_named(checked_name(slot, "slot")): authority for slot, authority in given.items()}


def guard_slots(database: Database, slots: Collection[str]) -> None:
    """Record which slots have an authority, so that every process holds back the claims in them."""
    with database.connection() as connection:
        unchanged = statements.guarded_slots(connection) == set(slots)
    if not unchanged:
        database.write(functools.partial(statements.guard, slots=slots))


class VerificationHandler:
    """Runs the jobs that ask an authority about a claim."""

    def __init__(self, fact_writer: FactWriter, queue: Queue, authorities: Mapping[str, Authority]) -> None:
        self._fact_writer, self._authorities = fact_writer, authorities
        self.queue = queue

    def catch_up(self) -> None:
        """Do nothing, since every process queues these jobs, with or without the authority."""

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        """Ask the authorities, save their answers, and return the error of each task that failed."""
        failures: dict[Task, Exception] = {}
        for task in tasks:
            try:
                lookups = self._fact_writer.change(task.user, functools.partial(_lookups, task.seq)) or {}
                answers = {said: self._ask(lookup) for said, lookup in lookups.items()}
            except Exception as error:
                failures[task] = error
            else:
                self._fact_writer.change(task.user, functools.partial(_save, answers))
                self._fact_writer.database.write(functools.partial(self.queue.finish, tasks=[task]))
        return failures

    def _ask(self, lookup: Lookup) -> list[str]:
        if (authority := self._authorities.get(lookup.slot)) is None:
            raise ModelError(f"no authority is registered for the slot {lookup.slot!r}")
        key = lookup.user if lookup.subject == USER else lookup.subject
        answer = authority.get(key) if isinstance(authority, Mapping) else authority(lookup)
        values = [] if answer is None else list(answer) if isinstance(answer, list | tuple | set) else [answer]
        if not all(isinstance(value, str | int | float) and not isinstance(value, bool) for value in values):
            raise ModelError(f"the authority for {lookup.slot!r} must give text, a number, a list of those, or None")
        return [str(value).strip() for value in values if str(value).strip()]


def _lookups(seq: int, entry: FactChange) -> dict[Statement, Lookup]:
    fact_state, head = entry.statement_log.fact_state("", entry.statement_factory.now), entry.head
    return {
        said: Lookup(head.tenant or "", head.name or "", fact_state.subject(said), said.slot, said.value)
        for said in fact_state.statements
        if (said.seq, said.state) == (seq, "unchecked")
    }


def _save(answers: Mapping[Statement, list[str]], entry: FactChange) -> None:
    """The record is kept beside the claim, and goes with its message. Reconciling does the rest."""
    entry.actor = "authority"
    for said, values in answers.items():
        if entry.statement_log.statements.get(said.key) == said:
            entry.statement_log.put([said._replace(state=None if values else "unconfirmed")])
            record = said._replace(state=None, source="system", origin="authority", confidence=1.0, day=None)
            for value in values:
                entry.add(record._replace(value=value, quote=f"{said.slot}: {value}", negated=False, change=True))
