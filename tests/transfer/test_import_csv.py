from datetime import datetime

import pytest

from bethink.errors import InputError
from bethink.transfer.parsing.items import Bad, ImportedChat
from bethink.transfer.parsing.limits import Limits
from bethink.transfer.reader import read


@pytest.fixture
def load(tmp_path):
    def load(text, saved_as="utf-8", **options):
        (tmp_path / "log.csv").write_bytes(text.encode(saved_as))
        return list(read(tmp_path / "log.csv", **options))

    return load


def messages(items):
    return [message for item in items if isinstance(item, ImportedChat) for message in item.messages]


def dated(*values):
    return "role,content,time\n" + "".join(f'user,hi,"{value}"\n' for value in values)


@pytest.mark.parametrize(
    "text",
    [
        'role,content\nuser,"a,\nb"\nassistant,c\n',
        '\ufeffMessage;Speaker\r\n"a,\r\nb";Customer\r\nc;Agent:',
        'sep=;\nChat log;\n\n角色;内容\n客户;"a,\nb"\n;\n角色;内容\n客服;c\n',
        'Export, January\nSender Type\tMessage_Text\nhuman\t"a,\nb"\nbot\tc\n',
    ],
)
def test_layouts_give_the_same_messages_and_ids(load, text):
    found = messages(load(text))
    assert [(m["role"], m["content"]) for m in found] == [("user", "a,\nb"), ("assistant", "c")]
    assert found == messages(load('role,content\nuser,"a,\nb"\nassistant,c\n'))


def test_columns(load):
    first, second = load("ID,会话ID,user_id,speaker,text,Channel\n1,s,ann,Bo,hi,web\n2,t,12.0,bot,yes,\n")
    assert (first.position, first.session, first.user) == ("line 2", "s", "ann")
    assert (first.messages[0]["role"], first.messages[0]["name"]) == ("user", "Bo")
    assert first.messages[0]["metadata"] == {"source_id": "1", "Channel": "web"}
    assert second.user == "12"
    assert second.messages[0].keys() == {"role", "content", "id", "metadata"}


def test_repeats_stay_when_sessions_interleave(load):
    found = messages(load("session,role,content,date\n" + "a,user,继续,2025-01-02\nb,user,继续,\n" * 3))
    assert len({message["id"] for message in found}) == 6


def test_bad_rows_are_reported_by_their_first_line(load):
    items = load('role,text,time\nuser,"a\nb",\nuser,c,soon\nuser,d,,e\n,f,\nuser,,\nuser,g\nuser,"h\ni')
    assert [message["content"] for message in messages(items)] == ["a\nb", "g"]
    assert [item.position for item in items if isinstance(item, Bad)] == [f"line {n}" for n in (4, 5, 6, 7, 9)]


def test_long_fields(load):
    text = 'role,content\nuser,"' + "line\n" * 60_000 + '."\n'
    assert len(messages(load(text))[0]["content"]) == 300_001
    with pytest.raises(InputError, match="record_chars"):
        load(text, limits=Limits(record_chars=10_000))


@pytest.mark.parametrize("encoding", ["gb18030", "gbk"])
def test_other_encodings_are_named(load, encoding):
    text = "角色,内容\n客户,你好\n"
    assert messages(load(text, encoding, encoding=encoding))[0]["content"] == "你好"
    with pytest.raises(InputError, match="--encoding"):
        load(text, encoding)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2025-01-02T15:04:00+08:00", "2025-01-02T15:04+08:00"),
        ("2025-01-02 15:04:00 UTC", "2025-01-02T15:04Z"),
        ("1735830240", "2025-01-02T15:04Z"),
        ("1735830240000", "2025-01-02T15:04Z"),
        ("45659.62777778", "2025-01-02T15:04"),
        ("20250102", "2025-01-02"),
        ("20250102150400", "2025-01-02T15:04"),
        ("2025/1/2 15:04", "2025-01-02T15:04"),
        ("2025年1月2日 15:04", "2025-01-02T15:04"),
        ("2025年1月2日 下午3点04分", "2025-01-02T15:04"),
        ("1/13/25 12:04 AM", "2025-01-13T00:04"),
        ("13.01.2025 15:04", "2025-01-13T15:04"),
        ("2-Jan-25", "2025-01-02"),
        ("Thursday, January 2nd, 2025 at 3:04 p.m.", "2025-01-02T15:04"),
        ("Thu, 02 Jan 2025 15:04:00 -0500", "2025-01-02T15:04-05:00"),
    ],
)
def test_times(load, written, meant):
    assert messages(load(dated(written)))[0]["at"] == datetime.fromisoformat(meant)


@pytest.mark.parametrize("written", ["15:04", "12", "1.74E+12", "2025-02-30", "1/13/2025 9:00 CST"])
def test_a_time_is_never_guessed(load, written):
    assert [type(item) for item in load(dated(written))] == [Bad]


def test_date_and_time_in_separate_columns(load):
    [message] = messages(load("date,time,role,text\n2025-01-02,3:04 PM,user,hi"))
    assert message["at"].isoformat() == "2025-01-02T15:04:00"


def test_an_ambiguous_date_is_settled_by_the_column_or_the_option(load):
    def month(*values, **options):
        return messages(load(dated("01/02/2024", *values), **options))[0]["at"].month

    assert month("13/02/2024") == month(day_first=True) == 2
    assert month("02/13/2024") == month(day_first=False) == 1
    for others in ([], ["13/02/2024", "02/13/2024"]):
        with pytest.raises(InputError, match=r"line 2: '01/02/2024'.*--day-first/--month-first"):
            month(*others)
