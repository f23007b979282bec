"""How long records live: durations, and the TTLs that new records take from their layer and namespace."""

import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Literal, get_args

from bethink.errors import InputError
from bethink.records.names import within

Duration = timedelta | float | str
"""A timedelta, seconds, or text such as "90m", "12h" or "30d"."""

Layer = Literal["messages", "facts", "cases", "summaries"]
LAYERS: tuple[str, ...] = get_args(Layer)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)?")
_LONGEST_SECONDS = 200 * 366 * 86_400


def micros_in(duration: Duration, what: str = "ttl") -> int:
    """Return a duration in microseconds. Raises InputError, naming `what`, if it is not valid."""
    seconds: object = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(duration, str) and (match := _DURATION.fullmatch(duration.strip().lower())):
        seconds = float(match[1]) * _UNITS[(match[2] or "s")[0]]
    if not isinstance(seconds, int | float) or isinstance(seconds, bool) or not 0 < seconds < _LONGEST_SECONDS:
        raise InputError(f"{what} must be a timedelta, seconds or text such as '30d', above 0; not {duration!r:.40}")
    return round(seconds * 1e6)


def checked_layer(layer: object) -> str:
    """Return a layer's name. Raises InputError if there is no such layer."""
    if layer not in LAYERS:
        raise InputError(f"layer must be one of {', '.join(LAYERS)}, not {layer!r:.40}")
    return str(layer)


class Lifetimes:
    """The settings' TTL for each layer, and one user's for each namespace and layer."""

    def __init__(self, defaults: Mapping[str, int], policies: str | None) -> None:
        self._own: list[tuple[str, str, int]] = json.loads(policies) if policies else []
        self._all = [*(("", layer, ttl) for layer, ttl in defaults.items()), *self._own]

    def expiry(self, layer: str, namespace: str, now: int) -> int | None:
        """Return when a record of a layer and namespace expires, counting from a time, or None if it does not."""
        ends = (now + ttl for root, kind, ttl in self._all if kind == layer and within(namespace, root))
        return min(ends, default=None)

    def changed(self, layer: str, namespace: str, ttl: int | None) -> str | None:
        """Return the user's policies with one set or, for None, with those in the subtree lifted."""
        kept = [
            (root, kind, length)
            for root, kind, length in self._own
            if kind != layer or not (root == namespace if ttl else within(root, namespace))
        ]
        policies = [*kept, *([(namespace, layer, ttl)] if ttl else [])]
        return json.dumps(policies) if policies else None
