"""Facts, queries and summaries come from what the speaker said, and not from what came with it."""

import json

import pytest
from talk import assistant, contents, ids, small_talk, text_of, user

LETTER = "My name is Odile Marsh. I live in Tenby. I breed alpacas."
CHINESE_LETTER = "我叫宋知远。我住在泉州。我养羊驼。"


def facts(scope):
    return {(fact.subject, fact.slot, fact.value) for fact in scope.facts(status="all")}


@pytest.mark.parametrize(("letter", "word"), [(LETTER, "alpacas"), (CHINESE_LETTER, "羊驼")])
@pytest.mark.parametrize(
    "shape",
    [
        '<context><source name="cv.pdf">{}</source></context> Would they suit us?',
        "<system-reminder>\n{}\n</system-reminder>\nWould they suit us?",
        "Would they suit us?\n<附件>{}</附件>",
        "<file>Dear all</file>\n{}</file> Would they suit us?",
        "Would they suit us?\n```text\n{}\n```",
        'Would they suit us? """{}"""',
        "> {}\n>\n> Yours truly\nWould they suit us?",
        "[file name]: cv.txt\n[file content begin]\n{}\n[file content end]\nWould they suit us?",
        "Would they suit us?\n---------- Forwarded message ----------\n{}",
        "### Task:\nAnswer from the context. {}\n<user_query>Would they suit us?</user_query>",
    ],
)
def test_what_is_attached_is_searched_but_states_nothing(plain, shape, letter, word):
    plain.add("I live in Ludlow", session="a")
    plain.add(user(shape.format(letter), id="letter"), session="b")
    assert facts(plain) == {("user", "city", "Ludlow")}
    assert ids(plain.recall(word))[0] == "letter"
    assert contents(plain)[-1] == shape.format(letter)


@pytest.mark.parametrize(
    "text",
    [
        "<user_message>I live in Ludlow</user_message>\n<environment_details>cwd: /srv</environment_details>",
        "<task>I live in Ludlow</task>",
        "Why does `<div>` need `</div>`? I live in Ludlow.",
        "[Mon 2026-02-02 18:40 CET] I live in Ludlow",
        "Current time: 2026-02-02 18:40\nI live in Ludlow",
        "a < b and c > d. I live in Ludlow.",
    ],
)
def test_own_words_are_found_within_a_clients_marks(plain, text):
    plain.add(text)
    assert facts(plain) == {("user", "city", "Ludlow")}


def test_anthropics_blocks_are_searched_and_stay_together(plain):
    document = {"type": "document", "title": "cv", "source": {"type": "text", "data": LETTER}}
    call = {"type": "tool_use", "id": "t1", "name": "weather", "input": {"town": "Kendal"}}
    outcome = {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": "I live in sleet"}]}
    thinking = {"type": "thinking", "thinking": "ponder barometers", "signature": "s"}
    turn = [user([document, {"type": "text", "text": "Is it wet?"}]), assistant([thinking, call]), user([outcome])]
    plain.add([message | {"id": str(number)} for number, message in enumerate(turn)], session="s")
    assert [ids(plain.recall(word))[0] for word in ("alpacas", "Kendal", "sleet")] == ["0", "1", "2"]
    assert not plain.recall("barometers").hits and not facts(plain)
    assert plain.context(turn, session="s").messages == turn
    assert plain.context([turn[2], user("And now?")], session="t", transcript=False).messages[-1]["role"] == "user"


def enveloped(text, number):
    about = json.dumps({"chat_id": "wa:4471", "message_id": f"m{number}", "channel": "whatsapp"}, indent=2)
    return f"Conversation info (metadata):\n```json\n{about}\n```\n\n[Fri 2026-06-12 09:{number:02} UTC] {text}"


def test_an_envelope_changes_neither_the_prompt_nor_the_summary(opened, file):
    memory = opened(file, embedder=None)
    said = ["The boiler code is 7731", "Our cat hates the hoover", "I live in Ludlow", "Book the dentist", "Thanks"]
    results = []
    for name, dress in (("bare", lambda text, _: text), ("dressed", enveloped)):
        scope = memory.user(name)
        for number, text in enumerate(said):
            scope.add([user(dress(text, number)), assistant("Noted.")], session="old")
        memory.flush()
        asked = [scope.context(dress(text, 9), session="new") for text in ("how deep is Loch Ness?", "boiler code?")]
        gists = [(one.problem, one.solution, one.keywords) for one in scope.summaries()]
        results.append(([[hit.text for hit in context.report.hits] for context in asked], gists, facts(scope)))
    assert results[0] == results[1]
    assert results[0][0][0] == [] and "The boiler code is 7731" in results[0][0][1]


def test_lines_that_every_message_repeats_become_wrapping(plain):
    header = "You are chatting through the Lantern kiosk, so keep to the house style."
    for number, text in enumerate(["First thing", "Second thing", "The boiler code is 7731", "Our cat is shy"]):
        plain.add([user(f"{header}\n{text}", id=str(number)), assistant("Noted.")], session=str(number))
    assert plain.recall("boiler code").hits[0].text == "The boiler code is 7731"
    assert {"2", "3"}.isdisjoint(ids(plain.recall("Lantern kiosk")))
    assert "Lantern" in plain.recall("Lantern kiosk").text
    assert not plain.context(f"{header}\nhow deep is Loch Ness?", session="new").report.hits


def test_the_members_of_a_group_are_told_apart_by_their_envelopes(plain):
    def member(text, number, name):
        note = f"<system_reminder>User ID: {number}, Nickname: {name}</system_reminder>"
        return user([{"type": "text", "text": text}, {"type": "text", "text": note}])

    plain.add(member("我住在洛阳", 20418, "小满"))
    plain.add(member("我住在珠海", 77302, "老韩"))
    assert {(fact.subject, fact.value) for fact in plain.facts()} == {("小满", "洛阳"), ("老韩", "珠海")}
    assert "小满: 我住在洛阳" in plain.recall("洛阳").text


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Maybe Gullwick? No.</think>Call it Salt & Sorrel.",
        "<thinking>\nMaybe Gullwick? No.\n</thinking>\n\nCall it Salt & Sorrel.",
        '<details type="reasoning" done="true"><summary>Hm</summary>Maybe Gullwick?</details>Call it Salt & Sorrel.',
        "Maybe Gullwick? No.\n</think>\nCall it Salt & Sorrel.",
        "[THINK]Maybe Gullwick?[/THINK]Call it Salt & Sorrel.",
    ],
)
def test_only_the_answer_of_a_reply_is_remembered(opened, store, reply):
    memory = opened(store)
    mei = memory.user("mei")
    mei.add([user("What shall I name my cafe?"), assistant(reply)], session="s")
    assert memory.flush().failed == 0
    prompt = text_of(mei.context("What name did you suggest for my cafe?", session="t"))
    assert "Salt & Sorrel" in prompt
    assert "gullwick" not in (prompt + mei.recall("Gullwick").text + str(mei.summaries())).lower()
    assert contents(mei)[-1] == reply


@pytest.mark.parametrize(
    "note",
    ["[Answer in the style of a ship's log, in three short lines.]", "（请用两段话回复。）", "<rules>Be terse</rules>"],
)
def test_a_note_after_the_question_does_not_take_its_place(plain, note):
    plain.add([user("The copper whistle is in the shed."), *small_talk(20)], session="old")
    context = plain.context([user("Where is the copper whistle?"), user(note)], session="new")
    assert "in the shed" in context.messages[-1]["content"]
