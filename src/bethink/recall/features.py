"""The signals that describe each candidate. A name's first word is its group, as `Hit.signals` shows it.

None says that a role or a place in the session is better in itself. Recall sets reward that, and users do not.
"""

import numpy as np

from bethink.index.arrays import Array, relative
from bethink.index.index import ASSISTANT, USER
from bethink.index.postings import saturated
from bethink.recall.pool import AFTER, BEFORE, OWN, Pool
from bethink.records.times import DAY
from bethink.text.cues import Cue
from bethink.text.intents import Intent

Signals = dict[str, Array]
_LEADERS = 10
_WINDOW = np.array([0.3, 0.6, 1, 0.5, 0.25], np.float32)


def first_signals(pool: Pool) -> Signals:
    answers = _answers(pool)
    return _keywords(pool) | _meaning(pool, answers) | _conversation(pool, answers) | _speaker(pool) | _fit(pool)


def second_signals(pool: Pool, belief: Array) -> Signals:
    """Signals that lean on the first ranking. `belief` is its probability for each candidate."""
    seqs, where = np.unique(pool.seqs, return_inverse=True)
    place = np.minimum(seqs.searchsorted(pool.turns), len(seqs) - 1)
    around = np.sqrt(np.bincount(where, belief)[place] * (seqs[place] == pool.turns))
    leaders = np.argsort(-belief)[:_LEADERS]
    others = belief[leaders] * (np.arange(len(belief))[:, None] != leaders)
    same_day = np.abs(pool.at[:, None] - pool.at[leaders]) < DAY // 2
    elsewhere = pool.session[:, None] != pool.session[leaders]
    signals = {
        "conversation follows leader": around[BEFORE],
        "conversation replies to leader": around[BEFORE] * _replies(pool),
        "conversation two after leader": around[BEFORE - 1],
        "conversation precedes leader": around[AFTER],
        "time same day as leaders": np.sqrt((others * (same_day & elsewhere)).sum(axis=1)),
    }
    if pool.vectors is not None:
        likeness = np.einsum("id,jd->ij", pool.vectors, pool.vectors[leaders])
        signals["meaning like leaders"] = (likeness * others).sum(axis=1) / np.maximum(others.sum(axis=1), 0.2)
    return signals


def share(held: Array, weights: Array) -> Array:
    return _sum(held, weights) / max(float(weights.sum()), 1e-9)


def _sum(matrix: Array, weights: Array) -> Array:
    """Not `@`, which would wake BLAS's threads to spin against the embedder's."""
    summed: Array = np.einsum("it,t->i", matrix, weights)
    return summed


def _gains(pool: Pool, stretch: float = 1) -> Array:
    postings = pool.index.postings
    return saturated(pool.counts, postings.rows.length[pool.rows, None] * (stretch / postings.mean_length))


def _keywords(pool: Pool) -> Signals:
    words = pool.words
    known = words.matches.frequency > 0
    return {
        "keywords bm25": words.lexical[pool.rows],
        "keywords rare": relative(_sum(_gains(pool), words.weights * words.rarity)),
        "keywords dense": relative(_sum(_gains(pool, stretch=2), words.weights)),
        "keywords share": share(pool.held, words.weights),
        "keywords share of those known": share(pool.held, words.weights * known),
        "keywords share by count": share(pool.held, pool.question.terms.weights[words.terms] * known),
        "entities shared with best matches": relative(pool.found.hop[pool.rows]),
    }


def _meaning(pool: Pool, answers: Array) -> Signals:
    if pool.vectors is None or pool.found.meaning is None:
        return {}
    semantic, before = pool.found.semantic[pool.rows] / 4, pool.found.semantic[pool.rows_before] / 4
    sentences = pool.index.sentences.rows
    matters = pool.best_sentence(sentences.probability)
    nearest = pool.best_sentence(pool.sentence_meaning.similarity / 4) if pool.sentence_meaning else matters * 0
    return {
        "profile matters": matters * pool.intents["recall"],
        "profile matters, for a task": matters * pool.intents["task"],
        "profile matters, for a list": matters * pool.intents["gather"],
        "meaning of best sentence": np.clip(np.maximum(nearest, semantic), 0, 1.5),
        "meaning of best sentence that matters": np.clip(nearest, 0, 1.5) * matters,
        "meaning cosine": _sum(pool.vectors, pool.found.meaning.direction),
        "meaning above the rest": np.clip(semantic, -0.5, 1.5),
        "meaning far above the rest": np.clip(semantic, 0, 1.2) ** 2,
        "meaning where keywords fail": semantic * (1 - float(share(pool.held, pool.words.weights).max())),
        "conversation meaning of session": pool.session_best(semantic),
        "conversation meaning of what it answers": before * answers,
        "conversation meaning of what it replies to": before * _replies(pool),
    }


def _answers(pool: Pool) -> Array:
    asked = (pool.index.rows.cues[pool.rows_before] & int(Cue.ASKS)) != 0
    answers: Array = pool.present[BEFORE] & asked & (pool.index.messages.speaker[pool.turns[BEFORE]] != pool.speaker)
    return answers


def _about_person(pool: Pool) -> bool:
    return not pool.wants(Intent.ASSISTANT) and (pool.wants(Intent.SELF) or bool(pool.question.speakers))


def _replies(pool: Pool) -> Array:
    """A request holds the words that find it, but the assistant's reply holds the answer."""
    replies: Array = pool.present[BEFORE] & (pool.index.messages.role[pool.seqs] != USER) & (not _about_person(pool))
    return replies


def _conversation(pool: Pool, answers: Array) -> Signals:
    index, words = pool.index, pool.words
    counts = pool.turn_counts()
    usual = index.postings.mean_length * len(index.rows) / np.count_nonzero(index.messages.parts)
    lengths = index.messages.length[pool.turns] * pool.present / np.float32(usual)
    window = np.einsum("w,wit->it", _WINDOW, counts)
    window_length = np.einsum("w,wi->i", _WINDOW / _WINDOW.sum(), lengths)
    return {
        "keywords of whole message": relative(_sum(saturated(counts[OWN], lengths[OWN, :, None]), words.weights)),
        "conversation window": relative(_sum(saturated(window, window_length[:, None]), words.weights)),
        "conversation window share": share(np.sign(window), words.weights * (words.matches.frequency > 0)),
        "conversation answers": answers,
        "conversation answers a match": words.lexical[pool.rows_before] * answers,
        "conversation replies to a match": words.lexical[pool.rows_before] * _replies(pool),
        "conversation best of session": pool.session_best(words.lexical[pool.rows]),
    }


def _speaker(pool: Pool) -> Signals:
    role, speakers = pool.index.messages.role[pool.seqs], pool.question.speakers
    return {
        "speaker named": (pool.speaker[:, None] == np.array(speakers, np.int32)).any(axis=1),
        "speaker assistant, when asked": (role == ASSISTANT) & pool.wants(Intent.ASSISTANT),
        "speaker user, when asked": (role == USER) & _about_person(pool),
        "speaker talks only of the listener": pool.cue(Cue.OTHER) & ~pool.cue(Cue.SELF),
    }


def _fit(pool: Pool) -> Signals:
    """Whether a passage is of the date and the form that the question calls for."""
    index, rows = pool.index, pool.rows
    said, about = pool.words.said_then[rows], pool.words.about_then[rows]
    days = min(((period.last - period.first).days + 1 for period in pool.question.periods), default=1)
    dated = index.rows.days[rows] > 0
    # New terms grow scarcer as a history grows, so early passages are discounted.
    novelty = index.postings.rows.novelty[rows] * np.sqrt((rows + 20) / (len(index.rows) + 20))
    return {
        "date said then": said,
        "date said on the day": said / np.sqrt(days),
        "date said or spoken of": np.maximum(said, about),
        "date given, when asked": dated & pool.wants(Intent.WHEN),
        "date or time word, when asked": (dated | pool.cue(Cue.TIME)) & pool.wants(Intent.WHEN),
        "form new terms": np.log1p(novelty) / 2,
        "form share of new terms": np.minimum(novelty / (index.postings.rows.length[rows] + 3), 1),
        "form one part of many": np.log(np.minimum(index.messages.parts[pool.seqs], 6)),
        "form ends asking": pool.cue(Cue.ENDS_ASKING),
        "form tells of the past": pool.cue(Cue.PAST),
        "form number, when asked": pool.cue(Cue.NUMBER) & pool.wants(Intent.AMOUNT),
        "form name, when asked": pool.cue(Cue.NAME) & pool.wants(Intent.NAME),
    }
