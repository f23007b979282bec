"""A scope's sessions and messages, a page at a time."""

import struct
from collections.abc import Iterable
from itertools import groupby

from bethink.errors import InputError
from bethink.ingest.writer import locate
from bethink.records.listings import Session
from bethink.records.messages import Message
from bethink.records.names import checked_name, key_in, record_id
from bethink.records.times import from_micros
from bethink.scope.base import Base, session_named
from bethink.store import listing, schema, summaries, users
from bethink.store import messages as stored
from bethink.store.listing import RowRange
from bethink.store.summaries import WHOLE, Thread
from bethink.summaries.digests import summary_of
from bethink.text.terms import WORD, folded, stream


class Browsing(Base):
    def messages(
        self,
        *,
        session: str | None = None,
        words: str | None = None,
        ids: Iterable[str] | None = None,
        retracted: bool = False,
        after: str | None = None,
        before: str | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Message]:
        """Return stored messages whole, in the order added: the `first` or `last` so many between two `id`s.

        `words` keeps those that hold every one, in any form. `ids` keeps those named, and may name notes.
        """
        place, now = self._place, self._services.micros()
        which = stored.spoken_in(None if session is None else session_named(session), retracted=retracted)
        runs = [] if words is None else _runs(checked_name(words, "words"))
        with self._services.database.connection() as connection:
            if not (head := users.head(connection, place.owner)):
                return []
            span = RowRange.checked(after=_seq(after, head.id), before=_seq(before, head.id), first=first, last=last)
            if ids is not None:
                named = [ids] if isinstance(ids, str) else ids
                located = {locate(connection, head.id, place, checked_name(id, "id"), now) for id in named} - {None}
                which = [*which[session is None :], schema.messages.c.seq.in_(located)]
            seqs = listing.seqs(connection, head.id, place.namespace, now, which, runs, span)
            found = stored.fetch(connection, head.id, seqs, place.zone)
        return [found[seq] for seq in seqs if seq in found]

    def sessions(
        self,
        *,
        containing: str | None = None,
        after: str | None = None,
        before: str | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Session]:
        """Return the sessions, or those whose name holds a text. The one that was added to most lately is last."""
        user, now, zone = self._caught_up(), self._services.micros(), self._place.zone
        if not user:
            return []
        span = RowRange.checked(after=_seq(after, user), before=_seq(before, user), first=first, last=last)
        name, fact_state = None if containing is None else checked_name(containing, "containing"), self._fact_state()
        found = []
        with self._services.database.connection() as connection:
            for seq, session, under, size, *times in listing.sessions(
                connection, user, self.namespace, name, now, span
            ):
                row = summaries.latest(connection, thread := Thread(user, under, session), WHOLE)
                summary = summary_of(thread, row, fact_state, now, zone) if row else None
                started, updated = (from_micros(at, zone) for at in times)
                found.append(Session(session, under, size, started, updated, record_id(user, seq), summary))
        return found


def _seq(id: str | None, user: int) -> int | None:
    """The message itself may have gone."""
    if id is None:
        return None
    if not (key := key_in(checked_name(id, "id"), user)):
        raise InputError(f"a page must start from the `id` of one of this user's messages, not {id!r:.40}")
    return key[0]


def _runs(words: str) -> list[bytes]:
    """Each word is sought by itself, and characters that were written together must stand together."""
    runs: list[list[int]] = []
    for piece in folded(words).split():
        for characters, group in groupby(stream(piece), lambda code: 0 < code < WORD):
            codes = list(group)
            runs += [codes] if characters else [[code] for code in codes if code]
    if not runs:
        raise InputError("words must have one to look for; those as common as 'the' are not indexed")
    return [struct.pack(f"<{len(run)}I", *run) for run in runs]
