"""Checks a claim from a model or a plug-in against the messages.

The speaker must have said the quote, the quote must hold the value, and the subject must have been named. What the
words mean is left to the model, which reads better than any pattern.
"""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

from bethink.extract.grounding.doubts import is_doubtful
from bethink.extract.grounding.excerpts import Excerpts, Span
from bethink.extract.slots import RELATING, USER, slot_named, slot_of
from bethink.records.claims import Claim, Said
from bethink.text.cues import Cue, cues_of
from bethink.text.dates.days import day_named
from bethink.text.patterns import aligned, compiled
from bethink.text.terms import stream

DOUBTED = 0.6
"""The most confidence of a claim that is in doubt. By default it waits for review."""
_SUPPORTED = 0.9
_LONGEST = {"subject": 80, "slot": 40, "value": 200, "quote": 600}
_MOST_PLACES = 4
_CHANGE_REACH = 80
_SELF = r"(?:the )?(?:user|speaker)|i|me|myself|我|用户|本人"
_OWNED = r"(?:user[._]|(?:the )?user's |my |(?:我|用户)[的家]?)(?!们)(.+)"
_NOBODY = r"(?:the )?(?:assistant|system|ai)|[你您他她它]们?|我们|助手|这个?|那个?"
_FORM_WORDS = ("slot", "value", "subject", "quote", "fact", "facts", "user", "assistant", "known", "confidence")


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


def checked(claim: Claim, messages: Sequence[Said]) -> Supported | Unsupported:
    """Return the claim in the words of the message that supports it, or the reason why none does."""
    if flaw := _flaw(claim):
        return Unsupported(flaw)
    claim = replace(claim, subject=_subject(claim.subject), slot=slot_named(aligned(claim.slot)))
    verdicts: list[Supported | Unsupported] = []
    # The assistant often repeats the user's words, and the user's are the source.
    for said in sorted(messages, key=lambda said: (said.role != "user", -said.seq)):
        excerpts = Excerpts(said.text)
        for quote in itertools.islice(excerpts.all(claim.quote), _MOST_PLACES):
            if said.role not in ("user", "assistant"):
                verdicts.append(Unsupported("the quote is system or tool text"))
            elif value := excerpts.first(claim.value, *quote):
                verdicts.append(_as_said(claim, said, quote, value, messages))
            else:
                verdicts.append(Unsupported("the quote does not hold the value"))
    supported = [verdict for verdict in verdicts if isinstance(verdict, Supported)]
    if supported:
        return max(supported, key=lambda verdict: (verdict.said.role == "user", verdict.claim.confidence))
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
    """Spell the speaker as "user", and whoever is theirs and has no name as "user.sister" or "user.cat"."""
    plain = aligned(subject).strip()
    if compiled(_SELF).fullmatch(plain):
        return USER
    owned = compiled(_OWNED).fullmatch(plain)
    if not owned:
        return subject.strip()
    relations = (slot for slot in RELATING if slot != "pet" and re.fullmatch(slot_of(slot).words, owned[1]))
    return f"{USER}.{next(relations, owned[1])}"


def _as_said(claim: Claim, said: Said, quote: Span, value: Span, messages: Sequence[Said]) -> Supported | Unsupported:
    """Rewrite a claim with the words at `quote` and `value` in a message, if that speaker can make it."""
    if quote[1] - quote[0] > _LONGEST["quote"] or value[1] - value[0] > _LONGEST["value"]:
        return Unsupported("a field is too long")
    speakers = {aligned(other.name) for other in messages if other.role == "user" and other.name}
    person = claim.subject.partition(".")[0]
    if said.role != "user" and (person == USER or aligned(claim.subject) in speakers):
        return Unsupported("only the user can speak for the user")
    named = _where_named(claim.subject, said, messages)
    if not named:
        return Unsupported("the subject is not in the messages")
    subject, also = named
    start, end = min(quote[0], value[0]), max(quote[1], value[1])
    around = said.text[max(0, start - _CHANGE_REACH) : end + _CHANGE_REACH]
    most = DOUBTED if is_doubtful(claim, said.text, value, said.role) else _SUPPORTED
    supported = replace(
        claim,
        subject=subject,
        value=said.text[slice(*value)],
        quote=said.text[start:end],
        confidence=float(min(max(claim.confidence, 0.0), most)),
        # Models call two compatible facts a conflict, so in a slot of many values both stand unless the words agree.
        change=claim.change and (claim.negated or bool(cues_of(around, aligned(around)) & Cue.CHANGE)),
        on=day_named(aligned(said.text[start:end]), said.at.date(), ahead=claim.slot == "commitment"),
    )
    return Supported(supported, said, also)


def _where_named(subject: str, said: Said, messages: Sequence[Said]) -> tuple[str, int | None] | None:
    """Return a subject as it was written, with the seq of the earlier message that names it if `said` does not."""
    plain = aligned(subject)
    person, _, owned = subject.partition(".")
    if subject == USER or (person == USER and owned in RELATING) or plain == aligned(said.name or ""):
        return subject, None
    if compiled(_NOBODY).fullmatch(plain) or not any(stream(plain)):
        return None
    earlier = [other for other in messages if other.seq < said.seq and other.role in ("user", "assistant")]
    for message in [said, *reversed(earlier)]:
        if span := Excerpts(message.text).first(owned if person == USER else subject):
            written = subject if person == USER else message.text[slice(*span)]
            return written, None if message is said else message.seq
    return None
