import functools

import openai
import pytest
from talk import assistant, user

pytestmark = pytest.mark.slow

LONG = "The ship could be called the Grey Heron, after the birds that stand all day in the shallows. "


def talk(server, *questions, history=(), **headers):
    """Ask each in turn, sending the whole transcript, and return it."""
    messages = list(history)
    for question in questions:
        messages.append(user(question))
        messages.append(server.chat(*messages, **headers))
    return messages


def texts(messages):
    return [message["content"] for message in messages]


def ever_stored(server):
    return len(server.memory.user("mei").messages(retracted=True))


@pytest.mark.parametrize("session", [None, "named"])
def test_a_transcript_is_recorded_once_through_regenerations_and_edits(serve, opened, store, upstream, session):
    server = serve(opened(store))
    messages = talk(server, "Help me with my novel.", "Name the ship.", "I live in Oslo.", session=session)
    assert server.sessions() == [texts(messages)] and ever_stored(server) == 6
    messages[-1] = server.chat(*messages[:-1], session=session)
    assert server.sessions() == [texts(messages)] and "Reply 3." not in upstream.prompt
    messages = talk(server, "I live in Leeds.", "Go on.", history=messages[:4], session=session)
    assert server.sessions() == [texts(messages)] and ever_stored(server) == 11
    assert [fact.value for fact in server.memory.user("mei").facts(status="all")] == ["Leeds"]


def test_a_client_may_send_only_its_new_message_and_repeat_itself(serve, store, upstream):
    server = serve()
    upstream.saying("好")
    for _ in range(3):
        server.chat(user("继续"), session="s")
    assert server.sessions() == [["继续", "好"] * 3] and len(upstream.requests[-1]["messages"]) == 5


@pytest.mark.parametrize("session", [None, "named"])
def test_a_retry_replaces_a_reply_that_was_lost_but_not_one_that_came_before(serve, store, upstream, session):
    server, retry = serve(), {"X-Stainless-Retry-Count": "1"}
    create = functools.partial(server.sdk(session=session).chat.completions.create, model="small")
    create(messages=[user("继续")])
    create(messages=[user("继续")], extra_headers=retry)
    assert server.sessions() == [["继续", "Reply 2."]]
    upstream.script = lambda out, body: out.whole(429, {"error": {"message": "busy"}})
    with pytest.raises(openai.RateLimitError):
        create(messages=[user("继续")])
    upstream.saying("More.")
    create(messages=[user("继续")], extra_headers=retry)
    assert [text for held in server.sessions() for text in held] == ["继续", "Reply 2.", "继续", "More."]


@pytest.mark.parametrize("greeting", ["Hello!", LONG * 2])
def test_conversations_that_open_alike_stay_apart(serve, store, upstream, greeting):
    server = serve()
    upstream.saying(greeting)
    talks = [talk(server, "hi") for _ in range(3)]
    for questions in (["Tell me a joke."] * 3, ["About cats.", "About dogs.", "About owls."], ["More."] * 3):
        talks = [talk(server, question, history=one) for one, question in zip(talks, questions, strict=True)]
    assert sorted(server.sessions()) == sorted(map(texts, talks)) and ever_stored(server) == 24


def test_a_shared_preamble_or_a_stock_greeting_is_not_taken_for_an_edit(serve, store, upstream):
    server = serve()
    examples = [user("Example one?"), assistant(LONG * 2), user("Example two?"), assistant("Two.")]
    talks = [talk(server, question, "Thanks.", history=examples) for question in ("Cats?", "Dogs?")]
    upstream.saying("Hello!")
    talks.append(talk(server, "hi", "I live in Oslo."))
    talks.append(talk(server, "I like jazz.", history=talks[-1][:2]))
    assert server.sessions() == list(map(texts, talks)) and ever_stored(server) == 24


def test_a_client_may_send_only_its_latest_turns(serve, store):
    server, messages = serve(), []
    for number in range(6):
        messages.append(user(f"Question {number}"))
        messages.append(server.chat(*messages[-3:]))
    assert server.sessions() == [texts(messages)] and ever_stored(server) == 12


def test_a_resent_transcript_brings_back_nothing_that_was_erased(serve, store, upstream):
    server = serve()
    messages = talk(server, "Hello there.", "我住在紫藤巷19号", "What is two and two?")
    mei = server.memory.user("mei")
    mei.erase(containing="紫藤巷")
    messages = talk(server, "And three?", history=messages)
    assert "紫藤巷" not in upstream.prompt
    assert server.sessions() == [[text for text in texts(messages) if "紫藤巷" not in text]]
    mei.erase()
    messages = talk(server, "Still there?", "Good.", history=messages)
    assert server.sessions() == [texts(messages[-4:])]
