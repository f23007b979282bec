"""The job that moves a very large user's index out of the process: terms to pages, and vectors to an HNSW index."""

import contextlib
import functools
import itertools
import secrets
import threading
from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import Connection

from bethink._process import ForkAware
from bethink.errors import ArchiveError, BethinkError
from bethink.index.ann import OutsideVectors, keys_of
from bethink.index.cache import catch_up
from bethink.index.index import Index
from bethink.index.paging import Pager
from bethink.store import ann_state, pages, users
from bethink.store.ann_state import Collection
from bethink.store.jobs import Queue, Task
from bethink.store.users import Outdated, UserState

_VECTORS_AT_ONCE, _SECONDS_FOR_THEM = 1000, 120
_PAGES_AT_ONCE = 2000


class PagingHandler(ForkAware):
    """Runs the jobs that write very large users' indexes as pages."""

    def __init__(self, pager: Pager, attempts: int) -> None:
        self._pager, self._database = pager, pager.database
        home = pager.vector_indexes[0].home if pager.vector_indexes and pager.space is not None else ""
        self.queue = Queue(pager.database, f"page:{pager.space or ''}:{home}", attempts)
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        """Start with fresh locks and state, since the parent's threads are not in this process."""
        self._asking: list[threading.Thread] = []

    def ask(self, user: int) -> None:
        """Queue a user's job, without making the reader who noticed wait for a write."""

        def put() -> None:
            with contextlib.suppress(BethinkError):  # a later reader asks again
                self._put([user])

        thread = threading.Thread(target=put, daemon=True)
        thread.start()
        self._asking = [*filter(threading.Thread.is_alive, self._asking), thread]

    def catch_up(self) -> None:
        """Queue a job for each very large user who has no pages yet."""
        for thread in self._asking:
            thread.join()
        with self._database.connection() as connection:
            unpaged = users.unpaged(connection, self._pager.large)
        self._put(unpaged)

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        """Write each task's user's pages, and return the error of each task that failed."""
        failures = {}
        for task in tasks:
            try:
                self._page(task.user)
                self._database.write(functools.partial(self.queue.finish, tasks=[task]))
            except Outdated:
                self._database.write(functools.partial(self.queue.release, tasks=[task]))
            except BethinkError as error:
                failures[task] = error
        return failures

    def _put(self, large: Sequence[int]) -> None:
        for user in large:
            self._database.write(functools.partial(self.queue.put, user=user, seqs=[0]))

    def _page(self, user: int) -> None:
        with self._database.connection() as connection:
            head, copies = users.numbered(connection, user), ann_state.live(connection, user)
        if not head or not all(self._may_replace(head, copy) for copy in copies):
            return
        index = self._loaded(head, head.pack)
        if not self._pager.due(index) and not self._lacks_vectors(index):
            return
        if index.pack is not None:
            index = self._loaded(head, None)
        self._save(head, index, self._copy_vectors(head, index))

    def _may_replace(self, head: UserState, copy: Collection) -> bool:
        """Processes that are set up differently must not undo each other's work by turns."""
        pager = self._pager
        ours = pager.space is not None and pager.space in (copy.space, head.space)
        return ours and any(home.home == copy.home for home in pager.vector_indexes)

    def _loaded(self, head: UserState, pack: int | None) -> Index:
        index = Index(head.id, head.epoch, pack)
        catch_up(self._pager, index, head)
        if index.missing:
            raise ArchiveError(index.missing)
        return index

    def _lacks_vectors(self, index: Index) -> bool:
        if not isinstance(vectors := index.vectors, OutsideVectors):
            return False
        keys = keys_of(index.messages, index.rows, np.flatnonzero(vectors.rows.outside))
        return not np.isin(keys, vectors.home.keys(vectors.name)).all()

    def _copy_vectors(self, head: UserState, index: Index) -> Collection | None:
        space, vectors = self._pager.space, index.vectors
        if space is None or not vectors:
            return None
        home = self._pager.vector_indexes[0]

        def begin(connection: Connection) -> Collection:
            _resume(connection, head)
            return ann_state.begin(connection, head.id, head.epoch, home.home, space)

        def hold(connection: Connection) -> None:
            _resume(connection, head)
            if not ann_state.hold(connection, copy, _SECONDS_FOR_THEM):
                raise Outdated

        copy, rows = self._database.write(begin), np.flatnonzero(vectors.rows.scale)
        rows = rows[~np.isin(keys_of(index.messages, index.rows, rows), home.keys(copy.name))]
        for start in range(0, len(rows), _VECTORS_AT_ONCE):
            some = rows[start : start + _VECTORS_AT_ONCE]
            self._database.write(hold)
            home.add(copy.name, keys_of(index.messages, index.rows, some), vectors.rows.vector[some])
            # Not after a failure, when they may yet arrive.
            self._database.write(functools.partial(ann_state.hold, collection=copy, seconds=0))
        home.build(copy.name)
        return copy

    def _save(self, head: UserState, index: Index, copy: Collection | None) -> None:
        """In several transactions, so that the user's writers wait for none of them long."""
        pack, made = secrets.randbits(62), self._pager.pages(index, copy)

        def save(some: Sequence[tuple[int, int, bytes]], connection: Connection) -> None:
            _resume(connection, head)
            pages.save(connection, head.id, pack, some)

        def publish(connection: Connection) -> None:
            _resume(connection, head)
            if copy and copy.name not in {live.name for live in ann_state.live(connection, head.id)}:
                raise Outdated
            pages.drop(connection, head.id, keeping=pack)
            users.change(connection, head.id, pack=pack)

        while some := list(itertools.islice(made, _PAGES_AT_ONCE)):
            self._database.write(functools.partial(save, some))
        self._database.write(publish)


def _resume(connection: Connection, seen: UserState) -> None:
    """Nothing that was read before an erasure is written after it, nor over another worker's pages."""
    if not (head := users.advance(connection, seen.id)) or (head.epoch, head.pack) != (seen.epoch, seen.pack):
        raise Outdated
