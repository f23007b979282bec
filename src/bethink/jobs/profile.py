"""The part of the embedding job that classifies a user's sentences, and keeps those that will matter as facts."""

import functools
import logging
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import Connection

from bethink.errors import ModelUnavailableError
from bethink.extract.mistakes import named_mistakes, possible_mistakes
from bethink.extract.profile import JudgedSentence, KeywordProfile, OwnSentence, own_sentences
from bethink.facts.profile import profile_claim
from bethink.facts.writer import FactChange, FactWriter
from bethink.models.classifiers import Classifiers
from bethink.models.embedders import Embedder, LocalEmbedder
from bethink.records.messages import Source
from bethink.records.statements import PROFILE
from bethink.store import messages, sentences, statements, users
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.store.sentences import StoredSentence
from bethink.text.quoting import quoted
from bethink.text.tokens import count_tokens

log = logging.getLogger("bethink")

_LEAST_PROBABILITY = 0.02
"""A sentence that is less likely to matter is found only as a part of its passage."""
_FIRST_PART = 1000
"""The rules number a message's statements from 0, and may not have read it yet."""
# Fitting embeds about 10,000 short texts, which is not worth it for an endpoint that has hardly been used.
_SENTENCES_BEFORE_FITTING = 300


class Unembedded(NamedTuple):
    """The sentences of some messages that need a vector."""

    own: list[OwnSentence]
    replies: list[OwnSentence]
    """The assistant's, which may name a mistake."""

    @property
    def sentences(self) -> list[OwnSentence]:
        return [*self.own, *self.replies]


class ProfileLearner:
    def __init__(
        self,
        database: Database,
        fact_writer: FactWriter,
        embedder: Embedder,
        classifiers: Classifiers,
        keywords: KeywordProfile,
        confidence: float,
    ) -> None:
        """A sentence becomes a fact if it is at least as likely to matter as `confidence`.

        `keywords` is what has read the sentences by their words alone, and is overruled.
        """
        self._database, self._fact_writer, self._classifiers = database, fact_writer, classifiers
        self._reader, self._keywords, self._confidence = keywords.reader, keywords, confidence
        self._may_fit = getattr(embedder, "captures_meaning", True)
        self._until_fitting = 0 if isinstance(embedder, LocalEmbedder) else _SENTENCES_BEFORE_FITTING

    def catch_up(self, queue: Queue) -> None:
        """Queue the messages of the users whose sentences are to be classified again."""

        def requeue(connection: Connection) -> None:
            for user in sorted(waiting):
                users.advance(connection, user)
                seqs, had_sentences = sentences.begin_rereading(connection, user)
                queue.put(connection, user, seqs)
                if had_sentences:
                    users.revise(connection, user, reindex=True)

        while True:
            with self._database.connection() as connection:
                waiting = sentences.users_to_reread(connection, most=50)
            if not waiting:
                return
            self._database.write(requeue)

    def sentences_of(self, connection: Connection, user: int, seqs: Sequence[int]) -> Unembedded:
        found = Unembedded([], [])
        for message in messages.sources_at(connection, user, seqs):
            found.own.extend(own_sentences(message))
            found.replies.extend(possible_mistakes(message, self._classifiers.mistakes))
        return found

    def fit_when_due(self, queue: Queue, batch_size: int) -> None:
        """Fit the classifiers to an embedder that they do not know yet, once it has been used enough."""
        if self._until_fitting > 0 or not self._may_fit or self._classifiers.fitted:
            return
        try:
            self._classifiers.fit(batch_size=batch_size)
        except ModelUnavailableError:
            # An outage or a rate limit must not hold up the messages' own vectors.
            self._until_fitting = _SENTENCES_BEFORE_FITTING
            return
        except Exception as error:
            log.warning("the profile is read by keywords only, because fitting to the embedder failed: %s", error)
            self._may_fit = False
            return
        self._database.write(sentences.ask_to_reread)
        self.catch_up(queue)

    def learn(
        self, user: int, unembedded: Unembedded, vectors: Mapping[str, bytes], unreached: Collection[int]
    ) -> list[StoredSentence]:
        """Save the facts among some sentences, and return the rows to index.

        `vectors` are by text. `unreached` are the seqs of messages that are left for a later attempt.
        """

        def embedded(candidates: list[OwnSentence]) -> tuple[list[OwnSentence], ArrayLike]:
            ready = [one for one in candidates if one.text in vectors and one.seq not in unreached]
            return ready, np.array([np.frombuffer(vectors[one.text], np.int8) for one in ready])

        found, matrix = embedded(unembedded.own)
        self._until_fitting -= len(found)
        judged = self._reader.judge(found, matrix)
        verdicts = [
            one
            for one, by_words in zip(judged, self._reader.judge(found), strict=True)
            if one.confidence >= self._confidence or by_words.confidence >= self._keywords.least_confidence
        ]
        if verdicts:
            self._fact_writer.change(user, functools.partial(_add_facts, verdicts))
        judged += named_mistakes(*embedded(unembedded.replies), self._classifiers.mistakes)
        return [_stored(one, vectors[one.sentence.text]) for one in judged if one.probability >= _LEAST_PROBABILITY]


def _add_facts(verdicts: Sequence[JudgedSentence], change: FactChange) -> None:
    """Add a statement for each sentence whose vector has not been classified before."""
    connection, user = change.connection, change.head.id
    seqs = sorted({one.sentence.seq for one in verdicts})
    sources: dict[int, Source] = {m.seq: m for m in messages.sources_at(connection, user, seqs) if not m.gone}
    stated = statements.of_messages(connection, user, seqs)
    known = {(seq, quote) for seq, part, origin, quote, _ in stated if origin == PROFILE and part >= _FIRST_PART}
    # An erased fact has left no text to compare, and must not be read again from the message that remains.
    closed = {seq for seq, _, _, _, state in stated if state == "erased"}
    parts = dict.fromkeys(seqs, _FIRST_PART)
    for seq, part, *_ in stated:
        parts[seq] = max(parts[seq], part + 1)
    for one in verdicts:
        seq = one.sentence.seq
        if seq in sources and seq not in closed and (seq, one.sentence.text) not in known:
            said = change.statement_factory.statement(sources[seq], parts[seq], profile_claim(one), PROFILE)
            change.statement_log.put([said._replace(weight=one.weight)])
            parts[seq] += 1
    change.appends_only = True


def _stored(judged: JudgedSentence, vector: bytes) -> StoredSentence:
    seq, start, end, text, _ = judged.sentence
    tokens = count_tokens(f" {quoted(text)}\n")
    return StoredSentence(seq, start, end, tokens, judged.kind, judged.probability, judged.weight, vector)
