"""A forgotten case is neither recalled nor summarised, though its messages stay stored."""

import pytest
from knowing import prompt, tell
from talk import assistant

ENGLISH = (
    ["Order KX-70418: the kettle is leaking from its base.", assistant("Please try descaling the kettle.")],
    ["Order PM-22960: the lamp keeps flickering.", assistant("Please try replacing the bulb.")],
    "What went wrong with my kettle and my lamp?",
    "kettle",
    "lamp",
)
CHINESE = (
    ["订单KX-70418的水壶底部漏水", assistant("请先给水壶除垢试试")],
    ["订单PM-22960的台灯坏了，一直闪", assistant("请更换灯泡试试")],
    "我的水壶和台灯出了什么问题？",
    "水壶",
    "台灯",
)


def shown(scope, question):
    """Return a new session's prompt, the recall and the summaries, without the question."""
    next_prompt = prompt(scope, question, session="later")
    recalled = [hit.text for hit in scope.recall(question).hits]
    return repr([next_prompt, recalled, scope.summaries(), scope.summaries(session="first")]).replace(question, "")


@pytest.mark.parametrize("story", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_a_forgotten_case_leaves_recall_and_summaries_and_an_export_keeps_it_so(memory, mei, tmp_path, story):
    first, second, question, forgotten, kept = story
    small_talk = [text for day in range(5) for text in (f"Good morning, day {day}.", assistant(f"Hello, day {day}."))]
    tell(mei, *first, *small_talk, session="first")
    tell(mei, *second, session="second")
    memory.flush()
    assert forgotten in repr(mei.summaries())
    assert forgotten in repr(mei.recall(question).hits)
    stored = mei.messages()

    mei.forget(mei.cases(reference="KX-70418")[0].id)
    memory.flush()
    mei.export(tmp_path / "mei.jsonl")
    copy = memory.user("mei", tenant="copy")
    copy.import_file(tmp_path / "mei.jsonl")
    memory.flush()

    assert mei.messages() == stored
    for scope in (mei, copy):
        assert [case.reference for case in scope.cases()] == ["PM-22960"]
        text = shown(scope, question)
        assert forgotten not in text
        assert "KX-70418" not in text
        assert kept in text


@pytest.mark.parametrize("story", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_forgetting_a_case_with_its_sources_erases_the_message_that_told_the_problem(mei, story):
    first, second, _, _, _ = story
    tell(mei, *first, session="first")
    tell(mei, *second, session="second")
    mei.forget(mei.cases(reference="KX-70418")[0].id, sources=True)
    assert [message.session for message in mei.messages()] == ["second", "second"]
