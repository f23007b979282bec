"""Reads what a session holds, to tell which of a call's messages are new, known already, or erased before."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC

from sqlalchemy import Connection

from bethink.ingest.alignment import SITTING, Aligner, Alignment, Purpose, align_whole, question_start, reach
from bethink.ingest.runs import shared_runs
from bethink.records.messages import Incoming, MessageFingerprint
from bethink.store import conversations, messages, tombstones
from bethink.store.messages import Stored
from bethink.store.users import UserState


@dataclass(frozen=True)
class Resends:
    """Recognises resent messages in one namespace of one user. Dialogues are without system text."""

    connection: Connection
    head: UserState
    namespace: str
    purpose: Purpose
    now: int
    keeps_expired_out: bool = True
    """Whether a message that expired and was swept counts as erased."""

    def tail(self, session: str, dialogue: Sequence[Incoming], transcript: bool | None) -> list[MessageFingerprint]:
        """Return as much of a session's end as aligning a dialogue needs."""
        return self.latest(session, reach(dialogue, transcript, self.purpose))

    def latest(self, session: str, most: int) -> list[MessageFingerprint]:
        """Return a session's latest messages, oldest first."""
        return messages.tail(self.connection, self.head.id, self.namespace, session, most)

    def align(self, stored: Sequence[MessageFingerprint], dialogue: Sequence[Incoming]) -> Alignment:
        """Align a dialogue with the end of its session."""
        return Aligner(stored, dialogue, self.purpose, self.now, self._fetch).align()

    def recognise(
        self, stored: Sequence[MessageFingerprint], dialogue: Sequence[Incoming], transcript: bool | None
    ) -> tuple[Alignment, set[int]]:
        """Return a dialogue's alignment, and the positions of the messages that were erased and must stay out.

        What a session holds is never taken for erased: it was said again since.
        """
        if transcript is False:
            return Alignment(), self._erased(dialogue, set(), all_new=True)
        if not transcript:
            alignment = self.align(stored, dialogue)
            return alignment, self._erased(dialogue, set(alignment.known), all_new=False)
        runs = shared_runs(stored, dialogue) if self.head.marked else []
        held = {run.position + step for run in runs for step in range(run.size)}
        erased = self._erased(dialogue, held, all_new=False)
        positions = [at for at in range(len(dialogue)) if at not in erased]
        whole = align_whole(stored, [dialogue[at] for at in positions])
        return Alignment(
            {positions[at]: fingerprint for at, fingerprint in whole.known.items()}, whole.replaced
        ), erased

    def _erased(self, dialogue: Sequence[Incoming], known: set[int], *, all_new: bool) -> set[int]:
        if not self.head.marked or len(known) == len(dialogue):
            return set()
        asked = question_start(dialogue)
        if not (all_new or asked):
            # One exchange with no history is said anew, unless it comes back soon after an erasure.
            all_new = not conversations.erased_since(self.connection, self.head.id, self.now - SITTING)
        history = max(known, default=-1) + 2 if self.purpose == "adding" else asked
        erased = tombstones.resent(
            self.connection, self.head.id, dialogue, all_new=all_new, history=history, expired=self.keeps_expired_out
        )
        return erased - known

    def _fetch(self, seqs: Sequence[int]) -> dict[int, Stored]:
        return messages.fetch_stored(self.connection, self.head.id, seqs, UTC)
