"""A dialog says what will go and whose it is, and then does exactly that, once."""

import uuid

import pytest
from browsing import button, finish, follow, lose_next_reply, press, section, values, visit
from playwright.sync_api import expect
from talk import assistant, user


def said(server, **which):
    return [message.body["content"] for message in server.user("mei").messages(**which)]


@pytest.fixture
def pupil(empty):
    """Mei has a session called "default" in each of four namespaces."""
    for namespace in (None, "art", "math", "math/sums"):
        empty.user("mei", namespace=namespace).add(f"Said in {namespace}")
    return empty


def test_a_namespace_that_is_typed_without_enter_limits_a_reset_and_is_named(page, pupil):
    dialog = page.get_by_role("dialog")
    visit(page, pupil, "users/mei/data")
    page.get_by_label("Namespace").fill("math")
    press(page, "Preview the reset")
    expect(dialog.locator(".whom dd")).to_have_text(["mei", "math, and all within it"])
    expect(dialog.locator(".listing .badge")).to_have_text(["math/sums", "math"])
    finish(page, "Reset")
    assert said(pupil) == ["Said in None", "Said in art"]

    page.get_by_label("Namespace").fill("")
    press(page, "Undo the last reset")
    expect(dialog.locator(".whom dd")).to_have_text(["mei", "math, and all within it"])
    finish(page, "Undo")
    follow(page, "Audit trail")
    expect(page.locator("tbody [data-label=Namespace]")).to_contain_text(["math", "math"])
    expect(page.locator("tbody .actor")).to_contain_text(["operator", "operator"])


def test_a_session_is_erased_without_its_namesakes(page, pupil):
    visit(page, pupil, "users/mei/conversation", session="default")
    expect(page.locator(".bubble .said")).to_have_text(["Said in None"])
    press(page, "Erase this session")
    expect(page.locator(".whom dd")).to_have_text(["mei", "None (the top level)", "default"])
    expect(page.locator(".listing li p")).to_have_text(["Said in None"])
    finish(page, "Erase")
    page.locator(".session", has=page.locator(".badge.accent:text-is('math')")).get_by_role("link").click()
    press(page, "Erase this session")
    finish(page, "Erase")
    assert said(pupil) == ["Said in art", "Said in math/sums"]


def test_a_preview_that_is_late_or_outdated_does_nothing(page, server):
    held = []
    page.route("**/v1/memory/reset", lambda route: held.append(route), times=1)
    visit(page, server, "users/mei/data")
    press(page, "Preview the reset")
    follow(page, "Users")
    page.get_by_role("link", name="ivo").click()
    with page.expect_response("**/v1/memory/reset"):
        held[0].continue_()
    follow(page, "Data")
    press(page, "Preview the reset")
    expect(page.locator(".whom dd")).to_have_text(["ivo", "All namespaces"])

    server.user("ivo").add("Said after the preview.")
    press(page, "Reset")
    expect(page.get_by_role("dialog")).to_contain_text("has changed since this preview, so nothing was done")
    expect(button(page, "Reset")).to_be_hidden()
    assert [len(server.user(name).messages()) for name in ("mei", "ivo")] == [4, 2]


def test_an_undo_whose_reply_is_lost_undoes_no_second_reset(page, pupil):
    for namespace in ("art", "math"):
        pupil.user("mei").reset(namespace)
    visit(page, pupil, "users/mei/data")
    press(page, "Undo the last reset")
    expect(page.get_by_role("dialog")).to_contain_text("math")
    lose_next_reply(page, "/v1/memory/undo")
    press(page, "Undo")
    expect(page.get_by_role("dialog")).to_contain_text("No answer came from the server")
    finish(page, "Undo")
    assert said(pupil) == ["Said in None", "Said in math", "Said in math/sums"]


def test_forgetting_tells_of_the_replies_that_stay_and_leaves_the_summary(page, empty):
    mei, staying = empty.user("mei"), page.get_by_label("Messages that stay stored")
    mei.add([user("How do I grout a zeppelin hangar?"), assistant("Hire a crane.")], session="a")
    mei.add([user("I live in Ludlow."), assistant("Ludlow has a fine castle.")], session="b")
    empty.memory.flush()
    visit(page, empty, "users/mei/conversation", session="a")
    expect(section(page, "Summary")).to_contain_text("zeppelin")
    press(page.locator(".bubble.own"), "Forget")
    expect(staying).to_contain_text("Hire a crane.")
    finish(page, "Forget")
    expect(page.locator(".bubble .said")).to_have_text(["Hire a crane."])
    expect(section(page, "Summary")).not_to_contain_text("zeppelin")

    follow(page, "Facts")
    page.locator(".fact", has_text="Ludlow").click()
    press(page, "Forget")
    page.get_by_label("Erase those messages too").check()
    press(page, "Preview")
    expect(page.get_by_label("Messages that will go").locator("p")).to_have_text(["I live in Ludlow."])
    expect(staying.locator("p")).to_have_text(["Ludlow has a fine castle."])
    finish(page, "Forget")
    expect(page.locator(".fact", has_text="Ludlow")).to_have_count(0)
    assert "Ludlow" not in values(mei)


def test_the_data_pages_work_on_postgresql_with_an_s3_archive(
    page, serve, opened, postgres, seaweed, clock, monkeypatch, tmp_path
):
    for name, value in (seaweed | {"allow_http": "true"}).items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    server = serve(opened(postgres, settings={"archive": f"s3://cold/{uuid.uuid4().hex}"}))
    server.user("mei").add([user("The kayak is teal."), user("The shed is green.")], session="old")
    server.memory.flush()
    clock.advance(days=400)
    visit(page, server, "system")
    press(page, "Archive idle messages")
    finish(page, "Go ahead")
    expect(page.locator(".legend li", has_text="Archive")).to_contain_text("2 messages")

    visit(page, server, "users/mei/data")
    press(page, "Preview the export")
    with page.expect_download() as download:
        press(page, "Download")
    download.value.save_as(export := tmp_path / "mei.jsonl")
    assert "The kayak is teal." in export.read_text()
    page.get_by_label("Only the messages that hold this text").fill("kayak")
    press(page, "Preview the erasure")
    expect(page.locator(".listing li p")).to_have_text(["The kayak is teal."])
    finish(page, "Erase")
    expect(page.locator(".tile strong").first).to_have_text("1")

    page.get_by_label("File", exact=True).set_input_files(export)
    press(page, "Preview the import")
    expect(page.locator("dialog .counts div")).to_have_text(["1Already here", "1Erased earlier"])
    press(page, "Close")
    for preview, confirm, left in [("Preview the reset", "Reset", "0"), ("Undo the last reset", "Undo", "1")]:
        press(page, preview)
        finish(page, confirm)
        expect(page.locator(".tile strong").first).to_have_text(left)
    assert said(server) == ["The shed is green."]
