"""The job that gives each passage its vector, and reads the profile and facts from the user's sentences."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import Connection

from bethink.errors import ModelError, ModelUnavailableError, reason_for
from bethink.jobs.profile import ProfileLearner, Unembedded
from bethink.jobs.rereading import Rereader
from bethink.models.embedders import PROBE, Embedder, LocalEmbedder, checked_vectors, quantised
from bethink.models.encoder import TokenStates
from bethink.store import jobs, messages, sentences, users, vectors
from bethink.store.database import Database
from bethink.store.jobs import Queue, Task

_LARGEST_CALL, _SMALLEST_LIMIT = 256, 8
_FITTING_CALL = 50
_USUAL_PASSAGES, _EXTRA_PASSAGES, _MOST_ROUNDS = 4, 48, 200
"""Beyond the usual passages of each message, a user gets only so many in a batch, so that others are not held up."""
_SHORTEST_QUOTE, _LONGEST_ERROR = 8, 500


class _Reading(NamedTuple):
    """The sentences that the fact tagger is to read, and the token states of those that have been embedded."""

    wanted: set[str]
    states: dict[str, TokenStates]


class Embedding:
    def __init__(
        self, database: Database, embedder: Embedder, profile: ProfileLearner, rereader: Rereader, attempts: int
    ) -> None:
        self._profile, self._rereader = profile, rereader
        self._database = database
        self._embedder = embedder
        self._limit = _LARGEST_CALL
        self.space = vectors.space_named(database, embedder.name)
        self.queue = Queue(database, f"embed:{self.space}", attempts)

    def catch_up(self) -> None:
        def adopt(connection: Connection) -> None:
            for user in sorted(outside):
                users.change(connection, user, space=self.space)
                self.queue.put(connection, user, vectors.lacking(connection, user, self.space))

        while True:
            with self._database.connection() as connection:
                if not (outside := vectors.users_outside(connection, self.space, most=50)):
                    break
            self._database.write(adopt)
        self._profile.catch_up(self.queue)
        jobs.drop_other_embedders(self._database, self.space)

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        with self._database.connection() as connection:
            heads = {user: users.numbered(connection, user) for user in sorted({task.user for task in tasks})}
        passages, own, continued = self._texts(tasks)
        if any(found.own for found in own.values()):
            self._profile.fit_when_due(self.queue, min(self._limit, _FITTING_CALL))
        needs = [(task, text) for task, _, text in passages]
        needs += [(Task(user, sentence.seq), sentence.text) for user in own for sentence in own[user].sentences]
        # Message by message, so that what is embedded before an outage finishes some jobs.
        texts = list(dict.fromkeys(text for _, text in sorted(needs, key=lambda need: need[0][:2])))
        results: dict[str, bytes | Exception] = {}
        reading = _Reading({sentence.text for found in own.values() for sentence in found.own}, {})
        outage = None
        try:
            while len(results) < len(texts):
                self._embed(texts[len(results) : len(results) + self._limit], results, reading)
        except ModelUnavailableError as error:
            outage = error  # what was embedded before it is kept, or a tight rate limit would let no batch finish
        unreached = {task for task, text in needs if text not in results}
        passages = [(task, part, text) for task, part, text in passages if task not in unreached]
        failures = {task: result for task, _, text in passages if isinstance(result := results[text], Exception)}
        made = [(task, part, result) for task, part, text in passages if isinstance(result := results[text], bytes)]
        continued &= {task for task, _, _ in made}
        failures = {task: error for task, error in failures.items() if task not in continued}
        unfinished = unreached | failures.keys() | continued
        by_text = {text: vector for text, vector in results.items() if isinstance(vector, bytes)}
        for user, found in own.items() if reading.states else ():
            reached = {one.seq for one in found.own if Task(user, one.seq) not in unreached}
            self._rereader.read(user, sorted(reached), reading.states)
        classified = {
            user: self._profile.learn(user, found, by_text, {task.seq for task in unreached if task.user == user})
            for user, found in own.items()
        }

        def save(connection: Connection) -> None:
            for size in {len(vector) for _, _, vector in made}:
                vectors.check_dimensions(connection, self.space, size)
            for user, seen in heads.items():
                done = [task for task in tasks if task.user == user and task not in unfinished]
                head = users.advance(connection, user)
                if head and seen and head.epoch != seen.epoch:  # some may have been erased, so all are read again
                    self.queue.release(connection, done)
                    continue
                if head and (rows := [(task.seq, part, vector) for task, part, vector in made if task.user == user]):
                    vectors.save(self._database, connection, user, self.space, head.version, rows)
                if head:
                    sentences.save(self._database, connection, user, self.space, head.version, classified[user])
                self.queue.finish(connection, done)
            self.queue.release(connection, sorted(continued))

        self._database.write(save)
        if outage:
            raise outage
        return failures

    def _texts(self, tasks: Sequence[Task]) -> tuple[list[tuple[Task, int, str]], dict[int, Unembedded], set[Task]]:
        """Return what to embed now, and the jobs that will have more.

        The passages come with their job and their number. A message's sentences come with its last passages.
        """
        passages, own, continued = [], {}, set()
        with self._database.connection() as connection:
            for user, group in groupby(sorted(tasks, key=lambda task: task.user), key=lambda task: task.user):
                seqs, extra = [task.seq for task in group], _EXTRA_PASSAGES
                stored = vectors.stored_parts(connection, user, self.space, seqs)
                for seq, texts in messages.passage_texts(connection, user, seqs):
                    lacking = [part for part in range(len(texts)) if stored.isdisjoint([(seq, part), (seq, None)])]
                    # Each round reads the whole message, so a huge one takes larger steps.
                    taken = lacking[: _USUAL_PASSAGES + max(extra, len(texts) // _MOST_ROUNDS)]
                    extra -= max(len(taken) - _USUAL_PASSAGES, 0)
                    passages += [(Task(user, seq), part, texts[part]) for part in taken]
                    if len(taken) < len(lacking):
                        continued.add(Task(user, seq))
                ending = [seq for seq in seqs if Task(user, seq) not in continued]
                own[user] = self._profile.sentences_of(connection, user, ending)
        return passages, own, continued

    def _embed(self, texts: list[str], results: dict[str, bytes | Exception], reading: _Reading) -> None:
        """Add each text's vector or error to `results`, and its token states to `reading` if they are wanted.

        A refused batch is halved until it is taken, or until the text at fault stands alone.
        """
        try:
            found = quantised(checked_vectors(self._vectors(texts, reading), len(texts)))
        except ModelUnavailableError as error:
            reason = _unquoted(error, texts)
            raise ModelUnavailableError(reason, retry_after=error.retry_after, lasting=error.lasting) from error
        except Exception as error:
            unreachable = isinstance(error, ConnectionError | TimeoutError)
            if len(texts) == 1 and not unreachable:
                results[texts[0]] = ModelError(_unquoted(error, texts))
                return
            if len(texts) == 1 or not self._works():
                raise ModelUnavailableError(_unquoted(error, texts), lasting=not unreachable) from error
            half = len(texts) // 2
            self._embed(texts[:half], results, reading)
            self._embed(texts[half:], results, reading)
            if all(isinstance(results[text], bytes) for text in texts):
                self._limit = min(self._limit, max(half, _SMALLEST_LIMIT))
        else:
            results.update((text, vector.tobytes()) for text, vector in zip(texts, found, strict=True))

    def _vectors(self, texts: list[str], reading: _Reading) -> ArrayLike:
        """Only the sentences to be read need a pass of their own. A server may have the others' vectors already."""
        to_read = [text for text in texts if text in reading.wanted]
        if not (to_read and self._rereader.tagger and isinstance(self._embedder, LocalEmbedder)):
            return self._embedder.embed(texts, query=False)
        made, states = self._embedder.embed_with_states(to_read)
        reading.states.update(zip(to_read, states, strict=True))
        found = dict(zip(to_read, made, strict=True))
        if others := [text for text in texts if text not in found]:
            found.update(zip(others, self._embedder.embed(others), strict=True))
        return np.stack([found[text] for text in texts])

    def _works(self) -> bool:
        """Say whether the embedder takes a harmless text. If it does not, halving a batch is no use."""
        try:
            checked_vectors(self._embedder.embed([PROBE], query=False), 1)
        except ModelUnavailableError:
            raise
        except Exception:
            return False
        return True


def _unquoted(error: Exception, texts: Sequence[str]) -> str:
    """A provider's error may quote what it was sent. It is stored with the job, which may outlive the message."""
    said = reason_for(error)[:_LONGEST_ERROR]
    sent, kept = "\0".join(texts), list(said)
    for at in range(len(said) - _SHORTEST_QUOTE + 1):
        if said[at : at + _SHORTEST_QUOTE] in sent:
            kept[at : at + _SHORTEST_QUOTE] = "…" * _SHORTEST_QUOTE
    said = "".join(kept)
    for text in filter(lambda text: 1 < len(text) < _SHORTEST_QUOTE, texts):
        said = said.replace(text, "…")
    return re.sub("…+", "…", said)
