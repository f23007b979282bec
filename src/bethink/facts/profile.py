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
    return Claim(STORY if judged.kind == "canon" else USER, judged.kind, text, text, round(judged.confidence, 3))


def last_judged(facts: Iterable[Statement], threshold: float) -> list[Statement]:
    """Return each sentence of the profile once, as it was last classified, and the other facts as they are.

    Words alone classify a sentence at once, and its vector later and better. It keeps its first statement's key, and
    so its id and whatever was decided about it.
    """
    kept = []
    verdicts: defaultdict[tuple[int, str], list[Statement]] = defaultdict(list)
    for said in facts:
        if said.origin == PROFILE and said.quote:
            verdicts[said.seq, said.quote].append(said)
        else:
            kept.append(said)
    for statements in verdicts.values():
        last = max(statements)
        first = min(statements, key=lambda said: (not _is_decided(said), said.part))
        if first is not last and not _is_decided(first):
            first = first._replace(subject=last.subject, slot=last.slot, confidence=last.confidence, weight=last.weight)
        if _is_decided(first) or first.confidence >= threshold:
            kept.append(first)
    return kept


def _is_decided(said: Statement) -> bool:
    return said.pinned or said.state is not None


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


def sentences_stating(facts: Sequence[Statement], statements: Iterable[Statement]) -> list[Statement]:
    """Return the profile's other statements of the sentences that some facts are, or were read from."""
    keys, seqs = {said.key for said in facts}, {said.seq for said in facts}
    return [
        sentence
        for sentence in statements
        if sentence.origin == PROFILE and sentence.seq in seqs and sentence.key not in keys
        if any(said.seq == sentence.seq and mentions(name_key(sentence.value), said.value) for said in facts)
    ]


def without_doubles(facts: Sequence[Statement], covered: Collection[Key], muted: Collection[int]) -> list[Statement]:
    """Leave out the profile sentences that another fact stands for, or whose message is to be forgotten."""
    return [
        said
        for said in facts
        if said.origin != PROFILE or said.state in FORGOTTEN or not (said.key in covered or said.seq in muted)
    ]
