"""Short ways to tell a scope things, and to look at what it makes of them."""

from talk import user

from bethink.models.classifiers import KINDS
from bethink.text.content import spoken


def tell(scope, *texts, session="talk", **more):
    for text in texts:
        scope.add(user(text, **more) if isinstance(text, str) else text, session=session, transcript=False)


def triples(facts):
    return [(fact.subject, fact.slot, fact.value) for fact in facts]


def slotted(scope, **options):
    """Return a scope's facts without the profile's whole sentences."""
    return [fact for fact in scope.facts(**options) if fact.slot not in KINDS]


def values(scope, slot=None, **options):
    return [fact.value for fact in slotted(scope, slot=slot, **options)]


def prompt(scope, question, session="new", **options):
    return "\n".join(map(spoken, scope.context([user(question)], session=session, **options).messages))


def claim(subject, slot, value, quote, confidence=0.9, **more):
    return {"subject": subject, "slot": slot, "value": value, "quote": quote, "confidence": confidence, **more}


def reply(*claims):
    return {"facts": list(claims)}
