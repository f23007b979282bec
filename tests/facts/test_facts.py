"""What is learned from a conversation with no model."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from knowing import prompt, tell, triples, values
from talk import assistant, system, user

from bethink.testing import HashEmbedder, ScriptedLLM


@pytest.mark.parametrize(
    ("persona", "thanks", "statement", "allergen"),
    [
        (
            "You are Orla, who lives in Cork and loves chess",
            ["thanks", "ok cool", "thank you!"],
            "im allergic to kiwi",
            "kiwi",
        ),
        ("你叫小满，住在大理，喜欢滑雪", ["谢谢", "好的", "嗯嗯，多谢"], "我對蝦過敏", "蝦"),
    ],
)
def test_a_persona_and_small_talk_give_no_fact_and_cost_no_call(opened, file, persona, thanks, statement, allergen):
    llm = ScriptedLLM({"facts": []})
    memory = opened(file, embedder=None, llm=llm)
    mei = memory.user("mei")
    tell(mei, [system(persona), *(m for n in range(40) for m in (user(thanks[n % 3]), assistant(persona)))])
    memory.flush()
    assert (mei.facts(status="all"), llm.calls) == ([], [])
    tell(mei, statement)
    memory.flush()
    assert triples(mei.facts(status="all")) == [("user", "allergy", allergen)]
    assert len(llm.calls) == 1


def test_alike_statements_are_kept_apart_and_a_negation_updates(opened, store):
    class Blind(HashEmbedder):
        def embed(self, texts, *, query=False):
            return super().embed(["same"] * len(texts))

    memory = opened(store, embedder=Blind())
    mei = memory.user("mei")
    tell(mei, "订单TB-55102退了42元", "订单TB-55108退了420元", "我现在能吃辣了", "我不能吃辣了")
    tell(mei, "I love olives", "I don't like olives anymore")
    memory.flush()
    assert values(mei) == ["TB-55102", "TB-55108", "不能吃辣"]
    assert values(mei, status="superseded") == ["能吃辣", "olives"]


@pytest.mark.parametrize(
    ("said", "both"),
    [
        (["我对鸡蛋过敏", "另外我对头孢也过敏", "我现在对鸡蛋不过敏了"], ["鸡蛋", "头孢"]),
        (["I'm allergic to eggs", "i'm also allergic to latex", "I'm no longer allergic to eggs"], ["eggs", "latex"]),
        (["I have a sesame allergy", "Allergic to wasps too", "I've outgrown my sesame allergy"], ["sesame", "wasps"]),
    ],
)
def test_allergies_add_up_and_end_one_at_a_time(plain, store, said, both):
    tell(plain, *said[:2])
    assert values(plain, "allergy") == both
    tell(plain, said[2])
    assert values(plain, "allergy") == both[1:]


def test_an_unknown_slot_holds_many_values_unless_it_is_declared_single(opened, store):
    mei = opened(store, embedder=None, settings={"single_slots": ["Desk"]}).user("mei")
    for slot in ("instrument", "desk"):
        mei.remember(slot=slot, value="first")
        mei.remember(slot=slot, value="second")
    assert (values(mei, "instrument"), values(mei, "desk")) == (["first", "second"], ["second"])


@pytest.mark.parametrize(
    ("said", "cities"),
    [
        (["我家住在芜湖", "上个月搬到珠海了", "我又搬回芜湖了", "下周要去昆明出差"], ["芜湖", "珠海", "芜湖"]),
        (
            ["I live in Derby", "We've moved to Bath", "moved back to Derby", "I'm in Rome next week"],
            ["Derby", "Bath", "Derby"],
        ),
    ],
)
def test_one_city_is_current_and_the_others_are_history(mei, clock, said, cities):
    for text in said:
        tell(mei, text)
        clock.advance(days=40)
    history = mei.history("city")
    assert [fact.value for fact in history] == cities
    assert [fact.until for fact in history] == [history[1].since, history[2].since, None]
    assert values(mei, "city") == cities[2:]
    assert values(mei, "city", as_of=history[1].since) == cities[1:2]
    for line in prompt(mei, f"{cities[1]}?").splitlines():
        assert cities[1] not in line or "outdated" in line or line == f"{cities[1]}?"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("form", ["plan: {}", "I'm on the {} plan", "我的套餐是{}"])
def test_event_time_decides_and_not_arrival(plain, store, form, order):
    for level, day in [("Premium", "2026-05-20"), ("Basic", "2026-01-10")][::order]:
        tell(plain, form.format(level), at=day, session=day)
    assert (values(plain, "plan"), values(plain, "plan", as_of="2026-03-01")) == (["Premium"], ["Basic"])
    assert values(plain, as_of="2025-12-31") == []


_DIARY = [
    "I live in Derby", "I moved to Bath", "我搬到珠海了", "I'm allergic to eggs",
    "I'm not allergic to eggs anymore",
    "I love jazz", "I hate jazz", "My birthday is 3 May", "My birthday is 9 June",
    "I work at Tesco",
    "I quit my job at Tesco", "我妹妹叫林晓", "林晓对芒果过敏", "Sorry, I meant Hull, not Bath",
    "My mum is called Rosa", "I quit my job", "My mum has asthma", "I think I have gout", "Forget that I love jazz",
]  # fmt: skip


@settings(max_examples=15)
@given(st.lists(st.sampled_from(_DIARY[:-1]), min_size=3, max_size=10), st.randoms(use_true_random=True))
def test_the_order_of_arrival_changes_no_fact(opened, texts, random):
    dated = [user(text, id=f"m{day}", at=f"2026-03-{day:02}") for day, text in enumerate(texts, 1)]
    memory, outcomes = opened(":memory:", embedder=None), []
    for name, messages in (("in order", dated), ("shuffled", random.sample(dated, len(dated)))):
        scope = memory.user(name)
        tell(scope, messages[:2])
        memory.flush()
        tell(scope, messages[2:])
        facts = scope.facts(status="all")
        outcomes.append([(f.subject, f.slot, f.value, f.status, f.since, f.until, f.sources) for f in facts])
    assert outcomes[0] == outcomes[1]


def test_facts_can_be_used_at_once_and_are_the_same_after_the_background_pass(memory, mei, opened, store):
    tell(mei, *_DIARY, "订单TB-55102支付失败")
    before = (mei.facts(status="all"), mei.cases(), mei.graph())
    assert "eggs" in values(mei, status="superseded") and before[1]
    assert "user city: 珠海" in prompt(mei, "Is it going to rain here?")
    memory.flush()
    for scope in (mei, opened(store).user("mei")):
        assert (scope.facts(status="all"), scope.cases(), scope.graph()) == before


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("我堂哥周野有糖尿病，我没有", [("user", "cousin", "周野"), ("周野", "condition", "糖尿病")]),
        ("My brother Kofi is vegan but I'm not", [("user", "brother", "Kofi"), ("Kofi", "diet", "vegan")]),
        ("my dad has gout", [("user.father", "condition", "gout")]),
        (
            "我叫欧阳朔，在白鹭科技当会计",
            [("user", "name", "欧阳朔"), ("user", "employer", "白鹭科技"), ("user", "occupation", "会计")],
        ),
    ],
)
def test_each_fact_has_its_own_subject_in_the_speakers_words(plain, store, text, facts):
    tell(plain, text)
    assert triples(plain.facts()) == facts


def test_in_a_group_each_speaks_for_themselves(plain, store):
    tell(
        plain, user("I'm vegetarian", name="Noor"), user("我住在太原", name="老韩"), user("I live in Graz", name="Noor")
    )
    assert triples(plain.facts()) == [
        ("Noor", "diet", "vegetarian"),
        ("老韩", "city", "太原"),
        ("Noor", "city", "Graz"),
    ]


def test_what_is_not_asserted_is_no_fact(plain):
    tell(
        plain,
        "If I worked at Nokia I'd be rich",
        "do i live in Perth?",
        "I wish I were a pilot",
        'The villain says "I am a dentist"',
        "要是我住在三亚就好了",
        "我对什么过敏来着？",
        "小说里她说：“我是律师”",
        "我想养一只猫",
    )
    assert plain.facts(status="all") == []


@pytest.mark.parametrize(
    ("advice", "stalling", "offer", "taking", "chosen"),
    [
        ("推荐您买稳盈三号", "我再想想", "店名可以叫：1. 拾光 2. 半亩 3. 南枝", "就第三个吧", "南枝"),
        (
            "I recommend the Atlas fund.",
            "I'll think about it",
            "Three names:\n1. Ember\n2. Juno\n3. Pike",
            "let's go with the second one",
            "Juno",
        ),
    ],
)
def test_a_suggestion_counts_only_once_it_is_taken(plain, store, advice, stalling, offer, taking, chosen):
    tell(plain, assistant(advice), stalling)
    assert plain.facts(status="all") == []
    tell(plain, assistant(offer), taking)
    assert values(plain) == [chosen]


@pytest.mark.parametrize("text", ["明天签合同", "I have a dentist appointment tomorrow"])
def test_a_relative_day_counts_from_when_and_where_it_was_said(opened, store, clock, text):
    clock.set("2026-11-01T00:00:00Z")
    memory = opened(store, embedder=None)
    tell(memory.user("mei", timezone="Asia/Shanghai"), text, at="2026-03-31T18:10:00Z")
    memory.flush()
    assert [fact.on for fact in memory.user("mei").facts()] == [date(2026, 4, 2)]


@pytest.mark.parametrize(
    ("fact", "asking", "gone"),
    [
        ("I live in Derby", "please forget where I live", "Derby"),
        ("I have asthma", "Forget that I have asthma.", "asthma"),
        ("My sister Ines is a vet", "forget everything about my sister", "Ines"),
        ("我住在芜湖", "把我的住址忘掉", "芜湖"),
        ("我在白鹭科技上班", "别记我在哪上班了", "白鹭科技"),
    ],
)
def test_asking_to_forget_withdraws_a_fact_until_that_is_undone(opened, store, fact, asking, gone):
    memory = opened(store, embedder=None)
    mei = memory.user("mei")
    tell(mei, "I'm allergic to kiwi", fact, assistant(f"Noted: {gone}."))
    memory.flush()
    held = triples(mei.facts())
    tell(mei, asking)
    for _ in range(2):
        assert values(mei) == ["kiwi"]
        assert gone not in prompt(mei, fact.replace(gone, "") + "?") + mei.recall(gone).text
        memory.flush()
    assert gone not in repr(mei.summaries())
    for withdrawn in mei.facts(status="withdrawn"):
        mei.revert(withdrawn.id)
    assert triples(mei.facts()) == held
    assert gone in mei.recall(gone).text


def test_a_prompt_that_is_fed_back_is_not_mined(opened, store):
    llm = ScriptedLLM({"facts": []})
    memory = opened(store, embedder=None, llm=llm)
    mei = memory.user("mei")
    tell(mei, "I live in Derby", "记住：发票抬头是澄江商贸", session="old")
    before = mei.facts(status="all")
    for turn in range(12):
        built = mei.context([system("Be brief."), user(f"Derby 发票抬头 question {turn}?")], session="new")
        assert "澄江商贸" in repr(built.messages)
        mei.add([*built.messages, assistant(f"Answer {turn}.")], session="new")
    memory.flush()
    assert mei.facts(status="all") == before
    assert all(call[-1]["content"].count("recalled-memory") == 2 for call in llm.calls)
    assert "Known facts" not in repr(llm.calls) + repr(mei.summaries())


def test_the_write_log_says_what_each_message_set_off(plain, store):
    said = ["thanks", "How do tides work?", "I live in Derby", "记住周五别安排会议", "Where is order TB-55102?"]
    tell(plain, *said, assistant("On its way."))
    writes = plain.writes()
    assert [write.triggers[:1] for write in writes] == [[], [], ["self"], ["remember"], ["entity"], ["periodic"]]
    assert [write.why for write in writes[:2]] == ["it is small talk", "it states nothing lasting"]
    assert writes[2].facts == [plain.facts(slot="city")[0].id]
    assert plain.writes(last=1) == writes[-1:]
    assert plain.writes(session="other") == []
