"""Takes a person out of a text: by what is known of them, and by the shapes of names, ids and contact details.

Error codes, models and versions stay, because they are what the next person's problem is recognised by.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from bethink.knowledge.identity import ADDRESS, EMAIL, ID, MARK, NAME, PHONE, written_forms
from bethink.text.patterns import HAN, aligned, any_of, compiled

_KEPT = (
    r"(?:\b(?:error|err|fault|status)(?: code)?|\b(?:version|build|firmware|model|port)"
    r"|错误(?:代?码)?|报错|故障代?码|版本号?|型号|端口)"
    r"[ :是为#]{0,3}-?[a-z\d][a-z\d._-]{0,30}(?![a-z\d._-]*@)|\b0x[a-f\d]{2,8}\b"
    r"|(?<![\d.])(?:192\.168|10\.\d{1,3}|127\.0)\.\d{1,3}\.\d{1,3}|(?<![\d.])(?P<same>[18])(?:\.(?P=same)){3}(?![\d.])"
    r"|(?<![\d-])20\d\d-[01]\d-[0-3]\d(?![\d-])|(?<![\d/])(?:[0-3]?\d/[0-3]?\d/20\d\d|20\d\d/[01]?\d/[0-3]?\d)(?![\d/])"
)
_ID_NOUN = any_of(
    """order ticket invoice booking reference ref account acct customer member membership serial s/n sn imei policy
    contract passport licence license plate meter id
    订单 工单 单号 账号 帐号 账户 户号 卡号 编号 工号 学号 序列号 会员号"""
)
_HANDLE_NOUN = r"(?:user ?name|ssid|wechat|whatsapp|telegram|skype|用户名|昵称|微信号?|qq号?|账号)"
_STREET = any_of(
    """street st road rd avenue ave lane ln drive dr way boulevard blvd close court ct place pl terrace crescent
    square gardens row highway parkway grove mews"""
)
_PLACE = rf"(?:(?![的了是在我到往])[{HAN}])"
_NUMBERED = r"[\d一二三四五六七八九十a-z-]{1,6} ?(?:号楼?(?!线)|单元|[栋幢座弄室楼层])"
_SHAPES = (
    (EMAIL, r"[a-z\d][a-z\d._+-]{0,63}@[a-z\d-]{1,40}(?:\.[a-z\d-]{1,40}){1,4}"),
    (NAME, r"(?:/home/|/users/|\\users\\)(?P<it>[^/\\\s]+)|(?<![a-z\d])@[a-z][\w.]{2,30}"),
    (ID, r"https?://[^\s?]+\?(?P<it>[!-~]+)"),
    (
        ADDRESS,
        rf"\b(?:(?:flat|apt\.?|apartment|unit|suite) #?\w{{1,5}},? )?\d{{1,5}}[a-z]?,? "
        rf"(?:(?!(?:the|a|my|on|in|to|of|usb|hard|flash|disk|[gt]b|times|minutes|days) )"
        rf"[a-z\d'.-]{{1,20}} ){{1,3}}{_STREET}\b"
        r"|\b(?:flat|apt\.?|apartment|suite) #?\d\w{0,4}|\b[a-z]{1,2}\d[a-z\d]? \d[abd-hjlnp-uw-z]{2}\b(?<![gt]b)",
    ),
    (
        ADDRESS,
        rf"{_PLACE}{{1,24}}?(?:[路街巷弄村苑园]|大道|胡同|小区|大厦|公寓)"
        rf"{_PLACE}{{0,4}}? ?(?:{_NUMBERED}){{1,5}}\d{{0,4}}"
        rf"|{_PLACE}{{2,12}}?(?:小区|大厦|公寓)|(?:{_NUMBERED}){{2,5}}\d{{0,4}}",
    ),
    (
        ID,
        rf"(?<![a-z]){_ID_NOUN}(?: (?:number|no\.?|id)|号码?)?(?: is|[是为])?[ :#]{{0,3}}"
        rf"(?P<it>(?=[a-z_/-]*\d)[a-z\d_/-]{{3,40}})",
    ),
    (ID, rf"(?<![a-z]){_HANDLE_NOUN}(?: is |[是为叫]|: ?|(?<![a-z]) ?)[\"'“]?(?P<it>[a-z\d][a-z\d_.-]{{3,40}})"),
    (ID, r"(?:[a-f\d]{2}[:-]){5}[a-f\d]{2}|(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}|\[card ending \d{4}\]|尾号 ?\d{4}"),
    (ID, r"[京津沪渝冀豫云辽黑湘皖鲁苏浙赣鄂桂甘晋蒙陕吉闽贵粤川青藏琼宁新][a-z][· ]?(?=[a-z]*\d)[a-z\d]{5,6}"),
    (PHONE, r"(?<![a-z\d-])[+(]{0,2}\d(?:[ ()/-]{0,2}\d){6,14}(?![a-z\d])|\b\d{3}\.\d{3}\.\d{4}\b"),
    (ID, r"(?<![a-z\d_-])(?=(?:[a-z_-]*\d){5})[a-z\d][a-z\d_-]*+(?<![\d]mah)"),
)
_TOWN = r"(?<=\[address\])(?:,? (?:in )?(?:[A-Z][A-Za-z]+|\[address\])){1,4}"
# A clause that only says who or where someone is has nothing left once they are out of it.
_INTRODUCING = (
    rf"{MARK}|\b(?:hi|hello|hey|dear|thanks|this|its?|is|im?|am|[ms]|my|name|here|speaking|calling|from|live|in|at|on"
    r"|and|the|call|reach|me|mrs?|ms|dr|e-?mail|phone|mobile|number|address|account|order|ticket)\b"
    r"|[你您]好|本人|身份证|姓名|名字|手机|电话|号码|联系|方式|邮箱|地址|收货|微信|账号|订单|[我是叫的家住在号]|[\W_]"
)


class Anonymous(NamedTuple):
    """A text without the person, and what was taken out of it."""

    text: str
    removed: list[str]


def anonymised(text: str, details: Mapping[str, str]) -> Anonymous:
    """Put a mark in the place of each of the `details`, and of all else that has the shape of one."""
    plain = aligned(text)
    kept = [match.span() for match in compiled(_KEPT).finditer(plain)]
    spans = [
        (*match.span(), mark)
        for detail, mark in details.items()
        for form in written_forms(detail, mark)
        for match in re.finditer(
            rf"(?<![a-z\d]){re.escape(form)}(?![a-z\d])" if form.isascii() else re.escape(form), plain
        )
        # Will and May are names only with their capitals.
        if form == aligned(detail) or not text[match.start()].islower()
    ]
    for mark, pattern in _SHAPES:
        for match in compiled(pattern).finditer(plain):
            start, end = match.span("it" if match.groupdict().get("it") else 0)
            if not any(first <= start and end <= last for first, last in kept):
                spans.append((start, end, mark))

    pieces: list[str] = []
    removed: list[str] = []
    done = 0
    for start, end, mark in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start > done or not removed:
            pieces += [text[done:start], mark]
            removed.append(text[start:end])
        elif end > done:
            removed[-1] += text[done:end]
        done = max(done, end)
    marked = "".join([*pieces, text[done:]])
    # What follows a street is its town.
    removed += compiled(_TOWN).findall(marked)
    return Anonymous(_without_introductions(compiled(_TOWN).sub("", marked)), [one.strip(" ,") for one in removed])


def _without_introductions(text: str) -> str:
    clauses = compiled(r"(?<=[，。；！])|(?<=[,.;!] )|(?<=\] and )(?=(?:my|the|I|i|it|our)\b)").split(text)
    kept = [clause for clause in clauses if "[" not in clause or compiled(_INTRODUCING).sub("", aligned(clause))]
    return "".join(kept).strip(" ,，;；")
