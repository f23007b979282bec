from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from talk import assistant, calls, contents, ids, result, small_talk, system, text_of, user

from bethink import ConflictError, InputError, NotFoundError


def test_a_message_is_stored_whole(mei):
    body = calls("c1", arguments='{"city": "\\u70df\\u53f0"}') | {
        "name": "planner",
        "reasoning_content": "hidden musing",
    }
    mei.add([body | {"id": "a", "at": "2026-01-02T03:04:05.678Z", "metadata": {"n": [1]}}], session="s")
    (stored,) = mei.messages()
    assert (stored.body, stored.message_id, stored.session, stored.metadata) == (body, "a", "s", {"n": [1]})
    assert stored.at == datetime(2026, 1, 2, 3, 4, 5, 678000, UTC)
    assert ids(mei.recall("烟台")) == ["a"]
    assert not mei.recall("hidden musing").hits


def test_an_sdk_reply_a_dict_and_a_string_are_all_messages(mei):
    mei.add("one")
    mei.add(ChatCompletionMessage(role="assistant", content="two"))
    mei.add(user("three"))
    assert [message.body for message in mei.messages()] == [user("one"), assistant("two"), user("three")]


def test_a_time_with_no_offset_is_the_users(memory):
    scope = memory.user("mei", timezone="Asia/Shanghai")
    scope.add(user("tea", at="2026-03-01 01:00"))
    assert scope.messages()[0].at == datetime(2026, 2, 28, 17, tzinfo=UTC)
    assert scope.recall("tea").text == "2026-03-01\nuser: tea"


def test_parts_pass_through_and_base64_is_not_indexed(mei, api):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 262_144}}
    parts = [{"type": "text", "text": "the cracked teapot"}, image, {"type": "hologram", "url": api.url}]
    mei.add([user(parts, id="p"), assistant(None)], session="s")
    assert mei.recall("teapot").hits[0].text == "the cracked teapot"
    assert not mei.recall("QUJD" * 3).hits
    assert mei.context("and now?", session="s", window=16000).messages[0] == user(parts)
    assert not api.requests


def test_eight_retries_of_one_id_store_one_copy(mei):
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: mei.add(user("hello", id="m1")), range(8)))
    assert sum(outcome.stored for outcome in outcomes) == 1
    assert {outcome.ids[0] for outcome in outcomes} == {"m1"}
    assert contents(mei) == ["hello"]


def test_a_reused_id_is_refused_and_fails_no_other_writer(mei):
    mei.add(user("first", id="x"))

    def add(number):
        try:
            return mei.add(
                [user(f"n{number}"), user("other", id="x" if number % 2 else f"k{number}")], session=number
            ).stored
        except ConflictError:
            return 0

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add, range(16))) == [2, 0] * 8
    assert len(mei.messages()) == 17


def test_real_repeats_are_kept(mei):
    for messages in ([user("继续"), assistant("一")], [user("继续"), assistant("二")], [user("继续")], [user("继续")]):
        mei.add(messages)
    assert contents(mei) == ["继续", "一", "继续", "二", "继续", "继续"]


@pytest.mark.slow
@given(st.lists(st.tuples(st.sampled_from(["继续", "ok", "more"]), st.sampled_from("ab"), st.booleans()), max_size=9))
def test_a_client_that_resends_everything_stores_each_message_once(opened, turns):
    scope, transcript = opened(":memory:", embedder=None).user("u"), []
    for question, answer, retry in turns:
        transcript += [user(question), assistant(answer)]
        for _ in range(1 + retry):
            scope.add([system("Be brief."), *transcript])
    assert [m.body for m in scope.messages() if m.role != "system"] == transcript
    assert len(scope.messages()) == len(transcript) + bool(turns)


def test_a_client_that_sends_its_latest_few_stores_each_message_once(mei):
    transcript = small_talk(12)
    for end in range(2, 25, 2):
        mei.add(transcript[max(end - 6, 0) : end])
    assert [message.body for message in mei.messages()] == transcript


def test_a_resend_that_leaves_out_tool_calls_adds_only_what_is_new(mei):
    mei.add([user("a"), assistant("b"), user("c"), calls("1"), result("1", "r"), assistant("d")])
    added = mei.add([user("a"), assistant("b"), user("c"), assistant("d"), user("e")])
    assert (added.stored, added.retracted) == (1, [])


def test_two_conversations_that_open_alike_lose_nothing(mei):
    opening = [user("hi"), assistant("Hello!")]
    mei.add([*opening, user("my order is late"), assistant("Sorry.")])
    mei.add([*opening, user("my address changed"), assistant("Noted.")])
    assert {"my order is late", "Sorry.", "my address changed"} <= set(contents(mei))


@pytest.mark.parametrize("way", ["regenerate", "resend", "transcript", "ids", "retract"])
def test_only_the_regenerated_reply_is_current(mei, way):
    before = [user("你好"), assistant("你好！")] * (way == "resend") + [
        user("给船起个名字", id="q" if way == "ids" else None)
    ]
    first = mei.add([*before, assistant("就叫灰鹭号")], session="s")
    assert "灰鹭号" in mei.recall("灰鹭号").text
    if way == "regenerate":
        assert mei.regenerate("就叫晚潮号", session="s").retracted == first.ids[-1:]
    elif way == "retract":
        mei.retract(first.ids[-1])
        mei.add(assistant("就叫晚潮号"), session="s")
    else:
        mei.add([*before, assistant("就叫晚潮号")], session="s", transcript=way == "transcript" or None)
    for session in ("s", "another"):
        prompt = text_of(mei.context("我们的船叫什么名字？", session=session))
        assert "晚潮号" in prompt
        assert "灰鹭号" not in prompt
    assert "就叫灰鹭号" in contents(mei, retracted=True)


def test_an_edited_transcript_retracts_the_branch_that_it_left(mei):
    mei.add([user("a"), assistant("b"), user("I live in Leeds"), assistant("Nice")])
    mei.add([user("a"), assistant("b"), user("I live in York"), assistant("Nice")], transcript=True)
    assert contents(mei) == ["a", "b", "I live in York", "Nice"]


def test_awkward_text_and_ids_survive(memory):
    texts = ["nul\0byte", "lone \ud800 surrogate", "<|endoftext|> token", "'; DROP TABLE messages; --"]
    scope = memory.user("u")
    scope.add([user(text) for text in texts])
    memory.flush()
    assert contents(scope) == [text.replace("\ud800", "\ufffd") for text in texts]
    for query in ["what's", "AND", '"', "C++", "", " ", *texts]:
        scope.recall(query)
        text_of(scope.context(query)).encode()
    assert "surrogate" in scope.recall("surrogate").hits[0].text
    memory.user("c", tenant="a:b").add("first secret")
    memory.user("b:c", tenant="a").add("second secret")
    assert contents(memory.user("c", tenant="a:b")) == ["first secret"]


@pytest.mark.parametrize("name", [None, "", "  ", "a\0b", "\ud800", "x" * 257, 1.5, True])
def test_a_bad_user_id_is_an_error(memory, name):
    with pytest.raises(InputError, match="user"):
        memory.user(name)


def test_nothing_widens_a_scope(memory, mei):
    mei.add(user("the safe code is 4471", id="own"))
    hit = mei.recall("safe code").hits[0]
    for other in (memory.user("*"), memory.user("%"), memory.user("MEI"), memory.user("mei", tenant="t")):
        other.add("something else")
        assert "4471" not in other.recall("safe code").text
        for identifier in (hit.id, "own"):
            assert other.why("safe code", identifier).stage == "not stored"
            with pytest.raises(NotFoundError):
                other.retract(identifier)
    with pytest.raises(InputError, match="sesion"):
        mei.recall("safe code", sesion="x")
    with pytest.raises(NotFoundError):
        memory.user("mei", namespace="work").retract("own")
    assert ids(mei.recall("safe code")) == ["own"]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "robot", "content": "x"}, "role must be"),
        ({"role": "user", "text": "x"}, "has no content"),
        (user(5), "content must be"),
        (user("x", at="last week"), "ISO 8601"),
        (user("x", metadata={"f": float("nan")}), "not JSON"),
        (user("x", metadata={"deep": nested(100)}), "nested"),
        (user("x", extra=nested(100_000)), "nested"),
        (user("x" * 21 * 2**20), "max_message_bytes"),
        ({"role": "tool", "content": "x"}, "tool_call_id"),
        (assistant(None, tool_calls=[{}]), "tool_calls"),
        ("text", "must be a dict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_named_and_nothing_is_stored(plain, message, cause):
    with pytest.raises(InputError, match=f"message 1: .*{cause}"):
        plain.add([user("fine"), message])
    assert not plain.messages()
