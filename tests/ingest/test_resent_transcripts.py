"""However a client trims, dresses or branches its transcript, nothing is lost and nothing is stored twice."""

import itertools
import random
import re
from collections import Counter

import pytest
from talk import assistant, contents, user


def stored(server, **options):
    return [message.body["content"] for message in server.memory.user("mei").messages(**options)]


def converse(server, history, question, send=list, **headers):
    history.append(user(question))
    history.append(server.chat(*send(history), **headers))


@pytest.mark.slow
@pytest.mark.parametrize("session", [None, "named"])
@pytest.mark.parametrize("kept", [1, 2, 3, 5])
def test_a_client_may_send_both_ends_of_its_transcript(serve, store, session, kept):
    server, history = serve(), []
    for number in range(10):
        converse(server, history, f"Point {number}", lambda h: h[:2] + h[2:][-kept:], session=session)
    assert stored(server) == stored(server, retracted=True)
    assert set(stored(server)) == {message["content"] for message in history}
    assert kept == 1 or server.sessions() == [[message["content"] for message in history]]


@pytest.mark.parametrize("session", [None, "named"])
def test_two_tabs_keep_both_branches(serve, store, session):
    server, first = serve(), []
    for number in range(5):
        converse(server, first, f"This is my point number {number}", session=session)
    second = first[:4]
    for number in range(5, 9):
        converse(server, second if number % 2 else first, f"This is my point number {number}", session=session)
    assert len(stored(server)) == len(stored(server, retracted=True)) == 18


@pytest.mark.parametrize("session", [None, "named"])
def test_one_opening_may_come_before_many_questions(serve, store, upstream, session):
    server, opening = serve(), []
    upstream.saying("Welcome to the observatory, where we answer all of your questions about the planets. " * 2)
    converse(server, opening, "Hello", session=session)
    questions = [f"How far away is the planet {name}?" for name in ("Mars", "Venus", "Saturn")]
    for question in questions:
        converse(server, list(opening), question, session=session)
    assert set(questions) <= set(stored(server)) and stored(server) == stored(server, retracted=True)


def without_reasoning(history):
    return [message | {"content": re.sub("<think>.*</think>", "", message["content"])} for message in history]


def with_leaflet(history):
    return [*history[:-1], user(f"<context>Leaflet {len(history)}</context>\n{history[-1]['content']}")]


def with_plain_template(history):
    return [*history[:-1], user(f"Use the notes from page {len(history)} to answer: {history[-1]['content']}")]


@pytest.mark.slow
@pytest.mark.parametrize("send", [without_reasoning, with_leaflet, with_plain_template])
def test_wrapping_that_comes_and_goes_makes_no_copies(serve, store, upstream, send):
    server, history = serve(), []
    upstream.script = lambda out, body: out.say(f"<think>hm</think>Reply {len(upstream.requests)}.")
    for number in range(30):
        converse(server, history, "I live in Ludlow." if number == 3 else f"Point {number}.", send)
    assert [len(session) for session in server.sessions()] == [60]
    mei = server.memory.user("mei")
    mei.add("I moved to Hexham", session="other")
    converse(server, history, "Thanks!", send)
    assert [fact.value for fact in mei.facts()] == ["Hexham"]


@pytest.mark.parametrize("send", [without_reasoning, with_leaflet])
def test_what_was_erased_stays_out_in_another_dress(serve, store, upstream, send):
    server, history = serve(), []
    upstream.script = lambda out, body: out.say(f"<think>hm</think>Reply {len(upstream.requests)}.")
    for number in range(4):
        converse(server, history, f"Point {number}.", send)
    server.memory.user("mei").erase()
    converse(server, history, "Thanks!", send)
    assert len(stored(server)) == 2 and "Point" not in upstream.prompt


DOSE = [user("Gave the cat her drops"), assistant("Noted.")]


def test_a_repeat_on_another_day_is_kept_and_a_retry_is_not(mei, clock):
    for _ in range(4):
        assert [mei.add(DOSE).stored, mei.add(DOSE).stored] == [2, 0]
        clock.advance(days=1)


def test_a_repeat_is_kept_after_the_first_has_expired_or_been_erased(memory, mei, clock):
    mei.add(DOSE, session="a", ttl="1d")
    clock.advance(days=2)
    memory.sweep()
    assert mei.add(DOSE, session="b").stored == 2
    mei.erase()
    assert mei.add(DOSE, session="b").skipped == 2
    clock.advance(days=365)
    assert mei.add(DOSE, session="c").stored == 2
    assert mei.add([*DOSE, user("She hated it"), assistant("Poor cat.")], session="c").stored == 2
    assert len(contents(mei)) == 4


def test_the_same_words_with_another_attachment_are_another_message(mei):
    for page in ("one", "two"):
        mei.add([user(f"Here is the next page <page>{page}</page>"), assistant("Got it.")])
    assert len(contents(mei)) == 4


def test_an_earlier_reply_that_is_regenerated_is_a_branch(mei):
    history = [user("a"), assistant("b"), user("c"), assistant("d"), user("e"), assistant("f")]
    mei.add(history)
    assert mei.add([*history[:3], assistant("D")]).retracted == []
    assert contents(mei) == [*"abcdef", "D"]


def test_a_retracted_message_does_not_come_back_with_the_transcript(mei):
    history = [user("a"), assistant("b"), user("c"), assistant("d")]
    mei.retract(mei.add(history).ids[2])
    mei.add([*history, user("e"), assistant("f")])
    assert contents(mei) == [*"abdef"]


TRIMS = [list, lambda h: h[-5:], lambda h: h[-4:], lambda h: h[:2] + h[2:][-3:]]
DRESSES = [
    list,
    without_reasoning,
    with_leaflet,
    lambda h: [*h[:-1], user(f"[Tue 2026-06-16 10:{len(h):02}] {h[-1]['content']}")],
    lambda h: [*h, user("[Reply in two paragraphs.]")],
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_no_client_loses_copies_or_revives_anything(serve, upstream, seed):
    chance, numbers = random.Random(seed), itertools.count()
    server, session = serve(), chance.choice([None, "named"])
    mei = server.memory.user("mei")
    upstream.script = lambda out, body: out.say(f"<think>hm</think>Reply {len(upstream.requests)}.")
    trim, dress = chance.choice(TRIMS), chance.choice(DRESSES)
    tabs, said, erased = [[]], Counter(), set()

    def send(history):
        return dress(trim(history))

    for _ in range(30):
        tab = chance.choice(tabs)
        act = chance.choices(["say", "repeat", "regenerate", "open", "erase"], [10, 3, 3, 1, 1])[0]
        if act == "regenerate" and len(tab) > 2:
            tab[-1] = server.chat(*send(tab[:-1]), session=session)
        elif act == "open" and len(tabs) == 1 and len(tab) > 4:
            tabs.append(tab[: 2 * chance.randrange(1, len(tab) // 2)])
        elif act == "erase" and (secrets := [word for word in said if word != "again"]):
            erased.add(secret := chance.choice(secrets))
            del said[secret]
            mei.erase(containing=secret)
        else:
            word = "again" if act == "repeat" else f"secret{next(numbers)}"
            is_branch_point = any(other[: len(tab)] == tab and other is not tab for other in tabs)
            word = f"secret{next(numbers)}" if is_branch_point else word
            said[word] += 1
            converse(server, tab, word, send, session=session)
    held = Counter(word for text in stored(server) for word in re.findall(r"secret\d+|again", text))
    assert not said - held
    assert erased.isdisjoint(held)
    assert sum(held.values()) <= sum(said.values()) + 4
    assert len(stored(server, retracted=True)) <= 3 * len(upstream.requests) + 8
