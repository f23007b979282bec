"""Forgetting, expiry, resets and the archive, where one meets another."""

import base64
import random
import shutil

import pytest
from knowing import tell, values
from talk import assistant, text_of, user

from bethink import ArchiveError, InputError
from bethink.jobs.learning import Learner
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow

LONG_NOTE = "Allergic to sesame. Wants the kitchen told well before every visit, and a table far from the door"


class Quoting(HashEmbedder):
    """Its error alters what it quotes, so the quote is not recognised and gets stored."""

    def embed(self, texts, *, query=False):
        raise ValueError(" ".join(texts).lower())


def shown(scope):
    return repr([scope.facts(), scope.graph(), text_of(scope.context("what shall I eat?", session="new"))])


@pytest.mark.parametrize("name", ["user", "Ole", "Ant", "pin", "operator", "title", "{", "qx", "data"])
def test_erasing_by_content_ignores_how_a_message_is_stored(plain, store, name):
    picture = "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(30_000)).decode()
    parts = [{"type": "text", "text": "看这张图"}, {"type": "image_url", "image_url": {"url": picture}}]
    plain.add([user(parts), assistant("好的", metadata={"title": "图"})])
    plain.remember("喜欢爵士乐")
    assert plain.erase(containing=name).messages == 0


def test_erasing_by_content_reaches_every_field_that_was_written(mei):
    text = 'Ole "K" 7'
    call = {"id": "1", "type": "function", "function": {"name": "greet", "arguments": text}}
    mei.add([user("hi", name=text), user("so", metadata={"who": [text]}), user("no", metadata={text: True})])
    mei.add([assistant(None, tool_calls=[call]), assistant("hm", reasoning=text), user("stays")])
    assert mei.erase(containing=text.upper()).messages == 5
    with pytest.raises(InputError, match="visible"):
        mei.erase(containing="\u200b")


def test_a_forgotten_value_leaves_the_quote_of_a_fact_said_with_it(mei):
    mei.remember("I'm allergic to quince and lychee", pin=True)
    mei.forget(mei.facts()[1].id)
    assert values(mei) == ["quince"]
    assert "lychee" not in shown(mei)


def test_a_withdrawn_value_leaves_the_note_that_holds_it_until_it_is_reverted(mei):
    mei.remember(LONG_NOTE, pin=True)
    mei.add("please forget my allergy")
    assert "sesame" not in shown(mei)
    assert "far from the door" in shown(mei)
    mei.revert(mei.facts(status="withdrawn")[0].id)
    assert values(mei) == [LONG_NOTE, "sesame"]


def test_a_ttl_on_a_withdrawn_fact_does_not_bring_its_message_back(mei, clock):
    mei.add("I'm allergic to sesame")
    mei.add("forget my allergy")
    mei.expire("1h", id=mei.facts(status="withdrawn")[0].id)
    clock.advance(hours=2)
    assert "sesame" not in mei.recall("allergic to sesame").text


@pytest.mark.parametrize("ttl", [None, "30d"])
def test_facts_follow_a_message_whose_end_is_put_off(memory, mei, clock, ttl):
    mei.add(user("I live in Leeds", id="home"), ttl="1h")
    mei.add("I'm allergic to sesame", ttl="1h")
    memory.flush()
    mei.expire(ttl, id="home")
    clock.advance(hours=2)
    assert values(mei) == ["Leeds"]
    clock.advance(days=31)
    assert values(mei) == ([] if ttl else ["Leeds"])


def test_lifting_ttls_keeps_a_note_and_leaves_another_layers_ttl(memory, mei, clock):
    mei.remember("Allergic to sesame", ttl="1h")
    mei.expire(None)
    mei.expire("5d", layer="facts")
    mei.add("I live in Leeds", ttl="1h")
    mei.expire(None, layer="messages")
    clock.advance(hours=2)
    assert values(mei) == ["sesame", "Leeds"]
    clock.advance(days=5)
    assert values(mei) == []


def test_a_regenerated_reply_ends_with_the_one_it_replaces(mei, clock):
    mei.add([user("门禁密码多少"), assistant("是 8812")], ttl="1h")
    mei.regenerate("应该是 8813")
    clock.advance(hours=2)
    assert mei.messages() == []


def test_a_message_that_arrives_during_a_reset_keeps_its_facts(memory, mei, monkeypatch):
    mei.add("I live in Leeds")
    catch_up = Learner.catch_up

    def interrupted(learner, head):
        monkeypatch.undo()
        catch_up(learner, head)
        mei.add("I'm allergic to sesame")

    monkeypatch.setattr(Learner, "catch_up", interrupted)
    mei.undo(mei.reset())
    assert values(mei) == ["Leeds", "sesame"]


def test_a_private_scope_changes_nothing_by_a_refused_update(memory, mei):
    fact = mei.remember("I live in Leeds", confidence=0.3)
    with pytest.raises(InputError, match="private"):
        memory.user("mei", private=True).update(fact.id, "York")
    assert [fact.status for fact in mei.facts(status="all")] == ["pending"]


def test_a_backup_holds_nothing_that_had_expired(opened, file, clock, tmp_path):
    memory = opened(file)
    memory.user("mei").add("the code is zebra77", ttl="1h")
    clock.advance(hours=2)
    memory.backup(tmp_path / "saved.db")
    assert b"zebra77" not in (tmp_path / "saved.db").read_bytes()


def test_a_job_error_does_not_quote_a_message_that_was_reset(opened, store):
    memory = opened(store, embedder=Quoting(), settings={"job_attempts": 1})
    memory.user("mei").add("ZEBRA77")
    memory.flush()
    assert "zebra77" in repr(memory.jobs())
    memory.user("mei").reset()
    assert "zebra77" not in repr(memory.jobs())


def test_a_job_error_does_not_quote_a_message_that_has_expired(opened, store, clock):
    class Failing:
        def extract(self, messages):
            raise ValueError(messages[0].text.lower())

    memory = opened(store, embedder=None, extractors=[Failing()], settings={"job_attempts": 1})
    memory.user("mei").add("I live at ZEBRA77", ttl="1h")
    memory.user("mei").add("I am allergic to kiwi")
    memory.flush()
    assert "zebra77" in repr(memory.jobs())
    clock.advance(hours=2)
    assert [job.status for job in memory.jobs()] == ["failed"]
    assert "zebra77" not in repr(memory.jobs())


@pytest.mark.parametrize("flushed", [False, True])
@pytest.mark.parametrize("restated", [False, True])
@pytest.mark.parametrize("asking", ["Please forget where I live", "Forget that I live in Ely"])
def test_undo_does_not_bring_back_what_was_to_be_forgotten_since(memory, mei, asking, restated, flushed):
    tell(mei, "I live in Ely", "I am allergic to kiwi")
    mei.reset()
    tell(mei, *["I live in Ely"] * restated, asking)
    if flushed:
        memory.flush()
        mei.erase(containing=asking)
    mei.undo()
    assert values(mei) == ["kiwi"]
    assert "Ely" not in mei.recall("Ely").text + repr(mei.summaries())


def test_undo_does_not_bring_back_a_fact_that_was_erased_since(mei):
    tell(mei, "I live in Ely, and I am allergic to kiwi")
    mei.remember("I live in Ely and I work at Tesco")
    mei.reset()
    tell(mei, "I live in Ely")
    mei.forget(mei.facts()[0].id)
    mei.undo()
    assert values(mei) == ["kiwi", "Tesco"]
    assert "Ely" not in mei.recall("Ely").text + repr(mei.facts(status="all"))


@pytest.fixture
def away(opened, store, memory, mei, tmp_path):
    """Another process, which cannot reach the archive that holds Mei's messages."""
    mei.add([user("The ferry to Skye was cancelled by fog", id="ferry"), assistant("Take the bridge", id="bridge")])
    mei.expire("1h", id="bridge")
    memory.archive(tmp_path / "cold", days=0)
    shutil.move(tmp_path / "cold", tmp_path / "elsewhere")
    return opened(store)


def test_learning_goes_on_without_the_archive_and_summaries_follow_later(away, tmp_path):
    mei = away.user("mei")
    mei.add("I live in Ely")
    assert away.flush().pending == 0
    assert (values(mei), mei.summaries()) == (["Ely"], [])
    shutil.move(tmp_path / "elsewhere", tmp_path / "cold")
    assert "Skye" in repr(mei.summaries())


def test_one_users_missing_archive_does_not_stop_the_sweep_for_others(away, clock):
    away.user("tom").add("gone soon", ttl="1h")
    clock.advance(hours=2)
    with pytest.raises(ArchiveError):
        away.sweep()
    assert away.user("tom").stats().hidden == 0


def test_a_note_is_returned_as_it_stands_among_all_the_others(mei):
    texts = [
        "The gate sticks",
        "Bins go out on Monday",
        "the gate sticks",
        LONG_NOTE,
        "I live in Leeds",
        "I live in Ely",
    ]
    for text in texts:
        assert mei.remember(text) in mei.facts()
    assert mei.update(mei.facts()[0].id, "The gate was oiled") in mei.facts()
    assert mei.remember("The gate sticks") in mei.facts()


def test_a_request_to_forget_holds_though_its_session_is_erased_at_once(mei):
    mei.add("I'm allergic to sesame", session="one")
    mei.add("forget my allergy", session="two")
    mei.erase(session="two")
    assert values(mei) == []


def test_forgetting_a_corrected_value_keeps_the_correction(mei):
    mei.add("I live in Leeds")
    mei.add("Actually make that York, not Leeds")
    mei.forget(mei.facts(status="superseded")[0].id)
    assert values(mei) == ["York"]
    assert "Leeds" not in shown(mei) + mei.recall("Leeds or York").text


def test_a_withdrawn_fact_hides_the_reply_that_followed_a_tool_call(mei):
    call = {"id": "1", "type": "function", "function": {"name": "save", "arguments": "芝麻"}}
    result = {"role": "tool", "tool_call_id": "1", "content": "已保存芝麻"}
    mei.add([user("我对芝麻过敏"), assistant(None, tool_calls=[call]), result, assistant("记住了，您对芝麻过敏")])
    mei.add([user("芝加哥远吗"), assistant("芝加哥很远")])
    mei.add("忘掉我的过敏", session="later")
    text = mei.recall("芝麻过敏 芝加哥").text
    assert "芝麻" not in text
    assert "很远" in text


def test_lifting_one_messages_ttl_does_not_end_its_old_fact_early(memory, mei, clock):
    mei.add(user("I live in Leeds", id="home"))
    memory.flush()
    clock.advance(days=9)
    mei.expire("1d")
    mei.expire(None, id="home")
    assert values(mei) == ["Leeds"]


def test_an_updated_note_keeps_its_ttl(mei, clock):
    old = mei.remember(slot="door code", value="4471", ttl="12h")
    clock.advance(hours=1)
    assert mei.update(old.id, "9902").expires == old.expires


def test_erased_words_leave_the_error_that_an_outage_put_on_other_jobs(opened, store):
    memory = opened(store, embedder=Quoting(), settings={"job_attempts": 1})
    memory.user("mei").add("ZEBRA77")
    memory.user("tom").add("hello")
    memory.flush()
    assert ["zebra77" in job.error for job in memory.jobs()] == [True, True]
    memory.user("mei").erase()
    assert ["zebra77" in job.error for job in memory.jobs()] == [False]


def test_an_extractor_that_fails_after_an_erasure_leaves_no_quote(opened, store):
    class Slow:
        def extract(self, messages):
            if "zebra77" not in repr(messages):
                return []
            memory.user("mei").forget("code")
            raise ValueError(repr(messages))

    memory = opened(store, extractors=[Slow()], settings={"job_attempts": 1, "summary_turns": 1})
    memory.user("mei").add([user("Remember that my code is zebra77", id="code"), assistant("Noted")])
    memory.flush()
    assert memory.jobs()
    assert "zebra77" not in repr(memory.jobs())
