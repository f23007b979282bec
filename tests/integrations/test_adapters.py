"""What every adapter does, shown through its framework's own agent loop."""

import asyncio
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from frameworks import DRIVERS, SYSTEM, Agents, LangChain, OpenAI, Script
from talk import chatter, contents, small_talk

from bethink import BudgetError, InputError
from bethink.store.database import Database
from bethink.text.tokens import count_tokens

BLOCK = "<recalled-memory"
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning:inspect")]


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def memory(opened, file):
    return opened(file)


@pytest.fixture(params=DRIVERS, ids=lambda kind: kind.__name__)
def start(request, memory, script, monkeypatch):
    def start(**limits):
        if request.param is not OpenAI:
            return request.param(memory, script, **limits)
        upstream = request.getfixturevalue("upstream")
        monkeypatch.setattr(OpenAI, "url", upstream.url)
        driver = OpenAI(memory, script, **limits)
        upstream.script = driver.respond
        return driver

    return start


def assert_well_formed(prompt):
    assert [role for role, _, _ in prompt].count("system") == 1 and prompt[0][1].startswith(SYSTEM)
    waiting = []
    for role, _, ids in prompt:
        if role == "tool":
            waiting.remove(*ids)
        else:
            assert not waiting
            waiting = list(ids)
    assert not waiting


@pytest.mark.parametrize("stream", [False, True])
def test_it_remembers_across_sessions_and_stores_each_message_once(start, script, memory, stream):
    agent, questions = start(), ["I live in Porto", "Please look up order QX-20931", "Which city is order QX-20931 in?"]
    agent.say(questions[0], stream=stream)
    agent.say(questions[1], stream=stream)
    for question in (questions[2], "Now look up QX-20931 again", "Thanks"):
        agent.say(question, session="tue", stream=stream)
        assert "Porto" in script.prompts[-1][0][1] and script.text.count(BLOCK) <= 2
        if question == questions[2]:
            assert "Leeds" in script.prompts[-1][-1][1] and script.prompts[-1][-1][1].endswith(question)
    steps = ["user", "assistant", "tool", "tool", "assistant"]
    mei = memory.user("mei")
    assert [m.role for m in mei.messages(session="mon", retracted=True)] == ["user", "assistant", *steps]
    assert [m.role for m in mei.messages(session="tue")] == ["user", "assistant", *steps, "user", "assistant"]
    assert [role for role, _, _ in script.prompts[-1]] == ["system", "user", "assistant", *steps, "user"]
    assert "recalled-memory" not in repr([mei.messages(), agent.history("mei", "tue")])
    for prompt in script.prompts:
        assert_well_formed(prompt)


def test_users_never_share_and_a_run_without_one_is_refused(start, script, memory):
    agent = start()
    agent.say("I live in Porto")
    agent.say("Where do I live?", user="ana")
    assert "Porto" not in script.text and len(memory.user("ana").messages()) == 2
    with pytest.raises(InputError, match="user"):
        agent.say("Where do I live?", user=None)
    assert len(script.prompts) == 2 and memory.users() == ["mei", "ana"]


def test_every_prompt_fits_with_its_tools_and_long_results(start, script, memory):
    script.about, script.result = chatter("about", 200), chatter("result", 3000)
    agent, asked = start(window=2500, reserve=500), []
    for turn in range(8):
        asked.append(chatter(turn, 150) + " Please look up this." * (turn % 3 == 0))
        agent.say(asked[-1])
        assert script.text.count(asked[-1]) == 1
    for prompt in script.prompts:
        assert_well_formed(prompt)
        assert sum(count_tokens(text) for _, text, _ in prompt) + count_tokens(script.about) <= 2000
    stored = memory.user("mei").messages(retracted=True)
    assert [m.body["content"] for m in stored if m.role == "user"] == asked
    assert [m.body["content"] for m in stored if m.role == "tool"] == [script.result] * 6


def test_tools_that_leave_no_room_are_refused(start, script):
    script.about = chatter("about", 3000)
    with pytest.raises(BudgetError, match="tools"):
        start(window=2500, reserve=500).say("Hello")


def test_like_turns_are_all_kept_past_the_end_that_is_read(start, script, memory):
    script.reply, agent = "Go on.", start()
    for _ in range(9):
        agent.say("Next")
    assert contents(memory.user("mei")) == ["Next", "Go on."] * 9


def test_a_failed_run_stores_no_reply_and_its_retry_one_question(start, script, memory):
    agent = start()
    agent.say("Hello")
    script.failures = 1
    with pytest.raises(Exception, match="away"):
        agent.say("I live in Porto")
    assert [m.role for m in memory.user("mei").messages()].count("assistant") == 1
    if isinstance(agent, LangChain):  # its checkpoint holds the question
        agent.agent.invoke(None, agent.config("mei", "mon"))
    else:
        if isinstance(agent, Agents):  # as with the SDK's own sessions
            asyncio.run(agent.session().pop_item())
        agent.say("I live in Porto")
    assert contents(memory.user("mei")) == ["Hello", "Reply 1.", "I live in Porto", "Reply 2."]


def test_what_was_erased_comes_back_neither_to_the_prompt_nor_to_the_store(start, script, memory):
    agent, mei = start(), memory.user("mei")
    for text in ("Hello", "My locker code is zebra-4471", "Thanks"):
        agent.say(text)
    mei.erase(containing="zebra-4471")
    agent.say("What is my locker code?")
    assert "zebra" not in script.text and "zebra" not in repr(mei.messages())
    assert len(mei.messages()) == 7


@pytest.mark.parametrize(
    ("question", "which", "stream"),
    [("What is my locker code?", {}, True), ("Please look up my locker code", {"containing": "zebra"}, False)],
)
def test_a_reply_that_an_erasure_overtook_is_never_stored(start, script, memory, question, which, stream):
    agent, mei = start(), memory.user("mei")
    agent.say("Hello")
    agent.say("My locker code is zebra-4471")
    script.reply = "It is zebra-4471."
    script.meanwhile = [list] * ("look up" in question) + [lambda: mei.erase(**which)]
    agent.say(question, stream=stream)
    assert not script.meanwhile and "zebra" not in repr(mei.messages(retracted=True))
    script.reply = "Welcome."
    agent.say("Thanks")
    assert "zebra" not in script.text + repr(mei.messages(retracted=True))
    said = contents(mei)
    assert said[-2:] == ["Thanks", "Welcome."] and said.count("Hello") == bool(which)


def test_the_model_sees_a_card_number_that_the_store_does_not(start, script, memory):
    start().say("Charge 4111 1111 1111 1111 please")
    assert "4111 1111 1111 1111" in script.text and "4111 1111" not in repr(memory.user("mei").messages())


def test_a_session_begun_elsewhere_goes_on(start, script, memory):
    calls = [{"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}]
    steps = [{"role": "assistant", "tool_calls": calls}, {"role": "tool", "tool_call_id": "c1", "content": "Found"}]
    earlier = small_talk(2)
    memory.user("mei").add([*earlier[:3], *steps, earlier[3]], session="mon")
    start().say("Hello")
    assert_well_formed(script.prompts[-1])
    assert [text for _, text, _ in script.prompts[-1][1:4]] == [message["content"] for message in earlier[:3]]
    assert script.prompts[-1][5] == ("tool", "Found", ["c1"]) and len(memory.user("mei").messages()) == 8


def test_the_store_is_never_used_on_the_event_loop(start, monkeypatch):
    used = []

    def watched(method):
        def call(*arguments, **options):
            used.append(asyncio._get_running_loop())
            return method(*arguments, **options)

        return call

    chat = start()
    for name in ("connection", "write"):
        monkeypatch.setattr(Database, name, watched(getattr(Database, name)))
    chat.say("Please look up my order", stream=True)
    assert set(used) == {None}


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("langchain", "langchain", "langchain"),
        ("langgraph", "langgraph", "langchain"),
        ("openai_agents", "agents", "openai-agents"),
        ("llamaindex", "llama_index", "llamaindex"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_missing_extra_is_named(module, package, extra):
    code = f"import sys; sys.modules[{package!r}] = None; import bethink.integrations.{module}"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error and f'".[{extra}]"' in error


@pytest.mark.parametrize("name", ["openai", "langchain", "langgraph", "openai_agents", "llamaindex", "pydantic_ai"])
def test_its_example_runs(name, upstream, monkeypatch, capsys):
    upstream.script = lambda out, body: out.say(body["messages"][0]["content"] if upstream.requests[1:] else "Noted.")
    monkeypatch.setenv("OPENAI_BASE_URL", upstream.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setattr(sys, "argv", [name, "small"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"with_{name}.py"), run_name="__main__")
    assert "Porto" in capsys.readouterr().out
