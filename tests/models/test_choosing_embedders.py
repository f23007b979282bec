"""An embedder that someone names loads as its makers meant, or is refused before its weights are fetched."""

import json
import shutil

import numpy as np
import pytest
from mock_api import embeddings, refusal

from bethink import Endpoint, ItemWrite, LocalEmbedder, ModelError
from bethink.models import convert, hub, tokenizing
from bethink.models.embedders import RemoteEmbedder
from bethink.serve.batching import SharedRemote
from bethink.testing import HashEmbedder

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
BERT = {"model_type": "bert", "hidden_act": "gelu", "max_position_embeddings": 512}


@pytest.mark.parametrize(
    ("config", "files", "cause"),
    [
        (BERT | {"model_type": "qwen3"}, {"model.safetensors", "tokenizer.json"}, "is a qwen3 model"),
        (BERT | {"position_embedding_type": "alibi"}, {"model.safetensors", "tokenizer.json"}, "alibi positions"),
        (BERT, {"pytorch_model.bin", "tokenizer.json"}, "no model.safetensors"),
        (BERT, {"model.safetensors"}, "no tokenizer.json"),
    ],
)
def test_a_model_that_cannot_run_is_refused_by_its_small_files(tmp_path, monkeypatch, config, files, cause):
    (tmp_path / "config.json").write_text(json.dumps(config))
    fetched = []
    monkeypatch.setattr(hub, "fetch", lambda model, names, **options: fetched.extend(names) or tmp_path)
    monkeypatch.setattr(hub, "files_of", lambda model: files)
    with pytest.raises(ModelError, match=f"{cause}.*Endpoint"):
        LocalEmbedder("acme/large", cache_dir=tmp_path).embed(["hello"])
    assert "config.json" in fetched and not {"model.safetensors", "tokenizer.json"} & set(fetched)


@pytest.mark.slow
def test_a_bare_vocabulary_gives_the_ids_of_the_whole_tokenizer(tmp_path):
    source = hub.fetch(SMALL, convert.FILES)
    assert {"model.safetensors", tokenizing.WORDS} <= hub.files_of(SMALL)
    shutil.copy(source / tokenizing.WORDS, tmp_path)
    (target := tmp_path / "converted").mkdir()
    tokenizing.copy_tokenizer(tmp_path, target)
    ours, theirs = tokenizing.tokenizer_in(target, 12), tokenizing.tokenizer_in(source, 12)
    for item in ["Naïve ORD-77 我住在北京", "unbelievably " * 20, ("Where?", "In Leeds.")]:
        assert ours(item)[:2] == theirs(item)[:2]


@pytest.mark.slow
def test_a_model_that_was_trained_on_lower_case_gets_it(tmp_path):
    folder = shutil.copytree(hub.fetch(SMALL, convert.FILES), tmp_path / "mine")
    general = json.loads((folder / tokenizing.GENERAL).read_bytes())
    general["normalizer"]["lowercase"] = False
    (folder / tokenizing.GENERAL).write_text(json.dumps(general))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"do_lower_case": True}))
    upper, lower = LocalEmbedder(folder, cache_dir=tmp_path).embed(["Leeds Harbour", "leeds harbour"])
    assert np.allclose(upper, lower)


@pytest.mark.parametrize("kind", [RemoteEmbedder, SharedRemote])
@pytest.mark.parametrize(
    ("model", "query", "passage"),
    [
        ("intfloat/multilingual-e5-large", "query: tea", "passage: tea"),
        ("nomic-embed-text:latest", "search_query: tea", "search_document: tea"),
        ("snowflake-arctic-embed2", "query: tea", "tea"),
    ],
)
def test_a_model_behind_an_endpoint_gets_its_prefixes(api, kind, model, query, passage):
    api.answer = lambda request: embeddings(HashEmbedder().embed(request["input"]))
    embedder = kind(Endpoint(model, api.url))
    embedder.embed(["tea"], query=True)
    embedder.embed(["tea"])
    assert [request["input"] for request in api.requests] == [[query], [passage]]
    assert (embedder.name == f"{model} at {api.url.removeprefix('http://')}") == (passage == "tea")


def test_items_are_put_where_an_endpoint_takes_only_ten_texts(opened, file, api):
    def answer(request):
        texts = request["input"]
        return refusal(400, "batch size is invalid") if len(texts) > 10 else embeddings(HashEmbedder().embed(texts))

    api.answer = answer
    items = opened(file, embedder=Endpoint("text-embedding-v4", api.url)).items(user_at=0)
    for batch in "ab":
        items.write([ItemWrite(("mei",), f"{batch}{n}", {"text": f"note {n}"}) for n in range(11)])
    assert [len(request["input"]) for request in api.requests] == [11, 10, 1, 10, 1]
