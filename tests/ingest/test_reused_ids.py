"""The id of a reset or expired message is free for a new one."""

import pytest
from talk import assistant, contents, small_talk, user


@pytest.mark.parametrize("text", ["I live in Tarnwick", "I live in Ludlow"])
@pytest.mark.parametrize("end", ["reset", "expired", "swept"])
def test_a_message_added_again_under_its_id_is_stored(memory, mei, clock, end, text):
    mei.add([user("I live in Tarnwick", id="home"), assistant("I see.")], ttl=None if end == "reset" else "1h")
    if end == "reset":
        mei.reset()
    clock.advance(hours=2)
    if end == "swept":
        memory.sweep()
    again = [user(text, id="home"), assistant("I see.")]
    added = mei.add(again)
    assert (added.stored, added.duplicates, added.skipped) == (2, 0, 0)
    memory.sweep()
    assert contents(mei) == [text, "I see."] and [fact.sources for fact in mei.facts()] == [["home"]]
    assert mei.add(again).duplicates == 2


def test_undo_does_not_double_what_was_added_again(mei):
    mei.add([user("The canoe is red", id="a"), user("The tent is green", id="b")])
    receipt = mei.reset()
    mei.add([user("The canoe is red", id="a"), user("The tent is blue", id="b")])
    mei.undo(receipt)
    assert sorted(contents(mei)) == ["The canoe is red", "The tent is blue", "The tent is green"]


def test_a_note_can_be_stated_again_after_a_reset(mei):
    mei.remember("Prefers a window seat", id="seat")
    mei.reset()
    assert [mei.remember("Prefers a window seat", id="seat")] == mei.facts()


@pytest.mark.parametrize("swept", [False, True])
def test_a_resent_transcript_does_not_renew_what_has_expired(memory, mei, clock, swept):
    transcript = [message | {"id": str(number)} for number, message in enumerate(small_talk(2))]
    mei.add(transcript, ttl="1h")
    clock.advance(hours=2)
    if swept:
        memory.sweep()
    added = mei.add([*transcript, user("Still there?", id="new")])
    assert (added.stored, added.duplicates, added.skipped, contents(mei)) == (1, 0, 4, ["Still there?"])


def test_an_erased_message_stays_out_under_its_id(mei):
    mei.add(user("The canoe is red", id="a"))
    mei.forget("a")
    assert mei.add(user("The canoe is red", id="a")).skipped == 1
