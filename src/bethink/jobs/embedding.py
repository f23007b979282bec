"""The job that gives each passage its vector."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from sqlalchemy import Connection

from bethink.errors import ModelError, ModelUnavailableError, reason_for
from bethink.models.embedders import PROBE, Embedder, checked_vectors, quantised
from bethink.store import jobs, messages, users, vectors
from bethink.store.database import Database
from bethink.store.jobs import Queue, Task

_LARGEST_CALL, _SMALLEST_LIMIT = 256, 8
_SHORTEST_QUOTE, _LONGEST_ERROR = 8, 500


class Embedding:
    def __init__(self, database: Database, embedder: Embedder, attempts: int) -> None:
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
        jobs.drop_other_embedders(self._database, self.space)

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        with self._database.connection() as connection:
            heads = {user: users.numbered(connection, user) for user in sorted({task.user for task in tasks})}
        passages = self._passages(tasks)
        texts = list(dict.fromkeys(text for _, _, text in passages))
        results: dict[str, bytes | Exception] = {}
        outage = None
        try:
            while len(results) < len(texts):
                self._embed(texts[len(results) : len(results) + self._limit], results)
        except ModelUnavailableError as error:
            outage = error  # what was embedded before it is kept, or a tight rate limit would let no batch finish
        unreached = {task for task, _, text in passages if text not in results}
        passages = [(task, part, text) for task, part, text in passages if task not in unreached]
        failures = {task: result for task, _, text in passages if isinstance(result := results[text], Exception)}
        made = [(task, part, result) for task, part, text in passages if isinstance(result := results[text], bytes)]
        unfinished = unreached | failures.keys()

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
                self.queue.finish(connection, done)

        self._database.write(save)
        if outage:
            raise outage
        return failures

    def _passages(self, tasks: Sequence[Task]) -> list[tuple[Task, int, str]]:
        with self._database.connection() as connection:
            return [
                (Task(user, seq), part, text)
                for user, group in groupby(sorted(tasks, key=lambda task: task.user), key=lambda task: task.user)
                for seq, texts in messages.passage_texts(connection, user, [task.seq for task in group])
                for part, text in enumerate(texts)
            ]

    def _embed(self, texts: list[str], results: dict[str, bytes | Exception]) -> None:
        """Add each text's vector or error to `results`.

        A refused batch is halved until it is taken, or until the text at fault stands alone.
        """
        try:
            found = quantised(checked_vectors(self._embedder.embed(texts, query=False), len(texts)))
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
            self._embed(texts[:half], results)
            self._embed(texts[half:], results)
            if all(isinstance(results[text], bytes) for text in texts):
                self._limit = min(self._limit, max(half, _SMALLEST_LIMIT))
        else:
            results.update((text, vector.tobytes()) for text, vector in zip(texts, found, strict=True))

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
