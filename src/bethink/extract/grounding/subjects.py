"""Whom a statement is about."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bethink.extract.grounding.excerpts import Excerpts
from bethink.extract.grounding.statements import Sentence
from bethink.extract.grounding.topics import Strength, cue_of
from bethink.extract.rules import RELATIONS
from bethink.extract.rules.chinese import words as chinese_words
from bethink.extract.rules.english import words as english_words
from bethink.extract.rules.kin import CHINESE_KIN, ENGLISH_KIN, SLOT_OF
from bethink.records.claims import Said
from bethink.text.patterns import compiled

_OTHERS = (
    rf"(?:{CHINESE_KIN}|{chinese_words.PET}|同学|邻居|室友|客户|学生|老师|房东"
    r"|[姐妹]夫|嫂子|婆婆|公公|岳[父母]|侄|外甥|孙)"
)
_VERB = (
    r"(?:is|has|was|does|moved"
    r"|(?:liv|work|lov|hat|lik|own|driv|play|speak|keep|run|tak|eat|us|enjoy|teach)e?s)(?:n'?t)?"
)
# Somebody who follows one of these is not the subject.
_OBJECT = r"(?<!with )(?<!for )(?<!to )(?<!from )(?<!on )(?<!in )(?<!at )(?<!of )(?<![和跟给陪与对帮带])"
_MENTION = (
    rf"{_OBJECT}(?:(?P<owned>\b(?:my|our) (?:(?!{_VERB}\b)[\w'-]+ ?){{1,3}}"
    rf"|(?:我们?[家的]{{0,2}}|家里的?)[小大老]?{_OTHERS}"
    r"|我们?的[^是在有叫]{1,6})"
    r"|(?P<speaker>\b(?:i|im|ive|we|call me)\b|(?:我|本人|俺)(?![觉认知听看发记][得为道说见现到]))"
    r"|(?P<pronoun>\b(?:he|she|they|his|her|their|its)\b|(?<![其吉])[他她它])"
    r"|(?P<other>\b(?:read|heard?|saw|see|know|learned|think) that\b|\b(?:you|your)\b(?! know)"
    r"|\b(?:watch|saw|see|ask|told|tell|help|taught|teach|let|paid|hir)\w* (?!myself)"
    r"|[陪帮带教送让替看](?=\w{0,2}[学买开弹练做])"
    r"|[你您](?!好)|我[觉认知听看发记][得为道说见现到](?!我|自己)"
    rf"|\b(?!(?:it|that|this|which|there|and|also|but)\b)[\w']+ (?={_VERB}\b)|{_OTHERS}"
    rf"|(?<![^\W]){chinese_words.PERSON}(?=[是有在对的也很不最住喜爱养开每平])))"
)
_HABIT = r"\W*(?:平时|每天|每周|一直|最近|现在|目前|经常|已经|刚|家里|[住养开用])|\W*(?:been|just|currently|recently) "
_PRONOUN = r"\b(?:he|she|they|it|his|her|their|its|him)\b|(?<![其吉])[他她它]"
_NAME = rf"(?<=[a-z,] )[A-Z][a-z]+|\b(?!(?:The|It|He|She|They|This|That|What|There)\b)[A-Z][a-z]+(?= {_VERB}\b)"
_NEAR = 2


class Attribution(NamedTuple):
    """How firmly a value is said of a subject. `also` is the seq of another message that names them."""

    strength: Strength
    subject: str = ""
    also: int | None = None


def _mentions(statement: Sentence) -> list[re.Match[str]]:
    """Who is mentioned before the value, or else in the rest of its clause."""
    plain, pattern = statement.message.plain, compiled(_MENTION)
    mentions = list(pattern.finditer(plain, statement.sentence[0], statement.clause[1]))
    earlier = [mention for mention in mentions if mention.start() < statement.value[0]]
    if earlier:
        return earlier
    opening = [mention for mention in mentions if mention.start() == statement.value[0] and mention["speaker"]]
    return opening or [mention for mention in mentions if mention.start() >= statement.value[1]][:1]


def of_speaker(slot: str, statement: Sentence) -> Strength:
    """Return how firmly a sentence says its value of the speaker."""
    mentions = _mentions(statement)
    if slot in RELATIONS or slot in ("pet", "family"):
        # In "my sister Ana" and "I have a cat", the other party is the value.
        mentions = [mention for mention in mentions if not (mention["other"] and re.search(cue_of(slot), mention[0]))]
    if not mentions:
        return Strength.THIN if compiled(_HABIT).match(statement.lead) else Strength.NONE
    last = mentions[-1]
    if last["speaker"]:
        return Strength.FULL
    if not last["owned"]:
        return Strength.NONE
    phrase = last[0]
    if statement.before.endswith(" my ") and len(mentions) > 1 and mentions[-2]["speaker"]:
        return Strength.FULL
    if slot in RELATIONS or slot in ("pet", "family"):
        is_another = compiled(r"'s (?!name|called)").search(phrase) or not re.search(cue_of(slot), phrase)
        return Strength.NONE if is_another else Strength.FULL
    # "My car is" leads to a fact about the speaker. "My landlord owns" does not.
    if statement.message.at(rf"(?!is|was){_VERB}\b", last.end()):
        return Strength.NONE
    if compiled(rf"\b(?:{ENGLISH_KIN}|{english_words.PET})s?\b|'s\b|{_OTHERS}").search(phrase):
        return Strength.NONE
    return Strength.FULL if re.search(cue_of(slot), phrase) else Strength.NONE


def relative_named(word: str) -> str | None:
    """The slot for a relative, or the word for a pet, as it stands after "user."."""
    if word in RELATIONS or compiled(rf"{english_words.PET}|{chinese_words.PET}").fullmatch(word):
        return word
    return SLOT_OF.get(word)


def of_relative(kind: str, statement: Sentence) -> Strength:
    """Return how firmly a sentence says its value of a relative or a pet of this kind."""
    words = cue_of(kind) if kind in RELATIONS else re.escape(kind)
    mentions = _mentions(statement)
    if not mentions:
        return Strength.NONE
    if mentions[-1]["pronoun"]:
        start = max(0, statement.sentence[0] - 200)
        is_known = re.search(words, statement.message.plain[start : statement.value[0]])
        return Strength.THIN if is_known else Strength.NONE
    owned = mentions[-1]["owned"] or ""
    return Strength.FULL if re.search(words, owned) and "'s " not in owned.replace("'s name", "") else Strength.NONE


def of_named(name: str, statement: Sentence, said: Said, messages: Sequence[Said]) -> Attribution:
    """Return how firmly a sentence says its value of somebody who is named in it or before it."""
    text, excerpts = said.text, Excerpts(said.text)
    value = statement.value
    floor = max(0, statement.sentence[0] - 1000)
    spans = [span for span in excerpts.all(name, floor, statement.clause[1]) if span != value]
    earlier = [span for span in spans if statement.sentence[0] <= span[0] <= value[0]]
    if earlier:
        start, end = earlier[-1]
        return Attribution(_uninterrupted(statement, end), text[start:end])
    if spans and spans[-1][0] >= value[0]:
        # "Voss commands the Halcyon" may say who the Halcyon's captain is, but "I met Voss" says nothing of Voss.
        is_free = not any(mention["speaker"] or mention["owned"] for mention in _mentions(statement))
        is_close = not compiled(r"\band\b|[和、]").search(statement.message.plain, value[1], spans[-1][0])
        return Attribution(Strength.FULL if is_free and is_close else Strength.THIN, text[slice(*spans[-1])])
    mentions = _mentions(statement)
    is_another = bool(mentions) and bool(mentions[-1]["speaker"] or mentions[-1]["owned"])
    refers_back = not is_another and bool(compiled(_PRONOUN).search(statement.lead))
    if spans:
        start, end = spans[-1]
        if is_another:
            return Attribution(Strength.NONE, text[start:end])
        is_clear = refers_back and not compiled(_NAME).search(text, end + 1, value[0])
        return Attribution(Strength.FULL if is_clear else Strength.THIN, text[start:end])
    others = [other for other in messages if other.seq < said.seq and other.role in ("user", "assistant")]
    for distance, other in enumerate(reversed(others)):
        if span := Excerpts(other.text).first(name):
            subject = other.text[slice(*span)]
            passed = [other.text[: span[0]][-200:] + other.text[span[1] :], text[: value[0]]]
            passed += [between.text for between in others[len(others) - distance :]]
            rivals = {rival for part in passed for rival in compiled(_NAME).findall(part[:2000])} - {*subject.split()}
            is_clear = distance < _NEAR and not rivals
            strength = (Strength.FULL if is_clear else Strength.THIN) if refers_back else Strength.NONE
            return Attribution(strength, subject, other.seq)
    return Attribution(Strength.NONE)


def _uninterrupted(statement: Sentence, position: int) -> Strength:
    """Whether somebody else takes over between the subject, which ends at `position`, and the value."""
    plain = statement.message.plain
    if compiled(rf"(?:'s |的)(?:{ENGLISH_KIN}\b|{CHINESE_KIN})(?!\W*(?:is |是|叫|named |called )?$)").match(
        plain, position, max(position, statement.value[0])
    ):
        return Strength.NONE
    mentions = [mention for mention in _mentions(statement) if position <= mention.start() < statement.value[0]]
    if any(mention["speaker"] or mention["owned"] for mention in mentions[-1:]):
        return Strength.NONE
    start = max(position, statement.clause[0])
    in_new_clause = position < statement.clause[0] and any(
        mention["other"] and mention.start() >= start for mention in mentions
    )
    if in_new_clause:
        return Strength.NONE
    is_rival = compiled(rf"[A-Z][a-z]+ {_VERB}\b").search(statement.message.text, position, statement.value[0])
    return Strength.THIN if is_rival else Strength.FULL
