"""The console's page for knowledge bases, in real Chromium."""

from browsing import HOSTILE, finish, follow, press, section, visit
from playwright.sync_api import expect


def test_an_operator_adds_searches_shares_and_removes(page, empty):
    server, steps = (
        empty,
        ["My router from order QX-20931 keeps dropping", "Please update the firmware.", "That fixed it"],
    )
    server.user("mei").add([{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(steps)])
    visit(page, server, "users")
    follow(page, "Knowledge bases")
    press(page, "New knowledge base")
    page.get_by_label("Name").fill("help")
    press(page, "Open")
    page.get_by_label("Text", exact=True).fill(f"# Returns\nA kettle can be returned. {HOSTILE}")
    page.get_by_label("Or choose files").set_input_files(
        {"name": "发票.md", "mimeType": "", "buffer": "可补开".encode()}
    )
    press(page, "Add")
    expect(section(page, "Documents").locator("li")).to_have_count(2)

    page.get_by_label("User", exact=True).fill("mei")
    press(page, "Find their cases")
    press(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("order [id]")
    assert server.memory.knowledge_base("help", tenant=server.tenant).fixes() == []
    finish(page, "Share")
    expect(section(page, "Shared fixes")).to_contain_text("Worked for 1")

    section(page, "Shared fixes").get_by_role("button", name="Remove").click()
    finish(page, "Remove")
    expect(section(page, "Shared fixes")).to_contain_text("none yet")
    page.get_by_role("searchbox").fill("kettle")
    expect(section(page, "Best matches")).to_contain_text(HOSTILE)

    visit(page, server, "knowledge", key=server.key(knowledge=["help"]), language="zh")
    expect(section(page, "文档")).to_contain_text("发票.md")
    expect(page.get_by_role("button", name="删除")).to_have_count(0)
