"""Finds the ids of orders, tickets and the like, by the noun beside them."""

import re
from collections.abc import Iterator

from bethink.extract.rules.message import HIDDEN, Span, sentence_around, visible
from bethink.extract.slots import USER
from bethink.records.claims import Claim
from bethink.text.calendar_names import MONTH_ABBREVIATION
from bethink.text.patterns import HAN, aligned, any_of, compiled

_NOUNS = {
    "order": "order 订单 定单 单号",
    "ticket": "ticket 工单 服务单 报修单 售后单",
    "invoice": "invoice 发票 账单",
    "tracking": "tracking shipment parcel waybill 快递 运单 物流 快递单 物流单 包裹",
    "booking": "booking reservation confirmation 预订 预定 预约",
    "case": "case claim 案件 案号 受理",
    "record": "record 病历 病案 档案 记录",
}
_SLOT_OF = {noun: slot for slot, nouns in _NOUNS.items() for noun in nouns.split()}
# 保单号 and 存单号 are not orders, and 预订 with no 号 is a verb.
_NOUN = (
    rf"(?<![a-z])(?!(?<=[{HAN}])(?<![的我个下查看是])单号|预[订定约](?!的?[编号单码 :#]))"
    rf"(?P<noun>{any_of(' '.join(_SLOT_OF))})s?"
)
_ID = r"(?P<id>(?=[a-z_/-]{0,20}\d)[a-z\d]{1,32}+(?>(?:[-_/][a-z\d]{1,32}+){0,5}))(?![a-z\d@%*]|[.,:]\d)"
_AFTER_NOUN = (
    rf"{_NOUN}(?P<label> (?:number|num|no|nr|id|ref|reference|code)s?\b\.?|[的(]?(?:编号|号码|单号|号|码| ?id))?"
    rf"(?P<link> (?:is|was|are)|'s|是|为)?(?P<mark> ?[:#]{{1,2}}(?: #)?)?(?:(?<![a-z]) ?| )[\"'`“「(\[]?{_ID}"
)
_BEFORE_NOUN = rf"(?<![a-z\d_/.$¥-]){_ID} ?(?:[这那][个笔张]|号|的){_NOUN}"
_ONE_MORE = rf"(?:,? (?:and|or|&) |, ?| ?[、和与] ?)#?{_ID}"
_DATE_OR_AMOUNT = (
    r"\d{4}[-/]\d\d?(?:[-/]\d\d?)?|\d\d?[-/]\d\d?(?:[-/]\d{2,4})?|\d{1,3}[-/]\d{1,3}|(?:usd|rmb|eur|gbp|cny|fy"
    r"|[qxv])\d{1,4}(?<!\w{5})"
    r"|(?:usd|rmb|eur|gbp|cny)\d+|\d+(?:st|nd|rd|th|[ap]m|k|kg|g|ml|mm|cm|[gt]b|p|s|x|pcs|usd|rmb|eur"
    r"|-[a-z]{3,}.*)|covid-?19"
    rf"|\d\d?-?{MONTH_ABBREVIATION}[a-z\d-]*"
)
_YEAR_OR_PHONE = (
    r"0\d[0-3]\d|(?:19|20)\d\d(?:[01]\d[0-3]\d)?|\d{1,3}00+|1[3-9]\d{9}|\d{3,4}-\d{3,4}-\d{4}|0\d{2,3}-\d{7,8}"
)
_UNIT = (
    r" ?(?:[元块个件条份张次年月日天点笔台万步米字人多$€£]|公里|分钟|小时|美元|单(?!号))"
    r"| (?:(?!was|is|has|does|says|shows|needs|as|plus|thanks|pls|its|seems|keeps|looks|contains|includes|arrives|ships"
    r"|status|yours|this)[a-z]{2,14}s|usd|eur|gbp|rmb|yuan|each|per|of|more|people)\b"
)
_AS_VERB = r"\b(?:to|i|we|you|please|'ll|will|can|could|should|in|a|world|new|just) $"
_MOST = 50


def references_in(text: str) -> list[Claim]:
    """The orders, tickets and other records that a message names by id, in questions too."""
    if not compiled(r"\d").search(text):
        return []
    plain = visible(text)
    claims: dict[tuple[str, str], Claim] = {}
    for slot, (start, end) in _ids(aligned(text), plain):
        first, last = sentence_around(plain, start, end)
        claims.setdefault((slot, text[start:end]), Claim(USER, slot, text[start:end], text[first:last]))
        if len(claims) == _MOST:
            break
    return list(claims.values())


def _ids(whole: str, plain: str) -> Iterator[tuple[str, Span]]:
    """An id may be in quotation marks, but a noun there is somebody else's word, or code."""
    if not compiled(any_of(" ".join(_SLOT_OF))).search(plain):
        return
    for match in compiled(_AFTER_NOUN).finditer(whole):
        is_labelled = bool(match["label"] or "#" in (match["mark"] or "") or match["noun"].endswith("号"))
        if plain[match.start()] == HIDDEN or not (is_labelled or _is_noun(match)):
            continue
        item: re.Match[str] | None = match
        while item and _is_id(item, is_labelled=is_labelled) and _shape(item["id"]) == _shape(match["id"]):
            yield _SLOT_OF[match["noun"]], item.span("id")
            item = compiled(_ONE_MORE).match(whole, item.end())
    if not plain.isascii():
        for match in compiled(_BEFORE_NOUN).finditer(plain):
            if len(match["id"]) > 5 and _is_id(match, is_labelled=False):
                yield _SLOT_OF[match["noun"]], match.span("id")


def _is_noun(match: re.Match[str]) -> bool:
    """People also order 1250 bolts, and their invoice is 1250."""
    if match["link"] and match["id"].isdigit() and len(match["id"]) < 6:
        return False
    return not compiled(_AS_VERB).search(match.string, max(0, match.start() - 8), match.start())


def _is_id(match: re.Match[str], *, is_labelled: bool) -> bool:
    written = match["id"]
    if len(written) < (3 if is_labelled else 4) or compiled(_DATE_OR_AMOUNT).fullmatch(written):
        return False
    if is_labelled:
        return True
    if compiled(_YEAR_OR_PHONE).fullmatch(written) or sum(map(str.isdigit, written)) < 2:
        return False
    return not (written.isdigit() and len(written) < 8 and compiled(_UNIT).match(match.string, match.end("id")))


def _shape(written: str) -> tuple[bool, int]:
    return written.isdigit(), len(written) if written.isdigit() else 0
