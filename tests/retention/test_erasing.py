import random
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import psycopg
import pytest
from jobs.test_jobs import Stalling
from knowing import values
from talk import assistant, chatter, contents, ids, small_talk, system, text_of, user

from bethink import InputError, NotFoundError
from bethink.testing import HashEmbedder, ScriptedLLM

SECRET = "紫藤巷19号"


def on_disk(folder, text):
    """Return the names of the files that hold a text. Another process reads them, so as not to drop our locks."""
    code = (
        "import sys, pathlib\n"
        "for path in filter(pathlib.Path.is_file, pathlib.Path(sys.argv[1]).rglob('*')):\n"
        "    print(path.name * (bytes.fromhex(sys.argv[2]) in path.read_bytes()))"
    )
    return subprocess.check_output([sys.executable, "-c", code, folder, text.encode().hex()], text=True).split()


def kept_in(store, text):
    """Return the SQLite files, or the PostgreSQL tables, that hold a text."""
    if isinstance(store, Path):
        return on_disk(store.parent, text)
    with psycopg.connect(store) as connection:
        names = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema").fetchall()
        rows = {name: repr(connection.execute(f'SELECT * FROM "{name}"').fetchall()) for (name,) in names}
    return [name for name, held in rows.items() if text in held]


def everything(scope, question="我的地址是什么？紫藤巷"):
    """All that a scope will say, through every way of reading it."""
    views = [
        scope.messages(retracted=True),
        scope.facts(status="all"),
        scope.summaries(),
        scope.summaries(session="a"),
        scope.cases(),
        scope.audit(),
        scope.writes(),
        scope.graph(),
        *(scope.recall(question, kind=kind).text for kind in (None, "fact", "summary")),
        *(text_of(scope.context(question, session=session)) for session in ("a", "new")),
    ]
    return repr(views)


def told(scope):
    scope.add(small_talk(7), session="a")
    scope.add([user(f"我的地址是{SECRET}，包裹一直没收到", id="secret"), assistant("我帮您查一下")], session="a")
    scope.add([user("我对芒果过敏"), assistant("记住了"), *small_talk(60, seed=1)], session="a")


def test_forgetting_reaches_every_copy(opened, store, tmp_path):
    llm = ScriptedLLM({"facts": [{"subject": "user", "slot": "door", "value": SECRET, "quote": "an invented one"}]})
    memory, other = opened(store, llm=llm), opened(store)
    scope = memory.user("mei")
    told(scope)
    memory.flush()
    memory.archive(tmp_path / "cold", days=0)
    assert SECRET in everything(scope)
    assert SECRET in everything(other.user("mei"))
    dry = scope.forget("secret", dry_run=True)
    assert SECRET in everything(scope)
    receipt = scope.erase(containing=SECRET)
    assert receipt.counts.pop("traces") > dry.counts.pop("traces")  # looking left more
    assert (receipt.counts, dry.dry_run) == (dry.counts, True)
    assert (receipt.messages, receipt.counts["archived"]) == (1, 1)
    assert receipt.facts >= 1
    assert SECRET not in everything(scope) + everything(other.user("mei"))
    assert not list((tmp_path / "cold").iterdir())
    assert not on_disk(tmp_path, SECRET) + kept_in(store, SECRET)
    assert scope.audit()[-1].action == "erased"
    assert len(scope.messages()) == 137
    assert values(scope) == ["芒果"]
    assert scope.summaries()[0].keywords
    assert scope.recall(chatter("0 3 user")).pending == 0


def test_what_had_other_sources_is_rebuilt(mei):
    mei.add([user("I live in Leeds", id="1"), user("I moved to Hull", id="2"), user("I live in Hull", id="3")])
    mei.forget("2")
    assert [(fact.value, fact.sources) for fact in mei.facts()] == [("Hull", ["3"])]
    mei.forget("3")
    assert [fact.value for fact in mei.facts(status="all")] == ["Leeds"]


def test_an_update_keeps_no_copy_of_the_value_before(opened, store):
    scope = opened(store).user("mei")
    scope.add(user("I'm allergic to quinces", id="said"))
    scope.update(scope.facts()[0].id, "pears")
    assert [fact.value for fact in scope.facts()] == ["pears"]
    scope.forget("said")
    assert [fact.value for fact in scope.facts(status="all")] == ["pears"]
    assert not kept_in(store, "quinces")


def test_forgetting_a_fact_keeps_its_message_out_of_prompts(mei):
    mei.add([user("I live in Leeds"), user("I moved to Tromsø", id="said"), assistant("Tromsø is lovely")], session="a")
    receipt = mei.forget(mei.facts()[0].id)
    assert (receipt.facts, receipt.messages) == (1, 0)
    assert "said" in receipt.notes[0]
    assert not mei.facts()
    assert "Troms" not in repr([mei.facts(status="all"), mei.audit(), mei.summaries(), mei.recall("moved Tromsø").text])
    assert mei.why("moved", "said").stage == "forgotten"
    note = mei.remember("The gate code is 4471")
    assert mei.forget(note.id).messages == 1
    mei.add(user("I'm allergic to kiwi", id="kiwi"))
    assert mei.forget(mei.facts()[0].id, sources=True).messages == 1
    assert "kiwi" not in repr(mei.messages())


def test_erasing_one_user_leaves_the_other(memory):
    big, small = memory.user("big"), memory.user("small")
    big.add([user(f"I like dish number {number}") for number in range(1203)])
    small.add(small_talk(2))
    memory.flush()
    assert big.erase(dry_run=True).messages == 1203
    receipt = big.erase()
    assert (receipt.messages, receipt.counts["vectors"]) == (1203, 1203)
    assert (len(big.messages()), len(small.messages()), memory.users()) == (0, 4, ["small"])
    assert [entry.action for entry in big.audit()] == ["erased"]
    assert not big.recall("dish").hits
    assert memory.user("nobody").erase().counts == {}


def test_an_erasure_is_never_wider_than_was_meant(memory, mei):
    mei.add(user("mine", id="a"))
    theirs = memory.user("ivo").add("theirs").ids[0]
    for call in (memory.erase, *(lambda k=k: mei.erase(**{k: None}) for k in ("session", "since", "containing"))):
        with pytest.raises(InputError):
            call()
    for scope, identifier in ((mei, theirs), (mei, "f1.0.0"), (memory.user("mei", namespace="x"), "a")):
        with pytest.raises(NotFoundError):
            scope.forget(identifier)
    assert memory.user("mei", namespace="x").erase().messages == 0
    assert contents(mei) + contents(memory.user("ivo")) == ["mine", "theirs"]


def test_a_session_a_time_range_and_a_tenant(memory, mei):
    for day in range(1, 7):
        mei.add(user(f"day {day}", at=f"2026-06-0{day}"), session=f"s{day % 2}")
    assert mei.erase(since="2026-06-02", until="2026-06-04").messages == 2
    assert mei.erase(session="s1").messages == 2
    assert contents(mei) == ["day 4", "day 6"]
    for name in "ab":
        memory.user(name, tenant="shop").add("hello")
    assert memory.erase(tenant="shop").counts == {"users": 2, "messages": 2}
    assert (memory.users(tenant="shop"), len(mei.messages())) == ([], 2)


@pytest.mark.slow
def test_no_trace_of_a_user_is_left(opened, store):
    memory = opened(store)
    gone, kept = memory.user("wisteria@example.com", tenant="tenant-zq"), memory.user("kept")
    for number in range(300):
        gone.add(user(f"I live in Zq{number}ville. {chatter(number, number)}", metadata={"zq": "Zq"}), session="Zq-1")
        kept.add(user(chatter(number, 40), id=str(number)))
    memory.flush()
    for number in range(0, 300, 50):  # so that pages are merged, and rows move between them
        kept.retract(str(number))
    assert kept_in(store, "wisteria")
    assert gone.erase().scrub == ("done" if isinstance(store, Path) else None)
    assert [kept_in(store, text) for text in ("I live in Zq", "Zq-1", "wisteria", "tenant-zq")] == [[]] * 4


@pytest.mark.slow
def test_rows_that_moved_between_pages_leave_no_copy(opened, file):
    memory, chance = opened(file, embedder=None), random.Random(1)
    for number in range(3000):
        name = chance.randrange(10)
        memory.user(name).add(f"zz{name}zz {chatter(number, chance.randrange(60))}")
    for name in range(6):
        memory.user(name).erase()
    assert [bool(on_disk(file.parent, f"zz{name}zz")) for name in range(7)] == [False] * 6 + [True]


def test_a_reader_delays_the_scrub_which_finishes_later(opened, file):
    memory = opened(file)
    memory.user("mei").add(f"我的地址是{SECRET}")
    reader = sqlite3.connect(file)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM messages").fetchall()
    receipt = memory.user("mei").erase()
    assert (receipt.scrub, "still reading" in receipt.notes[0]) == ("pending", True)
    assert on_disk(file.parent, SECRET)
    reader.rollback()
    opened(file).flush()
    assert not on_disk(file.parent, SECRET)
    reader.close()


def test_work_in_flight_brings_nothing_back(opened, store):
    asked, answer = threading.Event(), threading.Event()

    def slow(prompt):
        asked.set()
        answer.wait(60)
        return {"facts": [{"subject": "user", "slot": "address", "value": SECRET, "quote": f"我的地址是{SECRET}"}]}

    embedder = Stalling()
    memory = opened(
        store,
        embedder=embedder,
        llm=ScriptedLLM(slow),
        settings={"background": True, "batch_seconds": 0.05},
    )
    scope = memory.user("mei")
    scope.add([user(f"我的地址是{SECRET}"), assistant("好的")], session="a")
    assert embedder.stalled.wait(30)
    assert asked.wait(30)
    scope.erase()
    scope.add("我对芒果过敏", session="a")
    embedder.release.set(), answer.set()
    assert memory.flush().failed == 0
    assert SECRET not in everything(scope)
    assert (scope.recall("芒果").pending, scope.erase().counts["vectors"]) == (0, 1)


@pytest.mark.parametrize("keyed", [False, True])
@pytest.mark.parametrize("session", ["a", "another"])
def test_a_resent_transcript_brings_nothing_back(mei, keyed, session):
    talk = [system(f"The customer lives at {SECRET}"), user(f"我的地址是{SECRET}"), assistant("好的")]
    talk += [user("继续"), assistant("请讲")]
    talk = [message | {"id": f"n{at}"} for at, message in enumerate(talk)] if keyed else talk
    mei.add(talk, session="a")
    mei.erase()
    assert mei.add(talk, session=session).skipped == 5
    assert "我的地址" not in text_of(mei.context([*talk, user("我住哪？")], session=session))
    assert mei.add([*talk, user("我搬到烟台了")], session=session).stored == 1
    assert mei.add(user(f"我的地址是{SECRET}"), session=session).stored == 1
    assert contents(mei) == ["我搬到烟台了", f"我的地址是{SECRET}"]


def test_a_transcript_goes_on_around_a_forgotten_message(mei):
    talk = [
        user("hello"),
        assistant("hi"),
        user(f"I live at {SECRET}"),
        assistant("noted"),
        user("bye"),
        assistant("bye"),
    ]
    mei.forget(mei.add(talk).ids[2])
    for transcript in (None, True):
        added = mei.add([*talk, user("back again")], transcript=transcript)
        assert (added.skipped, added.retracted) == (1, [])
    assert contents(mei) == ["hello", "hi", "noted", "bye", "bye", "back again"]


def test_a_private_scope_records_nothing(opened, store):
    memory = opened(store)
    memory.user("mei").add("I live in Leeds", session="a")
    memory.flush()
    private = memory.user("mei", private=True)
    assert private.add("I am allergic to quinces").skipped == 1
    assert "Leeds" in text_of(private.context("Where do I live? quinces"))
    with pytest.raises(InputError, match="private"):
        private.remember("quinces")
    memory.flush()
    assert not kept_in(store, "quinces")
    with memory._services.database.connection() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM uses").scalar() == 0


def test_secrets_are_masked_before_storage_and_any_model(opened, store):
    card, key, order = "4111 1111 1111 1111", "sk-" + "aB3dE6gH9j" * 4, "202406150001234567"
    embedder, llm = HashEmbedder(), ScriptedLLM({"facts": []})
    memory = opened(store, embedder=embedder, llm=llm)
    scope = memory.user("mei")
    talk = [user(f"我的卡号是{card}，订单号{order}", metadata={"key": key}), assistant(f"api key: {key}")]
    scope.add(talk)
    scope.remember(f"my card is {card}")
    asked = scope.context([*talk, user(f"Was {card} charged?")])
    assert asked.messages[-1]["content"].endswith(f"Was {card} charged?")
    assert scope.add([*talk, user("hello")]).duplicates == 2
    scope.recall(f"card {card}")
    memory.flush()
    sent = repr([embedder.calls, llm.calls])
    assert (card in sent, key in sent, order in sent) == (False, False, True)
    assert (kept_in(store, card), kept_in(store, key)) == ([], [])
    assert ids(scope.recall(order))


def test_metadata_is_masked_by_its_keys_and_attachments_not_at_all(plain, store):
    image = {"type": "image_url", "image_url": {"url": "https://files.example/a?token=" + "aB3dE6gH9j" * 4}}
    plain.add(user([image], metadata={"card": 4111111111111111, "order_id": 4111111111111111, "ssn": ["123-45-6789"]}))
    (stored,) = plain.messages()
    assert stored.body["content"] == [image]
    assert stored.metadata == {"card": "[card ending 1111]", "order_id": 4111111111111111, "ssn": ["[national id]"]}


def test_masking_is_a_policy(opened, store):
    scope = opened(store, settings={"mask": ["api_key"], "mask_patterns": {"badge": r"B-\d{4}"}}).user("mei")
    scope.add("card 4111 1111 1111 1111, badge B-1234")
    assert contents(scope) == ["card 4111 1111 1111 1111, badge [badge]"]
    with pytest.raises(InputError, match="kinds"):
        opened(store, settings={"mask": ["cards"]})
