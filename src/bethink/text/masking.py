"""Replace payment cards, national ids and API keys with a mark, judging by checksums and nearby words."""

import json
import re
import string
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from bethink.errors import InputError

KINDS = ("card", "national_id", "api_key")

_Span = tuple[int, int, str]

_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\n))"
_NUMBER = re.compile(
    rf"(?=[\dA-Z]){_START}(?<!\+)(?<!\d[-.])(?<![:,\[ ]-)(?:\d{{17}}[Xx]|\d{{9,20}}"
    r"|\d{6}[ -](?:\d{10,13}|\d{4}[ -]?\d{4}[ -]\d{3}[\dXx])|\d{3}[ -](?:\d\d[ -]\d{4}|\d{3}[ -]\d{3})"
    r"|\d{4}(?P<gap> {1,2}| ?- ?)\d{3,6}(?:(?P=gap)\d{3,6}\b)+(?:(?P=gap)\d\d?(?![/:]))?"
    r"|[A-Z][1289]\d{8}|[A-Z]{1,2}\d{6} ?\([\dA]\)|[A-Z]{2}(?: ?\d\d){3} ?[A-D])(?!\w|[-.]\d)",
    re.ASCII,
)
_FOUR_GROUPS = re.compile(r"\d{4}(?:\D+\d{4}){3}\b")
_ISSUED = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]\d\d|220[0-4]|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}|3[47]\d{13}"
    r"|3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?|(?:6[025]\d\d|64[4-9]\d|352[89]|35[3-8]\d|81[0-7]\d|955[89]"
    r"|5018|5020|5038|5893|6304|6759|676[1-3])\d{12,15}"
)
_RESIDENT = re.compile(r"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}(?:19|20)\d{9}[\dX]")
_NOUN = re.compile(
    r"(?:(?P<other>(?<![a-z])(?:order|tracking|ticket|invoice|transaction|txn|serial|s/n|(?:tele)?phone|tel"
    r"|mobile|fax|ref(?:erence)?|confirmation|booking|reservation|receipt|shipment|parcel|package|waybill"
    r"|policy|sku|isbn|imei|iccid|iban|barcode|timestamp|(?:gift|loyalty|library|membership|sim)[ _-]?card"
    r"|(?:user|customer|student|employee|member|payment|refund|trade|case|part|product)"
    r"(?=[ _-]?(?:id|no|num|#)))s?|[订訂运運保][单單]|[单單编編票学工][号號]|快[递遞]|物流|[发發]票|交易"
    r"|流水|序列|[电電][话話]|手[机機]|[条條]形?[码碼]|[时時][间間]戳|(?:[会會][员員]|礼品|购物|公交|打)卡)"
    r"|(?P<national_id>(?<![a-z])(?:ssn|sin|nino|hkid|social[ _-]?(?:security|insurance)|national[ _-]?"
    r"(?:id|insurance)|(?:id|identity|resident)[ _-]?(?:card|id)|(?:id|ni|identity)(?=[ _-]?(?:no|num)))"
    r"|身[份分][证證]|[证證]件|社[会會]安全|社保)|(?P<record>(?<![a-z])ids?)"
    r"|(?P<card>(?<![a-z])(?:(?:credit|debit|bank|master)?card|visa(?! n)|amex|unionpay|cc)s?|卡|[银銀]联))"
    r"(?P<number>(?>(?:[ _\":{-]{0,5}(?:numbers?|num|no\.?|ids?|code|#|[字编編单單]?[号號码碼]))*))(?![a-z])"
)
_LINK = re.compile(r"(?>(?:[\s:=#\"'`*(\[-]|is|was|are|it's|[就也]?[是为為]|如下|[改换][成为])*)")
# A noun no longer speaks for what follows once it has had its number, or in "pay the order with ...".
_CLAUSE_END = re.compile(
    r"[;!?。,\n](?=.*\w)|\. (?=.*\w\w)|\d{3}|\b(?:with|using|use|via)\b|用(?![户戶])|分别|(?<=number) are\b"
)
_NAMED_AFTER = re.compile(r" ?(?:(?:is|was) (?:my|the|our|your|his|her) |\(|[这這]?是(?:[我你他她]的?)?)")
_LISTED = re.compile(r"(?>(?:[\s,、/\"'*和与及或-]|and|or|\b\d\d?[.)])*)")
# The start of a URL, a hyphenated code or an IBAN.
_PREFIX = re.compile(r"(?:[/?&][!#-+\--~]*[/=]|\.[a-z]+/|[a-z]-|\b[a-z]{2}\d\d )\Z")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")

_KNOWN_KEY = re.compile(
    rf"{_START}(?:(?:AKIA|ASIA)[A-Z0-9]{{16}}\b|AIza[\w-]{{35,}}|ya29\.[\w.-]{{30,}}[\w-]|GOCSPX-[\w-]{{24,}}"
    r"|(?:gh[pousr]_|hf_|gsk_|r8_|npm_|whsec_|shpat_|dop_v1_|xai-|pplx-)[A-Za-z0-9]{30,}|github_pat_\w{30,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|(?:xox[abeprs]|xapp)-\d[\w-]{16,}|(?:glpat-|pypi-AgE)[\w-]{20,}"
    r"|LTAI[A-Za-z0-9]{12,20}\b|AKID[A-Za-z0-9]{32}\b|SG\.[\w-]{22}\.[\w-]{43}"
    r"|(?<!-)eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|sk-(?:[a-z0-9]{2,8}-){0,2}[A-Za-z0-9]{20}[\w-]*"
    r"|sk-(?:proj|svcacct|admin|ant-[a-z]+\d\d)-[\w-]{32,}|sk-(?P<value>[\w-]{20,}))"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{20})"
    r"(?:(?>(?:[\w\s+/=:,.\\\"']++|-(?!----))*)-----END [A-Z ]{11,40}-----|(?:(?>(?:\s|\\[rn])*)[\w+/=]{16,})+)",
    re.ASCII,
)
_NAMED_KEY = re.compile(
    r"(?:(?:api|access|secret|private|app|auth|subscription)[ _-]?key|secret|(?<!page)(?<!page_)token|bearer"
    r"|authorization: basic|[密秘金][钥鑰]|令牌)(?:[\s:=>\"'`*“「是为為]|\bis\b){0,12}"
    r"(?<![\w+/~-])(?P<value>[\w+/~-][\w+/~.-]{14,}[\w+/~-]={0,2})",
    re.ASCII | re.IGNORECASE,
)

_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*["{\[\d])')
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans("\u3000\xa0\u2009–‑", "   --")
_WIDE_DIGIT = re.compile("[０-９]")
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
        marks = ["[national id]", "[api key]", *self._patterns]
        self._mark = re.compile("|".join([r"\[card ending \d{4}\]", *map(re.escape, marks)]))

    def __call__(self, text: str) -> str:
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
            spans += _keys(text.translate(_NARROW))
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
        for match in _NUMBER.finditer(text):
            number, (start, end) = match[0], match.span()
            # One name covers a whole list of like numbers.
            if len(number) != length or not _LISTED.fullmatch(text, previous, start):
                lead = self._mark.split(text[max(previous, start - 80) : start])[-1]
                name = _name_before(_HUMP.sub(" ", lead).lower()) or _name_after(text[end : end + 40].lower())
            previous, length = end, len(number)
            if name == "other":
                continue
            # A security code, an expiry date or another card may follow a card like more of its groups.
            cards = [(*card.span(), self._mark_for(card[0])) for card in _FOUR_GROUPS.finditer(number)]
            split = cards and (name == "card" or length - cards[-1][1] < 5) and not self._mark_for(number)
            if split and all(mark for _, _, mark in cards):
                yield from ((start + first, start + last, mark) for first, last, mark in cards)
            elif mark := self._mark_for(number, name):
                yield start, end, mark

    def _mark_for(self, number: str, name: str | None = None) -> str:
        from stdnum import luhn
        from stdnum.us import ssn

        compact = number.replace(" ", "").replace("-", "").upper()
        if "national_id" in self._kinds and (
            (name == "national_id" and not (compact.isdigit() and 11 <= len(compact) <= 14))
            or (name is None and number[3] == number[6] == "-" and ssn.is_valid(number))
            or _is_resident_id(compact)
        ):
            return "[national id]"
        if "card" not in self._kinds or not compact.isdigit() or name == "record":
            return ""
        called = name == "card" and 13 <= len(compact) <= 20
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
    return next(kind for kind in ("other", "national_id", "card", "record") if noun[kind])


def _name_before(lead: str) -> str | None:
    """Say what the text before a number calls it. "Order number" reaches across its clause, "order" not."""
    clause = _CLAUSE_END.split(lead)[-1]
    nouns = list(_NOUN.finditer(clause))
    adjacent = nouns[-1] if nouns and _LINK.fullmatch(clause, nouns[-1].end()) else None
    if not adjacent and _PREFIX.search(lead):
        return "other"
    numbered = [noun for noun in nouns if noun["number"] or noun[0].endswith(("号", "號"))]
    if numbered:
        return _kind(numbered[-1])
    # In "the card for this order is", the last noun does not name the number.
    if not adjacent or (adjacent["other"] and any(noun["card"] or noun["national_id"] for noun in nouns)):
        return None
    return _kind(adjacent)


def _name_after(rest: str) -> str | None:
    noun = (link := _NAMED_AFTER.match(rest)) and _NOUN.match(rest, link.end())
    # A noun with a number of its own after it is about that number.
    return _kind(noun) if noun and not re.match(r"[ :#是为]*\d", rest[noun.end() :]) else None


def _keys(text: str) -> Iterator[_Span]:
    for match in _KNOWN_KEY.finditer(text):
        if not match["value"] or _is_random(match["value"]):
            yield *match.span(), "[api key]"
    for match in _NAMED_KEY.finditer(text):
        if _is_random(match["value"]):
            yield *match.span("value"), "[api key]"


def _is_random(value: str) -> bool:
    """Tell a key from a name, whose long runs are words: few digits, and capitals only to begin one."""
    return any(
        len(re.findall(r"\d|[A-Z](?![a-z]{2})", run)) >= 3 and not re.fullmatch(r"\d+|[A-Z]+", run)
        for run in re.findall(r"[A-Za-z0-9]{12,}", value)
    )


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
            quoted = json.dumps(mark, ensure_ascii=False)
            pieces += [kept, quoted if is_value and quotes % 2 == 0 else quoted[1:-1] if is_json else mark]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
