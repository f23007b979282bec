"""A LangChain agent that remembers across threads. Its stand-in model repeats its prompt, so it needs no key."""

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel

from bethink import Memory
from bethink.integrations.langchain import BethinkMiddleware


class Echo(SimpleChatModel):
    @property
    def _llm_type(self):
        return "echo"

    def _call(self, messages, *arguments, **options):
        return messages[0].text


with Memory(":memory:", embedder=None) as memory:
    agent = create_agent(Echo(), system_prompt="Be brief.", middleware=[BethinkMiddleware(memory)])
    for thread, text in [("mon", "I live in Porto"), ("tue", "Where do I live?")]:
        result = agent.invoke({"messages": text}, {"configurable": {"user_id": "mei", "thread_id": thread}})
    print(result["messages"][-1].text)
