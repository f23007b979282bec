"""Reads a note about the user, by putting it into the first person."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bethink.extract.rules.english import household
from bethink.extract.rules.grammar import USER
from bethink.extract.rules.message import FoldedText, sentences
from bethink.records.claims import Claim
from bethink.text.patterns import HAN, compiled

Read = Callable[[str], list[Claim]]

_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 200
_THE_USER = (
    r"(?:(?:the|this|our) )?(?:user|customer|client)(?:(?P<owns>'s(?! allergic| an? ))|\b)|(?:该|这位|这个)?"
    r"(?:用户|客户|顾客)"
)
_HAS_SUBJECT = r"(?:i|im|my|we|our|he|she|they|it|his|her|their|you|your|the)\b|[我他她它你您]|本人"
_NEXT_PREDICATE = (
    r"(?:,? (?:and|but)|,) (?=(?:also |now )?(?:is|has|does|doesn't|can't|lives|works|likes|loves|hates|takes"
    r"|enjoys|dislikes|prefers|allergic|vegan|vegetarian)\b)"
)


def read(message: FoldedText, read_speech: Read) -> Iterator[Claim]:
    """Yield the claims about the user in a note. `read_speech` reads a sentence once it is reworded as speech."""
    for start, end in sentences(message.plain)[:_MOST_SENTENCES]:
        if end - start > _LONGEST_SENTENCE:
            continue
        opening = start
        for gap in [*compiled(_NEXT_PREDICATE).finditer(message.plain, start, end), None]:
            stop = gap.start() if gap else end
            claims = _of_user(message.text[opening:stop], message.plain[opening:stop], read_speech)
            yield from claims
            # The predicates that follow belong to whoever the first one was about.
            if not gap or message.plain[end - 1] == "?" or not claims or claims[-1].subject != USER:
                break
            opening = gap.end()


def is_role(subject: str) -> bool:
    """Whether a subject that was taken for a name is a word for the user, or for a relative or pet."""
    role = rf"(?:{_THE_USER}|{household.KIN}|{household.PET}|name|plan|birthday)(?: |$)"
    return not subject.startswith(USER) and bool(compiled(role).match(subject.lower()))


def _of_user(text: str, plain: str, read_speech: Read) -> list[Claim]:
    is_chinese = bool(compiled(f"[{HAN}]").search(plain))
    if named := compiled(_THE_USER).match(plain):
        rest = text[named.end() :]
        wordings = ["我" + rest] if is_chinese else ["my" + rest] if named["owns"] else ["i" + rest, "my" + rest]
    elif compiled(_HAS_SUBJECT).match(plain):
        return []
    elif not is_chinese and compiled(f"{household.KIN}|{household.PET}").match(plain):
        wordings = ["my " + text]
    elif any(claim.subject != USER and not is_role(claim.subject) for claim in read_speech(text)):
        return []
    else:
        wordings = [lead + text for lead in (["我"] if is_chinese else ["i ", "my ", "i am ", "i am a ", "i have a "])]
    for wording in wordings:
        claims = [
            replace(claim, quote=text, value=text if claim.slot == "commitment" else claim.value)
            for claim in read_speech(wording)
            # A bare word or number is not a name or an age.
            if not (wording.startswith("i am ") and (claim.slot == "name" or plain.strip(".").isdigit()))
        ]
        if claims:
            return [claim for claim in claims if claim.value in text]
    return []
