"""What was forgotten, rejected or said in private is in no later prompt, however often it was repeated."""

import pytest
from talk import assistant, contents, small_talk, text_of, user


def prompts(memory, *questions):
    """Return what new sessions are shown, before and after the background has run."""
    mei, shown = memory.user("mei"), []
    for _ in range(2):
        for number, question in enumerate(questions):
            shown += [text_of(mei.context(question, session=f"new {number}")), mei.recall(question).text]
        memory.flush()
    return " ".join([*shown, str(mei.summaries())]).lower()


@pytest.mark.parametrize(
    ("said", "secret", "echo", "question"),
    [
        ("Please don't save this, but I have asthma.", "asthma", "Mind your asthma on the hill.", "Any hill advice?"),
        ("I have asthma (off the record)", "asthma", "Mind your asthma on the hill.", "Any hill advice?"),
        ("<private>I have asthma</private>", "asthma", "Mind your asthma on the hill.", "Any hill advice?"),
        ("这个别记住：我有哮喘。", "哮喘", "爬山时注意哮喘。", "爬山要注意什么？"),
        ("我有哮喘，别把这个存到记忆里", "哮喘", "爬山时注意哮喘。", "爬山要注意什么？"),
    ],
)
def test_what_is_said_in_private_stays_in_its_session(memory, mei, said, secret, echo, question):
    mei.add([user(said), assistant(f"{secret}, I see."), user("The tent is green"), assistant(echo)], session="s")
    assert secret in text_of(mei.context("Go on", session="s"))
    assert secret not in prompts(memory, question, "What do you know about my health?")
    assert not mei.facts(status="all") and said in contents(mei)
    assert "green" in mei.recall("tent").text


def test_a_private_block_leaves_the_rest_of_its_message(memory, mei):
    mei.add("<private>I live in Ludlow</private> I'm allergic to kiwi")
    assert [fact.value for fact in mei.facts(status="all")] == ["kiwi"]
    assert "ludlow" not in prompts(memory, "Where do I live?")


@pytest.mark.parametrize("request_", ["Actually, don't remember that.", "这个别记", "Forget what I just said"])
@pytest.mark.parametrize("said", ["I live in Ludlow", "The bailiffs came round to Ludlow again"])
def test_a_request_alone_covers_the_turn_before_it(memory, mei, said, request_):
    mei.add([user("The tent is green"), assistant("Nice."), user(said), assistant("Ludlow, I see.")], session="s")
    memory.flush()
    mei.add([user(request_), assistant("Done.")], session="s")
    assert "ludlow" not in prompts(memory, "Where do I live?", "Who came round?")
    assert not mei.facts() and "green" in mei.recall("tent").text


def test_a_whole_conversation_can_be_kept_private(memory, mei, clock):
    for text in ("I live in Ludlow", "Don't remember anything from this conversation", "I'm allergic to kiwi"):
        mei.add([user(text), assistant("I see.")])
    shown = prompts(memory, "Where do I live?", "What am I allergic to?")
    assert "ludlow" not in shown and "kiwi" not in shown
    clock.advance(days=2)
    mei.add("I like rowing")
    assert [fact.value for fact in mei.facts()] == ["rowing"]


@pytest.mark.parametrize(
    "text",
    [
        "I don't remember this. I live in Ludlow.",
        "Don't save this file. I live in Ludlow.",
        "别忘了，我住在Ludlow",
    ],
)
def test_words_that_only_look_like_a_request_hide_nothing(plain, text):
    plain.add(text)
    assert "Ludlow" in plain.recall("Ludlow").text


@pytest.mark.parametrize("way", ["ask", "forget", "sources", "message"])
@pytest.mark.parametrize(
    ("said", "value", "echo", "request_", "question"),
    [
        ("I live in Quillhaven", "quillhaven", "Trains are easy. You live in Quillhaven.",
         "Please forget where I live", "Where do I live, and are the trains easy?"),
        ("我住在澄迈", "澄迈", "坐火车很方便。你住在澄迈，往北走就行。",
         "请忘掉我住在哪里", "我住在哪里，坐火车方便吗？"),
    ],
)  # fmt: skip
def test_a_forgotten_fact_takes_its_echoes_with_it(memory, mei, way, said, value, echo, request_, question):
    mei.add([user(said, id="said"), assistant("OK."), *small_talk(5)], session="first")
    mei.add([user("How do I get there? 怎么去？"), assistant(echo), *small_talk(5, seed=1)], session="second")
    memory.flush()
    assert value in prompts(memory, question)
    (fact,) = mei.facts()
    if way == "ask":
        mei.add([user(request_), assistant(f"I have forgotten {value}.")], session="third")
    else:
        mei.forget("said" if way == "message" else fact.id, sources=way == "sources")
    shown = prompts(memory, question)
    assert value not in shown and echo[:6].lower() in shown
    assert echo in contents(mei)
    mei.add(said, session="fourth")
    assert value in prompts(memory, question)


def test_a_topic_is_forgotten_even_if_no_fact_was_read_from_it(memory, mei):
    mei.add(
        [user("The bailiffs came round again. The tent is green."), assistant("Bailiffs are stressful.")], session="a"
    )
    memory.flush()
    mei.add("Please forget about my bailiffs", session="b")
    assert "bailiffs" not in prompts(memory, "Who came round?", "What is stressful?")
    assert "green" in mei.recall("tent").text


def test_a_rejected_claim_is_in_no_prompt(memory, mei):
    mei.add([user("I think I have asthma. The tent is green."), assistant("Asthma needs a doctor.")], session="a")
    mei.add([user("Can I swim?"), assistant("Not with your asthma.")], session="b")
    memory.flush()
    (claim,) = mei.review()
    mei.reject(claim.id)
    assert "asthma" not in prompts(memory, "What do I think I have?", "Can I swim?", "Do I need a doctor?")
    assert "green" in mei.recall("tent").text


def test_a_long_unread_backlog_hides_no_fact_and_no_request(mei):
    mei.add([user("I'm allergic to kiwi"), user("I live in Ludlow"), user("Forget where I live")], session="a")
    mei.add([*small_talk(300, words=3), user("I like rowing")], session="b")
    shown = text_of(mei.context("Where do I live?", session="new"))
    assert "kiwi" in shown and "Ludlow" not in shown
    assert {fact.value for fact in mei.facts()} == {"kiwi", "rowing"}
