"""Reads the labelled examples that ship in the package."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from bethink.models.encoder import Floats

Kind = Literal["constraint", "instruction", "preference", "circumstance", "decision", "canon", "record"]
Intent = Literal["greeting", "general", "task", "recall", "gather", "resume"]
KINDS: tuple[Kind, ...] = get_args(Kind)
INTENTS: tuple[Intent, ...] = get_args(Intent)
WEIGHTS = (1, 2, 3)

_FOLDER = Path(__file__).parent / "examples"


class Example(NamedTuple):
    text: str
    label: int
    """A position in the task's labels."""
    topic: str
    """The name of its file. Neighbouring lines are alike, so whole files are held out."""
    request: str = ""
    """For a sentence that will matter, a later request that needs it."""


@dataclass(frozen=True)
class Task:
    """A set of labels to tell apart, and the folder of its examples."""

    name: str
    labels: tuple[tuple[str, ...], ...]
    """Each label is the columns that come before the text in a file, such as a kind and a weight."""
    query: bool = False
    """Whether its texts are embedded as queries."""
    ignores_length: bool = False
    """Whether to weight the examples so that length says nothing about the first label."""

    @functools.cached_property
    def parts(self) -> Floats:
        """A matrix with a row for each column value, and a 1 under each label that has it.

        Models score these parts, and a label's score is their sum, so rare labels learn from their relatives.
        """
        values = sorted({value for label in self.labels for value in label})
        return np.array([[value in label for label in self.labels] for value in values], np.float32)

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the examples, whatever line ends their files were given."""
        texts = [f"{path.name}\n{path.read_text('utf-8')}" for path in self._files()]
        return hashlib.sha256("".join(texts).encode()).hexdigest()[:16]

    def examples(self) -> list[Example]:
        examples = []
        for path in self._files():
            for line in path.read_text("utf-8").splitlines():
                columns, width = line.split("\t"), len(self.labels[0])
                label = self.labels.index(tuple(columns[:width]))
                examples.append(Example(columns[width], label, path.stem, *columns[width + 1 :]))
        return examples

    def _files(self) -> list[Path]:
        return sorted((_FOLDER / self.name).glob("*.tsv"))


SENTENCES = Task(
    "sentences", (("none", "0"), *((kind, str(weight)) for kind in KINDS for weight in WEIGHTS)), ignores_length=True
)
REQUESTS = Task("requests", tuple((intent,) for intent in INTENTS), query=True)
MISTAKES = Task("mistakes", (("other",), ("mistake",)))
PRIVACY = Task("privacy", (("other",), ("private",)))
