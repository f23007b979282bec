"""A pydantic-ai agent that remembers across conversations. Its stand-in model repeats its instructions."""

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from bethink import Memory
from bethink.integrations.pydantic_ai import BethinkMemory

echo = FunctionModel(lambda messages, info: ModelResponse([TextPart(info.instructions)]))

with Memory(":memory:", embedder=None) as memory:
    agent = Agent(echo, instructions="Be brief.", capabilities=[BethinkMemory(memory)])
    agent.run_sync("I live in Porto", user_id="mei")
    print(agent.run_sync("Where do I live?", user_id="mei").output)
