"""An import reads a person or a time rightly, or stops and names the field."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from mock_api import refusal
from talk import contents

from bethink import AsyncMemory, InputError


@pytest.fixture
def saved(tmp_path):
    def save(data, encoding="utf-8"):
        if not isinstance(data, str):
            data = "".join(json.dumps(record) + "\n" for record in data)
        (tmp_path / "log").write_bytes(data.encode(encoding))
        return tmp_path / "log"

    return save


def said(scope):
    return [(message.role, message.body["content"]) for message in scope.messages()]


def values(scope):
    return [fact.value for fact in scope.facts()]


def two_people(naming, *, wrapped=False):
    turns = {"mei": {"role": "user", "content": "I live in Oslo"}, "bo": {"role": "user", "content": "I live in Cork"}}
    return [naming(name) | ({"messages": [turn]} if wrapped else turn) for name, turn in turns.items()]


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("field", ["userId", "customer_id", "User ID", "用户ID"])
def test_a_usual_name_for_the_user_is_used(plain, saved, field, wrapped):
    done = plain.import_file(saved(two_people(lambda name: {field: name}, wrapped=wrapped)))
    assert (done.others, values(plain)) == ({"bo": 1}, ["Oslo"])


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("field", ["patientRef", "uid", "会员编号", "metadata.user_id", "account.email", "sender_id"])
def test_a_field_that_may_name_the_user_must_be_chosen(plain, saved, field, wrapped):
    outer, _, inner = field.partition(".")
    path = saved(two_people(lambda name: {outer: {inner: name} if inner else name}, wrapped=wrapped))
    with pytest.raises(InputError, match=f"--column 'user={field}'"):
        plain.import_file(path)
    assert contents(plain) == []
    assert plain.import_file(path, columns={"user": None}, dry_run=True).stored == 2
    assert plain.import_file(path, columns={"user": field}).others == {"bo": 1}
    assert values(plain) == ["Oslo"]


def test_fields_that_name_nobody_are_left_alone(plain, saved):
    record = {"role": "user", "content": "hi", "user_agent": "curl", "response_time": 812}
    plain.import_file(saved([record | {"metadata": {"due": "2026-05-01"}}]))
    assert plain.messages()[0].metadata == {"user_agent": "curl", "response_time": 812, "due": "2026-05-01"}


def test_a_row_with_no_user_follows_its_conversation(plain, saved):
    path = saved("session,user_id,role,text\na,bo,user,one\nb,mei,user,two\na,,bot,three\nb,,bot,four\n")
    assert plain.import_file(path).others == {"bo": 2}
    assert contents(plain) == ["two", "four"]


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    ("column", "person", "bot"),
    [("type", "human", "ai"), ("is_bot", "FALSE", "TRUE"), ("fromCustomer", 1, 0), ("是否机器人", "否", "是")],
)
def test_the_speaker_is_read_from_a_type_or_a_flag(plain, saved, column, person, bot, as_json):
    rows = [(person, "I live in Oslo"), (bot, "I live in Cork")]
    table = f"user_id,{column},text\n" + "".join(f"mei,{who},{text}\n" for who, text in rows)
    plain.import_file(
        saved([{"user_id": "mei", column: who, "text": text} for who, text in rows] if as_json else table)
    )
    assert ([role for role, _ in said(plain)], values(plain)) == (["user", "assistant"], ["Oslo"])


@pytest.mark.parametrize(
    ("column", "person", "bot"),
    [("direction", "in", "out"), ("消息方向", "收", "发"), ("sender_type", "customer", "staff"), ("x", "me", "bot")],
)
def test_a_speaker_that_is_unclear_must_be_explained(plain, saved, column, person, bot):
    path = saved(f"user_id,{column},text\nmei,{person},I live in Oslo\nmei,{bot},I live in Cork\n")
    with pytest.raises(InputError, match=f"'{column}'.*--role"):
        plain.import_file(path)
    assert contents(plain) == []
    plain.import_file(path, columns={"role": column}, roles={person: "user", bot: "assistant"})
    assert ([role for role, _ in said(plain)], values(plain)) == (["user", "assistant"], ["Oslo"])


GERMAN = "Kunde;Wer;Nachricht;Datum\nmei;K;Hallo;2026-03-02 09:15\nmei;B;Guten Tag;2026-03-02 09:16\nbo;K;Moin;\n"
COLUMNS = {"user": "Kunde", "role": "Wer", "content": "Nachricht", "time": "Datum"}


def test_any_names_can_be_mapped_through_each_interface(run, saved, file):
    path = saved(GERMAN)
    assert "Kunde, Wer, Nachricht, Datum" in run("import", path, code=2)
    options = [f"--column={kind}={name}" for kind, name in COLUMNS.items()] + ["--role=K=user", "--role=B=assistant"]
    assert run("import", path, *options, "--json")["users"] == {"mei": 2, "bo": 1}
    assert "must be a pair" in run("import", path, "--column", "Kunde", code=2)

    async def imported():
        async with AsyncMemory(file.with_name("other.db"), embedder=None) as memory:
            return await memory.import_file(path, columns=COLUMNS, roles={"K": "user", "B": "assistant"})

    assert asyncio.run(imported()).users == {"mei": 2, "bo": 1}


@pytest.mark.parametrize("data", ["role,text,buyer\nuser,hi,bo\n", two_people(lambda name: {"buyer": name})])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"user": "byer"}}, "'byer'"),
        ({"columns": {"owner": "buyer"}}, "not for 'owner'"),
        ({"columns": ["buyer"]}, "must be a dict"),
        ({"roles": {"a": "boss"}}, "a role must be"),
    ],
)
def test_a_wrong_mapping_stores_nothing(plain, saved, data, options, cause):
    with pytest.raises(InputError, match=cause):
        plain.import_file(saved(data), **options)
    assert contents(plain) == []


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    ("column", "written"),
    [
        ("Timestamp (UTC)", "2026-02-17 01:15:00"),
        ("sentAtUtc", "2026-02-17 01:15:00"),
        ("时间 (GMT+2)", "2026-02-17 03:15:00"),
        ("Created Date", "2026-02-17 09:15"),
        ("createdAt", "2026-02-17T01:15:00.000Z"),
        ("timestamp_ms", "1771290900000"),
        ("time", "Tue Feb 17 2026 02:15:00 GMT+0100 (Central European Standard Time)"),
        ("time", "Tue Feb 17 2026 09:15:00 GMT+0800 (中国标准时间)"),
        ("time", "Tue Feb 17 01:15:00 +0000 2026"),
    ],
)
def test_times_are_read_under_their_usual_names(opened, file, saved, column, written, as_json):
    mei = opened(file).user("mei", timezone="Asia/Shanghai")
    record = {"role": "user", "content": "hi", column: written}
    mei.import_file(saved([record] if as_json else f"role,content,{column}\nuser,hi,{written}\n"))
    assert mei.messages()[0].at == datetime(2026, 2, 17, 1, 15, tzinfo=UTC)


@pytest.mark.parametrize(("column", "written"), [("Fecha", "2026-02-17"), ("loggedAt", 1771286400)])
def test_a_field_that_may_be_the_time_must_be_chosen(plain, saved, column, written):
    turn = {"role": "user", "content": "hi"}
    table = f"role,content,{column}\nuser,hi,{written}\n"
    for data in (table, [turn | {column: written}], [{column: written, "messages": [turn]}]):
        with pytest.raises(InputError, match=f"--column 'time={column}'"):
            plain.import_file(saved(data))
    plain.import_file(saved(data), columns={"time": column})
    assert [message.at for message in plain.messages()] == [datetime(2026, 2, 17, tzinfo=UTC)]


def test_a_short_year_is_not_taken_for_a_day(plain, saved):
    path = saved("时间,角色,内容\n25-11-04 08:00,客户,你好\n")
    with pytest.raises(InputError, match=r"2004-11-25 or 2025-11-04.*--year-first"):
        plain.import_file(path)
    plain.import_file(path, year_first=True)
    assert plain.messages()[0].at == datetime(2025, 11, 4, 8, tzinfo=UTC)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["角色\t内容\r\n客户\t你好\r\n", '{"role": "user", "content": "你好"}\n'])
def test_a_byte_order_mark_names_the_encoding(plain, saved, text, encoding):
    plain.import_file(saved("\ufeff" + text, encoding))
    assert contents(plain) == ["你好"]


def test_mem0_says_who_spoke_and_when_a_memory_ends(plain, saved, clock):
    today = clock().astimezone(UTC).date().isoformat()
    memories = [
        {"memory": "My name is Juno", "role": "assistant"},
        {"memory": "Lives in Cork", "attributed_to": "assistant"},
        {"memory": "Lives in Oslo", "attributed_to": "user", "expiration_date": today},
        {"memory": "Works at Initech", "role": "user", "expiration_date": "2020-01-01"},
    ]
    path = saved([{"results": [memory | {"user_id": "mei", "metadata": None} for memory in memories]}])
    done = plain.import_file(path)
    assert (done.stored, done.expired, values(plain)) == (3, 1, ["Oslo"])
    assert said(plain) == [("assistant", "My name is Juno"), ("assistant", "Lives in Cork")]
    clock.advance(hours=24)
    assert values(plain) == []


@pytest.mark.parametrize(("leaf", "city"), [(None, "Cork"), ("b", "Oslo")])
def test_claude_gives_only_the_live_branch(plain, saved, leaf, city):
    root = "00000000-0000-4000-8000-000000000000"
    turns = [("a", root, "I live in Oslo"), ("b", "a", "Noted"), ("c", root, "I live in Cork"), ("d", "c", "Noted")]
    listed = [
        {
            "uuid": key,
            "parent_message_uuid": parent,
            "sender": "assistant" if text == "Noted" else "human",
            "text": text,
            "created_at": f"2026-01-05T10:0{minute}:00Z",
        }
        for minute, (key, parent, text) in enumerate(turns)
    ]
    done = plain.import_file(saved([{"uuid": "u", "current_leaf_message_uuid": leaf, "chat_messages": listed}]))
    assert (done.bad, contents(plain)) == (0, [f"I live in {city}", "Noted"])


def test_the_command_fails_if_its_jobs_did(run, saved, api, monkeypatch):
    api.answer = lambda request: refusal(400, "no such model")
    monkeypatch.setenv("BETHINK_EMBEDDER", "small")
    monkeypatch.setenv("BETHINK_EMBEDDER_URL", api.url)
    printed = run("import", saved("role,text\nuser,hi\n"), code=1)
    assert "Stored 1" in printed
    assert "no such model" in printed
