"""Searches one knowledge base for the passages and fixes that a request may need."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC

import numpy as np
from sqlalchemy import Connection

from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.knowledge import fixes, relevance
from bethink.knowledge.entries import base_name
from bethink.knowledge.lines import Entry, fix_record, fix_text
from bethink.recall.search import CandidateSearch, SearchParts, SearchRequest
from bethink.records.knowledge import FIXES
from bethink.records.messages import Message
from bethink.records.results import Hit
from bethink.store import messages
from bethink.store.hnsw.protocol import VectorIndexError
from bethink.store.users import Outdated

_LIKELY, _NEIGHBOURS, _BESIDE = 0.15, 3, 0.25
"""A likely passage brings so many on either side from its section, each with this share of its chance."""
_CLOSE = 2


@dataclass
class Findings:
    """What searches found, and what kept them from being full searches."""

    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    pending: int = 0


class BaseSearcher:
    """Matches a base as a user's memory is matched, and judges the best matches by `relevance`."""

    def __init__(self, parts: SearchParts) -> None:
        self._parts = parts

    def search(self, request: SearchRequest, least: float) -> Findings:
        """Return what has at least some chance of being needed. The request's view is that of the base."""
        index = request.view.index
        if not index:
            return Findings()
        search, found = self.candidates(index, request)
        findings = Findings([], search.problems, len(search.lacking))
        if not found:
            return findings
        chances = found.chances()
        # A passage that was stored in two parts is shown whole, with the better chance.
        best_last = [at for at in np.argsort(chances).tolist() if chances[at] >= least]
        wanted = {int(index.rows.seq[found.rows[at]]): at for at in best_last}
        if not wanted:
            return findings
        leader = int(index.rows.seq[found.rows[best_last[-1]]])
        around = range(leader - _NEIGHBOURS, leader + _NEIGHBOURS + 1) if chances.max() >= _LIKELY else ()
        with self._parts.database.connection() as connection:
            stored = messages.fetch(connection, index.user, {*wanted, *around}, UTC)
            if any(seq not in stored or stored[seq].retracted for seq in wanted):  # replaced or erased meanwhile
                raise Outdated
            hits = {
                seq: _hit(request, stored[seq], float(chances[at]), _why(found, at))
                for seq, at in sorted(wanted.items(), key=lambda pair: -chances[pair[1]])
            }
            for seq in around:
                if seq in stored and seq not in hits and _is_same_section(stored[seq], stored[leader]):
                    hits[seq] = _hit(
                        request, stored[seq], _BESIDE * hits[leader].score, "in the same section as the best match"
                    )
            findings.entries = list(_entries(connection, index.user, hits, stored, least))
        return findings

    def candidates(self, index: Index, request: SearchRequest) -> tuple[CandidateSearch, relevance.Candidates | None]:
        """Return a search that has been run, and its best matches."""
        search = CandidateSearch(self._parts, index, request)
        search.match()
        if not search.words:
            return search, None
        try:
            ordinary = self._ordinary if search.meaning else None
        except Exception as error:
            search.problems.append(f"keywords only, because the embedder failed: {error}")
            ordinary = None
        with index.lock:
            try:
                return search, relevance.candidates(index, search, search.words, ordinary)
            except VectorIndexError as error:
                search.problems.append(f"keywords only, because the vector index failed: {error}")
                return search, relevance.candidates(index, search, search.words, None)

    @functools.cached_property
    def _ordinary(self) -> Array | None:
        return relevance.ordinary_vectors(self._parts.embedder) if self._parts.embedder else None


def _entries(
    connection: Connection, base: int, hits: dict[int, Hit], stored: dict[int, Message], least: float
) -> Iterator[Entry]:
    """Yield an entry for each passage, and one for each fix however many of its reports were found."""
    seen = set()
    for seq, hit in hits.items():
        message = stored[seq]
        if message.namespace != FIXES:
            place = message.body["place"]
            yield Entry(replace(hit, text=message.body["content"][len(place) + 1 :]), place, seq, hit.score)
        elif message.session not in seen:
            seen.add(message.session)
            fix = fixes.fix_from(message.session, fixes.reports_on(connection, base, message.session))
            if not fix:
                raise Outdated
            odds = (fix.worked + 1) / (fix.failed + 1)
            # Failure sinks a fix, at last out of sight. Success moves it ahead, but makes it no more relevant.
            score = hit.score * min(odds, 1)
            if score >= least:
                text = fix_text(fix, message.body["problem"])
                shown = replace(hit, id=message.session, kind="fix", text=text, score=round(score, 5))
                yield Entry(shown, fix_record(fix), seq, score * odds)


def _hit(request: SearchRequest, message: Message, score: float, why: str) -> Hit:
    return Hit(
        id=message.id,
        message_id=message.session,
        text="",
        score=round(score, 5),
        why=why,
        signals={},
        kind="document",
        role="knowledge",
        name=message.body.get("place") or None,
        session="",
        namespace="",
        at=message.at.astimezone(request.view.now.tzinfo),
        metadata=message.metadata,
        source=base_name(request.view.place),
    )


def _why(found: relevance.Candidates, at: int) -> str:
    reasons = ["matches its words"] if found.signals["keywords"][at] > 0 else []
    if found.has_vector[at] and found.signals["meaning"][at] > _CLOSE:
        reasons.append("close in meaning")
    return "; ".join(reasons) or "faintly close in meaning"


def _is_same_section(one: Message, other: Message) -> bool:
    is_passage = "place" in one.body and not one.retracted
    return is_passage and (one.session, one.body["place"]) == (other.session, other.body.get("place"))
