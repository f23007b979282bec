"""The ranker's fitted weights: one fit with vectors and one for keywords alone."""

import functools
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from bethink.recall.columns import Array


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


@functools.cache
def fitted() -> dict[str, Fit]:
    fits = json.loads(files("bethink.recall").joinpath("weights.json").read_bytes())
    return {name: Fit(*(Linear(fit[part]) for part in Fit._fields)) for name, fit in fits.items()}
