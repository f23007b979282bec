"""Turns text into the terms that keyword search matches.

A text becomes a stream of 32-bit codes, in order: a hash for each stemmed word or id, the code point
for each character of a script written without spaces, and 0 at each break. Pairs of neighbours are
derived from the stream, not stored. They are the words of Chinese and the phrases of English.

Two kinds of code follow those of the text as it is written: the stems of words in other alphabets, and the parts
of camelCase identifiers. They only add to it, so terms that were stored without them still match the exact words.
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
_STEMMER_OF_SCRIPT = {
    "Cyrillic": "russian",
    "Greek": "greek",
    "Arabic": "arabic",
    "Armenian": "armenian",
    "Devanagari": "hindi",
    "Tamil": "tamil",
}
# Each group is named after the stemmer of the word that it matches.
_WORDS_BY_SCRIPT = regex.compile(
    "|".join(
        rf"(?P<{language}>(?:[\p{{{script}}}&&\p{{L}}]\p{{M}}*)+)" for script, language in _STEMMER_OF_SCRIPT.items()
    ),
    regex.VERSION1,
)
_CASED_WORDS = regex.compile(r"[\p{Lu}\p{Ll}\p{M}]+")
# Between "parse" and "Total", or "HTTP" and "Server", but not within "McCoy" or "URLs".
_HUMP = regex.compile(r"(?<=\p{Ll})(?<!Mc)(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}(?!s(?!\p{Ll}))\p{Ll})")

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


def indexed(text: str, plain: str) -> list[int]:
    """Return the codes under which a text is stored. `plain` is that text, folded."""
    return stream(plain) + stream(folded(identifier_parts(text)))


def identifier_parts(text: str) -> str:
    """Return the parts of each camelCase or PascalCase identifier in a text, as a line of words.

    The text must not be folded yet. A word such as "iPhone" or "PhD" has only one part longer than a letter, and is
    no identifier.
    """
    lines = []
    for word in _CASED_WORDS.findall(text):
        if word[1:].islower():
            continue
        parts = _HUMP.split(word)
        if sum(len(part) > 1 for part in parts) > 1:
            lines.append(" ".join(parts))
    return "\n".join(lines)


def stream(text: str) -> list[int]:
    """Return the codes of folded text, followed by the stems of its words in other alphabets."""
    codes = written_codes(text)
    stems = [stem for _, stem in stem_codes(text)]
    return [*codes, *stems, 0] if stems else codes


def stem_codes(text: str) -> list[tuple[int, int]]:
    """Return the code and the stem's code of each inflected word of folded text that is not in Latin letters."""
    if text.isascii():
        return []
    found = []
    for match in _WORDS_BY_SCRIPT.finditer(text):
        word = match[0]
        stem = _stemmer(str(match.lastgroup)).stemWord(word)
        if stem and stem != word:
            found.append((_hashed(word), _hashed(stem)))
    return found


def written_codes(text: str) -> list[int]:
    """Return the codes of folded text in its own order, with only English words stemmed."""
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
        return () if word in STOP_WORDS else (_hashed(_stemmer("english").stemWord(_IRREGULAR.get(word, word))),)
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


def _stemmer(language: str) -> Stemmer.Stemmer:
    """A stemmer keeps state between calls, so each thread has its own."""
    if not hasattr(_local, language):
        setattr(_local, language, Stemmer.Stemmer(language, 0))
    return getattr(_local, language)
