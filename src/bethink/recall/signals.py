"""The signals that describe each candidate. A name's first word is its group, as `Hit.signals` shows it."""

import numpy as np

from bethink.recall.candidates import Scan, relative
from bethink.recall.columns import Array
from bethink.recall.index import ASSISTANT, NONE, USER, Index
from bethink.recall.postings import K1, B
from bethink.recall.question import Intent, Kind, Question
from bethink.records.times import DAY
from bethink.text.cues import Cue

Signals = dict[str, Array]


class Candidates:
    """The chosen rows, with what several signals need to know of them."""

    def __init__(self, index: Index, question: Question, found: Scan, rows: Array) -> None:
        self.index, self.question, self.found, self.rows = index, question, found, rows
        m = index.messages
        self.seqs = index.rows.seq[rows]
        self.at = m.at[self.seqs]
        self.sessions, self.session = np.unique(m.session[self.seqs], return_inverse=True)
        before, after = m.before[self.seqs], m.after[self.seqs]
        earlier, later = (
            np.where(before == NONE, NONE, m.before[before]),
            np.where(after == NONE, NONE, m.after[after]),
        )
        self.turns = np.stack([earlier, before, self.seqs, after, later])
        self.present = self.turns != NONE
        self.vectors = index.vectors.centred(rows) if index.vectors and found.direction is not None else None
        self.counts = self._counts(found.matches.row, rows, len(index.rows))
        """How often each of the question's terms stands in each candidate."""

    def cue(self, cue: Cue, rows: Array | None = None) -> Array:
        return (self.index.rows.cues[self.rows if rows is None else rows] & int(cue)) != 0  # type: ignore[no-any-return]

    def wants(self, intent: Intent) -> bool:
        return bool(self.question.intent & intent)

    def best_of_turns(self, scores: Array) -> Array:
        """Return the best passage's score for each candidate's message and the two on either side."""
        m = self.index.messages
        turns, where = np.unique(self.turns, return_inverse=True)
        parts = m.parts[turns]
        best = np.zeros(len(turns), np.float32)
        np.maximum.at(best, np.repeat(np.arange(len(turns)), parts), scores[self.index.rows_of(turns)])
        return best[where.reshape(self.turns.shape)] * self.present  # type: ignore[no-any-return]

    def session_best(self, scores: Array) -> Array:
        best = np.zeros(len(self.sessions), np.float32)
        np.maximum.at(best, self.session, scores.astype(np.float32))
        return best[self.session]

    def turn_counts(self) -> Array:
        turns, where = np.unique(self.turns, return_inverse=True)
        seqs = self.index.rows.seq[self.found.matches.row]
        counts = self._counts(seqs, turns, len(self.index.messages) + 1)
        return counts[where.reshape(self.turns.shape)]

    def session_counts(self) -> Array:
        sessions = self.index.messages.session[self.index.rows.seq[self.found.matches.row]]
        return self._counts(sessions, self.sessions, len(self.index.sessions))

    def _counts(self, owners: Array, chosen: Array, total: int) -> Array:
        """Add up the matches that fall in each of some rows, messages or sessions."""
        matches, terms = self.found.matches, len(self.found.terms)
        position = np.full(total, len(chosen), np.intp)
        position[chosen] = np.arange(len(chosen))
        sums = np.bincount(position[owners] * terms + matches.term, matches.count, (len(chosen) + 1) * terms)
        return sums.reshape(len(chosen) + 1, terms)[:-1].astype(np.float32)


def first_signals(c: Candidates) -> Signals:
    return _keywords(c) | _meaning(c) | _conversation(c) | _speaker(c) | _time(c) | _form(c)


def second_signals(c: Candidates, belief: Array) -> Signals:
    """Signals that lean on the first ranking. `belief` is its probability for each candidate."""
    m = c.index.messages
    seqs, where = np.unique(c.seqs, return_inverse=True)
    mass = np.bincount(where, belief)
    place = seqs.searchsorted(c.turns).clip(max=len(seqs) - 1)
    around = np.sqrt(mass[place] * (seqs[place] == c.turns))
    leaders = np.argsort(-belief)[:10]
    days = np.abs(c.at[:, None] - c.at[leaders]) / DAY
    others = belief[leaders] * (np.arange(len(belief))[:, None] != leaders)
    elsewhere = c.session[:, None] != c.session[leaders]
    leads_session = belief >= c.session_best(belief) * 0.999
    signals = {
        "conversation follows leader": around[1],
        "conversation precedes leader": around[3],
        "conversation two after leader": around[0],
        "conversation two before leader": around[4],
        "conversation leading session": np.sqrt(
            np.maximum(np.bincount(c.session, belief)[c.session] - belief, 0)
        ),
        "variety best of session": leads_session,
        "variety best of session, for a list": leads_session & c.wants(Intent.LIST),
        "variety behind in session, for a list": np.log(belief / c.session_best(belief) + 1e-4)
        * c.wants(Intent.LIST),
        "time near leaders": np.sqrt((others * elsewhere / (1 + days)).sum(axis=1)),
    }
    if c.vectors is not None:
        likeness = np.einsum("id,jd->ij", c.vectors, c.vectors[leaders])
        signals["meaning like leaders"] = (likeness * others).sum(axis=1) / np.maximum(
            others.sum(axis=1), 0.2
        )
        signals["meaning like leaders, for a list"] = signals["meaning like leaders"] * c.wants(Intent.LIST)
        signals["meaning like leaders elsewhere"] = (
            np.maximum(likeness, 0) ** 2 * np.sqrt(others) * elsewhere
        ).max(axis=1)
    return signals


def _bm25(counts: Array, lengths: Array, usual: float, weights: Array) -> Array:
    damping = K1 * (1 - B + B * lengths / max(usual, 1.0))
    return np.einsum("it,t->i", counts / (counts + damping[:, None].astype(np.float32)), weights)  # type: ignore[no-any-return]


def _share(held: Array, weights: Array) -> Array:
    return np.einsum("it,t->i", held.astype(np.float32), weights) / max(float(weights.sum()), 1e-9)  # type: ignore[no-any-return]


def _keywords(c: Candidates) -> Signals:
    found = c.found
    kinds, held = c.question.kinds[found.terms], c.counts > 0
    known = found.weights * (found.matches.frequency > 0)
    lexical = found.lexical[c.rows]
    rarest = (held * (found.rarity * c.question.weights[found.terms])).max(axis=1, initial=0)
    matches = found.matches
    firsts = np.full(len(known), len(c.index.rows))
    np.minimum.at(firsts, matches.term, matches.row)
    return {
        "keywords bm25": lexical,
        "keywords bm25 root": np.sqrt(lexical),
        "keywords share": _share(held, known),
        "keywords share of all": _share(held, found.weights),
        "keywords plain share": _share(held, c.question.weights[found.terms] * (known > 0)),
        "keywords rarest": relative(rarest),
        "keywords phrase": _share(held, known * (kinds == Kind.PHRASE)),
        "keywords pairs": _share(held, known * (kinds == Kind.PAIR)),
        "keywords first use": _share(c.rows[:, None] == firsts, known),
        "entities shared with leaders": np.sqrt(found.hop[c.rows]),
        "entities shared, for a list": np.sqrt(found.hop[c.rows]) * c.wants(Intent.LIST),
    }


def _meaning(c: Candidates) -> Signals:
    if c.vectors is None or c.found.direction is None:
        return {}
    cosine = np.einsum("id,d->i", c.vectors, c.found.direction)
    turns = c.best_of_turns(c.found.semantic) / 4
    semantic = c.found.semantic[c.rows] / 4
    weak = 1 - float(_share(c.counts > 0, c.found.weights).max())
    return {
        "meaning similarity": semantic,
        "meaning cosine": cosine,
        "meaning near best": relative(np.maximum(cosine, 0)) ** 3,
        "meaning where keywords fail": semantic * weak,
        "meaning of message": turns[2],
        "conversation meaning before": turns[1],
        "conversation meaning after": turns[3],
        "conversation meaning two before": turns[0],
        "conversation meaning two after": turns[4],
        "conversation meaning of session": c.session_best(semantic),
        "conversation meaning of question before": turns[1] * _answers(c),
    }


def _answers(c: Candidates) -> Array:
    m = c.index.messages
    before = c.turns[1]
    last_row = np.maximum(m.first_row[before] + m.parts[before] - 1, 0)
    return c.present[1] & c.cue(Cue.ASKS, last_row) & (m.speaker[before] != m.speaker[c.seqs])  # type: ignore[no-any-return]


def _conversation(c: Candidates) -> Signals:
    index, found, m = c.index, c.found, c.index.messages
    counts = c.turn_counts()
    usual = index.postings.mean_length * len(index.rows) / len(m)
    lengths = m.length[c.turns] * c.present
    spread = np.array([0.3, 0.6, 1, 0.5, 0.25], np.float32)
    window = np.einsum("w,wit->it", spread, counts)
    known = found.weights * (found.matches.frequency > 0)
    turns = c.best_of_turns(found.lexical)
    in_sessions = c.session_counts()
    sessions = _bm25(
        in_sessions, index.sessions.length[c.sessions], index.sessions.length.mean(), found.weights
    )
    answers = _answers(c)
    missing = c.counts == 0
    return {
        "keywords of message": relative(_bm25(counts[2], lengths[2], usual, found.weights)),
        "conversation window": relative(_bm25(window, spread @ lengths, usual * spread.sum(), found.weights)),
        "conversation window share": _share(window > 0, known),
        "conversation completes before": _share(missing & (counts[1] > 0), known),
        "conversation completes after": _share(missing & (counts[3] > 0), known),
        "conversation brings up": _share(~missing & (counts[0] + counts[1] == 0), known),
        "conversation taken up": _share(~missing & (counts[3] > 0), known),
        "conversation before": turns[1],
        "conversation after": turns[3],
        "conversation two before": turns[0],
        "conversation two after": turns[4],
        "conversation answers": answers,
        "conversation answers a match": turns[1] * answers,
        "conversation points back at match": np.maximum(turns[0], turns[1]) * c.cue(Cue.POINTS_BACK),
        "conversation session": relative(sessions)[c.session],
        "conversation session share": _share(in_sessions > 0, known)[c.session],
        "conversation session best": c.session_best(found.lexical[c.rows]),
        "conversation session size": np.log1p(index.sessions.length[c.sessions] / usual)[c.session] / 3,
    }


def _speaker(c: Candidates) -> Signals:
    m = c.index.messages
    named = np.isin(m.speaker[c.seqs], c.question.speakers)
    assistant = m.role[c.seqs] == ASSISTANT
    asks_assistant = c.wants(Intent.ASSISTANT)
    about_person = not asks_assistant and (c.wants(Intent.SELF) or bool(c.question.speakers))
    mention = np.zeros(len(c.rows), bool)
    if len(c.question.name_codes):
        holders = c.index.postings.lookup(c.question.name_codes).row
        mention = np.bincount(holders, minlength=len(c.index.rows))[c.rows] >= len(c.question.name_codes)
    return {
        "speaker named": named,
        "speaker named, of themselves": named & c.cue(Cue.SELF),
        "speaker mentioned": mention & ~named,
        "speaker assistant, when asked": assistant & asks_assistant,
        "speaker user, when asked": (m.role[c.seqs] == USER) & about_person,
        "speaker user, when asked of the past": (m.role[c.seqs] == USER)
        & (about_person and c.wants(Intent.PAST)),
        "speaker of themselves, when asked": c.cue(Cue.SELF) & about_person,
        "speaker of themselves": c.cue(Cue.SELF),
        "speaker of another": c.cue(Cue.OTHER) & ~c.cue(Cue.SELF),
        "speaker of you": c.cue(Cue.OTHER),
    }


def _time(c: Candidates) -> Signals:
    said, about = c.found.said_then[c.rows], c.found.about_then[c.rows]
    dated = c.index.rows.days[c.rows] > 0
    timed = dated | c.cue(Cue.TIME)
    days = min(((period.last - period.first).days + 1 for period in c.question.periods), default=1)
    first, last = c.index.messages.at.min(), c.index.messages.at.max()
    newness = (c.at - first) / max(last - first, 1)
    return {
        "date said then": said,
        "date said on the day": said / np.sqrt(days),
        "date speaks of then": about,
        "date either": np.maximum(said, about),
        "date given, when asked": dated & c.wants(Intent.WHEN),
        "date or time word, when asked": timed & c.wants(Intent.WHEN),
        "date given": dated,
        "date or time word": timed,
        "time newest, when asked": newness * c.wants(Intent.LATEST),
        "time oldest, when asked": (1 - newness) * c.wants(Intent.EARLIEST),
    }


def _form(c: Candidates) -> Signals:
    index = c.index
    length, novelty = index.postings.rows.length[c.rows], index.postings.rows.novelty[c.rows]
    trend = np.sqrt((c.rows + 20) / (len(index.rows) + 20))
    return {
        "form length": np.log1p(index.rows.tokens[c.rows]) / 2,
        "form short": length <= 4,
        "form new terms": np.log1p(novelty * trend) / 2,
        "form share of new terms": np.minimum(novelty * trend / (length + 3), 1),
        "form part of many": np.log(index.messages.parts[c.seqs]),
        "form asks": c.cue(Cue.ASKS),
        "form ends asking": c.cue(Cue.ENDS_ASKING),
        "form tells of the past": c.cue(Cue.PAST),
        "form tells of the past, when asked": c.cue(Cue.PAST) & c.wants(Intent.PAST),
        "form number, when asked": c.cue(Cue.NUMBER) & c.wants(Intent.AMOUNT),
        "form number": c.cue(Cue.NUMBER),
        "form name, when asked": c.cue(Cue.NAME) & c.wants(Intent.NAME),
        "form name": c.cue(Cue.NAME),
        "form change": c.cue(Cue.CHANGE),
        "form points back": c.cue(Cue.POINTS_BACK),
    }
