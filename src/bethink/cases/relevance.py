"""Picks the cases that the answer to a message needs."""

import functools
from collections.abc import Sequence

from bethink.cases.effects import RETURNED
from bethink.cases.events import case_events
from bethink.cases.outcomes import RECURS
from bethink.cases.similarity import problem_wording, reference_key
from bethink.records.cases import Case
from bethink.text.intents import Intent, intent_of
from bethink.text.patterns import aligned, compiled

_READ = 600
POINTS_BACK = (
    r"\b(?:(?:that|same|earlier|previous|last|old|my) (?:\w+ )?(?:problem|issue|error|bug|trouble|ticket|complaint"
    r"|case)s?"
    r"|(?:problem|issue|error|fix|solution|workaround)s? (?:\w+ ){0,4}(?:last (?:time|week|month)|before|earlier"
    r"|yesterday)"
    r"|(?:how|what) did (?:\w+ ){1,3}(?:fix|solve|resolve)|what (?:fixed|solved|was the fix)"
    r"|what (?:have|did) (?:i|we) (?:already )?tr[yi]\w*"
    r"|same (?:\w+ )?(?:again|as (?:last|before))|here we go again|(?:that|the) \w+ thing is back|any (?:update"
    r"|progress))\b"
    r"|又(?:遇到|碰到|是)了?那|[和跟](?:上次|上回|之前)一样|还是(?:上次|上回|之前)那"
    r"|(?:上次|上回|之前|以前|那个|同样|前几天|昨天|上周|老)\w{0,8}(?:问题|故障|毛病|报错|工单|投诉)"
    r"|(?:怎么|如何|咋)(?:解决|修好|弄好|处理)的|试过(?:什么|哪些)|我的(?:问题|工单|投诉)|处理得怎么样|有进展"
)
_UNNAMED = r"(?:(?:ugh|oh no|and|well)\W+)?(?:it|they|this|that)\b|(?:[唉哎]\W*)?(?:怎么|今天|现在|它)*又"
_FOLLOWS_UP = (
    r"\b(?:last time|again|still|status|update|where(?:'s| is) my|what about my)\b|上次|之前|又|还[是没]|进度|怎么样了"
    r"|到哪|了[吗没]"
)


def relevant(cases: Sequence[Case], text: str, session: str, most: int = 2) -> list[Case]:
    """The best come first: those named, then those described, those open in this session, and the latest."""
    if not cases:
        return []
    text = text[:_READ]
    plain = aligned(text)
    events = case_events(text, "user", troubled=False)
    if not events and Intent.SMALL_TALK in intent_of(plain):
        return []
    latest_first = sorted(cases, key=lambda case: case.updated)[::-1]
    if named := [case for case in latest_first if case.reference and names(plain, case.reference)]:
        return named[:most]
    back = points_back(plain)
    concerned = bool(events or back or compiled(_FOLLOWS_UP).search(plain))
    chosen = _described(latest_first, text, concerned)
    chosen += [case for case in latest_first if case.status != "solved" and session in case.sessions]
    is_outcome = any(event.kind != "problem" for event in events)
    if not chosen and (back or is_outcome) and not problem_wording(text).kinds:
        chosen = latest_first
    return list({case.id: case for case in chosen}.values())[:most]


def points_back(plain: str) -> bool:
    """Say whether a message is about some earlier problem that it does not name."""
    return bool(compiled(POINTS_BACK).search(plain[:_READ])) or _only_recurs(plain[:_READ])


def _only_recurs(plain: str) -> bool:
    """As "it's started again" does, with no word of what."""
    return bool(compiled(_UNNAMED).match(plain) and compiled(f"{RECURS}|{RETURNED}").search(plain))


def names(plain: str, reference: str) -> bool:
    """Return whether folded text names an order or a ticket, whatever its punctuation."""
    squeezed = plain.replace("-", "").replace("_", "").replace("#", "")
    key = _key(reference)
    at = squeezed.find(key)
    while key and at >= 0:
        neighbours = squeezed[max(at - 1, 0) : at] + squeezed[at + len(key) : at + len(key) + 1]
        if not any(character.isdigit() for character in neighbours):
            return True
        at = squeezed.find(key, at + 1)
    return False


_key = functools.lru_cache(maxsize=4096)(reference_key)


def _described(cases: list[Case], text: str, concerned: bool) -> list[Case]:
    """A message that is about some trouble needs less in common with a case than one that may be about anything."""
    wording = problem_wording(text)
    scored = []
    for case in cases:
        other = problem_wording(case.problem)
        if shared := len(wording.terms & other.terms):
            share = shared / len(other.terms)
            alike = wording.kinds & other.kinds or wording.overlap(other) >= 0.5
            if alike if concerned else shared >= 2 and share > 0.6:
                scored.append((shared + share, case))
    return [case for _, case in sorted(scored, key=lambda pair: -pair[0])]
