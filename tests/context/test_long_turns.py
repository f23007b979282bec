"""An agent keeps its task, its notes and its findings through a long turn, and can see again what was clipped."""

import json
import re
from itertools import pairwise

import pytest
from talk import assert_strict, assistant, calls, chatter, result, small_talk, text_of, user
from tool_loops import FINDING, PLAN, TASK, source_file, step, turn

from bethink import InputError, NotFoundError
from bethink.text.tokens import count_tokens

REF = re.compile(r"ref ([0-9a-f]{15}(?:-[0-9a-f]{15})?(?::\d+)?)")


def ref_beside(context, words):
    """Return the first ref that a prompt gives after some words."""
    return REF.search(text_of(context).partition(words)[2])[1]


@pytest.mark.slow
@pytest.mark.parametrize(("window", "most_moves"), [(16_384, 30), (65_536, 8)])
def test_eighty_rounds_keep_what_matters_and_seldom_move_the_prefix(opened, file, window, most_moves):
    memory = opened(file)
    scope = memory.user("mei")
    for day in range(20):
        scope.add(f"The invoice job charges customers by the {chatter(day, 8)}", session=f"day {day}")
    scope.add(small_talk(10, words=60))
    memory.flush()
    assert count_tokens(source_file(0)) >= 2000
    messages, prompts = turn(0), []
    for number in range(80):
        messages += step(number)
        context = scope.context(messages, window=window)
        scope.add(messages[1:4] if number == 0 else messages[-2:])
        assert context.tokens <= window - 1000 and context.report.hits
        assert context.messages[-2:] == messages[-2:]
        assert number < 2 or all(text in text_of(context) for text in (TASK, PLAN, FINDING))
        assert_strict(context.messages)
        prompts.append(context.messages)
    assert 2 <= sum(later[: len(earlier)] != earlier for earlier, later in pairwise(prompts)) <= most_moves


def test_old_results_are_clipped_before_any_step_goes(plain):
    messages = turn(10)
    context = plain.context(messages, window=16_384)
    assert [m.get("tool_calls") for m in context.messages] == [m.get("tool_calls") for m in messages]
    assert "clipped" in context.messages[3]["content"] and context.messages[-1] == messages[-1]
    assert "left out" not in text_of(context)


def test_a_marker_counts_the_steps_that_are_gone(plain):
    context = plain.context(turn(40))
    gone = 40 - sum(message["role"] == "tool" for message in context.messages)
    assert f"Steps 1 to {gone} of your work on this were left out" in context.messages[1]["content"]
    assert gone in [dropped.count for dropped in context.report.dropped if "steps" in dropped.what]


def test_a_late_plan_and_a_rare_finding_outlast_routine_steps(plain):
    messages = [user("整理这批工单")]
    for n in range(300):
        note = "改一下计划：先合并重复的，再按地区分组，最后通知财务。" if n == 90 else f"继续看第 {n} 张。"
        found = "工单 7731 的金额是负数，需要人工核对" if n == 60 else f"第 {n} 张正常"
        messages += [assistant(note, tool_calls=calls(f"c{n}")["tool_calls"]), result(f"c{n}", found)]
    shown = text_of(plain.context(messages, window=6000))
    assert "按地区分组" in shown and "金额是负数" in shown and "第 70 张" not in shown


def test_the_next_turn_still_knows_what_a_long_one_found(plain):
    plain.add([*turn(60)[1:], assistant("Fixed with an idempotency key.")])
    context = plain.context("Now write the release note")
    assert all(text in text_of(context) for text in (TASK, PLAN, "Fixed with an idempotency key."))
    assert context.report.turns == 1
    assert_strict(context.messages)


def test_what_was_clipped_or_left_out_is_fetched_by_its_ref(plain, store):
    messages = turn(30)
    plain.add(messages[1:])
    context = plain.context(messages)
    listed = plain.fetch(ref_beside(context, "full list"))
    assert FINDING in listed.text and listed.next is None
    ref, text = REF.search(listed.text.partition("module_4.py")[2])[1], ""
    while ref:
        page = plain.fetch(ref, budget=500)
        assert count_tokens(page.text) == page.tokens <= 500
        ref, text = page.next, text + page.text.partition("\n")[2]
    assert text == source_file(4)


def test_a_ref_reaches_nothing_that_the_scope_may_not_read(memory):
    work = memory.user("mei", namespace="work")
    messages = [user("I live in Tarnwick"), *step(0), *step(1)]
    added = work.add(messages)
    ref = ref_beside(work.context(messages, window=4500), "characters clipped")
    assert source_file(0)[:200] in memory.user("mei").fetch(ref).text
    memory.user("ivo").add("hello")
    for other in (memory.user("ivo"), memory.user("new"), memory.user("mei", namespace="home")):
        with pytest.raises(NotFoundError):
            other.fetch(ref)
    work.add([assistant("Noted."), user("Please forget that I live in Tarnwick")])
    with pytest.raises(NotFoundError):
        work.fetch(ref)
    with pytest.raises(InputError, match="marker"):
        work.fetch(added.ids[0])


def test_an_agent_with_no_tool_for_it_gets_a_ref_that_it_writes(plain):
    messages = turn(30)
    ref = ref_beside(plain.context(messages, window=12_000), "module_20.py")
    asking = [assistant(f"I need ref {ref} again.", tool_calls=calls("x")["tool_calls"]), result("x", "ok")]
    context = plain.context([*messages, *asking], window=12_000)
    assert source_file(20) in context.messages[-1]["content"]
    answered = [calls("y", arguments=json.dumps({"ref": ref})), result("y", f"[ref {ref}, characters 0 to 2]\nab")]
    assert plain.context([*messages, *answered], window=12_000).messages[-1] == answered[-1]
    plain.add([*messages[1:], *asking])
    assert plain.add([*context.messages[1:], assistant("Done.")]).stored == 1


@pytest.mark.parametrize("way", ["erase", "retract", "expire", "ask"])
def test_what_is_taken_back_during_a_turn_leaves_its_next_prompt(plain, clock, way):
    (id,) = plain.add("I work at Quillon on the invoice job", session="old", ttl=60 if way == "expire" else None).ids
    assert "Quillon" in plain.context(turn(3)).messages[1]["content"]
    if way == "erase":
        plain.forget(id)
    elif way == "retract":
        plain.retract(id)
    elif way == "ask":
        plain.add("Please forget that I work at Quillon", session="other")
    clock.advance(minutes=2)
    assert "Quillon" not in text_of(plain.context(turn(3)))
