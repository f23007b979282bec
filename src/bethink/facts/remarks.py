"""Says what has become of something that was said, so that an old value is never shown as current."""

from collections.abc import Iterable
from datetime import tzinfo

from bethink.extract.outdating import outdates
from bethink.extract.values import mentions, name_key
from bethink.facts.news import news_in, reported
from bethink.facts.reconcile import UNCLEAR, FactVersion
from bethink.facts.state import FactState
from bethink.records.claims import Correction
from bethink.records.statements import Statement
from bethink.records.times import from_micros

_LATEST_CORRECTIONS = 50


def remark(text: str, seq: int, at: int, answered: int | None, fact_state: FactState, zone: tzinfo) -> str | None:
    """Return a remark on what has changed since `text` was said in message `seq`, or None if nothing has.

    `answered` is the message that an assistant's text replies to, and so may echo.
    """
    beliefs = [
        *fact_state.by_message.get(seq, ()),
        *fact_state.by_message.get(-1 if answered is None else answered, ()),
    ]
    if not (beliefs or fact_state.corrections):
        return None
    plain = name_key(text) if beliefs else ""
    remarks = [_on(b, seq, fact_state, zone) for b in beliefs if mentions(plain, b.support[0].value)]
    if not any(remarks) and (change := correction_of(text, corrections_after(at, seq, fact_state))):
        remarks.append(f"changed on {from_micros(change.at, zone).date()}: {change.quote}")
    if not any(remarks) and (later := news_in(fact_state).after(text, seq)):
        remarks.append(reported(later, zone))
    return "; ".join(dict.fromkeys(filter(None, remarks))) or None


def latest_corrections(fact_state: FactState) -> list[Statement]:
    """Return the most recent corrections, newest first."""
    return fact_state.corrections[: -_LATEST_CORRECTIONS - 1 : -1]


def corrections_after(at: int, seq: int, fact_state: FactState) -> list[Statement]:
    """Return the recent corrections that were made after a message, newest first."""
    return [statement for statement in latest_corrections(fact_state) if (statement.at, statement.seq) > (at, seq)]


def correction_of(text: str, corrections: Iterable[Statement]) -> Statement | None:
    """Return the first of `corrections` that makes `text` outdated, if any does."""
    return next((c for c in corrections if outdates(Correction(c.subject, c.value, c.quote), text)), None)


def _on(belief: FactVersion, seq: int, fact_state: FactState, zone: tzinfo) -> str | None:
    statement = belief.support[0]
    if belief.status == "superseded" and belief.closer and belief not in fact_state.returned:
        latest = belief
        while latest.status == "superseded" and latest.rivals:
            latest = latest.rivals[0]
        current = latest.support[0]
        value = current.value if current.slot == statement.slot else f"{current.slot} {current.value}"
        now = f", now {value}" if latest.status == "active" else ""
        old = statement.value if current.slot == statement.slot else f"{statement.slot} {statement.value}"
        return f"{old} is outdated since {from_micros(belief.closer.at, zone).date()}{now}"
    if belief.status == "disputed" and belief.reason != UNCLEAR:
        return f"only a claim; on record: {', '.join(rival.support[0].value for rival in belief.rivals)}"
    if belief.status in ("disputed", "rejected", "reverted") or statement.state in ("unchecked", "unconfirmed"):
        return f"{statement.value} is not confirmed"
    return f"the user chose {statement.value}" if statement.slot == "choice" and statement.also == seq else None
