"""A real chat model, SmolLM2-135M-Instruct, and llama.cpp's server for it.

It is too small to answer well. What it tests is the protocol and the count, and its small English
vocabulary is among the costliest there are for Chinese.
"""

import contextlib
import json
import socket
import subprocess
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 8192
_DEFAULT_SYSTEM = {"role": "system", "content": "You are a helpful AI assistant named SmolLM, trained by Hugging Face"}


def model_folder(*files):
    """The folder of the model's tokenizer and chat template, with any other `files`."""
    return Path(snapshot_download(MODEL, allow_patterns=["tokenizer.json", "tokenizer_config.json", *files]))


def own_count(folder):
    """Count a prompt with no help from the code under test."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()

    def count(messages):
        messages = messages if messages[0]["role"] == "system" else [_DEFAULT_SYSTEM, *messages]
        text = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in messages)
        return len(tokenizer.encode(text + "<|im_start|>assistant\n"))

    return count


def write_gguf(path):
    import gguf
    import ml_dtypes
    from safetensors import deserialize

    folder = model_folder("config.json", "model.safetensors")
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    for name, value in _metadata(folder, config).items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size, int8 = config["hidden_size"] // config["num_attention_heads"], gguf.GGMLQuantizationType.Q8_0
    for name, stored in deserialize((folder / "model.safetensors").read_bytes()):
        weight = np.frombuffer(stored["data"], ml_dtypes.bfloat16).reshape(stored["shape"]).astype(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The checkpoint rotates each head's first half against its second; llama.cpp rotates neighbours.
            weight = weight[np.arange(len(weight)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()]
        target = names.get_name(name, try_suffixes=(".weight",))
        if weight.ndim == 1:
            writer.add_tensor(target, weight)
        else:
            writer.add_tensor(target, gguf.quantize(weight, int8), raw_dtype=int8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _metadata(folder, config):
    from gguf import TokenType

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    bpe, control = tokenizer["model"], {token["id"] for token in tokenizer["added_tokens"]}
    return {
        "context_length": WINDOW,
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "block_count": config["num_hidden_layers"],
        "head_count": config["num_attention_heads"],
        "head_count_kv": config["num_key_value_heads"],
        "layer_norm_rms_eps": config["rms_norm_eps"],
        "rope_freq_base": config["rope_theta"],
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": sorted(bpe["vocab"], key=bpe["vocab"].get),
        "token_types": [TokenType.CONTROL if i in control else TokenType.NORMAL for i in range(len(bpe["vocab"]))],
        "token_merges": [merge if isinstance(merge, str) else " ".join(merge) for merge in bpe["merges"]],
        "bos_token_id": config["bos_token_id"],
        "eos_token_id": config["eos_token_id"],
        "add_bos_token": False,
        "chat_template": json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"],
    }


@dataclass(frozen=True)
class Llama:
    root: str
    window: int

    @property
    def url(self):
        return f"{self.root}/v1"

    def count(self, messages):
        """The server's own count of a prompt, without the time that reading it would take."""
        prompt = self._post("apply-template", messages=messages)["prompt"]
        return len(self._post("tokenize", content=prompt, add_special=True)["tokens"])

    def is_ready(self):
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{self.root}/health", timeout=5):
            return True
        return False

    def _post(self, route, **body):
        with urllib.request.urlopen(f"{self.root}/{route}", json.dumps(body).encode(), timeout=60) as reply:
            return json.load(reply)


@contextlib.contextmanager
def serving(program, model, window):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    llama, log = Llama(f"http://127.0.0.1:{port}", window), model.with_name(f"{port}.log")
    # A model this small may never stop, and its threads spin when they have to share cores.
    options = f"-c {window} -np 1 --n-predict 256 --temp 0 --threads 1 --host 127.0.0.1 --port {port}".split()
    with log.open("wb") as out, subprocess.Popen([program, "-m", model, *options], stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + 120
            while not llama.is_ready():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
                time.sleep(0.1)
            yield llama
        finally:
            server.kill()
