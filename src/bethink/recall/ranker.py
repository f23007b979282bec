"""Ranks a query's candidates with the fitted weights, in two passes."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from bethink.index.arrays import Array
from bethink.recall import boosts, relatedness
from bethink.recall.features import first_signals, second_signals
from bethink.recall.pool import Pool
from bethink.settings import Settings
from bethink.text.intents import Intent


class Linear:
    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = dict(weights)
        self.names = list(weights)
        self.values = np.array(list(weights.values()), np.float32)
        self.groups: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self.groups.setdefault(name.split()[0], []).append(position)

    def terms(self, signals: Mapping[str, Array]) -> Array:
        """Return what each signal adds for each candidate, a signal to a row."""
        added: Array = np.array([signals[name] for name in self.names], np.float32) * self.values[:, None]
        return added

    def probability(self, signals: Mapping[str, Array | float]) -> Array:
        odds = sum(value * signals[name] for name, value in self.weights.items())
        chance: Array = 1 / (1 + np.exp(-np.clip(odds, -30, 30)))
        return chance


class Fit(NamedTuple):
    first: Linear
    second: Linear
    related: Linear
    calibration: Linear
    sentences: Linear


@functools.cache
def fitted() -> dict[str, Fit]:
    fits = json.loads(files("bethink.recall").joinpath("weights.json").read_bytes())
    return {name: Fit(*(Linear(fit[part]) for part in Fit._fields)) for name, fit in fits.items()}


_RERANK_WEIGHT = 0.5
_LEAST_FOR_NEIGHBOUR = 3e-4
_SPELT_OUT = 0.75


@dataclass
class Ranking:
    pool: Pool
    odds: Array
    """Log-odds, up to a constant."""
    groups: dict[str, Array]
    """The odds, by the group of signals that they come from."""
    relatedness: float
    fit: Fit

    @property
    def belief(self) -> Array:
        return softmax(self.odds)

    def scores(self) -> Array:
        return self.fit.calibration.probability(calibration_signals(self.belief, self.relatedness))

    def worth_showing(self) -> Array:
        """A passage that does not itself match is shown only if its neighbours give it a fair chance."""
        pool = self.pool
        matching = (pool.found.rough[pool.rows] > 0) | (self.groups["facts"] > 0)
        return matching | (self.belief > _LEAST_FOR_NEIGHBOUR)

    def blend(self, positions: Array, scores: Array) -> None:
        """Add a cross-encoder's view of the leaders. It is standardised, so any model's scale will do."""
        added = np.zeros(len(self.odds), np.float32)
        if (spread := scores.std()) > 0:
            added[positions] = _RERANK_WEIGHT * (scores - scores.mean()) / spread
        self.groups["reranker"] = added
        self.odds = self.odds + added


class _Pass(NamedTuple):
    odds: Array
    groups: dict[str, Array]
    relatedness: float


def rank(pool: Pool, settings: Settings, fits: dict[str, Fit] | None = None) -> Ranking:
    fits = fits or fitted()
    signals = first_signals(pool)
    fit = fits["keywords" if pool.vectors is None else "hybrid"]
    odds, groups, related = _apply(pool, signals, fit)
    if pool.vectors is not None and (lacking := pool.lacking_vectors()).any():
        # A passage is not held back for a vector that is still to come.
        plain = _apply(pool, signals, fits["keywords"])
        odds = np.where(lacking, np.log(softmax(plain.odds)), np.log(softmax(odds)))
        groups = {name: np.where(lacking, plain.groups.get(name, 0), added) for name, added in groups.items()}
        related = max(related, plain.relatedness)
    extra = boosts.adjustments(pool, odds, settings.recency_boost, settings.decay_days)
    if extra["id"].any() or len(pool.leads.linked):
        related = 1.0
    elif pool.wants(Intent.SMALL_TALK):
        related = 0.0
    elif relatedness.spelt_out(pool):
        related = max(related, _SPELT_OUT)
    return Ranking(pool, odds + sum(extra.values()), groups | extra, related, fit)


def softmax(odds: Array) -> Array:
    chances = np.exp(np.maximum(odds - odds.max(), -40))
    normalised: Array = chances / chances.sum()
    return normalised


def calibration_signals(belief: Array, related: float) -> dict[str, Array | float]:
    return {
        "base": 1.0,
        "belief": np.log(belief / (1.05 - belief)),
        "relatedness": float(np.log(related + 0.01)),
    }


def _apply(pool: Pool, signals: dict[str, Array], fit: Fit) -> _Pass:
    belief = softmax(fit.first.terms(signals).sum(axis=0))
    terms = fit.second.terms(signals | second_signals(pool, belief))
    odds = terms.sum(axis=0)
    groups = {name: terms[rows].sum(axis=0) for name, rows in fit.second.groups.items()}
    return _Pass(odds, groups, float(fit.related.probability(relatedness.clues(pool, softmax(odds)))))
