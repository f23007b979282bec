"""Reads the steps that an assistant proposes or takes."""

from bethink.cases.clauses import LONGEST_QUOTE, clauses_of, quote
from bethink.cases.matching import kinds_in, size, terms_of
from bethink.models.classifiers.support.predicting import step_probability
from bethink.text.patterns import HAN, aligned, compiled
from bethink.text.sentences import sentence_spans

_READ, _MOST_SENTENCES, _MOST_STEPS = 1500, 12, 6
_LIKELY, _UNLIKELY = 0.5, 0.1
_LEAST_OF_BEST = 0.2
_ALTERNATIVE = (
    r"(?i)[,，] ?(?=or |或者?|也可以|(?:如果|要是)?还?不行)|[;；] ?|\s(?=[2-9][.)] )|(?=[2-9]、)|(?=[一二三]是)"
)
_GOES_ON = r"(?:then|after that|once|afterwards)\b|然后|接着|之后"
_LEAD_IN = (
    r"(?:[\s*•-]|\d[.)、]|(?:please|or|first|next|now|then|let's|try(?! (?:a|an|the|it)\b)|(?:can|could) you)\b,?"
    r"|请您?|麻烦您?|建议您?|您可以|或者|先|那(?![个些])|您)*"
)


def proposes_a_step(reply: str, least: float) -> bool:
    """Return whether one of a reply's sentences is at least so likely to be a step."""
    return any(step_probability(sentence) >= least for sentence in _sentences(reply))


def steps_in(reply: str) -> list[str]:
    """Return the steps in a reply to a problem, each in its own words.

    The likeliest sentence needs less than the others, since a step that is missed leaves its success to an earlier one.
    """
    sentences = _sentences(reply)
    least = min(_LIKELY, max([_LEAST_OF_BEST, *map(step_probability, sentences)]))
    steps: list[str] = []
    follows_a_step = False
    for before, sentence in zip(["", *sentences], sentences, strict=False):
        is_step = step_probability(sentence) >= least
        if is_step and follows_a_step and compiled(_GOES_ON).match(aligned(sentence)):
            steps[-1] += f" {sentence}"
        elif is_step and not follows_a_step and _leans_on(before, sentence):
            steps.append(f"{before} {sentence}")
        elif is_step:
            steps += compiled(_ALTERNATIVE).split(_without_preamble(sentence))
        follows_a_step = is_step
    steps = [step for step in steps if not _is_heading(step)]
    bare = (quote(step[len(compiled(_LEAD_IN).findall(aligned(step))[0]) :]) for step in steps)
    return [step for step in bare if terms_of(step)][:_MOST_STEPS]


def _sentences(reply: str) -> list[str]:
    return [reply[start:end] for start, end in sentence_spans(reply[:_READ])][:_MOST_SENTENCES]


def _without_preamble(sentence: str) -> str:
    """Drop the clauses, such as an apology, that come before the step."""
    clauses = clauses_of(sentence)
    while len(clauses) > 1 and "repair" not in kinds_in(clauses[0]):
        if step_probability(clauses[0]) > _UNLIKELY or _is_vague("".join(clauses[1:])):
            break
        clauses.pop(0)
    return "".join(clauses)


def _is_heading(sentence: str) -> bool:
    return sentence.rstrip().endswith((":", "："))


def _is_vague(step: str) -> bool:
    """Return whether a step leaves out what it acts on. English then says "it", and Chinese says nothing."""
    if "it" in kinds_in(step):
        return size(terms_of(step)) <= 5
    return size(terms_of(step)) <= (2 if compiled(f"[{HAN}]").search(step) else 0.5)


def _leans_on(before: str, step: str) -> bool:
    """Return whether a step, such as "Turn it off", means nothing without the sentence before it."""
    fits = len(before) + len(step) < LONGEST_QUOTE
    return _is_vague(step) and fits and bool(terms_of(before)) and "sorry" not in kinds_in(before)
