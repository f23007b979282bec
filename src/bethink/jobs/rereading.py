"""Reads stored messages again: with the embedder's token states, or because an earlier release read them."""

import functools
from collections.abc import Mapping, Sequence
from itertools import groupby

from bethink.extract.reader import Encoded
from bethink.extract.rules.extractor import RuleExtractor
from bethink.facts.rereading import Reread, Revision
from bethink.facts.turns import said_in
from bethink.facts.writer import FactChange, FactWriter
from bethink.jobs.learning import Learner
from bethink.models.classifiers.tagger import Tagger
from bethink.models.encoder import TokenStates
from bethink.records.statements import BY_STATES, BY_WORDS
from bethink.store import messages, users
from bethink.store.jobs import Queue, Task


class Rereader:
    """Runs the jobs in `queue`, which an upgrade leaves, and reads for the embedding job.

    `tagger` is the one that was fitted to this process's embedder, if there is one.
    """

    def __init__(
        self,
        fact_writer: FactWriter,
        learner: Learner,
        extractor: RuleExtractor,
        tagger: Tagger | None,
        *,
        queue: Queue,
        verifying: Queue,
    ) -> None:
        self._fact_writer, self._learner, self._extractor = fact_writer, learner, extractor
        self._verifying = verifying
        self.tagger, self.queue = tagger, queue

    def catch_up(self) -> None:
        """Do nothing, since the migration has queued these jobs."""

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        """Read messages by their words, unless the embedding job is about to read them better."""
        if not self.tagger:
            for user, group in groupby(sorted(tasks, key=lambda task: task[:2]), key=lambda task: task.user):
                self.read(user, [task.seq for task in group])
        self._fact_writer.database.write(functools.partial(self.queue.finish, tasks=tasks))
        return {}

    def read(self, user: int, seqs: Sequence[int], states: Mapping[str, TokenStates] | None = None) -> None:
        """Revise what was read from some of a user's messages. `states` are their sentences', by text."""
        encoded = Encoded(self.tagger, states) if self.tagger and states else None
        with self._fact_writer.database.connection() as connection:
            head = users.numbered(connection, user)
            sources = [m for m in messages.sources_at(connection, user, seqs) if m.role == "user" and not m.gone]
        if not (head and sources):
            return
        if head.learned <= sources[-1].seq:  # the first reading has to be there to be revised
            self._learner.catch_up(head._replace(messages=sources[-1].seq + 1))
        rereads = [Reread(message, self._extractor.read(said_in(message), encoded)) for message in sources]
        self._fact_writer.change(user, functools.partial(self._save, rereads, BY_STATES if encoded else BY_WORDS))

    def _save(self, rereads: Sequence[Reread], origin: str, change: FactChange) -> None:
        stored = messages.sources_at(change.connection, change.head.id, [one.message.seq for one in rereads])
        current = {message.seq: message for message in stored}
        unchanged = [one for one in rereads if current.get(one.message.seq) == one.message]
        added = Revision(change, self._extractor, origin).apply(unchanged)
        if unchecked := sorted({said.seq for said in added if said.state == "unchecked"}):
            change.also.append(lambda connection, head: self._verifying.put(connection, head.id, unchecked))
