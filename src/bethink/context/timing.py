"""Where the time of one `context` goes."""

import contextlib
import time
from collections.abc import Iterator

from bethink.records.quality import STAGES


class Stopwatch:
    """Time that no other stage claims is the last one's."""

    def __init__(self) -> None:
        self._seconds = dict.fromkeys(STAGES, 0.0)
        self._since = time.perf_counter()

    def lap(self, stage: str = STAGES[-1]) -> None:
        before, self._since = self._since, time.perf_counter()
        self._seconds[stage] += self._since - before

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.lap()
        yield
        self.lap(name)

    def milliseconds(self) -> dict[str, float]:
        self.lap()
        return {stage: round(seconds * 1000, 3) for stage, seconds in self._seconds.items()}
