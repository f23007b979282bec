"""Finds what may identify a user: in their facts, and where people introduce or address each other."""

import functools
from collections.abc import Iterable, Iterator

import regex

from bethink.knowledge.common_names import CHINESE_GIVEN, CHINESE_SURNAMES, GIVEN_NAMES, SURNAMES
from bethink.records.facts import Fact
from bethink.text.patterns import HAN, aligned, compiled

NAME, ID, PHONE, EMAIL, ADDRESS, OTHER = "[name]", "[id]", "[phone]", "[email]", "[address]", "[removed]"
MARK = r"\[[a-z ]{2,20}\]"
"""What stands for something that was taken out, here or by masking."""

_RELATIVES = "spouse partner mother father sister brother son daughter child cousin grandmother grandfather aunt uncle"
_MARKS_BY_SLOT = {
    **dict.fromkeys(f"name alias pet friend boss colleague {_RELATIVES}".split(), NAME),
    **dict.fromkeys(["order", "ticket", "invoice", "tracking", "booking", "case", "record"], ID),
    **dict.fromkeys(["employer", "birthday"], OTHER),
    **dict.fromkeys(["address", "city"], ADDRESS),
    "phone": PHONE,
    "email": EMAIL,
}
_ID_SLOT = r"(?:\b|_)(?:id|number|account|serial|username|handle)(?:\b|_)|[号账]"

_SURNAME = (
    "(?:欧阳|司马|上官|诸葛|闻人|[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕"
    "丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付傅方邹熊白孟秦邱侯江尹薛闫阎段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔向常汤康易乔赖文"
    "施洪季倪庄聂章鲁岳翟殷詹申耿关兰焦俞左柳甘祝包宁尚符舒阮柯纪梅童凌毕单裴霍涂苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕])"
)
_CHINESE_NAME = rf"{_SURNAME}[{HAN}]{{1,2}}?(?![{HAN}])"
_CHINESE_TITLE = "(?:先生|女士|小姐|太太|老师|师傅|经理|医生|同学|阿姨|老板)"
_FORMS_OF_ADDRESS = {"先生", "女士", "小姐", "老师"}
_WORD = r"\p{Lu}[\p{Ll}'’-]+(?:\p{Lu}\p{Ll}+)?"
_FULL_NAME = rf"(?!I['’]){_WORD}(?: (?:(?:van|von|de|der|al|bin) )*(?!I['’]){_WORD}){{0,2}}"
_ENGLISH_KIN = "wife|husband|partner|mother|mum|mom|father|dad|sister|brother|son|daughter|friend|boss|colleague"
_NAMINGS = (
    rf"\b(?i:name is|name's|name:|named|call me|this is|i['’]?m|i am|it['’]s|(?:mrs?|ms|miss|mx|dr|prof)\.?"
    rf"|my (?:{_ENGLISH_KIN}),?) ({_FULL_NAME})",
    rf"\b(?i:hi|hello|hey|dear|thanks|thank you|sorry|regards|cheers)"
    rf"(?:,\n| |, (?={_FULL_NAME}(?:[.!]|$)))({_FULL_NAME})",
    rf"(?:^|(?<=[.!?,] ))({_FULL_NAME}) (?:here|speaking)\b",
    r"\b(?i:my name is|my name's) (\p{L}+(?: (?!and\b|from\b|i\b|my\b)\p{L}+)?)",
    rf"(?:我是|本人|叫|(?:姓名|名字|户主|户名|机主|联系人|收[件货]人)[是为:： ]*)({_CHINESE_NAME}|{_FULL_NAME})",
    rf"(?:我叫|我(?:儿子|女儿|老婆|老公|妈妈?|爸爸?|朋友|同事)叫?)((?:{_SURNAME}|[小老阿])[{HAN}]{{1,2}}?)(?![{HAN}])",
    rf"我(?:儿子|女儿|老婆|老公|妈妈?|爸爸?|朋友|同事)叫?((?:{_SURNAME}|[小老阿])[{HAN}]{{1,2}}?)(?=[的说在用家])",
    rf"({_SURNAME}[{HAN}]{{0,2}}?{_CHINESE_TITLE})(?=[您你，,：:！!]|$)|((?<![{HAN}]){_SURNAME}{_CHINESE_TITLE})",
    rf"({_SURNAME}(?:先生|女士|小姐))|(?:我|免贵)(姓{_SURNAME})",
    rf"\b((?=(?:{'|'.join(GIVEN_NAMES.split())})\b){_FULL_NAME})",
    rf"\b((?:(?<=[\p{{Ll}},:] ){_WORD} )?(?:{'|'.join(SURNAMES.split())}))\b(?!-)",
    # Several surnames are also measure words, or the end of a word.
    rf"(?<![\d一两三四五六七八九十几这那每半行紧夸扩纸换])([{CHINESE_SURNAMES}]"
    rf"(?:(?!子|明[细显天白]|平[板台时]|超[过时]|海[报外]|国[内外际]|建[议立])[{CHINESE_GIVEN}]{{1,2}}|[子小][{CHINESE_GIVEN}]"
    rf"|总(?![是共计结额])|工(?![作具程厂单资商])|经理|主任|老师|师傅|医生))",
)
_HANDLES = (
    r"(?i)\b(?:log|sign)(?:g?ed|g?ing)?[ -]?[io]n as [\"'“]?"
    r"(?!(?:an?|the|my|usual|normal|before|admin|administrator|root|guest|soon|well|it|i|you)\b)([a-z][\w.-]{2,40}\w)",
    r"(?i)\b(?:user ?name|user id|login name)(?: is|:) [\"'“]?"
    r"((?!(?:not|wrong|correct|invalid|already)\b)[a-z][\w.-]{2,40}\w)",
    r"(?i)(?<![a-z\d._+-])(?!(?:support|info|help|admin|sales|service|contact|office|mail|hello|billing|test|root|user)@)"
    r"([a-z][a-z\d._+-]{3,63})@[a-z\d-]+\.[a-z]",
)


def details_in(facts: Iterable[Fact]) -> dict[str, str]:
    """Return the values and names in a user's facts that may identify somebody, each with the mark to put for it."""
    details = {}
    for fact in facts:
        if fact.subject != "user":
            details[fact.subject] = NAME
        if fact.speaker:
            details[fact.speaker] = NAME
        if mark := _MARKS_BY_SLOT.get(fact.slot, ID if compiled(_ID_SLOT).search(fact.slot) else None):
            details[fact.value] = mark
    return details


def names_in(text: str) -> Iterator[str]:
    """Yield the common names in a text, and those by which people introduce or address each other."""
    return _captured(_NAMINGS, text)


def handles_in(text: str) -> Iterator[str]:
    """Yield the account names in a text. Said once with their label, they may stand bare in a step or a link."""
    return _captured(_HANDLES, text)


def written_forms(detail: str, mark: str) -> set[str]:
    """Return the folded ways to write a detail. A name also stands by its parts."""
    plain = aligned(detail).strip()
    forms = {plain}
    if mark == NAME:
        forms.update(plain.split())
        if compiled(f"[{HAN}]{{2,4}}").fullmatch(plain):
            forms.update([plain[-2:], f"小{plain[0]}", f"老{plain[0]}"] if compiled(_SURNAME).match(plain) else [])
            forms.update(plain[0] + title for title in _FORMS_OF_ADDRESS)
    return {form for form in forms - _FORMS_OF_ADDRESS if len(form) > 1 and not (form.isdigit() and len(form) < 3)}


def _captured(patterns: tuple[str, ...], text: str) -> Iterator[str]:
    for pattern in _compiled(patterns):
        for match in pattern.finditer(text):
            yield next(filter(None, match.groups())).removesuffix("'s").removesuffix("’s")


@functools.cache
def _compiled(patterns: tuple[str, ...]) -> list["regex.Pattern[str]"]:
    return [regex.compile(pattern, regex.MULTILINE) for pattern in patterns]
