"""Makes examples for the tagger from frames: plain wordings with choices in them, which combine in many ways."""

import random
import re

from tagger_examples import FOLDER, MARK, parsed

# How many of a hundred lines have each mood.
MOOD_SHARES = {"said": 82, "unsure": 10, "fiction": 6.5, "playing": 1, "real": 0.5}
CHOICE = re.compile(r"\{([^{}]*)\}")
REFERENCE = re.compile(r"\$([a-z_]+)")
BLANK = re.compile(r"\[\|([a-z]+)")


class Frames:
    """One language's frames. `value` takes a language and a slot, and returns any value of it."""

    def __init__(self, language, value, seed=0):
        self._language, self._value, self._random = language, value, random.Random(seed)
        self._sections = {}
        for row in (FOLDER / "frames" / f"{language}.txt").read_text("utf-8").splitlines():
            if row.startswith(" "):
                self._sections[next(reversed(self._sections))].append(row[1:])
            else:
                self._sections[row.removesuffix(":")] = []

    def lines(self, count):
        moods = self._random.choices(list(MOOD_SHARES), list(MOOD_SHARES.values()), k=count)
        return [self._line(mood) for mood in moods]

    def _line(self, mood):
        marked = self._filled(mood).strip()
        return parsed(f"{self._language}\t{mood}\t" + (marked if mood == "said" else MARK.sub(r"\1", marked)))

    def _filled(self, name):
        if name not in self._sections:
            return self._value(self._language, name)
        frame = self._random.choice(self._sections[name])
        while CHOICE.search(frame):
            frame = CHOICE.sub(lambda found: self._random.choice(found[1].split("/")), frame)
        frame = BLANK.sub(r"[$\1|\1", frame)
        return REFERENCE.sub(lambda found: self._filled(found[1]), frame)
