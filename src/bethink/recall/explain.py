"""Says why each candidate ranks where it does."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from bethink.recall.ranker import Ranking

_WORDING = {
    "id": "has the exact id",
    "meaning": "close in meaning",
    "conversation": "near matching turns",
    "entities": "shares a name with the best matches",
    "speaker": "said by the one asked about",
    "date": "fits the date",
    "time": "fits the time",
    "newest": "the newest on its subject",
    "profile": "says something that lasts",
    "form": "informative",
    "facts": "states a fact that the question leads to",
    "decay": "in use lately",
    "use": "often used",
    "reranker": "favoured by the reranker",
}
_NOTABLE = 0.3


def reasons(ranking: Ranking, positions: Sequence[int]) -> list[tuple[str, dict[str, float]]]:
    """Return a phrase for each candidate, and what each group of signals gave it beyond the average."""
    pool = ranking.pool
    names = list(ranking.groups)
    added = np.array(list(ranking.groups.values()), np.float64)
    beyond = (added[:, positions] - added.mean(axis=1, keepdims=True)).round(2).T
    by_weight = np.argsort(-pool.words.weights)
    terms = pool.question.terms
    spelt = list(map(terms.spellings.get, terms.codes[pool.words.terms[by_weight]].tolist()))
    held = pool.counts[positions][:, by_weight].tolist()
    explained = []
    for values, order, has in zip(beyond.tolist(), np.argsort(-beyond)[:, :3].tolist(), held, strict=True):
        phrases = [_WORDING[names[i]] for i in order if values[i] >= _NOTABLE and names[i] != "keywords"]
        if words := _longest(list(filter(None, compress(spelt, has)))[:8]):
            phrases.insert(0, f"matches {', '.join(words)}")
        fallback = _WORDING["conversation" if pool.vectors is None else "meaning"]
        signals = dict(compress(zip(names, values, strict=True), values))
        explained.append(("; ".join(phrases) or f"faintly {fallback}", signals))
    return explained


def _longest(words: list[str]) -> list[str]:
    """Leave out a character where a pair that holds it is listed."""
    joined = "".join(word for word in words if len(word) > 1)
    return [word for word in words if len(word) > 1 or word not in joined][:5]
