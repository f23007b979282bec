import bpe_openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from talk import assistant, chatter, ids, small_talk, system, user

from bethink import InputError
from bethink.testing import HashEmbedder

CL100K = bpe_openai.get_encoding("cl100k_base")


@pytest.mark.parametrize("query", ["退款", "猫", "qx-20931", "ＱＸ－２０９３１", "訂單", "QX20931", "20931"])
def test_keywords_find_chinese_and_ids(plain, store, query):
    plain.add(user("给订单QX-20931申请退款，家里有猫", id="a"), session="1")
    plain.add(user("明天可能下雨"), session="2")
    assert ids(plain.recall(query)) == ["a"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_exact_id_outranks_its_neighbour_with_vectors_on(real, store, order):
    scope = real.user("mei")
    for number in ["20931", "20937"][::order]:
        scope.add(user(f"给订单QX-{number}申请退款", id=number), session=number)
    real.flush()
    for number in ("20931", "20937"):
        assert ids(scope.recall(f"qx-{number} 的退款现在怎么样了"))[0] == number


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Моя кошка любит рыбу", "кошка"),
        ("私はラーメンが好きです", "ラーメン"),
        ("저는 부산에 살아요", "부산"),
        ("ฉันชอบกินมะม่วง", "มะม่วง"),
        ("मुझे किताबें पसंद हैं", "किताबें"),
        ("أسكن في القاهرة", "القاهرة"),
        ("We met at the café", "CAFE"),
        ("I write C++ daily", "c++"),
        ("I bought two kayaks", "buy kayak"),
        ("mail me at lin@example.org", "lin@example.org"),
        ("my mascot is 🦊", "🦊"),
    ],
)
def test_other_scripts_and_forms_are_searchable(plain, store, text, query):
    plain.add(user(text, id="a"), session="1")
    plain.add(user("I write C sometimes, in a cabin"), session="2")
    assert ids(plain.recall(query))[0] == "a"


def test_every_part_of_a_long_message_is_findable(mei):
    sentences = [f"{chatter(number)} Marker w{number}x stands here." for number in range(150)]
    mei.add(assistant(" ".join(sentences), id="long"))
    for number in (0, 77, 149):
        found = mei.recall(f"w{number}x", budget=200)
        assert (found.hits[0].message_id, found.hits[0].kind) == ("long", "passage")
        assert f"Marker w{number}x stands here." in found.text
    assert [hit.text for hit in mei.recall("w77x", budget=9000, kind="message").hits] == [" ".join(sentences)]


def test_filters(memory, mei):
    mei.add(user("kiwi one", id="1", at="2026-01-01", metadata={"lang": "en", "n": 1}), session="a")
    mei.add([system("kiwi rules") | {"id": "0"}, assistant("kiwi two", id="2", at="2026-02-01")], session="b")
    for id, namespace in (("3", "math/fractions"), ("4", "math/fractions2")):
        memory.user("mei", namespace=namespace).add(user(f"kiwi n{id}", id=id, metadata={"n": "1"}), session="a")
    for filters, expected in [
        ({}, "1234"),
        ({"session": "a"}, "134"),
        ({"session": ["b", "c"]}, "2"),
        ({"session": []}, ""),
        ({"role": "assistant"}, "2"),
        ({"role": "system"}, "0"),
        ({"since": "2026-01-15", "until": "2026-02-02"}, "2"),
        ({"until": "2026-02-01"}, "1"),
        ({"namespace": "math"}, "34"),
        ({"namespace": "math/fractions"}, "3"),
        ({"metadata": {"n": 1}}, "1"),
        ({"metadata": {"n": 1, "lang": "zh"}}, ""),
        ({"kind": "passage"}, ""),
    ]:
        assert "".join(sorted(ids(mei.recall("kiwi", **filters)))) == expected, filters
    assert ids(memory.user("mei", namespace="math/fractions").recall("kiwi", namespace="math")) == ["3"]
    with pytest.raises(InputError, match="unknown role"):
        mei.recall("kiwi", role="users")


def test_weak_live_matches_survive_thousands_that_are_filtered_out(memory, mei):
    mei.add([user(f"refund for the broken lamp {number}") for number in range(3000)], session="old")
    mei.add([user(f"{chatter(number)} lamp", id=f"live{number}") for number in range(6)], session="new")
    memory.flush()
    assert sorted(ids(mei.recall("refund for the broken lamp", session="new"))) == [f"live{n}" for n in range(6)]


def test_copies_are_shown_once_and_do_not_crowd_out_the_rest(plain, store):
    plain.add([user("Where is my parcel?" + "!" * (number % 3)) for number in range(3000)], transcript=False)
    plain.add([user(f"{chatter(1)} the parcel is with a neighbour"), user("Where is not my parcel?")], session="b")
    texts = [hit.text for hit in plain.recall("parcel").hits]
    assert len(texts) == 3
    assert any("neighbour" in text for text in texts)


def test_a_message_is_recalled_at_once_by_another_process(opened, store):
    reader = opened(store).user("mei")
    reader.add(small_talk(3))
    reader.recall("garden")
    opened(store).user("mei").add("发票抬头改成澄江商贸", session="mon")
    assert "澄江商贸" in reader.context("发票抬头是什么？", session="tue").messages[-1]["content"]


def test_meaning_crosses_languages_before_any_job_has_run(real, store):
    scope = real.user("mei")
    for number, text in enumerate(["My puppy chewed the sofa", "The invoice is due on Friday", "I play the cello"]):
        scope.add(user(text, id=str(number)), session=str(number))
    found = scope.recall("我会什么乐器？")
    assert (ids(found)[0], found.pending, found.degraded) == ("2", 0, None)
    assert "meaning" in found.hits[0].why


def test_what_the_assistant_proposed_is_recalled_long_after(real, store):
    scope, topics = (
        real.user("writer"),
        ["港口的雾", "母亲的信", "船长的旧伤", "市集的争吵", "灯塔守夜人", "她的童年", "税务官"],
    )
    for turn in range(1, 100):
        topic = topics[turn % len(topics)]
        exchange = [user(f"第{turn}段写写{topic}吧"), assistant(f"好的，第{turn}段可以从{topic}的一个细节切入。")]
        if turn == 45:
            exchange = [
                user("动力方面你有什么想法"),
                assistant("我建议给她的船装一台汐晶引擎，靠潮汐结晶放出的能量推进。"),
            ]
        scope.add(exchange, session="novel")
    real.flush()
    assert "汐晶引擎" in scope.context("她的船靠什么飞？", session="novel").messages[-1]["content"]


@pytest.mark.parametrize("query", ["What did I cook yesterday?", "我昨天做了什么菜", "what did I cook on June 14"])
def test_dates_in_the_question_are_the_users_days(opened, store, query):
    scope = opened(store, embedder=None).user("mei", timezone="Asia/Shanghai")
    for day in range(5, 15):
        scope.add(user(f"I cooked 做菜 dish{day}", id=str(day), at=f"2026-06-{day:02}T17:30Z"), session=str(day))
    assert ids(scope.recall(query))[0] == "13"


def test_a_date_inside_a_message_is_matched(plain, store):
    plain.add(user("The dentist visit is on 9 August", id="august", at="2026-02-01"), session="1")
    plain.add(user("The dentist visit is next Monday", id="march", at="2026-03-04"), session="2")
    plain.add(user("The dentist visit was dull", at="2026-05-01"), session="3")
    assert ids(plain.recall("dentist visit on 2026-08-09"))[0] == "august"
    assert ids(plain.recall("dentist visit on March 9"))[0] == "march"


def test_the_speaker_asked_about_comes_first(plain, store):
    for number, name in enumerate(["Ivo", "Wen", "Ada"]):
        plain.add(user("I took up pottery", name=name, id=name), session=str(number))
    assert [ids(plain.recall(f"What did {name} take up?"))[0] for name in ("Ivo", "Wen")] == ["Ivo", "Wen"]


def test_a_second_hop_follows_a_name(plain, store):
    plain.add(small_talk(60), session="noise")
    plain.add(user("My landlord is called Okonjo"), session="1")
    plain.add(user("Okonjo breeds canaries", id="hop"), session="2")
    assert "hop" in ids(plain.recall("What is my landlord's hobby?", budget=100))


def test_a_follow_up_borrows_from_the_turn_before(plain, store):
    plain.add(user("The canoe cost 900", id="canoe"), session="1")
    plain.add(user("The tent cost 200", id="tent"), session="2")
    for thing in ("canoe", "tent"):
        assert ids(plain.recall("How much did it cost?", recent=[f"I took the {thing} out"]))[0] == thing


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("My locker number at the gym is 41", "They moved me: my gym locker is now 77", "What's my gym locker number?"),
        ("我的收货地址是青年路8号", "收货地址改成滨江道21号", "我的收货地址是哪里"),
        (
            "The team meeting is on Tuesdays at nine",
            "The team meeting is on Thursdays at two",
            "When is the team meeting?",
        ),
    ],
)
def test_the_newest_value_comes_first(real, store, old, new, query):
    scope = real.user("mei")
    scope.add(small_talk(20), session="noise")
    scope.add(user(new, id="new", at="2026-03-01"), session="b")
    scope.add(user(old, id="old", at="2026-01-01"), session="a")
    real.flush()
    assert ids(scope.recall(query))[:2] == ["new", "old"]


def test_the_recency_boost_is_a_setting(opened, store):
    scope = opened(store, embedder=None, settings={"recency_boost": 1}).user("mei")
    scope.add(user("the vineyard tour, what a fine old vineyard", id="old", at="2025-01-01"), session="a")
    scope.add(user("a tour is booked", id="new"), session="b")
    boosted = opened(store, embedder=None, settings={"recency_boost": 50}).user("mei")
    scores = [{hit.message_id: hit.score for hit in s.recall("latest vineyard tour").hits} for s in (scope, boosted)]
    assert scores[1]["new"] > 2 * scores[0]["new"]


def test_use_in_prompts_raises_a_memory_and_reading_does_not_write(opened, store):
    memory = opened(store, embedder=None)
    scope = memory.user("mei")
    scope.add(user("my bicycle is teal", id="a"), session="1")
    scope.add(user("my bicycle has a bell", id="b"), session="2")

    def use():
        return {hit.message_id: hit.signals.get("use", 0) for hit in scope.recall("bicycle").hits}

    for _ in range(5):
        assert scope.context("Is my teal thing ready?", session="3").report.hits
    assert use() == {"a": 0, "b": 0}
    memory.flush()
    assert use()["a"] > 0 > use()["b"]


def test_order_and_threshold(plain, store):
    plain.add(user("a plum", at="2026-01-01"), session="1")
    plain.add(user("plum jam recipe", at="2026-02-01"), session="2")
    best, worse = plain.recall("plum jam recipe").hits
    assert 1 >= best.score > worse.score > 0
    assert best.why.startswith("matches")
    assert plain.recall("plum jam recipe").text == "2026-01-01\nuser: a plum\n2026-02-01\nuser: plum jam recipe"
    assert plain.recall("plum jam recipe", order="relevance").text.startswith("2026-02-01")
    assert plain.recall("plum jam recipe", threshold=(best.score + worse.score) / 2).hits == [best]


@pytest.mark.slow
@given(st.lists(st.text(min_size=1, max_size=300), min_size=1, max_size=8), st.integers(0, 300))
def test_recall_never_exceeds_its_budget(opened, texts, budget):
    scope = opened(":memory:", embedder=None).user("u")
    scope.add([user(f"fig {text}", name=f"n{len(text)} with a long name") for text in texts])
    found = scope.recall("fig", budget=budget)
    assert found.tokens == len(CL100K.encode(found.text, disallowed_special=())) <= budget


def test_an_index_that_caught_up_ranks_as_one_that_was_loaded(opened, store):
    memory = opened(store)
    scope = memory.user("mei")
    for number, message in enumerate(small_talk(40)):
        added = scope.add(message, session=str(number % 3))
        if number % 7 == 3:
            scope.retract(added.ids[0])
        if number % 5 == 0:
            memory.flush()
        scope.recall("garden")
    memory.flush()
    fresh = opened(store, settings={"index_bytes": 0}).user("mei")
    for query in ("lantern by the river", "walnut"):
        grown, loaded = scope.recall(query), fresh.recall(query)
        assert grown.text == loaded.text
        assert [hit.score for hit in grown.hits] == pytest.approx([hit.score for hit in loaded.hits], abs=1e-3)


def test_indexes_are_evicted_by_bytes(opened, store):
    memory = opened(store, settings={"index_bytes": 200_000})
    for number in range(20):
        memory.user(number).add(small_talk(10))
        assert memory.user(number).recall("garden river").hits
    assert 0 < memory._services.indexes.nbytes <= 200_000
    assert memory.user(0).recall("garden river").hits


def test_why_names_each_stage(opened, store):
    scope = opened(store, embedder=None).user("mei")
    scope.add([user(f"quince jelly batch {number}") for number in range(40)], session="jelly")
    for id, content in {
        "gone": "quince",
        "empty": None,
        "other": "a bus",
        "weak": "I once read a very long book that named a jelly in passing, among many other things ",
    }.items():
        scope.add(assistant(content, id=id), session=id)
    scope.add(user("quince jelly needs pectin, sugar, lemon and a long slow simmer", id="best"), session="best")
    scope.retract("gone")

    def stage(id, **options):
        return scope.why("quince jelly pectin", id, **{"budget": 60} | options).stage

    assert [stage(id) for id in ("nope", "gone", "empty", "other", "best")] == [
        *("not stored", "retracted", "not indexed", "no match", "recalled")
    ]
    assert scope.why("quince jelly batch", "weak", budget=60).stage == "outranked"
    assert stage("best", budget=16) == "cut"
    assert stage("best", role="assistant") == "filtered"


def test_greetings_bring_no_memory_and_unrelated_questions_little(real):
    scope = real.user("mei")
    scope.add(
        [user("Hello! I'm planning a trip to Lisbon"), assistant("Thanks, good to hear. Try Alfama.")], session="a"
    )
    real.flush()
    for question in ("hello", "Thanks so much!", "早上好"):
        assert not scope.context(question, session="b").report.hits, question
    for question in ("Why do metals conduct heat?", "质数有无穷多个吗"):
        assert {hit.role for hit in scope.context(question, session="b").report.hits} <= {"user"}, question
    assert scope.context("Which district should I see in Lisbon?", session="b").report.hits


def test_a_short_question_about_a_stored_thing_is_related(plain):
    plain.add([user(f"Chapter {n} needs a pass. 第{n}章还要改。") for n in range(80)], session="a", transcript=False)
    plain.add([user("The astrolabe lies under the stairs, no worries"), user("铜镜收在阁楼的箱子里")], session="b")
    for question, expected in (("Where is the astrolabe?", "stairs"), ("铜镜在哪里？", "阁楼")):
        assert expected in plain.context(question, session="c").report.hits[0].text
    for question in ("No worries.", "Where is the equator?"):
        assert not plain.context(question, session="c").report.hits, question
    assert plain.recall("镜铜在哪里？").relatedness < plain.recall("铜镜在哪里？").relatedness


def test_synonyms_of_the_stand_in_embedder_need_their_vectors(opened, store):
    memory = opened(store, embedder=HashEmbedder(synonyms={"puppy": "dog"}))
    scope = memory.user("mei")
    scope.add("a puppy")
    assert (scope.recall("dog").hits, scope.recall("dog").pending) == ([], 1)
    memory.flush()
    assert scope.recall("dog").text.endswith("a puppy")
