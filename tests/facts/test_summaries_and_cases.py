"""Summaries and cases, from the messages to the prompt."""

import pytest
from knowing import prompt, tell
from talk import assistant, chatter, user


def assert_no_gaps(scope, session):
    position = {message.id: at for at, message in enumerate(scope.messages(session=session, retracted=True))}
    found = scope.summaries(session=session)
    spans = [(position[summary.first], position[summary.last]) for summary in found if not summary.whole]
    assert spans == [(first, first + 9) for first in range(0, 1400, 10)]
    assert [(position[s.first], position[s.last]) for s in found if s.whole] == [(0, 1399)]
    return repr(found)


def test_summaries_roll_up_without_gaps_and_drop_what_is_retracted(opened, store):
    memory = opened(store, embedder=None)
    mei = memory.user("mei")
    talk = [
        say(f"Tell me about the {chatter(f'{turn}{say.__name__}', 6)}")
        for turn in range(700)
        for say in (user, assistant)
    ]
    talk[0] = user("Why does the Zephyrine pump keep failing? The Zephyrine pump is broken.", id="pump")
    for start, end in ((0, 333), (333, 334), (334, 1400)):
        tell(mei, talk[start:end])
        memory.flush()
    assert "Zephyrine" in assert_no_gaps(mei, "talk")
    assert "Zephyrine" in repr(mei.summaries())
    mei.retract("pump")
    assert "zephyrine" not in prompt(mei, "And then?", session="talk").lower()
    assert "zephyrine" not in assert_no_gaps(mei, "talk").lower()
    assert "Earlier in this session" in prompt(mei, "And then?", session="talk")


def test_the_last_three_sessions_are_summarised_in_the_prompt_for_a_week(memory, mei, clock):
    topics = ["sourdough", "马拉松", "telescope", "房贷利率"]
    for topic in topics:
        asked = f"How should I choose a {topic}?" if topic.isascii() else f"{topic}应该怎么准备？"
        tell(mei, asked, assistant("Start by comparing three of them."), session=topic)
        clock.advance(hours=5)
    memory.flush()
    assert [topic in prompt(mei, "hello") for topic in topics] == [False, True, True, True]
    clock.advance(days=8)
    assert "Session of" not in prompt(mei, "hello")
    assert len(mei.summaries()) == 4


@pytest.mark.parametrize(
    "script",
    [
        (
            "订单TB-55102打开页面是空白的",
            "请先刷新页面试试",
            "刷新了没用",
            "请清除浏览器缓存",
            "您的问题已解决",
            "清了缓存就好了",
            "上回那个毛病又犯了",
            "还是不行",
            "刷新",
            "缓存",
        ),
        (
            "order TB-55102: the checkout page just spins forever",
            "Please restart the app.",
            "restarted, no luck",
            "Try removing and re-adding your card.",
            "Great, that fixed it.",
            "that worked, thanks",
            "same problem as last time",
            "still not working",
            "restart",
            "re-adding",
        ),
    ],
)
def test_a_returning_customer_meets_the_verified_fix_and_the_failed_step(mei, clock, script):
    problem, first, failed, second, boast, worked, back, still, failed_step, fix = script
    tell(mei, problem, assistant(first), failed, session="mon")
    clock.advance(days=2)
    tell(mei, user(problem), assistant(second), assistant(boast), session="wed")
    assert [case.status for case in mei.cases()] == ["open"]
    tell(mei, worked, session="wed")
    (case,) = mei.cases(reference="tb-55102")
    assert (case.status, [step.outcome for step in case.steps]) == ("solved", ["failed", "verified"])
    clock.advance(days=30)
    shown = prompt(mei, back, session="july").splitlines()
    for words in (("Case TB-55102",), ("2026-06-15 failed", failed_step), ("2026-06-17 verified", fix)):
        assert any(all(word in line for word in words) for line in shown)
    tell(mei, still, session="wed")
    assert [case.status for case in mei.cases()] == ["reopened"]
    assert mei.cases(reference="TB-55103") == []
