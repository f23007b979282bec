import pytest

from bethink import ForbiddenError, InputError, NotFoundError
from bethink.knowledge.anonymising import anonymised
from bethink.knowledge.identity import NAME, names_in
from bethink.knowledge.steps import step_wording

PROBLEM = "My router keeps dropping the connection"


def reported(memory, name, *steps, problem=PROBLEM):
    """Return a user and their case. Each step is what was proposed, and whether it worked."""
    scope, turns = memory.user(name), [{"role": "user", "content": problem}]
    for step, worked in steps:
        outcome = "That fixed it, thanks!" if worked else "I tried that and it still doesn't work."
        turns += [{"role": "assistant", "content": f"Please {step}."}, {"role": "user", "content": outcome}]
    scope.add(turns)
    return scope, scope.cases()[-1]


def shared(memory, name, *steps, **options):
    scope, case = reported(memory, name, *steps, **options)
    return scope.share(case.id, to="fixes")


def next_prompt(memory):
    return (
        memory.user("next", knowledge=["fixes"]).context("the router is dropping my connection").messages[-1]["content"]
    )


@pytest.fixture
def keywords(opened, location):
    return opened(location, embedder=None)


def test_a_preview_stores_nothing_and_sharing_leaves_the_person_out(memory):
    problem = "I'm Odile Ferrand and my AX3000 router keeps dropping the connection, order QX-20931, odile@example.org"
    scope, case = reported(
        memory, "odile", ("restart the router", False), ("update the firmware", True), problem=problem
    )
    preview = scope.share(case.id, to="fixes", dry_run=True)
    assert (preview.fixes[0].id, preview.fixes[0].worked, memory.knowledge_bases()) == (None, 1, [])
    assert scope.share(case.id, to="fixes").problem == preview.problem
    prompt = next_prompt(memory)
    assert "[fixes: worked for 1 user]" in prompt and "AX3000" in prompt
    assert "Fix: update the firmware | Did not help: restart the router" in prompt
    assert not any(word in prompt.lower() for word in ("odile", "ferrand", "20931", "example"))
    assert "AX3000" not in scope.share(case.id, to="fixes", without=["ax3000"]).problem + next_prompt(memory)
    assert scope.audit()[-1].action == "shared"


def test_an_account_name_goes_wherever_it_stands_and_a_mark_is_not_searched(keywords):
    step = "reset the password at https://id.test/u/mkowal/reset"
    found = shared(keywords, "a", (step, True), problem="I can't log in as mkowal on Helen's laptop")
    assert "mkowal" not in f"{found.problem} {found.verified}" and "[name]" in found.problem
    base = keywords.knowledge_base("fixes")
    assert base.recall("laptop").hits and not base.recall("name").hits


def test_the_same_fix_is_one_entry_that_counts_users(keywords):
    shared(keywords, "a", ("update the router firmware", True))
    shared(keywords, "b", ("upgrade the firmware", True))
    again = keywords.user("b")
    again.share(again.cases()[0].id, to="fixes")
    (fix,) = keywords.knowledge_base("fixes").fixes()
    assert (fix.worked, fix.failed) == (2, 0)
    assert next_prompt(keywords).count("firmware") == 1 and "worked for 2 users" in next_prompt(keywords)


def test_a_fix_that_keeps_failing_sinks(keywords):
    def order():
        return [hit.text for hit in keywords.knowledge_base("fixes").recall(PROBLEM).hits]

    for name in "ab":
        shared(keywords, name, ("restart the router", True))
    shared(keywords, "c", ("replace the cable", True))
    assert "restart" in order()[0]
    for name in "def":
        outcome = shared(keywords, name, ("reboot the router", False))
    assert [(fix.worked, fix.failed) for fix in outcome.fixes] == [(2, 3)]
    assert "cable" in order()[0] and "worked for 2 users, failed for 3" in next_prompt(keywords)


@pytest.mark.parametrize(
    "remove",
    [
        lambda scope, case: scope.erase(),
        lambda scope, case: scope.acting_as("user").erase(),
        lambda scope, case: scope.forget(case.id),
        lambda scope, case: scope.forget(case.id, sources=True),
        lambda scope, case: scope.forget(case.sources[0]),
        lambda scope, case: scope.retract(case.sources[0]),
        lambda scope, case: scope.add(
            [*(message.body for message in scope.messages()[:2]), {"role": "user", "content": "No luck."}],
            transcript=True,
        ),
    ],
)
def test_what_came_from_a_user_goes_with_their_case(opened, store, remove):
    memory, other_process = opened(store, embedder=None), opened(store, embedder=None)
    scope, case = reported(memory, "a", ("update the firmware", True), problem=f"{PROBLEM} in the orangery")
    scope.share(case.id, to="fixes")
    shared(memory, "b", ("upgrade the firmware", True))
    assert "2 users" in next_prompt(other_process)
    remove(scope, case)
    (fix,) = other_process.knowledge_base("fixes").fixes()
    assert (fix.text, fix.problems, fix.worked) == ("upgrade the firmware", [PROBLEM], 1)
    assert "1 user]" in next_prompt(other_process) and "orangery" not in next_prompt(other_process)


def test_erasure_counts_what_it_withdraws_and_leaves_no_byte(keywords, file):
    shared(keywords, "a", ("update the firmware", True), problem=f"{PROBLEM} in the orangery")
    assert keywords.user("a").erase(dry_run=True).counts["shared"] == 1 and "orangery" in next_prompt(keywords)
    keywords.user("a").erase()
    assert keywords.knowledge_base("fixes").fixes() == [] and b"orangery" not in file.read_bytes()


def test_asking_in_the_chat_to_forget_withdraws_it(keywords):
    shared(keywords, "a", ("update the firmware", True))
    keywords.user("a").add("Forget what I just said.")
    keywords.flush()
    assert keywords.knowledge_base("fixes").fixes() == []


def test_an_operator_removes_a_fix_and_an_export_does_not_bring_it_back(keywords, tmp_path):
    base, (fix,) = keywords.knowledge_base("fixes"), shared(keywords, "a", ("update the firmware", True)).fixes
    assert base.export(tmp_path / "fixes.jsonl").counts["fixes"] == 1
    assert base.remove(fix.id).counts == {"fixes": 1} and "firmware" not in next_prompt(keywords)
    assert "withdraw" in base.import_file(tmp_path / "fixes.jsonl").problems[0].reason and base.fixes() == []
    assert "shared" not in keywords.user("a").erase().counts


def test_what_cannot_be_shared(keywords):
    scope, case = reported(keywords, "a", ("restart the router", False))
    with pytest.raises(InputError, match="no verified fix"):
        scope.share(case.id, to="fixes")
    for actor in ("user", "model"):
        with pytest.raises(ForbiddenError):
            scope.acting_as(actor).share(case.id, to="fixes")
    with pytest.raises(NotFoundError):
        keywords.user("b").share(case.id, to="fixes")
    assert keywords.knowledge_bases() == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("我是王芳，手机13812345678，订单HF-73015的路由器AX3000老是断网", "订单[id]的路由器AX3000老是断网"),
        ("李先生，请把信道改成6", "请把信道改成6"),
        ("装在杭州市文三路259号3单元502的光猫亮红灯", "装在[address]的光猫亮红灯"),
        ("我儿子小明的平板连不上，微信号wx_fang88", "我儿子[name]的平板连不上"),
        (
            "this is John Smith (john@x.com), my hub at 12 Mill Road, Leeds LS1 4AB is dead",
            "my hub at [address] is dead",
        ),
        ("Mr Okafor, reset it and we'll text +44 7700 900123", "reset it and we'll text [phone]"),
        ("account 88231 can't open C:\\Users\\jdoe\\a.txt", "account [id] can't open C:\\Users\\[name]\\a.txt"),
        ("my wife Priya can't reach 81.2.69.142", "my wife [name] can't reach [id]"),
        ("open https://x.test/reset?token=abc", "open https://x.test/reset?[id]"),
        ("Ticket for Rajesh Kumar: the VPN drops", "Ticket for [name]: the VPN drops"),
        ("the phone of Xolani Nguyen won't pair with Helen's car", "the phone of [name] won't pair with [name]'s car"),
        ("My name's Oona and the app crashes, call 0171/2345678", "the app crashes"),
        ("张伟的平板连不上，刘总的也是", "[name]的平板连不上，[name]的也是"),
        ("换张明细单，黄灯总是亮，行李超重了", None),
        ("Google Drive and Control Panel hang on a Li-ion battery since 12/03/2026", None),
        ("Outlook shows error 0x80070057 on version 16.0.17328", None),
        ("go to 192.168.1.1 and set DNS to 8.8.8.8", None),
        ("错误码100234，2号线的闸机刷不了", None),
        ("my 2 TB hard drive shows E24 since 2026-03-01", None),
    ],
)
def test_the_person_goes_and_the_problem_stays(text, left):
    assert anonymised(text, dict.fromkeys(names_in(text), NAME)).text == (left or text)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("restart the router", "try rebooting your router", True),
        ("重启路由器", "把路由器重新启动一下", True),
        ("把无线信道改成6再试试", "将信道改为6", True),
        ("清一下应用缓存", "清除缓存", True),
        ("restart the router", "replace the router", False),
        ("restart the router", "update the firmware and restart the router", False),
        ("turn on the VPN", "turn off the VPN", False),
        ("重启路由器", "重置路由器", False),
        ("把信道改成6", "把信道改成11", False),
    ],
)
def test_steps_are_the_same_only_if_they_say_the_same(one, other, same):
    assert step_wording(one).is_same(step_wording(other)) == same


def test_an_agent_at_work_loses_what_is_withdrawn_or_replaced(keywords):
    shared(keywords, "a", ("update the firmware", True))
    manual = keywords.knowledge_base("manual")
    manual.add_document("A router that keeps dropping the connection may be too hot.", id="router")
    scope = keywords.user("next", knowledge=["fixes", "manual"])
    scope.add("Good morning", session="earlier")
    call = {"id": "c1", "type": "function", "function": {"name": "ping", "arguments": "{}"}}
    turn = [
        {"role": "user", "content": PROBLEM},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "timeout"},
    ]

    def prompt():
        return str(scope.context(turn).messages)

    assert "firmware" in prompt() and "too hot" in prompt()
    manual.add_document("A router that keeps dropping the connection may be too old.", id="router")
    assert "too old" in prompt() and "too hot" not in prompt()
    keywords.user("a").erase()
    assert "firmware" not in prompt()
