"""`add` and `context` in the shapes of all three protocols."""

import pytest
from anthropic.types import Message
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.responses import Response
from providers import check_chat, check_items, check_messages
from talk import assistant, calls, chatter, result, small_talk, system, text_of, user

from bethink import BudgetError, InputError
from bethink.protocols import MESSAGES, RESPONSES
from bethink.text.tokens import count_tokens

CHECKS = {"chat": check_chat, "responses": check_items, "messages": check_messages}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def step(protocol, ids, output):
    """A reply that calls tools, and their results."""
    if protocol == "chat":
        return [calls(*ids) | {"reasoning_content": "hm"}], [result(id, output) for id in ids]
    if protocol == "responses":
        made = [{"type": "function_call", "call_id": id, "name": "look_up", "arguments": "{}"} for id in ids]
        outputs = [{"type": "function_call_output", "call_id": id, "output": output} for id in ids]
        return [{"type": "reasoning", "id": "rs", "summary": []}, *made], outputs
    made = [{"type": "tool_use", "id": id, "name": "look_up", "input": {}} for id in ids]
    outputs = [{"type": "tool_result", "tool_use_id": id, "content": output} for id in ids]
    return [assistant([{"type": "thinking", "thinking": "hm", "signature": "s"}, *made])], [user(outputs)]


def loop(protocol, rounds, words):
    return [
        m for n in range(rounds) for half in step(protocol, [f"c{n}"], f"page{n} {chatter(n, words)}") for m in half
    ]


MESSAGES_TURN = [
    user([{"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}, text("Look it up")]),
    assistant(
        [
            {"type": "thinking", "thinking": "hm", "signature": "s"},
            {"type": "server_tool_use", "id": "w", "name": "web_search", "input": {"query": "tides"}},
            {"type": "web_search_tool_result", "tool_use_id": "w", "content": []},
            text("High tide is "),
            text("at six", citations=[{"type": "web_search_result_location", "encrypted_index": "e"}]),
            {"type": "tool_use", "id": "a", "name": "note", "input": {"何时": None}, "caller": {"type": "direct"}},
            {"type": "redacted_thinking", "data": "d"},
            {"type": "tool_use", "id": "b", "name": "note", "input": {}},
        ]
    ),
    user(
        [
            {"type": "tool_result", "tool_use_id": "b", "content": [text("full")], "is_error": True},
            {"type": "tool_result", "tool_use_id": "a", "cache_control": {"type": "ephemeral"}},
            text("<reminder>Your list is empty.</reminder>"),
        ]
    ),
]
RESPONSES_TURN = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Look it up"}]},
    {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "e"},
    {"type": "web_search_call", "id": "ws", "status": "completed"},
    assistant([{"type": "output_text", "text": "Soon", "annotations": []}], type="message", id="m", phase="commentary"),
    {"type": "custom_tool_call", "call_id": "a", "name": "sql", "input": "SELECT 1"},
    {"type": "shell_call", "id": "sh", "call_id": "b", "action": {"commands": ["ls"]}},
    {"type": "computer_call", "id": "cu", "call_id": "c", "action": {"type": "wait"}, "pending_safety_checks": []},
    {"type": "custom_tool_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "1"}]},
    {"type": "shell_call_output", "call_id": "b", "output": [{"stdout": "a.txt", "stderr": "", "outcome": {}}]},
    {"type": "computer_call_output", "call_id": "c", "output": {"type": "computer_screenshot", "file_id": "f"}},
]


INTERRUPTED_TURN = [*MESSAGES_TURN[:2], user([*MESSAGES_TURN[2]["content"][:2], text("Stop, I meant low tide")])]


@pytest.mark.parametrize("turn", [MESSAGES_TURN, INTERRUPTED_TURN, RESPONSES_TURN])
def test_the_turn_in_hand_comes_back_exactly_and_is_stored_once(plain, turn):
    assert plain.context(turn).messages == turn
    assert plain.add(turn).stored and not plain.add(turn, transcript=True).stored
    assert plain.context(turn).messages == turn
    for protocol in ("chat", "messages") if turn is RESPONSES_TURN else ("chat", "responses"):
        CHECKS[protocol](plain.context("And then?", protocol=protocol).messages)


@pytest.mark.parametrize("protocol", CHECKS)
def test_a_long_loop_keeps_its_task_and_its_results_are_searchable(plain, protocol):
    turn = [user("Mend the build"), *loop(protocol, 30, 600)]
    context = plain.context(turn)
    CHECKS[protocol](context.messages)
    assert context.messages[0]["content"].startswith("Mend the build") and context.messages[-1] == turn[-1]
    plain.add(turn)
    assert plain.recall("page3").hits[0].role == "tool" and not plain.facts()
    assert plain.add([*context.messages, assistant("Mended.")]).stored == 1


def test_only_a_users_own_words_beside_a_result_are_a_message_of_theirs(plain):
    for name, turn in (("reminded", MESSAGES_TURN), ("interrupted", INTERRUPTED_TURN)):
        plain.add(turn, session=name)
    assert [plain.messages(session=name)[-1].role for name in ("reminded", "interrupted")] == ["tool", "user"]
    assert plain.recall("list is empty").hits[0].role == "tool"


def test_an_erasure_reads_a_replys_reasoning_but_not_its_bookkeeping(plain):
    thought = {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "the otter code"}]}
    plain.add([*RESPONSES_TURN, thought])
    found = [plain.erase(containing=word, dry_run=True).matches for word in ("completed", "responses", "otter")]
    assert list(map(len, found)) == [0, 0, 1]


def test_the_sdks_own_replies_can_be_added(plain):
    content = [text("A walnut."), {"type": "tool_use", "id": "t", "name": "crack", "input": {}}]
    message = Message.construct(id="m", type="message", role="assistant", content=content, stop_reason="tool_use")
    said = {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "A fig."}]}
    response = Response.construct(id="r", object="response", output=[said])
    plain.add([user("One?"), message], session="a")
    plain.add([user("One?"), assistant(message.content)], session="b")
    plain.add([user("Two?"), response], session="c")
    plain.add([user("Two?"), *response.output], session="d")
    replies = [m.body for m in plain.messages() if m.role == "assistant"]
    assert [body["content"] for body in replies] == ["A walnut."] * 2 + ["A fig."] * 2
    assert replies[0] == replies[1] and replies[2] == replies[3]


def test_what_every_prompt_holds_goes_where_the_protocol_has_its_system_text(memory):
    mei = memory.user("mei")
    mei.remember("Allergic to mango", pin=True)
    for given_system in ("Be brief.", "", [text("Be brief.", cache_control={"type": "ephemeral"})]):
        context = mei.context("Hi", system=given_system)
        assert context.messages == [user("Hi")] and "mango" in str(context.system)
        assert context.system[: len(given_system)] == given_system
    context = mei.context(MESSAGES_TURN)
    assert context.system is None and context.messages[0]["role"] == "user" and "mango" in text_of(context)
    mei.add(context.messages)
    assert "mango" not in repr(mei.messages())
    context = mei.context(RESPONSES_TURN, session="other")
    assert context.messages[0]["role"] == "system" and "mango" in context.messages[0]["content"]
    memory.observe(context, context.tokens * 2)
    assert mei.context(RESPONSES_TURN, session="other").tokens > context.tokens * 1.5
    with pytest.raises(InputError, match="protocol must be one of"):
        mei.context("Hi", protocol="grpc")


def test_plain_messages_take_the_shape_of_their_tools_or_their_session(plain):
    plain.add([user("Look"), *loop("messages", 1, 3), assistant("Done.")])
    assert '"tool_result"' in text_of(plain.context("And?"))
    assert '"tool_call_id"' in text_of(plain.context([system("Be brief."), user("And?")]))
    assert '"function_call_output"' in text_of(plain.context("And?", tools=[{"type": "function", "name": "f"}]))


def test_another_providers_call_ids_are_made_valid_for_anthropic(plain):
    odd = [calls("functions.look:0", arguments="not json"), result("functions.look:0", "")]
    plain.add([user("Look"), *odd, *odd, assistant("")])
    context = plain.context("And?", protocol="messages")
    check_messages(context.messages)
    assert text_of(context).count('"tool_use"') == 2


def test_a_forgotten_fact_leaves_a_replys_blocks_and_items(plain):
    for codec, name in ((MESSAGES, "messages"), (RESPONSES, "responses")):
        echo = [user("Weather?"), calls("a", arguments='{"q": "I live in Tarnwick"}'), result("a", "Rain")]
        plain.add(codec.write([*echo, assistant("You live in Tarnwick. It rains.")]).items, session=name)
    plain.add("I live in Tarnwick", session="first")
    plain.forget(plain.facts()[0].id)
    for name in ("messages", "responses"):
        context = plain.context("Go on", session=name, protocol=name)
        CHECKS[name](context.messages)
        assert "It rains" in text_of(context) and "Tarnwick" not in text_of(context)


def test_arguments_that_a_client_has_spelled_anew_are_the_same_call(plain):
    for arguments in ('{"b": 1, "a": "\\u7070"}', '{"a":"灰","b":1}'):
        plain.add([user("Look"), calls("a", arguments=arguments), result("a", "ok")], transcript=True)
    assert len(plain.messages(retracted=True)) == 3


def test_tool_blocks_that_an_earlier_release_stored_are_read_as_calls(plain):
    stored = [user("Look"), *loop("messages", 1, 3), assistant("Done.")]
    plain.exchange({"messages": stored}, session="s").record()
    assert plain.messages()[2].role == "user"
    for protocol, check in CHECKS.items():
        context = plain.context("And?", session="s", protocol=protocol)
        check(context.messages)
        assert "page0" in text_of(context)


texts = st.one_of(st.text(max_size=40), st.builds(lambda piece, n: piece * n, st.text(max_size=6), st.integers(1, 900)))
pieces = st.one_of(
    st.tuples(st.sampled_from(["user", "user", "assistant"]), st.just(()), texts),
    st.tuples(st.sampled_from(["both", "both", "call", "result"]), st.sets(st.sampled_from("abc"), min_size=1), texts),
)
conversations = st.lists(pieces, max_size=7)


def written(protocol, conversation):
    messages = []
    for kind, ids, words in conversation:
        made, results = step(protocol, sorted(ids), words)
        halves = {"both": made + results, "call": made, "result": results}
        messages += halves.get(kind, [{"role": kind, "content": f"fig {words}"}])
    return messages


@pytest.mark.parametrize("protocol", CHECKS)
def test_no_input_overflows_or_breaks_a_tool_sequence_in_any_shape(opened, file, protocol):
    memory, names, built = opened(file, embedder=None), iter(range(10**6)), []

    @settings(max_examples=60)
    @given(st.sampled_from(list(CHECKS)), conversations, conversations, conversations, st.integers(1, 9000))
    def check(stored_as, stored, before, after, window):
        scope = memory.user(next(names))
        scope.add(written(stored_as, stored))
        scope.remember("Allergic to figs", pin=True)
        after = [piece for piece in after if piece[0] != "user"]
        messages = [*written(protocol, before), user("Which fig?"), *written(protocol, after)]
        field = None if protocol == "chat" else "Be brief."
        try:
            context = scope.context(messages, window=window, reserve=0, protocol=protocol, system=field)
        except BudgetError as error:
            assert error.needed > window
            return
        built.append(text_of(context))
        CHECKS[protocol](context.messages)
        assert "Which fig?" in built[-1]
        assert count_tokens("\n".join(words_in([context.system, context.messages]))) <= context.tokens <= window
        assert sum(context.report.sections.values()) == context.tokens

    check()
    assert sum("look_up" in prompt for prompt in built) > 15


def words_in(value):
    """Every text of a prompt that a model reads, found with no help from the codecs."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("type", "role")]
    if isinstance(value, list):
        return [word for item in value for word in words_in(item)]
    return [value] if isinstance(value, str) else []


LONG_THOUGHT = chatter(1, 6000)


@pytest.mark.parametrize(
    "replies",
    [
        [assistant(None, audio={"id": "a", "data": "UklG" * 20_000, "transcript": "Forty."})],
        [assistant([{"type": "thinking", "thinking": LONG_THOUGHT, "signature": "s"}, text("Forty.")])],
        [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "gA9x" * 20_000}, assistant("Forty.")],
    ],
)
def test_old_reasoning_takes_no_room_from_the_conversation(plain, replies):
    history = [*small_talk(5), user("How many?"), *replies]
    plain.add(history)
    for messages in ([user("Sure?")], [*history, user("Sure?")]):
        context = plain.context(messages)
        assert context.report.turns == 6 and context.tokens < 800 and "Forty." in text_of(context)
    assert plain.recall("forty").hits[0].role == "assistant"


def test_the_turn_in_hand_loses_signed_reasoning_only_if_nothing_else_would_fit(plain):
    turn = [user("How many?"), *loop("messages", 1, 3)]
    turn[1]["content"][0]["thinking"] = LONG_THOUGHT * 2
    assert plain.context(turn, window=32_000).messages == turn
    assert plain.context(turn).messages[1] == assistant(turn[1]["content"][1:])


def test_a_stored_reply_has_its_own_fields_only_for_the_model_that_wrote_it(plain):
    def ask(model, *messages):
        return plain.exchange({"model": model, "messages": list(messages)}, session="s")

    ask("deep", user("How many?")).record(calls("a") | {"reasoning_content": "Count them."})
    ask("deep", result("a", "40")).record(assistant("Forty.", reasoning_content="Easy.", annotations=[{}], vendor=1))
    _, call, _, answer, _ = ask("deep", user("Sure?")).request["messages"]
    assert call["reasoning_content"] == "Count them." and answer == assistant(
        "Forty.", reasoning_content="Easy.", vendor=1
    )
    other = ask("other", user("Sure?"))
    assert other.request["messages"][1::2] == [calls("a"), assistant("Forty.")]
    error = "The `reasoning_content` in the thinking mode must be passed back to the API."
    assert other.refit(400, error) and not other.refit(400, error)
    assert other.request["messages"][1] == calls("a") | {"reasoning_content": ""}


def test_a_layout_survives_an_export(plain, opened, tmp_path):
    plain.add(MESSAGES_TURN[:2])
    plain.export(tmp_path / "mei.jsonl")
    other = opened(tmp_path / "other.db", embedder=None).user("mei")
    other.import_file(tmp_path / "mei.jsonl")
    assert other.context(MESSAGES_TURN[2:]).messages == MESSAGES_TURN
