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
    gist = row.gist or Gist("", "")
    whole = name_key(" ".join([gist.problem, gist.solution, *gist.entities, *gist.keywords]))
    stale = [value for value in fact_state.untrue if value in whole]
    for word in map(str.lower, gist.keywords):
        stale += [value for value in fact_state.untrue if word in value] if word in fact_state.untrue_text else []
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
    if passed(row.expires, now) or not any(gist := current_part(row, fact_state)):
        return None
    told = (gist.problem, gist.solution, list(gist.entities), list(gist.keywords))
    span = (record_id(thread.user, row.first), record_id(thread.user, row.last), from_micros(row.at, zone))
    return Summary(thread.of, thread.under, *told, *span, row.level == WHOLE, row.number)


def digest_line(row: StoredSummary, fact_state: FactState) -> str:
    gist = current_part(row, fact_state)
    told = " → ".join(filter(None, [gist.problem, gist.solution]))
    rest = [word for word in dict.fromkeys([*gist.entities, *gist.keywords]) if word not in told]
    return " ".join(f"{told} ({', '.join(rest)})".split()) if rest else " ".join(told.split())
