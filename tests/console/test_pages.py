"""Each page does its ordinary job."""

import json
import os
import re
import subprocess
import sys
from typing import get_args
from urllib.parse import quote

import pytest
from browsing import HOSTILE, press, section, values, visit
from playwright.sync_api import expect
from talk import user

from bethink.admin.doctor import ADVICE
from bethink.demo import Backdated
from bethink.demo.visits import replay_visits
from bethink.extract.slots import SLOTS
from bethink.recall.explain import _WORDING
from bethink.records.facts import STATUSES
from bethink.records.results import Verdict
from bethink.serve import errors
from bethink.serve.console import FOLDER
from bethink.serve.operations import OPERATIONS
from bethink.testing import HashEmbedder

pytestmark = pytest.mark.slow


def test_signing_in_keeps_the_deep_link_and_ends_with_the_key(page, server):
    page.goto(f"{server.url}/#/users/mei/facts")
    for key in ("bk_wrong", "钥匙"):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not valid")
    page.get_by_label("API key").fill(f" {server.secret} ")
    page.keyboard.press("Enter")
    expect(page.locator(".fact", has_text="Bristol")).to_be_visible()
    page.reload()
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("() => sessionStorage.length + localStorage.length + document.cookie.length") == 0

    visit(page, server, "users")
    expect(page.get_by_role("link", name="ivo")).to_be_visible()
    assert "bk_" not in page.url
    server.memory.hosting.keys.revoke(server.secret.split("_")[1])
    while server.post("/v1/me").status_code != 401:
        page.wait_for_timeout(100)
    page.get_by_role("link", name="ivo").click()
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_the_review_queue_is_worked_from_the_keyboard(page, server):
    mei = server.user("mei")
    mei.remember(slot="plan", value="Basic", source="system")
    mei.add("I'm on the Gold plan.")
    for slot, value in [("diet", "vegan"), ("employer", "Acne")]:
        mei.remember(slot=slot, value=value, source="user", confidence=0.4)
    visit(page, server, "users/mei/review")
    cards, current = page.locator(".decision"), page.locator(".decision:focus")
    expect(current).to_contain_text(re.compile("Gold.*I'm on the Gold plan.*Believed now.*Basic"))
    for key in "jjk":
        page.keyboard.press(key)
    page.keyboard.press("a")
    expect(cards).to_have_count(2)
    expect(current).to_contain_text("Acne")
    page.keyboard.press("e")
    page.keyboard.type("Acre Market\n")  # its letters are shortcuts too
    expect(cards).to_have_count(1)
    page.keyboard.press("r")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert {"vegan", "Acre Market", "Basic"} <= set(values(mei)) and values(mei, status="rejected") == ["Gold", "Acne"]
    page.get_by_role("link", name="Audit trail").click()
    expect(page.locator("tr", has_text="turned down")).to_contain_text("Gold")


def test_a_fact_shows_its_past_and_can_be_changed(page, server):
    mei, detail = server.user("mei"), page.locator(".detail")
    visit(page, server, "users/mei/facts")
    page.locator(".fact", has_text="Bristol").click()
    page.reload()
    expect(detail.locator("blockquote")).to_have_text("I moved to Bristol.")
    expect(detail.locator(".timeline li")).to_contain_text(["Bristolactive", "Leedssuperseded"])
    press(page, "Pin")
    expect(page.locator(".fact", has_text="Bristol")).to_contain_text("Pinned")
    press(page, "Edit")
    page.keyboard.type("Bath\n")
    expect(detail.locator("h2")).to_have_text("Bath")
    press(page, "Revert")
    press(page, "Revert")
    page.locator(".fact", has_text="Bristol").click()
    press(page, "Forget")
    page.get_by_label("Erase those messages too").check()
    press(page, "Preview")
    expect(page.get_by_text("This is a dry run")).to_be_visible()
    assert values(mei, subject="user", slot="city") == ["Bristol"]
    press(page, "Forget")
    press(page, "Close")
    expect(page.locator(".fact", has_text="Leeds")).to_be_visible()
    assert mei.messages(words="Bristol") == []
    page.get_by_role("link", name="Graph").click()
    page.get_by_role("button", name="Ana").press("Enter")
    expect(section(page, "Ana")).to_contain_text("Porto")


def test_a_user_is_erased_only_after_a_dry_run_and_their_name(page, server):
    visit(page, server, "users/mei/data")
    press(page, "Preview the erasure")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".counts")).to_contain_text("4Messages")
    page.keyboard.type("ivo\n")
    expect(dialog).to_contain_text("That is not the name")
    assert len(server.user("mei").messages()) == 4
    dialog.get_by_role("textbox").fill("mei")
    press(page, "Erase")
    expect(dialog).to_contain_text("Receipt")
    press(page, "Close")
    expect(page.locator("tbody tr")).to_contain_text(["ivo"])
    assert server.memory.users(tenant=server.tenant) == ["ivo"]


def test_export_import_and_reset_are_previewed_first(page, server, tmp_path):
    copy = server.user("copy")
    visit(page, server, "users/mei/data")
    press(page, "Preview the export")
    with page.expect_download() as download:
        press(page, "Download")
    download.value.save_as(export := tmp_path / download.value.suggested_filename)
    visit(page, server, "users/copy/data")
    expect(page.locator(".trail")).to_have_text("copy")
    page.get_by_label("File", exact=True).set_input_files(export)
    steps = [
        ("Preview the import", "Import", 0, 4),
        ("Preview the reset", "Reset", 4, 0),
        ("Undo the last reset", "Undo", 0, 4),
    ]
    for preview, confirm, before, after in steps:
        press(page, preview)
        expect(page.locator("dialog .counts strong").first).to_have_text("4")
        assert len(copy.messages()) == before
        press(page, confirm)
        press(page, "Close")
        expect(page.locator(".tile strong").first).to_have_text(str(after))


def test_long_lists_are_searched_and_paged(page, server):
    said = [user(f"Entry {number} of the {'log' if number != 70 else 'almanac'}") for number in range(130)]
    server.user("ivo").add(said, session="log", transcript=False)
    visit(page, server, "users")
    page.get_by_label("Search users").fill("IV")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="ivo").click()
    page.get_by_label("Search messages").fill("almanacs")
    page.locator(".quotation").get_by_role("link").click()
    expect(page.locator(".bubble:focus")).to_contain_text("Entry 70")
    press(page, "Show earlier messages")
    press(page, "Show later messages")
    expect(page.locator(".bubble .said")).to_have_text([message["content"] for message in said])


def test_measures_are_shown_and_a_turn_is_graded(page, server):
    mei = server.user("mei")
    server.chat(user("Where is the shed key?"), session="wed")
    mei.feedback(session="wed", thumbs="down")
    visit(page, server, "quality", days="all")
    expect(page.locator(".tile", has_text="Negative feedback")).to_contain_text("100%0 up, 1 down")
    total = mei.quality().total
    prices = [total.prompt_tokens, total.prompt_tokens + total.saved_tokens, total.cost, total.full_history_cost]
    expect(section(page, "Cost of the prompts").locator("td + td")).to_have_text([f"{price:,}" for price in prices])
    page.get_by_role("link", name="Grade some turns").click()
    page.locator(".quotation", has_text="blue pot").get_by_label("Needed").check()
    page.keyboard.press("1")
    expect(page.get_by_text("the last of this sample")).to_be_visible()
    (turn,) = mei.turns(only="graded")
    assert (turn.grade.verdict, turn.grade.needed) == ("present", [mei.messages(words="pot")[0].id])
    with page.expect_download() as download:
        press(page, "Export as a recall set")
    assert "Where is the shed key?" in download.value.path().read_text()


def test_the_console_offers_only_what_the_key_may_do(page, serve):
    server = serve(upstream=None)
    server.user("mei").remember(slot="diet", value="vegan", source="user", confidence=0.4)
    menu = page.locator("nav a")
    visit(page, server, "users", server.key(right="read"))
    page.get_by_label("User", exact=True).fill("mei")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".decision")).to_contain_text("vegan")
    expect(page.locator("main button")).to_have_count(0)
    page.get_by_role("link", name="Data").click()
    expect(page.locator("main button")).to_have_text(["Preview the export"])
    visit(page, server, "users", server.key(user="mei"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Sessions")
    assert not {"Users", "Grading", "Jobs and storage"} & set(menu.all_text_contents())
    page.get_by_role("link", name="Data").click()
    expect(page.locator("main button")).to_have_text(["Preview the export", "Preview the reset", "Preview the erasure"])
    page.get_by_role("link", name="Chat").click()
    expect(page.locator("main")).to_contain_text("bethink serve --upstream")
    assert page.faults == []  # so it asked for nothing that was refused


class Failing(HashEmbedder):
    def embed(self, texts, **options):
        raise ValueError(HOSTILE)


def test_a_namespace_narrows_what_is_shown_and_erased(page, server):
    server.user("mei", namespace="work").add([user("A report"), user("A memo")], session="mon")
    visit(page, server, "users/mei/sessions")
    page.get_by_label("Namespace").fill("work")
    page.keyboard.press("Enter")
    expect(page.locator(".session")).to_have_count(1)
    page.get_by_role("link", name="mon", exact=True).click()
    expect(page.locator(".bubble .said")).to_have_text(["A report", "A memo"])
    press(page, "Erase this session")
    press(page, "Erase")
    press(page, "Close")
    expect(page.get_by_text("No sessions")).to_be_visible()
    assert len(server.user("mei").messages(session="mon")) == 2


@pytest.mark.parametrize(("language", "width"), [("en", 1280), ("zh", 360)])
def test_stored_markup_is_text_on_every_page(page, serve, opened, file, upstream, language, width):
    server, name = serve(opened(file, embedder=Failing(), settings={"job_attempts": 1})), f"{HOSTILE}/?#%" + "w" * 99
    scope = server.user(name)
    picture = {"type": "image_url", "image_url": {"url": f"{upstream.url}/picture.png"}}
    scope.add(
        user([{"type": "text", "text": f"My printer is broken {HOSTILE}"}, picture]) | {"name": HOSTILE}, session=name
    )
    scope.remember(subject=HOSTILE, slot="friend", value=f"{HOSTILE}!")
    scope.remember(slot="instruction", value=HOSTILE)
    scope.remember(slot=HOSTILE, value=HOSTILE, confidence=0.2)
    upstream.saying(HOSTILE)
    server.chat(user(f"The printer {HOSTILE}"), user=quote(name), session="s")
    server.memory.flush()
    page.set_viewport_size({"width": width, "height": 800})
    own = f"users/{quote(name, safe='')}"
    places = {
        "users": "tbody",
        "grading": ".bubble",
        "system": "tbody",
        f"{own}/sessions": ".quotation",
        f"{own}/conversation": ".bubble",
        f"{own}/profile": ".lines",
        f"{own}/facts": ".detail .quotation",
        f"{own}/graph": ".pairs",
        f"{own}/cases": "main article",
        f"{own}/review": ".side .quotation",
        f"{own}/audit": "tbody",
        f"{own}/inspector": ".hit",
        f"{own}/quality": "main:has(.chart)",
        f"{own}/data": "main:has(.tiles)",
        f"{own}/chat": ".bubble:not(.own)",
    }
    for path, where in places.items():
        asked = {"q": "printer", "session": name} if path.endswith(("sessions", "conversation", "inspector")) else {}
        asked.pop("q" if path.endswith("conversation") else "session", None)
        page.evaluate("() => document.querySelector('main')?.remove()")
        visit(page, server, path, language=language, days="all", **asked)
        if path.endswith("chat"):
            expect(page.locator("[name=model]")).to_have_value("small")
            page.locator("textarea").fill(HOSTILE)
            page.keyboard.press("Enter")
        expect(page.locator(where).first, where).to_contain_text("<img src=x onerror=alert(1)>")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.locator("main :is(img, script, .empty[role=alert])").all_text_contents() == [], where
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, where
        assert page.get_by_role("heading", level=1).text_content().isascii() == (language == "en")


def test_the_policy_is_enforced_and_the_reference_is_local(page, server):
    policy = page.goto(f"{server.url}/docs").headers["content-security-policy"]
    assert "frame-ancestors 'none'" in policy and "default-src 'none'" in policy and "unsafe" not in policy
    page.get_by_text("/v1/memory/recall").click()
    expect(page.locator("details[open]")).to_contain_text(
        re.compile("curl.*Where do I live.*budget.*Recalled.*signals", re.DOTALL)
    )
    assert page.faults == []
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("() => { document.body.innerHTML = '<b>' }")
    page.wait_for_timeout(50)
    page.faults.clear()
    for path in ("/console/nothing.js", "/console/%2e%2e/config.py", "/console/%2e%2e/v1/me", "/console/%00"):
        assert server.http.get(path).status_code == 404
    assert server.http.post("/v1/me").status_code == 401


def test_both_languages_have_every_string():
    source = "".join(path.read_text("utf-8") for path in FOLDER.rglob("*.js"))
    strings, phrases = (json.loads((FOLDER / "zh" / f"{name}.json").read_bytes()) for name in ("strings", "phrases"))
    assert set(re.findall(r'\bt\("([^"]+)"', source)) == set(strings)
    assert re.findall(r'\bt\((?!"|english)', source) == []
    for english, chinese in strings.items():
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", chinese)) and not chinese.isascii()
    worded = re.findall(r"^  (\w+): \(\) =>", (FOLDER / "core" / "errors.js").read_text("utf-8"), re.MULTILINE)
    assert set(errors.STATUSES) <= set(worded)
    assert {*ADVICE.values(), *(operation.summary for operation in OPERATIONS)} <= set(phrases)
    stages = get_args(Verdict.__annotations__["stage"])
    assert {*SLOTS, *STATUSES, *stages, *_WORDING, *_WORDING.values()} <= set(phrases)


@pytest.mark.parametrize(("language", "name"), [("en", "mei"), ("zh", "小梅")])
def test_the_demo_has_something_on_every_page(opened, file, language, name):
    memory = opened(file, embedder=None, clock=(clock := Backdated()))
    replay_visits(memory, clock, language)
    scope = memory.user(name)
    assert len(scope.history("city")) == 2 and len(scope.graph().relations) > 6 and scope.cases()
    assert [fact.status for fact in scope.review()] == ["disputed", "pending"] and len(scope.quality().days) > 3


def test_the_demo_opens_the_console_signed_in_and_then_revokes_its_key(page, opened, file):
    command = [sys.executable, "-m", "bethink", "demo", "--console", "--embedder", "none", "-l", "zh", "--keep", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}) as process:
        try:
            page.goto(next(line.strip() for line in process.stdout if "/console/#" in line))
            page.get_by_role("link", name="2 条事实").click()
            expect(page.locator(".decision").first).to_contain_text("与业务系统的记录不符")
        finally:
            process.terminate()
    assert process.returncode == 0
    assert [key.revoked for key in opened(file).hosting.keys.all()] == [True]
