"""The guard that every claim from a model or a plug-in passes: do the messages really say this?"""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

from bethink.extract.grounding.excerpts import Excerpts
from bethink.extract.grounding.statements import Sentence
from bethink.extract.grounding.subjects import Attribution, of_named, of_relative, of_speaker, relative_named
from bethink.extract.grounding.topics import Strength, cue_of, topic_strength
from bethink.extract.rules import claims_in
from bethink.extract.rules.chinese.words import GRAMMAR
from bethink.extract.rules.grammar import HEDGED, PLAIN, Span
from bethink.extract.rules.message import FoldedText
from bethink.extract.rules.voice import own_voice_ends
from bethink.extract.slots import SLOTS, USER, slot_named
from bethink.records.claims import Claim, Said
from bethink.text.patterns import HAN, aligned, compiled
from bethink.text.terms import stream

_LONGEST = {"subject": 80, "slot": 40, "value": 200, "quote": 600}
_MOST_PLACES = 4
_SELF = r"(?:the )?(?:user|speaker)|i|me|myself|我|用户|本人"
_NOBODY = r"(?:the )?(?:assistant|system|ai)|[你您他她它]们?|我们|助手|这个?|那个?"
_FORM_WORDS = ("slot", "value", "subject", "quote", "fact", "facts", "user", "assistant", "known", "confidence")
_STORY = (
    r"\b(?:story|novel|chapter|character|protagonist|plot|scene|setting|fiction|sci-?fi|worldbuilding|campaign|canon)"
    r"|\b(?:retcon|let'?s say|change of plan)"
    r"|小说|故事|剧本|角色|主角|主人公|设定|情节|剧情|世界观|科幻|第.{1,3}章"
)
_NAMING = r"\b(?:named?|call(?:ed)?|christened|known as)\b|叫|名为|命名|取名|名字"
_OFFER = (
    r"\b(?:recommend|suggest|consider|try|option|idea|how about|what about|could|might|perhaps|maybe|or|either"
    r"|alternativ|you (?:can|may|should))\w*\b|推荐|建议|可以|不妨|试试|或者?|还是|备选|选项|方案|考虑|要不|不如"
)
_LIST_ITEM = r"\s*(?:[-*•]|\d{1,2}[.)、]|[a-c][.)])"
_RAGGED = (
    r"^(?:in|at|to|with|as|and|but|really|just|also)\b|\b(?:in|at|to|with|as|of|and|but|an?|the)$|^[在的了和]|[在和]$"
)
_PASSING_SLOTS = ("city", "address", "employer", "diet", "likes", "dislikes")


class Supported(NamedTuple):
    """A claim that the messages bear out."""

    claim: Claim
    said: Said
    """The message that holds the quote."""
    also: int | None = None
    """The seq of another message, if that is where the subject is named."""


class Unsupported(NamedTuple):
    """Why a claim was refused."""

    reason: str
    """A fixed phrase, safe to store after the messages are erased."""


def checked(claim: Claim, messages: Sequence[Said], *, own_slots: bool = False) -> Supported | Unsupported:
    """The claim as the messages bear it out. Thin support lowers its confidence to 0.6.

    With `own_slots`, an unknown slot is an application's own, and the quote need not speak of it.
    """
    if flaw := _flaw(claim):
        return Unsupported(flaw)
    claim = replace(claim, subject=_subject(claim.subject), slot=slot_named(aligned(claim.slot)))
    verdicts: list[Supported | Unsupported] = []
    # The assistant often repeats the user's words, and the user's are the source.
    for said in sorted(messages, key=lambda said: (said.role != "user", -said.seq)):
        excerpts = Excerpts(said.text)
        for quote in itertools.islice(excerpts.all(claim.quote), _MOST_PLACES):
            values = list(itertools.islice(excerpts.all(claim.value, *quote), _MOST_PLACES))
            if said.role not in ("user", "assistant"):
                verdicts.append(Unsupported("the quote is system or tool text"))
            elif not values:
                verdicts.append(Unsupported("the quote does not hold the value"))
            else:
                verdicts += [_weighed(claim, said, quote, value, messages, own_slots) for value in values]
    supported = [verdict for verdict in verdicts if isinstance(verdict, Supported)]
    if supported:
        return max(supported, key=lambda verdict: verdict.claim.confidence)
    return verdicts[0] if verdicts else Unsupported("the quote is not in the messages")


def _flaw(claim: object) -> str | None:
    if not isinstance(claim, Claim):
        return "it is not a claim"
    texts = {field: getattr(claim, field) for field in _LONGEST}
    if not (
        all(isinstance(text, str) for text in texts.values())
        and type(claim.negated) is type(claim.change) is bool
        and _is_number(claim.confidence)
    ):
        return "a field is of the wrong type"
    if any(len(text) > _LONGEST[field] for field, text in texts.items()):
        return "a field is too long"
    if not all(compiled(r"[^\W_]").search(text) for text in texts.values()):
        return "a field is empty"
    slot = aligned(claim.slot).strip()
    if not compiled(r"[\w .'/-]+").fullmatch(slot) or slot in _FORM_WORDS or len(compiled("[ _]").split(slot)) > 4:
        return "the slot is not a name for one"
    value = aligned(claim.value).strip()
    # A name such as Will or May is a small word too, but for its capital.
    is_small = not any(stream(value)) and not (claim.value.istitle() and len(value) > 2)
    if is_small or compiled(rf"{_SELF}|{_NOBODY}|the|[的了是在有]").fullmatch(value):
        return "the value says nothing"
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value < math.inf and not value <= -math.inf


def _subject(subject: str) -> str:
    plain = aligned(subject).strip()
    if compiled(_SELF).fullmatch(plain):
        return USER
    owned = compiled(r"(?:user[._]|(?:the )?user's |my |(?:我|用户)[的家]?)(.+)").fullmatch(plain)
    kind = owned and relative_named(owned[1])
    return f"{USER}.{kind}" if kind else subject.strip()


def _weighed(
    claim: Claim, said: Said, quote: Span, value: Span, messages: Sequence[Said], own_slots: bool
) -> Supported | Unsupported:
    if quote[1] - quote[0] > _LONGEST["quote"] or value[1] - value[0] > _LONGEST["value"]:
        return Unsupported("a field is too long")
    message = FoldedText.of(said.text, said.at.date())
    statement = Sentence.around(message, value)
    quote = min(quote[0], value[0]), max(quote[1], value[1])
    claim = replace(claim, quote=said.text[slice(*quote)], value=said.text[slice(*value)])
    is_own_name = said.role == "user" and aligned(claim.subject) == aligned(said.name or "")
    is_speaker = claim.subject == USER or (is_own_name and bool(of_speaker(claim.slot, statement)))
    is_personal = is_speaker or claim.subject.startswith(f"{USER}.")
    in_own_voice = value[0] < own_voice_ends(message.plain)
    if is_personal and said.role != "user":
        return Unsupported("only the user can speak for the user")
    if is_personal and not in_own_voice:
        return Unsupported("it is not said in the user's own voice")

    ruled = _ruled(statement, claim.quote) if said.role == "user" else []
    subject = USER if is_speaker else aligned(claim.subject)
    alike = [rule for rule in ruled if aligned(rule.value) == aligned(claim.value)]
    for rule in alike:
        if (aligned(rule.subject), rule.slot) == (subject, claim.slot):
            if rule.negated != claim.negated:
                return Unsupported("the quote says the opposite")
            change = claim.change and (rule.change or statement.is_change)
            named = claim.subject if is_speaker else rule.subject
            agreed = replace(claim, subject=named, change=change, on=rule.on)
            return Supported(replace(agreed, confidence=_clamped(claim.confidence, rule.confidence)), said)

    if statement.is_quoted or (is_personal and statement.is_hearsay):
        return Unsupported("it is somebody else's words")
    if not statement.is_asserted:
        return Unsupported("it is a question, a wish or a condition")
    about = _attribution(claim, statement, said, messages, is_speaker=is_speaker)
    if not about.subject:
        return Unsupported("the subject is not in the messages")
    if not about.strength:
        return Unsupported("the quote is not about the subject")
    is_own_slot = own_slots and claim.slot not in SLOTS
    topic = Strength.FULL if is_own_slot else topic_strength(claim.slot, statement, is_speaker=is_speaker)
    misfiled = any(aligned(rule.subject) == subject and rule.slot != claim.slot for rule in alike)
    if not topic or (misfiled and claim.slot in SLOTS and claim.slot not in ("likes", "dislikes", "address")):
        return Unsupported("the quote does not speak of the slot")
    if _is_negated(claim.slot, statement) != claim.negated:
        return Unsupported("the quote says the opposite")
    standing = _standing(statement, said, messages, in_own_voice=in_own_voice)
    if not standing:
        return Unsupported("it is the assistant's advice or general knowledge")

    is_thin = (
        Strength.THIN in (about.strength, topic, standing)
        or statement.is_hedged
        or statement.is_hearsay
        or (claim.slot in _PASSING_SLOTS and statement.is_passing)
        or (is_personal and statement.is_future and claim.slot != "commitment")
        or _is_loose(claim, about.subject)
        or (is_speaker and _is_fragment(claim.slot, statement))
        # The rules read these words too, and came to something else.
        or any(rule.slot == claim.slot for rule in ruled if claim.slot != "commitment" and not statement.is_listed)
        or (misfiled and claim.slot in SLOTS and not claim.negated)
    )
    cleaned = replace(
        claim,
        subject=about.subject,
        confidence=_clamped(claim.confidence, HEDGED if is_thin else PLAIN),
        change=claim.change and (statement.is_change or claim.negated),
        on=message.day(*quote, ahead=claim.slot == "commitment"),
    )
    return Supported(cleaned, said, about.also)


def _ruled(statement: Sentence, quote: str) -> list[Claim]:
    """What the rules find in the same clause."""
    text = statement.message.text
    start, end = statement.sentence
    clause = text[slice(*statement.clause)].strip()
    if statement.is_quoted:
        return []
    found = claims_in(text[start : end + 1], statement.message.today)
    return [
        rule
        for rule in found
        if rule.value in clause and (rule.quote in quote or clause in rule.quote or rule.quote in clause)
    ]


def _attribution(
    claim: Claim, statement: Sentence, said: Said, messages: Sequence[Said], *, is_speaker: bool
) -> Attribution:
    if is_speaker:
        return Attribution(of_speaker(claim.slot, statement), claim.subject)
    owner, _, kind = claim.subject.partition(".")
    if owner == USER:
        return Attribution(of_relative(kind, statement), claim.subject)
    plain = aligned(claim.subject)
    if compiled(_NOBODY).fullmatch(plain) or not any(stream(plain)):
        return Attribution(Strength.NONE)
    return of_named(claim.subject, statement, said, messages)


def _is_negated(slot: str, statement: Sentence) -> bool:
    """Not liking a thing is disliking it, and "a fan" is a dislike only when it is denied."""
    if slot == "dislikes" and not compiled(r"\b(?:dislike|hate|detest)|讨厌|反感|受不了").search(statement.lead):
        return not statement.is_denied
    return statement.is_over or (statement.is_denied and not (slot == "dislikes" and "受不了" in statement.lead))


def _standing(statement: Sentence, said: Said, messages: Sequence[Said], *, in_own_voice: bool) -> Strength:
    """How far this speaker's word counts. Anybody may settle a story's details, but not by offering them."""
    if said.role == "user" and in_own_voice:
        return Strength.FULL
    spoken = (other.text for other in messages if other.role == "user" or other is said)
    in_story = any(compiled(_STORY).search(aligned(text)) for text in spoken)
    if said.role == "user":
        return Strength.FULL if in_story else Strength.THIN
    plain = statement.message.plain
    start, end = statement.sentence
    line = plain.rfind("\n", 0, statement.value[0]) + 1
    if (
        compiled(_OFFER).search(plain, start, end)
        or plain[end : end + 1] == "?"
        or statement.message.at(_LIST_ITEM, line)
    ):
        return Strength.NONE
    if compiled(_NAMING).search(statement.before):
        return Strength.FULL if in_story else Strength.THIN
    return Strength.THIN if in_story else Strength.NONE


def _is_loose(claim: Claim, subject: str) -> bool:
    """A small model hands back a whole sentence as the value or the subject."""
    if claim.slot == "commitment":
        return False
    sentence = compiled(r"\b(?:i|im|my|we|you|is|are|am|was|has|have)\b|[我你是]|[.!?。] ")
    value, name = aligned(claim.value), aligned(subject)
    if compiled(_RAGGED).search(value):
        return True
    return bool(sentence.search(value) or sentence.search(name)) or name in value or value in name


def _is_fragment(slot: str, statement: Sentence) -> bool:
    """Chinese has no spaces to show that a value stops in the middle of a word."""
    rest = statement.after
    ends = compiled(rf"[^{HAN}]|$|[{GRAMMAR}和左多已]").match(rest) or re.match(cue_of(slot), rest)
    return not ends


def _clamped(confidence: float, most: float) -> float:
    return float(min(max(confidence, 0.0), most))
