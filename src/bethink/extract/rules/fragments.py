"""Reads a bare value that follows a question or a slip, by putting it into a whole sentence for the other rules."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from bethink.extract.rules.message import visible
from bethink.records.claims import Claim
from bethink.text.patterns import aligned, compiled


class _Frame(NamedTuple):
    asked: str
    """How an assistant asks for it."""
    english: str
    chinese: str


_FRAMES = {
    "name": _Frame(
        r"what(?:'s| is) your (?:first |full )?name|(?:have|get|ask) your name|(?:should|can|shall) i call you"
        r"|怎么称呼[你您]?|[你您]叫什么(?:名字)?|[你您]的(?:名字|姓名)是?(?:什么)?",
        "My name is {}",
        "我叫{}",
    ),
    "city": _Frame(
        r"where (?:do you live|are you (?:based|living))|(?:what|which) city (?:do you live|are you) in"
        r"|[你您](?:现在|目前)?(?:住在?哪[里儿]?|住?在哪[个座]城市)",
        "I live in {}",
        "我住在{}",
    ),
    "employer": _Frame(
        r"where do you work|who do you work for|[你您]在哪[里儿]?(?:工作|上班)", "I work at {}", "我在{}上班"
    ),
    "occupation": _Frame(
        r"what do you do(?: for (?:a living|work))?|what(?:'s| is) your (?:job|occupation)|[你您]是?做什么工作的?"
        r"|[你您]的职业是?(?:什么)?",
        "I'm a {}",
        "我是{}",
    ),
    "age": _Frame(r"how old are you|[你您](?:今年)?(?:多大了?|几岁了?)", "I'm {}", "我今年{}"),
    "allergy": _Frame(
        r"(?:^ ?|you have )any (?:food |drug )?allergies|what are you allergic to|are you allergic to anything"
        r"|(?:^|[你您]|请问)(?:有没有|有什么|对什么)(?:食物|药物|东西)?过敏的?(?:食物|药物|东西)?",
        "I'm allergic to {}",
        "我对{}过敏",
    ),
    "diet": _Frame(
        r"any dietary (?:restrictions|requirements)|(?:^|[你您]|请问)有(?:什么|没有)?忌口的?", "I'm {}", "我{}"
    ),
}
_ASKED_END = r"(?:,? (?:please|now|these days|by the way|i should know about))?[呢吗呀啊]?\?\W*$"
_BARE = (
    r"(?:(?:yes|yeah|yep|just|only|in|at|an?|it'?s)\b[, ]+|[有嗯],|我?在){0,2}(?P<value>[\w][\w '&、,-]{0,40}?)[.!。]?"
)
_EVASIVE = (
    r"\b(?:no|nope|nah|none|not|nothing|nowhere|never|yes|yeah|yep|sure|ok|okay|why|guess|secret|private|skip|pass"
    r"|idk|dunno|hi|hello|thanks|sorry|somewhere|anywhere|everywhere|whatever|anonymous|help|stop|cancel|hm+|lol"
    r"|nearby|remotely|depends|plenty|several|many|loads)\b"
    r"|不(?![吃喝能])|没|^[无有是对好嗯哦]的?$|保密|秘密|猜|随便|算了|谢|你|您|干嘛|什么|等|人工|客服|很多|都|附近|家里"
)
_SLIP = (
    r"(?:(?:sorry|oops|typo|actually|no wait)\W+)+(?:i meant?|it'?s|make that|that should be) (?P<english>.{2,40})"
    r"|(?:不好意思|抱歉)?,?(?:刚才)?(?:[打说写]错字?了|不对),?(?:应该)?是(?P<chinese>.{2,20})"
)

Reader = Callable[[str], list[Claim]]


def in_answer(question: str, text: str, read: Reader) -> list[Claim]:
    """What `text` states, if the assistant has just asked for one of the speaker's details."""
    asked = visible(question)[-120:].rstrip()
    if asked.count("?") != 1:
        return []
    slots = [slot for slot, frame in _FRAMES.items() if compiled(f"(?:{frame.asked}){_ASKED_END}").search(asked)]
    return _framed(slots[0], text.strip(), text.strip(), read) if slots else []


def is_slip(text: str) -> bool:
    """Return whether `text` is a short correction such as "sorry, I meant Tim"."""
    return bool(compiled(_SLIP).fullmatch(aligned(text.strip())))


def in_slip(slot: str, text: str, read: Reader) -> list[Claim]:
    """The right value in "sorry, I meant Tim", for the slot that the speaker has just filled."""
    text = text.strip()
    slip = compiled(_SLIP).fullmatch(aligned(text))
    if not slip or slot not in _FRAMES:
        return []
    return [replace(claim, change=True) for claim in _framed(slot, text[slip.start(slip.lastindex or 0) :], text, read)]


def _framed(slot: str, fragment: str, quote: str, read: Reader) -> list[Claim]:
    bare = compiled(_BARE).fullmatch(aligned(fragment))
    if not bare or compiled(_EVASIVE).search(bare["value"]):
        return []
    value, frame = fragment[slice(*bare.span("value"))], _FRAMES[slot]
    sentence = frame.english if aligned(value).isascii() else frame.chinese
    sentence = (sentence.lower() if value.islower() else sentence).format(value)
    claims = [claim for claim in read(sentence) if claim.slot == slot and claim.value in value]
    # Words that are left over show that it was no bare value.
    for claim in claims:
        value = value.replace(claim.value, "", 1)
    is_whole = compiled(r"(?:\W|and|和|岁|years old)*").fullmatch(value)
    return [replace(claim, quote=quote) for claim in claims] if is_whole else []
