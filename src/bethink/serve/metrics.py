"""Prometheus metrics. Every label is one of the server's own words, never a client's."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from bethink.records.results import Backlog

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120)


class Metrics:
    """One server's counters and histograms."""

    def __init__(self) -> None:
        own = CollectorRegistry()
        self._registry = own
        ProcessCollector(registry=own)
        self.requests = Counter("bethink_requests", "Requests.", ["operation", "status"], registry=own)
        self.seconds = Histogram(
            "bethink_request_seconds", "Time to a reply's end.", ["operation"], registry=own, buckets=_SECONDS
        )
        self.fitting = Histogram(
            "bethink_fitting_seconds", "Time to build a chat's prompt.", registry=own, buckets=_SECONDS
        )
        self.chats = Counter("bethink_chats", "Chats, by what memory did for them.", ["memory"], registry=own)
        self.tokens = Counter("bethink_prompt_tokens", "Tokens in the prompts that were built.", registry=own)
        self._jobs = Gauge("bethink_jobs", "Unfinished jobs.", ["status"], registry=own, multiprocess_mode="mostrecent")

    def text(self, backlog: Backlog | None) -> bytes:
        """Return all workers' metrics in Prometheus's format. `backlog` is None while the store is unreachable."""
        if backlog is not None:
            self._jobs.labels("pending").set(backlog.pending)
            self._jobs.labels("failed").set(backlog.failed)
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        workers = CollectorRegistry()
        MultiProcessCollector(workers)  # type: ignore[no-untyped-call]
        return generate_latest(workers)
