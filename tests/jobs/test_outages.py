"""Endpoints that limit their rate or are down, and jobs whose model has been replaced."""

import itertools
import json
import time
from email.utils import formatdate

import pytest
from knowing import claim, reply, values
from mock_api import embeddings, refusal, streamed
from talk import assistant, user

from bethink import Endpoint, ModelUnavailableError
from bethink.jobs import worker
from bethink.records.results import Backlog
from bethink.store import jobs
from bethink.testing import HashEmbedder, ScriptedLLM

pytestmark = pytest.mark.slow

READING = reply(claim("user", "instrument", "oboe", "I play the oboe"))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(worker, "_OUTAGE_PAUSES", (0.3, 1.0, 2.0))
    monkeypatch.setattr(jobs, "_FIRST_RETRY_SECONDS", 60)


def vectors(request):
    return embeddings(HashEmbedder().embed(request["input"]))


def notes(count):
    return [user(f"medlar number {number}") for number in range(count)]


class Outage:
    """Gives one answer for some seconds from the first request, and then works."""

    def __init__(self, seconds, failure, healthy=vectors):
        self.seconds, self.failure, self.healthy = seconds, failure, healthy
        self.end, self.refused = None, []

    def __call__(self, request):
        self.end = self.end or time.monotonic() + self.seconds
        if time.monotonic() >= self.end:
            return self.healthy(request)
        self.refused.append(request)
        return self.failure


@pytest.mark.parametrize("status", [429, 500, 503])
def test_import_waits_for_as_long_as_the_server_asks(run, tmp_path, api, status, caplog):
    api.answer = outage = Outage(1.5, (*refusal(status, "later"), {"Retry-After": "2"}))
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, notes(120))))
    run("import", "log.jsonl", "--embedder", "small", "--embedder-url", api.url)
    stats = run("stats", "--json")
    assert (stats["vectors"], stats["failed_jobs"], len(outage.refused)) == (120, 0, 1)
    assert "waits 2 seconds" in caplog.text


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("0.5", 0.5), ("soon", 0), ("-3", 0), ("nan", 0), ("inf", 0), (None, 90)]
)
def test_retry_after_is_a_number_or_a_date(api, header, seconds):
    api.answer = lambda request: (
        *refusal(429, "later"),
        {"Retry-After": header or formatdate(time.time() + 90, usegmt=True)},
    )
    endpoint = Endpoint("small", api.url)
    with pytest.raises(ModelUnavailableError) as raised, endpoint.calling():
        endpoint.client.embeddings.create(model="small", input=["a"])
    assert raised.value.retry_after == pytest.approx(seconds, rel=0.2)


@pytest.mark.parametrize("status", [402, 429, 500, 502])
def test_flush_outlasts_an_outage_and_never_halves_the_batch(opened, store, api, status):
    api.answer = outage = Outage(1.5, refusal(status, "not now"))
    memory = opened(store, embedder=Endpoint("small", api.url))
    memory.user("mei").add(notes(200))
    assert (memory.flush(), memory.stats().vectors) == (Backlog(), 200)
    assert 1 <= len(outage.refused) <= 6
    assert {len(request["input"]) for request in api.requests} <= {1, 50}


@pytest.mark.parametrize("status", [400, 401, 402, 500])
def test_a_fault_that_does_not_end_fails_the_jobs_after_a_few_requests(opened, file, api, status):
    api.answer = lambda request: refusal(status, "never")
    memory = opened(file, embedder=Endpoint("small", api.url), settings={"job_attempts": 3})
    memory.user("mei").add(notes(200))
    assert memory.flush() == Backlog(0, 200)
    assert len(api.requests) <= 6
    api.answer = vectors
    assert memory.flush() == Backlog()


def test_a_wait_of_hours_is_shown_as_a_failure(opened, file, api):
    api.answer = lambda request: (*refusal(429, "daily quota"), {"Retry-After": "40000"})
    memory = opened(file, embedder=Endpoint("small", api.url))
    memory.user("mei").add(notes(60))
    assert (memory.flush(), len(api.requests)) == (Backlog(0, 60), 1)


def test_a_rate_limit_that_lets_part_of_a_batch_through_uses_up_no_attempts(opened, store, api):
    calls = itertools.count(1)

    def answer(request):
        if len(request["input"]) > 10:
            return refusal(400, "at most 10 texts")
        return vectors(request) if next(calls) % 5 else refusal(429, "too fast")

    api.answer = answer
    memory = opened(store, embedder=Endpoint("small", api.url), settings={"job_attempts": 2})
    memory.user("mei").add(notes(100))
    assert (memory.flush(), memory.stats().vectors) == (Backlog(), 100)


@pytest.mark.parametrize(
    "failure", [(*refusal(429, "later"), {"Retry-After": "2"}), refusal(500, "oops"), refusal(402, "no credit")]
)
def test_flush_outlasts_an_outage_of_the_llm(opened, file, api, failure):
    api.answer = outage = Outage(1.5, failure, lambda request: streamed(json.dumps(READING)))
    memory = opened(file, embedder=None, llm=Endpoint("reader", api.url))
    memory.user("mei").add([user("I play the oboe on Sundays"), assistant("Lovely.")])
    assert (memory.flush(), values(memory.user("mei"))) == (Backlog(), ["oboe"])
    assert 1 <= len(outage.refused) <= (1 if failure[0] == 429 else 3)


class Failing(HashEmbedder):
    def embed(self, texts, *, query=False):
        raise ValueError("no such model")


@pytest.mark.parametrize("failed", [False, True])
@pytest.mark.parametrize("successor", [HashEmbedder("new"), None])
def test_jobs_go_with_their_embedder(opened, store, tmp_path, failed, successor):
    former = opened(store, embedder=Failing("old"), settings={"job_attempts": 1})
    former.user("mei").add(notes(4))
    if failed:
        assert former.flush().failed == 4
    memory = opened(store, embedder=successor)
    assert [check for check in memory.doctor() if not check.ok] == []
    assert (memory.jobs(), memory.retry()) == ([], 0)
    assert memory.archive(tmp_path / "cold", days=0).messages == 4
    assert memory.stats().failed_jobs == 0
    assert memory.stats().pending_jobs == (0 if failed or successor else 4)
    returned = opened(store, embedder=HashEmbedder("old"))
    assert (returned.flush(), returned.user("mei").recall("medlar").pending) == (Backlog(), 0)


def test_the_jobs_of_an_llm_that_is_gone_can_be_listed_and_retried_and_hold_nothing_back(opened, store, tmp_path):
    former = opened(store, embedder=None, llm=lambda messages: "no", settings={"job_attempts": 1})
    former.user("mei").add([user("I play the oboe on Sundays"), assistant("Lovely.")])
    assert former.flush().failed == 1
    memory = opened(store, embedder=None)
    assert [(job.kind, job.status) for job in memory.jobs()] == [("extract", "failed")]
    assert memory.archive(tmp_path / "cold", days=0).messages == 2
    assert memory.retry() == 1
    assert all(check.ok for check in memory.doctor())
    mended = opened(store, embedder=None, llm=ScriptedLLM(READING))
    assert (mended.flush(), values(mended.user("mei"))) == (Backlog(), ["oboe"])
