"""Turns text into the terms that keyword search matches.

A text becomes a stream of 32-bit codes, in order: a hash for each stemmed word or id, the code point
for each character of a script written without spaces, and 0 at each break. Pairs of neighbours are
derived from the stream, not stored. They are the words of Chinese and the phrases of English.
"""

import functools
import re
import threading
import unicodedata
import zlib
from typing import Literal

import numpy as np
import opencc
import regex
import Stemmer
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
WORD = 1 << 31
"""Set in the code of every word and pair, and in no character's."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}\p{{Variation_Selector}}]]+"
_TOKENS = regex.compile(
    rf"({_LETTERS}(?:[-_./@'’]{_LETTERS})*(?:\+\+|#(?!\w))?)"
    rf"|([{_UNSPACED}\p{{Extended_Pictographic}}]+)"
    r"|[.,;:!?。、\n]+",
    regex.VERSION1,
)
# The same for ASCII, which most text is, and which `re` scans in a fraction of the time.
_ASCII_TOKENS = re.compile(r"([A-Za-z0-9]+(?:[-_./@'][A-Za-z0-9]+)*(?:\+\+|#(?!\w))?)()|[.,;:!?\n]+")
_JOINERS = regex.compile(r"[-_./@]")
_RUNS = regex.compile(r"\d+|\D+")
_CONTRACTION = regex.compile(r"['’](?:s|m|d|re|ve|ll)$")
_ACCENTS = regex.compile(r"(?<=[a-z])\p{Mn}+")
# Combining marks, and the five characters that decompose into nothing else. No script stacks more than 30.
_MARK = r"[\P{ccc=0}\u0f73\u0f75\u0f81\uff9e\uff9f]"
_LONG_RUN_OF_MARKS = regex.compile(rf"{_MARK}{{30}}(?={_MARK})")
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–−", "-") | dict.fromkeys("\u200b\u00ad\ufeff"))

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing during each for from had has have having he her here hers herself him himself his how i if
    in into is it its itself just let me might more most much must my myself no nor not of off on once only or
    other our ours ourselves out over own same shall she should so some such than that the their theirs them
    themselves then there these they this those through to too until up us very was we were what when where
    which while who whom whose why will with would yet you your yours yourself""".split()  # noqa: SIM905
)
# The stemmer joins "walk" and "walked", but not "buy" and "bought".
_VERBS_AND_NOUNS = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, choose
chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten, get got gotten, give gave
given, go went gone goes, grow grew grown, hear heard, hold held, keep kept, know knew known, lead led, lend lent,
lose lost, make made, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,
sing sang sung, sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam swum, take took taken,
teach taught, tell told, think thought, throw threw thrown, wake woke, wear wore worn, win won, write wrote written,
child children, man men, woman women, tooth teeth, foot feet, mouse mice, wife wives, knife knives, shelf shelves
"""
_IRREGULAR = {form: forms.split()[0] for forms in _VERBS_AND_NOUNS.split(",") for form in forms.split()[1:]}
_local = threading.local()


def folded(text: str) -> str:
    """Remove the differences that search should not see: case, width, accents and traditional forms."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", _normalized("NFKD", text).casefold()).translate(_DASHES)
    return str(_simplifier().convert(_normalized("NFC", plain)))


def _normalized(form: Literal["NFC", "NFKD"], text: str) -> str:
    """Normalise in linear time. Sorting a run of marks is quadratic, so a grapheme joiner cuts each long run."""
    return unicodedata.normalize(form, _LONG_RUN_OF_MARKS.sub("\\g<0>\u034f", text))


def stream(text: str) -> list[int]:
    """Return the codes of folded text."""
    codes: list[int] = []
    for word, characters in (_ASCII_TOKENS if text.isascii() else _TOKENS).findall(text):
        if word:
            codes += word_codes(word)
        elif characters:
            codes += map(ord, characters)
        elif codes and codes[-1]:
            codes.append(0)
    if codes and codes[-1]:
        codes.append(0)
    return codes


def words(text: str) -> list[str]:
    """Return the words and ids of folded text, as they are written."""
    return [word for word, _ in _TOKENS.findall(text) if word]


@functools.lru_cache(maxsize=50_000)
def word_codes(word: str) -> tuple[int, ...]:
    """Return the codes of a folded word, which are none for a stop word.

    An id counts whole and by its pieces, so QX-20931 matches qx20931 and 20931, and QX-20937 less.
    """
    if word.endswith(("n't", "n’t")):
        return ()
    word = _CONTRACTION.sub("", word).replace("’", "'")
    if word.isalpha():
        return () if word in STOP_WORDS else (_hashed(_stemmer().stemWord(_IRREGULAR.get(word, word))),)
    pieces = [run for piece in _JOINERS.split(word) for run in _RUNS.findall(piece)]
    if len(pieces) == 1:
        return (_hashed(word),)
    return (*(code for piece in pieces for code in word_codes(piece)), whole_code(word))


def whole_code(word: str) -> int:
    """Return the code of an id as a whole. Its joiners are ignored, unless it is a decimal number."""
    return _hashed(word if word.replace(".", "").isdigit() else _JOINERS.sub("", word))


def pair_codes(first: Codes, second: Codes) -> Codes:
    """Return a code for each pair of neighbours, given the arrays of their first and second codes."""
    mixed = first * np.uint32(0x9E3779B1)
    mixed ^= mixed >> np.uint32(15)
    mixed += second
    mixed *= np.uint32(0x85EBCA6B)
    mixed ^= mixed >> np.uint32(13)
    return mixed | np.uint32(WORD)


def _hashed(word: str) -> int:
    return zlib.crc32(word.encode()) | WORD


@functools.cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def _stemmer() -> Stemmer.Stemmer:
    """A stemmer keeps state between calls, so each thread has its own."""
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return _local.stemmer
