from datetime import timedelta

import pytest
from jobs.test_jobs import eventually
from knowing import values
from talk import assistant, contents, ids, small_talk, text_of, user

from bethink import InputError, NotFoundError
from retention.test_erasing import everything, kept_in, on_disk


def test_an_expired_record_is_gone_at_once_and_then_swept(memory, mei, clock, tmp_path):
    mei.add([user("I live in Zanzibar", id="brief"), assistant("Zanzibar is far")], session="a", ttl="1h")
    mei.remember("The Zanzibar code is 4471", ttl=timedelta(hours=1), pin=True)
    mei.add("I am allergic to kiwi", session="a")
    memory.flush()
    clock.advance(minutes=59)
    assert "4471" in everything(mei, "Where do I live, and what code?")
    clock.advance(minutes=2)
    assert "Zanzibar" not in everything(mei, "Where do I live, and what code?")
    assert "Zanzibar" not in mei.recall("Zanzibar", now="2026-06-15T12:00Z").text
    assert mei.why("Zanzibar", "brief").stage == "not stored"
    assert memory.sweep(dry_run=True).messages == memory.sweep().messages == 3
    assert memory.sweep().counts == {}
    assert not on_disk(tmp_path, "Zanzibar")
    assert [fact.value for fact in mei.facts()] == ["kiwi"]
    assert "kiwi" in repr(mei.summaries())


def test_the_background_sweeps(opened, store, clock):
    opened(store, settings={"background": True, "sweep_seconds": 0.05}).user("mei").add("Zanzibar", ttl=60)
    clock.advance(minutes=2)
    eventually(lambda: not kept_in(store, "Zanzibar"))


def test_live_matches_come_back_past_many_expired_ones(plain, store, clock):
    plain.add([user(f"quince jelly recipe {number}") for number in range(3000)], ttl=60)
    plain.add([user(f"a quince {word}", id=word) for word in "abcdef"], session="live")
    assert plain.recall("quince jelly recipe").hits
    clock.advance(minutes=2)
    assert sorted(ids(plain.recall("quince jelly recipe"))) == list("abcdef")


def test_a_namespace_has_a_ttl_for_what_it_holds_and_will_hold(memory, mei, clock):
    scratch = memory.user("mei", namespace="scratch")
    scratch.add("before"), mei.add("outside"), scratch.add("sooner", ttl="1h")
    assert scratch.expire("1d", dry_run=True).messages == scratch.expire("1d").messages == 2
    memory.user("mei", namespace="scratch/deep").remember("a note")
    memory.user("mei", namespace="scratchy").add("beside")
    clock.advance(hours=2)
    scratch.add("after")
    assert contents(scratch) == ["before", "after"]
    clock.advance(hours=23)
    assert (contents(mei), mei.facts()) == (["outside", "beside", "after"], [])
    scratch.expire(None)
    scratch.add("lasting")
    clock.advance(days=9)
    assert contents(scratch) == ["after", "lasting"]


@pytest.mark.parametrize("by_setting", [False, True])
@pytest.mark.parametrize("layer", ["facts", "cases", "summaries"])
def test_a_layer_has_a_ttl_of_its_own(opened, store, clock, layer, by_setting):
    memory = opened(store, settings={"ttl": {layer: "2h"} if by_setting else {}})
    scope = memory.user("mei")
    scope.add([user("I live in Leeds"), user("My payment keeps failing with an error"), *small_talk(6)])
    memory.flush()
    if not by_setting:
        assert scope.expire("2h", layer=layer).counts == {layer: 1}
    clock.advance(hours=3)
    for _ in range(2):
        assert [name for name in ("messages", "facts", "cases", "summaries") if not getattr(scope, name)()] == [layer]
        memory.sweep()


def test_one_record_is_given_a_ttl_later(mei, clock):
    mei.add([user("I live in Leeds", id="home"), user("I am allergic to kiwi")])
    mei.expire("1h", id="home"), mei.expire("2h", id=mei.facts(slot="allergy")[0].id)
    clock.advance(minutes=90)
    assert [fact.value for fact in mei.facts()] == ["kiwi"]
    clock.advance(hours=1)
    assert (mei.facts(), contents(mei)) == ([], ["I am allergic to kiwi"])


@pytest.mark.parametrize("ttl", [0, -5, "soon", True, float("nan"), 1e30])
def test_a_bad_ttl_is_named(plain, ttl):
    with pytest.raises(InputError, match="ttl"):
        plain.add("hello", ttl=ttl)


def test_nothing_expires_by_default_and_decay_only_lowers_the_rank(opened, store, clock):
    scope = opened(store, embedder=None, settings={"recency_boost": 1}).user("mei")
    scope.add(user("The quince jelly recipe needs lemon", id="old"), session="a")
    clock.advance(days=3650)
    scope.add(user("The quince jelly recipe needs sugar, or honey", id="new"), session="b")
    decaying = opened(store, embedder=None, settings={"decay_days": 30, "recency_boost": 1})
    decaying.sweep()
    assert ids(scope.recall("quince jelly recipe")) == ["old", "new"]
    assert ids(decaying.user("mei").recall("quince jelly recipe")) == ["new", "old"]


@pytest.fixture
def pupil(memory, mei):
    mei.add("My name is Mia")
    for namespace in ("math/fractions", "math/fractions/adding", "math/fractions2", "math/geometry"):
        scope = memory.user("mei", namespace=namespace)
        scope.add([user(f"I finished the lesson on {namespace}"), *small_talk(6)], session="lesson")
        scope.remember(slot="progress", value=namespace)
    return mei


def test_a_reset_hides_one_subtree_and_can_be_undone(memory, pupil):
    before = pupil.messages(), pupil.facts(), pupil.summaries()
    assert pupil.reset("math/fractions", dry_run=True).counts == {"messages": 28, "facts": 4}
    receipt = pupil.reset("math/fractions")
    assert values(pupil) == ["Mia", "math/fractions2", "math/geometry"]
    assert {hit.namespace for hit in pupil.recall("finished lesson").hits} >= {"math/fractions2", "math/geometry"}
    prompt = text_of(
        memory.user("mei", namespace="math/fractions").context("Which lesson did I finish?", session="lesson")
    )
    assert ("Mia" in prompt, "lesson on" in prompt, "progress" in prompt) == (True, False, False)
    assert pupil.undo(receipt, dry_run=True).messages == pupil.undo(receipt).messages == 28
    assert (pupil.messages(), pupil.facts()) == before[:2]
    assert [s.last for s in pupil.summaries()] == [s.last for s in before[2]]
    with pytest.raises(NotFoundError):
        pupil.undo(receipt)


def test_a_reset_is_final_after_an_erase_or_its_time(memory, pupil, clock):
    fractions, geometry = pupil.reset("math/fractions"), pupil.reset("math/geometry")
    assert geometry.undo_until == clock() + timedelta(days=7)
    with pytest.raises(NotFoundError):
        memory.user("mei", namespace="art").undo(geometry)
    assert memory.user("mei", namespace="math/fractions").erase().messages == 28
    with pytest.raises(NotFoundError, match="erased"):
        pupil.undo(fractions)
    clock.advance(days=8)
    with pytest.raises(NotFoundError):
        pupil.undo(geometry)
    assert memory.sweep().messages == 14


def test_a_scope_resets_only_within_itself(memory, pupil):
    for namespace in ("math/geometry", None, ""):
        with pytest.raises(InputError):
            memory.user("mei", namespace="math/fractions").reset(namespace)
