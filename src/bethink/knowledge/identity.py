"""Finds what may identify a user: in their facts, and where people introduce or address each other."""

import functools
from collections.abc import Iterable, Iterator

import regex

from bethink.records.facts import Fact
from bethink.text.patterns import HAN, aligned, compiled

NAME, ID, PHONE, EMAIL, ADDRESS, OTHER = "[name]", "[id]", "[phone]", "[email]", "[address]", "[removed]"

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
    """Yield the names by which people introduce or address each other in a text."""
    for pattern in _naming_patterns():
        for match in pattern.finditer(text):
            yield next(filter(None, match.groups()))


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


@functools.cache
def _naming_patterns() -> list["regex.Pattern[str]"]:
    return [regex.compile(pattern, regex.MULTILINE) for pattern in _NAMINGS]
