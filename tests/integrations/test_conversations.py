"""The API that adapters are built on, used as an outsider would."""

import pytest
from talk import assistant, contents, user

from bethink import InputError, ItemWrite, MessageFormat

PLAIN = MessageFormat(read=dict, write=dict, reword=lambda body, text: body | {"content": text})


def through_an_exchange(scope, history, reply):
    exchange = scope.exchange({"model": "small", "messages": history})
    exchange.record(reply)
    return exchange.context.messages


def through_a_conversation(scope, history, reply):
    conversation = scope.conversation(PLAIN, session="s")
    conversation.begin()
    conversation.record(history)
    fitted = conversation.fit(history)
    conversation.record([*history, reply])
    return fitted.items


@pytest.fixture(params=[through_an_exchange, through_a_conversation])
def say(request, plain):
    def say(history, text):
        history.append(user(text))
        reply = assistant(f"On {text}")
        prompt = request.param(plain, list(history), reply)
        history.append(reply)
        return prompt

    return say


def long_history(say, turns):
    history = [message for n in range(turns) for message in (user(f"Topic {n}"), assistant(f"View {n}"))]
    say(history, "Go on")
    say(history, "And then?")
    return history


@pytest.mark.parametrize("edited", [0, 1, 6])
@pytest.mark.parametrize("turns", [4, 300])
def test_an_edit_to_an_earlier_turn_is_stored_once_and_removes_nothing(say, plain, turns, edited):
    history = long_history(say, turns)
    before = contents(plain)
    history[edited] = history[edited] | {"content": "我改去成都了"}
    questions = [f"Later {n}" for n in range(4)]
    for question in questions:
        say(history, question)
    assert contents(plain) == [*before, "我改去成都了", *(text for q in questions for text in (q, f"On {q}"))]


def test_an_edit_that_drops_the_later_turns_is_a_branch(say, plain):
    history = []
    for question in ("Hello", "Where to?", "How far?", "By train?"):
        say(history, question)
    say([*history, *long_history(lambda *_: None, 300)], "Go on")
    before = contents(plain)
    for question in ("Something else", "Tell me more"):
        say(history, question)
    assert contents(plain) == [*before, "Something else", "On Something else", "Tell me more", "On Tell me more"]


def test_the_model_sees_an_edited_opening(say):
    history = long_history(say, 2)
    history[0] = user("Make that Tuesday")
    texts = [message["content"] for message in say(history, "Which day?")]
    assert texts[texts.index("View 0") - 1] == "Make that Tuesday"


def test_an_edit_that_shortens_a_number_is_stored(say, plain):
    history = []
    for question in ("Hello", "The guests number 250", "Thanks", "One more thing"):
        say(history, question)
    history[2] = user("The guests number 25")
    say(history, "How many chairs?")
    assert "The guests number 25" in contents(plain)


def test_a_run_that_is_resumed_days_later_makes_no_copies(mei, clock):
    history = [user("Hello"), assistant("Hi"), user("Book a table")]
    for _ in range(2):
        mei.conversation(PLAIN).record(history)
        clock.advance(days=2)
    assert contents(mei) == ["Hello", "Hi", "Book a table"]


def test_a_guard_notices_an_erasure_in_a_users_first_run(plain):
    conversation = plain.conversation(PLAIN)
    guard = conversation.begin()
    conversation.record([user("My code is otter-19")])
    assert not conversation.erased()
    plain.erase()
    plain.conversation(PLAIN, guard=guard).record([user("My code is otter-19"), assistant("otter-19, noted")])
    assert plain.messages(retracted=True) == []


def test_a_request_without_messages_is_refused(plain):
    with pytest.raises(InputError, match="`messages`"):
        plain.exchange({"model": "small"})


def test_items_are_stored_found_and_erased_with_their_user(memory):
    items = memory.items(user_at=0)
    items.write([ItemWrite(("mei", "pets"), "cat", {"name": "Miso"}), ItemWrite(("ana",), "car", {"make": "Fiat"})])
    assert items.get(("mei", "pets"), "cat").value == {"name": "Miso"}
    assert items.search((), query="Fiat")[0].key == "car"
    with pytest.raises(InputError, match="full stops"):
        items.write([ItemWrite(("mei", "a.b"), "key", {})])
    memory.user("mei").erase()
    assert items.namespaces() == [("ana",)]
