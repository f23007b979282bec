"""Past `large_passages`, a user is searched through stored terms and a vector index. Qdrant runs in local mode."""

import random

import numpy as np
import pytest
from talk import ids, user

from bethink.index import ann, snapshot
from bethink.index.index import Index
from bethink.records.names import UserKey
from bethink.records.results import Backlog
from bethink.store import ann_state
from bethink.store.hnsw.protocol import PART_BITS, VectorIndexError
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow

LARGE = 150
ENGLISH = "walnut glacier lemon harbour violin saddle copper meadow lantern pepper orchid tunnel ribbon falcon marble"
WORDS = f"{ENGLISH} cabin thistle anchor button candle 苹果 火车 雨伞 图书馆 钢琴 饺子 沙漠 熊猫".split()
QUESTIONS = ["walnut harbour", "the copper falcon", "图书馆的钢琴", "lantern", "熊猫 orchid tunnel", "note77"]


def said(count, first=0):
    draw = random.Random(first)
    return [
        {
            "role": ("user", "assistant")[number % 2],
            "content": " ".join(draw.choices(WORDS, k=draw.choice([4, 7, 12, 300 if number % 50 == 9 else 5])))
            + f" note{number}.",
            "id": f"n{number}",
            "at": f"2026-05-{number // 20 % 28 + 1:02}T10:{number % 20:02}:00Z",
            "metadata": {"third": number % 3},
        }
        for number in range(first, first + count)
    ]


def fill(mei, count=200, first=0):
    messages = said(count, first)
    for start in range(0, count, 20):
        mei.add(messages[start : start + 20], session=f"s{(first + start) // 20}", transcript=False)


def index_of(memory):
    return memory._services.indexes.current(UserKey("default", "mei"), memory._services.micros())


def copies(memory):
    with memory._services.database.connection() as connection:
        return ann_state.live(connection, 1)


def stored(memory, table):
    with memory._services.database.connection() as connection:
        return connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar()


def assert_ranks_alike(large, exact, **filters):
    for question in QUESTIONS:
        ours, theirs = (memory.user("mei").recall(question, budget=400, **filters) for memory in (large, exact))
        assert ours.degraded is None
        assert ours.hits and [hit.id for hit in ours.hits] == [hit.id for hit in theirs.hits]
        assert [hit.score for hit in ours.hits] == pytest.approx([hit.score for hit in theirs.hits], abs=2e-3)


@pytest.fixture(params=["pgvector", "qdrant"])
def setup(request, tmp_path):
    if request.param == "pgvector":
        return request.getfixturevalue("postgres"), {}
    return request.getfixturevalue("file"), {"qdrant": str(tmp_path / "qdrant")}


@pytest.fixture
def large(opened, setup):
    memory = opened(setup[0], settings={"large_passages": LARGE, **setup[1]})
    fill(memory.user("mei"))
    assert memory.flush() == Backlog(0, 0)
    return memory


@pytest.fixture
def exact(opened, setup):
    """The same store, searched in the process, because it can reach no vector index."""
    memory = opened(setup[0])
    memory._services.vector_indexes.clear()
    return memory


def test_it_ranks_as_exact_search_does(large, exact, monkeypatch):
    assert index_of(large).pack and index_of(exact).pack is None
    assert not index_of(large).postings.segments and not len(index_of(large).vectors.newer)
    for filters in ({}, {"role": "user"}, {"session": "s3"}, {"metadata": {"third": 1}, "since": "2026-05-04"}):
        assert_ranks_alike(large, exact, **filters)
    monkeypatch.setattr(ann, "_EXACTLY", 0)  # by way of the graph
    assert_ranks_alike(large, exact)
    assert_ranks_alike(large, exact, role="assistant")
    wanted = {"OR": [{"third": {"gt": 1}}, {"third": [0]}]}
    assert_ranks_alike(large, exact, metadata=wanted)
    assert {hit.metadata["third"] for hit in large.user("mei").recall(QUESTIONS[0], metadata=wanted).hits} == {0, 2}
    assert large.user("mei").why("note77", "n77").stage == "recalled"


def test_new_messages_are_found_at_once_and_are_paged_in_time(large, exact):
    first = index_of(large).pack
    large.user("mei").add(user("a quince for the walnut harbour", id="quince"))
    assert ids(large.user("mei").recall("quince"))[0] == "quince"
    large.user("mei").retract("n77")
    large.flush()
    assert (index_of(large).pack, len(index_of(large).vectors.newer)) == (first, 1)
    assert_ranks_alike(large, exact)
    fill(large.user("mei"), 40, 200)
    large.flush()
    assert_ranks_alike(large, exact)
    large.flush()
    assert index_of(large).pack not in (None, first) and not len(index_of(large).vectors.newer)
    assert_ranks_alike(large, exact)


def test_erasure_reaches_the_pages_and_the_vector_index(large, exact):
    (copy,), (home, *_), mei = copies(large), large._services.vector_indexes, large.user("mei")
    assert 77 in home.keys(copy.name) >> PART_BITS and stored(large, "pages")
    assert "pending" not in " ".join(mei.forget("n77").notes)
    assert 77 not in home.keys(copy.name) >> PART_BITS and not stored(large, "pages")
    assert "n77" not in ids(mei.recall("note77"))
    large.flush()
    assert index_of(large).pack and copies(large)[0].name == copy.name
    assert_ranks_alike(large, exact, role="user")
    mei.erase()
    assert (len(home.keys(copy.name)), stored(large, "pages"), stored(large, "collections")) == (0, 0, 0)


def test_an_erasure_that_cannot_reach_the_index_says_so_and_is_finished_later(large, exact):
    (copy,), (home, *_) = copies(large), large._services.vector_indexes
    receipt = exact.user("mei").forget("n77")
    assert receipt.scrub == "pending" and "vector index" in " ".join(receipt.notes)
    assert "n77" not in ids(large.user("mei").recall("note77"))
    assert large.sweep().scrub != "pending"
    assert 77 not in home.keys(copy.name) >> PART_BITS


def test_an_erasure_wins_against_vectors_on_their_way(opened, setup, monkeypatch):
    memory = opened(setup[0], settings={"large_passages": LARGE, **setup[1]})
    fill(mei := memory.user("mei"))
    home, receipts = memory._services.vector_indexes[0], []
    add = home.add

    def late(*arguments):
        if not receipts:
            receipts.append(mei.forget("n77"))
        add(*arguments)

    monkeypatch.setattr(home, "add", late)
    assert memory.flush() == Backlog(0, 0)
    assert receipts[0].scrub == "pending"
    keys = home.keys(copies(memory)[0].name) >> PART_BITS
    assert index_of(memory).pack and 76 in keys and 77 not in keys


def test_a_lost_index_costs_only_meaning_and_is_rebuilt(large, exact):
    large._services.vector_indexes[0].drop(copies(large)[0].name)
    found = large.user("mei").recall("note77")
    assert ids(found)[0] == "n77" and "vector index failed" in found.degraded
    large.user("mei").recall("note77")
    assert large.flush() == Backlog(0, 0)
    assert_ranks_alike(large, exact)


def test_reindex_makes_it_anew(large, exact):
    (old,) = copies(large)
    large.reindex(all_vectors=True)
    large.flush()
    assert copies(large)[0].name != old.name and not len(large._services.vector_indexes[0].keys(old.name))
    assert_ranks_alike(large, exact)


def test_a_reader_outlives_the_pages_that_it_opened(large, opened, setup):
    mei, old = large.user("mei"), index_of(large)
    mei.forget("n3")
    read = []
    current = large._services.indexes.current
    large._services.indexes.current = lambda *arguments: current(*arguments) if read else read.append(1) or old
    assert ids(mei.recall("note77"))[0] == "n77"


def test_keywords_alone_need_no_vector_index(opened, store):
    large = opened(store, embedder=None, settings={"large_passages": LARGE})
    fill(large.user("mei"))
    before = [large.user("mei").recall(question) for question in QUESTIONS]
    large.flush()
    assert index_of(large).pack
    assert [large.user("mei").recall(question) for question in QUESTIONS] == before


def test_a_few_long_messages_make_a_large_user_too(opened, postgres):
    memory = opened(postgres, settings={"large_passages": 30})
    memory.user("mei").add(" ".join(message["content"] for message in said(400)))
    memory.flush()
    assert memory.user("mei").recall("note77").hits
    memory.flush()
    assert index_of(memory).pack and "note77" in memory.user("mei").recall("note77").hits[0].text


def test_sqlite_without_qdrant_stays_in_the_process(opened, file):
    memory = opened(file, settings={"large_passages": LARGE})
    fill(memory.user("mei"))
    assert memory.flush() == Backlog(0, 0) and index_of(memory).pack is None


def test_an_archived_user_is_paged_whole(opened, setup, tmp_path, clock):
    memory = opened(setup[0], settings={"large_passages": LARGE, **setup[1]})
    fill(mei := memory.user("mei"))
    memory.flush()
    before = [ids(mei.recall(question)) for question in QUESTIONS]
    assert memory.archive(tmp_path / "cold", days=0).messages
    memory.flush()
    assert index_of(memory).pack and [ids(mei.recall(question)) for question in QUESTIONS] == before


def test_a_restore_gives_up_the_old_collection(opened, file, tmp_path):
    memory = opened(file, settings={"large_passages": LARGE, "qdrant": str(tmp_path / "qdrant")})
    fill(memory.user("mei"))
    memory.flush()
    (old,) = copies(memory)
    memory.backup(tmp_path / "backup.db")
    memory.restore(tmp_path / "backup.db")
    memory.flush()
    assert not len(memory._services.vector_indexes[0].keys(old.name))
    assert index_of(memory).pack and memory.user("mei").recall("note77").degraded is None


def test_qdrant_that_refuses_is_a_failed_job_and_recall_stays_exact(opened, file, api):
    settings = {"large_passages": LARGE, "qdrant": api.url, "job_attempts": 1}
    memory = opened(file, settings=settings)
    fill(memory.user("mei"))
    assert memory.flush().failed == 1
    assert memory.jobs()[0].error.startswith("Qdrant: ")
    assert memory.user("mei").recall("note77").degraded is None


def test_an_index_keeps_its_vectors_exactly(large):
    home, draw = large._services.vector_indexes[0], np.random.default_rng(1)
    keys, vectors = np.arange(50) << PART_BITS | 3, draw.integers(-127, 128, (50, 24)).astype(np.int8)
    home.add("bethink_trial", keys, vectors)
    home.build("bethink_trial")
    found, held = home.fetch("bethink_trial", keys)
    assert (held[found.argsort()] == vectors).all()
    assert home.nearest("bethink_trial", vectors[7].astype(np.float32), 3)[0] == keys[7]
    assert set(home.nearest("bethink_trial", vectors[7].astype(np.float32), 9, keys[20:23])) == set(keys[20:23])
    home.drop("bethink_trial")
    with pytest.raises(VectorIndexError):
        home.fetch("bethink_trial", keys)


@pytest.mark.parametrize("embedder", [HashEmbedder(), None])
def test_a_packed_index_goes_on_from_where_it_was(opened, file, embedder):
    one, other = (opened(file, embedder=embedder) for _ in range(2))
    fill(one.user("mei"), 60)
    one.flush()
    original = index_of(one)
    snapshot.unpack(copy := Index(original.user, original.epoch), snapshot.packed(original))
    other._services.indexes._indexes[copy.user] = copy
    fill(one.user("mei"), 40, 60)
    one.flush()
    assert_ranks_alike(other, one, metadata={"third": 2})
    assert index_of(other) is copy
