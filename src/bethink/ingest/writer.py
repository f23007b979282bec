"""Stores a call's messages and their jobs, in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from bethink.errors import ConflictError, InputError, NotFoundError
from bethink.ingest.alignment import Alignment, align_whole, holds, question_start
from bethink.ingest.dedup import Resends
from bethink.ingest.repeats import mark_repeats, may_be_wrapped
from bethink.ingest.runs import is_same
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import INSTRUCTION_ROLES, NO_SESSION, RELAYED, Incoming, MessageFingerprint
from bethink.records.names import ScopeKey, key_in, record_id
from bethink.records.results import Added
from bethink.records.times import earliest, from_micros
from bethink.store import audit, erasure, messages, summaries, tombstones, users
from bethink.store.audit import Event
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.store.users import UserState
from bethink.text.analysis import Analysis, analyse
from bethink.text.content import searchable, spans_to_json, to_json

Mode = bool | Literal["regenerate", "relayed"] | None
"""`add`'s `transcript`; that the messages replace the last reply; or that they are a chat request and its reply."""

_FEW = 4
_LONGEST_REPLY = 1000


@dataclass
class _Plan:
    """What a write does with a batch's messages, by their positions."""

    known: dict[int, MessageFingerprint | int] = field(default_factory=dict)
    """The stored form of each message that is not new, or an earlier position that it repeats."""
    skipped: set[int] = field(default_factory=set)
    replaced: list[MessageFingerprint] = field(default_factory=list)
    follows: dict[int, int] = field(default_factory=dict)
    """The seq that a new message goes on from, where that is not the message stored just before it."""
    released: list[int] = field(default_factory=list)
    """The seqs of the reset or expired messages whose ids go to new ones."""
    superseded: list[int] = field(default_factory=list)
    """Those of them that are stored anew in their session, and so must not return if their reset is undone."""


class Batch(NamedTuple):
    """Messages for one session of one scope."""

    place: ScopeKey
    session: str
    incoming: Sequence[Incoming]
    mode: Mode = None
    ttl: int | None = None
    revive: bool = False
    """Take them even if they were erased before."""
    analyses: Sequence[Analysis] = ()
    """One for each message, from a caller that has made them already."""
    request: Added | None = None
    """The result of storing all but the last message, which is their reply, a moment ago."""
    imported: bool = False
    """They come from a file, which brings back nothing that has expired."""


@dataclass(frozen=True)
class Writer:
    """Writes and retracts messages."""

    database: Database
    space: int | None
    queues: Sequence[Queue]
    """Each gets a job for every message that has text."""
    ttls: Mapping[str, int]

    def add(self, batches: Sequence[Batch], now: int) -> list[Added]:
        """Store several batches in one transaction, and return what became of each."""
        ready = [self._rows(batch, now) for batch in batches]
        return self.database.write(
            lambda connection: [self._write(connection, *pair, now) for pair in zip(batches, ready, strict=True)]
        )

    def retract(self, place: ScopeKey, identifier: str, now: int) -> None:
        """Hide a message from every recall and prompt, or raise NotFoundError."""

        def write(connection: Connection) -> None:
            seen = users.head(connection, place.owner)
            head = users.advance(connection, seen.id) if seen else None
            found = locate(connection, head.id, place, identifier, now) if head else None
            if head is None or found is None:
                raise NotFoundError(f"this scope has no message {identifier!r}")
            # A client that resends its transcript must not bring the message back.
            erasure.mark(self.database, connection, head.id, [found], None)
            _retract(connection, head, [found])
            event = Event(place.namespace, "retracted", place.actor, "it was asked for", found, found)
            audit.record(connection, head.id, now, [event])

        self.database.write(write)

    def _write(self, connection: Connection, batch: Batch, ready: dict[int, dict[str, Any]], now: int) -> Added:
        place, session, incoming = batch.place, batch.session, batch.incoming
        head = users.enter(self.database, connection, place.owner, self.space)
        plan = _plan(connection, head, batch, now)
        known, replaced, skipped = plan.known, plan.replaced, plan.skipped
        layer = "facts" if session == NO_SESSION else "messages"
        policy_end = Lifetimes(self.ttls, head.policies).expiry(layer, place.namespace, now)
        if batch.mode == "regenerate" and replaced:  # the new reply says the same things, so it lasts no longer
            policy_end = earliest(policy_end, messages.earliest_end(connection, head.id, [old.seq for old in replaced]))
        expires = now + batch.ttl if batch.ttl else policy_end
        if place.for_end_user:  # their own TTL may be shorter than the application's, but not longer
            expires = earliest(expires, policy_end)
        shared = {"owner": head.id, "version": head.version, "expires": expires}
        new: list[dict[str, Any]] = []
        ids = []
        for position, message in enumerate(incoming):
            if position in skipped:
                ids.append(message.key or "")
            elif isinstance(found := known.get(position), MessageFingerprint):
                ids.append(found.key or record_id(head.id, found.seq))
            elif found is not None:
                ids.append(ids[found])
            else:
                seq = head.messages + len(new)
                row = ready.get(position) or row_for(place, session, message, now)
                new.append(row | shared | {"seq": seq, "follows": plan.follows.get(position)})
                ids.append(message.key or record_id(head.id, seq))
        _retract(connection, head, [fingerprint.seq for fingerprint in replaced] + plan.superseded)
        if plan.released:
            messages.release_keys(connection, head.id, plan.released)
            messages.expire(connection, head.id, plan.superseded, now)
            users.revise(connection, head.id)
        if new:
            messages.append(connection, new)
            users.grow(connection, head.id, head.messages + len(new), self.space if head.space == self.space else None)
            seqs = [values["seq"] for values in new if values["passages"]]
            for queue in self.queues:
                queue.put(connection, head.id, seqs, urgent=len(new) <= _FEW and not batch.imported)
        gone = [fingerprint.key or record_id(head.id, fingerprint.seq) for fingerprint in replaced]
        return Added(ids, len(new), len(incoming) - len(new) - len(skipped), gone, len(skipped))

    def _rows(self, batch: Batch, now: int) -> dict[int, dict[str, Any]]:
        """Analyse before taking the write lock, and only what looks new: a resent transcript is mostly old."""
        new, rewrapped = dict(enumerate(batch.incoming)), {}
        is_long = len(new) > _FEW and not batch.analyses
        if is_long or any(map(may_be_wrapped, batch.incoming)):
            with self.database.connection() as connection:
                head = users.head(connection, batch.place.owner)
                if head and not batch.analyses:
                    plan = _plan(connection, head, batch, now)
                    new = {
                        at: message for at, message in new.items() if at not in plan.known and at not in plan.skipped
                    }
                if any(map(may_be_wrapped, new.values())):
                    rewrapped = mark_repeats(connection, head, batch.place.namespace, new)
        analyses = {at: analysis for at, analysis in enumerate(batch.analyses) if at not in rewrapped}
        return {
            at: row_for(batch.place, batch.session, message, now, analyses.get(at))
            for at, message in (new | rewrapped).items()
        }


def locate(connection: Connection, user: int, place: ScopeKey, identifier: str, now: int | None) -> int | None:
    """Find a message in this scope by the caller's id or ours. With no `now`, one that is hidden counts too."""
    keyed = messages.by_key(connection, user, [identifier])
    key = (keyed[identifier].seq, 0) if keyed else key_in(identifier, user)
    return key[0] if key and messages.exists_in(connection, user, key[0], place.namespace, now) else None


def _retract(connection: Connection, head: UserState, seqs: Sequence[int]) -> None:
    if seqs:
        messages.retract(connection, head.id, seqs, head.version)
        summaries.blank(connection, head.id, seqs)
        erasure.withdraw_shared(connection, head.id, seqs)
        users.revise(connection, head.id)


def _plan(connection: Connection, head: UserState, batch: Batch, now: int) -> _Plan:
    incoming = batch.incoming
    dialogue = [at for at, message in enumerate(incoming) if message.role not in INSTRUCTION_ROLES]
    alignment, erased = _recognise(connection, head, batch, [incoming[at] for at in dialogue], now)
    plan = _Plan({dialogue[at]: fingerprint for at, fingerprint in alignment.known.items()})
    plan.skipped = {at for at, message in enumerate(incoming) if message.hollow} | {dialogue[at] for at in erased}
    if head.marked and not batch.revive and len(dialogue) < len(incoming):
        system = tombstones.resent(connection, head.id, incoming, all_new=True).difference(dialogue)
        plan.skipped |= tombstones.instructions(connection, head.id, incoming) if erased else system
    keyed = messages.by_key(connection, head.id, [message.key for message in incoming if message.key])
    if keyed:
        keyed = _release_hidden(connection, head.id, batch, plan, keyed, now)
    first: dict[str, int] = {}
    for at, message in enumerate(incoming):
        if at in plan.skipped and message.key not in keyed:
            continue
        if key := message.key:
            earlier = first.setdefault(key, at)
            if key in keyed:
                is_other = not _is_stored_as(connection, head.id, keyed[key], message)
            else:
                is_other = incoming[earlier].whole_digest != message.whole_digest
            if is_other:
                raise ConflictError(f"message {at}: the id {key!r} already belongs to a different message")
            if key in keyed or earlier != at:
                plan.known[at] = keyed.get(key, earlier)
                plan.skipped.discard(at)
        elif message.role in INSTRUCTION_ROLES and (
            fingerprint := messages.instruction(
                connection, head.id, batch.place.namespace, batch.session, message.digest
            )
        ):
            plan.known[at] = fingerprint
    plan.replaced = [fingerprint for fingerprint in alignment.replaced if fingerprint.key not in keyed]
    takes_their_place = bool(plan.replaced) and plan.replaced[0].follows is None
    plan.follows = _branch_points(plan, dialogue, None if takes_their_place else alignment.follows)
    return plan


def _release_hidden(
    connection: Connection, user: int, batch: Batch, plan: _Plan, keyed: dict[str, MessageFingerprint], now: int
) -> dict[str, MessageFingerprint]:
    """Plan for the ids that reset or expired messages hold, and return the rest of `keyed`.

    Such an id is free for a new message. Only an expired message that comes back in a transcript is skipped, or a
    client would renew its TTL with every turn.
    """
    known = {at: found.seq for at, found in plan.known.items() if isinstance(found, MessageFingerprint)}
    hidden = messages.hidden_among(connection, user, [*(found.seq for found in keyed.values()), *known.values()], now)
    if not hidden:
        return keyed
    renews = _renews_expired(batch)
    for at, seq in known.items():
        if seq in hidden:
            del plan.known[at]
            if not renews:
                plan.skipped.add(at)
    for at, message in enumerate(batch.incoming):
        old = keyed.get(message.key or "")
        if old is None or old.seq not in hidden or at in plan.skipped:
            continue
        namespace, session, is_reset = hidden[old.seq]
        is_copy = _is_stored_as(connection, user, old, message)
        if is_copy and not (is_reset or renews):
            plan.skipped.add(at)
            continue
        plan.released.append(old.seq)
        # Notes with one text may differ in value or source, and two that agree are one fact.
        if (
            is_copy
            and is_reset
            and session != NO_SESSION
            and (namespace, session) == (batch.place.namespace, batch.session)
        ):
            plan.superseded.append(old.seq)
    return {key: found for key, found in keyed.items() if found.seq not in hidden}


def _renews_expired(batch: Batch) -> bool:
    """Say whether a caller is adding messages again under their ids, and is not resending a conversation's history."""
    if batch.imported or not any(message.key for message in batch.incoming):
        return False
    dialogue = [message for message in batch.incoming if message.role not in INSTRUCTION_ROLES]
    return batch.mode is False or question_start(dialogue) == 0


def _branch_points(plan: _Plan, dialogue: Sequence[int], follows: int | None) -> dict[int, int]:
    """Return what the new messages go on from: `follows` for the first, and the known message before each later run.

    There is a later run when an edited earlier turn comes with a new question.
    """
    new = [at for at in dialogue if at not in plan.known and at not in plan.skipped]
    points = {} if follows is None or not new else {new[0]: follows}
    for at in new[1:]:
        before = plan.known.get(at - 1)
        if isinstance(before, MessageFingerprint) and before.role not in INSTRUCTION_ROLES:
            points[at] = before.seq
    return points


def _is_stored_as(connection: Connection, user: int, fingerprint: MessageFingerprint, message: Incoming) -> bool:
    if fingerprint.digest != message.digest or message.digest == message.whole_digest:
        return fingerprint.digest == message.whole_digest
    return holds(messages.fetch_stored(connection, user, [fingerprint.seq], UTC).get(fingerprint.seq), message)


def _recognise(
    connection: Connection, head: UserState, batch: Batch, dialogue: list[Incoming], now: int
) -> tuple[Alignment, set[int]]:
    """Return the dialogue's alignment with its session, and the positions of the messages that were erased."""
    mode, namespace = batch.mode, batch.place.namespace
    if mode == "regenerate":
        return _regeneration(connection, head.id, batch, dialogue), set()
    head = head._replace(marked=head.marked and not batch.revive)
    if batch.request:
        resends = Resends(connection, head, namespace, "relaying", now)
        return _recognise_reply(resends, batch.session, dialogue, batch.request)
    if mode == "relayed":
        return _recognise_relayed(Resends(connection, head, namespace, "relaying", now), batch.session, dialogue)
    resends = Resends(connection, head, namespace, "adding", now, keeps_expired_out=not _renews_expired(batch))
    all_new = mode is False or (mode is None and len(dialogue) < 2)
    stored = [] if all_new else resends.tail(batch.session, dialogue, mode)
    return resends.recognise(stored, dialogue, False if all_new else mode)


def _recognise_relayed(resends: Resends, session: str, dialogue: list[Incoming]) -> tuple[Alignment, set[int]]:
    """Align only the request, since the reply after it is known to be fresh."""
    has_reply = bool(dialogue) and f'"{RELAYED}":' in (dialogue[-1].metadata or "")
    request = dialogue[:-1] if has_reply else dialogue
    alignment, erased = resends.recognise(resends.tail(session, request, None), request, None)
    if not has_reply:
        alignment.replaced = []
    elif len(request) - 1 in erased:  # the reply to an erased question would repeat it
        alignment.replaced = []
        erased.add(len(request))
    elif len(alignment.replaced) == 1 and is_same(alignment.replaced[0], dialogue[-1]):
        alignment.known[len(request)] = alignment.replaced.pop()
    return alignment, erased


def _recognise_reply(
    resends: Resends, session: str, dialogue: list[Incoming], added: Added
) -> tuple[Alignment, set[int]]:
    """Put a reply after its request, which is stored already. What has gone of that since stays out."""
    request = dialogue[:-1]
    stored = resends.latest(session, len(request) + _LONGEST_REPLY)
    by_id = {one.key or record_id(resends.head.id, one.seq): one for one in stored}
    known = {position: by_id[id] for position, id in enumerate(added.ids) if id in by_id}
    gone = set(range(len(request))) - known.keys()
    last = known.get(len(request) - 1)
    if last is None:
        return Alignment(known), gone | {len(request)}
    if last != stored[-1]:  # another exchange has been recorded meanwhile
        return Alignment(known, follows=last.seq), gone
    return Alignment(known, resends.align(stored[: -added.stored], request).replaced), gone


def _regeneration(connection: Connection, user: int, batch: Batch, reply: list[Incoming]) -> Alignment:
    if not reply or any(message.role == "user" for message in reply):
        raise InputError("regenerate takes the new reply alone: assistant and tool messages")
    stored = messages.tail(connection, user, batch.place.namespace, batch.session, _LONGEST_REPLY)
    if not stored:
        raise NotFoundError(f"session {batch.session!r} has no reply to regenerate")
    asked = max((at for at, fingerprint in enumerate(stored) if fingerprint.role == "user"), default=-1)
    return align_whole(stored[asked + 1 :], reply)


def row_for(
    place: ScopeKey, session: str, message: Incoming, now: int, analysis: Analysis | None = None
) -> dict[str, Any]:
    """Return a message's row, without the columns that depend on its user and its place in the order."""
    at = now if message.at is None else message.at
    analysis = analysis or analyse(searchable(message.body, message.spans), from_micros(at, place.zone).date())
    return {
        "key": message.key,
        "namespace": place.namespace,
        "session": session,
        "role": message.role,
        "name": message.name,
        "at": at,
        "zone": place.zone.key,
        "digest": message.digest,
        "retracted": False,
        "expires": None,
        "reset": None,
        "segment": None,
        "passages": analysis.passages,
        "terms": analysis.terms,
        "meta": message.metadata,
        "body": to_json(message.body),
        "spans": spans_to_json(message.spans),
        "follows": None,
    }
