"""A store keeps the former default embedder until its owner moves it."""

import pytest
from talk import user

from bethink import Memory
from bethink.hosting import default_embedder_of
from bethink.models.embedders import DEFAULT_EMBEDDER, FORMER_EMBEDDER
from bethink.serve.backend import Backend
from bethink.serve.config import Config
from bethink.testing import HashEmbedder


def stand_in(name):
    return HashEmbedder(name, dimensions=384)


@pytest.fixture
def former(opened, store):
    """A store whose one user is in the space of the former default."""
    with opened(store, embedder=stand_in(FORMER_EMBEDDER)) as memory:
        memory.user("mei").add(user("The ladder is behind the shed."))
        memory.flush()
    return store


def test_a_new_store_gets_the_default(store):
    assert default_embedder_of(store) == DEFAULT_EMBEDDER


def test_only_a_reindex_moves_a_store(opened, former):
    with opened(former, embedder=stand_in(DEFAULT_EMBEDDER)) as memory:
        memory.user("mei").recall("ladder")
        memory.user("bo").add(user("Hello there."))
        assert default_embedder_of(former) == FORMER_EMBEDDER
        memory.reindex()
    assert default_embedder_of(former) == DEFAULT_EMBEDDER


def test_a_write_with_no_embedder_does_not_move_it(opened, former):
    opened(former, embedder=None).user("mei").add(user("The rake is there too."))
    assert default_embedder_of(former) == FORMER_EMBEDDER


@pytest.mark.parametrize("store", ["file"], indirect=True)
def test_a_restored_backup_keeps_its_embedder(opened, former, tmp_path):
    opened(former, embedder=None).backup(tmp_path / "backup.db")
    with Memory(tmp_path / "new.db", settings={"background": False}) as memory:
        memory.restore(tmp_path / "backup.db")
    assert default_embedder_of(tmp_path / "new.db") == FORMER_EMBEDDER


@pytest.mark.slow
def test_the_real_models(run, opened, file, monkeypatch):
    def in_use(memory):
        return next(check.detail for check in memory.doctor() if check.name == "embedder").split()[0]

    monkeypatch.delenv("BETHINK_EMBEDDER")
    with opened(file, embedder=FORMER_EMBEDDER) as memory:
        memory.user("me").add(user("My bicycle has a puncture.", id="bike"))
        memory.flush()
    with Memory(file) as memory:
        assert in_use(memory) == FORMER_EMBEDDER
        assert memory.reindex().queued == 0
    backend = Backend(Config(db=str(file)))
    assert in_use(backend.memory) == FORMER_EMBEDDER
    backend.close()
    assert f"bethink reindex --embedder {DEFAULT_EMBEDDER}" in " ".join(run("doctor").split())

    assert run("reindex", "--embedder", DEFAULT_EMBEDDER, "--json")["queued"] == 1
    with Memory(file) as memory:
        assert in_use(memory) == DEFAULT_EMBEDDER
        assert memory.reindex().queued == 0
        assert memory.user("me").recall("自行车爆胎").hits[0].message_id == "bike"
