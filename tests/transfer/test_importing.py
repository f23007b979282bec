import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from talk import assistant, chatter, contents, user

from bethink import InputError
from bethink.text.terms import stream
from bethink.transfer import importer


@pytest.fixture
def saved(tmp_path):
    def save(value, name="in.json"):
        path = tmp_path / name
        path.write_text(value if isinstance(value, str) else json.dumps(value), "utf-8")
        return path

    return save


def chats(count):
    return [{"session": f"s{n}", "messages": [user(chatter(n)), assistant(f"好的 {n}")]} for n in range(count)]


MEMORIES = [
    {"id": "a1", "memory": "I live in Porto", "user_id": "ana", "created_at": "2025-02-03T10:00:00Z"},
    {"id": "b1", "memory": "I live in Ghent", "user_id": "bo"},
    {"id": "c1", "memory": "Plays the oboe"},
]


def test_messages_are_masked_searchable_at_once_and_stored_once(memory, mei, saved):
    path = saved([user("我住在北京"), assistant("好的"), user("my card is 4111 1111 1111 1111")])
    seen = []
    assert mei.import_file(path, progress=seen.append).stored == 3
    assert seen[-1] == 1
    assert "北京" in mei.recall("北京").text
    assert contents(mei)[2] == "my card is [card ending 1111]"
    again = mei.import_file(path)
    assert (again.stored, again.duplicates) == (0, 3)
    memory.flush()
    assert (mei.stats().vectors, [fact.value for fact in mei.facts()]) == (3, ["北京"])


def test_bad_records_and_bad_messages_are_reported_and_the_rest_go_in(opened, file, saved):
    mei = opened(file, settings={"max_message_bytes": 200}).user("mei")
    lines = [json.dumps({"messages": [user("one"), user("x " * 200), user("two")]}), "{oops", json.dumps(chats(1)[0])]
    done = mei.import_file(saved("\n".join(lines), "in.jsonl"))
    assert (done.stored, done.bad) == (4, 2)
    assert sorted(problem.position for problem in done.problems) == ["line 1, message 2", "line 2"]


def test_another_persons_records_are_never_pooled(memory, saved):
    path, ana = saved({"results": MEMORIES}), memory.user("ana")
    done = ana.import_file(path)
    assert (done.stored, done.others) == (2, {"bo": 1})
    (home,) = [fact for fact in ana.facts() if fact.value == "Porto"]
    assert (home.source, home.since.isoformat()) == ("user", "2025-02-03T10:00:00+00:00")
    assert "Ghent" not in str(ana.facts(status="all"))
    named = saved({"results": MEMORIES[:2]}, "named.json")
    with pytest.raises(InputError, match="'ana', 'bo' and none of 'cy'"):
        memory.user("cy").import_file(named)
    assert memory.user("cy").import_file(named, source_user="bo").others == {"ana": 1}
    assert [fact.value for fact in memory.user("cy").facts()] == ["Ghent"]
    assert memory.import_file(path, tenant="t", user="rest").users == {"ana": 1, "bo": 1, "rest": 1}
    assert memory.users() == ["ana", "cy"]


def test_what_was_erased_stays_erased_unless_it_is_revived(mei, saved):
    path = saved(chats(3))
    mei.import_file(path)
    mei.erase(session="s1")
    done = mei.import_file(path)
    assert (done.stored, done.erased, done.duplicates) == (0, 2, 4)
    assert mei.import_file(path, revive=True).stored == 2


def test_a_private_scope_imports_nothing(memory, saved):
    with pytest.raises(InputError, match="private"):
        memory.user("mei", private=True).import_file(saved(chats(1)))
    assert memory.users() == []


def test_an_interrupted_import_resumes(plain, store, saved, monkeypatch):
    monkeypatch.setattr(importer, "_MESSAGES", 100)
    conversations = chats(900)
    path = saved("\n".join(map(json.dumps, conversations)), "in.jsonl")

    def interrupt(fraction):
        if fraction > 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        plain.import_file(path, progress=interrupt, parallel=False)
    done = plain.import_file(path, parallel=False)
    assert done.stored and done.duplicates
    assert contents(plain) == [message["content"] for chat in conversations for message in chat["messages"]]


def test_the_parallel_keyword_is_accepted_and_changes_nothing(opened, file, saved, monkeypatch):
    monkeypatch.setattr(importer, "_MESSAGES", 10)
    memory, path = opened(file, settings={"mask_patterns": {"reply": "好的"}}), saved(chats(60))
    one, two = memory.user("one"), memory.user("two")
    one.import_file(path, parallel=False)
    two.import_file(path, parallel=True)
    assert contents(one) == contents(two)
    assert contents(two)[-1] == "[reply] 59"
    assert one.recall("lantern").text == two.recall("lantern").text != ""


def test_a_flood_of_blank_lines_is_refused(plain, tmp_path):
    for name, start in (("a.jsonl.gz", json.dumps(user("hi"))), ("a.csv.gz", "role,content\nuser,hi")):
        (path := tmp_path / name).write_bytes(gzip.compress(start.encode() + b"\n" * 3_000_000))
        with pytest.raises(InputError, match="blank_lines"):
            plain.import_file(path)


def test_a_flood_of_bad_records_is_refused_and_what_came_before_is_kept(plain, saved):
    with pytest.raises(InputError, match=r"bad_records.*The 1 messages before"):
        plain.import_file(saved("role,content\nuser,hi\n" + "x\n" * 200_000, "in.csv"))
    assert contents(plain) == ["hi"]


def test_the_store_is_not_read_as_an_export(plain, file):
    with pytest.raises(InputError, match="store itself"):
        plain.import_file(file)


@given(st.text(st.sampled_from("aZ09-_./@'+#,;:!?\n *") | st.characters(max_codepoint=127)))
def test_ascii_text_has_the_terms_that_it_would_have_among_other_scripts(text):
    assert stream(text) == stream(f"{text} §")
