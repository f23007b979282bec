"""Works out what the columns of a table, or the fields of a JSON record, mean from their names."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache

from bethink.errors import InputError
from bethink.transfer.parsing.fields import role_of

# Where a record has two names of one kind, the earlier here wins and the other becomes metadata.
_NAMES = {
    "content": "content messagecontent messagetext messagebody message text body msg utterance datacontent "
    "消息内容 聊天内容 对话内容 内容 內容 消息 訊息 文本 正文",
    "role": "role senderrole sendertype speakerrole speakertype authorrole authortype messagerole "
    "角色 身份 发送者类型 发送方类型",
    "speaker": "speaker speakername sender sendername author authorname from fromname name "
    "发言人 发言者 说话人 发送者 发送人 发送方 發送者 昵称 姓名",
    "time": "timestamp datetime createdat createtime sentat senttime at time created ts createdtime createdon "
    "creationtime senton sendtime messagetime messagetimestamp "
    "发送时间 消息时间 聊天时间 创建时间 日期时间 时间戳 时间 發送時間 時間",
    "date": "date createddate datecreated creationdate sentdate datesent messagedate 日期 发送日期 创建日期",
    "session": "sessionid session conversationid conversation chatid threadid thread dialogid dialogueid "
    "ticketid 会话id 会话编号 会话 对话id 对话编号 工单号",
    "user": "userid customerid user username customer "
    "用户id 客户id 用戶id 客戶id 用户编号 客户编号 用户 用户名 客户 用戶 客戶",
    "id": "messageid msgid id 消息id 消息编号 编号 序号",
}
KINDS = tuple(_NAMES)
_TIME_NAMES = f"{_NAMES['time']} {_NAMES['date']}".split()
_DECORATION = re.compile(r"[\W_]")
_ZONE = re.compile(r"(?i:(?<![a-z])(?:utc|gmt)|(?-i:(?<=[a-z])U)tc) ?(?:([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?)?\W*$")
_UNIT = re.compile(r"[\W_](?:ms|s|iso|unix|epoch|local)\W*$", re.IGNORECASE)
_ID = "(?:id|uuid|guid|name|email|phone|no|num|number|key|ref|code|handle|login|编号|号|名|名称|姓名|昵称|手机号?|邮箱)"
_LIKE_USER = re.compile(
    "(?:.*(?:user|usr|customer|cust|client|member|account|contact|visitor|guest|patient|student|learner|player|owner"
    f"|person|buyer|subscriber|employee|用[户戶]|客[户戶]|会员|买家|访客|顾客|患者|学生|学员|员工|[账帐][号户]){_ID}?)"
    "|uid|openid|unionid|wxid|profileid|email(?:address)?|phone(?:number)?|mobile|手机号码?|邮箱|微信号"
)
_LIKE_SENDER_ID = re.compile(f"(?:sender|author|speaker|from|participant|发送[者人方]){_ID}")
_LIKE_ROLE = re.compile(
    "(?:message|msg|user|chat|turn)?(?:type|kind|source|origin)|.*(?:direction|role|方向)|who|side|party|actor"
    "|participant|sentby|(?:is)?(?:fromme|me|self|sender|send|sent|incoming|outgoing|inbound|outbound)"
    "|(?:消息)?(?:类型|来源)|收发.*|是否(?:本人|自己|发送)"
)
_LIKE_TIME = re.compile(r".*(?:time|date|stamp|epoch|created|sent|when|时间|時間|日期).*|.+(?:at|on|ts)")
_FLAG = re.compile("(?:isfrom|is|from|sentby|by|是否为?)(.+)|(bot)")

Chosen = tuple[tuple[str, str | None], ...]
"""The caller's choice of a name for some kinds. None says that the file has no such field."""


@dataclass(frozen=True, slots=True)
class ColumnMapping:
    """Which field holds each kind of value, and which unused fields look as if they might."""

    names: dict[str, str]
    """The field that holds each kind."""
    like_user: list[str]
    """Unused fields that may say whose a record is. It is empty if that is settled, as the next two are."""
    like_role: list[str]
    like_time: list[str]
    others: list[str]
    """Every unused field."""
    zone: tzinfo | None
    """What the name of the time's field says, as `Timestamp (UTC)` does."""
    is_message: bool
    """There is content, and a speaker, without whom every answer would be stored as the user's own words."""


def checked_columns(columns: Mapping[str, str | None] | None) -> Chosen:
    """Check the caller's `columns`, and return them as pairs of a kind and a field's name."""
    if columns is None:
        return ()
    if not isinstance(columns, Mapping) or not all(isinstance(name, str | None) for name in columns.values()):
        raise InputError("columns must be a dict such as {'user': 'customer_ref'}")
    for kind in columns:
        if kind not in KINDS:
            raise InputError(f"a column can be chosen for {', '.join(KINDS)}, not for {kind!r:.40}")
    return tuple((kind, name or None) for kind, name in columns.items())


def parse_pairs(pairs: Iterable[str] | None) -> dict[str, str]:
    """Return the dict that options such as `user=customer_ref` spell."""
    parsed = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{pair!r:.60} must be a pair such as user=customer_ref or outbound=assistant")
        parsed[key.strip()] = value.strip()
    return parsed


@lru_cache(maxsize=1024)
def columns_of(fields: tuple[str, ...], chosen: Chosen) -> ColumnMapping:
    """Return the meaning of each field. A nested one is named by its path, as in `customer.id`."""
    names = {kind: field for kind, name in chosen if name and (field := field_named(name, fields))}
    settled = {kind for kind, name in chosen if name is None} | names.keys()
    decided = {kind for kind, _ in chosen}
    if ("time", None) in chosen:
        decided.add("date")
    keys = {_key(_UNIT.sub("", _ZONE.sub("", field))): field for field in reversed(fields)}
    for kind in KINDS:
        free = [keys[name] for name in _NAMES[kind].split() if name in keys and keys[name] not in names.values()]
        if free and kind not in decided:
            names[kind] = free[0]
    settled |= names.keys()
    others = [field for field in fields if field not in names.values()]
    like_user = [field for field in others if _is_like_user(field, has_speaker="speaker" in settled)]
    like_role = [field for field in others if _LIKE_ROLE.fullmatch(_key(field)) or flag_role(field)]
    like_time = [field for field in others if "." not in field or _is_nested_time(field)]
    return ColumnMapping(
        names=names,
        like_user=[] if "user" in settled else like_user,
        like_role=[] if "role" in settled else like_role,
        like_time=[] if settled & {"time", "date"} else like_time,
        others=others,
        zone=_zone(names.get("time", "")) or _zone(names.get("date", "")),
        is_message="content" in names and bool(like_role or like_user or settled & {"role", "speaker", "user"}),
    )


def field_named(name: str, fields: Iterable[str]) -> str | None:
    """Return the field of this name, or else one that differs only in case, spaces and punctuation."""
    alike = [field for field in fields if _key(field) == _key(name)]
    return name if name in alike else next(iter(alike), None)


def flag_role(field: str) -> str | None:
    """Return the role that true stands for in a field such as `is_bot`."""
    flag = _FLAG.fullmatch(_key(field.rpartition(".")[2]))
    role = role_of(flag[1] or flag[2]) if flag else None
    return role if role in ("user", "assistant") else None


def is_named_like_time(field: str) -> bool:
    """Return whether a field's name suggests that it holds a time."""
    return bool(_LIKE_TIME.fullmatch(_key(field)))


def _is_like_user(field: str, *, has_speaker: bool) -> bool:
    keys = (_key(field), _key(field.rpartition(".")[2]))
    return any(_LIKE_USER.fullmatch(key) or (not has_speaker and _LIKE_SENDER_ID.fullmatch(key)) for key in keys)


def _is_nested_time(field: str) -> bool:
    """Metadata may hold any number of dates that are not the message's, so only the usual names count there."""
    return any(_key(part) in _TIME_NAMES for part in field.split("."))


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return _DECORATION.sub("", unicodedata.normalize("NFKC", name[:200])).lower()


def _zone(field: str) -> tzinfo | None:
    found = _ZONE.search(field)
    if not found:
        return None
    sign, hours, minutes = found.groups()
    if not sign:
        return UTC
    offset = timedelta(hours=int(hours), minutes=int(minutes or 0))
    return timezone(offset if sign == "+" else -offset)
