"""Reads English: finds each subject, then what is said of it."""

from collections.abc import Iterator
from typing import NamedTuple

from bethink.extract.rules.english import household, openings, predicates, values, words
from bethink.extract.rules.english.clauses import clause_around
from bethink.extract.rules.english.plans import noted, planned
from bethink.extract.rules.grammar import PET_SLOTS, USER, Mark, Placed, Stance, Value, claims_of, pet_values
from bethink.extract.rules.kin import RELATIONS, SLOT_OF
from bethink.extract.rules.message import FoldedText
from bethink.text.patterns import compiled

_ADVERB = (
    r"(?:also|just|still|now|currently|actually|really|recently|finally|already|always|originally"
    r"|absolutely|totally"
    r"|definitely|honestly|truly|very|super|quite|pretty|so|severely|badly|highly|mildly|slightly|deathly"
    r"|extremely|only"
    r"|strictly|mostly|both|all|officially|personally|generally|usually|particularly|especially|kinda|a bit"
    r"|even|since)"
)
_LEAD = (
    r"(?:(?:'| ?)(?:(?P<be>m|am|is|are|re|s|be|been)|(?P<have>ve|have|has)(?: got(?! (?:hired|promoted|laid"
    r"|fired)))?"
    r"|(?P<is_not>isn'?t|aren'?t|ain'?t)|(?P<has_not>haven'?t|hasn'?t)|(?P<not>not|never|don'?t|doesn'?t)"
    r"|(?P<over>no longer|used to)|(?P<hedge>might|may|probably|possibly|seems? to)"
    rf"|do|does|{_ADVERB})\b){{0,7}} ?"
)
# Opening with a plain set of letters lets the search skip ahead quickly.
_PRONOUN = r"[iwmoshc](?<!\w.)(?:(?<=i)(?=m\b|ve\b|\b)|(?<=[wh])e\b|(?<=m)y\b|(?<=o)ur\b|(?<=s)he\b|(?<=c)alls? me )"
_THIRD_PERSON = (
    r"(?: (?:also|just|still|now|recently|really|no longer))? (?:is|has|lives|works|moved|loves|hates|likes"
    r"|enjoys|takes"
    r"|goes by|studies|teaches|suffers|grew|doesn't|can't|isn't|used to|quit|turned|was (?:born|diagnosed))\b"
)
_NO_SUBJECT = (
    r"[.!?\n,:] ?(?:(?:ok|so|btw|fyi|also|well|oh|remember(?: that)?) )?(?:(?P<as>as (?=an? ))|(?P<no>"
    rf"(?=no {words.AVOIDED_FOOD}))"
    r"|(?P<alone>(?=(?:\w{4,10} |not |no longer )?(?:moved|relocated|allergic|grew|born|started|joined"
    r"|landed|got|resigned)\b"
    r"|originally ))"
    r"|(?P<nicknamed>(?=[^\W\d]{2,20}+'s nickname is ))"
    rf"|(?P<name>(?=[^\W\d]{{2,20}}+(?: [^\W\d]{{2,20}}+)?{_THIRD_PERSON})))"
)
# The commonest things to follow "I", none of which leads to a fact.
_IDLE = r"'d| (?:would|think|want|need(?! to)|was \w+ing|could|should|hope|feel|know|guess|appreciate|had|did)\b"
_AND = r"(?: years? old)?(?:,? (?:and|but)|,|(?= living | based )) (?!(?:i|im|ive|we|my|our|he|she)\b)"
_AND_THEN = (
    r" (?:(?!want|plan|hop|wish|dream|[a-z]+ to )[a-z]{2,12}ed|sold|quit|left|got|bought|took)(?: [a-z]{1,12}){0,4}? "
    r"and (?=moved |relocated |now )"
)
# After any other word, as in "the things I love", what follows the verb is not its object.
_OPENS_CLAUSE = (
    r"(?:^|[^a-z ]|\b(?:and|but|so|because|since|as|though|although|why|that|know|think|guess|except|also"
    r"|plus|now|well|oh|yes|yeah|no|ok|okay|hi|hey|btw|fyi|lol|tbh|way|time|weekends|remember|[a-z]{3,12}ly)) *$"
)
_HEDGE = r"\b(?:i think|i guess|i believe|i suspect|maybe|perhaps|probably|apparently|pretty sure)\b"
_CHANGE = r"\b(?:now|actually|these days|nowadays|instead|correction|update)\b"
_OVER = r"\b(?:any ?more|any longer)\b"
_PASSING = (
    r"\b(?:(?:this|next) (?:week|weekend)|today|tonight|tomorrow|temporarily|on (?:holiday|vacation)|until"
    r"|for (?:the|a|a few|a couple of|two|three) (?:week|weekend|day|night|summer|conference)s?)\b"
)
_PASSING_SLOTS = frozenset({"city", "likes", "dislikes"})
_DIET_HABIT = (
    r"(?:'ve| have|(?:'?m| am) trying to)?(?: (?:also|really|just|still|actually|now|try to|have to|usually))?"
    r" ((?:(?P<not>don'?t|do not|doesn'?t|does not|can'?t"
    r"|cannot|can not|never"
    r"|no longer)|can(?: now)?) (?:eat|drink)s?|(?P<quit>stopped|quit|gave up) (?:eating|drinking)"
    r"|(?P<shun>avoids?|can(?:'?t|not) (?:have|tolerate|digest)|(?:don'?t|never) (?:do|touch)|(?:stay|keep)s? away from"
    rf"|steers? clear of|cut out|g[ai]ven? up|quit)(?= {words.AVOIDED_FOOD}{values.ENDED}))\b"
)
_NO_OBJECT = r"(?: at all| any ?more| (?:in|last) \w+)? ?(?:$|[.,!])"
_NOT_FOOD = (
    r"\b(?:enough|breakfast|lunch|dinner|out|well|late|alone|properly|regularly|fast|water|until|before"
    r"|after)\b"
)


class _EnglishSubject(NamedTuple):
    name: str
    # Where its mention starts, and where what is said of it starts.
    start: int
    end: int
    is_pet: bool = False


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the claims in a message's English, each with its position."""
    if not compiled("[a-z] [a-z0-9]").search(message.plain):
        return
    yield from noted(message)
    relatives: list[_EnglishSubject] = []
    for word in compiled(_PRONOUN).finditer(message.plain):
        start, end = word.span()
        if word[0] in ("i", "we"):
            if not message.at(_IDLE, end):
                for placed in _said_of(message, _EnglishSubject(USER, start, end)):
                    claim = placed[1]
                    if claim.slot in RELATIONS or claim.slot == "species":
                        is_pet = claim.slot == "species"
                        name = claim.subject if is_pet else claim.value
                        relatives.append(_EnglishSubject(name, start, placed[0] + len(claim.quote), is_pet))
                    yield placed
                yield from planned(message, start, end)
        elif word[0] in ("my", "our"):
            yield from _owned(message, start, end + 1, relatives)
            yield from planned(message, start, end)
        elif word[0] in ("he", "she"):
            near = [relative for relative in relatives[-3:] if start - relative.end < 120]
            if len(near) == 1 and not _names_another(message, near[0].end, start):
                yield from _said_of(message, near[0]._replace(start=start, end=end))
        else:
            yield from _nickname(message, start, end)
    for opening in compiled(_NO_SUBJECT).finditer("." + message.plain):
        yield from _without_pronoun(message, opening.lastgroup, opening.end() - 1)
    for opening in compiled(openings.START).finditer("." + message.plain):
        start = opening.end() - 1
        found, _ = openings.INVERTED.read(message, start, USER)
        if not found and (found := openings.ELLIPTICAL.read(message, start, USER)[0]):
            found = [] if _follows_another(message, start) else found
        yield from _stated(message, _EnglishSubject(USER, start, start), found)


def _follows_another(message: FoldedText, start: int) -> bool:
    """After a comma or another sentence about somebody else, a missing subject may be theirs."""
    others = rf"\b(?:he|she|they|it|you|his|her|their|the|{household.KIN})\b|\w{_THIRD_PERSON}"
    return bool(message.within(others, max(0, start - 120), start))


def _names_another(message: FoldedText, start: int, end: int) -> bool:
    stranger = compiled(r"\b(?:with|met|and|to|saw|told|by) [A-Z][a-z]|\b(?:[Hh]er|[Hh]is|whose) \w+[.,]? *$")
    return bool(stranger.search(message.text, start, end) or message.within(r"'s \w", start, end))


def _without_pronoun(message: FoldedText, kind: str | None, start: int) -> Iterator[Placed]:
    if kind == "as":
        found = values.job(message, start) or predicates.DIETS(message, start)
        if found and message.at(r"[^,.!?\n]{0,40}, i\b", found[-1].end):
            yield from _stated(message, _EnglishSubject(USER, start - 3, start), found)
    elif kind == "no":
        # A bare "no dairy" may be about one recipe.
        if avoided := message.at(rf"no {words.AVOIDED_FOOD}(?= for me\b)", start):
            yield from _stated(message, _EnglishSubject(USER, start, start), [Value("diet", *avoided.span())])
    elif kind == "alone":
        if not _follows_another(message, start):
            yield from _said_of(message, _EnglishSubject(USER, start, start), alone=True)
    elif kind == "nicknamed":
        yield from _alias(message, start)
    elif (span := values.name(message, start)) and not message.at(r"(?:user|customer|client)\b", start):
        name = message.text[span[0] : span[1]]
        kin = message.at(rf" is my {household.KIN}{values.ENDED}", span[1])
        pet = message.at(rf" is my {household.PET}{values.ENDED}", span[1])
        if kin or pet:
            found = [Value(SLOT_OF[kin[1]], *span)] if kin else []
            found += pet_values(message, pet.span(1), span) if pet else []
            yield from _stated(message, _EnglishSubject(USER, start, start), found)
        else:
            yield from _said_of(message, _EnglishSubject(name, *span))


def _alias(message: FoldedText, start: int) -> Iterator[Placed]:
    owner = message.at(r"(\w+)'s nickname is ", start)
    if owner and message.text[start].isupper() and (span := values.announced_name(message, owner.end())):
        subject = _EnglishSubject(message.text[start : owner.end(1)], *owner.span(1))
        yield from _stated(message, subject, [Value("alias", *span)])


def _nickname(message: FoldedText, start: int, end: int) -> Iterator[Placed]:
    invited = r"(?:^|[.,!?\n] ?|\b(?:can|may|just|please|but|friends|people|everyone|everybody|usually) )$"
    if message.within(invited, max(0, start - 12), start) and (span := values.announced_name(message, end)):
        yield from _stated(message, _EnglishSubject(USER, start, end), [Value("name", *span)])


def _owned(message: FoldedText, start: int, end: int, relatives: list[_EnglishSubject]) -> Iterator[Placed]:
    speaker = _EnglishSubject(USER, start, end)
    kin = message.at(household.KIN, end)
    match = kin or message.at(household.PET, end)
    if not match:
        if message.plain[start] == "m":
            found, marks = predicates.AFTER_MY.read(message, end, USER)
            if not found and (span := values.ailment(message, end)):
                found = [Value("condition", *span)]
            if found:
                yield from _stated(message, speaker, found, marks=marks)
        return
    slot = SLOT_OF[match[1]] if kin else "pet"
    named = household.name_after(message, match.end())
    if not named and kin and message.at(" is ", match.end()):
        named = values.own_name(message, match.end() + 4)
    if named:
        found = [Value(slot, *named)] if kin else pet_values(message, match.span(1), named)
        yield from _stated(message, speaker, found)
        skip = message.at(r"[,)\"']?(?: who\b)?", named[1])
        subject = _EnglishSubject(message.text[named[0] : named[1]], start, skip.end() if skip else named[1], not kin)
    else:
        if not kin and message.at(rf"{values.ENDED}|'s| [a-z]{{2,12}}(?:s|ed)\b", match.end()):
            yield from _stated(message, speaker, [Value("pet", *match.span(1))])
        subject = _EnglishSubject(f"{USER}.{slot}", start, match.end(), not kin)
    relatives.append(subject)
    if born := message.at(r"'s birthday is (?:on )?", subject.end):
        span = values.birthday(message, born.end())
        yield from _stated(message, subject, [Value("birthday", *span)] if span else [])
    # In "a friend of my sister is a vet", the sister is not the subject.
    elif not message.within(r"\b(?:of|with|for|to|from|like) $", max(0, start - 6), start):
        yield from _said_of(message, subject)


def _said_of(message: FoldedText, subject: _EnglishSubject, *, alone: bool = False) -> Iterator[Placed]:
    """Follows a chain of predicates, as in "I'm Ivo, 41, and live in Ghent"."""
    position, after_be = subject.end, alone
    for link in range(6):
        if habit := message.at(_DIET_HABIT, position - (link > 0)):
            yield from _diet_habit(
                message, subject, habit.span(1), bool(habit["not"] or habit["quit"] or habit["shun"])
            )
            return
        lead = message.at(_LEAD, position)
        if not lead or (link and subject.name == USER and message.at(r"(?:is|has|\w+[kev]s) ", position)):
            return
        is_be, is_have = lead["be"] or lead["is_not"], lead["have"] or lead["has_not"]
        table = predicates.AFTER_BE if is_be else predicates.AFTER_HAVE if is_have else predicates.VERBS
        found, marks = table.read(message, lead.end(), subject.name, alone=alone)
        if not found and is_have and (not is_be or message.at("diagnosed|promoted|laid|prescribed|put on", lead.end())):
            found, marks = predicates.VERBS.read(message, lead.end(), subject.name, alone=alone)
        if not found and after_be and table is predicates.VERBS:
            found, marks = predicates.AFTER_BE.read(message, lead.end(), subject.name, alone=alone)
            found = [value for value in found if value.slot != "name"]
        if not found:
            if link or not (then := message.at(_AND_THEN, position)):
                return
            position = then.end()
            continue
        denied = bool(lead["not"] or lead["is_not"] or lead["has_not"])
        stance = Stance(denied, bool(lead["over"]), bool(lead["hedge"]))
        yield from _stated(message, subject, found, stance, marks)
        gap = message.at(_AND, max(value.end for value in found))
        if not gap or denied or (stance.over and "but" not in gap[0]):
            return
        position, after_be, alone = gap.end(), after_be or bool(is_be), False


def _diet_habit(message: FoldedText, subject: _EnglishSubject, verb: tuple[int, int], avoids: bool) -> Iterator[Placed]:
    """The value keeps its verb, since "pork" alone would not say which way it goes."""
    foods = predicates.FOODS(message, verb[1] + 1)
    if not foods and avoids and message.within(r"drink(?:s|ing)?$", *verb) and message.at(_NO_OBJECT, verb[1]):
        foods = [Value("diet", *verb)]
    if not foods or message.within(rf"{_NOT_FOOD}|{_PASSING}|\bwhen\b", verb[1], foods[-1].end + 12):
        return
    end = foods[-1].end
    again = message.within(r"\b(?:now|again|these days)\b", max(0, subject.start - 12), end + 12)
    if (avoids or again or message.is_note) and (clause := clause_around(message, subject.start, end)):
        change = bool(again or message.within(rf"{_OVER}|no longer|stopped|quit|gave up", *clause))
        yield from claims_of(message, subject.name, [Value("diet", verb[0], end)], clause, Stance(change=change))


def _stated(
    message: FoldedText,
    subject: _EnglishSubject,
    found: list[Value],
    stance: Stance | None = None,
    marks: Mark = Mark.NONE,
) -> Iterator[Placed]:
    if subject.is_pet:
        found = [value for value in found if value.slot in PET_SLOTS]
    clause = clause_around(message, subject.start, max(value.end for value in found)) if found else None
    if not clause:
        return
    if found[0].slot in _PASSING_SLOTS and Mark.CHANGE not in marks and message.within(_PASSING, *clause):
        return
    before = max(0, subject.start - 16)
    is_taste = found[0].slot in ("likes", "dislikes") and message.at(r"(?:i|we)\b", subject.start)
    if is_taste and not message.within(_OPENS_CLAUSE, before, subject.start):
        return
    stance = stance or Stance()
    stance = Stance(
        stance.denied,
        stance.over or (stance.denied and bool(message.within(_OVER, *clause))),
        stance.hedged or bool(message.within(_HEDGE, before, clause[1])),
        bool(message.within(_CHANGE, before, clause[1])),
    )
    yield from claims_of(message, subject.name, found, clause, stance, marks)
