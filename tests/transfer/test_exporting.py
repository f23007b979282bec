import csv
import json
import os

import pytest
from pyarrow import parquet
from talk import assistant, calls, contents, result, small_talk, user

from bethink import InputError
from bethink.transfer import export, native


def live(memory, clock):
    """A user with some of everything."""
    mei = memory.user("mei", timezone="Asia/Shanghai")
    mei.add([user("我住在北京", id="home", metadata={"app": "ios"}), assistant("好的")], session="mon")
    mei.add([user("yes"), user("yes"), user("a slip", id="slip"), user("gone for good", id="gone")], session="mon")
    mei.add(user("an old letter", at="1890-05-01"), session="attic")
    clock.advance(days=1)
    mei.add([user("我搬到上海了"), calls("c1"), result("c1", "a\u2028b"), *small_talk(12)], session="tue")
    mei.add([user("My printer keeps jamming"), assistant("Try cleaning the rollers."), user("That fixed it!")])
    mei.add("I work at Acme", session="wed", ttl="30d")
    mei.remember("对芒果过敏", pin=True)
    mei.update(mei.remember(slot="seat", value="aisle").id, "window")
    mei.reject(mei.remember(slot="size", value="L", confidence=0.2).id)
    memory.user("mei", namespace="math").add("I like fractions")
    memory.user("mei", namespace="math").expire("90d")
    mei.retract("slip")
    mei.forget("gone")
    memory.flush()
    mei.context("北京", session="thu")
    return mei


def everything(scope):
    views = (scope.messages(retracted=True), scope.facts(status="all"), scope.cases(), scope.writes())
    return (*views, scope.summaries(), scope.summaries(session="tue"), scope.recall("住在哪里").text)


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "mei.jsonl"


@pytest.mark.parametrize("lines_at_once", [3, 500])
@pytest.mark.parametrize("outwards", [True, False])
def test_an_export_imports_back_identically(opened, store, clock, out, outwards, lines_at_once, monkeypatch):
    monkeypatch.setattr(native, "_LINES", lines_at_once)
    source, target = [opened(store), opened(out.with_name("other.db"))][:: 1 if outwards else -1]
    mei = live(source, clock)
    assert source.archive(out.with_name("cold"), days=0).messages
    mei.export(out)
    assert {line.get("type") for line in lines(out)} >= {"message", "summaries", "audit", "policy", "fact", "case"}
    clock.advance(hours=1)
    copy = target.user("mei", timezone="Asia/Shanghai")
    done = copy.import_file(out)
    assert (done.problems, copy.import_file(out).stored) == ([], 0)
    target.flush()
    copy.export(second := out.with_name("second.jsonl"))
    assert second.read_text("utf-8") == out.read_text("utf-8")
    assert (everything(copy), copy.audit()) == (everything(mei), mei.audit())
    assert copy.add("next").ids == mei.add("next").ids


def test_it_brings_back_a_user_who_was_erased_but_not_one_forgotten_message(memory, clock, out):
    mei = live(memory, clock)
    mei.export(out)
    before, trail = everything(mei), mei.audit()
    mei.erase()
    assert mei.import_file(out, revive=False).stored == 0
    mei.erase()
    assert mei.recall("北京").text == ""
    assert mei.import_file(out).erased == 0
    memory.flush()
    assert everything(mei) == before
    assert [entry.action for entry in mei.audit()][: len(trail)] == [entry.action for entry in trail]
    mei.erase(containing="北京")
    assert (mei.import_file(out).erased, mei.history("residence")[:-1]) == (1, [])
    mei.export(out)
    assert "北京" not in out.read_text("utf-8")


def test_it_merges_with_what_a_user_has(opened, memory, clock, out):
    source = live(opened(out.with_name("source.db")), clock)
    source.export(out)
    clock.advance(days=1)
    mei = memory.user("mei", timezone="Asia/Shanghai")
    mei.add([user("我搬到杭州了"), user("other words", id="slip")], session="mon")
    done = mei.import_file(out)
    assert [problem.reason for problem in done.problems] == ["the id 'slip' already belongs to a different message"]
    assert [f.value for f in mei.facts(status="all") if f.value in "北京上海杭州"] == ["北京", "上海", "杭州"]
    assert {fact.value for fact in mei.facts()} == {f.value for f in source.facts()} - {"上海"} | {"杭州"}
    assert [s.problem for s in mei.summaries(session="tue")] == [s.problem for s in source.summaries(session="tue")]
    trail = mei.audit()
    assert (mei.import_file(out).stored, mei.audit()) == (0, trail)
    mei.erase(containing="北京")
    mei.export(out)
    assert "北京" not in out.read_text("utf-8")


def test_one_persons_export_is_not_mixed_into_anothers_memory(memory, clock, out):
    live(memory, clock).export(out)
    bo, empty = memory.user("bo"), memory.user("new")
    bo.add("hello")
    with pytest.raises(InputError, match="export of 'mei'"):
        bo.import_file(out)
    assert contents(bo) == ["hello"]
    assert bo.import_file(out, source_user="mei").stored == empty.import_file(out).stored > 0
    assert empty.import_file(out).stored == 0


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "md", "parquet"])
def test_hidden_data_and_other_namespaces_stay_out(memory, clock, tmp_path, suffix):
    math = memory.user("mei", namespace="math")
    memory.user("mei").add("I live in Lisbon")
    memory.user("bo", namespace="math").add("I live in Ghent")
    memory.user("mei", namespace="math2").add("I like walnuts")
    memory.user("mei", namespace="math/old").add("I like pepper")
    math.add("I work at Acme", ttl="1h")
    math.add("I like fractions")
    memory.flush()
    math.reset("math/old")
    clock.advance(hours=2)
    math.export(path := tmp_path / f"out.{suffix}")
    text = (str(parquet.read_table(path).to_pylist()) if suffix == "parquet" else path.read_text("utf-8")).lower()
    assert [word for word in ("lisbon", "ghent", "walnut", "pepper", "acme", "fractions") if word in text] == [
        "fractions"
    ]
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"owner": 1}, "owner: Extra inputs"),
        ({"seq": 2**40}, "seq:"),
        ({"namespace": "../up"}, "namespace must be a path"),
        ({"zone": "Mars/Base"}, "unknown timezone"),
        ({"at": "9999-12-31T00:00:00Z"}, "out of range"),
        ({"message": {"role": "boss", "content": "x"}}, "role must be"),
        ({"message": {"role": "note", "content": 3}, "session": ""}, "a note has text"),
        ({"session": "a\0"}, "NUL"),
        ({"statements": [{"part": 0}]}, "statements.0.kind"),
        ({"type": ["message"]}, "type must be"),
    ],
)
def test_an_edited_line_is_reported_and_the_rest_go_in(memory, mei, out, change, reason):
    mei.add([user("I live in Lisbon"), user("second")])
    mei.export(out)
    header, first, *rest = lines(out)
    copy = memory.user("copy", tenant="other")
    done = copy.import_file(write(out, [header, first | change, *rest]))
    assert [(problem.position, reason in problem.reason) for problem in done.problems] == [("line 2", True)]
    assert (contents(copy), contents(mei)) == (["second"], ["I live in Lisbon", "second"])
    assert "Lisbon" not in str((copy.summaries(), copy.audit()))


def test_a_newer_a_cut_and_a_sparse_export(memory, mei, out):
    mei.add("hello there")
    mei.export(out)
    header, first, *rest = lines(out)
    with pytest.raises(InputError, match="upgrade bethink"):
        mei.import_file(write(out, [header | {"bethink": 2}, first]))
    with pytest.raises(InputError, match="its first line"):
        mei.import_file(write(out, [first, *rest]))
    assert "cut short" in mei.import_file(write(out, [header, first])).problems[0].reason
    copy = memory.user("copy", namespace="inbox")
    copy.import_file(write(out, [header | {"next": 10**9 - 1}, first | {"seq": 10**9 - 2}, *rest]))
    assert [(m.id.partition(".")[2], m.namespace) for m in copy.messages()] == [("0", "inbox")]
    assert copy.add("more").ids[0].endswith(".1")


def test_a_failed_export_leaves_the_old_file_and_the_store_is_never_overwritten(plain, file, out, monkeypatch):
    plain.add("hello")
    out.with_name("link").symlink_to(file)
    for path in (file, f"{file}-wal", out.with_name("link")):
        with pytest.raises(InputError, match="store itself"):
            plain.export(path)
    out.write_text("old")
    monkeypatch.setattr(export.ExportLines, "audit", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        plain.export(out)
    assert (out.read_text(), list(out.parent.glob("*.part*"))) == ("old", [])


def test_what_is_erased_during_an_export_is_not_in_it(mei, out, monkeypatch):
    mei.add([user("a secret", id="x"), user("the rest")])
    policies, waiting = export.ExportLines.policies, ["x"]
    monkeypatch.setattr(
        export.ExportLines, "policies", lambda s: (waiting and mei.forget(waiting.pop()), policies(s))[1]
    )
    assert mei.export(out).counts["messages"] == 1
    assert "secret" not in out.read_text("utf-8")


def test_csv_is_safe_in_a_spreadsheet(plain, tmp_path):
    texts = ["=1+1", " @SUM(A1)", "＝2", "-3", "\t+4", '北京, "引号"\n第二行']
    plain.add([user(text, name="=name") for text in texts], session="+s")
    plain.export(path := tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["content"] for row in rows] == [*(f"'{text}" for text in texts[:-1]), texts[-1]]
    assert (rows[0]["name"], rows[0]["session"]) == ("'=name", "'+s")


def test_text_in_a_profile_is_not_markup(plain, tmp_path):
    from markdown_it import MarkdownIt

    plain.remember(slot="motto", value="<img src=x> ![a](b.png)\n# Title `c` **d** &amp;")
    plain.export(path := tmp_path / "out.md")
    html = MarkdownIt().render(path.read_text("utf-8"))
    assert "&lt;img src=x&gt; ![a](b.png) # Title `c` **d** &amp;amp;" in html
