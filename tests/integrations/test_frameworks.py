"""What is particular to each framework's adapter."""

import asyncio
import base64
import random
from dataclasses import dataclass

import pytest
from frameworks import SYSTEM, Agents, LangChain, LlamaIndex, PydanticAI, Script
from talk import assistant, chatter, contents, small_talk, user

from bethink import InputError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning:inspect")]

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(200))
DATA = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
ORDER = "My order number is QX-20931"


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def memory(opened, file):
    return opened(file)


class TestLangChain:
    @pytest.fixture
    def driver(self, memory, script):
        return LangChain(memory, script)

    def agent(self, driver, *middleware, **options):
        from langchain.agents import create_agent

        return create_agent(driver.model, [driver.tool], middleware=[*middleware, driver.middleware], **options)

    def test_its_own_messages_reach_the_model(self, driver, mei):
        from langchain_core.messages import AIMessage, HumanMessage

        mei.add(ORDER, session="old")
        thought = [
            {"type": "reasoning", "reasoning": "Hm", "extras": {"signature": "s"}},
            {"type": "text", "text": "Hi"},
        ]
        text = {"type": "text", "text": "Is this order QX-20931?", "cache_control": {"type": "ephemeral"}}
        image = {"type": "image_url", "image_url": {"url": DATA}}
        given = [HumanMessage("Hello", id="1"), AIMessage(thought, id="2", additional_kwargs={"x": 1})]
        driver.agent.invoke({"messages": [*given, HumanMessage([image, text], id="3")]}, driver.config("mei", "mon"))
        *earlier, question = driver.sent[1:]
        assert earlier == given and (question.id, question.content[0]) == ("3", image)
        assert question.content[1]["cache_control"] and ORDER in question.content[1]["text"]
        assert [m.body for m in mei.messages()[2:4]] == [
            assistant("Hi"),
            user([{"type": "text", "text": text["text"]}, image]),
        ]

    def test_without_a_checkpointer_it_takes_new_messages_or_all(self, driver, mei):
        @dataclass
        class Context:
            user_id: str

        agent, history = self.agent(driver, context_schema=Context), small_talk(150)
        for turn in range(3):
            history.append(user(f"Question {turn}"))
            history.append(assistant(agent.invoke({"messages": history}, context=Context("mei"))["messages"][-1].text))
        agent.invoke({"messages": "Question 2"}, context=Context("mei"))
        assert contents(mei) == [*(message["content"] for message in history), "Question 2", "Reply 4."]
        assert [text for _, text, _ in driver.script.prompts[-1][-3:-1]] == ["Question 2", "Reply 3."]

    @pytest.mark.parametrize("turns", [1, 3])
    def test_a_replay_replaces_the_reply(self, driver, mei, turns):
        for turn in range(turns):
            driver.say(f"Question {turn}")
        before = next(
            state for state in driver.agent.get_state_history(driver.config("mei", "mon")) if state.next == ("model",)
        )
        driver.agent.invoke(None, {"configurable": before.config["configurable"] | {"user_id": "mei"}})
        assert contents(mei)[2 * turns - 2 :] == [f"Question {turns - 1}", f"Reply {turns + 1}."]

    def test_a_stream_that_is_left_keeps_its_question(self, driver, mei):
        steps = self.agent(driver).stream({"messages": "My bicycle is green"}, driver.config("mei", "mon"))
        next(step for step in steps if "model" in step)
        steps.close()
        assert contents(mei) == ["My bicycle is green"]

    def test_a_fork_is_stored_once(self, driver, mei):
        agent, history = self.agent(driver), small_talk(4)
        mei.add([*history, user("Abandoned"), assistant("Indeed")])
        for turn in range(8):
            history = agent.invoke(
                {"messages": [*history, user(f"Turn {turn}")]}, {"configurable": {"user_id": "mei"}}
            )["messages"]
        assert len(contents(mei)) == len(set(contents(mei))) == 26

    def test_neither_a_summary_nor_a_failure_is_stored(self, driver, mei):
        from langchain.agents.middleware import ModelRetryMiddleware, SummarizationMiddleware
        from langgraph.checkpoint.memory import InMemorySaver

        other = LangChain(driver.memory, Script())
        other.script.reply = "The story so far"
        summarising = SummarizationMiddleware(other.model, trigger=("messages", 6), keep=("messages", 2))
        retrying = ModelRetryMiddleware(max_retries=1, initial_delay=0)
        agent = self.agent(driver, summarising, retrying, checkpointer=InMemorySaver())
        for turn, failures in enumerate([0, 1, 2, 0, 0, 0, 0]):
            driver.script.failures = failures
            agent.invoke({"messages": f"Question {turn}"}, driver.config("mei", "mon"))
        assert "The story so far" in driver.script.text
        assert (
            " ".join(text[0] + text.strip(".")[-1] for text in contents(mei))
            == "Q0 R1 Q1 R2 Q2 Q3 R3 Q4 R4 Q5 R5 Q6 R6"
        )

    def test_an_approved_call_is_stored_once(self, driver, mei):
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.types import Command

        agent = self.agent(driver, HumanInTheLoopMiddleware({"look_up": True}), checkpointer=InMemorySaver())
        for given in ({"messages": "Please look up it"}, Command(resume={"decisions": [{"type": "approve"}] * 2})):
            agent.invoke(given, driver.config("mei", "mon"))
        assert [message.role for message in mei.messages()] == ["user", "assistant", "tool", "tool", "assistant"]


def item(chance):
    text, id = chance.choice(["yes", "", "你好", chatter(chance.random())]), f"id_{chance.randrange(5)}"
    said = [{"type": "output_text", "text": text, "annotations": []}]
    return chance.choice(
        [
            {"role": chance.choice(["user", "assistant", "system", "developer"]), "content": text},
            {
                "role": "user",
                "content": [{"type": "input_image", "image_url": DATA}, {"type": "input_text", "text": text}],
            },
            {
                "type": "message",
                "id": id,
                "role": "assistant",
                "status": chance.choice(["completed", "incomplete"]),
                "content": said,
            },
            {"type": "reasoning", "id": id, "summary": [], "encrypted_content": "gAAAA" * 50},
            {
                "type": "function_call",
                "call_id": id,
                "name": "f",
                "arguments": chance.choice(['{"b":1, "a":2}', "{", ""]),
            },
            {
                "type": "function_call_output",
                "call_id": id,
                "output": chance.choice([text, [{"type": "input_file", "file_id": id}]]),
            },
            {
                "type": "computer_call_output",
                "call_id": id,
                "output": {"type": "computer_screenshot", "image_url": DATA},
            },
            {"type": "web_search_call", "id": id, "status": "completed", "action": {"type": "search", "query": text}},
        ]
    )


class TestAgents:
    @pytest.fixture
    def driver(self, memory, script):
        return Agents(memory, script)

    def test_it_agrees_with_the_sdks_sqlite_session(self, opened, store, script):
        from agents import SQLiteSession

        driver, chance = Agents(opened(store), script), random.Random(isinstance(store, str))
        pairs = [
            (driver.session(who, name), SQLiteSession(name)) for who, name in [("mei", "a"), ("mei", "b"), ("ana", "a")]
        ]

        async def compare():
            for step in range(250):
                both = chance.choice(pairs)
                adding = ("add_items", [item(chance) for _ in range(chance.randrange(5))])
                chosen = chance.choice([adding, adding, ("pop_item",), ("get_items", chance.randrange(-1, 6))])
                for name, *arguments in [("clear_session",) if step % 60 == 59 else chosen, ("get_items",)]:
                    mine, theirs = [await getattr(session, name)(*arguments) for session in both]
                    assert mine == theirs, (step, name)

        asyncio.run(compare())
        for _, theirs in pairs:
            theirs.close()

    def test_its_own_items_reach_the_model(self, driver, mei):
        mei.add(ORDER, session="old")
        said = [{"type": "output_text", "text": "Hi", "annotations": []}]
        given = [
            user("Hello"),
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"},
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": said},
        ]
        asyncio.run(driver.session().add_items(given))
        image = {"type": "input_image", "image_url": DATA, "detail": "low"}
        driver.say([user([image, {"type": "input_text", "text": "Is this order QX-20931?"}])])
        assert driver.sent[:3] == given and driver.sent[3]["content"][0] == image
        assert ORDER in driver.sent[3]["content"][1]["text"]
        assert mei.context("Go on", session="mon").messages[-4] == assistant("Hi")

    def test_a_cut_off_reply_is_kept_but_not_recalled(self, driver, mei):
        said = [{"type": "output_text", "text": "The zebra", "annotations": []}]
        given = [{"type": "message", "id": "m", "role": "assistant", "status": "incomplete", "content": said}]
        asyncio.run(driver.session().add_items(given))
        assert driver.history("mei", "mon") == given and not mei.recall("zebra").hits

    def test_a_run_without_the_config_is_guarded_too(self, driver, mei):
        from agents import Runner

        session = driver.session()
        asyncio.run(Runner.run(driver.agent, "My locker code is zebra-4471", session=session))
        driver.script.reply, driver.script.meanwhile = "It is zebra-4471.", [lambda: mei.erase(containing="zebra")]
        asyncio.run(Runner.run(driver.agent, "What is my locker code?", session=session))
        driver.script.reply = "Welcome."
        asyncio.run(Runner.run(driver.agent, "Thanks", session=session))
        assert "zebra" not in repr(mei.messages(retracted=True)) and contents(mei)[-2:] == ["Thanks", "Welcome."]

    def test_a_long_session_is_read_from_its_end(self, driver, mei):
        mei.add([user(ORDER), assistant("Noted"), *small_talk(300)], session="mon")
        driver.say("What is my order number?")
        texts = [text for _, text, _ in driver.script.prompts[-1]]
        assert "QX-20931" in texts[-1] and 12 < len(texts) == len(set(texts)) < 150

    def test_an_agent_called_as_a_tool_is_not_shown_the_conversation(self, driver, mei):
        from agents import Agent
        from agents.testing import ScriptedModel, assistant_message, function_call

        driver.say("Hello")
        model = ScriptedModel(
            [[function_call("ask", {"input": "Translate cat"}, call_id="c")], [assistant_message("猫")]]
        )
        inner, outer = driver.agent, Agent("outer", model=model, handoffs=[driver.agent])
        driver.agent = outer.clone(tools=[inner.as_tool("ask", "Asks.")])
        driver.say("What is a cat called?")
        assert [role for role, _, _ in driver.script.prompts[-1]] == ["system", "user"]
        assert [message.role for message in mei.messages()[2:]] == ["user", "assistant", "tool", "assistant"]


class TestLlamaIndex:
    @pytest.fixture
    def driver(self, memory, script):
        return LlamaIndex(memory, script)

    def test_its_own_messages_come_back(self, driver, mei):
        from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock, ThinkingBlock

        function = {"name": "f", "arguments": "{}"}
        given = [
            ChatMessage([ImageBlock(image=PNG, image_mimetype="image/png"), TextBlock(text="What is it?")]),
            ChatMessage(role="assistant", additional_kwargs={"tool_calls": [{"id": "c", "function": function}]}),
            ChatMessage("A cat", role="tool", additional_kwargs={"tool_call_id": "c"}),
            ChatMessage(
                [ThinkingBlock(content="Hm", additional_information={"signature": "s"}), TextBlock(text="A cat")],
                role="assistant",
            ),
        ]
        driver.session().put_messages(given)
        driver.say("Thanks")
        assert driver.sent[1:5] == given == driver.history("mei", "mon")[:4]
        driver.session().set(given[:1])
        assert driver.history("mei", "mon") == given[:1]
        driver.session().reset()
        assert mei.messages(retracted=True) == driver.session().get() == []

    def test_a_plain_agent_takes_it(self, driver, mei):
        from llama_index.core.agent.workflow import FunctionAgent

        mei.add([user("I live in Porto"), user(ORDER)], session="old")
        for _ in range(2):
            driver.say("Please look up order QX-20931", kind=FunctionAgent)
            assert "Porto" in driver.script.text and ORDER in driver.script.text
            assert [text for role, text, _ in driver.script.prompts[-1] if role == "system"] == [SYSTEM]
        assert len(mei.messages()) == 12 and "recalled-memory" not in repr(mei.messages())

    def test_chat_engines_take_it(self, driver, mei):
        from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
        from llama_index.core.retrievers import BaseRetriever
        from llama_index.core.schema import NodeWithScore, TextNode

        class Manual(BaseRetriever):
            def _retrieve(self, query):
                return [NodeWithScore(node=TextNode(text="Orders ship on Mondays."))]

        mei.add(ORDER, session="old")
        simple = SimpleChatEngine.from_defaults(llm=driver.model, memory=driver.session())
        retrieving = ContextChatEngine.from_defaults(Manual(), llm=driver.model, memory=driver.session(session="tue"))
        for engine, question in [
            (retrieving, "Where is QX-20931?"),
            (retrieving, "Is QX-20931 late?"),
            (simple, "QX-20931?"),
        ]:
            engine.chat(question)
            assert ORDER in driver.script.text and driver.script.prompts[-1][-1][1].endswith(question)
            assert driver.script.text.count(question) == 1 or engine is simple
        assert len(mei.messages()) == 7 and "recalled-memory" not in repr(mei.messages())
        driver.script.meanwhile = [mei.erase]
        retrieving.chat("Has QX-20931 come?")
        assert mei.messages() == []
        retrieving.chat("Hello")
        assert len(mei.messages()) == 2

    def test_the_agent_refuses_a_run_with_no_memory(self, driver):
        driver.session = lambda user, session: None
        with pytest.raises(InputError, match="no user"):
            driver.say("Hello")


class TestPydanticAI:
    @pytest.fixture
    def driver(self, memory, script):
        return PydanticAI(memory, script)

    def test_its_own_messages_reach_the_model(self, driver, mei):
        from pydantic_ai import messages as ai

        mei.add(ORDER, session="old")
        reply = ai.ModelResponse(
            [ai.ThinkingPart("Hm", signature="s"), ai.TextPart("Hi", id="t")], provider_response_id="r"
        )
        driver.held["mei", "mon"] = [
            ai.ModelRequest([ai.SystemPromptPart("Be kind"), ai.UserPromptPart("Hello")]),
            reply,
        ]
        image = ai.BinaryContent(PNG, media_type="image/png")
        driver.say([image, "Is this order QX-20931?"])
        assert driver.sent[1] == reply and [part.content for part in driver.sent[0].parts] == ["Be kind", "Hello"]
        assert driver.sent[2].parts[0].content[0] == image and ORDER in driver.sent[2].parts[0].content[1]
        assert contents(mei)[1:3] == ["Hello", "Hi"] and contents(mei)[3][1]["image_url"]["url"] == DATA

    def test_a_rejected_reply_is_not_stored(self, driver, mei):
        from pydantic_ai import ModelRetry

        @driver.agent.output_validator
        def check(output: str) -> str:
            if output == "Reply 1.":
                raise ModelRetry("I live in Atlantis")
            return output

        for text in ("One", "Two"):
            driver.say(text)
        assert "Atlantis" in str(driver.script.prompts[1]) and "Reply 1." in str(driver.script.prompts[1])
        assert contents(mei) == ["One", "Reply 2.", "Two", "Reply 3."]

    def test_a_stream_that_is_left_is_not_stored(self, driver, mei):
        async def leave():
            async with driver.agent.run_stream("Hello", user_id="mei") as result:
                await result.cancel()

        asyncio.run(leave())
        assert contents(mei) == ["Hello"]

    def test_a_repeated_turn_without_a_history_is_kept(self, driver, mei):
        driver.script.reply = "Counted."
        for _ in range(3):
            driver.agent.run_sync("One more lap", user_id="mei", conversation_id="mon")
        assert contents(mei) == ["One more lap", "Counted."] * 3

    def test_what_a_tool_supplies_is_not_the_users_word(self, driver, mei):
        from pydantic_ai import ToolReturn

        driver.script.result = ToolReturn("Found", content="I live in Atlantis")
        for text in ("Please look up it", "Thanks"):
            driver.say(text)
            assert "Atlantis" in driver.script.text
        assert "Atlantis" not in repr(mei.messages()) and len(mei.messages()) == 7

    def test_a_structured_output_is_followed_by_the_next_question(self, memory, mei):
        from pydantic_ai import Agent
        from pydantic_ai.models.test import TestModel

        from bethink.integrations.pydantic_ai import BethinkMemory

        agent, history = Agent(TestModel(), output_type=list[int], capabilities=[BethinkMemory(memory)]), None
        for text in ("One", "Two", "Three"):
            history = agent.run_sync(text, user_id="mei", message_history=history).all_messages()
        assert [message.role for message in mei.messages()] == ["user", "assistant", "tool"] * 3
