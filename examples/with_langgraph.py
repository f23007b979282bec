"""A LangGraph store that is searched by a graph's node, and erased with its user."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore

from bethink import Memory
from bethink.integrations.langgraph import BethinkStore


class State(TypedDict, total=False):
    question: str
    found: list[str]


def look_up(state: State, *, store: BaseStore) -> State:
    return {"found": [item.value["text"] for item in store.search(("notes", "mei"), query=state["question"], limit=1)]}


with Memory(":memory:", embedder=None) as memory:
    store = BethinkStore(memory, user_at=1)
    store.put(("notes", "mei"), "home", {"text": "Lives in Porto"})
    store.put(("notes", "mei"), "food", {"text": "Allergic to mango"})
    graph = StateGraph(State).add_node(look_up).add_edge(START, "look_up").compile(store=store)
    print(graph.invoke({"question": "Where does she live?"})["found"])
    print("Erased:", memory.user("mei").erase().counts)
