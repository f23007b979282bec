"""Finds the question and the reply that a trace was for, and judges the reply."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection

from bethink.recall.index import Index
from bethink.records.filters import Filters
from bethink.records.messages import Body
from bethink.records.traces import TurnKey
from bethink.store import messages, traces
from bethink.store.prepared import Rows
from bethink.store.traces import Waiting, packed, unpacked
from bethink.text.content import searchable, spoken
from bethink.text.spans import divide
from bethink.upkeep.mentions import Prompt, mentions

PATIENCE = 3600 * 10**6
"""For how long a reply is waited for."""
_FURTHEST = 2000

Link = tuple[int | None, int | None]
"""The seqs of a question and its reply."""


def links(connection: Connection, user: int, waiting: Sequence[Waiting], now: int) -> dict[TurnKey, Link]:
    """Link each trace whose reply is stored, or will not come any more."""
    threads = defaultdict(list)
    for trace in waiting:
        threads[trace.namespace, trace.session].append(trace)
    found = {}
    for thread, own in threads.items():
        said = traces.said_since(connection, user, *thread, min(trace.seen for trace in own))
        for trace in own:
            start = bisect_left(said, trace.seen, key=itemgetter(0))
            asked, reply, over = _link(trace, said[start : start + _FURTHEST])
            if over or now > trace.at + PATIENCE:
                found[TurnKey(trace.at, trace.number)] = asked, reply
    return found


def _link(trace: Waiting, said: Rows) -> tuple[int | None, int | None, bool]:
    """A stored question may be the same words asked once more, so a newer copy takes its place."""
    asked, anew = trace.asked, False
    for seq, role, digest in said:
        if digest == trace.digest and not anew:
            asked, anew = seq, True
        elif asked is not None and role in ("assistant", "user"):
            return asked, seq if role == "assistant" else None, True
    return asked, None, False


def replies(connection: Connection, user: int, found: dict[TurnKey, Link]) -> dict[int, Body]:
    seqs = sorted({reply for _, reply in found.values() if reply is not None})
    return {seq: body for body, _, seq in messages.bodies(connection, user, seqs)}


def judged(index: Index, trace: Waiting, link: Link, reply: Body | None) -> dict[str, Any]:
    """Return what is to be set on the trace."""
    asked, seq = link
    if reply is None or asked is None:
        return {"asked": asked, "reply": None, "mentions": None, "hits": None, "missed": None}
    prompt = Prompt([asked, *unpacked(trace.shown).tolist()], unpacked(trace.given), unpacked(trace.offered))
    answer = searchable(reply, divide(spoken(reply), "assistant").spans)
    with index.lock:
        past = index.allowed(trace.namespace, Filters())
        past[min(trace.seen, asked) :] = False
        found = mentions(index, past, answer, prompt) if past.any() else []
    missed = sorted({mention.seq for mention in found if not mention.found})
    hits = sum(mention.found for mention in found)
    return {"asked": asked, "reply": seq, "mentions": len(found), "hits": hits, "missed": packed(missed) or None}
