"""Turns a message, and the case that it may be about, into hashed features. A change here needs a refit."""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bethink.models.classifiers.features import BUCKETS, Buckets, ngram_buckets
from bethink.models.classifiers.support.words import Word, words_in
from bethink.text.sentences import sentence_spans

_REACH, _COPIES = 4, 3
_READ_OF_REPLY = 240


class Setting(NamedTuple):
    """The case against which a message is read."""

    problem: str = ""
    step: str = ""
    live: bool = False
    """Whether it is being talked about just now."""


def case_buckets(text: str, setting: Setting) -> Buckets:
    """Return the distinct buckets of a text's words, of its patterns of classes, and of how it echoes the case."""
    words = words_in(text)
    features = [f"~{word.text[:4]} {word.negated}" for word in words]
    features += _patterns(_collapsed([word.kind for word in words]))
    echoes = _collapsed(list(_echoes(words, setting)))
    features += [pattern for pattern in _patterns(echoes) if pattern != pattern.lower()]
    signs = {f"{word.kind} {word.negated}" for word in words} | {echo for echo in echoes if echo.isupper()}
    tones = tones_of(text, setting)
    signs |= {f"tones {sorted(set(tones))}", f"last {tones[-1:]}", f"last two {tones[-2:]}", f"first {echoes[:1]}"}
    signs |= {f"{setting.live} {tones[-1:]}", f"{setting.live} {bool(setting.problem)}"}
    signs.add(f"length {setting.live} {len(words).bit_length()}")
    # A feature that is there several times is learned faster, and these are the ones that carry over to new wording.
    features += [f"{sign} {copy}" for sign in signs for copy in range(_COPIES)]
    hashed = np.array([zlib.crc32(feature.encode()) % BUCKETS for feature in features], np.intp)
    return np.union1d(hashed, ngram_buckets(text))


def reply_buckets(reply: str, *, has_step: bool) -> Buckets:
    """Return the buckets of a reply's start. Its first sentence, where the reaction is, counts apart as well."""
    start = reply[:_READ_OF_REPLY]
    first = next((start[slice(*span)] for span in sentence_spans(start)), "")
    # The words of a step say little about what went before it. That there is one says much.
    step = [zlib.crc32(f"step {has_step} {copy}".encode()) % BUCKETS for copy in range(_COPIES**2)]
    return np.unique(np.concatenate([ngram_buckets(start), (case_buckets(first, Setting()) + 1) % BUCKETS, step]))


def tones_of(text: str, setting: Setting) -> list[str]:
    """Return, for each clause that has one, whether it sounds like good or bad news, or like no news yet."""
    return list(_tones(words_in(text), setting))


def _tones(words: Sequence[Word], setting: Setting) -> Iterator[str]:
    lacking = {word.term for word in words_in(setting.problem) if word.term and word.negated}
    # The 卡 of a bank card is no mishap.
    harmless = lacking | {word.term for word in words_in(setting.step) if word.kind == "mishap"}
    harmless -= {word.term for word in words_in(setting.problem) if not word.negated}
    for is_break, group in itertools.groupby(words, lambda word: word.kind in (",", "but")):
        clause = list(group)
        kinds = {word.kind for word in clause}
        good = [word.negated for word in clause if word.kind in ("fine", "can", "change") or word.term in lacking]
        bad = [word.negated for word in clause if word.kind in ("mishap", "trouble") and word.term not in harmless]
        if is_break:
            continue
        if kinds & {"if", "ask", "later"} and (good or bad or "later" in kinds):
            yield "unsure"
        elif bad:
            yield "good" if bad[-1] or "gone" in kinds else "bad"
        elif good:
            yield "bad" if good[-1] else "good"
        elif kinds & {"still", "same"}:
            yield "bad"
        elif "not" in kinds:
            yield "good" if "since" in kinds else "denied"
        elif kinds & {"now", "glad"}:
            yield "changed"


def _echoes(words: Sequence[Word], setting: Setting) -> Iterator[str]:
    """Yield each word's class, or else how it repeats the case. "Prints" is good news after "won't print"."""
    problem = {word.term: word.negated for word in words_in(setting.problem) if word.term}
    step = {word.term for word in words_in(setting.step) if word.term}
    for word in words:
        if word.term in problem:
            was = "DENIED" if problem[word.term] else "MISHAP" if word.kind == "mishap" else "STATED"
            yield was + ("NO" if word.negated else "YES")
        else:
            yield "STEP" if word.term in step else word.kind


def _collapsed(kinds: Sequence[str]) -> list[str]:
    distinct = [kind for kind, _ in itertools.groupby(kinds)]
    return distinct[:-1] if distinct[-1:] == [","] else distinct


def _patterns(kinds: Sequence[str]) -> list[str]:
    """Return the runs of up to three classes, and the pairs that lie near each other."""
    kinds = ["^", *kinds, "$"]
    runs = [f"#{' '.join(kinds[at : at + size])}" for size in (1, 2, 3) for at in range(len(kinds) - size + 1)]
    named = [kind for kind in kinds if kind not in "_,"]
    return runs + [f"{first}>{second}" for at, first in enumerate(named) for second in named[at + 1 : at + _REACH]]
