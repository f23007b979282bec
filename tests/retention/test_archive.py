import json
import uuid

import numpy as np
import pytest
from talk import chatter, contents, ids, small_talk, text_of, user

from bethink import ArchiveError, InputError
from bethink.store import object_store
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow

QUESTIONS = [chatter(f"question {number}", 4) for number in range(8)]


@pytest.fixture(params=["folder", "bucket"])
def shelf(request, tmp_path, monkeypatch):
    """A location, and a function that returns the bytes of each file there."""
    if request.param == "folder":
        return tmp_path / "cold", lambda: [path.read_bytes() for path in tmp_path.glob("cold/*")]
    from obstore.store import S3Store

    for name, value in (request.getfixturevalue("seaweed") | {"allow_http": "true"}).items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    bucket = S3Store.from_url(url := f"s3://cold/{uuid.uuid4().hex}")
    return url, lambda: [bytes(bucket.get(item["path"]).bytes()) for item in bucket.list().collect()]


def answers(scope):
    recalls = [scope.recall(question) for question in QUESTIONS]
    hits = [[(hit.id, hit.text) for hit in found.hits] for found in recalls]
    return hits, [found.text for found in recalls], scope.messages(), scope.facts(), scope.summaries()


def fill(scope):
    scope.add([*small_talk(100), user("I live in Zanzibar", id="home"), user(chatter("long", 600))], session="old")


def test_archived_messages_are_recalled_the_same_and_can_be_erased(opened, store, shelf, clock):
    from bethink.store.parquet import decoded

    location, files = shelf
    memory = opened(store)
    scope = memory.user("mei")
    fill(scope)
    clock.advance(days=31)
    scope.add(small_talk(3, seed=9), session="new")
    memory.flush()
    before = answers(scope)
    assert (memory.archive(location, dry_run=True).messages, files()) == (202, [])
    assert memory.archive(location).messages == 202
    assert memory.archive(location).messages == 0
    embedder = HashEmbedder()
    later = opened(store, embedder=embedder)
    later.user("mei").preload()
    assert answers(scope) == answers(later.user("mei")) == before
    assert chatter("0 99 assistant") in text_of(scope.context("And then?", session="old"))
    later.flush()
    assert max(map(len, embedder.calls)) == 1
    assert "Zanzibar" in repr(decoded(*files()))
    assert scope.forget("home").counts["archived"] == 1
    assert (files(), len(later.user("mei").messages()), later.user("mei").recall("violin").pending) == ([], 207, 0)
    assert memory.archive(location, days=0).messages == 207
    assert "Zanzibar" not in repr(decoded(*files()))
    scope.erase()
    assert files() == []


def test_a_message_in_use_stays(opened, store, clock, tmp_path):
    memory = opened(store, settings={"archive": str(tmp_path / "cold")})
    fill(scope := memory.user("mei"))
    clock.advance(days=20)
    assert "home" in ids(scope.context("Is Zanzibar where I live?", session="new").report)
    memory.flush()
    clock.advance(days=20)
    assert memory.archive().messages == 201


def test_the_archive_is_far_smaller_than_json(opened, file, tmp_path):
    embedder = HashEmbedder(dimensions=384)
    memory = opened(file, embedder=embedder)
    fill(scope := memory.user("mei"))
    texts = contents(scope)
    as_json = json.dumps(
        [
            [text, np.round(v, 6).tolist()]
            for text, v in zip(texts, embedder.embed(texts).astype(float) / 50, strict=True)
        ]
    )
    assert memory.archive(tmp_path / "cold", days=0).counts["bytes"] < 0.22 * len(as_json)


def test_nothing_leaves_until_its_copy_is_verified(opened, store, tmp_path, monkeypatch):
    memory = opened(store)
    fill(scope := memory.user("mei"))
    memory.flush()
    before, put = answers(scope), object_store.Folder.put
    monkeypatch.setattr(object_store.Folder, "put", lambda self, name, data: put(self, name, data[:-9]))
    with pytest.raises(ArchiveError, match="other bytes"):
        memory.archive(tmp_path / "cold", days=0)
    assert (answers(opened(store).user("mei")), list(tmp_path.glob("cold/*"))) == (before, [])


def test_an_erasure_during_the_upload_wins(opened, store, tmp_path, monkeypatch):
    memory = opened(store)
    fill(scope := memory.user("mei"))
    put = object_store.Folder.put
    monkeypatch.setattr(
        object_store.Folder, "put", lambda *given: (opened(store).user("mei").forget("home"), put(*given))
    )
    assert memory.archive(tmp_path / "cold", days=0).messages == 0
    assert (list(tmp_path.glob("cold/*")), len(scope.messages())) == ([], 201)


def test_recall_goes_on_while_the_archive_is_away(opened, store, tmp_path):
    memory = opened(store)
    fill(scope := memory.user("mei"))
    memory.archive(tmp_path / "cold", days=0)
    scope.add(user("A violin is on its way", id="hot"), session="old")
    (tmp_path / "cold").rename(tmp_path / "away")
    later = opened(store).user("mei")
    found = later.recall("violin")
    assert (ids(found), "archive" in found.degraded) == (["hot"], True)
    assert "violin" in text_of(later.context("What is on its way?", session="old"))
    with pytest.raises(ArchiveError):
        later.forget("home")
    assert later.erase().scrub == "pending"
    (tmp_path / "away").rename(tmp_path / "cold")
    memory.flush()
    assert not list(tmp_path.glob("cold/*"))


def test_another_embedder_reaches_archived_messages(opened, store, tmp_path):
    memory = opened(store)
    memory.user("mei").add(user("a puppy", id="pup"))
    memory.archive(tmp_path / "cold", days=0)
    other = opened(store, embedder=HashEmbedder("other", synonyms={"puppy": "dog"}))
    other.flush()
    assert ids(other.user("mei").recall("dog")) == ["pup"]


@pytest.mark.parametrize("location", [None, "", "ftp://127.0.0.1/x"])
def test_a_bad_location_is_named(opened, file, location):
    with pytest.raises(InputError, match="archive"):
        opened(file).archive(location)
