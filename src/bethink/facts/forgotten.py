"""Tells what was forgotten from what was only said in private. A session's own turns may still show the latter."""

from collections.abc import Mapping
from dataclasses import dataclass

from bethink.extract.values import name_key
from bethink.facts.hidden import Hidden
from bethink.facts.state import FactState
from bethink.records.statements import ECHO, PARTLY, PRIVATE, PRIVATE_SESSION, TOPIC, Statement


@dataclass(frozen=True)
class Forgotten:
    """What no prompt may show, not even that of the session in which it was said."""

    messages: Mapping[int, str]
    """The session of each message that goes with its replies, by seq."""
    requests: frozenset[int]
    """Those of them that ask to forget something."""
    echoing: frozenset[int]
    """The seqs of the messages that repeat an erased fact."""
    hidden: Hidden
    """What is cut out of the other messages."""


def forgotten_in(fact_state: FactState) -> Forgotten | None:
    """Return what a scope has forgotten, or None if there is nothing."""
    if not (fact_state.muted or fact_state.hidden):
        return None
    hiding = sorted(said for said in fact_state.statements if said.kind == "forgetting")
    requests = {said.seq for said in hiding if said.slot in ("", TOPIC)}
    private, lasting = set[int](), list[Statement]()
    for said in hiding:
        if said.slot not in (PRIVATE, PRIVATE_SESSION):
            lasting.append(said)
        elif said.also is not None and said.seq in requests:  # "forget what I just said"
            lasting.append(said._replace(slot=TOPIC))
        elif said.subject != PARTLY:
            private.add(said.seq if said.also is None else said.also)
    echoes = [said for said in hiding if said.slot == ECHO]
    private -= requests
    private -= {said.seq for said in echoes if said.subject != PARTLY}
    private -= {said.seq for said in fact_state.statements if said.state == "erased"}
    declined = [belief for belief in fact_state.files.inactive if not private.issuperset(belief.messages)]
    holding = {name_key(belief.support[0].value) for beliefs in fact_state.active.values() for belief in beliefs}
    hidden = Hidden(declined, holding, lasting)
    gone = fact_state.muted - private
    messages = {seq: said.session for said in fact_state.statements for seq in (said.seq, said.also) if seq in gone}
    if not (hidden or messages):
        return None
    return Forgotten(messages, frozenset(requests), frozenset(said.seq for said in echoes), hidden)
