"""English statements about the speaker that do not open with "I" or "my". A rule starts where its sentence does."""

from bethink.extract.rules.english import household, predicates, values, words, work
from bethink.extract.rules.grammar import Rule, Table, followed, matching, one

START = (
    r"[.!?\n] ?(?:(?:hi|hello|hey|ok|so|btw|fyi|also|well|oh|honestly|update)"
    r"(?: there| all| everyone| again)?[,!:]? )?"
)

# In "living in Rome is dear", the phrase is itself the subject.
_NO_VERB_FOLLOWS = (
    r"(?: (?:now|these days|atm|at the moment|btw|(?:since|for) [\w ]{1,20}))?"
    r"(?: ?(?:$|[.!\n])|,? (?:and |so )?(?:looking|i|im|any)\b)"
)
_INTRODUCED = r"(?: ?(?:$|[.,!\n])| (?:from|here|speaking|again)\b)"
_SHORT = r"[\w' -]{2,40}?"
_IS_FAVOURITE = (
    r" (?:is|are|ha(?:s|ve) always been) (?:\w+ly )?(?:one of )?my (?:all-time |absolute )?"
    r"(?:fav(?:ou?rite|e)s?(?! (?:part|one|bit|option))|passion|hobby)\b"
)
_NOT_MY_THING = r" (?:is|are)(?: just| really)?(?: not|n'?t) (?:really )?my (?:thing|cup of tea)"
_GIVES_HIVES = r" (?:gives? me (?:hives|a rash|an allergic)|(?:makes?|brings?) me (?:break )?out in (?:hives|a rash))"

ELLIPTICAL = Table(
    Rule(r"(?:currently |now |still )?(?:living|based|located) in ", followed(predicates.CITY, _NO_VERB_FOLLOWS)),
    Rule(r"home is (?:now )?(?:in )?", followed(one("city", values.capitalised), _NO_VERB_FOLLOWS)),
    Rule(r"(?:currently |now |still |been )?working (?:at|for) ", followed(values.employment, _NO_VERB_FOLLOWS)),
    Rule(r"(?:currently |now |still |been )?working as ", followed(values.job, _NO_VERB_FOLLOWS)),
    Rule(r"(?:ever )?since (?:moving|relocating) to (?=[^.!?\n]{2,30} (?:i|ive|we|my)\b)", predicates.CITY),
    Rule(r"(?:just|finally) (?:got|adopted) ", household.household),
    Rule(r"been living in ", predicates.CITY),
    Rule(r"been ", followed(predicates.DIETS, _NO_VERB_FOLLOWS)),
    Rule(r"diagnosed with ", followed(predicates.CONDITIONS, rf" (?:last|in \d)|{_NO_VERB_FOLLOWS}")),
    Rule(r"(?:big|huge|massive) fan of ", predicates.LIKES),
    Rule(r"not (?:really )?(?:a|a big|a huge|much of a) fan of |can'?t stand ", predicates.DISLIKES),
)
"""With the subject left out, so they hold only where nobody else has just been mentioned."""

INVERTED = Table(
    Rule(r"(?:today|yesterday|\w+day) (?:was|is) my first day at ", work.first_day),
    Rule(rf"(?={_SHORT} is (?:my )?home now)", followed(one("city", values.capitalised), " is")),
    Rule(rf"(?={_SHORT}{_NOT_MY_THING})", followed(one("dislikes", values.topic), _NOT_MY_THING)),
    Rule(r"(?:everyone|everybody|people) knows? me as ", one("name", values.name)),
    Rule(r"(?:it'?s|this is) ", followed(one("name", values.name), ",? (?:by the way|btw)")),
    Rule(
        r"in my (?:spare|free) time,? i (?=play|go|do|read|paint|bake|knit)",
        one("likes", matching(rf"[a-z]+(?: (?:the )?[a-z]+)??{values.ENDED}")),
    ),
    Rule(r"this is (?=\w+ \w+(?:, i\b| speaking))", one("name", values.name)),
    Rule(r"(?:the )?name'?s ", followed(one("name", values.name), _INTRODUCED)),
    Rule(
        r"(?:(?<=hi, )|(?<=hi )|(?<=hello, )|(?<=hey, ))(?:this is|it'?s) ",
        followed(one("name", values.name), _INTRODUCED),
    ),
    Rule(rf"(?!the |an? )(?={_SHORT} here[,.!])", followed(values.job, " here")),
    Rule(rf"(?={_SHORT} here[,.!])", followed(predicates.DIETS, " here")),
    Rule(rf"(?={_SHORT} allergy(?: here\b|, (?:just so|fyi|btw)))", predicates.NAMED_ALLERGIES),
    Rule(rf"(?={_SHORT}{_IS_FAVOURITE})", followed(one("likes", values.topic), _IS_FAVOURITE)),
    Rule(rf"(?={_SHORT}{_GIVES_HIVES})", one("allergy", matching(rf"({words.ALLERGEN}){_GIVES_HIVES}"))),
    Rule(
        rf"(?={words.AVOIDED_FOOD} is )",
        one("diet", matching(rf"{words.AVOIDED_FOOD} is (?:a no(?:-go)?|off[- ]limits)(?= for me\b)")),
    ),
)
