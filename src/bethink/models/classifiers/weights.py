"""Fitted models, and the files that hold them."""

import dataclasses
import functools
import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bethink.models.classifiers.examples import Task
from bethink.models.classifiers.needs import NeedsModel
from bethink.models.classifiers.scorers import Blend, LexicalScorer, VectorScorer

SHIPPED = Path(__file__).parent / "fitted"


@dataclass(frozen=True)
class LexicalModel:
    scorer: LexicalScorer
    blend: Blend


@dataclass(frozen=True)
class VectorModel:
    """What one embedder adds to the lexical model. Its blend is of the lexical scores and then its own."""

    scorer: VectorScorer
    blend: Blend
    needs: NeedsModel | None = None
    """For examples that come with the requests that need them."""


def lexical_path(task: Task) -> Path:
    return SHIPPED / f"{task.name}.npz"


def vector_file_name(task: Task, embedder_name: str) -> str:
    """Name a file by all that it was fitted to, so that a stale one is never read."""
    key = hashlib.sha256(f"{embedder_name}\n{task.digest}\n{_lexical_digest(task)}".encode(errors="replace"))
    return f"{task.name}-{key.hexdigest()[:16]}.npz"


@functools.cache
def lexical_model(task: Task) -> LexicalModel:
    with np.load(lexical_path(task)) as file:
        return LexicalModel(LexicalScorer(**_fields(file, LexicalScorer)), Blend(**_fields(file, Blend)))


def load_vector_model(path: Path) -> VectorModel | None:
    """Return the model in a file, or None if the file records that the embedder's vectors did not help."""
    with path.open("rb") as stream, np.load(stream) as file:
        if not file.files:
            return None
        needs = NeedsModel(**_fields(file, NeedsModel)) if "requests" in file.files else None
        return VectorModel(VectorScorer(**_fields(file, VectorScorer)), Blend(**_fields(file, Blend)), needs)


def save(model: LexicalModel | VectorModel | None, path: Path) -> None:
    """Write a model, so that another process sees all of the file or none."""
    arrays = vars(model.scorer) | vars(model.blend) if model else {}
    if isinstance(model, VectorModel) and model.needs:
        arrays |= vars(model.needs)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        np.savez_compressed(draft, **arrays)
        draft.replace(path)


@functools.cache
def _lexical_digest(task: Task) -> str:
    return hashlib.sha256(lexical_path(task).read_bytes()).hexdigest()


def _fields(file: Mapping[str, Any], kind: type) -> dict[str, Any]:
    return {field.name: file[field.name] for field in dataclasses.fields(kind)}
