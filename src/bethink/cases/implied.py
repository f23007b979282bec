"""Reads the reply to a proposed step by its tone and by the problem's own words, where it names no outcome.

No list holds every way to say that a thing now works. So each sign here is weak, and it takes two to decide.
"""

from typing import Literal

from bethink.cases import effects, outcomes
from bethink.cases.clauses import LONGEST_QUOTE, clauses_of
from bethink.cases.remedies import ACTION, DEED, REMEDY
from bethink.cases.similarity import problem_wording, step_wording
from bethink.cases.symptoms import DEVICE, SUPPOSED, THING, symptom_in
from bethink.text.patterns import aligned, compiled

_NO_REPORT = (
    r"\?|\b(?:try|trying|later|tomorrow|tonight|wait\w*|sec|moment|yet|anyway|never ?mind|forget it|give up|rather"
    r"|refund|cancel|instead|how|where|which|what|want|need|no (?:idea|thanks|thank|worries|problem))\b|\bi (?:don'?t"
    r"|do not|can'?t) (?:have|see|do)|'ll\b|再试|试试|试一?下|看看|回头|观察|稍|正在|明天|算了|不用|不想|不会|不太"
    r"|退[货款]|怎么|哪|我[去先再要想来]|[没不]有?(?:这个|关系|事|客气)"
)
_ABOUT_SOMETHING_ELSE = f"{_NO_REPORT}|{SUPPOSED}|{DEED}|{effects.UNTRIED}|{effects.ELSEWHERE}|{effects.BY_ITSELF}"
_DENIAL = r"\b(?:no|not|never|nothing|none|without|zero|nope|nah|cannot)\b|n't\b|没|不(?![错少])|无(?!线)|未"
_RESERVED = r"\b(?:but|except|only|unfortunately|sadly)\b|又|但|可是|不过|只"
_TAKEN = r"(?:(?:ok|okay|yes|i|i've|have|just)\W+)*(?:did|done|\w{3,}ed)\b|[^,没不]{1,8}[了过完],"

_RELIEVED = (
    r"\b(?:brilliant|amazing|yay|phew|finally|genius|lifesaver|at last|there (?:it is|we go|they are)|you were right"
    r"|good call|spot on)\b|\by(?:es|ep|eah)!|太棒了|终于|总算|果然|还真|原来是|厉害|神了"
)
_POLITE = r"\b(?:thanks?|thx|cheers|great|perfect|awesome|excellent|lovely|nice|wonderful)\b|谢|太好了"
_AT_PRESENT = r"\b(?:now|this time|straight away|right away|ever since)\b|现在|这[回次下]|[就都能]\w+了|可以\w+了"
_WELL = (
    r"\b(?:fine|normal|properly|perfectly|nicely|smooth\w*|clean|clear|correct\w*|stable|as (?:it should|expected))\b"
    r"|正常|好好的|顺畅|流畅|清晰|稳定"
)
_STATE = r"'(?:s|re|m)\b|\b(?:is|are|can|was|were|came|went|got)\b|\w\w(?:s|ed) |了"
_UP_TO_THE_RESULT = rf"^.*?(?:{ACTION}|[完了后]).*?(?: and |[之以]?后|就|现在)"
_NO_RESULT = (
    rf"{REMEDY}|^(?>(?:\W|i|'ve|have|just|已经?|我|刚)*)(?:{ACTION})|\b(?:got it|noted|done|doing|on it|underst\w+"
    r"|sense|help\w*|tip|advice|reply|info|idea|instructions|sounds|you|download\w*|start(?:ed|ing)|found)\b"
    r"|知道|明白|懂|清楚|记[下住]|了解|麻烦|辛苦|打扰|下载|开始|这就|这样|找到|在\w{1,2}了|[你您]"
)


def implied_outcome(text: str, problem: str, step: str = "") -> Literal["failed", "verified"] | None:
    """Return the outcome that a reply to a proposed step implies, or None if it implies none."""
    plain, problem = aligned(text), aligned(problem)
    if len(text) > LONGEST_QUOTE or compiled(_ABOUT_SOMETHING_ELSE).search(plain):
        return None
    clauses = [clause.plain for clause in clauses_of(plain)]
    if any(map(compiled(outcomes.UNSURE).search, clauses)):
        return None
    relieved, polite = compiled(_RELIEVED).search(plain), compiled(_POLITE).search(plain)
    gone = [clause for clause in clauses if _denies_the_symptom(clause, problem)]
    if _persists(plain, [clause for clause in clauses if clause not in gone], problem):
        return None if gone or relieved or polite else "failed"
    if compiled(_RESERVED).search(plain) or any(compiled(_DENIAL).search(c) for c in clauses if c not in gone):
        return None
    for clause in clauses:
        if result := _result_in(clause, step):
            signs = (_bears_on(result, problem), compiled(_AT_PRESENT).search(clause), compiled(_WELL).search(result))
            if sum(map(bool, (polite, *signs))) > 1 or (relieved and (any(signs) or compiled(_STATE).search(result))):
                return "verified"
    return "verified" if gone else None


def confirms(report: str, problem: str) -> bool:
    """Return whether a report shows that `problem` is solved."""
    return effects.answers(report, problem) or implied_outcome(report, problem) == "verified"


def is_relapse(report: str, problem: str) -> bool:
    """Something that "is back" is good news only if it was missing."""
    plain = aligned(report)
    if not compiled(r"(?:'s| is| are) back\W*$").search(plain):
        return False
    lacking = compiled(f"{_DENIAL}|{effects.ILL}|lost|stopped|disappear|vanish").search(aligned(problem))
    return bool(compiled(effects.ILL).search(plain) or not lacking)


def _persists(plain: str, clauses: list[str], problem: str) -> bool:
    taken = compiled(_TAKEN).match(plain)
    for clause in clauses:
        if symptom_in(clause) or compiled(f"{effects.ILL}|{outcomes.UNCHANGED}").search(clause):
            return True
        if compiled(rf"{_DENIAL}|\bagain\b").search(clause) and (taken or _bears_on(clause, problem)):
            return not compiled(f"{_WELL}|{_AT_PRESENT}").search(clause)
    echo = compiled(r"也会?(\w{1,2})\W*$").search(plain)
    return bool(echo and echo[1] in problem)


def _bears_on(clause: str, problem: str) -> bool:
    """To name the faulty thing is not yet to speak of its fault."""
    rest = compiled(rf"\b{THING}s?\b|\w?{DEVICE}").sub(" ", clause)
    return not problem_wording(rest).terms.isdisjoint(problem_wording(problem).terms)


def _denies_the_symptom(clause: str, problem: str) -> bool:
    """As "not a single drop" does, where the problem was that it drops."""
    denial = compiled(_DENIAL).search(clause)
    if not denial or compiled(f"{outcomes.UNCHANGED}|{_RESERVED}|stop|fix|help|停|好|解决").search(clause):
        return False
    after = clause[denial.end() :]
    if compiled(f"{effects.ILL}|{effects.SHORT_MISHAP}$").search(after):
        return True
    lately = compiled(r"\b(?:any ?more|longer|more|since)\b|再|了$").search(clause)
    return bool(lately and _bears_on(after, problem) and not compiled(_DENIAL).search(problem))


def _result_in(clause: str, step: str) -> str:
    """What a clause says besides thanks, and besides that the step was taken."""
    rest = compiled(f"{_RELIEVED}|{_POLITE}").sub("", compiled(_UP_TO_THE_RESULT).sub("", clause, count=1))
    if compiled(outcomes.NO_SUBJECT).fullmatch(rest) or compiled(_NO_RESULT).search(rest):
        return ""
    told = step_wording(rest).terms
    return "" if told and told <= step_wording(step).terms else rest
