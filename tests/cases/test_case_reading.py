"""How events are read from messages and folded into cases. "> " marks the assistant."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from bethink import Memory
from bethink.cases import Reported, cases_from, relevant
from bethink.cases.proposals import steps_in
from bethink.cases.reports import reports_in
from bethink.models.classifiers.support.features import Setting
from bethink.records.claims import CaseEvent

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
AWAITING = Setting("my payment failed", "rebind the card", live=True)


def kinds(text, setting):
    return [event.kind for event in reports_in(text, setting)]


@pytest.fixture(scope="module")
def cases():
    """Return a function that reads a new user's sessions, a day apart. A message's id is its day and its turn."""
    with Memory(":memory:", embedder=None, settings={"background": False}) as memory:
        numbers = count()

        def read(*sessions):
            scope = memory.user(str(next(numbers)))
            for day, lines in enumerate(sessions):
                for turn, line in enumerate(lines):
                    role = "assistant" if line.startswith("> ") else "user"
                    at = MONDAY + timedelta(days=day, minutes=turn)
                    message = {"role": role, "content": line.removeprefix("> "), "at": at, "id": f"{day}.{turn}"}
                    scope.add(message, session=f"s{day}", transcript=False)
            return scope.cases()

        yield read


def steps(case):
    return [(step.text, step.outcome) for step in case.steps]


PAYMENT = (
    ["订单QX-20931支付失败了", "> 抱歉。请先重启应用。", "重启了，还是不行", "> 建议您重新绑定银行卡。"],
    ["重新绑卡之后好了"],
)
PRINTER = ["my printer won't print", "> Try reinstalling the driver.", "that fixed it"]


@pytest.mark.parametrize(
    "text",
    [
        *("為什麼我收不到驗證碼", "ＡＰＰ一打开就闪退"),
        *("cant log in to my account", "I was charged twice", "My order still hasn't arrived"),
    ],
)
def test_a_plain_complaint_needs_no_context(text):
    assert kinds(text, Setting()) == ["problem"]


@pytest.mark.parametrize(
    ("kind", "text"),
    [("failed", "没用"), ("failed", "no luck"), ("verified", "好了，谢谢"), ("verified", "the payment went through")],
)
def test_vague_wording_counts_only_during_trouble(kind, text):
    assert kinds(text, AWAITING) == [kind]
    assert kinds(text, Setting()) == []


@pytest.mark.parametrize(
    "text",
    [
        *("好的", "好了吗？", "好了，我知道了", "明天不行", "我快崩溃了", "如果支付失败会退款吗", "给我退款就好了"),
        *(
            "小说里飞船的系统崩溃了",
            "上次支付失败是怎么解决的",
            "thanks",
            "I'll try",
            "is it fixed?",
            "hope that works",
        ),
        *("Friday doesn't work for me", "what does a 500 error mean", "my heart is broken", ""),
    ],
)
def test_other_talk_is_no_success(text):
    assert not {"verified", "cleared"} & set(kinds(text, AWAITING))


@pytest.mark.parametrize(
    "story",
    [
        ("支付失败了", "> 1. 重启应用\n2. 重新绑卡", "重启没用，重新绑卡之后好了"),
        (
            "my payment failed",
            "> 1. Restart the app\n2. Rebind the card",
            "Restarting didn't help but rebinding worked",
        ),
    ],
)
def test_one_message_reports_on_two_steps(cases, story):
    (case,) = cases(story)
    assert [step.outcome for step in case.steps] == ["failed", "verified"]


def test_the_assistant_only_proposes():
    text = "Sorry! Could you share your order number? Please unplug the router. That fixed it for others."
    assert steps_in(text) == ["unplug the router"]
    assert steps_in("问题已经解决了") == []


def test_quotes_are_short_and_verbatim():
    text = "My Laptop won't boot " + "and the fan spins " * 60_000
    (event,) = reports_in(text, Setting(), expects_problem=True)
    assert text.startswith(event.quote)
    assert 100 < len(event.quote) <= 160


def test_a_case_runs_across_sessions(cases):
    (case,) = cases(*PAYMENT)
    assert (case.reference, case.status) == ("QX-20931", "solved")
    assert steps(case) == [("重启应用", "failed"), ("重新绑定银行卡", "verified")]
    assert [step.at.day for step in case.steps] == [2, 3]
    assert case.sources == ["0.0", "0.1", "0.2", "0.3", "1.0"]


@pytest.mark.parametrize(
    ("text", "outcome"), [("还是不行", "failed"), ("上次那个问题又来了", "verified"), ("付不了款", "verified")]
)
def test_only_a_failure_takes_back_the_fix(cases, text, outcome):
    (case,) = cases(*PAYMENT, [text])
    assert (case.status, case.steps[-1].outcome) == ("reopened", outcome)


def test_a_failed_step_told_after_the_fix_leaves_the_case_solved(cases):
    (case,) = cases(["my payment failed", "rebinding the card worked, restarting didn't help"])
    assert case.status == "solved"
    assert steps(case) == [("rebinding the card worked", "verified"), ("restarting didn't help", "failed")]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("works now", [("Clear the cache; Update the app", "verified")]),
        ("updating fixed it", [("Clear the cache", "proposed"), ("Update the app", "verified")]),
        ("the first one worked", [("Clear the cache", "verified"), ("Update the app", "proposed")]),
        ("no luck", [("Clear the cache", "failed"), ("Update the app", "failed")]),
    ],
)
def test_steps_proposed_together(cases, reply, expected):
    (case,) = cases(["the app keeps crashing", "> 1. Clear the cache\n2. Update the app", reply])
    assert steps(case) == expected


def test_two_orders_are_two_cases(cases):
    first, second = cases(["订单A1001支付失败", "订单A1002也支付失败", "a1001可以支付了"])
    assert (first.status, second.status) == ("solved", "open")


def test_an_id_given_later_joins_the_case(cases):
    (case,) = cases(["my payment failed", "it's QX-1234", "> Your ticket is T-5678."])
    assert (case.reference, case.problem) == ("QX-1234", "my payment failed")


def test_wording_beats_recency(cases):
    printer, login = cases(PRINTER, ["I can't log in", "that fixed it"], ["the printer is jammed again"])
    assert (printer.status, login.status) == ("reopened", "solved")


def test_a_detail_joins_its_case_and_another_problem_does_not(cases):
    found = cases(["支付失败了", "提示错误码E102", "另外我的快递一直没收到"])
    assert [case.sources for case in found] == [["0.0", "0.1"], ["0.2"]]


def test_an_outcome_alone_makes_a_case_only_if_it_states_the_problem(cases):
    assert cases(["that fixed it"], ["same error again"]) == []
    assert [case.status for case in cases(["重启了还是登录不上"])] == ["open"]


def test_any_report_may_be_missing():
    events = [
        *(CaseEvent("problem", "payment failed"), CaseEvent("step", "restart"), CaseEvent("failed", "no luck")),
        *(CaseEvent("step", "rebind"), CaseEvent("verified", "it worked"), CaseEvent("misread", "")),
    ]
    whole = [Reported(str(n), str(n), "s", MONDAY, event, (n, 0), n - 1) for n, event in enumerate(events)]
    for kept in range(2 ** len(whole)):
        some = [report for place, report in enumerate(whole) if kept >> place & 1]
        found = cases_from(some)
        assert len(found) == kept & 1
        assert all(set(case.sources) <= {report.message_id for report in some} for case in found)


@pytest.mark.parametrize(
    ("text", "session", "expected"),
    [
        ("qx20931怎么样了", "new", ["0.0"]),
        ("QX-209315呢", "new", []),
        ("付款又不成功", "new", ["0.0"]),
        ("how did we fix the printer?", "new", ["2.0"]),
        ("上次那个问题又来了", "new", ["3.0", "2.0"]),
        ("what should I do next?", "s3", ["3.0"]),
        ("what should I do next?", "new", []),
        ("你好", "s3", []),
        ("你们支持哪些支付方式", "new", []),
    ],
)
def test_relevant_cases(cases, text, session, expected):
    known = cases(*PAYMENT, PRINTER, ["I can't log in"])
    assert [case.sources[0] for case in relevant(known, text, session)] == expected


@pytest.mark.parametrize(
    ("reply", "thing"),
    [
        ("Is a VPN running? Turning it off for the video call may help.", "VPN"),
        ("可能是滤网堵了，您拆下来清理一下。", "滤网"),
    ],
)
def test_a_step_keeps_the_thing_that_it_acts_on(reply, thing):
    assert [thing in step for step in steps_in(reply)] == [True]


def test_assent_to_a_handover_solves_nothing():
    setting = Setting("The invoice page shows a blank screen", "", live=True)
    assert reports_in("Fine, thanks.", setting) == []
    assert kinds("It works now", setting) == ["cleared"]


def test_a_relapse_in_other_words_undoes_the_fix(cases):
    (case,) = cases(["耳机连电脑老是一卡一卡的", "> 请删除设备后重新配对。", "好了"], ["又开始了，开会跟听电报似的"])
    assert case.status == "reopened"


def test_a_fallback_is_a_step_of_its_own():
    assert len(steps_in("请先重启路由器，不行的话再更换网线。")) == 2
