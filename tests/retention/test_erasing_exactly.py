"""A destructive act reaches what was named and no more, and its receipt says what that was."""

import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from talk import assistant, calls, contents, result, user

from bethink import Memory
from retention.test_erasing import on_disk

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("text", "going", "staying"),
    [
        ("Eve", ["EVE rang", "Eve's bike", "(eve)", "我和Eve吃饭", "eve@example.com"], ["every evening", "Steve"]),
        ("Don", ["Ask Don."], ["I don’t know", "London"]),
        ("450", ["Paid 450.", "花了450元", "QX-450", "$450.00"], ["4500", "a450f", "2,450", "1.450", "450.25"]),
        ("Анна", ["Это Анна!"], ["ванна"]),
        ("rené dubois", ["René  Dubois left"], ["Irene Dubois", "René Duboise"]),
        ("小王", ["我和小王吃饭", "abc小王def"], ["小汪"]),
        ("민수", ["민수가 왔다"], ["민지"]),
        ("C++", ["I write C++17"], ["ObjC++"]),
    ],
)
def test_a_text_matches_whole_words_where_a_script_has_them(plain, text, going, staying):
    plain.add([user(said) for said in [*going, *staying]])
    assert [match.text for match in plain.erase(containing=text, dry_run=True).matches] == going
    assert plain.erase(containing=text).matches == []
    assert contents(plain) == staying


def test_a_word_is_found_after_an_escaped_line_break_and_not_in_a_calls_id(plain):
    plain.add([calls("call_77", arguments=json.dumps({"to": "Dear\nEve"})), result("call_77", "sent")])
    assert plain.erase(containing="77").messages == 0
    assert plain.erase(containing="Eve").messages == 1


def test_the_ids_of_an_import_are_not_searched(plain, tmp_path):
    def node(text, parent):
        return {"parent": parent, "message": {"author": {"role": "user"}, "content": {"parts": [text]}}}

    first, second = "0c1d2e3f-4711-4abc-8def-0123456789ab", "0c1d2e3f-aaaa-4abc-8def-0123456789ab"
    mapping = {first: node("Good morning", None), second: node("The rent is 4711", first)}
    (path := tmp_path / "conversations.json").write_text(json.dumps([{"id": "c", "mapping": mapping}]))
    plain.import_file(path)
    assert plain.erase(containing="4711").messages == 1
    assert contents(plain) == ["Good morning"]


def test_a_dry_run_counts_what_is_hidden_without_showing_it(mei):
    mei.add(user("I live in Ghent", id="home"), session="a")
    mei.reset()
    dry = mei.erase(session="a", dry_run=True)
    assert [(match.message_id, match.session, match.text) for match in dry.matches] == [("home", "a", None)]
    assert (dry.messages, dry.facts) == (1, 1)


def test_the_command_line_lists_what_it_would_erase_and_acts_as_an_operator(file):
    def erase(option):
        command = ["erase", "--db", str(file), "--user", "mei", "--containing", "Eve", option]
        return subprocess.check_output([sys.executable, "-m", "bethink", *command], text=True)

    with Memory(file, embedder=None) as memory:
        memory.user("mei").add([user("Eve rang"), assistant("Good evening")])
        listed = erase("--dry-run")
        assert ("user: Eve rang" in listed, "evening" in listed) == (True, False)
        erase("--yes")
        assert memory.user("mei").audit()[-1].actor == "operator"
        memory.erase(tenant="default", actor="operator")
        assert [entry.actor for entry in memory.user("mei").audit()] == ["operator"]


@pytest.mark.parametrize("ending", ["message", "later", "note", "reset", "fact"])
def test_a_sweep_counts_the_facts_that_it_deletes(memory, mei, clock, ending):
    if ending == "note":
        mei.remember("I live in Ghent", ttl="1h")
    else:
        mei.add(user("I live in Ghent", id="home"), ttl="1h" if ending == "message" else None)
    if ending == "later":
        mei.expire("1h", id="home")
    elif ending == "reset":
        mei.reset()
    elif ending == "fact":
        mei.expire("1h", id=mei.facts()[0].id)
    mei.add("I like rowing", ttl="1h")
    mei.add("I like rowing")
    clock.advance(days=8)
    dry, done = memory.sweep(dry_run=True), memory.sweep()
    assert (dry.facts, done.facts) == (1, 1)
    assert dry.messages == done.messages == (1 if ending == "fact" else 2)


def rewrites(file):
    """SQLite raises a file's schema version by one at each VACUUM."""
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute("PRAGMA schema_version").fetchone()[0]


def test_an_erasure_that_deletes_nothing_rewrites_nothing(opened, file):
    memory = opened(file)
    mei, gone = memory.user("mei"), memory.user("gone")
    mei.add("Hello", session="a")
    mei.context("Anybody there?", session="a")
    gone.add("Bye")
    gone.erase()
    before = rewrites(file)
    assert mei.erase(session="b").counts == gone.erase().counts == {}
    assert mei.erase(containing="zebra").messages == memory.user("mei", namespace="empty").erase().messages == 0
    memory.sweep()
    assert rewrites(file) == before
    assert (mei.erase(session="a").scrub, rewrites(file)) == ("done", before + 1)


def test_erasures_in_a_row_share_one_rewrite(opened, file):
    memory, chance = opened(file, embedder=None), random.Random(1)
    for _ in range(60):  # enough that the rest after a rewrite far outlasts this test
        picture = "data:image/png;base64," + chance.randbytes(250_000).hex()
        memory.user("big").add(user([{"type": "image_url", "image_url": {"url": picture}}]))
    for number in range(6):
        memory.user(number).add(f"Wisteria Lane {number}")
    before = rewrites(file)
    receipts = [memory.user(number).erase() for number in range(6)]
    assert [receipt.scrub for receipt in receipts] == ["done"] + ["pending"] * 5
    assert ("shares the next rewrite" in receipts[1].notes[0], rewrites(file)) == (True, before + 1)
    assert (memory.flush().pending, rewrites(file)) == (0, before + 2)
    assert not on_disk(file.parent, "Wisteria")


EVERYTHING = {"user": "mei", "everything": True}


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("memory/erase", EVERYTHING, {"X-Bethink-User": "ivo"}),
        ("memory/add", {"user": "mei", "messages": "Hi"}, {"X-Bethink-User": "ivo"}),
        ("memory/export", {"user": "mei"}, {"X-Bethink-User": "ivo"}),
        ("memory/erase", EVERYTHING | {"namespace": "a"}, {"X-Bethink-Namespace": "b"}),
        ("memory/erase", EVERYTHING | {"namespace": ""}, {}),
        ("memory/reset", {"user": "mei"}, {"X-Bethink-Namespace": ""}),
        ("memory/erase", {"user": "mei", "session": "s"}, {"X-Bethink-Session": "t"}),
        ("memory/erase", EVERYTHING, {"X-Bethink-Session": "t"}),
        ("memory/reset", {"user": "mei"}, {"X-Bethink-Session": "t"}),
        ("memory/erase", EVERYTHING | {"timezone": "UTC"}, {"X-Bethink-Timezone": "Asia/Shanghai"}),
        ("memory/erase", EVERYTHING | {"tenant": "other"}, {}),
        ("memory/erase?user=ivo", EVERYTHING, {}),
        ("memory/erase?dry_run=true", EVERYTHING, {}),
        ("memory/import?user=ivo&user=mei", [user("Hi")], {}),
        ("memory/import?user=ivo", [user("Hi")], {"X-Bethink-User": "mei"}),
        ("tenant/erase", {"tenant": "default"}, {"X-Bethink-User": "ivo"}),
        ("tenant/erase", {"tenant": "default"}, {"X-Bethink-Namespace": "a"}),
    ],
)
def test_a_request_that_names_two_things_is_refused(serve, path, body, headers):
    server = serve()
    for name in ("mei", "ivo"):
        server.call("add", user=name, messages="Keep me.", namespace="a", session="s")
    assert server.post(f"/v1/{path}", body, headers=headers).json()["error"]["code"] == "invalid_request"
    assert server.sessions("mei") == server.sessions("ivo") == [["Keep me."]]


def test_a_name_may_be_given_twice_only_if_it_is_the_same(serve):
    server = serve()
    server.call("add", headers={"X-Bethink-Session": "s"}, messages="Keep me.", namespace="a")
    twice = [("Authorization", f"Bearer {server.secret}"), ("X-Bethink-User", "mei"), ("X-Bethink-User", "ivo")]
    assert server.http.post("/v1/memory/erase", json={"everything": True}, headers=twice).status_code == 400
    assert server.post("/v1/memory/erase", content='{"user":"ivo","user":"mei","everything":true}').status_code == 400
    server.call("erase", None, 403, {"X-Bethink-Tenant": "other"}, everything=True)
    same = {"X-Bethink-User": "mei", "X-Bethink-Namespace": "a/", "X-Bethink-Session": "s"}
    assert server.call("erase", headers=same, namespace="a", session="s")["counts"]["messages"] == 1
