"""The files of chat clients and coding agents."""

import gzip
import json
import zipfile
from datetime import UTC, datetime

import pytest

from bethink.errors import InputError
from bethink.transfer.parsing.items import Bad
from bethink.transfer.parsing.limits import Limits
from bethink.transfer.reader import read

from .test_import_formats import ids, lines, messages, talk, texts, tree, zipped


def load(tmp_path, data, name="chat.jsonl", **options):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return list(read(tmp_path / name, **options))


def said(items):
    return [(message["role"], message["content"]) for message in messages(items)]


def problems(items):
    return [f"{item.position} {item.reason}" for item in items if isinstance(item, Bad)]


def webui_chat(id="c1", **more):
    reply = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Weighing it."}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Try sorrel."}]},
    ]
    nodes = [
        {"id": "a", "parentId": None, "role": "user", "content": "I live in Ghent.", "timestamp": 1772445900},
        {"id": "b", "parentId": "a", "role": "assistant", "content": "", "output": reply, "timestamp": 1772445905},
        {"id": "c", "parentId": "a", "role": "assistant", "content": "Try kale.", "timestamp": 1772445990},
    ]
    history = {"currentId": "b", "messages": {node["id"]: node for node in nodes}}
    return {"id": id, "title": "Herbs", "chat": {"history": history, "messages": nodes[:1]}, **more}


def test_open_webui_gives_the_branch_that_was_on_the_screen(tmp_path):
    chat = webui_chat(meta={"tags": ["garden"]})
    items = load(tmp_path, json.dumps([chat]), "chats.json")
    assert said(items) == [("user", "I live in Ghent."), ("assistant", "Try sorrel.")]
    reply = items[0].messages[1]
    assert (items[0].session, reply["at"]) == ("c1", datetime(2026, 3, 2, 10, 5, 5, tzinfo=UTC))
    assert reply["metadata"] == {"source_id": "b", "title": "Herbs", "tags": ["garden"]}
    assert said(load(tmp_path, json.dumps([chat["chat"]]), "older.json")) == said(items)
    assert texts(load(tmp_path, json.dumps([{"chat": {"messages": talk("hi", "hello")}}]))) == ["hi", "hello"]
    del chat["chat"]["history"]["currentId"]
    assert texts(load(tmp_path, json.dumps(chat), format="open-webui"))[1] == "Try kale."
    # Other programs have a field of that name too.
    assert texts(load(tmp_path, lines({"chat": {"id": 7}, "role": "user", "content": "hi"}))) == ["hi"]


def test_open_webui_accounts_are_told_apart_only_where_there_are_several(memory, tmp_path):
    file = tmp_path / "chats.json"
    file.write_text(json.dumps([webui_chat(id, user_id="acct-1") for id in "ab"]))
    assert memory.user("mei").import_file(file).stored == 4
    file.write_text(json.dumps([webui_chat("x", user_id="acct-1"), webui_chat("y", user_id="acct-2")]))
    with pytest.raises(InputError, match="'acct-1', 'acct-2' and none of 'bo'"):
        memory.user("bo").import_file(file)
    assert memory.user("bo").import_file(file, source_user="acct-2").others == {"acct-1": 2}
    assert [message.session for message in memory.user("bo").messages()] == ["y", "y"]


def entry(uuid, parent, kind, content=None, reply=None, **more):
    line = {"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "timestamp": "2026-03-02T10:05:00Z"}
    message = {"message": {"role": kind, "content": content, "id": reply}} if content is not None else {}
    return line | message | more


def use(id):
    return [{"type": "tool_use", "id": id, "name": "Read", "input": {"path": f"{id}.py"}}]


def result(id, content):
    return [{"type": "tool_result", "tool_use_id": id, "content": content}]


SESSION = [
    {"type": "something-new", "sessionId": "s1"},
    {"type": "queue-operation", "operation": "enqueue", "sessionId": "s1", "content": "Split the parser"},
    {"type": "summary", "summary": "Parser work", "leafUuid": "a3"},
    {"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"},
    entry("m", None, "user", "Caveat: a local command ran.", isMeta=True),
    entry("c", "m", "user", "<command-name>/clear</command-name><command-args></command-args>"),
    entry("o", "c", "user", "<local-command-stdout>done</local-command-stdout>"),
    entry("u1", "o", "user", "Split the parser", cwd="/src/app"),
    entry("t", "u1", "assistant", [{"type": "thinking", "thinking": "Hmm."}], "r1"),
    entry("a1", "t", "assistant", [{"type": "text", "text": "Reading both."}], "r1"),
    entry("k1", "a1", "assistant", use("one"), "r1"),
    entry("k2", "k1", "assistant", use("two"), "r1"),
    entry("x1", "k1", "user", result("one", "def lex(): ...")),
    entry("x2", "k2", "user", result("two", [{"type": "text", "text": "def parse(): ..."}, {"type": "image"}])),
    entry("side", None, "user", "You are a subagent. My name is Scout.", isSidechain=True),
    entry("q", "x2", "attachment", attachment={"type": "queued_command", "prompt": "Keep the names"}),
    entry("p", "q", "attachment", attachment={"type": "queued_command", "prompt": "Hi", "origin": {"kind": "peer"}}),
    entry("a2", "p", "assistant", "Split.", "r2"),
    entry("old", "a2", "user", "Use tabs"),
    entry("old2", "old", "assistant", "Tabs it is.", "r3"),
    entry("hook", "a2", "system"),
    entry("u2", "hook", "user", [{"type": "text", "text": "Use spaces"}]),
    entry("err", "u2", "assistant", "API Error: 529", isApiErrorMessage=True),
    entry("cut", None, "system", subtype="compact_boundary", logicalParentUuid="err"),
    entry("sum", "cut", "user", "This session is being continued.", isCompactSummary=True),
    entry("u3", "sum", "user", "<command-name>/review</command-name>\n<command-args>the lexer</command-args>"),
    entry("a3", "u3", "assistant", "It reads well.", "r4"),
    entry("stop", "a3", "user", [{"type": "text", "text": "[Request interrupted by user]"}]),
]


def test_claude_code_gives_what_was_typed_answered_and_run(tmp_path):
    items = load(tmp_path, lines(*SESSION))
    assert said(items) == [
        ("user", "Split the parser"),
        ("assistant", "Reading both."),
        ("tool", "def lex(): ..."),
        ("tool", "def parse(): ..."),
        ("user", "Keep the names"),
        ("assistant", "Split."),
        ("user", "Use spaces"),
        ("user", "/review the lexer"),
        ("assistant", "It reads well."),
    ]
    (chat,) = items
    asked, calling, first, second, *_ = chat.messages
    assert [call["id"] for call in calling["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert (chat.session, asked["at"]) == ("s1", datetime(2026, 3, 2, 10, 5, tzinfo=UTC))
    assert asked["metadata"] == {"source_id": "u1", "title": "Parser work", "cwd": "/src/app"}
    assert ids(load(tmp_path, lines(*SESSION[:18]))) == ids(items)[:6]


def test_claude_code_sessions_may_be_joined_damaged_or_unlinked(tmp_path):
    other = [entry(text, None, "user", text, sessionId="s2") for text in ("first", "second")]
    undated = entry("bad", None, "user", "third", sessionId="s2", timestamp="soon")
    items = load(tmp_path, '{"type": "cut sh\n' + lines(*SESSION, *other, undated) + '{"type": "us')
    assert [(item.session, len(item.messages)) for item in items if not isinstance(item, Bad)] == [("s1", 9), ("s2", 2)]
    assert [problem.split()[1] for problem in problems(items)] == ["32", "1", "33"]
    edited = [entry("a", None, "user", "tabs"), entry("b", "a", "assistant", "ok"), entry("c", None, "user", "spaces")]
    assert texts(load(tmp_path, lines(*edited))) == ["spaces"]
    cut = load(tmp_path, gzip.compress(lines(*SESSION).encode())[:-12], "s.jsonl.gz")
    assert "Split the parser" in texts(cut) and "cut short" in problems(cut)[-1]
    many = [entry(str(n), str(n - 1), "user", "word " * 20) for n in range(50)]
    with pytest.raises(InputError, match=r"the session at line 1 .*record_chars"):
        load(tmp_path, lines(*many), limits=Limits(record_chars=2000))


def turn(name, text, date="March 2, 2026 10:06pm", **more):
    return {"name": name, "is_user": name == "Wren", "send_date": date, "mes": text, **more}


STORY = [
    {"user_name": "unused", "character_name": "unused", "chat_metadata": {}},
    turn("Oda", "Oda lights the lamp.", swipe_id=1, swipes=["Oda sleeps.", "Oda lights the lamp."]),
    turn("Wren", "My name is Wren. I live in Lisbon.", "2026-3-2 @22h 7m 5s 12ms", is_system=True),
    turn("Oda", "A long way, then.", 1772489400000, is_system=True),
    turn("SillyTavern System", "Type /help.", is_system=True, extra={"type": "generic"}),
    turn("Bram", {"message": "Bram nods."}, "2026-03-02T22:11:00.000Z"),
]


def test_sillytavern_gives_the_chosen_swipes_with_their_speakers_and_times(tmp_path):
    (chat,) = load(tmp_path, lines(*STORY))
    assert [(one["role"], one["name"], one["content"], one["at"].isoformat()) for one in messages([chat])] == [
        ("assistant", "Oda", "Oda lights the lamp.", "2026-03-02T22:06:00"),
        ("user", "Wren", "My name is Wren. I live in Lisbon.", "2026-03-02T22:07:05.012000"),
        ("assistant", "Oda", "A long way, then.", "2026-03-02T22:10:00+00:00"),
        ("assistant", "Bram", "Bram nods.", "2026-03-02T22:11:00+00:00"),
    ]
    assert chat.session.startswith("Oda-")
    assert ids(load(tmp_path, lines(*STORY[1:4]))) == ids([chat])[:3]
    items = load(tmp_path, lines(*STORY, STORY[0], turn("Ivo", "Hello."), turn("Ivo", "?", "dusk"), {"mes": "Who?"}))
    assert [item.session[:3] for item in items if not isinstance(item, Bad)] == ["Oda", "Ivo"]
    assert "line 9 cannot read the time 'dusk'" in problems(items)[0] and "is_user" in problems(items)[1]


WECHAT = """localId,TalkerId,Type,IsSender,CreateTime,StrContent,Remark
1,4,1,1,1772445900,我住在苏州,我
2,4,1,0,1772445960,我住在成都,小杜
3,4,3,0,1772445970,<msg><img/></msg>,小杜
4,4,1,,1772445980,谁说的,
5,4,n/a,1,1772445990,什么类型,
"""


def test_what_a_contact_or_a_persona_says_is_no_fact_about_the_user(memory, tmp_path):
    def cities(name, data, **options):
        (tmp_path / name).write_text(data, encoding="utf-8")
        done = (scope := memory.user(name)).import_file(tmp_path / name, **options)
        return done.stored, done.bad, {fact.subject: fact.value for fact in scope.facts() if fact.slot == "city"}

    assert cities("full.csv", WECHAT) == (2, 2, {"user": "苏州", "小杜": "成都"})
    bare = "IsSender,CreateTime,StrContent\n0,1772445900,我住在成都\n1,1772445960,我住在苏州\n"
    assert cities("bare.csv", bare) == (2, 0, {"user": "苏州", "contact": "成都"})
    assert cities("bot.csv", bare, roles={"0": "assistant"}) == (2, 0, {"user": "苏州"})
    assert cities("shop.csv", bare, roles={"1": "assistant", "0": "user"}) == (2, 0, {"user": "成都"})
    assert cities("story.jsonl", lines(*STORY)) == (4, 0, {"Wren": "Lisbon"})
    assert memory.user("full.csv").messages()[0].at == datetime(2026, 3, 2, 10, 5, tzinfo=UTC)


def test_a_message_may_have_its_text_under_message(tmp_path):
    chat = {"id": "x", "messages": [{"id": "1", "role": "User", "message": "Pack a flask"}]}
    assert said(load(tmp_path, json.dumps(chat), "chat.json")) == [("user", "Pack a flask")]


def test_hermes_tool_calls_and_results_are_paired(tmp_path):
    def tagged(tag, *values):
        return "\n".join(f"<{tag}>\n{value}\n</{tag}>" for value in values)

    calls = tagged("tool_call", '{"name": "tide", "arguments": {"port": "Oban"}}', "{'name': 'wind'}")
    results = tagged("tool_response", '{"tool_call_id": "c1", "name": "tide", "content": {"high": "06:10"}}', "calm")
    thought = "<think>Maybe <tool_call>{}</tool_call></think>"
    turns = [("human", "Can we sail?"), ("gpt", f"{thought}Checking.\n{calls}"), ("tool", results), ("gpt", "Yes.")]
    items = load(tmp_path, lines({"conversations": [{"from": who, "value": text} for who, text in turns]}))
    _, calling, first, second, _ = messages(items)
    assert not problems(items) and calling["content"] == f"{thought}Checking."
    assert calling["tool_calls"][0]["function"] == {"name": "tide", "arguments": '{"port": "Oban"}'}
    assert [call["id"] for call in calling["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert (first["content"], second["content"]) == ('{"high": "06:10"}', "calm")


def test_the_conversations_are_found_in_a_zip_within_a_zip(tmp_path):
    def outer(members):
        with zipfile.ZipFile(tmp_path / "portal.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return tmp_path / "portal.zip"

    chats = zipped(tmp_path / "a.zip", {"conversations.json": [tree("one")], "user.json": {}}).read_bytes()
    uploads = zipped(tmp_path / "b.zip", {"upload.json": talk("not a chat of mine")}).read_bytes()
    expected = ids(read(tmp_path / "a.zip"))
    portal = {
        "Billing/invoices.csv": "date,amount",
        "Activity/Conversations_1-chatgpt-0001.zip": chats,
        "Activity/Conversations_1-chatgpt-0002.zip": uploads,
        "Activity/Files_1.zip": "never opened",
    }
    assert ids(read(outer(portal))) == ids(read(outer({"export.zip": chats}))) == expected != []
    for members, limits, cause in [
        ({"export.zip": chats}, Limits(inflated_bytes=50), "inflated_bytes"),
        ({"a.zip": chats, "b.zip": chats}, Limits(inner_zips=1), "inner_zips"),
        ({"export.zip": chats[:-30]}, Limits(), "export.zip is a damaged"),
        ({"deeper.zip": outer({"export.zip": chats}).read_bytes()}, Limits(), "holds no JSON"),
    ]:
        with pytest.raises(InputError, match=cause):
            next(read(outer(members), limits=limits))
