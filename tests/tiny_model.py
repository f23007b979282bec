"""A real model for llama.cpp to serve: DistilGPT2, given a chat template and stretched to 8,192 positions.

It writes nonsense. What it tests is the protocol and the count, and its small English vocabulary is
about the costliest there is for Chinese.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

WINDOW = 8192
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _source(*files):
    return Path(snapshot_download("distilbert/distilgpt2", allow_patterns=list(files)))


def tokenizer_folder(folder):
    shutil.copyfile(_source("tokenizer.json") / "tokenizer.json", folder / "tokenizer.json")
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    return folder


def own_count(folder):
    """Count a prompt with no help from the code under test."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()

    def count(messages):
        text = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in messages)
        return len(tokenizer.encode(text + "<|im_start|>assistant\n"))

    return count


def write_gguf(path, layers=1):
    """One layer of the six is enough, and reads a full window in seconds."""
    import gguf
    from safetensors.numpy import load_file

    source = _source("tokenizer.json", "model.safetensors")
    bpe = json.loads((source / "tokenizer.json").read_bytes())["model"]
    tokens = sorted(bpe["vocab"], key=bpe["vocab"].get)
    writer = gguf.GGUFWriter(path, "gpt2")
    for name, value in {
        "context_length": WINDOW,
        "embedding_length": 768,
        "feed_forward_length": 3072,
        "block_count": layers,
        "head_count": 12,
        "layer_norm_eps": 1e-5,
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "gpt-2",
        "token_list": tokens,
        "token_types": [gguf.TokenType.NORMAL] * (len(tokens) - 1) + [gguf.TokenType.CONTROL],
        "token_merges": [merge if isinstance(merge, str) else " ".join(merge) for merge in bpe["merges"]],
        "bos_token_id": len(tokens) - 1,
        "eos_token_id": len(tokens) - 1,
        "chat_template": TEMPLATE,
    }.items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, layers)
    for name, weight in load_file(source / "model.safetensors").items():
        if (target := names.get_name(name, try_suffixes=(".weight", ".bias"))) and weight.ndim < 3:
            if "wpe" in name:
                weight = np.tile(weight, (WINDOW // len(weight), 1))
            writer.add_tensor(target, np.ascontiguousarray(weight.T if ".c_" in name else weight))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
