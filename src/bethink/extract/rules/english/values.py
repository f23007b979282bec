"""Finds where an English value begins and ends, and whether it is one."""

import re

from bethink.extract.rules import details
from bethink.extract.rules.english import words
from bethink.extract.rules.grammar import Reader, Span, Value, each, matching
from bethink.extract.rules.message import QUOTED, FoldedText
from bethink.text.calendar_names import MONTH_IN_ANY_FORM
from bethink.text.patterns import HAN, compiled

_LETTER = rf"[^\W_{HAN}]"
_WORD = (
    rf" {{0,3}}((?:st|dr|mr|mrs|ms|mt)\.(?= )|{_LETTER}{{1,30}}+"
    rf"(?:[-'&/.]{_LETTER}{{1,30}}+){{0,3}}[+#]{{0,2}})"
)
_NAME_JOINER = r" (?:of(?: the)?|&|de|del|da|van|von|upon|la|le)(?= )"
_DETERMINER = r"(?:(?:a|an|the|some|all|most|both|any|certain) )?"
# A phrase such as "a nurse" is whole only if no other noun follows it.
ENDED = (
    rf"(?=\s{{0,3}}(?:$|[^\w\s'-]|\n|- )| (?:{'|'.join(sorted(words.FUNCTION_WORDS))}|working|based"
    rf"|living)\b| (?:{words.NUMBER}|years|months)(?: (?:year|month|week)s?)? ago\b)"
)
LIST_GAP = r"(?:,? (?:and|or|&|plus|as well as)(?: also)?(?: to)? |, )(?!i\b)"
_VERB_NEXT = r" (?:is|are|was|were|has|have|would|will|can|helps?|makes?|gives?|keeps?|seems?|sounds?)\b"
_PREDICATE = (
    r"(?:live|work|love|like|hate|enjoy|want|need|take|think|try|find|feel|go|get|carry|avoid|prefer|allergic"
    r"|[a-z]{2,12}(?:ed|ly)|went|got|lives|works|loves|likes|hates|takes|carries|wants|needs)\b"
)
_JOB = rf"(?:an? |the )?((?:[a-z0-9-]{{1,16}} ){{0,3}}?{words.OCCUPATION}(?: {words.OCCUPATION})?){ENDED}"
_ON_OFFER = (
    r"[^.!?\n]{0,40}?\b(?:ideas?|options?|suggestions?|you (?:suggested|mentioned|gave|said|made|wrote)"
    r"|better|best)\b"
)
_ADJECTIVE_LAST = r" (?:an? \w+|new|old|\w+(?:ique|ful|ous|ive|able))$"
_CAMPUS = r"universit|college|school|academy|institute|polytechnic|\buni\b"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"

birthday = matching(
    rf"(?:the )?((?:{MONTH_IN_ANY_FORM}\.? (?:the )?{_DAY}|{_DAY} (?:of )?{MONTH_IN_ANY_FORM})(?:,? \d{{4}})?"
    r"|\d{4}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{2,4})?)\b"
)
age = matching(
    rf"({words.NUMBER})(?:[- ](?:years?|yrs?)[- ]old\b| ?y/?o\b|(?= ?(?:$|[,.!;)](?!\d)|\n)"
    r"| (?:and|but|so|now|btw|today|yesterday|last|this|i|im)\b))"
)
condition = matching(rf"(?:an? )?((?:{words.CONDITION_KIND} ){{0,2}}{words.CONDITION}(?: disease| disorder)?){ENDED}")
ailment = matching(
    rf"(?!anxiety|depression)(?:{words.CONDITION_KIND} ){{0,2}}{words.CONDITION}"
    r"(?! (?:is|has) (?:gone|cleared|cured|resolved))(?=[,.]|$| (?:is|has|was"
    r"|gets?|flare\w*|and|acts?)\b)"
)
medication = matching(
    r"(?:an? |my |the )?(?:\d{1,4} ?(?:mg|mcg|units) (?:of )?|(?:daily"
    rf"|low[- ]dose) )?({words.MEDICATION})\b"
)
diet = matching(rf"(?:an? |the )?(?:(?:strict|strictly|lifelong|fully) )?({words.DIET})(?: diet| food| meals)?{ENDED}")


def _next_word(message: FoldedText, position: int) -> re.Match[str] | None:
    return message.at(_WORD, position)


def _is_function_word(word: str) -> bool:
    return word in words.FUNCTION_WORDS or word.partition("'")[0] in words.FUNCTION_WORDS


def _quoted(message: FoldedText, position: int) -> Span | None:
    match = message.at(QUOTED, position)
    return (match.start() + 1, match.end() - 1) if match else None


def _phrase(message: FoldedText, position: int, limit: int = 4) -> Span | None:
    """The words up to the next function word, if there are no more than `limit`."""
    start = end = position
    for count in range(limit + 1):
        word = _next_word(message, end)
        if not word or _is_function_word(word[1]):
            return (start, end) if count else None
        start, end = start if count else word.start(1), word.end()
    return None


def capitalised(message: FoldedText, position: int) -> Span | None:
    """Return the span of the capitalised words at `position`, if there are any."""
    start = end = position
    for count in range(6):
        joiner = message.at(_NAME_JOINER, end) if count else None
        word = _next_word(message, joiner.end() if joiner else end)
        if not word or not any(map(str.isupper, message.text[word.start(1) : word.start(1) + 2])):
            break
        if word[1] in words.CALENDAR or (
            _is_function_word(word[1]) and message.text[word.start(1) : word.end()] != "US"
        ):
            break
        start, end = start if count else word.start(1), word.end()
    return (start, end) if end > start else None


def is_texted(message: FoldedText, position: int) -> bool:
    """Without capitals nearby, the lack of one says nothing about a name."""
    return message.text[max(0, position - 30) : position + 30].islower()


def name(message: FoldedText, position: int) -> Span | None:
    """Return the span of a person's name at `position`, if there is one."""
    span = capitalised(message, position)
    if not span or message.plain[span[0] : span[1]].split()[0] in words.NOT_NAMES:
        return None
    written = message.text[span[0] : span[1]]
    return None if written.endswith(("'s", "’s")) or (written.isupper() and len(written) > 2) else span


def announced_name(message: FoldedText, position: int) -> Span | None:
    """A name after words that promise one, so it needs no capital."""
    if span := _quoted(message, position) or name(message, position):
        return span
    span = _phrase(message, position, 2)
    if not span or not words.NOT_NAMES.isdisjoint(message.plain[span[0] : span[1]].split()):
        return None
    return None if message.within(r"\d|\w{3}(?:ing|ed)\b", *span) else span


def own_name(message: FoldedText, position: int) -> Span | None:
    """After "I'm", only a capital or a greeting tells a name from a state."""
    span = name(message, position)
    if not span and is_texted(message, position):
        greeted = message.within(r"\b(?:hi|hello|hey)(?: there)?[,!]? i'?m $", max(0, position - 20), position)
        span = announced_name(message, position) if greeted else None
        if span and not message.at(r" ?(?:$|[,.!]|and\b|btw\b|i\b)", span[1]):
            return None
    return span if span and message.at(ENDED, span[1]) and not message.within(r"\w{3}ing\b", *span) else None


def place(message: FoldedText, position: int) -> Span | None:
    """Return the span of a place's name at `position`, if there is one."""
    lead = message.at(r"(?:(?:the|downtown|central|sunny|beautiful|rural|north|south|east|west) )?", position)
    start = lead.end() if lead and message.text[position : position + 1].islower() else position
    span = capitalised(message, start)
    if not span and is_texted(message, position) and not message.at("the ", position):
        span = _phrase(message, position, 3)
        if span and message.within(r"^\d|\d\b|(?:ness|tion|ment)\b", *span):
            return None
    if not span:
        return None
    parts = message.plain[span[0] : span[1]].split()
    named_city = len(parts) > 1 and parts[-1] in ("city", "town")
    if (parts[-1] in words.NOT_PLACES and not named_city) or parts[0] in words.NOT_PLACES:
        return None
    return None if parts[-1].endswith("'s") else span


def address(message: FoldedText, position: int) -> Span | None:
    """A street address, with the town if one follows."""
    span = details.street_address(message, position)
    town = capitalised(message, span[1] + 2) if span and message.at(", ", span[1]) else None
    return (span[0], town[1]) if span and town else span


def organisation(message: FoldedText, position: int) -> Span | None:
    """Return the span of an organisation's name at `position`, if there is one."""
    lead = message.at(r"(?:the |an? (?:[a-z]{1,12} ){1,3}(?:called|named) )?", position)
    span = capitalised(message, lead.end() if lead else position)
    if not span and is_texted(message, position):
        span = _phrase(message, position, 3)
    if not span or message.plain[span[0] : span[1]] in words.NOT_PLACES or message.at(r"\d+\b", span[0]):
        return None
    return span


def workplace(message: FoldedText, position: int) -> Span | None:
    """Return the span of an employer's name, or of a phrase such as "a small bakery"."""
    kind = (
        r"(?:bank|hospital|clinic|school|library|restaurant|cafe|bakery|startup|firm|agency|factory|company"
        r"|charity|council|university|supermarket|warehouse|pharmacy|museum)"
    )
    unnamed = matching(rf"(?:an?|the(?= local)) ((?:[a-z-]{{1,14}} ){{0,2}}{kind}){ENDED}")
    return organisation(message, position) or unnamed(message, position)


def former_employer(message: FoldedText, position: int) -> Span | None:
    """People also quit smoking and Twitter."""
    span = capitalised(message, position)
    apps = r"\b(?:twitter|facebook|instagram|tiktok|reddit|vim|chrome|coke)\b"
    return span if span and not message.within(apps, *span) else None


def campus(message: FoldedText, position: int) -> Span | None:
    """Return the span of a school's or a university's name at `position`, if there is one."""
    span = organisation(message, position)
    return span if span and message.within(_CAMPUS, *span) else None


def job(message: FoldedText, position: int) -> list[Value]:
    """A trade, and where it is done: "a teller at Lloyds"."""
    match = message.at(_JOB, position)
    if not match:
        return []
    parts = match[1].split()
    if not (words.NOT_TRADE.isdisjoint(parts) and words.FUNCTION_WORDS.isdisjoint(parts)):
        return []
    if parts[0].endswith("ing") and match.start(1) == position:
        return []
    values = [Value("occupation", *match.span(1))]
    link = message.at(r" (?:working )?(?:at|for|with) ", match.end())
    if link and (span := workplace(message, link.end())):
        values.append(Value("school" if parts[-1] in ("student", "undergrad") else "employer", *span))
    return values


def any_job(message: FoldedText, position: int) -> list[Value]:
    """After "work as", a trade need not be a known one."""
    article = message.at("an? ", position)
    span = _phrase(message, article.end(), 3) if article else None
    unlisted = span and not message.within(r"\b(?:team|group|pair|unit|couple|family|way|result|whole|rule)\b", *span)
    return job(message, position) or ([Value("occupation", *span)] if span and unlisted else [])


def employment(message: FoldedText, position: int) -> list[Value]:
    """An employer, and the work done there: "Lloyds as a teller"."""
    span = workplace(message, position)
    if not span:
        return []
    link = message.at(r",? as ", span[1])
    return [Value("employer", *span), *(job(message, link.end())[:1] if link else [])]


def _item(message: FoldedText, position: int, unwanted: frozenset[str]) -> Span | None:
    span = _phrase(message, position)
    if not span or not unwanted.isdisjoint(message.plain[span[0] : span[1]].split()):
        return None
    # After "and" or a comma, a new clause can look like one more item.
    continues = message.within(r"(?:,|and|or) $", max(0, position - 4), position)
    if continues and (message.at(_VERB_NEXT, span[1]) or message.at(_PREDICATE, span[0])):
        return None
    if continues and continues[0] == ", " and not message.at(r",| and | or ", span[1]):
        return None
    return span


def substance(message: FoldedText, position: int) -> Span | None:
    """Return the span of something at `position` that one can be allergic to."""
    lead = message.at(_DETERMINER, position)
    return _item(message, lead.end() if lead else position, words.NOT_ALLERGENS)


def _taste(message: FoldedText, position: int) -> Span | None:
    if span := _quoted(message, position):
        return span
    if scenery := message.at(
        rf"the (ocean|sea|beach|mountains|outdoors|countryside|theat(?:re|er)|opera){ENDED}", position
    ):
        return scenery.span(1)
    if message.at("the ", position):
        span = capitalised(message, position + 4)
        return span if span and message.at(ENDED, span[1]) and not message.within("'s|option", *span) else None
    start = position + 3 if message.at("to ", position) else position
    span = _item(message, start, words.NOT_TASTES)
    if not span or message.at(_VERB_NEXT, span[1]):
        return None
    # "Going" says nothing without "to the opera".
    activity = start > position or message.at(r"[a-z]{2,12}ing\b", start)
    link = r" (?:(?:to|with|in|on|at|for|about|of|by|around|through|into) )?(?:(?:the|a|an|my|our) )?"
    for _ in range(2):
        gap = message.at(link if activity else " of (?:the )?", span[1])
        more = _phrase(message, gap.end()) if gap else None
        if not more:
            break
        span = (span[0], more[1])
    # In "finding a safe, warm place" the phrase has not reached its noun.
    if activity and message.within(_ADJECTIVE_LAST, *span) and message.at(r", (?!and|but|so|it|i\b)", span[1]):
        return None
    if message.within(r"\b(?:impact|difference|better|best)\b", *span):
        return None
    pointing = r" (?:\w{2,5} )?(?:it|this|that|these|those|them|you|your|him|her|me|us|how|what|myself|some)\b"
    unfinished = (
        r"(?:going|doing|playing|watching|spending|taking|making|giving|putting|go|do|take|spend|have|stay"
        r"|use|try)"
    )
    if message.at(pointing, span[1]) or compiled(unfinished).fullmatch(message.plain, *span):
        return None
    return span


def topic(message: FoldedText, position: int) -> Span | None:
    """A thing that opens its sentence, as in "sushi is my favourite"."""
    return _item(message, position, words.NOT_TASTES) or _taste(message, position)


def tastes(slot: str) -> Reader:
    """Return a reader of a list of things liked or disliked, as values in `slot`."""
    listed = each(slot, _taste, LIST_GAP)

    def read(message: FoldedText, position: int) -> list[Value]:
        found = listed(message, position)
        if not found or message.at(_ON_OFFER, found[0].end):
            return []
        # In "growing herbs and tomatoes", the second item is an object of the first.
        has_object = message.at(r"(?:to \w+|\w+ing) (?!and |or )\w", position)
        return found[:1] + [
            value
            for value in found[1:]
            if (not has_object or message.at(r"\w+ing\b", value.start))
            and not message.at(r" (?:with|that|which|who|of|to|from|about)\b", value.end)
        ]

    return read
