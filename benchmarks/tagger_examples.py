"""Reads the tagger's marked examples, and varies them."""

import functools
import random
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from bethink.models.classifiers import examples as classified
from bethink.models.classifiers.tagger.labels import CHANGES, MOODS, PEOPLE, SLOTS

FOLDER = Path(classified.__file__).parent / "examples"
MARK = re.compile(r"\[([^\[\]|]+)\|([^\[\]]+)\]")
# Any value of one of these slots can stand in for another.
SWAPPED = "name alias person city employer occupation school allergy condition medication likes dislikes trait relative"
SAME_VALUES = {"person": "name", "dislikes": "likes"}
# The share of swaps that put in a made-up word, so that the tagger learns to go by what stands around a value.
INVENTED = {"name": 0.35, "alias": 0.3, "city": 0.2, "employer": 0.3, "medication": 0.2, "allergy": 0.15, "likes": 0.1}
KEPT_SHARE = 0.4
ONSETS = "b br c ch d dr f g gr h j k l m n p qu r s sh st t th v w y z"
RIMES = "a an ar e el en er i il in is o om on or u um y ax ey ow ick"


class Piece(NamedTuple):
    """A stretch of an example. It has no slot unless it is marked."""

    text: str
    slot: str = ""
    change: str = "plain"
    owner: int | None = None
    """The number of the piece that names whom it is about."""


class Line(NamedTuple):
    language: str
    mood: str
    pieces: tuple[Piece, ...]

    @property
    def text(self):
        return "".join(piece.text for piece in self.pieces)


def parsed(row):
    """Return a row of an examples file as a line. Raise ValueError if its marks are wrong."""
    language, mood, marked = row.split("\t")
    parts = MARK.split(marked)
    pieces, owners = [Piece(parts[0])], {}
    for words, fields, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        slot, *more = fields.split("|")
        changes = [field for field in more if not field.startswith("@")]
        if slot not in SLOTS or not set(changes) <= set(CHANGES):
            raise ValueError(f"unknown label in {row!r}")
        owners |= {len(pieces): field[1:] for field in more if field.startswith("@")}
        pieces += [Piece(words, slot, *changes[:1]), Piece(after)]
    for number, words in owners.items():
        named = [at for at, piece in enumerate(pieces) if _is_named(piece, words) and at != number]
        if not named:
            raise ValueError(f"nobody is marked as {words!r} in {row!r}")
        pieces[number] = pieces[number]._replace(owner=min(named, key=lambda at: (at > number, abs(at - number))))
    if mood not in MOODS:
        raise ValueError(f"unknown mood in {row!r}")
    return Line(language, mood, tuple(pieces))


def _is_named(piece, words):
    """With no words, anybody will do."""
    return piece.slot and piece.text == words if words else piece.slot in PEOPLE


def marked_lines():
    paths = sorted((FOLDER / "values").glob("*.tsv"))
    return [parsed(row) for path in paths for row in path.read_text("utf-8").splitlines()]


def empty_lines():
    """Return the other classifiers' examples that state nothing lasting about anybody. Their mood is not known."""
    kinds = [(classified.SENTENCES.labels[one.label][0], one.text) for one in classified.SENTENCES.examples()]
    texts = [text for kind, text in kinds if kind in ("none", "decision", "record")]
    texts += [one.text for one in classified.REQUESTS.examples() if classified.INTENTS[one.label] != "task"]
    texts += [one.text for one in classified.MISTAKES.examples() if one.label == 0]
    return [Line("en" if text.isascii() else "zh", "", (Piece(text),)) for text in texts]


class Varier:
    """Makes new lines from old ones, with other values and other habits of typing."""

    def __init__(self, lines, seed=0):
        self._random = random.Random(seed)
        values = defaultdict(set)
        for path in sorted((FOLDER / "values").glob("*.txt")):
            for row in path.read_text("utf-8").splitlines():
                language, slot, listed = row.split("\t")
                values[language, slot].update(listed.split(", "))
        self._listed = {(language, value): slot for (language, slot), found in values.items() for value in found}
        for line in lines:
            for piece in line.pieces:
                if piece.slot in SWAPPED.split() and piece.change != "ends":
                    values[line.language, SAME_VALUES.get(piece.slot, piece.slot)].add(piece.text)
        self._values = {key: sorted(found) for key, found in values.items()}
        listed = sorted({value for _, value in self._listed if len(value) > 1}, key=lambda value: (-len(value), value))
        mention = re.compile(rf"(?<![A-Za-z])({'|'.join(map(re.escape, listed))})(?![A-Za-z])")
        self._around_mentions = functools.cache(mention.split)

    def varied(self, line):
        pieces = [piece._replace(text=self._other(line.language, piece)) for piece in line.pieces]
        return self.retyped(line._replace(pieces=tuple(pieces)))

    def retyped(self, line):
        pieces, habit = line.pieces, self._random.random()
        if habit < 0.15:
            pieces = [piece._replace(text=piece.text.lower().replace("'", "").replace("，", " ")) for piece in pieces]
        elif habit < 0.6:
            pieces = _tidied(pieces, line.language)
        return line._replace(pieces=tuple(pieces))

    def _other(self, language, piece):
        if not piece.slot:
            # Values are swapped where they are no fact too, or the tagger would learn that a city is always a home.
            parts = list(self._around_mentions(piece.text))
            parts[1::2] = [self._swapped(language, self._listed.get((language, one)), one) for one in parts[1::2]]
            return "".join(parts)
        is_swapped = piece.slot in SWAPPED.split() and piece.change != "ends"
        return self._swapped(language, piece.slot, piece.text) if is_swapped else piece.text

    def _swapped(self, language, slot, old):
        return old if self._random.random() < KEPT_SHARE else self.value(language, slot) or old

    def value(self, language, slot):
        """Return any value of a slot, or None if none is known."""
        slot = SAME_VALUES.get(slot, slot)
        if (language, slot) not in self._values:
            return None
        if language in ("en", "zh") and self._random.random() < INVENTED.get(slot, 0):
            return self._invented(language, slot)
        borrows = language != "en" and slot in ("name", "city", "employer") and self._random.random() < 0.1
        return self._random.choice(self._values["en" if borrows else language, slot])

    def _invented(self, language, slot):
        choose = self._random.choice
        real = choose(self._values[language, slot])
        if language == "zh":
            fresh = choose(choose(self._values[language, choose(["name", "city", "likes"])]))
            at = self._random.randrange(slot == "name" and len(real) > 1, min(len(real), 3))
            return real[:at] + fresh + real[at + 1 :]
        word = "".join(choose(ONSETS.split()) + choose(RIMES.split()) for _ in range(choose([1, 2, 2, 3])))
        words = real.split()
        at = self._random.randrange(len(words)) if slot == "name" else 0
        words[at] = word.title() if real[0].isupper() else word
        return " ".join(words)


def _tidied(pieces, language):
    """Return pieces as a careful typist would write them."""
    texts = [piece.text for piece in pieces]
    if language == "zh":
        texts = [text if piece.slot else text.replace(" ", "，") for text, piece in zip(texts, pieces, strict=True)]
    elif language == "en":
        for careless, careful in (("im", "I'm"), ("ive", "I've"), ("i", "I"), ("dont", "don't"), ("cant", "can't")):
            texts = [re.sub(rf"\b{careless}\b", careful, text) for text in texts]
        first = 0 if texts[0] else 1
        texts[first] = texts[first][:1].upper() + texts[first][1:]
    if "".join(texts)[-1].isalnum():
        texts[-1] += "。" if language in ("zh", "ja") else "."
    return [piece._replace(text=text) for piece, text in zip(pieces, texts, strict=True)]
