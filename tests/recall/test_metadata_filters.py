from datetime import date

import pytest

from bethink import Memory
from bethink.errors import InputError

STORED = {
    "a": {"tags": ["garden", "手工"], "stars": 4, "author": {"name": "Ann"}},
    "b": {"tags": "garden", "stars": 4.0, "done": True},
    "c": {"tags": [], "stars": [1, 5], "done": None, "author": [{"name": "Ann"}, {"name": "Bo"}]},
}


@pytest.fixture
def ann(store):
    with Memory(store, embedder=None) as memory:
        ann = memory.user("ann")
        for id, metadata in STORED.items():
            ann.add({"role": "user", "content": f"plum tree {id}7", "id": id, "metadata": metadata}, session=id)
        yield ann


def test_a_plain_value_matches_itself_a_member_of_a_list_or_a_nested_value(ann):
    for wanted, expected in [
        ({"tags": "garden"}, "ab"),
        ({"tags": "手工"}, "a"),
        ({"tags": "gard"}, ""),
        ({"stars": 4}, "ab"),
        ({"stars": 5.0}, "c"),
        ({"done": True}, "b"),
        ({"done": 1}, ""),
        ({"done": None}, "c"),
        ({"author.name": "Ann"}, "ac"),
        ({"author.name": "Ann", "tags": "garden"}, "a"),
    ]:
        hits = ann.recall("plum tree", metadata=wanted).hits
        assert "".join(sorted(hit.session for hit in hits)) == expected, wanted


def test_a_shape_that_is_not_supported_is_refused(ann):
    for wanted, cause in [
        ({"stars": {"$gt": 3}}, "'stars'.*operators"),
        ({"author": {"name": "Ann"}}, "dots"),
        ({"tags": ["garden", "手工"]}, "'tags'.*list"),
        ({"OR": [{"stars": 4}, {"stars": 5}]}, "'OR'.*conditions"),
        ({"day": date(2026, 1, 1)}, "'day'.*must be text"),
        ({"stars": float("nan")}, "finite"),
        ({4: "stars"}, "key must be text"),
        ("stars=4", "must be a dict"),
    ]:
        with pytest.raises(InputError, match=cause):
            ann.recall("plum tree", metadata=wanted)
        with pytest.raises(InputError, match=cause):
            ann.context("plum tree", filters={"metadata": wanted})
