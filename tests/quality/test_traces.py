"""Traces, feedback and grades end with their time and with their messages, wherever they are."""

import pytest
from sqlalchemy import func, select

from bethink import InputError, NotFoundError
from bethink.store import schema
from quality.test_quality import BLIND, MENTIONS, tell, turn

pytestmark = pytest.mark.slow

OLD, QUESTION, REPLY = MENTIONS[0]


def rows(memory):
    with memory._services.database.connection() as connection:
        tables = (schema.traces, schema.unanswered, schema.grades)
        return [connection.scalar(select(func.count()).select_from(table)) for table in tables]


def test_a_trace_has_a_ttl_and_a_grade_outlives_it(opened, store, clock, tmp_path):
    memory = opened(store, settings={"trace_days": 2})
    tell(mei := memory.user("mei"), OLD)
    mei.grade(context := turn(mei, QUESTION, REPLY), "present", needed=["old0"])
    clock.advance(days=1)
    turn(mei, "Hello?", "Hello.")
    clock.advance(days=1)
    assert (mei.quality().total.turns, len(mei.turns(only="all")), rows(memory)) == (1, 1, [2, 0, 1])
    with pytest.raises(NotFoundError):
        mei.feedback(context, thumbs="up")
    other = opened(store, settings={"trace_days": 0.1})
    assert other.sweep(dry_run=True).counts == other.sweep().counts == {"traces": 1}
    assert (rows(memory), mei.export_graded(tmp_path / "set.jsonl").questions) == ([1, 0, 1], 1)


ENDS = {
    "user": lambda memory, mei: mei.erase(),
    "tenant": lambda memory, mei: memory.erase(tenant="default"),
    "session": lambda memory, mei: mei.erase(session="now"),
    "text": lambda memory, mei: mei.erase(containing="Where is"),
    "time": lambda memory, mei: mei.erase(since="2026-06-01"),
    "question": lambda memory, mei: mei.forget(mei.messages(session="now")[0].id),
    "expiry": lambda memory, mei: mei.expire("1h"),
    "reset": lambda memory, mei: mei.reset(),
}


@pytest.mark.parametrize("buffered", [False, True], ids=["written", "in another process"])
@pytest.mark.parametrize("end", ENDS)
def test_every_end_of_a_message_takes_its_traces(opened, store, memory, mei, clock, end, buffered):
    tell(mei, OLD)
    there = (other := opened(store)).user("mei")
    context = turn(there, QUESTION, REPLY)
    there.context("A question that is never stored", session="now")
    if not buffered:
        there.feedback(context, thumbs="down")
        there.grade(context, "present", needed=["old0"])
        assert rows(memory) == [2, 1, 1]
    ENDS[end](memory, mei)
    if end in ("expiry", "reset"):
        clock.advance(hours=2)
        assert (there.quality().total.replies, there.quality().grades.present, there.turns(only="all")) == (0, 0, [])
        clock.advance(days=8)
        memory.sweep()
    mei.add("I am back.")
    other.flush()
    assert rows(memory) == [0, 0, 0]


def test_an_erasure_spares_the_other_turns_and_counts_what_it_takes(memory, mei):
    for session in ("kept", "gone"):
        mei.feedback(turn(mei, "Hello?", "Hello.", session=session), thumbs="up")
    turn(mei, "Not written yet?", "No.", session="kept")
    assert mei.erase(session="gone", dry_run=True).counts["traces"] == mei.erase(session="gone").counts["traces"] == 1
    assert (mei.quality().total.turns, mei.quality().total.up) == (2, 1)
    mei.context("Only asked", session="secret")
    assert mei.erase(session="secret").counts == {"traces": 1}


def test_a_first_turn_is_traced_unless_its_user_is_erased_first(opened, store, memory):
    there = opened(store)
    for name in ("kept", "erased"):
        turn(there.user(name), "Hello?", "Hello.")
    memory.user("erased").erase()
    memory.user("erased").add("Hello again.")
    assert [there.user(name).quality().total.turns for name in ("kept", "erased")] == [1, 0]


def test_an_undone_reset_brings_its_turns_back(memory):
    maths, art = (memory.user("mei", namespace=name) for name in ("maths", "art"))
    for scope in (maths, art):
        turn(scope, "Hello?", "Hello.")
    maths.reset()
    assert (maths.quality().total.turns, memory.quality().total.turns) == (0, 1)
    maths.undo()
    assert memory.quality().total.turns == 2


def test_a_trace_holds_no_text_and_little_disk(opened, file):
    memory = opened(file, embedder=None)
    tell(mei := memory.user("mei"), OLD)
    system = {"role": "system", "content": "The passphrase is xylophone."}
    mei.context([system, {"role": "user", "content": "Is the spare key with zebediah?"}])
    memory.flush()
    assert rows(memory) == [1, 1, 0]
    with memory._services.database.connection() as connection:
        assert len(connection.scalar(select(schema.unanswered.c.given))) == 2 * 4  # "spare" and "key"
    assert not any(word in path.read_bytes() for path in file.parent.iterdir() for word in (b"xylophone", b"zebediah"))


def test_a_backup_holds_them(opened, file, tmp_path):
    mei = (memory := opened(file)).user("mei")
    mei.feedback(turn(mei, "Hello?", "Hello."), thumbs="up")
    turn(mei, "Not written yet?", "No.")
    memory.backup(tmp_path / "copy.db")
    total = opened(tmp_path / "copy.db").quality().total
    assert (total.turns, total.up) == (2, 1)


def test_sampling_and_grading(memory, mei):
    tell(mei, OLD)
    seen, blind = turn(mei, QUESTION, REPLY), turn(mei, QUESTION, REPLY, session="blind", **BLIND)
    rest = [turn(mei, f"Number {number}?", "Yes.").turn for number in range(12)]
    sample = [one.id for one in mei.turns(5)]
    assert sample == [one.id for one in memory.turns(5)] != [one.id for one in mei.turns(5, order="latest")]
    assert [one.id for one in mei.turns(2, order="latest")] == rest[:-3:-1]
    assert [one.id for one in mei.turns(only="missed")] == [blind.turn]

    assert mei.grade(seen, "missing").needed == []
    assert mei.grade(seen, "present", needed=["old0"]).needed == ["old0"]
    mei.grade(blind.turn, "missing", needed="old0")
    mei.grade(rest[0], "unneeded")
    graded = {one.id: one for one in memory.turns(only="graded")}
    first = graded[seen.turn]
    assert (first.user, first.question.body["content"], first.reply.body["content"]) == ("mei", QUESTION, REPLY)
    assert ([m.message_id for m in first.recalled], first.grade.needed) == (["old0"], ["old0"])
    assert [message.body["content"] for message in graded[rest[0]].recent] == [QUESTION, REPLY]
    assert (len(graded), len(mei.turns(100)), mei.quality().grades.rate) == (3, 11, 0.5)

    for verdict, needed in (("fine", []), ("unneeded", ["old0"]), ("present", [first.reply.id])):
        with pytest.raises(InputError):
            mei.grade(seen, verdict, needed=needed)
    with pytest.raises(NotFoundError):
        mei.grade(seen, "present", needed=["nothing"])
    with pytest.raises(InputError, match="not stored"):
        mei.grade(mei.context("Never stored"), "unneeded")
