"""Finds the messages that repeat an erased fact, and notes which of their sentences must stay out of prompts.

The value itself is erased, so it cannot be looked for later. A note holds only hashes of sentences that remain stored.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from bethink.extract.values import mentions, name_key
from bethink.facts.hidden import addresses_user, sentence_hash, sentences_of
from bethink.records.messages import NOTE, Source
from bethink.records.statements import ECHO, PARTLY, Statement
from bethink.store import messages, statements, summaries
from bethink.store.users import UserState
from bethink.text import passages
from bethink.text.content import own_words, reasoning_texts, searchable, spoken

_PAGE = 2000


def hide_echoes(
    connection: Connection,
    head: UserState,
    erased: Sequence[Statement],
    gone: Collection[int],
    now: int,
    *,
    named: bool,
) -> None:
    """Hide the sentences that repeat the values of some statements, in all messages but those that are `gone`.

    If the fact itself was `named`, that is every mention. If it only went with its message, it is what the assistant
    said in the same session or to the user's face.
    """
    values = {said.value for said in erased if said.value}
    sessions = {said.session for said in erased}
    if not values:
        return
    first = 0 if named else min(said.seq for said in erased)
    echoes = []
    for start in range(first, head.learned, _PAGE):
        for message in messages.sources(connection, head.id, start, min(start + _PAGE, head.learned)):
            if message.seq in gone or message.role == NOTE or not (named or message.role == "assistant"):
                continue
            sentences = _mentioning(message, values)
            if not (named or message.session in sessions):
                sentences = [sentence for sentence in sentences if addresses_user(sentence)]
            if sentences:
                part = statements.next_part(connection, head.id, message.seq)
                echoes.append(_echo(erased[0], message.seq, part, sentences, now))
    statements.append(connection, head.id, head.version, echoes)
    summaries.blank(connection, head.id, [echo.seq for echo in echoes])


def _mentioning(message: Source, values: Collection[str]) -> list[str]:
    """Return the sentences that hold a value, as recall, a summary and the recent turns would cut them."""
    text = searchable(message.body, message.spans)
    wholes = dict.fromkeys([text, spoken(message.body), *reasoning_texts(message.body)])
    plain = name_key.__wrapped__("\n".join(wholes))
    if not (found := [value for value in values if mentions(plain, value)]):
        return []
    pieces = [
        *wholes,
        own_words(message.body, message.spans),
        *(text[start:end] for start, end in passages.split(text)),
    ]
    sentences = []
    for piece in pieces:
        cut = sentences_of(piece)
        # A value with a full stop in it spans two sentences.
        whole = [value for value in found if mentions(name_key.__wrapped__(piece), value)]
        keys = [name_key.__wrapped__(sentence) for sentence in cut]
        hits = [one for one, key in zip(cut, keys, strict=True) if any(mentions(key, value) for value in whole)]
        sentences += hits or (cut if whole else [])
    return sentences


def _echo(model: Statement, seq: int, part: int, sentences: list[str], now: int) -> Statement:
    return model._replace(
        seq=seq,
        part=part,
        kind="forgetting",
        subject=PARTLY,
        slot=ECHO,
        value=" ".join(sorted(set(map(sentence_hash, sentences)))),
        quote="",
        confidence=1.0,
        negated=False,
        change=False,
        day=None,
        source="user",
        origin="rules",
        also=None,
        state=None,
        pinned=False,
        learned=now,
        expires=None,
    )
