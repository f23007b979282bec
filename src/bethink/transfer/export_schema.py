"""The lines of bethink's own export. Writing and reading share these, so what one writes the other takes."""

import base64
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
)

from bethink.errors import InputError, describe
from bethink.records.lifetimes import checked_layer, micros_in
from bethink.records.names import checked_name, checked_namespace
from bethink.records.quality import Judgement
from bethink.records.statements import Kind, State
from bethink.records.times import from_micros, moment, to_micros
from bethink.text.content import repaired
from bethink.transfer.parsing.items import Native

VERSION = 1


Number = Annotated[int, Field(ge=0, lt=10**9, strict=True)]
# Pydantic's own reading refuses the offsets, with seconds in them, that zones had long ago.
_ISO = BeforeValidator(lambda at: datetime.fromisoformat(at) if isinstance(at, str) else at)
Time = Annotated[AwareDatetime, _ISO, AfterValidator(lambda at: moment(at, UTC, "it"))]
Text = Annotated[str, BeforeValidator(lambda text: repaired(text).replace("\0", "") if isinstance(text, str) else text)]
Name = Annotated[str, AfterValidator(lambda name: checked_name(name, "it"))]
Namespace = Annotated[str, AfterValidator(lambda path: path and checked_namespace(path))]
Seconds = Annotated[float, AfterValidator(lambda seconds: micros_in(seconds) / 1e6)]
Packed = Annotated[
    bytes,
    BeforeValidator(lambda data: base64.b64decode(data, validate=True) if isinstance(data, str) else data),
    PlainSerializer(lambda data: base64.b64encode(data).decode()),
    Field(max_length=2**18),
]


def _stream(terms: bytes) -> bytes:
    codes = [terms[at : at + 4] for at in range(0, len(terms), 4)]
    if codes and (codes[-1] != bytes(4) or len(codes) >= 2**16):
        raise ValueError("they are damaged; leave them out")
    return terms


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Header(_Line):
    """The first line: the format's version, and whose export it is."""

    bethink: int = VERSION
    tenant: Name = "default"
    user: Name | None = None
    namespace: Namespace = ""
    next: Number = 0
    """The seq that the user's next message would take."""


class StatementLine(_Line):
    """One statement that was read from a message."""

    part: Number
    kind: Kind
    subject: Text
    slot: Text
    value: Text
    quote: Text
    confidence: float = Field(ge=0, le=1)
    negated: bool
    change: bool
    day: date | None
    source: Literal["assistant", "user", "operator", "system"]
    origin: Name
    also: Number | None
    state: State | None
    pinned: bool
    learned: Time
    expires: Time | None
    weight: float | None = Field(None, ge=0, le=3.001)


class Use(_Line):
    """How often a message has been recalled, and when it last was."""

    count: Number
    at: Time


class MessageLine(_Line):
    """A message or a note, with all that was read from it, so that the two are stored together."""

    type: Literal["message"] = "message"
    seq: Number
    id: Name | None = None
    namespace: Namespace = ""
    session: Annotated[str, AfterValidator(lambda name: name and checked_name(name, "it"))]
    at: Time
    zone: str = "UTC"
    message: dict[str, Any]
    metadata: dict[str, Any] = {}
    retracted: bool = False
    expires: Time | None = None
    triggers: Number | None = None
    used: Use | None = None
    statements: list[StatementLine] = []


class SummaryRow(_Line):
    """One summary, of the messages from `first` to `last`. One with no gist is to be written anew."""

    level: int = Field(ge=-1, le=20)
    first: Number
    last: Number
    at: Time
    expires: Time | None
    gist: tuple[Text, Text, tuple[Text, ...], tuple[Text, ...]] | None


class SummariesLine(_Line):
    """All of one session's summaries."""

    type: Literal["summaries"] = "summaries"
    namespace: Namespace
    session: Name
    messages: Number
    """How many the session has, so that the summaries are not taken if one has been cut out."""
    rows: list[SummaryRow]


class AuditLine(_Line):
    """One event of the audit trail."""

    type: Literal["audit"] = "audit"
    number: Number
    at: Time
    namespace: Namespace
    action: Text
    actor: Text
    reason: Text
    first: Number | None
    seq: Number | None
    part: Number | None
    detail: Text | None


class PolicyLine(_Line):
    """The TTL of one layer in a namespace."""

    type: Literal["policy"] = "policy"
    namespace: Namespace
    layer: Annotated[str, AfterValidator(checked_layer)]
    seconds: Seconds


class ItemLine(_Line):
    """A LangGraph store's item. Which fields are searched is not stored, so its terms and vector come with it."""

    type: Literal["item"] = "item"
    labels: list[Annotated[str, Field(pattern=r"^[^.]+$")]]
    key: str
    value: dict[str, Any]
    created: Time
    updated: Time
    ttl: Seconds | None = None
    expires: Time | None = None
    terms: Annotated[Packed, AfterValidator(_stream)] = b""
    embedder: str | None = None
    vector: Packed = b""


class FeedbackLine(_Line):
    """The feedback on one turn."""

    type: Literal["feedback"] = "feedback"
    at: Time
    number: int = Field(ge=0, lt=2**31)
    namespace: Namespace
    session: Name | None
    asked: Number | None
    reply: Number | None
    liked: bool | None
    completed: bool | None
    expires: Time


class GradeLine(_Line):
    """A reviewer's verdict on one turn, with the messages that it needed."""

    type: Literal["grade"] = "grade"
    seq: Number
    at: Time
    verdict: Judgement
    needed: list[Number | None] = Field(max_length=1000)
    """None for a message that is not in the file."""


class End(_Line):
    """Shows that the file was not cut short."""

    type: Literal["end"] = "end"
    messages: Number


Line = MessageLine | SummariesLine | AuditLine | PolicyLine | ItemLine | FeedbackLine | GradeLine | End
_TYPES: dict[str, type[Line]] = {
    "message": MessageLine,
    "summaries": SummariesLine,
    "audit": AuditLine,
    "policy": PolicyLine,
    "item": ItemLine,
    "feedback": FeedbackLine,
    "grade": GradeLine,
    "end": End,
}
L = TypeVar("L", bound=_Line)


def header_of(first: Native) -> Header:
    """Return an export's checked header. Raise `InputError` if it is faulty or of another version."""
    if (version := first.record["bethink"]) != VERSION:
        raise InputError(f"this export has format {version}, and this release reads {VERSION}; upgrade bethink")
    try:
        return _checked(Header, first.record)
    except InputError as error:
        raise InputError(f"{first.position}: {error}") from None


def line_of(record: dict[str, Any]) -> Line | None:
    """Return a checked line. Return None for a fact or a case, which is worked out again from the statements."""
    if (kind := str(record.get("type"))) in ("fact", "case"):
        return None
    if kind not in _TYPES:
        raise InputError(f"type must be one of {', '.join(_TYPES)}, fact or case, not {kind!r:.40}")
    return _checked(_TYPES[kind], record)


def time_of(micros: int | None) -> datetime | None:
    """Return stored microseconds as a time in UTC, or None for None."""
    return None if micros is None else from_micros(micros)


def micros_of(at: datetime | None) -> int | None:
    """Return a time as microseconds to store, or None for None."""
    return None if at is None else to_micros(at)


def _checked(kind: type[L], record: dict[str, Any]) -> L:
    try:
        return kind.model_validate(record)
    except ValidationError as error:
        raise InputError(describe(error.errors()).replace("Value error, ", "")[:300]) from None
