"""Gives a summary, as one line or as a record, without whatever in it has since stopped being true."""

from datetime import tzinfo

from bethink.extract.values import mentions, name_key
from bethink.facts.hidden import content_terms
from bethink.facts.remarks import correction_of, latest_corrections
from bethink.facts.state import FactState
from bethink.records.claims import Gist
from bethink.records.facts import Summary
from bethink.records.names import record_id
from bethink.records.times import from_micros, passed
from bethink.store.summaries import WHOLE, StoredSummary, Thread


def current_part(row: StoredSummary, fact_state: FactState) -> Gist:
    """Return a summary's gist without the sentences and words that are outdated or hidden."""
    gist = row.gist or Gist("", "")
    whole = name_key(" ".join([gist.problem, gist.solution, *gist.entities, *gist.keywords]))
    stale = [value for value in fact_state.untrue if value in whole]
    for word in map(str.lower, gist.keywords):
        if word in fact_state.untrue_text:
            stale += [value for value in fact_state.untrue if word in value]
    later = [said for said in latest_corrections(fact_state) if said.seq > row.first or said.at > row.at]
    stale += [name_key(said.subject) for said in later if said.subject]

    hidden = fact_state.hidden.summary_terms(row.first, row.last)

    def is_hidden(text: str) -> bool:
        return bool(hidden) and not hidden.isdisjoint(content_terms(text))

    def sentence(text: str) -> str:
        plain = name_key(text)
        wrong = any(mentions(plain, value) for value in stale if value in fact_state.untrue)
        return "" if wrong or is_hidden(text) or correction_of(text, later) else text

    def overlaps(key: str) -> bool:
        return any(mentions(key, old) or mentions(old, key) for old in stale if old in key or key in old)

    def words(found: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(word for word in found if not (overlaps(name_key(word)) or is_hidden(word)))

    return Gist(sentence(gist.problem), sentence(gist.solution), words(gist.entities), words(gist.keywords))


def summary_of(thread: Thread, row: StoredSummary, fact_state: FactState, now: int, zone: tzinfo) -> Summary | None:
    """Return a stored summary as a public record, or None if it has expired or nothing is left of it."""
    if passed(row.expires, now):
        return None
    gist = current_part(row, fact_state)
    if not any(gist):
        return None
    return Summary(
        session=thread.of,
        namespace=thread.under,
        problem=gist.problem,
        solution=gist.solution,
        entities=list(gist.entities),
        keywords=list(gist.keywords),
        first=record_id(thread.user, row.first),
        last=record_id(thread.user, row.last),
        at=from_micros(row.at, zone),
        whole=row.level == WHOLE,
        number=row.number,
    )


def digest_line(row: StoredSummary, fact_state: FactState) -> str:
    """Return what is still true in a summary as one line: "problem → solution (entities, keywords)"."""
    gist = current_part(row, fact_state)
    told = " → ".join(filter(None, [gist.problem, gist.solution]))
    rest = [word for word in dict.fromkeys([*gist.entities, *gist.keywords]) if word not in told]
    line = f"{told} ({', '.join(rest)})" if rest else told
    return " ".join(line.split())
