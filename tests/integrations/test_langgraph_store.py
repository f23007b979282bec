import asyncio
import random
from datetime import datetime
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from bethink import InputError
from bethink.integrations.langgraph import BethinkStore
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow

MEI, ANA = ("notes", "mei"), ("notes", "ana")
LABELS = ["mei", "me", "ana", "a/b", "%", "_", "笔记"]
FILTERS = [
    None,
    {"n": {"$gte": 2, "$lt": 4}},
    {"n": {"$ne": 1}, "tag": "b"},
    {"n": {"$gt": "1"}},
    {"n": {"$lte": 0.5}},
    {"deep": {"tags": ["a", {"$eq": "b"}]}},
    {"absent": None},
    {"odd": "5%!_键\\"},
]


@pytest.fixture
def kept(memory):
    return BethinkStore(memory, user_at=1)


def held(items):
    return sorted(((item.namespace, item.key, item.value) for item in items if item), key=repr)


@pytest.mark.parametrize("seed", range(2))
def test_it_agrees_with_langgraphs_own_store(kept, seed):
    chance, theirs, found = random.Random(seed), InMemoryStore(), 0

    def labels(least, most, among=LABELS):
        return tuple(chance.choice(among[:2] if at == 0 else among) for at in range(chance.randint(least, most)))

    def op():
        namespace, key, tags = labels(2, 3, LABELS[:4]), chance.choice("ab键"), chance.choices("ab", k=2)
        value = {
            "n": chance.randrange(5),
            "tag": tags[0],
            "odd": chance.choice(["5%!_键\\", "5"]),
            "deep": {"tags": tags},
        }
        put = PutOp(chance.choice([namespace, labels(2, 4)]), key, value)
        return chance.choice([put, put, PutOp(namespace, key, None), GetOp(namespace, key)])

    for _ in range(120):
        ops = [op() for _ in range(chance.randint(1, 4))]
        assert held(kept.batch(ops)) == held(theirs.batch(ops))
        prefix, options = labels(0, 3), {"filter": chance.choice(FILTERS), "limit": 1000}
        mine = kept.search(prefix, **options)
        assert held(mine) == held(theirs.search(prefix, **options)) == held(kept.search(prefix, query="b", **options))
        assert kept.search(prefix, **options | {"limit": 3, "offset": 2}) == mine[2:5]
        found += len(mine)
        # Theirs goes on listing a namespace that is empty, or was only ever read.
        for namespace in [namespace for namespace, items in theirs._data.items() if not items]:
            del theirs._data[namespace]
        wild = ["*", *LABELS]
        listing = {"prefix": labels(0, 2, wild), "suffix": labels(0, 1, wild), "max_depth": chance.choice([None, 1, 2])}
        listing |= {"limit": chance.choice([3, 100]), "offset": chance.randrange(2)}
        assert kept.list_namespaces(**listing) == theirs.list_namespaces(**listing)
    assert found > 500


def test_values_come_back_exactly_or_are_refused(kept, clock):
    value = {"z": "4111 1111 1111 1111", "a": ["\0\ud800", 2**80, 0.1, -0.0, None, True, {}], "id": "", "名": "é"}
    kept.put(MEI, "k", value)
    assert repr(kept.get(MEI, "k").value) == repr(value)
    for bad in ({"at": datetime.min}, {"pair": (1, 2)}, {1: "one"}, {"n": float("nan")}):  # noqa: DTZ901
        with pytest.raises(InputError, match="value"):
            kept.batch([PutOp(MEI, "other", {}), PutOp(MEI, "k", bad)])
    for namespace, key, why in [(("notes",), "k", "names no user"), (MEI, "\0", "key"), (MEI, "键" * 400, "key")]:
        with pytest.raises(InputError, match=why):
            kept.put(namespace, key, {})
    with pytest.raises(InputError, match="operators"):
        kept.search(MEI, filter={"n": {"$like": 1}})
    began = clock()
    clock.advance(minutes=1)
    kept.put(MEI, "k", {})
    assert [(item.value, item.created_at, item.updated_at) for item in kept.search(())] == [({}, began, clock())]


@pytest.mark.parametrize("embedder", [None, HashEmbedder(synonyms={"puppy": "dog"})])
def test_a_query_ranks_by_words_and_meaning(opened, file, embedder):
    kept = BethinkStore(opened(file, embedder=embedder), user_at=1)
    kept.put(MEI, "pet", {"text": "has a puppy named Biscuit", "kind": "home"})
    kept.put(MEI, "food", {"text": "对芒果过敏", "kind": "health"})
    kept.put(MEI, "unread", {"text": "Biscuit"}, index=False)
    kept.put(MEI, "titled", {"title": "Taxes", "body": "Biscuit Biscuit"}, index=["title"])
    kept.put(ANA, "hers", {"text": "Biscuit dog 芒果"})
    found = kept.search(MEI, query="Who is Biscuit?")
    assert (found[0].key, found[-1].key, found[-1].score) == ("pet", "unread", None) and 0 < found[0].score <= 1
    assert [kept.search(MEI, query=query, limit=1)[0].key for query in ("芒果", "tax")] == ["food", "titled"]
    assert [item.key for item in kept.search(MEI, query="Biscuit", filter={"kind": "health"})] == ["food"]
    assert (kept.search(MEI, query="dog")[0].key == "pet") == bool(embedder)
    assert len(kept.search(MEI, query="?")) == 4
    other = BethinkStore(opened(file, embedder=HashEmbedder("other", 32)), user_at=1)
    assert other.search(MEI, query="Biscuit")[0].key == "pet"


def test_items_are_embedded_again_once_after_a_change_of_embedder(opened, store):
    old = BethinkStore(opened(store, embedder=None), user_at=1)
    old.put(MEI, "bills", {"text": "pays rent monthly"})
    old.put(MEI, "pet", {"text": "has a puppy"})
    old.put(MEI, "walk", {"title": "sedan", "body": "kept from the embedder"}, index=["title"])
    embedder = HashEmbedder(synonyms={"puppy": "dog", "sedan": "car"})
    new = BethinkStore(opened(store, embedder=embedder), user_at=1)
    assert [new.search(MEI, query=query)[0].key for query in ("dog", "car")] == ["pet", "walk"]
    embedded = sorted(text for call in embedder.calls for text in call)
    assert embedded == ["car", "dog", "sedan", "text: has a puppy", "text: pays rent monthly"]


def test_a_ttl_is_in_minutes_and_a_read_renews_it(memory, clock):
    kept = BethinkStore(memory, user_at=1, ttl={"default_ttl": 10})
    for key in ("read", "peeked"):
        kept.put(MEI, key, {})
    kept.put(ANA, "lasting", {}, ttl=None)
    clock.advance(minutes=6)
    assert kept.get(MEI, "read") and kept.get(MEI, "peeked", refresh_ttl=False)
    clock.advance(minutes=6)
    assert [item.key for item in kept.search(MEI)] == ["read"] and kept.get(MEI, "peeked") is None
    clock.advance(minutes=10)
    assert kept.list_namespaces() == [ANA]
    assert [memory.sweep(dry_run=dry).counts for dry in (True, False, False)] == [{"items": 2}, {"items": 2}, {}]


def test_erasure_reaches_it(kept, memory, store, file):
    shop = BethinkStore(memory, user_at=1, tenant="shop")
    for where, namespace in [(kept, MEI), (kept, ANA), (shop, MEI)]:
        where.put(namespace, "locker", {"code": ["密码 zebra-4471" if where is kept and namespace == MEI else "other"]})
        where.put(namespace, "city", {"name": f"Porto of {namespace[1]} {where is shop}"})
    mei = memory.user("mei")
    assert mei.erase(session="mon").counts == mei.erase(since="2030-01-01").counts == {}
    assert memory.user("mei", namespace="math").erase().counts == mei.erase(containing="Lisbon").counts == {}
    assert mei.erase(dry_run=True).counts == {"items": 2}
    assert mei.erase(containing="密码").counts == mei.erase().counts == {"items": 1}
    assert (kept.list_namespaces(), len(shop.search(()))) == ([ANA], 2)
    if store == file:
        left = b"".join(path.read_bytes() for path in file.parent.iterdir())
        assert b"zebra" not in left and b"of mei False" not in left and b"of ana False" in left
    assert memory.erase(tenant="shop").counts["items"] == 2
    kept.delete(("notes", "nobody"), "k")
    assert memory.users() == ["ana"]


def test_a_graph_uses_it(kept):
    class State(TypedDict):
        count: int

    async def count(state, *, store):
        await store.aput(MEI, str(len(await store.asearch(MEI))), {})
        return {"count": len(await store.asearch(MEI))}

    graph = StateGraph(State).add_node(count).add_edge(START, "count").compile(store=kept)
    assert [asyncio.run(graph.ainvoke({"count": 0}))["count"] for _ in range(2)] == [1, 2]
