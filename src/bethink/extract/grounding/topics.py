"""Whether a statement speaks of a claim's slot."""

import enum
import re

from bethink.extract.grounding.statements import Sentence
from bethink.extract.rules import RELATIONS
from bethink.extract.rules.chinese import words as chinese_words
from bethink.extract.rules.english import words as english_words
from bethink.extract.slots import NOTE, SLOTS
from bethink.text.patterns import aligned, compiled
from bethink.text.terms import stream


class Strength(enum.IntEnum):
    """How well the words support a part of a claim."""

    NONE = 0
    THIN = 1
    FULL = 2


_OWNING = r"\b(?:own|have|has|got|bought|buy|inherit|belong|keep|run)|'ve\b|有|买|属于|继承|经营"
# Open slots that models often choose, and the words with which people state them.
_TOPICS = {
    r"^own|possess|propert|asset|拥有|财产|资产": _OWNING,
    r"\bcar\b|vehicle|车": r"\b(?:car|driv|rid(?:e|ing)|bike)|车|开|骑",
    r"hobb|interest|sport|activit|pastime|exercise|爱好|兴趣|运动": (
        r"\b(?:hobb|play|practi[cs]|collect|keep|enjoy|love|into|train|every|weekends|go \w+ing)"
        r"|爱好|喜欢|玩|练|打|收藏|每|经常|平时"
    ),
    r"instrument|乐器": r"\b(?:play|practi[cs]|learn)|弹|拉|吹|练|学",
    r"language|语言": r"\b(?:speak|fluent|learn|native|cod(?:e|ing)|writ(?:e|ing))|会|讲|母语|学|写",
    r"school|educat|universit|college|degree|major|stud|学校|学历|专业": (
        r"\b(?:stud|graduat|major|degree|attend)|读|学|毕业"
    ),
    r"hometown|origin|birthplace|national|老家|家乡|籍贯|国籍": (
        r"\b(?:from|born|grew|hometown)|老家|家乡|来自|出生|长大"
    ),
    r"device|phone|laptop|computer|tool|editor|software|\bos\b|equipment|设备|工具|电脑": (
        r"\b(?:us(?:e|ing)|run|have|own)|用|有"
    ),
    r"favou?rite|prefer|偏好|最爱": r"\b(?:favou?rite|prefer|love|like)|喜欢|爱|偏好",
    r"skill|技能|特长": r"\b(?:can|know|good at|skilled)\b|会|擅长",
    r"goal|project|目标|项目": r"\b(?:goal|train|work(?:ing)? on|build|writing|saving)|目标|备[考战]|在[做写]|项目",
    r"order|ticket|订单|工单": r"\b(?:order|ticket)|单",
    r"budget|预算": r"\b(?:budget|spend|afford)|预算",
    r"size|尺码": r"\b(?:size|wear)|码|穿",
}
_COPULA = r"(?:\b(?:am|is|are|im|as|became)|'m|'s) (?:\w+ )?(?:an? |the )?(?:[\w-]+ ){0,2}$|[是做][^是做]{0,8}$"
_HAVING = r"(?:\b(?:have|has|got|had)|'ve) (?:an? )?(?:mild |severe |chronic |bad )?$|(?:有|得了)(?:点|轻微|严重)?的?$"
_TRADE = rf"(?:{english_words.OCCUPATION}|{chinese_words.OCCUPATION}|captain|pilot|officer|[舰船]长|[师员官])$"
_ILLNESS = rf"{english_words.CONDITION}|{chinese_words.CONDITION}"
# How far a value may stand from its slot's word: a few small words, or a few characters.
_NEXT_TO = (
    r"[a-z]*+(?:\W+(?:\w+ly|to|in|at|for|as|an?|the|is|are|s|of|on|me|it|her|him|now|named|called|from|back)\b)*\W*"
    r"|[在是了到去于着叫为的做成吃喝看听玩字也还都很严重有点\W]{0,4}"
)
_DETOUR = r"\b(?:with|about|for|who|whose|that|which|near|to \w+ )\b|[给帮替跟]"
_OWNED = (
    rf"[a-z]*+ ?(?:(?:an?|the|two|three|\d+) )?(?:(?!{_DETOUR}|is |in |at |to |of |an? )[a-z]+ )?|[^a-z给帮替跟]{{0,4}}"
)
_EVENT = r"\b(?!named|called|based|located|armed|powered|\w*eed)\w{3,}ed (?:an?|the|some) $|[了过]一?.?$"
_FOREIGN_SLOTS = ("city", "employer", "allergy", "likes", "dislikes", "name", "medication", "birthday")


def cue_of(slot: str) -> str:
    """A pattern for the words that show a slot to be the topic."""
    if slot in SLOTS:
        return SLOTS[slot].words
    spaced = slot.replace("_", " ")
    own = [
        rf"\b{re.escape(word[: max(4, len(word) - 3)])}" if word.isascii() else "|".join(map(re.escape, _pairs(word)))
        for word in spaced.split()
        if len(word) > 2 * word.isascii() and any(stream(word))
    ]
    return "|".join([*own, *(cue for names, cue in _TOPICS.items() if compiled(names).search(spaced))]) or "(?!)"


def _pairs(word: str) -> list[str]:
    return [word[index : index + 2] for index in range(max(1, len(word) - 1))]


def topic_strength(slot: str, statement: Sentence, *, is_speaker: bool) -> Strength:
    """Return how well the words around a value show that it belongs in `slot`."""
    if slot == NOTE:
        return Strength.THIN
    value = aligned(statement.message.text[slice(*statement.value)])
    before = statement.lead if statement.is_listed else statement.before
    if slot in SLOTS:
        return _known(slot, before, value, statement)
    cue = cue_of(slot)
    if cue.endswith(_OWNING):
        gaps = _gaps(cue, before, "")
        if any(compiled(_OWNED).fullmatch(gap) for gap in gaps):
            return Strength.FULL
        return Strength.THIN if compiled(r"(?:\b(?:my|our|his|her|their) |'s |的)$").search(before) else Strength.NONE
    if gaps := _gaps(cue, before, statement.after):
        is_close = statement.is_listed or any(len(gap) < 30 and not compiled(_DETOUR).search(gap) for gap in gaps)
        return Strength.FULL if is_close else Strength.THIN
    # What is said of a story's things takes any form, and no word of it need name the slot.
    elsewhere = any(compiled(SLOTS[other].words).search(before[-16:]) for other in _FOREIGN_SLOTS if other != "name")
    return Strength.THIN if is_speaker or elsewhere or compiled(_EVENT).search(before) else Strength.FULL


def _gaps(cue: str, before: str, after: str) -> list[str]:
    """The words between the value and the nearest cue on each side."""
    earlier, later = list(re.finditer(cue, before)), re.search(cue, after)
    return [before[match.end() :] for match in earlier[-1:]] + ([after[: later.start()]] if later else [])


def _known(slot: str, before: str, value: str, statement: Sentence) -> Strength:
    cue, after = compiled(SLOTS[slot].words), statement.after
    if slot == "commitment":
        day = statement.message.day(*statement.clause, ahead=True)
        if day and day >= statement.message.today:
            return Strength.FULL
    if implied := _implied(slot, before, value):
        return implied
    gaps = _gaps(cue.pattern, before, after)
    if any(compiled(_NEXT_TO).fullmatch(gap.replace(" my ", " ")) for gap in gaps):
        # A relative's slot holds a name.
        is_name = slot not in RELATIONS or not statement.message.text[slice(*statement.value)].islower()
        return Strength.FULL if is_name else Strength.THIN
    if cue.search(before) and statement.is_listed:
        rival = any(compiled(SLOTS[other].words).search(gaps[0]) for other in _FOREIGN_SLOTS)
        return Strength.THIN if rival or SLOTS[slot].single else Strength.FULL
    if any(compiled(SLOTS[other].words).search(before[-16:]) for other in _FOREIGN_SLOTS if other != slot):
        return Strength.NONE
    if gaps or cue.search(value):
        return Strength.THIN
    described = slot in ("occupation", "species", "name", "age") and compiled(_COPULA).search(before[-60:])
    return Strength.THIN if described or (slot == "condition" and compiled(_HAVING).search(before)) else Strength.NONE


def _implied(slot: str, before: str, value: str) -> Strength:
    """Some values name their own slot: "is a nurse" needs no word for a job."""
    before = before[-60:]
    is_plain = {
        "occupation": compiled(_TRADE).search(value) and compiled(_COPULA).search(before),
        "employer": compiled(rf"{english_words.OCCUPATION} (?:at|for|with) (?:the )?$").search(before),
        "condition": compiled(_ILLNESS).search(value) and compiled(_HAVING).search(before),
        "name": compiled(r"(?:改名|命名|取名|更名|名)[为成叫]?\W?$|\brenamed? (?:\w+ ){0,3}$").search(before),
        "pet": compiled(r"\b(?:have|keep|adopted|own) (?:\w+ )?$").search(before)
        and compiled(rf"\b{english_words.PET}s?$").search(value),
        "species": compiled(rf"(?:{english_words.PET}|{chinese_words.PET})$").search(value),
    }
    return Strength.FULL if is_plain.get(slot) else Strength.NONE
