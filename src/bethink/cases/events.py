"""Reads what one message says about a problem."""

from typing import Literal

from bethink.cases import effects, outcomes, remedies
from bethink.cases.clauses import LONGEST_QUOTE, Clause, clauses_of, quote
from bethink.cases.proposals import proposals
from bethink.cases.similarity import problem_wording
from bethink.cases.symptoms import BYGONE, SUPPOSED, WAITING, symptom_in
from bethink.records.claims import CaseEvent
from bethink.text.patterns import aligned, compiled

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
    noise sound disappeared vanished deleted wiped incorrect already tried""".split()  # noqa: SIM905
)
_CUE_CHARACTERS = (
    r"[不没未无错败坏崩挂卡障屏扣漏丢碎断掉又退死宕码超异拒锁封冻灵损圈题了常功旧签破空白黑响烫盗慢自直误失少缺噪烟过]"
)
_WORD_BREAKS = str.maketrans(dict.fromkeys(".,;:!?'\"()-/*`", " "))
FICTION = (
    r"\b(?:pretend|role-?play|imagine|translate|proofread|(?:my|the|this|a) (?:story|novel|scene|chapter|poem|dream))\b"
    r"|假装|扮演|小说|故事|剧本|主角|主人公|这一?章|情节|台词|翻译|润色|梦[见到里]"
)
_SPEECH = r"“[^”]{12,}”|「[^」]{12,}」|```(?s:.*?)(?:```|\Z)"
_OPENING = (
    r"(?>(?:(?:hi|hello|hey|so|well|ok|okay|and|but|however|then|um|ugh|btw|by the way)\b|[你您]好|客服|在吗|请问|但是?"
    r"|不过|可是|[\s,!])*)"
)
_BEFORE_STEP = (
    r"(?>(?:(?:i|i'?ve|we|have|had|already|just|also|then|and|but|so|ok|okay|yes|yeah|tried|try|after|once|when|since"
    r"|finally)\b"
    r"|我们?|已经|刚刚|刚才?|后来|最后|然后|今天|昨天|但是?|不过|可是|试[了过]+|尝试了?|[按照]+[你您]们?说的|\s)*)"
)
_AFTER_STEP = (
    r"(?:\b(?:and|but|it|it'?s|that|which|now|is|has|finally|really|actually|already|also|too|still|then)"
    r"|[之以]?后|就|也|都|还是?|仍然|依然|终于|果然|现在|已经|一下|确实|真的|[了过\s]|就[付登能连]\w?)$"
)
_RESULT = r" and (?:it|they|now|the|everything|that)\b|[之以]后|就|现在"
_SHORTFALL = r"\bonly\b|(?:does|is|wo)n'?t\b|^但是?只"
_TRIED = r"(\w+ed\b[^,]{0,40}?)(?=,| and | but )|([^\W了过]{1,4}[了过]\w{0,8})(?=[, ])"
_ALREADY = r"\s*(?:i'?ve |i have |i )?(?:already (?:tried )?|tried )|我?(?:已经)?(?=.{2,8}过)"
_THANKS = r"(?>(?:\W|好了|行了|谢+[你您了啦]?|多谢|感谢|太好了|嗯|哦|啊|哈|真的)*)"


def case_events(text: str, role: str, *, troubled: bool) -> list[CaseEvent]:
    """`troubled` says that a problem is under discussion, so that a vaguer wording can be taken to be about it."""
    if role != "user" and not (role == "assistant" and troubled):
        return []
    plain = aligned(text[:_READ])
    if role == "assistant":
        return proposals(text, plain)[:_MOST_EVENTS]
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
        symptom = symptom_in(clause.plain) and not compiled(effects.CEASED).search(clause.plain)
        outcome = _outcome(text, plain, clause, earlier, symptom, troubled or bool(events))
        if events and events[-1].kind == "verified" and _takes_back(clause, outcome, symptom):
            events[-1], unread = events[-1]._replace(kind="failed"), index + 1
            continue
        if (
            not (troubled or outcome)
            and index
            and (already := compiled(_ALREADY).match(plain, clause.start, clause.end))
        ):
            outcome = _already_tried(text, plain, already.end(), clause)
        if not (outcome or symptom):
            continue
        lead = [other for other in clauses[unread:index] if other.sentence == clause.sentence]
        framing = " ".join(other.plain for other in (*lead, clause))
        if compiled(SUPPOSED).search(framing):
            continue
        if outcome and events and events[-1].kind == outcome.kind and not outcome.step:
            # In "that fixed it, it works now", the second clause reports on no further step.
            events[-1] = events[-1]._replace(quote=quote(text, text.find(events[-1].quote), clause.end))
        elif outcome:
            if not (troubled or events) and outcome.kind == "failed" and outcome.step:
                # What comes before a repair that did not help is what it was meant to repair.
                told = quote(text, _after(_OPENING, plain, 0), max(text.find(outcome.quote), 0))
                events += [CaseEvent("problem", told)] if problem_wording(told).terms else []
            events.append(outcome)
        elif troubled and (tried := _tried_in_vain(text, plain, clause, earlier)):
            events.append(tried)
        elif compiled(BYGONE).search(framing):
            continue
        elif not any(event.kind == "problem" for event in events):
            start = next((other.start for other in lead if clause.end - other.start <= LONGEST_QUOTE), clause.start)
            events.append(CaseEvent("problem", quote(text, _after(_OPENING, plain, start), clause.end)))
        unread = index + 1
    return events


def _takes_back(clause: Clause, outcome: CaseEvent | None, symptom: bool) -> bool:
    """As the end of "it worked, but then it crashed again" does."""
    if compiled(SUPPOSED).search(clause.plain):
        return False
    if outcome:
        return outcome.kind == "recurs" or (outcome.kind == "failed" and not outcome.step)
    return bool(
        compiled("but|但|不过|可是").match(clause.plain) and (symptom or compiled(_SHORTFALL).search(clause.plain))
    )


def _already_tried(text: str, plain: str, start: int, clause: Clause) -> CaseEvent | None:
    """A repair that a first report mentions has failed, or there would be no report."""
    if not compiled(remedies.REPAIR).search(plain, start, clause.end):
        return None
    return CaseEvent("failed", quote(text, clause.start, clause.end), quote(text, start, clause.end))


def _tried_in_vain(text: str, plain: str, clause: Clause, earlier: list[Clause]) -> CaseEvent | None:
    """A symptom that follows a repair, as in "rebooted twice and it keeps dropping"."""
    left = earlier[-1].start if earlier else clause.start
    tried = compiled(_TRIED).match(plain, _after(_BEFORE_STEP, plain, left), clause.end)
    if not (tried and compiled(remedies.REMEDY).match(tried[1] or tried[2])):
        return None
    return CaseEvent("failed", quote(text, left, clause.end), quote(text, tried.start(), tried.end()))


def _outcome(
    text: str, plain: str, clause: Clause, earlier: list[Clause], symptom: bool, troubled: bool
) -> CaseEvent | None:
    effect = _effect(clause) if troubled or compiled(remedies.REPAIR).search(plain, 0, clause.end) else None
    verdict = _verdict(clause, symptom)
    if verdict and not (verdict[2] or effects.is_about_trouble(clause.plain[: verdict[1]])):
        verdict = None
    if effect and effect[0] == "verified" and symptom:
        effect = None
    if effect and compiled(f"{effects.CEASED}|{effects.RELAPSED}").search(clause.plain):
        verdict = effect
    if not (verdict := verdict or effect):
        return None
    kind, position, sure = verdict
    if kind == "verified" and not sure and compiled(effects.ELSEWHERE).search(clause.plain):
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


def _effect(clause: Clause) -> tuple[Verdict, int, bool] | None:
    """The same, where the clause only says what the faulty thing now does."""
    words = clause.plain
    if clause.asks or compiled(f"{outcomes.UNSURE}|{effects.UNTRIED}").search(words):
        return None
    if found := compiled(effects.RELAPSED).search(words):
        return "failed", found.start(), False
    found = compiled(effects.CEASED).search(words)
    if not found and (lasting := compiled(effects.PERSISTS).search(words)):
        return "failed", lasting.start(), False
    if not found and compiled(effects.RETURNED).search(words):
        return None if compiled(outcomes.DOUBTED).search(words) else ("recurs", 0, False)
    found = found or compiled(effects.RESTORED).search(words)
    if not found or compiled(outcomes.DENIED).search(words, 0, found.start()):
        return None
    return "verified", found.start(), False


def _step(text: str, plain: str, clause: Clause, earlier: list[Clause], position: int) -> tuple[int, str]:
    """The step that an outcome at `position` of its clause reports on, and where the words for both start."""
    offset = plain.index(clause.plain, clause.start)
    spans = [(offset, offset + position)]
    if later := compiled(r"\b(?:after|once|since|by) ").search(plain, offset + position, clause.end):
        spans.append((later.end(), clause.end))
    spans += [(other.start, other.end) for other in reversed(earlier) if not other.asks]
    for left, right in spans:
        start, end = _after(_BEFORE_STEP, plain, left), right
        if result := compiled(_RESULT).search(plain, start + 1, end):
            end = result.start()
        while tail := compiled(_AFTER_STEP).search(plain, max(start, end - 12), end):
            end = tail.start()
        if start < end and compiled(f"{remedies.ACTION}|{remedies.ORDINAL}|{remedies.DEED}").search(plain, start, end):
            return min(left, clause.start), quote(text, start, end)
    return clause.start, ""


def _after(pattern: str, plain: str, start: int) -> int:
    skipped = compiled(pattern).match(plain, start)
    return skipped.end() if skipped else start
