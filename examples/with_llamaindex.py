"""A LlamaIndex agent that remembers across sessions. Its stand-in model repeats its prompt, so it needs no key."""

import asyncio

from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM

from bethink import Memory
from bethink.integrations.llamaindex import BethinkAgent, BethinkMemory


def echo(messages, **options):
    return ChatMessage(messages[0].content, role="assistant")


async def main() -> None:
    agent = BethinkAgent(llm=MockFunctionCallingLLM(response_generator=echo), system_prompt="Be brief.")
    with Memory(":memory:", embedder=None) as memory:
        for day, text in [("mon", "I live in Porto"), ("tue", "Where do I live?")]:
            reply = await agent.run(text, memory=BethinkMemory(memory.user("mei"), day))
        print(reply)


asyncio.run(main())
