import threading
import time

import pytest
from mock_api import embeddings, refusal
from talk import chatter, ids, user

from bethink import Endpoint
from bethink.testing import HashEmbedder


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Stalling(HashEmbedder):
    """Embeds a number of batches, and then waits to be let go."""

    def __init__(self, batches=0, **options):
        super().__init__(**options)
        self.batches, self.stalled, self.release = batches, threading.Event(), threading.Event()

    def embed(self, texts, *, query=False):
        if not query:
            self.batches -= 1
            if self.batches < 0:
                self.stalled.set()
                self.release.wait(60)
        return super().embed(texts, query=query)


def test_jobs_run_in_batches_without_being_asked(opened, store):
    embedder = HashEmbedder()
    memory = opened(store, embedder=embedder, settings={"background": True, "batch_seconds": 0.05})
    memory.user("mei").add([user(chatter(number)) for number in range(120)])
    eventually(lambda: not memory.jobs())
    assert [len(call) for call in embedder.calls] == [50, 50, 20]


def test_adding_and_recalling_go_on_while_the_model_stalls(opened, store):
    embedder = Stalling()
    memory = opened(store, embedder=embedder, settings={"background": True, "batch_size": 1})
    scope = memory.user("mei")
    scope.add("first")
    assert embedder.stalled.wait(30)
    scope.add("发票抬头改成澄江商贸", session="mon")
    assert "澄江商贸" in scope.context("发票抬头写什么？", session="tue").messages[-1]["content"]
    assert memory.flush(timeout=0.05).pending == 2
    embedder.release.set()
    assert memory.flush().pending == 0


@pytest.mark.slow
def test_another_embedder_never_meets_the_old_vectors_and_resumes(opened, store):
    first = opened(store, embedder=HashEmbedder("first", synonyms={"puppy": "dog"}))
    first.user("mei").add([*(user(chatter(n)) for n in range(119)), user("a puppy", id="pup")])
    first.flush()
    stalling = Stalling(batches=1, name="second", synonyms={"puppy": "dog"})
    second = opened(store, embedder=stalling)
    assert (second.user("mei").recall("dog").hits, second.user("mei").recall("dog").pending) == ([], 120)
    flushing = threading.Thread(target=second.flush, args=(3,))
    flushing.start()
    assert stalling.stalled.wait(30)
    flushing.join()
    assert ids(second.user("mei").recall("puppy"))[0] == "pup"
    second.close()
    resumed = HashEmbedder("second", synonyms={"puppy": "dog"})
    third = opened(store, embedder=resumed)
    assert third.flush().pending == 0
    stalling.release.set()
    assert sum(map(len, resumed.calls)) == 70
    assert ids(third.user("mei").recall("dog"))[0] == "pup"


def test_messages_added_with_no_embedder_get_vectors_later(opened, store):
    memory = opened(store)
    memory.user("mei").add("one")
    opened(store, embedder=None).user("mei").add("two")
    memory.user("mei").add("three")
    memory.flush()
    assert memory.user("mei").recall("two").pending == 0


@pytest.mark.parametrize("status", [400, 500])
def test_an_endpoint_that_limits_batches_and_refuses_one_text(opened, store, api, status):
    def answer(request):
        if len(request["input"]) > 10:
            return refusal(400, "at most 10 texts")
        if "the cursed amulet" in request["input"]:
            return refusal(status, "cannot embed this")
        return embeddings(HashEmbedder(synonyms={"puppy": "dog"}).embed(request["input"]))

    api.answer = answer
    memory = opened(store, embedder=Endpoint("small", api.url), settings={"job_attempts": 3})
    scope = memory.user("mei")
    scope.add([*(user(chatter(n)) for n in range(58)), user("the cursed amulet", id="bad"), user("a puppy", id="pup")])
    assert (memory.flush().failed, scope.recall("amulet").pending) == (1, 1)
    (job,) = memory.jobs()
    assert (job.kind, job.message_id, job.status, job.attempts) == ("embed", "bad", "failed", 3)
    assert "cannot embed this" in job.error
    assert [ids(scope.recall(query))[0] for query in ("amulet", "dog")] == ["bad", "pup"]
    assert not scope.why("amulet", "bad").has_vector
    api.answer = lambda request: embeddings(HashEmbedder().embed(request["input"]))
    assert (memory.retry(), memory.flush().failed) == (1, 0)


@pytest.mark.slow
def test_an_outage_degrades_recall_and_its_jobs_come_back(opened, store, api):
    api.answer = lambda request: refusal(503, "down, key sk-private")
    memory = opened(store, embedder=Endpoint("small", api.url, "sk-private"), settings={"job_attempts": 2})
    scope = memory.user("mei")
    scope.add([user(f"quince {number}") for number in range(200)])
    assert memory.flush().failed == 200
    assert len(api.requests) == 2
    found = scope.recall("quince")
    assert found.hits
    assert "keywords only" in found.degraded
    assert "sk-private" not in found.degraded + memory.jobs()[0].error
    api.answer = lambda request: embeddings(HashEmbedder().embed(request["input"]))
    assert (memory.flush().failed, scope.recall("quince").degraded) == (0, None)


def test_the_openai_key_is_not_sent_to_another_endpoint(opened, file, api, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    api.answer = lambda request: embeddings(HashEmbedder().embed(request["input"]))
    memory = opened(file, embedder=Endpoint("small", api.url))
    memory.user("mei").add("hello")
    memory.flush()
    assert "sk-for-openai" not in str(api.requests[0]["headers"])


def test_a_model_that_changes_size_is_not_mixed_in(opened, store):
    memory = opened(store)
    memory.user("mei").add("a quince")
    memory.flush()
    other = opened(store, embedder=HashEmbedder(dimensions=64), settings={"job_attempts": 1})
    other.user("mei").add("a pear")
    assert other.flush().failed == 1
    assert "dimensions" in other.user("mei").recall("quince").degraded


@pytest.mark.parametrize("status", [400, 503])
@pytest.mark.parametrize("text", ["紫藤巷19号", "I live at 19 Wisteria Lane"])
def test_a_jobs_error_does_not_quote_its_message(opened, store, api, status, text):
    api.answer = lambda request: refusal(status, f"cannot embed {request['input'][0][:20]}")
    memory = opened(store, embedder=Endpoint("small", api.url), settings={"job_attempts": 1})
    memory.user("mei").add(text)
    memory.flush()
    assert memory.jobs()[0].error.endswith("cannot embed …")


def test_claiming_jobs_costs_no_more_when_many_wait(opened, tmp_path):
    memory = opened(tmp_path / "memory.db", embedder=HashEmbedder(), settings={"background": False})
    memory.user("mei").add("Hello")
    database, queue = memory._services.database, memory._services.background.queues[0]

    def steps_with(waiting):
        steps = []

        def fill(connection):
            queue.put(connection, 1, range(waiting))
            connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 10)

        database.write(fill)
        steps.clear()
        assert len(queue.claim(50)) == 50
        return len(steps)

    few, many = steps_with(100), steps_with(2000)
    assert 0 < many < 2 * few


def test_a_large_paste_is_embedded_in_rounds_between_other_users_messages(opened, store):
    embedder = Stalling(batches=0)
    memory = opened(store, embedder=embedder, settings={"background": True, "batch_size": 1})
    paste = "\n\n".join(f"Clause {number}. " + "The tenant keeps the gutters clear. " * 8 for number in range(400))
    memory.user("mei").add(paste + " The last clause is about the zeppelin.")
    assert embedder.stalled.wait(30)
    memory.user("ravi").add("Where is my parcel?")
    embedder.release.set()
    eventually(lambda: not memory.jobs())
    texts = [text for call in embedder.calls for text in call]
    assert texts.index("Where is my parcel?") < 60 < 400 < len(texts)
    found = memory.user("mei").recall("zeppelin")
    assert "zeppelin" in found.text
    assert found.pending == 0


def test_a_conversation_does_not_wait_behind_a_bulk_load(opened, store):
    embedder = HashEmbedder()
    memory = opened(store, embedder=embedder)
    memory.user("mei").add([user(chatter(number)) for number in range(200)])
    memory.user("ravi").add("Where is my parcel?")
    memory.flush()
    assert "Where is my parcel?" in embedder.calls[0]
