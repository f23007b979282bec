"""What the console's tests do in a browser."""

from urllib.parse import urlencode

from playwright.sync_api import expect
from servers import PATIENCE

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=PATIENCE * 1000)


def visit(page, server, path, key=None, **query):
    page.goto(f"{server.url}/console/#/{path}?{urlencode(query | {'key': key or server.secret})}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True).last


def press(within, name):
    button(within, name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).last.click()


def finish(page, confirm):
    """Accept the dry run that is shown, and close its receipt."""
    press(page.get_by_role("dialog"), confirm)
    expect(page.get_by_role("dialog")).to_contain_text("Done: ")
    press(page, "Close")


def section(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def lose_next_reply(page, path):
    """Let the server carry out the next request to a path, and keep its reply from the page."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(f"**{path}", lose, times=1)


def values(scope, **which):
    return [fact.value for fact in scope.facts(**which)]
