"""Reads the steps that an assistant proposes."""

from bethink.cases import remedies
from bethink.cases.clauses import Clause, clauses_of, quote
from bethink.records.claims import CaseEvent
from bethink.text.patterns import compiled

_ASIDE = r"(?:if|which|that|this|it|because|since|and see)\b|如果|若|看看|看是否|一般|通常|这样|应该"
_HEADING = r"(?:[^:]{0,30}(?:try|options?|steps?|this|[办方]法|步骤|试试|如下):)"
_GUESS = r"\b(?:do you (?:have|use)|are you (?:using|on)|often|usually)\b"
_NO_OBJECT = r"^(?:\w+ ){1,4}(?:it|that|them|there)\b|它|^\w{1,5}(?:一下|试试|看看)$"
_COURTESY = (
    r"(?:note|be|bear|accept|let|do not|don'?t|not|rest|feel|reach|keep|describe|share|confirm|rate|enjoy"
    r"|have(?! a look)|give (?:me|us)"
    r"|tell|send|see|imagine|the|i|we)\b"
)


def proposals(text: str, plain: str) -> list[CaseEvent]:
    """A step runs from its verb to the end of its sentence, or to the next step or aside."""
    spans: list[tuple[int, int]] = []
    open_sentence = -1
    clauses = clauses_of(plain)
    for before, clause in zip([None, *clauses], clauses, strict=False):
        lead = compiled(rf"{_HEADING}?(?>(?:[\W_]|\d[)、])*){remedies.PROPOSAL}").match(plain, clause.start, clause.end)
        start = lead.end() if lead else clause.start
        if compiled(remedies.NOT_A_STEP).search(clause.plain) or compiled(_ASIDE).match(clause.plain):
            open_sentence = -1
        elif clause.sentence == open_sentence and not compiled(r"or\b|或|也可以|[二三]是").match(clause.plain):
            spans[-1] = (spans[-1][0], clause.end)
        elif _is_instruction(plain[clause.start : start], plain[start : clause.end]):
            leans = before and not spans and _leans_on(before, plain[start : clause.end])
            spans.append((before.start if before and leans else start, clause.end))
            open_sentence = clause.sentence
    steps = [quote(text, start, end).rstrip("吧哦呢~") for start, end in spans]
    return [CaseEvent("step", step, step) for step in steps if step]


def _leans_on(before: Clause, step: str) -> bool:
    """ "Turn it off" means nothing without the guess before it at what is to blame."""
    guess = compiled(f"{remedies.DIAGNOSIS}|{_GUESS}").search(before.plain)
    return bool(guess and compiled(_NO_OBJECT).search(step))


def _is_instruction(lead: str, rest: str) -> bool:
    led = any(character.isalpha() for character in lead)
    if not compiled(r"[a-z]").match(rest):
        action = compiled(remedies.ACTION).search(rest)
        if not action:
            return bool(
                compiled("请|建议|麻烦|试|[你您]可以|[为帮给][你您]").search(lead)
                or compiled("试试$|试一?下$|^[^我]*一下$|^把").search(rest)
            )
        if compiled(r"请|麻烦|建议|可以|不妨|试|先|要|已").search(lead) or compiled("试试|试|一下|看看|即可").search(
            rest
        ):
            return True
        if compiled("[把将][^了]*$").search(rest) and "我" not in rest:
            return True
        return bool(action.start() == 0 or rest[0] in "把将在") and not compiled("后|了|失败|[可会是]").search(rest[:8])
    if compiled(r"\w+ing\b").match(rest):
        return bool(compiled(r"\b(?:try|tried|suggest|recommend|about|mind)\b").search(lead)) or bool(
            compiled(remedies.REMEDY).match(rest) and compiled(r"\b(?:should|may|might|usually|often)\b").search(rest)
        )
    if compiled(remedies.IMPERATIVE).match(rest) and not compiled(_COURTESY).match(rest):
        return True
    is_statement = compiled(r"\w+(?:ed|[^s]s)\b|\w+ (?:is|are|was)\b|another|different").match(rest)
    return bool(compiled(remedies.ACTION).match(rest) and (led or not is_statement)) or (
        bool(compiled(r"\b(?:try|please)\b").search(lead)) and not compiled(_COURTESY).match(rest)
    )
