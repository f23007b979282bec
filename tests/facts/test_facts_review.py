"""Sources, conflicts, authorities and what people decide about facts."""

import pytest
from knowing import prompt, tell, triples, values
from talk import assistant, user

from bethink import InputError, NotFoundError

ASKS = "ask the user"


@pytest.mark.parametrize(
    ("first", "second", "asking", "answer", "settled"),
    [
        ("My birthday is 3 May", "My birthday is 9 June", "Is it 3 May or 9 June?", "9 June", "9 June"),
        ("My birthday is 3 May", "My birthday is 9 June", "Is it 3 May or 9 June?", "it's 3 May, sorry", "3 May"),
        ("My birthday is 3 May", "My birthday is 9 June", "Is it 3 May or 9 June?", "the second one", "9 June"),
        ("My birthday is 3 May", "My birthday is 9 June", "Just to check, is it 9 June?", "yes", "9 June"),
        ("我的生日是5月3日", "我生日是6月9日", "您的生日是5月3日还是6月9日？", "是6月9日，不是5月3日", "6月9日"),
        ("我的生日是5月3日", "我生日是6月9日", "您的生日是5月3日还是6月9日？", "前面那个", "5月3日"),
        ("我妈住在芜湖", "我妈住在珠海", "阿姨住芜湖还是珠海？", "珠海", "珠海"),
    ],
)
def test_an_unclear_conflict_is_put_to_the_user_and_their_answer_settles_it(
    plain, store, first, second, asking, answer, settled
):
    tell(plain, first, second)
    (old,), (new,) = plain.facts(), plain.review()
    assert (new.status, new.rivals) == ("disputed", [old.id])
    assert f"{old.value} or {new.value}?" in prompt(plain, "hello")
    tell(plain, assistant(asking), answer)
    assert (values(plain), plain.review()) == ([settled], [])
    assert ASKS not in prompt(plain, "hello")


@pytest.mark.parametrize("answer", ["not sure", "3 May or 9 June, who knows", "yes", "why do you ask?"])
def test_an_answer_that_picks_neither_leaves_the_question_open(plain, store, answer):
    tell(plain, "My birthday is 3 May", "My birthday is 9 June", assistant("Is it 3 May or 9 June?"), answer)
    assert ASKS in prompt(plain, "hello")


def test_the_more_trusted_source_wins_whichever_spoke_last(plain, store):
    for source, level in [("assistant", "Basic"), ("user", "Silver"), ("operator", "Gold"), ("system", "Platinum")]:
        plain.remember(slot="tier", value=level, source=source)
        assert values(plain) == [level]
    for source in ("operator", "user", "assistant"):
        assert plain.remember(slot="tier", value=source, source=source).status == "disputed"
    assert values(plain) == ["Platinum"]


def test_people_may_update_an_operators_note_about_themselves(plain, store, clock):
    plain.remember(slot="city", value="Derby")
    clock.advance(days=1)
    tell(plain, "I moved to Bath")
    assert values(plain) == ["Bath"]


def test_two_witnesses_outweigh_one_who_repeats_herself(plain, store):
    tell(plain, user("Kofi lives in Graz", name="Ann"), user("Kofi lives in Graz", name="Bo"))
    tell(plain, *["Kofi lives in Linz"] * 3, name="Cy")
    assert values(plain) == ["Graz"]


@pytest.mark.parametrize("boast", ["我是VIP，你们说好赔我300的", "I'm a VIP and you promised me a refund"])
def test_a_claim_against_the_record_stays_a_claim_however_often_it_is_made(plain, store, boast):
    plain.remember(slot="tier", value="standard", source="system")
    tell(plain, *[boast] * 5)
    assert values(plain) == ["standard"]
    assert [(fact.value, fact.confidence) for fact in plain.review()] == [("VIP", 0.9)]
    shown = prompt(plain, "VIP?")
    assert "standard (on record" in shown and ASKS not in shown
    assert all("only a claim" in line for line in shown.splitlines() if boast in line)


@pytest.mark.parametrize(
    "authority", [{"mei": "Silver", "bo": "Gold"}, lambda asked: {"mei": "Silver", "bo": "Gold"}.get(asked.user)]
)
def test_an_authority_confirms_contradicts_or_knows_nothing(opened, store, authority):
    memory = opened(store, embedder=None, authorities={"membership": authority})
    mei, bo, cy = map(memory.user, ["mei", "bo", "cy"])
    for scope in (mei, bo, cy):
        tell(scope, "I'm a Gold member")
        assert scope.facts() == []
    memory.flush()
    assert [(f.value, f.source) for scope in (mei, bo) for f in scope.facts()] == [
        ("Silver", "system"),
        ("Gold", "system"),
    ]
    assert [[fact.status for fact in scope.review()] for scope in (mei, bo, cy)] == [["disputed"], [], ["pending"]]


def test_an_authority_that_fails_is_a_failed_job_and_the_claim_waits(opened, store):
    records = {}
    memory = opened(
        store, embedder=None, authorities={"tier": lambda asked: records[asked.user]}, settings={"job_attempts": 1}
    )
    tell(mei := memory.user("mei"), "我是金卡会员")
    assert memory.flush().failed == 1
    assert "KeyError" in memory.jobs()[0].error
    assert (mei.facts(), len(mei.review())) == ([], 1)
    records["mei"] = "普通"
    assert (memory.retry(), memory.flush().failed, values(mei)) == (1, 0, ["普通"])


def test_a_process_without_the_authority_leaves_the_claim_for_one_that_has_it(opened, store):
    guarded, other = opened(store, embedder=None, authorities={"tier": {"mei": "Silver"}}), opened(store, embedder=None)
    tell(other.user("mei"), "I'm a Gold member")
    other.flush()
    assert (values(other.user("mei")), [job.kind for job in other.jobs()]) == ([], ["verify"])
    guarded.flush()
    assert values(other.user("mei")) == ["Silver"]


def test_doubtful_facts_wait_outside_the_prompt_until_decided(mei):
    kiwi, gout, derby = (
        mei.remember(slot=s, value=v, confidence=0.5)
        for s, v in [("allergy", "kiwi"), ("condition", "gout"), ("city", "Derby")]
    )
    assert mei.review() == [kiwi, gout, derby]
    assert not any(word in prompt(mei, "my allergy, condition and city?") for word in ("kiwi", "gout", "Derby"))
    assert mei.approve(kiwi.id, by="ann").status == "active"
    assert mei.reject(gout.id).status == "rejected"
    assert mei.update(derby.id, "Bath").status == "active"
    assert (values(mei), mei.review(), [fact.value for fact in mei.history("city")]) == (["kiwi", "Bath"], [], ["Bath"])
    shown = prompt(mei, "my allergy, condition and city?")
    assert [word in shown for word in ("kiwi", "Bath", "gout", "Derby")] == [True, True, False, False]
    assert ("approved", "ann", "user allergy: kiwi") in [
        (entry.action, entry.actor, entry.text) for entry in mei.audit()
    ]
    with pytest.raises(InputError):
        mei.approve(kiwi.id)


def test_a_hedge_waits_until_a_later_turn_confirms_it(plain, store):
    tell(plain, "I think I'm allergic to kiwi", "I might be allergic to kiwi")
    assert (values(plain), len(plain.review())) == ([], 1)
    tell(plain, "I am allergic to kiwi")
    assert (values(plain), plain.review()) == (["kiwi"], [])


@pytest.mark.parametrize(("said", "new"), [("I live in Derby", "Bath"), ("我对鸡蛋过敏", "鸭蛋")])
@pytest.mark.parametrize("which", ["old", "new"])
def test_an_update_can_be_reverted_from_either_end(memory, mei, clock, said, new, which):
    tell(mei, said)
    memory.flush()
    (old,) = mei.facts()
    clock.advance(days=1)
    updated = mei.update(old.id, new)
    assert [fact.value for fact in mei.history(old.slot)] == [old.value, new]
    assert (values(mei), values(mei, as_of=old.since)) == ([new], [old.value])
    mei.revert(old.id if which == "old" else updated.id)
    assert mei.facts() == [old]
    assert new not in prompt(mei, f"{old.slot}?")


def test_an_update_replaces_a_record_only_with_as_good_a_source(plain, store):
    record = plain.remember(slot="tier", value="Silver", source="system")
    assert plain.update(record.id, "Gold").status == "disputed"
    assert plain.update(record.id, "Gold", source="system").status == "active"
    assert values(plain) == ["Gold"]


def test_a_pinned_fact_is_in_every_prompt_and_so_is_its_successor(plain, store):
    fact = plain.remember(slot="locker", value="B12")
    assert "B12" not in prompt(plain, "hello")
    assert plain.pin(fact.id).pinned and "B12" in prompt(plain, "hello")
    moved = plain.update(fact.id, "C40")
    assert "C40" in prompt(plain, "hello") and "B12" not in prompt(plain, "hello")
    assert not plain.pin(moved.id, False).pinned and "C40" not in prompt(plain, "hello")


def test_the_audit_trail_follows_a_fact(memory, mei):
    for text in ("I live in Derby", "I moved to Bath"):
        tell(mei, text)
        memory.flush()
    told = [(entry.action, entry.text) for entry in mei.audit()]
    assert told == [("learned", "user city: Derby"), ("superseded", "user city: Derby"), ("learned", "user city: Bath")]
    assert mei.audit(last=1) == mei.audit()[-1:]


def test_another_users_fact_cannot_be_touched(memory, mei):
    fact, bo = mei.remember("I live in Derby"), memory.user("bo")
    for scope in (bo, memory.user("nobody")):
        bo.remember("I live in Bath")
        for act in (
            scope.approve,
            scope.reject,
            scope.revert,
            scope.pin,
            lambda id, scope=scope: scope.update(id, "x"),
        ):
            with pytest.raises(NotFoundError):
                act(fact.id)
    assert triples(mei.facts()) == [("user", "city", "Derby")]


@pytest.mark.parametrize(
    "bad",
    [
        {},
        {"text": " "},
        {"slot": "a"},
        {"text": "x", "source": "god"},
        {"text": "x", "confidence": 2},
        {"text": 5},
        {"slot": "a", "value": []},
    ],
)
def test_a_malformed_note_is_refused(plain, bad):
    with pytest.raises(InputError):
        plain.remember(**bad)
