"""The costly part of an import: checking, masking and analysing. It needs no store, so another process can do it."""

from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bethink.errors import InputError
from bethink.ingest.validation import Mask, parse_message, parse_note
from bethink.records.messages import NOTE, Body, Incoming
from bethink.records.times import from_micros
from bethink.text.analysis import Analysis, analyse
from bethink.text.content import searchable

Prepared = list[tuple[Incoming, Analysis] | str]
"""For each message, its checked form or what is wrong with it."""


class Work(NamedTuple):
    messages: Sequence[Body]
    zone: ZoneInfo
    max_bytes: int
    mask: Mask
    now: int


def prepare(work: Work) -> Prepared:
    prepared: Prepared = []
    for fields in work.messages:
        parse = parse_note if fields["role"] == NOTE else parse_message
        try:
            message = parse(fields, work.zone, work.max_bytes, work.mask)
        except InputError as error:
            prepared.append(str(error))
        else:
            day = from_micros(work.now if message.at is None else message.at, work.zone).date()
            prepared.append((message, analyse(searchable(message.body, message.spans), day)))
    return prepared
