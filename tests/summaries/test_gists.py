from datetime import UTC, datetime

import pytest
from talk import assistant, user

from bethink.records.claims import Gist, Said
from bethink.summaries.extractive import gist_of, rolled_up
from bethink.text.terms import word_codes

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def gist(*texts, idf=lambda code: 1.0, names=(None, None)):
    roles = ("user", "assistant")
    return gist_of([Said(n, roles[n % 2], names[n % 2], text, NOON) for n, text in enumerate(texts)], idf)


def test_small_talk_has_no_gist():
    assert gist("你好", "您好，有什么可以帮您？", "thanks!", "You're welcome, any time.") is None
    assert gist() is None


def test_a_request_and_its_answer():
    found = gist(
        "Hi! Can you recommend a tent for a winter trip to Tromsø?",
        "Great question! A four-season tunnel tent stands up best to winter wind. Anything else?",
    )
    assert found.problem == "Can you recommend a tent for a winter trip to Tromsø?"
    assert found.solution == "A four-season tunnel tent stands up best to winter wind."
    assert set(found.keywords[:2]) == {"tent", "winter"}
    assert found.entities == ("Tromsø",)


def summary(scope, *texts):
    scope.add([(user, assistant)[n % 2](text) for n, text in enumerate(texts)], session="talk")
    return next(iter(scope.summaries()), None)


def test_a_confirmed_fix_beats_a_proposal(plain):
    texts = ("订单QX-20931支付失败了", "请重启应用。", "没用", "建议重新绑定银行卡。", "好了", "也可以更新应用。")
    found = summary(plain, *texts)
    assert (found.problem, found.solution, found.entities) == ("订单QX-20931支付失败了", "重新绑定银行卡", ["QX-20931"])


def test_a_failed_step_is_never_the_solution(plain):
    texts = (
        "my router keeps disconnecting",
        "Try restarting the router.",
        "no luck",
        "I am sorry that it's acting up.",
    )
    assert summary(plain, *texts).solution == ""


def test_a_decision_beats_a_suggestion():
    found = gist("帮我给咖啡馆的猫起个名字", "可以考虑拿铁或者摩卡。", "那就用摩卡吧。")
    assert found.solution == "那就用摩卡吧。"


def test_chinese_keywords_are_words_as_written():
    assert set(gist("我對芒果過敏，這個蛋糕裡有芒果嗎？").keywords) == {"芒果", "過敏", "蛋糕"}


def test_idf_decides_between_equally_frequent_words():
    for rare in ("violin", "garden"):
        found = gist("the violin and the garden", idf=lambda code, rare=rare: 1 + 4 * (code in word_codes(rare)))
        assert found.keywords[0] == rare


def test_speakers_are_not_keywords():
    found = gist("Hey Ivo! I joined a pottery class.", "Nice, Tamsin! Pottery is calming.", names=("Tamsin", "Ivo"))
    assert found.problem == "I joined a pottery class."
    assert not {"Ivo", "Tamsin"} & {*found.keywords, *found.entities}


@pytest.mark.parametrize("unit", ["矿站的回执", "the ledger, the scale and ", "x", "🙂好，", "\ud800档案"])
def test_long_messages_give_short_verbatim_parts(unit):
    text = unit * 30_000
    found = gist(text, text)
    assert found.problem
    for part in found[:2]:
        assert part in text
        assert len(part.encode(errors="surrogatepass")) <= 160


def numbered(count):
    return [Gist(f"p{n}", f"s{n}", (f"e{n}",), tuple(f"{n}-{rank}" for rank in range(6))) for n in range(count)]


@pytest.mark.parametrize(("count", "reach"), [(3, 1), (10, 1), (30, 3)])
def test_a_roll_up_draws_on_every_stretch(count, reach):
    rolled = rolled_up(numbered(count))
    assert len(rolled.keywords) == 10
    assert len(rolled.entities) == min(count, 5)
    assert {int(word.split("-")[0]) // reach for word in rolled.keywords} == set(range(count // reach))


def test_a_roll_up_takes_a_later_solution_only_on_the_same_subject():
    first = Gist("card declined", "restart", (), ("card", "declined"))
    sequel = Gist("still declined", "rebind", (), ("declined", "card"))
    other = Gist("a soup?", "borscht", (), ("soup",))
    assert rolled_up([first, sequel, other])[:2] == ("card declined", "rebind")
