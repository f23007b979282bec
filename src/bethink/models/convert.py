"""Turns a BERT, RoBERTa, XLM-R or MPNet checkpoint into an int8 CTranslate2 model, with no torch."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16, in which some checkpoints are stored)
import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from numpy.typing import NDArray
from safetensors import safe_open

from bethink.errors import ModelError
from bethink.models.hub import read_config
from bethink.models.tokenizing import GENERAL, TOKENIZER_FILES, WORDS, copy_tokenizer

CONFIGS = (
    "config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "1_Pooling/config.json",
)
_WEIGHTS = "model.safetensors"
FILES = (*CONFIGS, _WEIGHTS, *TOKENIZER_FILES)
# All but BERT number their positions from just after the padding token.
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2, "mpnet": 2}
_MPNET_NAMES = {
    "attn.q.": "self.query.",
    "attn.k.": "self.key.",
    "attn.v.": "self.value.",
    "attn.o.": "output.dense.",
    "attention.LayerNorm": "attention.output.LayerNorm",
}
_MPNET_FARTHEST = 128
_ELSEWHERE = "Serve it with Ollama, llama.cpp or the like, and name it with Endpoint(model, base_url)"
_ACTIVATIONS = {"gelu": "GELU", "gelu_new": "GELUTanh", "relu": "RELU"}
_BLOCK_ROWS = 4096


class Weights:
    """Reads a checkpoint piece by piece, so that converting takes no more memory than running."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            stored = file.keys()
            self._names = {_bert_name(name): name for name in stored}
            self._shapes = {name: file.get_slice(full).get_shape() for name, full in self._names.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self._rows(name, 0, self._shapes[name][0])

    def int8(self, name: str) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """Return a matrix with each row scaled to the whole range, as CTranslate2 does it, and the scales."""
        rows, columns = self._shapes[name]
        matrix, scales = np.empty((rows, columns), np.int8), np.empty(rows, np.float32)
        for start in range(0, rows, _BLOCK_ROWS):
            end = min(start + _BLOCK_ROWS, rows)
            block = self._rows(name, start, end)
            peaks = np.abs(block).max(axis=1)
            scales[start:end] = 127 / np.where(peaks > 1e-30, peaks, 127)
            matrix[start:end] = np.rint(block * scales[start:end, None])
        return matrix, scales

    def _rows(self, name: str, start: int, end: int) -> NDArray[np.float32]:
        # The file is mapped, and what has been read of it stays in memory until it is closed.
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_slice(self._names[name])[start:end], np.float32)


def _bert_name(name: str) -> str:
    """Return what a plain BERT checkpoint calls a weight."""
    for theirs, ours in _MPNET_NAMES.items():
        name = name.replace(theirs, ours)
    return name.removeprefix("bert.").removeprefix("roberta.").removeprefix("mpnet.")


def check(model: str, configs: Path, files: Collection[str] | None) -> None:
    """Raise ModelError if a model's configuration, or the names of its files, show that it cannot run here."""
    if not (configs / "config.json").exists():
        raise ModelError(f"{model!r} has no config.json")
    config = read_config(configs, "config.json")
    kind, activation = config.get("model_type"), config.get("hidden_act")
    positions = config.get("position_embedding_type", "absolute")
    if kind not in _FIRST_POSITION or activation not in _ACTIVATIONS or positions != "absolute":
        problem = f"is a {kind} model with {activation} and {positions} positions"
        raise ModelError(f"{model!r} {problem}; only plain BERT, RoBERTa, XLM-R and MPNet run locally. {_ELSEWHERE}")
    _card(model, configs, config)
    if files is not None and _WEIGHTS not in files:
        raise ModelError(f"{model!r} has no {_WEIGHTS}, and other weights are not read. {_ELSEWHERE}")
    if files is not None and GENERAL not in files and not (kind == "bert" and WORDS in files):
        raise ModelError(f"{model!r} has no {GENERAL}. {_ELSEWHERE}")


def convert(model: str, source: Path, target: Path) -> None:
    """Write the encoder, its tokenizer, its classifier if any, and a card of how to use it."""
    check(model, source, [path.name for path in source.iterdir()])
    config = read_config(source, "config.json")
    card = _card(model, source, config)
    copy_tokenizer(source, target)
    weights = Weights(source / _WEIGHTS)
    _save_classifier(weights, target)
    spec = transformer_spec.TransformerEncoderModelSpec(_encoder(config, weights))
    # Token ids come from the tokenizer, so the vocabulary only has to be of the right size.
    spec.register_vocabulary([str(i) for i in range(spec.get_vocabulary_size())])
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = config.get("layer_norm_eps", 1e-12)
    spec.validate()
    spec.save(str(target))
    # Only saving checks its size, and a whole vocabulary takes longer to load than the weights.
    (target / "vocabulary.json").write_text(json.dumps([spec.config.unk_token]), "utf-8")
    (target / "card.json").write_text(json.dumps(card), "utf-8")


def _card(model: str, source: Path, config: dict[str, Any]) -> dict[str, Any]:
    modules = source / "modules.json"
    if modules.exists() and b"Dense" in modules.read_bytes():
        raise ModelError(f"{model!r} ends in a dense layer, which is not supported. {_ELSEWHERE}")
    pooling = read_config(source, "1_Pooling/config.json")
    modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if "mode_" in key and on]
    mode = pooling.get("pooling_mode") or "+".join(modes) or "mean"
    if (mode := mode.removesuffix("_tokens").removesuffix("_token")) not in ("mean", "cls", "max"):
        raise ModelError(f"{model!r} uses {mode} pooling; mean, cls and max are supported")
    sentence_config = read_config(source, "sentence_bert_config.json")
    prompts = read_config(source, "config_sentence_transformers.json").get("prompts") or {}
    positions = config["max_position_embeddings"] - _FIRST_POSITION[config["model_type"]]
    return {
        "pooling": mode,
        "token_types": config.get("type_vocab_size", 2),
        "positions_as_types": config["model_type"] == "mpnet",
        "max_tokens": min(sentence_config.get("max_seq_length") or positions, positions),
        "lower_case": bool(sentence_config.get("do_lower_case")),
        "query_prefix": prompts.get("query", ""),
        "passage_prefix": prompts.get("passage") or prompts.get("document", ""),
    }


def _encoder(config: dict[str, Any], weights: Weights) -> Any:
    def linear(spec: Any, *names: str) -> None:
        matrices, scales = zip(*(weights.int8(f"{name}.weight") for name in names), strict=True)
        spec.weight, spec.weight_scale = np.concatenate(matrices), np.concatenate(scales)
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    is_mpnet = config["model_type"] == "mpnet"
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation[_ACTIVATIONS[config["hidden_act"]]],
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
        relative_attention_bias=is_mpnet,
    )
    encoder.scale_embeddings = False
    words, added = encoder.embeddings
    words.weight, words.weight_scale = weights.int8("embeddings.word_embeddings.weight")
    first = _FIRST_POSITION[config["model_type"]]
    if is_mpnet:
        # With a relative bias, CTranslate2 adds no positions. MPNet has no token types, so they take that table.
        matrix, scales = weights.int8("embeddings.position_embeddings.weight")
        added.weight, added.weight_scale = matrix[first:], scales[first:]
    else:
        added.weight, added.weight_scale = weights.int8("embeddings.token_type_embeddings.weight")
        encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first:]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        attention = layer.self_attention
        if is_mpnet:
            attention.relative_attention_bias = weights["encoder.relative_attention_bias.weight"]
            attention.relative_attention_max_distance = np.int32(_MPNET_FARTHEST)
        linear(attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(attention.linear[1], f"{at}.attention.output.dense")
        norm(attention.layer_norm, f"{at}.attention.output")
        linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output")
    return encoder


def _save_classifier(weights: Weights, target: Path) -> None:
    """Both families score with dense, tanh, dense over the first token, under different names."""
    for hidden, out in (("classifier.dense", "classifier.out_proj"), ("pooler.dense", "classifier")):
        if f"{out}.weight" in weights:
            parts = [weights[f"{name}.{part}"] for name in (hidden, out) for part in ("weight", "bias")]
            np.savez(target / "classifier.npz", *parts)
