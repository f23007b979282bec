"""Each framework's real agent loop, behind one small interface, on a model that follows one script.

Asked to "look up" something, the model calls a tool twice at once and then answers. Its prompts are kept
as (role, text, ids), where `ids` are those of the calls that a message makes or answers.
"""

import asyncio
import itertools
import json
import os

os.environ.update(LANGSMITH_TRACING="false", PYDANTIC_AI_NO_BANNER="1")

SYSTEM = "You are a careful assistant."


class Script:
    def __init__(self):
        self.prompts, self.result, self.failures, self.about = (
            [],
            "Order QX-20931 is in Leeds.",
            0,
            "Look something up.",
        )
        self.reply = None
        self.meanwhile = []
        """For each of the next prompts, what happens while the model is at work on it."""
        self._numbers = itertools.count(1)

    def answer(self, prompt):
        """Return a text, or the ids of the calls to make."""
        self.prompts.append(prompt)
        if self.meanwhile:
            self.meanwhile.pop(0)()
        if self.failures:
            self.failures -= 1
            raise ConnectionError("the model is away")
        role, text, _ = prompt[-1]
        if role == "user" and "look up" in text.split("\n\n")[-1]:
            return [f"call_{next(self._numbers)}" for _ in range(2)]
        return self.reply or f"Reply {next(self._numbers)}."

    @property
    def text(self):
        return "\n".join(text for _, text, _ in self.prompts[-1])


def text_in(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


class Driver:
    """`say` runs one turn. `history` is what the framework itself holds of a conversation."""

    def __init__(self, memory, script, **limits):
        self.memory, self.script, self.limits, self.held = memory, script, limits, {}

        def look_up(what: str) -> str:
            return script.result

        look_up.__doc__ = script.about
        self.build(look_up)

    def history(self, user, session):
        return self.held[user, session]


class LangChain(Driver):
    def build(self, look_up):
        from langchain.agents import create_agent
        from langgraph.checkpoint.memory import InMemorySaver

        from bethink.integrations.langchain import BethinkMiddleware

        self.middleware, self.model, self.tool = BethinkMiddleware(self.memory, **self.limits), self.scripted(), look_up
        options = {"system_prompt": SYSTEM, "middleware": [self.middleware], "checkpointer": InMemorySaver()}
        self.agent = create_agent(self.model, [look_up], **options)

    def scripted(self):
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, ChatResult

        driver, roles = self, {"human": "user", "ai": "assistant"}

        def ids(m):
            return [m.tool_call_id] if m.type == "tool" else [call["id"] for call in getattr(m, "tool_calls", ())]

        class Model(BaseChatModel):
            @property
            def _llm_type(self):
                return "scripted"

            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, stop=None, run_manager=None, **options):
                driver.sent = messages
                said = driver.script.answer([(roles.get(m.type, m.type), text_in(m.content), ids(m)) for m in messages])
                calls = (
                    [] if isinstance(said, str) else [{"id": i, "name": "look_up", "args": {"what": i}} for i in said]
                )
                message = AIMessage("" if calls else said, tool_calls=calls)
                return ChatResult(generations=[ChatGeneration(message=message)])

        return Model()

    def config(self, user, session):
        return {"configurable": {"user_id": user, "thread_id": f"{session}" if user == "mei" else f"{user} {session}"}}

    def say(self, text, user="mei", session="mon", stream=False):
        given, config = {"messages": [{"role": "user", "content": text}]}, self.config(user, session)

        async def streamed():
            return [event async for event in self.agent.astream(given, config, stream_mode="messages")]

        return asyncio.run(streamed()) if stream else self.agent.invoke(given, config)

    def history(self, user, session):
        return self.agent.get_state(self.config(user, session)).values["messages"]


class Agents(Driver):
    def build(self, look_up):
        import agents
        from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

        agents.set_tracing_disabled(True)

        def respond(call):
            self.model.enqueue(ModelStep.respond(respond))
            self.sent, prompt = call.input, [("system", call.system_instructions or "", [])]
            for item in call.input:
                if item.get("type") == "function_call":
                    if prompt[-1][0] != "assistant":
                        prompt.append(("assistant", "", []))
                    prompt[-1][2].append(item["call_id"])
                elif item.get("type") == "function_call_output":
                    prompt.append(("tool", text_in(item["output"]), [item["call_id"]]))
                elif "role" in item:
                    prompt.append((item["role"], text_in(item["content"]), []))
            if isinstance(said := self.script.answer(prompt), str):
                return [assistant_message(said, item_id=f"msg_{len(self.script.prompts)}")]
            return [function_call("look_up", {"what": id}, call_id=id) for id in said]

        self.model = ScriptedModel([ModelStep.respond(respond)])
        self.agent = agents.Agent(
            "helper", instructions=SYSTEM, model=self.model, tools=[agents.function_tool(look_up)]
        )

    def session(self, user="mei", session="mon"):
        from bethink.integrations.openai_agents import BethinkSession

        return BethinkSession(self.memory.user(user), session, **self.limits)

    def say(self, text, user="mei", session="mon", stream=False):
        from agents import Runner

        kept = self.session(user, session)
        options = {"session": kept, "run_config": kept.run_config()}

        async def streamed():
            return [event async for event in Runner.run_streamed(self.agent, text, **options).stream_events()]

        return asyncio.run(streamed() if stream else Runner.run(self.agent, text, **options))

    def history(self, user, session):
        return asyncio.run(self.session(user, session).get_items())


class LlamaIndex(Driver):
    def build(self, look_up):
        from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
        from llama_index.core.llms.mock import MockFunctionCallingLLM

        def ids(m):
            calls = [block.tool_call_id for block in m.blocks if isinstance(block, ToolCallBlock)]
            return [m.additional_kwargs["tool_call_id"]] if m.role == "tool" else calls

        def respond(messages, **options):
            self.sent = messages
            said = self.script.answer([(m.role.value, m.content or "", ids(m)) for m in messages])
            if isinstance(said, str):
                return ChatMessage(said, role="assistant")
            calls = [ToolCallBlock(tool_call_id=id, tool_name="look_up", tool_kwargs={"what": id}) for id in said]
            return ChatMessage(calls, role="assistant")

        self.model, self.tool = MockFunctionCallingLLM(response_generator=respond, is_chat_model=True), look_up

    def session(self, user="mei", session="mon"):
        from bethink.integrations.llamaindex import BethinkMemory

        return BethinkMemory(self.memory.user(user), session, **self.limits)

    def say(self, text, user="mei", session="mon", stream=False, kind=None):
        from bethink.integrations.llamaindex import BethinkAgent

        agent = (kind or BethinkAgent)(llm=self.model, tools=[self.tool], system_prompt=SYSTEM, streaming=stream)

        async def run():
            return await agent.run(text, memory=self.session(user, session))

        return asyncio.run(run())

    def history(self, user, session):
        return self.session(user, session).get_all()


class PydanticAI(Driver):
    def build(self, look_up):
        from pydantic_ai import Agent
        from pydantic_ai import messages as ai
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel

        from bethink.integrations.pydantic_ai import BethinkMemory

        def answer(messages, info):
            self.sent, prompt = messages, [("system", info.instructions or "", [])]
            for message in messages:
                if message.kind == "response":
                    prompt.append(("assistant", message.text or "", [call.tool_call_id for call in message.tool_calls]))
                    continue
                for part in message.parts:
                    said = part.content if isinstance(part.content, list) else [part.content]
                    text = "".join(piece for piece in said if isinstance(piece, str))
                    tool = isinstance(part, ai.ToolReturnPart)
                    prompt.append(("tool", text, [part.tool_call_id]) if tool else ("user", text, []))
            return self.script.answer(prompt)

        def respond(messages, info):
            if isinstance(said := answer(messages, info), str):
                return ai.ModelResponse([ai.TextPart(said)])
            return ai.ModelResponse([ai.ToolCallPart("look_up", {"what": id}, id) for id in said])

        async def stream(messages, info):
            if isinstance(said := answer(messages, info), str):
                yield said[:3]
                yield said[3:]
            else:
                yield {n: DeltaToolCall("look_up", json.dumps({"what": i}), tool_call_id=i) for n, i in enumerate(said)}

        self.model = FunctionModel(respond, stream_function=stream)
        capabilities = [BethinkMemory(self.memory, **self.limits)]
        self.agent = Agent(self.model, instructions=SYSTEM, tools=[look_up], capabilities=capabilities)

    def say(self, text, user="mei", session="mon", stream=False):
        options = {"user_id": user, "conversation_id": session, "message_history": self.held.get((user, session))}

        async def streamed():
            async with self.agent.run_stream(text, **options) as result:
                await result.get_output()
            return result

        result = asyncio.run(streamed() if stream else self.agent.run(text, **options))
        self.held[user, session] = result.all_messages()
        return result


class OpenAI(Driver):
    """The loop that an application writes by hand. `url` is where `respond` answers."""

    url = None

    def build(self, look_up):
        import openai

        from bethink.integrations.openai import with_memory

        options = {"base_url": self.url, "api_key": "none", "max_retries": 0}
        self.client = with_memory(openai.OpenAI(**options), self.memory, **self.limits)
        self.streaming = lambda: with_memory(openai.AsyncOpenAI(**options), self.memory, **self.limits)
        self.tools = [{"type": "function", "function": {"name": "look_up", "description": look_up.__doc__}}]

    def respond(self, out, body):
        def ids(m):
            return [m["tool_call_id"]] if m["role"] == "tool" else [call["id"] for call in m.get("tool_calls") or ()]

        try:
            said = self.script.answer([(m["role"], text_in(m.get("content")), ids(m)) for m in body["messages"]])
        except ConnectionError as error:
            return out.whole(500, {"error": {"message": str(error)}})
        if isinstance(said, str):
            return out.say(said)
        function = {"name": "look_up", "arguments": "{}"}
        calls = [{"index": n, "id": id, "type": "function", "function": function} for n, id in enumerate(said)]
        return out.say(None, tool_calls=calls)

    def say(self, text, user="mei", session="mon", stream=False):
        messages = [*self.held.get((user, session), [{"role": "system", "content": SYSTEM}])]
        messages.append({"role": "user", "content": text})
        options = {"model": "small", "messages": messages, "tools": self.tools, "safety_identifier": user}
        options["extra_headers"] = {"X-Bethink-Session": session}

        async def streamed():
            async with self.streaming() as client:
                chunks = [chunk async for chunk in await client.chat.completions.create(**options, stream=True)]
            return chunks[0].choices[0].delta

        while messages[-1]["role"] != "assistant":
            reply = (
                asyncio.run(streamed()) if stream else self.client.chat.completions.create(**options).choices[0].message
            )
            messages.append({"role": "assistant", **reply.to_dict()})
            for call in reply.tool_calls or ():
                messages.append({"role": "tool", "tool_call_id": call.id, "content": self.script.result})
        self.held[user, session] = messages


DRIVERS = [OpenAI, LangChain, Agents, LlamaIndex, PydanticAI]
