"""Two ways to run a local embedder less: queries that wait share a batch, and a text is embedded only once."""

import hashlib
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import numpy as np

from bethink.forks import ForkAware
from bethink.models.encoder import LANES, Floats

_REMEMBERED = 4096
_Asked = tuple[Sequence[str], Future[Floats]]


class Sharing(ForkAware):
    """A question is embedded for recall, and moments later for storage. It is known again by a hash of its text."""

    def __init__(self, run: Callable[[Sequence[str], bool], Floats]) -> None:
        """`run` is given texts, and whether somebody is waiting for them."""
        self._run = run
        self.after_fork_in_child()
        super().__init__()

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        self._lanes = threading.Semaphore(LANES)
        self._waiting: deque[_Asked] = deque()
        self._recent: OrderedDict[bytes, Floats] = OrderedDict()

    def embed(self, texts: Sequence[str], *, urgent: bool) -> Floats:
        keys = [hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest() for text in texts]
        with self._lock:
            known = {key: self._recent[key] for key in keys if key in self._recent}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            wanted = list(new.values())
            made = dict(zip(new, self._together(wanted) if urgent else self._run(wanted, False), strict=True))
            known |= made
            with self._lock:
                self._recent.update(made if urgent else {})
                while len(self._recent) > _REMEMBERED:
                    self._recent.popitem(last=False)
        return np.stack([known[key] for key in keys])

    def _together(self, texts: Sequence[str]) -> Floats:
        """Whoever gets a lane takes along all that is waiting. Alone, a query waits for nothing."""
        mine: Future[Floats] = Future()
        self._waiting.append((texts, mine))
        with self._lanes:
            with self._lock:
                taken = mine.running() or mine.done()
                group = [] if taken else [self._waiting.popleft() for _ in range(len(self._waiting))]
                for _, result in group:
                    result.set_running_or_notify_cancel()
            if group:
                self._answer(group)
        return mine.result()

    def _answer(self, group: list[_Asked]) -> None:
        try:
            vectors = self._run([text for some, _ in group for text in some], True)
        except BaseException as error:
            for _, result in group:
                result.set_exception(error)
        else:
            for some, result in group:
                result.set_result(vectors[: len(some)].copy())
                vectors = vectors[len(some) :]
