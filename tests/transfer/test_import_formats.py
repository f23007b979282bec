import gzip
import json
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink.errors import InputError
from bethink.ingest.validation import parse_messages
from bethink.transfer.parsing.items import Bad, ImportedChat, Native, Note
from bethink.transfer.parsing.limits import Limits
from bethink.transfer.reader import read


@pytest.fixture
def load(tmp_path):
    def load(data, name="export.json", **options):
        if not isinstance(data, str | bytes):
            data = json.dumps(data)
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read(tmp_path / name, **options))

    return load


def messages(items):
    found = [message for item in items if isinstance(item, ImportedChat) for message in item.messages]
    parse_messages(found, UTC, 10**7, str)
    return found


def texts(items):
    return [message["content"] for message in messages(items)]


def ids(items):
    return [message["id"] for message in messages(items)]


def talk(*said):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def node(parent, role, *parts, kind="text", **more):
    content = {"content_type": kind, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


def tree(session="trip", current="b", **nodes):
    nodes = nodes or {"a": node(None, "user", "Where to?"), "b": node("a", "assistant", "Lisbon")}
    return {"id": session, "title": "Trip", "create_time": 1.7e9, "mapping": nodes, "current_node": current}


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return path


def test_chatgpt_gives_what_the_person_saw_on_the_live_branch(load):
    cited = 'A \ue200entity\ue202["bird","heron",0]\ue201\ue200cite\ue202turn0\ue201.【3†source】'
    conversation = tree(
        current="g",
        root={"parent": None, "message": None},
        a=node("root", "user", "profile", metadata={"is_visually_hidden_from_conversation": True}),
        b=node("a", "user", {"asset_pointer": "file"}, "What bird?", kind="multimodal_text"),
        old=node("b", "assistant", "A stork."),
        c=node("b", "assistant", "hmm", kind="thoughts"),
        d=node("c", "assistant", "search()", recipient="web"),
        e=node("d", "tool", "results"),
        f=node("e", "assistant", ""),
        g=node("f", "assistant", cited, create_time=1_700_000_060),
    )
    [chat] = load(conversation)
    assert texts([chat]) == ["What bird?", "A heron."]
    assert (chat.session, chat.messages[0]["metadata"]["title"]) == ("trip", "Trip")
    assert [message["at"].timestamp() for message in chat.messages] == [1_700_000_000, 1_700_000_060]


@pytest.mark.parametrize("role", [None, "", "User", "narrator", 7, ["user"]])
def test_chatgpt_reports_a_message_whose_role_is_missing_or_unknown(load, role):
    chat, bad = load(tree(a=node(None, role, "Where to?"), b=node("a", "assistant", "Lisbon")))
    assert texts([chat]) == ["Lisbon"]
    assert "role" in bad.reason
    assert bad.position.endswith("node a")


def test_chatgpt_survives_cycles_and_missing_nodes(load):
    assert texts(load(tree(a=node("b", "user", "1"), b=node("a", "assistant", "2")))) == ["1", "2"]
    assert texts(load(tree(current="gone"))) == ["Where to?", "Lisbon"]
    chat, bad = load(tree(a=node(None, "user", "1"), b=node("gone", "assistant", "2")))
    assert texts([chat]) == ["2"]
    assert "missing" in bad.reason


def test_node_ids_may_recur_in_a_branched_copy(load):
    assert len(set(ids(load([tree("one"), tree("two")])))) == 4


def test_a_zip_gives_only_its_conversation_files(tmp_path):
    members = {
        "conversations-000.json": [tree("one")],
        "conversations-001.json": [tree("two"), 7],
        "upload.json": talk("not a chat of mine"),
        "__MACOSX/._conversations-000.json": 0,
    }
    fractions = []
    items = list(read(zipped(tmp_path / "export.zip", members), progress=fractions.append))
    assert [item.position for item in items] == [
        "conversations-000.json, conversation 1",
        "conversations-001.json, conversation 1",
        "conversations-001.json, record 2",
    ]
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] == 1


def test_claude_leaves_out_reasoning_and_keeps_pastes(load):
    blocks = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Fine."}]
    turns = [
        {"sender": "human", "text": "Check", "attachments": [{"file_name": "", "extracted_content": "this"}]},
        {"sender": "assistant", "text": "hmm Fine.", "content": blocks, "created_at": "2025-01-02T03:04Z"},
        {"sender": "nobody"},
    ]
    chat, bad = load([{"uuid": "u", "name": "Review", "chat_messages": turns}])
    assert texts([chat]) == ["Check\n\nthis", "Fine."]
    assert chat.messages[1]["at"] == datetime(2025, 1, 2, 3, 4, tzinfo=UTC)
    assert bad.position == "conversation 1, message 3"


def test_sharegpt_results_answer_their_calls(load):
    call = {"name": "weather", "arguments": {"city": "北京"}}
    turns = [
        ("human", "Rain?"),
        ("function_call", json.dumps([call, call])),
        ("observation", '["dry", {"mm": 2}]'),
        ("gpt", "A little."),
        ("observation", "stray"),
    ]
    chat, bad = load([{"system": "Be brief", "conversations": [{"from": f, "value": v} for f, v in turns]}])
    system, _, calling, first, second, answer = messages([chat])
    assert (system["role"], answer["role"]) == ("system", "assistant")
    assert [call["id"] for call in calling["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert first["tool_call_id"] != second["tool_call_id"]
    assert calling["tool_calls"][0]["function"]["arguments"] == '{"city": "北京"}'
    assert "no function_call" in bad.reason


TALK = talk("继续", "好", "继续", "好")


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(TALK, indent=2),
        json.dumps({"messages": TALK}),
        json.dumps([{"messages": TALK}]),
        json.dumps([TALK]),
        lines(*TALK),
        lines(*TALK).replace("\n", "\r\n\r\n"),
        "\ufeff" + lines({"messages": TALK}),
        gzip.compress(lines(*TALK).encode()),
    ],
)
def test_openai_layouts_give_the_same_messages_and_ids(load, data):
    expected = load(TALK)
    assert texts(load(data)) == ["继续", "好", "继续", "好"]
    assert ids(load(data)) == ids(expected)
    assert len(set(ids(expected))) == 4


def test_a_later_export_keeps_sessions_and_ids(load):
    before = load([talk("a", "b")])
    after = load([talk("x", "y"), talk("a", "b", "a")], "later.json")
    assert after[1].session == before[0].session != after[0].session
    assert ids(after[1:])[:2] == ids(before)


def test_conversations_that_open_alike_stay_apart(load):
    items = load([talk("hi", "hello", "a"), talk("hi", "hello", "b")])
    assert items[0].session != items[1].session
    assert len(set(ids(items))) == 6


def test_counters_are_not_trusted_across_files(load):
    def numbered(*said):
        return [{"id": 1, "messages": [turn | {"id": n} for n, turn in enumerate(talk(*said))]}]

    one, two = load(numbered("hi", "a", "ok")), load(numbered("hi", "b", "ok"))
    assert one[0].session != two[0].session
    assert not set(ids(one)) & set(ids(two))


def test_overlapping_logs_share_ids(load):
    log = [{"role": "user", "content": "ok", "session": "s", "at": 1_700_000_000 + n} for n in (0, 1, 1, 2)]
    assert len(set(ids(load(log)))) == 4
    assert ids(load(log[1:])) == ids(load(log))[1:]


def test_a_long_conversation_comes_in_parts(load):
    for data in (TALK * 600, {"messages": TALK * 600}):
        items = load(data)
        assert [len(chat.messages) for chat in items] == [1000, 1000, 400]
        assert len({chat.session for chat in items}) == 1
        assert len(set(ids(items))) == 2400


def test_mem0(load):
    memory = {"id": "1", "memory": "Likes tea", "user_id": "ann", "created_at": "2025-01-02T00:00:00Z"}
    [note] = load({"results": [memory]})
    assert note == Note("memory 1", note.id, "ann", "Likes tea", datetime(2025, 1, 2, tzinfo=UTC), {"source_id": "1"})
    assert load([memory]) == [note]
    assert load({"relations": [], "results": [memory]}) == [note]
    assert load([memory | {"memory": "Likes coffee"}])[0].id != note.id
    assert load({"results": []}) == []


def test_native_lines_are_passed_on(load):
    assert load(lines({"bethink": 1})) == [Native("line 1", {"bethink": 1})]
    _, second, bad = load(lines({"bethink": 1}, {"role": "user"}) + "{")
    assert second == Native("line 2", {"role": "user"})
    assert (type(bad), bad.position) == (Bad, "line 3")


def test_reading_goes_on_after_a_bad_line(load):
    items = load('{"secret\n' + lines(*talk("a"), {"role": "wizard", "content": "secret"}, *talk("b")))
    bad = [item for item in items if isinstance(item, Bad)]
    assert texts(items) == ["a", "b"]
    assert [item.position for item in bad] == ["line 1", "line 3"]
    assert "secret" not in str(bad)


def test_lines_are_recognised_after_a_long_first_one(load):
    assert len(load(lines(talk("a" * 200_000), talk("b")))) == 2


@pytest.mark.parametrize("ending", [b"", "秘".encode()[:2], b'" secret'])
def test_a_damaged_file_gives_what_came_before(load, ending):
    chat, bad = load(json.dumps([tree()])[:-1].encode() + b', {"title": "secret' + ending)
    assert len(chat.messages) == 2
    assert "secret" not in bad.reason


@pytest.mark.parametrize("write", [json.dumps, lambda records: lines(*records)])
def test_a_truncated_gzip_gives_what_came_before(load, write):
    *chats, bad = load(gzip.compress(write([tree(str(n)) for n in range(200)]).encode())[:-40])
    assert len(chats) > 150
    assert "cut short" in bad.reason


def test_nan_is_read_as_missing(load):
    message = {"role": "user", "content": '"NaN" ' * 20_000, "at": float("nan"), "score": float("-inf")}
    for data in ([message], lines(message, message)):
        assert messages(load(data))[0].keys() == {"role", "content", "id"}
        assert texts(load(data))[0] == message["content"]


def test_half_an_emoji_costs_nothing_else(load):
    assert texts(load([talk("a\ud83db", "\ude00 😀 \\ud83d")])) == ["a\ufffdb", "\ufffd 😀 \\ud83d"]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("Dear diary", {}, "not in a known format"),
        ({"colour": "red"}, {}, "its keys are colour"),
        ('[{"role": ', {}, "malformed or cut short"),
        (b"PK\3\4 half", {}, "incomplete zip"),
        (TALK, {"format": "claude"}, "not in the claude format"),
        (TALK, {"format": "xml"}, "format must be one of"),
        (TALK, {"encoding": "hex"}, "unknown encoding"),
        ("角色,内容".encode("gb18030"), {}, "--encoding"),
    ],
)
def test_an_unreadable_file_names_the_cause(load, data, options, cause):
    with pytest.raises(InputError, match=cause):
        load(data, **options)


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        list(read(tmp_path / "absent"))


@pytest.mark.parametrize("name", ["export.json", "export.jsonl"])
@pytest.mark.parametrize(
    ("data", "limits", "limit"),
    [
        ("[" * 500_000, Limits(), "depth"),
        (json.dumps(talk("a" * 5000)), Limits(record_chars=1000), "record_chars"),
        (json.dumps([[[]] * 500]), Limits(record_values=100), "record_values"),
        (gzip.compress(json.dumps(TALK * 100).encode()), Limits(inflated_bytes=1000), "inflated_bytes"),
    ],
    ids=["depth", "chars", "values", "gzip"],
)
def test_input_past_a_limit_is_refused(load, name, data, limits, limit):
    with pytest.raises(InputError, match=limit):
        load(data, name, limits=limits)


def test_a_zip_is_refused_before_it_inflates(tmp_path):
    with pytest.raises(InputError, match="inflated_bytes"):
        next(read(zipped(tmp_path / "a.zip", {"a.json": TALK}), limits=Limits(inflated_bytes=10)))
    with pytest.raises(InputError, match="unzip it first"):
        next(read(zipped(tmp_path / "a.zip", {"a.json": TALK}, zipfile.ZIP_BZIP2)))


def test_limits_apply_to_a_record_and_not_to_the_file(load):
    assert len(messages(load([TALK] * 500, limits=Limits(record_chars=1000, record_values=100)))) == 2000


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text('"\\[]{},u😀好\n', min_size=1, max_size=30), min_size=1, max_size=20), st.booleans())
def test_text_survives_wherever_the_file_is_cut_into_pieces(tmp_path_factory, said, escaped):
    path = tmp_path_factory.getbasetemp() / "pieces.json"
    path.write_text(json.dumps(talk(*said), ensure_ascii=escaped), "utf-8")
    assert texts(read(path, limits=Limits(record_chars=600, depth=2))) == said


WORDS = """mapping current_node parent message author role content parts chat_messages sender text
conversations from value messages memory id session user_id at created_at metadata name results"""
KEYS = st.sampled_from(WORDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 10**18) | st.sampled_from(["user", "human", "", "message"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@settings(max_examples=200, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=5))
def test_no_record_stops_the_next_unless_a_field_needs_naming(tmp_path_factory, record):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps([tree(), record, tree("last")]))
    try:
        items = list(read(path))
    except InputError as error:
        items = None
        refusal = str(error)
    if items is None:
        assert "--column" in refusal
        return
    messages(items)
    assert items[-1].session == "last"
