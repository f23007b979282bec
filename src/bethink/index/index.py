"""One user's messages as arrays. It holds no text, and only ever catches up: nothing is rebuilt."""

import math
import threading
import time
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from bethink.index.arrays import Array, Codebook, Columns, ranges
from bethink.index.postings import Postings
from bethink.index.sentences import Sentences
from bethink.index.vectors import Vectors
from bethink.records.filters import RecallFilters
from bethink.records.messages import INSTRUCTION_ROLES, NO_SESSION, NOTE, ROLES
from bethink.records.names import within
from bethink.store.metadata import MetadataTable
from bethink.text.analysis import PASSAGE

NONE = -1
USER, ASSISTANT = ROLES.index("user"), ROLES.index("assistant")
FIRST_INSTRUCTION = ROLES.index(INSTRUCTION_ROLES[0])
# A note speaks for the user, and is ranked as their own words are.
_ROLE_CODES = {role: code for code, role in enumerate(ROLES)} | {NOTE: USER}
_NEVER = np.iinfo(np.int64).max
_ERASED = (True, "", NO_SESSION, ROLES[-1], None, 0, None, None, b"", b"", None)
_BYTES_PER_ENTRY = 250


class Index:
    """`messages` is indexed by a message's seq. `rows` has one entry for each passage."""

    def __init__(self, user: int, epoch: int = 0, offered: int | None = None) -> None:
        self.user, self.epoch = user, epoch
        self.offered = offered
        """The pages that the database had for this user when the index was made."""
        self.pack: int | None = None
        """The same, if the index stands on them."""
        self.missing: str | None = None
        """Why archived messages are left out, if they are."""
        self.made, self.asked = time.monotonic(), -math.inf
        self.spoilt = False
        self.next_expiry = int(_NEVER)
        self.version = 0
        self.packed = 0
        """How many of its messages Redis is thought to have."""
        self.lock = threading.RLock()
        self.messages = Columns(
            live=bool,
            note=bool,
            expires=np.int64,
            used=np.int64,
            role=np.int8,
            speaker=np.int32,
            session=np.int32,
            namespace=np.int32,
            meta=np.int32,
            at=np.int64,
            before=np.int32,
            after=np.int32,
            first_row=np.int32,
            parts=np.int32,
            length=np.float32,
            tokens=np.int32,
            uses=np.int32,
        )
        self.rows = Columns(seq=np.int32, **{name: PASSAGE[name] for name in PASSAGE.names or () if name != "terms"})
        self.sessions = Columns(last=np.int32)
        self.postings = Postings()
        self.vectors: Vectors | None = None
        self.sentences = Sentences()
        self.speakers = Codebook[tuple[str, str | None]]()
        self.session_names = Codebook[tuple[str, str]]()
        self.namespaces = Codebook[str]()
        self.metas = Codebook[str | None]()
        self._metadata = MetadataTable()

    @property
    def nbytes(self) -> int:
        arrays = self.messages.nbytes + self.rows.nbytes + self.sessions.nbytes + self.postings.nbytes
        arrays += self._metadata.nbytes
        entries = len(self.session_names) + len(self.metas) + 100
        return (
            arrays + self.sentences.nbytes + (self.vectors.nbytes if self.vectors else 0) + entries * _BYTES_PER_ENTRY
        )

    def apply_messages(self, changed: Sequence[Sequence[Any]], count: int = 0) -> None:
        """Take rows of `store.messages.changed`, and make room for `count` seqs. Taking one twice does no harm."""
        known = len(self.messages)
        new = {row[0]: row for row in changed if row[0] >= known}
        if seqs := range(known, max(count, max(new, default=-1) + 1)):
            self._append([new.get(seq) or (seq, *_ERASED) for seq in seqs])
        for seq in [row[0] for row in changed if row[1] and row[0] < known]:
            self._retract(seq)

    def expire(self, now: int) -> None:
        if now >= self.next_expiry:
            with self.lock:
                m = self.messages
                for seq in np.flatnonzero(m.live & (m.expires <= now)).tolist():
                    self._retract(seq)
                self.next_expiry = int(m.expires[m.live].min(initial=_NEVER))

    def apply_vectors(self, changed: Sequence[Sequence[Any]]) -> None:
        if changed:
            seqs, parts, blobs = _columns(changed)
            vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(len(seqs), -1)
            rows = self.messages.first_row[np.array(seqs)] + np.array(parts)
            # A message may have been erased since its vectors were read.
            there = self.messages.parts[np.array(seqs)] > 0
            self.put_vectors(*((rows, vectors) if there.all() else (rows[there], vectors[there])))

    def put_vectors(self, rows: Array, vectors: Array) -> None:
        if not self.vectors:
            self.vectors = Vectors(vectors.shape[1], len(self.rows))
        self.vectors.put(rows, vectors)

    def apply_uses(self, changed: Sequence[Sequence[int]]) -> None:
        for seq, count, at in changed:
            self.messages.uses[seq], self.messages.used[seq] = count, at

    def lacking_vectors(self, allowed: Array) -> Array:
        wanted = allowed.take(self.rows.seq)
        return np.flatnonzero(wanted & (self.vectors.rows.scale == 0) if self.vectors else wanted)

    def rows_of(self, seqs: Array) -> Array:
        return ranges(self.messages.first_row[seqs], self.messages.parts[seqs])

    def has_vectors(self, seq: int) -> bool:
        """Say whether every passage of a message has its vector."""
        rows = self.rows_of(np.array([seq]))
        return bool(self.vectors and len(rows) and self.vectors.rows.scale[rows].all())

    def starts_of(self, rows: Array) -> Array:
        """Return the offset at which each passage starts in its message."""
        is_first = rows == self.messages.first_row[self.rows.seq[rows]]
        starts: Array = np.where(is_first, 0, self.rows.end[rows - 1]).astype(np.int64)
        return starts

    def rows_at(self, seqs: Array, offsets: Array) -> Array:
        """Return the passage of each message that holds an offset."""
        rows: Array = self.messages.first_row[seqs].astype(np.intp)
        last = rows + self.messages.parts[seqs] - 1
        while len(behind := np.flatnonzero((rows < last) & (self.rows.end.take(rows, mode="clip") <= offsets))):
            rows[behind] += 1
        return rows

    def rows_before(self, rows: Array) -> Array:
        """Return the last passage of the message before each row's."""
        m = self.messages
        before = m.before[self.rows.seq[rows]]
        found: Array = np.maximum(m.first_row[before] + m.parts[before] - 1, 0)
        return found

    def dialogue(self, namespace: str, session: str) -> Array:
        """Return the seqs of a session's current messages, without system text."""
        m = self.messages
        inside = m.session == self.session_names.codes.get((namespace, session), NONE)
        return np.flatnonzero(inside & m.live & (m.role < FIRST_INSTRUCTION))

    def allowed(self, root: str, filters: RecallFilters) -> Array:
        """Say for each message whether a scope may recall it. System text comes only when asked for."""
        m = self.messages
        if filters.roles is None:
            allowed = m.live & (m.role < FIRST_INSTRUCTION)
        else:
            allowed = m.live & ~m.note & np.any([m.role == _ROLE_CODES[role] for role in filters.roles], axis=0)
        if root or filters.namespace:
            inside = [within(name, root) and within(name, filters.namespace) for name in self.namespaces.codes]
            allowed &= np.array(inside, bool)[m.namespace]
        if filters.sessions is not None:
            allowed &= np.array([name in filters.sessions for _, name in self.session_names.codes], bool)[m.session]
        if filters.since is not None:
            allowed &= m.at >= filters.since
        if filters.until is not None:
            allowed &= m.at < filters.until
        if (kinds := filters.kinds) is not None and not filters.only("fact"):
            spoken = bool(kinds & {"message", "summary"}) | ((m.parts > 1) & ("passage" in kinds))
            allowed &= np.where(m.note, "fact" in kinds, spoken)
        if filters.metadata:
            with self.lock:
                allowed &= self._metadata.passing(filters.metadata, self.metas.codes)[m.meta]
        return allowed

    def _append(self, new: Sequence[Sequence[Any]]) -> None:
        seqs, gone, namespaces, sessions, roles, names, ats, metas, expiries, packed, streams, _ = _columns(new)
        notes = np.fromiter(map(NOTE.__eq__, roles), bool, len(new))
        for at in np.flatnonzero(notes).tolist():  # each stands alone, under a name that no session can have
            sessions[at] = f"\0{seqs[at]}"
        expires = np.array([at or _NEVER for at in expiries] if any(expiries) else _NEVER, np.int64)
        self.next_expiry = min(self.next_expiry, int(expires.min()))
        passages = np.frombuffer(b"".join(packed), PASSAGE)
        parts = np.fromiter(map(len, packed), np.int64, len(new)) // PASSAGE.itemsize
        lengths = np.fromiter(map(len, streams), np.int64, len(new)) // 4
        first = len(self.messages)
        self.messages.extend(
            len(new),
            live=~np.array(gone, bool),
            note=notes,
            expires=expires,
            role=np.fromiter(map(_ROLE_CODES.__getitem__, roles), np.int8),
            speaker=self.speakers.encode(zip(roles, names, strict=True)),
            session=self.session_names.encode(zip(namespaces, sessions, strict=True)),
            namespace=self.namespaces.encode(namespaces),
            meta=self.metas.encode(metas),
            at=ats,
            before=NONE,
            after=NONE,
            first_row=len(self.rows) + np.cumsum(parts) - parts,
            parts=parts,
            length=lengths,
            tokens=np.bincount(np.repeat(np.arange(len(new)), parts), passages["tokens"], len(new)),
        )
        self.rows.extend(len(passages), seq=np.repeat(seqs, parts), **{n: passages[n] for n in PASSAGE.names or ()})
        self.postings.extend(np.frombuffer(b"".join(streams), "<u4"), passages["terms"])
        if self.vectors:
            self.vectors.rows.extend(len(passages))
        self.sessions.extend(len(self.session_names) - len(self.sessions), last=NONE)
        self._link(
            first + np.flatnonzero(self.messages.live[first:] & (self.messages.role[first:] < FIRST_INSTRUCTION))
        )

    def _link(self, seqs: Array) -> None:
        """Chain each message to the one before it in its session."""
        m = self.messages
        seqs = seqs[np.argsort(m.session[seqs], kind="stable")]
        sessions = m.session[seqs]
        opens = np.diff(sessions, prepend=NONE) != 0
        before = np.where(opens, self.sessions.last[sessions], np.roll(seqs, 1))
        m.before[seqs] = before
        m.after[before[before != NONE]] = seqs[before != NONE]
        closes = np.roll(opens, -1)
        self.sessions.last[sessions[closes]] = seqs[closes]

    def _retract(self, seq: int) -> None:
        m = self.messages
        before, after = m.before[seq], m.after[seq]
        if before != NONE:
            m.after[before] = after
        if after != NONE:
            m.before[after] = before
        if self.sessions.last[m.session[seq]] == seq:
            self.sessions.last[m.session[seq]] = before
        m.live[seq], m.before[seq], m.after[seq] = False, NONE, NONE


def _columns(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Faster than `zip(*rows)`, which makes an iterator for each row."""
    return [list(map(itemgetter(at), rows)) for at in range(len(rows[0]))]
