"""The profile: the sentences that will matter later, kept as facts in the speaker's own words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from bethink.extract.profile import JudgedSentence
from bethink.extract.slots import USER
from bethink.extract.values import mentions, name_key
from bethink.records.claims import Claim
from bethink.records.statements import FORGOTTEN, PROFILE, Key, Statement

STORY = "story"
"""The subject of a story's canon, which says nothing about its author."""


def profile_claim(judged: JudgedSentence) -> Claim:
    """Return a sentence as a claim, with its kind as the slot."""
    text = judged.sentence.text
    return Claim(STORY if judged.kind == "canon" else USER, judged.kind, text, text, round(judged.probability, 3))


def covered_sentences(facts: Iterable[Statement]) -> dict[Key, list[Statement]]:
    """Return, for each profile sentence that other facts were read from, those facts."""
    by_message: defaultdict[int, list[Statement]] = defaultdict(list)
    sentences = []
    for said in facts:
        if said.origin == PROFILE:
            sentences.append(said)
        elif said.value or said.quote:
            by_message[said.seq].append(said)
    covered = {}
    for sentence in sentences:
        # An instruction is more than the value in it: "always call me Pri".
        if sentence.seq in by_message and sentence.slot != "instruction":
            plain = name_key(sentence.value)
            readings = [s for s in by_message[sentence.seq] if mentions(plain, s.value) or mentions(plain, s.quote)]
            if readings:
                covered[sentence.key] = readings
    return covered


def without_doubles(facts: Sequence[Statement], covered: Collection[Key], muted: Collection[int]) -> list[Statement]:
    """Leave out the profile sentences that another fact stands for, or whose message is to be forgotten."""
    return [
        said
        for said in facts
        if said.origin != PROFILE or said.state in FORGOTTEN or not (said.key in covered or said.seq in muted)
    ]
