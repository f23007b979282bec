"""Finds the facts that a request to forget is about."""

import re
from collections.abc import Collection

from bethink.extract.slots import RELATING, SLOTS, USER, slot_of, speaks_of
from bethink.extract.values import mentions, name_key
from bethink.facts.graph import reached
from bethink.facts.reconcile import FactVersion
from bethink.facts.state import FactState
from bethink.records.statements import Key
from bethink.text.terms import stream

_EVERYTHING = re.compile(
    r"(?:everything|all|all (?:of )?(?:that|the things))(?: (?:that )?(?:you|i)\b[a-z' ]{0,24}?)?(?: about me)?"
    r"|me|(?:all )?my (?:data|information|details)|(?:关于)?我的?(?:一切|所有|全部)(?:的?(?:信息|事情?|资料|记忆))?"
    r"|我|一切|(?:所有|全部)的?(?:关于我的)?(?:信息|事情?|资料|记忆)?"
)
_JUST_SAID = re.compile(
    r"(?:what|everything|the last thing) i(?:'ve| have)? (?:just )?(?:said|told you|mentioned|shared)(?: just now)?"
    r"|i (?:ever |just )?(?:said|mentioned|told you) (?:that|it|this)"
    r"|my (?:last|previous) message|我?(?:刚才|刚刚?)(?:跟你|和你)?(?:说|讲|提到?|告诉你)的(?:话|事情?|内容)?"
)
_MOSTLY = 0.6
_HOME = {"city": "address", "address": "city"}


def is_about_last_turn(request: str) -> bool:
    """Say whether a request is to forget whatever the speaker has just said."""
    return bool(_JUST_SAID.fullmatch(name_key(request).strip(" .。!")))


def facts_to_withdraw(
    request: str, *, speaker: str, fact_state: FactState, just_stated: Collection[Key], states_value: bool
) -> list[FactVersion]:
    """Return the facts that `speaker` asks to have forgotten.

    The most exact reading that matches anything wins: a value, then a subject or slot, then the wording.
    `just_stated` holds the statements of their previous turn. `states_value` is whether the request gives a value.
    """
    plain = name_key(request).strip(" .。!")
    # Nobody withdraws a system's record by saying so, an operator's on anything but their person, or another speaker's.
    withdrawable = [
        belief
        for belief in fact_state.beliefs
        if belief.source != "system"
        and (belief.source != "operator" or slot_of(belief.support[0].slot).personal)
        and belief.status not in ("withdrawn", "rejected", "reverted")
        and any(statement.source != "user" or (statement.speaker or speaker) == speaker for statement in belief.support)
    ]
    if _EVERYTHING.fullmatch(plain):
        return withdrawable
    if _JUST_SAID.fullmatch(plain):
        return [belief for belief in withdrawable if any(statement.key in just_stated for statement in belief.support)]
    others = set(reached(plain, speaker, fact_state))
    own = {USER, name_key(speaker)}

    def subject(belief: FactVersion) -> str:
        return fact_state.names.key(belief.support[0])

    theirs = [belief for belief in withdrawable if subject(belief) in (others or own)]
    if by_value := [belief for belief in theirs if mentions(plain, belief.support[0].value)]:
        return by_value
    spoken = {slot for slot in SLOTS if speaks_of(slot, plain) and not (others and slot in RELATING)}
    in_slot = [b for b in theirs if b.support[0].slot in spoken or _HOME.get(b.support[0].slot) in spoken]
    if others:
        links = [b for b in withdrawable if name_key(fact_state.entity(b.support[0].value)) in others]
        return in_slot if spoken else theirs + links
    wanted = set(stream(plain)) - {0}
    worded = [b for b in theirs if len(wanted & set(stream(name_key(b.support[0].quote)))) > _MOSTLY * len(wanted)]
    # "Forget that I like jazz" names a value. If it is not known, the slot's other values are not meant.
    return worded or ([] if states_value else in_slot)
