import json
import random
from collections import Counter
from dataclasses import replace

import pytest
from sqlalchemy import event
from talk import user

from bethink import InputError

pytestmark = pytest.mark.slow


def said(messages):
    return [message.body["content"] for message in messages]


def walked(server, name, **asked):
    found, cursor = [], None
    while True:
        page = server.call(name, cursor=cursor, **asked)
        found += page["items"]
        if not (cursor := page["next"]):
            return found


def test_messages_are_found_by_their_words_in_the_database_and_the_archive(memory, mei, tmp_path):
    texts = ["We bought two kayaks.", "The kayak is teal", "我对芒果過敏", "果然很忙，芒种到了", "Order QX-20931"]
    mei.add([user(text) for text in texts], transcript=False)
    memory.user("ivo").add("My kayak leaks")
    cases = {"KAYAK": [0, 1], "buy kayak": [0], "芒果": [2], "过敏 芒": [2], "芒": [2, 3], "qx20931": [4], "yak": []}
    for _ in range(2):
        for words, wanted in cases.items():
            assert said(mei.messages(words=words)) == [texts[at] for at in wanted], words
        assert said(mei.messages(words="kayak", last=1)) == [texts[1]]
        memory.archive(tmp_path / "archive", days=0)
    assert mei.stats().tiers["archive"].messages == len(texts)
    with pytest.raises(InputError, match="not indexed"):
        mei.messages(words="the")


def test_messages_and_notes_are_fetched_by_id_within_the_scope(memory, mei):
    mei.add([user("One") | {"id": "a"}, user("Two")], transcript=False)
    note, (other,) = mei.remember("I like tea"), memory.user("ivo").add("Private").ids
    assert [message.role for message in mei.messages(ids=["a", *note.sources, other, "none"])] == ["user", "note"]
    assert memory.user("mei", namespace="work").messages(ids=["a"]) == []
    with pytest.raises(InputError, match="this user's"):
        mei.messages(before=other)


def test_pages_hold_each_item_once_in_either_direction(serve, memory, mei):
    server, chance = serve(memory), random.Random(8)
    for number in range(40):
        text = f"I like {chance.choice(['tea', 'jazz', 'chess'])}. I am {20 + number} years old."
        (id,) = mei.add(text, session=f"s{chance.randrange(12)}").ids
        memory.user(f"user {number % 9}").add(f"Hello {number}")
        if chance.random() < 0.3:
            mei.retract(id)
    mei.add([user(f"My printer number {n} is broken.") for n in range(21)], session="long", transcript=False)
    lists = [
        ("messages", {}),
        ("messages", {"words": "tea"}),
        ("sessions", {}),
        ("summaries", {}),
        ("summaries", {"session": "long"}),
        ("audit", {}),
        ("tenant/directory", {}),
    ]
    for name, asked in lists:
        whole = server.call(name, limit=1000, **asked)["items"]
        assert len(whole) > 3 and walked(server, name, limit=3, **asked) == whole
        assert walked(server, name, limit=2, newest_first=True, **asked) == whole[::-1]
    assert walked(server, "messages", last=5, limit=2) == server.call("messages")["items"][-5:]
    sizes = {session.session: session.messages for session in mei.sessions()}
    assert sizes == Counter(message.session for message in mei.messages())


def test_a_page_takes_the_same_work_however_long_the_list_is(opened, file):
    memory, steps = opened(file, embedder=None), []
    engine = memory._services.database.dialect.engine
    event.listen(engine, "checkout", lambda raw, *_: raw.set_progress_handler(lambda: steps.append(1), 10))

    def work(name, size):
        scope = memory.user(name)
        ids = scope.add([user(f"kayak {n}") for n in range(size)], transcript=False).ids
        steps.clear()
        assert len(scope.messages(before=ids[size // 2], last=10)) == len(scope.messages(words="kayak", first=10)) == 10
        return len(steps)

    assert work("long", 3000) < 2 * work("short", 30)


def test_sessions_have_their_summaries_and_hide_what_is_hidden(memory, mei, clock):
    mei.add([user("My printer is broken and prints blank pages."), user("It is a Canon.")], session="Printer")
    mei.add("Soon gone", session="brief", ttl="1h")
    memory.user("mei", namespace="work").add("A report", session="Printer")
    mei.remember("I like tea")
    clock.advance(days=1)
    first, second = mei.sessions()
    assert (first.session, first.messages, second.namespace) == ("Printer", 2, "work")
    assert first.summary == mei.summaries()[0] and "printer" in first.summary.problem
    assert mei.sessions(containing="RINT") == [first, second] and mei.sessions(containing="%") == []
    assert memory.user("mei", namespace="work").sessions() == [second] and memory.user("nobody").sessions() == []


def test_the_directory_finds_users_and_their_open_reviews(memory, mei):
    mei.add("Hello")
    doubted = mei.remember(slot="city", value="Leeds", confidence=0.3)
    for name, tenant in [("Meiling_2", "default"), ("mei", "other"), ("gone", "default")]:
        memory.user(name, tenant=tenant).add("Hello")
    memory.user("gone").erase()
    memory.flush()
    assert [(one.user, one.stored, one.review) for one in memory.directory()] == [("mei", 2, 1), ("Meiling_2", 1, 0)]
    assert len(memory.directory(containing="MEI")) == 2 and len(memory.directory(containing="_")) == 1
    assert [one.user for one in memory.directory(in_review=True)] == ["mei"]
    mei.approve(doubted.id)
    assert memory.directory(in_review=True) == []


def test_a_dry_run_of_an_import_says_what_the_import_then_does(memory, mei, tmp_path):
    rows = [
        {"id": f"message-{n:012}", "session": "a-long-session-name", "role": "user", "content": f"Line {n}"}
        for n in range(1100)
    ]
    log, export = tmp_path / "log.jsonl", tmp_path / "export.jsonl"

    def rehearsed(scope, path):
        before = scope.messages()
        dry = scope.import_file(path, dry_run=True, parallel=False)
        assert scope.messages() == before
        assert scope.import_file(path, parallel=False) == replace(dry, dry_run=False) != dry
        return dry.stored, dry.duplicates, dry.erased, dry.bad

    log.write_text("\n".join(map(json.dumps, rows[:5])))
    assert mei.import_file(log, dry_run=True).stored == 5 and not memory.users()
    assert rehearsed(mei, log) == (5, 0, 0, 0)
    mei.erase(containing="Line 1")
    log.write_text("\n".join([*map(json.dumps, rows + rows[7:9]), "{oops"]))
    assert rehearsed(mei, log) == (1095, 6, 1, 1)
    mei.export(export)
    assert rehearsed(memory.user("mei", tenant="other"), export) == (1099, 0, 0, 0)
    assert rehearsed(mei, export) == (0, 1099, 0, 0)
