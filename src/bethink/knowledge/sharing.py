"""Shares a user's case with a knowledge base, and lists the fixes that came of that."""

import contextlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bethink.errors import InputError, NotFoundError
from bethink.facts import permissions
from bethink.facts.cache import FactCache
from bethink.knowledge import fixes, identity
from bethink.knowledge.anonymising import anonymised
from bethink.knowledge.entries import EntryWriter, base_key, base_name, entry_row
from bethink.knowledge.fixes import Report
from bethink.knowledge.steps import step_wording
from bethink.records.cases import Case
from bethink.records.knowledge import FIXES, Fix, SharedCase
from bethink.records.names import ScopeKey, UserKey, checked_base, checked_name, require_recording
from bethink.records.times import from_micros
from bethink.store import audit, knowledge, messages, shares, users
from bethink.store.audit import Event
from bethink.store.database import Database
from bethink.store.listing import RowRange
from bethink.store.users import Outdated, UserState
from bethink.text.content import spoken

_MESSAGES_READ, _LONGEST_READ = 200, 4000


@dataclass(frozen=True)
class _Filing:
    """What one case's reports do to a base."""

    reports: list[tuple[str, Report]]
    """Each with its step's id."""
    replaced: list[int]
    """The seqs of the reports from when it was last shared."""
    fixes: list[Fix]


@dataclass(frozen=True)
class SharingService:
    """Runs `Scope.share` and `KnowledgeBase.fixes`."""

    database: Database
    fact_cache: FactCache
    entries: EntryWriter
    catch_up: Callable[[UserKey], int]
    now: Callable[[], int]
    notice: Callable[[int], None]

    def share(self, place: ScopeKey, id: str, to: str, without: Sequence[str], *, dry_run: bool) -> SharedCase:
        """Put a case into a base without the person, and return what was stored."""
        permissions.require_application(place, "share a case")
        require_recording(place)
        base = base_key(place.owner.tenant, checked_base(to), FIXES)
        listed = without if isinstance(without, list | tuple | set) else [without]
        words = [checked_name(word, "a word in `without`") for word in listed]
        while True:
            with contextlib.suppress(Outdated):  # something of the user's was erased or changed meanwhile
                return self._share(place, checked_name(id, "id"), base, words, dry_run)

    def fixes(self, base: ScopeKey, page: RowRange) -> list[Fix]:
        """Return a page of a base's fixes, oldest first."""
        with self.database.connection() as connection:
            user = users.id_of(connection, base.owner)
            ids = [id for _, id in knowledge.entries(connection, user, FIXES, None, page)]
            return [fix for id in ids if (fix := fixes.fix_from(id, fixes.reports_on(connection, user, id)))]

    def _share(self, place: ScopeKey, id: str, base: ScopeKey, without: list[str], dry_run: bool) -> SharedCase:
        self.catch_up(place.owner)
        now, head = self.now(), users.current(self.database, place.owner)
        state = self.fact_cache.fact_state(place, now, head)
        case = next((case for case in state.cases if case.id == id), None)
        if not (head and case):
            raise NotFoundError(f"this scope has no case {id!r}")
        sources = {
            seq
            for said in state.reports
            if state.message_id(said) in case.sources
            for seq in (said.seq, said.also)
            if seq is not None
        }
        details = self._details(place, head, case, sources) | dict.fromkeys(without, identity.OTHER)
        shared = _without_the_person(case, details, dry_run)
        reports = [
            Report(0, from_micros(now), head.id, case.id, step, worked, shared.problem, shared.failed if worked else [])
            for steps, worked in ((shared.failed, False), (shared.verified, True))
            for step in steps
        ]

        def write(connection: Connection) -> list[Fix]:
            users.resume(connection, head)
            target = self.entries.enter(connection, base)
            filing = _file(connection, target, reports, sources, dry_run=False)
            rows = [
                entry_row(base, step, report.fields(), now, key=f"fix:{report.seq}" if report.worked else None)
                for step, report in filing.reports
            ]
            self.entries.replace(connection, target, filing.replaced, rows, now)
            for _, report in filing.reports:
                shares.link(connection, head.id, sources, target.id, report.seq)
            reason = f"{case.id} went to the knowledge base {base_name(base)!r}"
            audit.record(connection, head.id, now, [Event(place.namespace, "shared", place.actor, reason)])
            return filing.fixes

        if dry_run:
            with self.database.connection() as connection:
                filing = _file(connection, users.head(connection, base.owner), reports, sources, dry_run=True)
            return replace(shared, fixes=filing.fixes)
        shared = replace(shared, fixes=self.database.write(write))
        self.notice(len(reports))
        return shared

    def _details(self, place: ScopeKey, head: UserState, case: Case, sources: set[int]) -> dict[str, str]:
        """Return what is known to identify the user, from all of their namespaces, each with its mark."""
        state = self.fact_cache.fact_state(replace(place, namespace=""), self.now(), head)
        details = identity.details_in(state.fact(belief, place.zone) for belief in state.beliefs)
        with self.database.connection() as connection:
            said = messages.sources_at(connection, head.id, sorted(sources))
            for namespace, session in {(message.namespace, message.session) for message in said}:
                span = range(max(sources) + 2)
                said += messages.said(connection, head.id, namespace, session, span, _MESSAGES_READ, latest=True)
        for message in said:
            text = spoken(message.body)[:_LONGEST_READ]
            details |= dict.fromkeys(identity.handles_in(text), identity.ID)
            names = [*filter(None, [message.name]), *identity.names_in(text)]
            details |= dict.fromkeys(names, identity.NAME)
        return details | dict.fromkeys(filter(None, [place.owner.user, case.reference]), identity.ID)


def _without_the_person(case: Case, details: dict[str, str], dry_run: bool) -> SharedCase:
    removed: list[str] = []

    def clean(texts: list[str]) -> list[str]:
        cleaned = [anonymised(text, details) for text in texts]
        removed.extend(one for result in cleaned for one in result.removed)
        return list(dict.fromkeys(result.text for result in cleaned if result.text))

    problem = clean([case.problem])
    if not problem:
        raise InputError("nothing is left of this case's problem once the person is taken out of it")
    verified = clean([step.text for step in case.steps if step.outcome == "verified"])
    failed = clean([step.text for step in case.steps if step.outcome == "failed"])
    if case.status != "solved":  # what worked did not last
        verified, failed = [], [*failed, *verified]
    return SharedCase(problem[0], verified, failed, list(dict.fromkeys(removed)), [], dry_run)


def _file(
    connection: Connection, base: UserState | None, reports: Sequence[Report], sources: set[int], *, dry_run: bool
) -> _Filing:
    """Give each report its step and its seq. Raises InputError if none of them would count for anything."""
    user, end = (base.id, base.messages) if base else (0, 0)
    known, replaced = fixes.known_steps(connection, user), []
    stored = set(known)
    if reports:
        earlier = shares.made_from(connection, reports[0].user, sources).get(user, [])
        replaced = [
            report.seq for report in fixes.reports_at(connection, user, earlier) if report.case == reports[0].case
        ]
    filed = []
    for seq, report in enumerate(reports, end):
        wording = step_wording(report.step)
        step = next((id for id, other in known.items() if wording.is_same(other)), f"fix-{secrets.token_hex(6)}")
        known.setdefault(step, wording)
        filed.append((step, report._replace(seq=seq)))
    counted = []
    for step in dict.fromkeys(step for step, _ in reversed(filed)):
        standing = [report for report in fixes.reports_on(connection, user, step) if report.seq not in replaced]
        standing += [report for id, report in filed if id == step]
        if fix := fixes.fix_from(None if dry_run and step not in stored else step, standing):
            counted.append(fix)
    if not (counted or replaced):
        raise InputError("this case has no verified fix, and none of the base's fixes failed in it")
    return _Filing(filed, replaced, counted)
