"""Getting about, on a phone too."""

import itertools

from browsing import PHONE, press, visit
from playwright.sync_api import expect

RELATIVES = ["mother", "father", "sister", "brother", "son", "daughter", "cousin", "aunt", "uncle", "grandmother"]
CITIES = ["Porto", "Aberystwyth", "Lyon", "Osaka", "Quito", "Accra", "Bergen", "Hanoi", "Perth", "Thiruvananthapuram"]


def overlap(one, other):
    return all(
        one[start] < other[end] and other[start] < one[end] for start, end in [("left", "right"), ("top", "bottom")]
    )


def test_the_graph_shows_every_relatives_city_without_overlaps(page, empty):
    mei = empty.user("mei")
    for relative, city in zip(RELATIVES, CITIES, strict=True):
        mei.remember(slot=relative, value=f"{city[::-1].title()} Li")
        mei.remember(subject=f"{city[::-1].title()} Li", slot="city", value=city)
    visit(page, empty, "users/mei/graph")
    expect(page.locator(".node.place")).to_have_text(CITIES)
    for size in ({"width": 1280, "height": 800}, PHONE):
        page.set_viewport_size(size)
        boxes = page.locator(".node, .edge").evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
        assert not any(itertools.starmap(overlap, itertools.combinations(boxes, 2)))
        assert max(box["right"] for box in boxes) <= size["width"]
    press(page, "Otrop Li")
    expect(page.locator(".sheet").get_by_role("link", name="Porto")).to_be_in_viewport()


def test_an_empty_store_leads_to_a_chat_and_another_key_to_its_own_user(page, empty):
    visit(page, empty, "users")
    page.get_by_label("User", exact=True).fill("mei ")
    press(page, "Start a chat")
    expect(page.get_by_label("Message", exact=True)).to_be_visible()
    assert page.url.endswith("/users/mei/chat")
    visit(page, empty, "users/mei/facts", empty.key(user="ivo"))
    expect(page.locator(".trail")).to_have_text("ivo")


def test_back_leaves_a_fact_for_its_list_and_a_search_clears_the_pane(page, server):
    fact, pane = page.locator(".fact", has_text="Bristol"), page.locator(".detail .card")
    page.set_viewport_size(PHONE)
    visit(page, server, "users/mei/facts")
    fact.click()
    expect(fact).to_be_hidden()
    page.go_back()
    expect(fact).to_be_focused()
    page.set_viewport_size({"width": 1280, "height": 800})
    fact.click()
    expect(pane).to_contain_text("Bristol")
    page.get_by_label("Search facts").fill("Porto")
    expect(pane).to_have_count(0)
