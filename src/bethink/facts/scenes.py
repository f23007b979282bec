"""Keeps what a user says in a role-play from being taken as said of themselves."""

from collections.abc import Sequence

from bethink.extract.slots import SLOTS
from bethink.facts.profile import STORY
from bethink.records.statements import PROFILE, Statement
from bethink.records.times import DAY

# A limit or an order may be the player's own, and does little harm if it is the character's.
_CHARACTERS_KINDS = ("circumstance", "preference")


def out_of_character(statements: list[Statement], scenes: Sequence[Statement]) -> list[Statement]:
    """Return `statements` without the values that were stated in a role-play, and with its sentences as canon.

    `scenes`, in order, are where one began or was left. One lasts a day at most, since a session may never end.
    """
    if not scenes:
        return statements
    kept = []
    for said in statements:
        is_read = said.source == "user" and said.origin != "note" and not (said.pinned or said.state)
        if not (is_read and _is_played(said, scenes)):
            kept.append(said)
        elif said.origin == PROFILE:
            kept.append(said._replace(subject=STORY, slot="canon") if said.slot in _CHARACTERS_KINDS else said)
        elif said.slot not in SLOTS:
            kept.append(said)
    return kept


def _is_played(said: Statement, scenes: Sequence[Statement]) -> bool:
    for scene in reversed(scenes):
        is_same_talk = (scene.namespace, scene.session, scene.speaker) == (said.namespace, said.session, said.speaker)
        if is_same_talk and (scene.at, scene.seq) <= (said.at, said.seq):
            return scene.slot == "playing" and said.at < scene.at + DAY
    return False
