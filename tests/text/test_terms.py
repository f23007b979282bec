"""Keyword search of identifiers and of words in other alphabets."""

import pytest
from talk import user

from bethink.text import terms

INFLECTED = [
    ("Ключи лежат в гараже", "гараж"),
    ("Я купила новую книгу", "книги"),
    ("Мой гараж далеко", "гаражи"),
    ("Μίλησα με τους δασκάλους", "δάσκαλος"),
    ("وضعت الكتاب هناك", "كتاب"),
    ("मैंने किताबें खरीदीं", "किताब"),
    ("Գնացինք քաղաքներ", "քաղաք"),
    ("புத்தகங்கள் இங்கே", "புத்தகம்"),
]
IDENTIFIERS = [
    ("The bug is in parseInvoiceTotal", "invoice total"),
    ("The bug is in parseInvoiceTotal", "parseInvoiceTotal"),
    ("The bug is in parseInvoiceTotal", "parseinvoicetotal"),
    ("See billing.HTTPRetryPolicy()", "http retries"),
    ("Call base64EncodeString first", "encoding strings"),
    ("问题出在UserProfileCache里", "profile cache"),
]


def found(scope, query):
    """Return the ids that `recall` finds, and those that `messages` does."""
    return [hit.message_id for hit in scope.recall(query).hits], [m.message_id for m in scope.messages(words=query)]


def test_a_word_is_found_by_another_form_and_an_identifier_by_its_parts(store, opened):
    memory = opened(store, embedder=None)
    for number, (text, query) in enumerate([*INFLECTED, *IDENTIFIERS]):
        scope = memory.user(f"user {number}")
        scope.add(user(text, id="wanted"), session="one")
        scope.add(user("Погода хорошая, lovely weather", id="other"), session="two")
        assert found(scope, query) == (["wanted"], ["wanted"]), query


@pytest.mark.parametrize(
    "text",
    [
        "Dr McCoy's PhD cost two iPhones. The URLs and IDs are OK, NASA says.",
        "钥匙在車庫里，订单 QX-20931。",
        "Café déjà vu",
    ],
)
def test_plain_text_gains_no_terms(text):
    plain = terms.folded(text)
    assert terms.indexed(text, plain) == terms.written_codes(plain)


def test_terms_stored_without_stems_or_parts_match_the_exact_words(opened, file, monkeypatch):
    memory = opened(file, embedder=None)
    scope = memory.user("mei")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(terms, "indexed", lambda text, plain: terms.written_codes(plain))
        scope.add(user("Велосипед стоит на балконе", id="bike"), session="one")
        scope.add(user("We renamed loadUserAvatar", id="code"), session="two")
    assert found(scope, "балконе") == (["bike"], ["bike"])
    assert found(scope, "loadUserAvatar") == (["code"], ["code"])
    assert found(scope, "балкон") == found(scope, "avatar") == ([], [])
    assert memory.reindex().changed == 2
    assert found(scope, "балкон") == (["bike"], ["bike"])
    assert found(scope, "avatar") == (["code"], ["code"])
