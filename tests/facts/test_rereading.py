"""Messages are read again, after an upgrade or with the embedder, and what people decided about them survives."""

import pytest
from knowing import tell, values

from bethink.extract import reader
from bethink.extract.reader import Reading
from bethink.facts import statement_factory
from bethink.records.claims import LIKELY, Claim
from bethink.store import users
from bethink.store.jobs import Queue


@pytest.fixture
def old(opened, store, monkeypatch):
    """A Memory whose messages a worse reader reads."""
    misreadings = {
        "I moved to Oracle": Claim("user", "city", "Oracle", "I moved to Oracle", change=True),
        "I like adding salt": Claim("user", "likes", "adding", "I like adding salt"),
        "I work at Barnes and Noble": Claim("user", "employer", "Barnes", "I work at Barnes and Noble"),
        "I live in Leeds": Claim("user", "city", "Leeds", "I live in Leeds"),
        "I love jazz": Claim("user", "likes", "jazz", "I love jazz"),
        "zzq, as you know": Claim("user", "allergy", "zzq", "zzq, as you know"),
        "Hull it is": Claim("user", "city", "Hull", "Hull it is", LIKELY),
    }

    def misread(text, today, encoded=None, *, note=False):
        return Reading([misreadings[text]] if text in misreadings else [], [], [], [])

    monkeypatch.setattr(reader, "read", misread)
    return opened(store, embedder=None)


@pytest.fixture
def upgrade(old, opened, store, monkeypatch):
    """Gives that store's user, and a function that reopens the store as an upgrade does."""
    monkeypatch.setattr(statement_factory, "BY_WORDS", "rules")

    def reopen():
        old.flush()
        monkeypatch.undo()
        database = old._services.database
        head = users.current(database, old.user("mei")._place.owner)
        database.write(lambda connection: Queue(database, "reread", 1).put(connection, head.id, range(head.messages)))
        new = opened(store, embedder=None)
        assert new.flush().pending == 0
        return new.user("mei")

    return old.user("mei"), reopen


def fact_with(scope, value):
    return next(fact for fact in scope.facts(status="all") if fact.value == value)


def test_misread_facts_go_missed_ones_come_and_right_ones_keep_their_ids(upgrade):
    mei, reopen = upgrade
    tell(mei, "I live in Leeds", "I moved to Oracle", "I like adding salt", "I'm allergic to kiwi", "zzq, as you know")
    leeds = fact_with(mei, "Leeds")
    assert (leeds.status, values(mei, "likes")) == ("superseded", ["adding"])
    mei = reopen()
    assert [(fact.id, fact.value) for fact in mei.facts(slot="city", status="all")] == [(leeds.id, "Leeds")]
    assert (values(mei, "likes"), values(mei, "allergy")) == ([], ["kiwi", "zzq"])


@pytest.mark.parametrize(
    ("decide", "employers"),
    [
        (lambda mei, fact: None, ["Barnes and Noble"]),
        (lambda mei, fact: mei.pin(fact.id), ["Barnes"]),
        (lambda mei, fact: mei.reject(fact.id), []),
        (lambda mei, fact: mei.revert(fact.id), []),
        (lambda mei, fact: (mei.reject(fact.id), mei.approve(fact.id)), ["Barnes"]),
        (lambda mei, fact: mei.update(fact.id, "B&N"), ["B&N"]),
        (lambda mei, fact: mei.forget(fact.id), []),
        (lambda mei, fact: tell(mei, "Please forget where I work"), []),
    ],
    ids=["none", "pin", "reject", "revert", "approve", "edit", "erase", "withdraw"],
)
def test_every_decision_survives(upgrade, decide, employers):
    mei, reopen = upgrade
    tell(mei, "I work at Barnes and Noble")
    decide(mei, fact_with(mei, "Barnes"))
    assert values(reopen(), "employer") == employers


def test_a_request_to_forget_reaches_what_is_only_now_read(upgrade):
    mei, reopen = upgrade
    tell(mei, "I'm allergic to kiwi", "I love jazz", "Please forget everything about me", "I have asthma")
    mei = reopen()
    assert (values(mei, "allergy"), values(mei, "condition")) == ([], ["asthma"])


def test_a_rejected_value_does_not_return_from_another_message(upgrade):
    mei, reopen = upgrade
    tell(mei, "I love jazz", "I really enjoy jazz")
    mei.reject(fact_with(mei, "jazz").id)
    assert values(reopen(), "likes") == []


def test_a_fact_is_not_read_from_a_message_older_than_the_ttl_of_facts(old, upgrade, clock):
    mei, reopen = upgrade
    mei.expire("30d", layer="facts")
    tell(mei, "I have asthma")
    old.flush()
    clock.advance(days=20)
    tell(mei, "I have lupus")
    clock.advance(days=20)
    assert values(reopen(), "condition") == ["lupus"]


def test_a_doubtful_reading_does_not_displace_a_sound_one(old):
    mei = old.user("mei")
    tell(mei, "I live in Leeds", "Hull it is")
    assert values(mei, "city") == ["Leeds"]
    (waiting,) = mei.review()
    assert mei.approve(waiting.id).status == "active"
    assert values(mei, "city") == ["Hull"]


def test_the_embedder_reads_what_words_alone_do_not_and_only_once(real):
    mei = real.user("mei")
    tell(mei, "Ich wohne in Kassel", "Ich bin allergisch gegen Erdnüsse")
    real.flush()
    before = mei.facts()
    assert (values(mei, "city"), values(mei, "allergy")) == (["Kassel"], ["Erdnüsse"])
    real.reindex()
    real.flush()
    assert mei.facts() == before
