"""Reads what one message says about a problem."""

from typing import Literal

from bethink.learn.rules.message import aligned, compiled
from bethink.records.claims import CaseEvent

from . import outcomes, remedies
from .clauses import LONGEST_QUOTE, Clause, clauses_of, quote
from .symptoms import BYGONE, CONCERN, SUPPOSED, WAITING, symptom_in

Verdict = Literal["failed", "verified", "recurs"]

_READ = 1500
_MOST_EVENTS = 6
# Every wording that counts in an untroubled session has one of these, and most messages have none.
_CUE_WORDS = frozenset(
    """t not cant cannot couldnt wont doesnt dont isnt arent didnt hasnt havent unable never no nothing stopped refuses
    fail fails failed failing failure crash crashes crashed crashing freezes freezing froze frozen hangs timed times
    timing declined rejected bounced jams jammed jamming leaks leaking overheats overheating flickers flickering
    disconnects disconnecting drops broken broke down stuck locked blocked suspended dead damaged cracked defective
    faulty unresponsive offline blank black missing lost delayed late slow keep keeps  segfault
    getting returns returning gives throws raises charged billed overcharged screen wrong trouble issue issues problem
    problems bug glitch fault fixed solved resolved sorted trick working works worked again still through
    normal smashed malfunctioning invalid denied unauthorized unauthorised empty garbled corrupt corrupted greyed grayed
    acting laggy glitchy white dark itself own randomly unexpectedly forever cuts lags stutters glitches drains hacked
    noise sound disappeared vanished deleted wiped incorrect""".split()  # noqa: SIM905
)
_CUE_CHARACTERS = (
    r"[不没未无错败坏崩挂卡障屏扣漏丢碎断掉又退死宕码超异拒锁封冻灵损圈题了常功旧签破空白黑响烫盗慢自直误失少缺噪烟]"
)
_WORD_BREAKS = str.maketrans(dict.fromkeys(".,;:!?'\"()-/*`", " "))
FICTION = (
    r"\b(?:pretend|role-?play|imagine|translate|proofread|(?:my|the|this|a) (?:story|novel|scene|chapter|poem|dream))\b"
    r"|假装|扮演|小说|故事|剧本|主角|主人公|这一?章|情节|台词|翻译|润色|梦[见到里]|【"
)
_SPEECH = r"“[^”]{12,}”|「[^」]{12,}」|```(?s:.*?)(?:```|\Z)"
_OPENING = (
    r"(?:(?:hi|hello|hey|so|well|ok|okay|and|but|however|then|um|ugh|btw|by the way)\b|[你您]好|客服|在吗|请问|但是?"
    r"|不过|可是|[\s,!])*+"
)
_BEFORE_STEP = (
    r"(?:(?:i|i'?ve|we|have|had|already|just|also|then|and|but|so|ok|okay|yes|yeah|tried|try|after|once|when|since"
    r"|finally)\b"
    r"|我们?|已经|刚刚|刚才?|后来|最后|然后|今天|昨天|但是?|不过|可是|试[了过]+|尝试了?|[按照]+[你您]们?说的|\s)*+"
)
_AFTER_STEP = (
    r"(?:\b(?:and|but|it|it'?s|that|which|now|is|has|finally|really|actually|already|also|too|still|then)"
    r"|[之以]?后|就|也|都|还是?|仍然|依然|终于|果然|现在|已经|一下|确实|真的|[了过\s]|就[付登能连]\w?)$"
)
ORDINAL = (
    r"\b(?:first|second|third|last) (?:one|option|step|suggestion|method|fix)\b|\b(?:step|option) [123]\b"
    r"|第[一二三123][个种步条]|方[法案][一二三123]"
)
_ASIDE = r"(?:if|which|that|this|it|because|since|and see)\b|如果|若|看看|看是否|一般|通常|这样|应该"
_THANKS = r"(?:\W|好了|行了|谢+[你您了啦]?|多谢|感谢|太好了|嗯|哦|啊|哈|真的)*+"


def case_events(text: str, role: str, *, troubled: bool) -> list[CaseEvent]:
    """`troubled` says that a problem is under discussion, so that a vaguer wording can be taken to be about it."""
    if role != "user" and not (role == "assistant" and troubled):
        return []
    plain = aligned(text[:_READ])
    if role == "assistant":
        return _proposals(text, plain)[:_MOST_EVENTS]
    if not (troubled or _has_cue(plain)):
        return []
    plain = compiled(_SPEECH).sub(lambda speech: "_" * len(speech[0]), plain)
    events = _reports(text, plain, troubled)
    return [] if events and compiled(FICTION).search(plain) else events[:_MOST_EVENTS]


def _has_cue(plain: str) -> bool:
    if not plain.isascii() and compiled(_CUE_CHARACTERS).search(plain):
        return True
    if "error" in plain or "exception" in plain:
        return True
    return not _CUE_WORDS.isdisjoint(plain.translate(_WORD_BREAKS).split())


def _reports(text: str, plain: str, troubled: bool) -> list[CaseEvent]:
    clauses = clauses_of(plain)
    events: list[CaseEvent] = []
    unread = 0
    for index, clause in enumerate(clauses):
        earlier = clauses[max(unread, index - 2) : index]
        symptom = symptom_in(clause.plain)
        outcome = _outcome(text, plain, clause, earlier, symptom, troubled or bool(events))
        if not (outcome or symptom):
            continue
        lead = [other for other in clauses[unread:index] if other.sentence == clause.sentence]
        framing = " ".join(other.plain for other in (*lead, clause))
        if compiled(SUPPOSED).search(framing):
            continue
        if outcome:
            events.append(outcome)
        elif compiled(BYGONE).search(framing):
            continue
        elif not any(event.kind == "problem" for event in events):
            start = next((other.start for other in lead if clause.end - other.start <= LONGEST_QUOTE), clause.start)
            events.append(CaseEvent("problem", quote(text, _after(_OPENING, plain, start), clause.end)))
        unread = index + 1
    return [event for index, event in enumerate(events) if not _echoes(event, events[:index])]


def _echoes(event: CaseEvent, earlier: list[CaseEvent]) -> bool:
    """In "that fixed it, it works now", the second clause reports on no further step."""
    return bool(earlier) and not event.step and earlier[-1].kind == event.kind


def _outcome(
    text: str, plain: str, clause: Clause, earlier: list[Clause], symptom: bool, troubled: bool
) -> CaseEvent | None:
    verdict = _verdict(clause, symptom)
    if not verdict:
        return None
    kind, position, sure = verdict
    if not (sure or _is_about_trouble(clause.plain[:position])):
        return None
    if kind == "recurs":
        return CaseEvent(kind, quote(text, clause.start, clause.end)) if sure or troubled else None
    start, step = _step(text, plain, clause, earlier, position)
    if not (sure or troubled or compiled(remedies.REPAIR).search(plain, start, clause.end)):
        return None
    # "It still hasn't arrived" is how a first complaint goes, too.
    if symptom and not (step or troubled) and compiled(WAITING).search(clause.plain):
        return None
    if not step and compiled(outcomes.BARE_VERIFIED).fullmatch(clause.plain) and not compiled(_THANKS).fullmatch(plain):
        return None
    return CaseEvent(kind, quote(text, start, clause.end), step)


def _is_about_trouble(subject: str) -> bool:
    """Not so in "Tuesday doesn't work" or "the report is sorted", whatever else is under discussion."""
    if compiled(outcomes.NO_SUBJECT).fullmatch(subject):
        return True
    return bool(compiled(f"{remedies.ACTION}|{ORDINAL}|{CONCERN}").search(subject))


def _verdict(clause: Clause, symptom: bool) -> tuple[Verdict, int, bool] | None:
    """What a clause says came of things, where in it that starts, and whether it can mean nothing else."""
    words = clause.plain
    if compiled(outcomes.SURE_RECURS).search(words) or (symptom and compiled(outcomes.AGAIN).search(words)):
        return None if compiled(outcomes.DOUBTED).search(words) else ("recurs", 0, True)
    if found := compiled(outcomes.RECURS).search(words):
        return None if compiled(outcomes.DOUBTED).search(words) else ("recurs", found.start(), False)
    sure = compiled(outcomes.SURE_FAILED).search(words) or (symptom and compiled(outcomes.STILL).search(words))
    if found := sure or compiled(outcomes.FAILED).search(words):
        is_first_report = symptom and not sure and not compiled(remedies.REMEDY).search(words, 0, found.start())
        if is_first_report or compiled(outcomes.UNSURE).search(words):
            return None
        return "failed", found.start(), bool(sure)
    sure = compiled(outcomes.SURE_VERIFIED).search(words)
    found = sure or compiled(outcomes.VERIFIED).search(words)
    if not found or clause.asks or compiled(outcomes.UNSURE).search(words):
        return None
    return (
        None if compiled(outcomes.DENIED).search(words, 0, found.start()) else ("verified", found.start(), bool(sure))
    )


def _step(text: str, plain: str, clause: Clause, earlier: list[Clause], position: int) -> tuple[int, str]:
    """The step that an outcome at `position` of its clause reports on, and where the words for both start."""
    offset = plain.index(clause.plain, clause.start)
    spans = [(offset, offset + position)]
    if later := compiled(r"\b(?:after|once|since|by) ").search(plain, offset + position, clause.end):
        spans.append((later.end(), clause.end))
    spans += [(other.start, other.end) for other in reversed(earlier) if not other.asks]
    for left, right in spans:
        start, end = _after(_BEFORE_STEP, plain, left), right
        while tail := compiled(_AFTER_STEP).search(plain, max(start, end - 12), end):
            end = tail.start()
        if start < end and compiled(f"{remedies.ACTION}|{ORDINAL}").search(plain, start, end):
            return min(left, clause.start), quote(text, start, end)
    return clause.start, ""


def _proposals(text: str, plain: str) -> list[CaseEvent]:
    """A step runs from its verb to the end of its sentence, or to the next step or aside."""
    spans: list[tuple[int, int]] = []
    open_sentence = -1
    for clause in clauses_of(plain):
        lead = compiled(rf"(?:[\W_]|\d[)、])*+{remedies.PROPOSAL}").match(plain, clause.start, clause.end)
        start = lead.end() if lead else clause.start
        if compiled(remedies.NOT_A_STEP).search(clause.plain) or compiled(_ASIDE).match(clause.plain):
            open_sentence = -1
        elif clause.sentence == open_sentence and not compiled(r"or\b|或|也可以").match(clause.plain):
            spans[-1] = (spans[-1][0], clause.end)
        elif _is_instruction(plain[clause.start : start], plain[start : clause.end]):
            spans.append((start, clause.end))
            open_sentence = clause.sentence
    steps = [quote(text, start, end).rstrip("吧哦呢~") for start, end in spans]
    return [CaseEvent("step", step, step) for step in steps if step]


def _is_instruction(lead: str, rest: str) -> bool:
    led = any(character.isalpha() for character in lead)
    if not compiled(r"[a-z]").match(rest):
        action = compiled(remedies.ACTION).search(rest)
        if not action:
            return False
        if compiled(r"请|麻烦|建议|可以|不妨|试|先|要|已").search(lead) or compiled("试试|试一?下").search(rest):
            return True
        return bool(action.start() == 0 or rest[0] in "把将在") and not compiled("后|了|失败|[可会是]").search(rest[:8])
    if compiled(r"\w+ing\b").match(rest):
        return bool(compiled(r"\b(?:try|tried|suggest|recommend|about)\b").search(lead)) or bool(
            compiled(remedies.REMEDY).match(rest) and compiled(r"\b(?:should|may|might|usually|often)\b").search(rest)
        )
    is_statement = compiled(r"\w+(?:ed|[^s]s)\b|\w+ (?:is|are|was)\b|another|different").match(rest)
    return bool(compiled(remedies.ACTION).match(rest) and (led or not is_statement)) or (
        "try" in lead and bool(compiled(remedies.REMEDY).search(rest))
    )


def _after(pattern: str, plain: str, start: int) -> int:
    skipped = compiled(pattern).match(plain, start)
    return skipped.end() if skipped else start
