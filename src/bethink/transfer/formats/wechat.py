"""WeChat's message table, as its export tools save it in CSV. It is a chat between people."""

from collections.abc import Iterator

from bethink.transfer.parsing.columns import field_named
from bethink.transfer.parsing.fields import Record, name_of, with_source_fields
from bethink.transfer.parsing.items import ChatDraft, RecordError
from bethink.transfer.parsing.record_layout import Layout, truth_of

COLUMNS = ("IsSender", "StrContent")
"""The columns by which the table is recognised."""
_TEXT = 1


def message(record: Record, where: str, layout: Layout) -> Iterator[ChatDraft]:
    """Yield a row's message, if it is text. What the account's owner did not send is another person's, by name."""

    def cell(name: str) -> str:
        return str(record.get(field_named(name, record) or "", "")).removesuffix(".0")

    text = record[str(field_named("StrContent", record))]
    try:
        kind = int(cell("Type") or _TEXT)
    except ValueError:
        raise RecordError("its Type is not a whole number") from None
    if kind != _TEXT:  # pictures, calls and notices, whose content is markup
        return
    if not text:
        raise RecordError("has no content")
    is_own = truth_of(cell("IsSender")) if cell("IsSender") else None
    if is_own is None:
        raise RecordError("its IsSender is neither 1 nor 0")
    role = layout.roles.get(str(int(is_own)), "user")
    body, talker = {"role": role, "content": text}, cell("TalkerId")
    # Where the caller says who the other side is, it is not a third person.
    if not is_own and "0" not in layout.roles:
        known_as = cell("Remark") or cell("NickName") or cell("Sender") or f"contact {talker}".strip()
        body["name"] = str(name_of(known_as, "the sender"))
    at = layout.times.read(cell("CreateTime") or cell("StrTime"), where)
    session = name_of(f"wechat-{talker}" if talker else "wechat", "the talker")
    yield ChatDraft(where, session, None, [with_source_fields(body, None, at, {})], whole=False)
