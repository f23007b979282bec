"""Replace payment cards, national ids, API keys and passwords with a mark, judging by formats and labels."""

import json
import re
import string
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from bethink.errors import InputError
from bethink.text.credentials import (
    PASSWORD_MARK,
    WORD_START,
    find_keys,
    find_passwords,
    lowercase_words,
    mask_password_fields,
)
from bethink.text.deferred import deferred

KINDS = ("card", "national_id", "api_key", "password")

_Span = tuple[int, int, str]

_NUMBER = deferred(
    rf"(?=[\dA-Z]){WORD_START}(?<!\+)(?<!\d[-.])(?<![:,\[ ]-)(?:\d{{17}}[Xx]|\d{{9,20}}"
    r"|\d{6}[ -](?:\d{10,13}|\d{4}[ -]?\d{4}[ -]\d{3}[\dXx])|\d{3}[ -](?:\d\d[ -]\d{4}|\d{3}[ -]\d{3})"
    r"|\d{4}(?P<gap> {1,2}| ?- ?)\d{3,6}(?:(?P=gap)\d{3,6}\b)+(?:(?P=gap)\d\d?(?![/:]))?"
    r"|[A-Z][1289]\d{8}|[A-Z]{1,2}\d{6} ?\([\dA]\)|[A-Z]{2}(?: ?\d\d){3} ?[A-D])(?!\w|[-.]\d)",
    re.ASCII,
)
_FOUR_GROUPS = deferred(r"\d{4}(?:\D+\d{4}){3}\b")
_ISSUED = deferred(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]\d\d|220[0-4]|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}|3[47]\d{13}"
    r"|3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?|(?:6[025]\d\d|64[4-9]\d|352[89]|35[3-8]\d|81[0-7]\d|955[89]"
    r"|5018|5020|5038|5893|6304|6759|676[1-3])\d{12,15}"
)
_RESIDENT = deferred(r"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}(?:19|20)\d{9}[\dX]")
_NOUN = deferred(
    r"(?:(?P<other>(?<![a-z])(?:order|tracking|ticket|invoice|transaction|txn|serial|s/n|(?:tele)?phone|tel"
    r"|mobile|fax|ref(?:erence)?|confirmation|booking|reservation|receipt|shipment|parcel|package|waybill"
    r"|policy|sku|isbn|imei|iccid|iban|barcode|timestamp|cursor|offset|hash|checksum|p/n|mpn"
    r"|(?:gift|loyalty|rewards|library|membership|sim|phone|access|transit|student)[ _-]?card"
    r"|(?:next|page|continuation)[ _-]?token"
    r"|(?:user|customer|student|employee|member|payment|refund|trade|case|part|product|item|model|meeting)"
    r"(?=[ _-]?(?:id|no|num|#)))s?|[订訂运運保][单單]|[单單编編票学工][号號]|快[递遞]|物流|[发發]票|交易"
    r"|流水|序列|(?:[电電][话話]|手[机機])卡?|[条條]形?[码碼]|[时時][间間]戳|[会會][议議]|[零配部]件|[型料货貨][号號]"
    r"|(?:[会會][员員]|礼品|购物|公交|交通|[门門]禁|校[园園]|加油|充值|流量|物[联聯][网網]|sim ?|打)卡)"
    r"|(?P<national_id>(?<![a-z])(?:ssn|sin|nino|hkid|social[ _-]?(?:security|insurance)|national[ _-]?"
    r"(?:id|insurance)|(?:id|identity|resident)[ _-]?(?:card|id)|(?:ni|identity)(?=[ _-]?(?:no|num)))"
    r"|身[份分][证證]|[证證]件|社[会會]安全|社保)|(?P<record>(?<![a-z])ids?)"
    r"|(?P<card>(?<![a-z])(?:(?:credit|debit|bank|master)?card|visa(?! n)|amex|unionpay|cc)s?|卡|[银銀]联))"
    r"(?P<number>(?>(?:[ _\":{-]{0,5}(?:numbers?|num|no\.?|ids?|code|#|[字编編单單]?[号號码碼]))*))(?![a-z])"
)
_LINK = deferred(r"(?>(?:[\s:=#\"'`*(\[-]|is|was|are|it's|[就也]?[是为為]|如下|[改换][成为])*)")
# A noun no longer speaks for what follows once it has had its number, or in "pay the order with ...".
_CLAUSE_END = deferred(
    r"[;!?。,\n](?=.*\w)|\. (?=.*\w\w)|\d{3}|\b(?:with|using|use|via)\b|用(?![户戶])|分别|(?<=number) are\b"
)
_NAMED_AFTER = deferred(r" ?(?:(?:is|was) (?:my|the|our|your|his|her) |\(|[这這]?是(?:[我你他她]的?)?)")
_LISTED = deferred(r"(?>(?:[\s,、/\"'*和与及或-]|and|or|\b\d\d?[.)])*)")
# The start of a URL, a hyphenated code or an IBAN.
_PREFIX = deferred(r"(?:[/?&][!#-+\--~]*[/=]|\.[a-z]+/|[a-z]-|\b[a-z]{2}\d\d )\Z")
# Many things have a card number or an ID number. These words before one leave it a payment card's, or a person's.
_PLAIN_CARD = deferred(
    r"(?:[^\w -]|\A|\d|\b(?:my|your|his|her|our|their|the|this|that|an?|new|old|other|and|or|with|on|to|by|use|charge"
    r"|credit|debit|bank|master|prepaid|payment|billing|atm|visa|amex)"
    r"|[我你您他她的张張新这這个個下是和用行]|信用|借[记記]|[储儲]蓄|工[资資]|[银銀]联|[收付]款)[ _-]*\Z"
)
_PERSONAL_ID = deferred(r"(?:\b(?:my|your|his|her|personal|government|citizen|tax|taxpayer)|[我你他她]的?)[ _-]*\Z")
_CARD_START = deferred(r"[2-6]|81|955")
_ASSIGNED = deferred(r"(?:\b(?:is|was|are|be|to)|[:=是为為成])[\s\"'`*]*\Z")
# A social security number has no check digit, and part numbers are written in the same way.
_SSN_TOPIC = deferred(
    r"(?i)(?<![a-z])(?:ssns?|ss ?#|my social|social.?security|taxpayer|tax id|w-?[249])(?![a-z])"
    r"|社[会會]安全|社安"
)
_BARE_ANSWER = deferred(r"(?i)(?>(?>\W|\b(?:it|s|is|mine|sure|yes|ok|okay|here)\b|[是我的好])*)[\d-]{11}\W*")

_JSON = deferred(r'\s*(?:\{\s*"|\[\s*["{\[\d])')
_ESCAPE = deferred(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans("\u3000\xa0\u2009–‑", "   --")
_WIDE_DIGIT = deferred("[０-９]")
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_KEY_CHARACTERS = bytes.maketrans(f"{string.ascii_letters}{string.digits}_+/~.-".encode(), b"a" * 68)


class Masker:
    """`patterns` maps the application's own labels to regular expressions. They run after `kinds`."""

    def __init__(self, kinds: Iterable[str] = KINDS, patterns: Mapping[str, str] = {}) -> None:
        self._kinds = frozenset(kinds)
        if unknown := self._kinds.difference(KINDS):
            raise InputError(f"Cannot mask {min(unknown)!r}. The kinds are: {', '.join(KINDS)}.")
        self._patterns = {}
        for label, pattern in patterns.items():
            try:
                self._patterns[f"[{label}]"] = re.compile(pattern)
            except (re.error, OverflowError) as error:
                raise InputError(f"The pattern for {label!r} is not a regular expression: {error}") from None
        marks = ["[national id]", "[api key]", PASSWORD_MARK, *self._patterns]
        self._mark = re.compile("|".join([r"\[card ending \d{4}\]", *map(re.escape, marks)]))

    def __call__(self, text: str) -> str:
        if "password" in self._kinds:
            text = mask_password_fields(text)
        # A mark changes what its neighbours are next to. The cap keeps the time linear.
        for _ in range(4):
            is_json = _JSON.match(text) is not None
            plain = _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text) if is_json else text
            if not (spans := self._find(plain)):
                break
            text = _replaced(text, spans, is_json)
        return text

    def _find(self, text: str) -> list[_Span]:
        # Byte tables rule out most messages many times faster than a regular expression could.
        raw = text.encode("ascii", "replace")
        spans: list[_Span] = []
        if "api_key" in self._kinds and b"a" * 16 in raw.translate(_KEY_CHARACTERS):
            spans += [(start, end, "[api key]") for start, end in find_keys(text.translate(_NARROW))]
        if "password" in self._kinds and (b"@" in raw or b"=" in raw):
            spans += [(start, end, PASSWORD_MARK) for start, end in find_passwords(text)]
        if b"000000" in raw.translate(_DIGITS, b" -?") or (not text.isascii() and _WIDE_DIGIT.search(text)):
            spans += self._numbers(text.translate(_NARROW))
        if self._patterns:
            edges = [edge for mark in self._mark.finditer(text) for edge in mark.span()]
            for label, pattern in self._patterns.items():
                for start, end in (match.span() for match in pattern.finditer(text) if match[0]):
                    before = bisect_right(edges, start)
                    if before % 2 == 0 and before == bisect_left(edges, end):
                        spans.append((start, end, label))
        return spans

    def _numbers(self, text: str) -> Iterator[_Span]:
        name, previous, length = None, 0, 0
        may_be_ssn = bool(_SSN_TOPIC.search(text) or _BARE_ANSWER.fullmatch(text))
        for match in _NUMBER.finditer(text):
            number, (start, end) = match[0], match.span()
            # One name covers a whole list of like numbers.
            if len(number) != length or not _LISTED.fullmatch(text, previous, start):
                lead = self._mark.split(text[max(previous, start - 80) : start])[-1]
                name = _name_before(lowercase_words(lead)) or _name_after(text[end : end + 40].lower())
            previous, length = end, len(number)
            if name == "other":
                continue
            # A security code, an expiry date or another card may follow a card like more of its groups.
            cards = [(*card.span(), self._mark_for(card[0])) for card in _FOUR_GROUPS.finditer(number)]
            split = cards and (name == "card" or length - cards[-1][1] < 5) and not self._mark_for(number)
            if split and all(mark for _, _, mark in cards):
                yield from ((start + first, start + last, mark) for first, last, mark in cards)
            elif mark := self._mark_for(number, name, may_be_ssn=may_be_ssn):
                yield start, end, mark

    def _mark_for(self, number: str, name: str | None = None, *, may_be_ssn: bool = False) -> str:
        from stdnum import luhn
        from stdnum.us import ssn

        compact = number.replace(" ", "").replace("-", "").upper()
        if "national_id" in self._kinds and (
            (name == "national_id" and not (compact.isdigit() and 11 <= len(compact) <= 14))
            or (name == "id number" and (len(compact) >= 15 or not compact.isdigit()))
            or (may_be_ssn and name != "record" and number[3] == number[6] == "-" and ssn.is_valid(number))
            or _is_resident_id(compact)
        ):
            return "[national id]"
        if "card" not in self._kinds or not compact.isdigit() or name in ("record", "id number"):
            return ""
        called = name == "card" and 13 <= len(compact) <= 20 and _CARD_START.match(compact)
        valid = _ISSUED.fullmatch(compact) and luhn.is_valid(compact)
        return f"[card ending {compact[-4:]}]" if called or valid else ""


def _is_resident_id(number: str) -> bool:
    from stdnum.cn import ric

    # ric.is_valid would turn down everyone born before their county got its present code.
    try:
        valid = _RESIDENT.fullmatch(number) and ric.get_birth_date(number)
        return bool(valid) and ric.calc_check_digit(number) == number[-1]
    except ValueError:
        return False


def _kind(noun: re.Match[str]) -> str:
    """Return what a noun names. An "id number" may be a national id, and an "unknown card" a payment card."""
    before = noun.string[: noun.start()]
    if noun["card"]:
        is_generic = noun["card"] in ("card", "cards", "卡")
        return "unknown card" if is_generic and not _PLAIN_CARD.search(before) else "card"
    if noun["record"] and noun["number"]:
        if _PERSONAL_ID.search(before):
            return "national_id"
        return "record" if before.rstrip(" _-")[-1:].isalpha() else "id number"
    return next(kind for kind in ("other", "national_id", "record") if noun[kind])


def _name_before(lead: str) -> str | None:
    """Say what the text before a number calls it. "Order number" reaches across its clause, "order" not."""
    clause = _CLAUSE_END.split(lead)[-1]
    nouns = list(_NOUN.finditer(clause))
    adjacent = nouns[-1] if nouns and _LINK.fullmatch(clause, nouns[-1].end()) else None
    if not adjacent and _PREFIX.search(lead):
        return "other"
    numbered = [noun for noun in nouns if noun["number"] or noun[0].endswith(("号", "號"))]
    if numbered:
        kind = _kind(numbered[-1])
        # In "my card number was refused for 4400123412341234", the label is not this number's.
        return kind if kind in ("other", "record") or adjacent or _ASSIGNED.search(clause) else None
    # In "the card for this order is", the last noun does not name the number.
    if not adjacent or (adjacent["other"] and any(noun["card"] or noun["national_id"] for noun in nouns)):
        return None
    return _kind(adjacent)


def _name_after(rest: str) -> str | None:
    noun = (link := _NAMED_AFTER.match(rest)) and _NOUN.match(rest, link.end())
    # A noun with a number of its own after it is about that number.
    return _kind(noun) if noun and not re.match(r"[ :#是为]*\d", rest[noun.end() :]) else None


def _replaced(text: str, spans: list[_Span], is_json: bool) -> str:
    """Put the marks in. The spans of JSON text count each escape as one character."""
    escapes = list(_ESCAPE.finditer(text)) if is_json else []
    shifts = [0, *accumulate(len(escape[0]) - 1 for escape in escapes)]
    places = [escape.start() - shift for escape, shift in zip(escapes, shifts, strict=False)]
    pieces, done, quotes = [], 0, 0
    for start, end, mark in sorted(spans, key=lambda span: (span[0], -span[1])):
        start, end = (place + shifts[bisect_left(places, place)] for place in (start, end))
        if start >= done:
            kept = text[done:start]
            quotes += _ESCAPE.sub("", kept).count('"')
            is_value = kept.rstrip().endswith((":", ",", "[") if is_json else '":')
            is_value = is_value and not text.startswith("@", end)
            quoted = json.dumps(mark, ensure_ascii=False)
            pieces += [kept, quoted if is_value and quotes % 2 == 0 else quoted[1:-1] if is_json else mark]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
