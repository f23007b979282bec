"""Each text here is so long that quadratic code would not finish reading it."""

import pytest

from bethink.text import passages, terms
from bethink.text.masking import Masker

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("stop", [".", "!", "?", "?!"])
def test_a_run_of_stops_is_split_into_passages(stop):
    text = "hold on" + stop * 500_000
    assert "".join(text[start:end] for start, end in passages.split(text)) == text


def test_a_sentence_still_ends_at_a_run_of_stops():
    first, second = "word " * 80 + "OK... ", "more " * 80
    assert passages.split(first + second) == [(0, len(first)), (len(first), len(first + second))]


@pytest.mark.parametrize(
    "marks", ["\u0301\u0316", "\u0f73", "\u0e48\u0e38", "\uff9e\u0301", "\u0301\u200b\u0316\u200b"]
)
def test_a_run_of_combining_marks_is_folded(marks):
    plain = terms.folded("Plum 字" + marks * 500_000 + " Tree")
    assert plain.startswith("plum 字")
    assert plain.endswith(" tree")


def test_a_few_marks_fold_alike_in_any_order():
    assert terms.folded("ก\u0e48\u0e38") == terms.folded("ก\u0e38\u0e48") == "ก\u0e38\u0e48"


@pytest.mark.parametrize("unit", ["1", "a", "1111 ", "sk-", "eyJ-", "token=", "密钥", "://a:", "pwd=", "-----BEGIN "])
def test_a_card_is_masked_before_a_long_run(unit):
    run = unit * (300_000 // len(unit))
    assert Masker()(f"4111111111111111 {'k' * 16} @ {run}") == f"[card ending 1111] {'k' * 16} @ {run}"
