"""Turns an encoder's inputs into token ids.

For XLM-R's quarter of a million pieces, `tokenizers` takes over 300 MB and SentencePiece 65. So the
model's own SentencePiece file is used where it describes the same tokenizer.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from bethink.models.hub import read_config

GENERAL, PIECES, WORDS = "tokenizer.json", "sentencepiece.bpe.model", "vocab.txt"
_OPTIONS = "tokenizer_config.json"
TOKENIZER_FILES = (GENERAL, PIECES, WORDS, _OPTIONS)
_START, _END, _UNKNOWN = 0, 2, 3
_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
_ONE_SPACE = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
# Two ways of writing down what SentencePiece does. The second also keeps a space at the end of a text.
_PIPELINES = (["Precompiled", "WhitespaceSplit", "Metaspace"], ["Precompiled", _ONE_SPACE, "Metaspace"])


class Tokens(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    offsets: Callable[[], list[tuple[int, int]]] = list
    """Returns the characters of a single text that each id stands for. Only a SentencePiece file gives them."""


Tokenize = Callable[[str | tuple[str, str]], Tokens]


def copy_tokenizer(source: Path, target: Path) -> None:
    if not (source / GENERAL).exists():
        (target / GENERAL).write_text(json.dumps(_word_pieces(source)), "utf-8")
        return
    name = PIECES if (source / PIECES).exists() and _pieces_suffice(source) else GENERAL
    shutil.copyfile(source / name, target / name)


def _word_pieces(source: Path) -> dict[str, Any]:
    """Return the general description of BERT's tokenizer, for an older model that ships only its vocabulary."""
    options = read_config(source, _OPTIONS)
    # Not `splitlines`: Chinese vocabularies hold Unicode's line separator as a word.
    listed = (source / WORDS).read_text("utf-8").removesuffix("\n").split("\n")
    words = {word: number for number, word in enumerate(listed)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": options.get("tokenize_chinese_chars", True),
            "strip_accents": options.get("strip_accents"),
            "lowercase": options.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", words["[CLS]"]],
            "sep": ["[SEP]", words["[SEP]"]],
        },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": words,
        },
    }


def tokenizer_in(folder: Path, most: int) -> Tokenize:
    """Return a function that gives at most `most` ids for a text or a pair of texts."""
    return _by_pieces(folder, most) if (folder / PIECES).exists() else _general(folder, most)


def _general(folder: Path, most: int) -> Tokenize:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(folder / GENERAL)
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=most)
    compiled = tokenizer.compile()

    def tokenize(item: str | tuple[str, str]) -> Tokens:
        encoding = compiled.encode(item, encode_special_tokens=True)
        return Tokens(encoding.ids, encoding.type_ids)

    return tokenize


def _by_pieces(folder: Path, most: int) -> Tokenize:
    pieces = _processor(folder)

    def ids_of(text: str) -> list[int]:
        # XLM-R moved the unknown piece from the front, and made room for padding.
        return [piece + 1 if piece else _UNKNOWN for piece in pieces.encode(text)]

    def offsets_in(text: str) -> list[tuple[int, int]]:
        return [(0, 0), *pieces.encode(text, out_type="offset_mapping")["offsets"][: most - 2], (0, 0)]

    def tokenize(item: str | tuple[str, str]) -> Tokens:
        if isinstance(item, str):
            ids = [_START, *ids_of(item)[: most - 2], _END]
            return Tokens(ids, [0] * len(ids), lambda: offsets_in(item))
        first, second = _cut_longest(ids_of(item[0]), ids_of(item[1]), most - 4)
        ids = [_START, *first, _END, _END, *second, _END]
        return Tokens(ids, [0] * len(ids))

    return tokenize


def _cut_longest(first: list[int], second: list[int], room: int) -> tuple[list[int], list[int]]:
    shorter = min(len(first), len(second), room // 2)
    if len(first) > len(second):
        return first[: room - shorter], second[:shorter]
    return first[:shorter], second[: room - shorter]


def _pieces_suffice(source: Path) -> bool:
    """A fine-tuned model may have added words or changed the normalising, which only the general file records."""
    general = json.loads((source / GENERAL).read_bytes())
    normalizers = _steps(general.get("normalizer"), "normalizers")
    splitters = _steps(general.get("pre_tokenizer"), "pretokenizers")
    pair = [part for step in (general.get("post_processor") or {}).get("pair", ()) for part in step.values()]
    if (
        [step if step == _ONE_SPACE else step["type"] for step in normalizers + splitters] not in _PIPELINES
        or pair != [{"id": name, "type_id": 0} for name in ("<s>", "A", "</s>", "</s>", "B", "</s>")]
        or not all(token["special"] for token in general["added_tokens"])
    ):
        return False
    listed = [entry[0] for entry in general.pop("model")["vocab"]]
    pieces = _processor(source)
    return listed == [*_SPECIAL, *map(pieces.id_to_piece, range(3, len(pieces))), "<mask>"]


def _steps(stage: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    """Return the steps of a tokenizer's stage, which is absent, one step, or a sequence under `key`."""
    return list(stage.get(key, [stage])) if stage else []


def _processor(folder: Path) -> Any:
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(model_proto=(folder / PIECES).read_bytes())
