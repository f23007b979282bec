"""Importing from the console, with a control for each choice that a file can need."""

import json

from browsing import finish, follow, press, visit
from playwright.sync_api import expect


def choose(page, name, data):
    page.get_by_label("File", exact=True).set_input_files({"name": name, "mimeType": "", "buffer": data})
    press(page, "Preview the import")


def chat(title, seconds):
    message = {"author": {"role": "user"}, "create_time": seconds, "content": {"content_type": "text", "parts": ["Hi"]}}
    node = {"id": f"m{seconds}", "message": message | {"id": f"m{seconds}"}, "parent": None, "children": []}
    return {"id": f"6f1c-{seconds}", "title": title, "mapping": {node["id"]: node}, "current_node": node["id"]}


def test_old_chats_are_listed_by_title_with_the_latest_first(page, server):
    chats = [chat("Sourdough", 1_650_000_000), chat("Tax return", 1_690_000_000), chat("Paint", 1_620_000_000)]
    titles = page.locator(".session a")
    visit(page, server, "users/ivo/data")
    choose(page, "conversations.json", json.dumps(chats).encode())
    finish(page, "Import")
    follow(page, "Sessions")
    expect(titles).to_have_text(["default", "Tax return", "Sourdough", "Paint"])
    page.get_by_label("Search messages, titles").fill("sour")
    expect(titles).to_have_text(["Sourdough"])
    follow(page, "Users")
    expect(page.locator("tr", has_text="ivo").locator("time")).to_have_attribute("datetime", "2026-06-15T12:00:00Z")


def test_an_encoding_and_an_order_of_dates_are_asked_for_and_a_name_is_trimmed(page, empty):
    rows = "role,content,time\nuser,我住在杭州，喜欢喝龙井茶。,01/02/2024 10:00\n"
    empty.user("bob").add("Hello")
    visit(page, empty, "system")
    page.get_by_label("Who gets the records").fill("bob ")
    choose(page, "log.csv", rows.encode("gb18030"))
    expect(page.locator("body")).to_contain_text("Choose its own under “Encoding”")
    page.keyboard.press("Escape")
    page.get_by_label("Encoding").select_option("gb18030")
    press(page, "Preview the import")
    expect(page.locator("body")).to_contain_text("Choose one under “Order of dates”")
    page.keyboard.press("Escape")
    page.get_by_label("Order of dates").select_option("day")
    press(page, "Preview the import")
    finish(page, "Import")
    imported = empty.user("bob").messages()[-1]
    assert (imported.body["content"], f"{imported.at:%F}") == ("我住在杭州，喜欢喝龙井茶。", "2024-02-01")
    assert empty.memory.users(tenant=empty.tenant) == ["bob"]
