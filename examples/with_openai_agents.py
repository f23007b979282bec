"""An Agents SDK session that recalls other sessions. Its model is scripted, so it needs no key."""

from agents import Agent, Runner
from agents.testing import ScriptedModel, assistant_message

from bethink import Memory
from bethink.integrations.openai_agents import BethinkSession

model = ScriptedModel([[assistant_message("Noted.")], [assistant_message("Let me see.")]])
agent = Agent("helper", instructions="Be brief.", model=model)

with Memory(":memory:", embedder=None) as memory:
    for day, text in [("mon", "I live in Porto"), ("tue", "Where do I live?")]:
        session = BethinkSession(memory.user("mei"), day)
        Runner.run_sync(agent, text, session=session, run_config=session.run_config(tracing_disabled=True))
    print(model.last_call.system_instructions)
