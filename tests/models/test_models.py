import itertools
import json
import math
import random
import shutil

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mock_api import refusal
from safetensors.numpy import load_file
from talk import chatter, ids, user
from tokenizers import Tokenizer, Truncation

from bethink import Endpoint, LocalEmbedder, ModelError
from bethink.demo import story
from bethink.index.postings import K1, B, Postings
from bethink.models import convert, hub, tokenizing
from bethink.models.embedders import DEFAULT_EMBEDDER, checked_vectors, quantised
from bethink.models.rerankers import DEFAULT_RERANKER
from bethink.text import passages, terms

pytestmark = pytest.mark.slow

E5 = "intfloat/e5-small-v2"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
GRANITE = "ibm-granite/granite-embedding-107m-multilingual"


def reference_states(folder, text):
    """An encoder in float32, written out plainly from the checkpoint."""
    w, config = load_file(folder / "model.safetensors"), hub.read_config(folder, "config.json")
    w = {convert._bert_name(name): weight.astype(np.float32) for name, weight in w.items()}
    first = 0 if config["model_type"] == "bert" else 2
    tokens = Tokenizer.from_file(folder / "tokenizer.json").compile().encode(text, padding=None).ids

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    rows = {"word": tokens, "position": range(first, first + len(tokens)), "token_type": [0]}
    bias = 0
    if config["model_type"] == "mpnet":
        del rows["token_type"]
        ahead = np.arange(len(tokens)) - np.arange(len(tokens))[:, None]
        far = 8 + (np.log(np.maximum(abs(ahead), 8) / 8) / np.log(128 / 8) * 8).astype(int)
        buckets = np.where(abs(ahead) < 8, abs(ahead), np.minimum(far, 15)) + 16 * (ahead > 0)
        bias = w["encoder.relative_attention_bias.weight"][buckets].transpose(2, 0, 1)
    x = norm(sum(w[f"embeddings.{kind}_embeddings.weight"][list(at)] for kind, at in rows.items()), "embeddings")
    for at in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        shape = (len(tokens), config["num_attention_heads"], -1)
        q, k, v = (dense(x, f"{at}.attention.self.{part}").reshape(shape) for part in ("query", "key", "value"))
        attention = np.exp(np.einsum("ihd,jhd->hij", q, k) / math.sqrt(q.shape[-1]) + bias)
        mixed = np.einsum("hij,jhd->ihd", attention / attention.sum(-1, keepdims=True), v).reshape(x.shape)
        x = norm(x + dense(mixed, f"{at}.attention.output.dense"), f"{at}.attention.output")
        inner = dense(x, f"{at}.intermediate.dense")
        inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(x + dense(inner, f"{at}.output.dense"), f"{at}.output")
    return x


def cosine(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize(("model", "pooling"), [(MINILM, "mean"), (GRANITE, "first token"), (MPNET, "mean")])
def test_int8_vectors_agree_with_the_float_model(model, pooling):
    texts = ["我下周二要去杭州看牙医", "The kettle broke again this morning, so I made coffee in a saucepan."]
    stored = quantised(checked_vectors(LocalEmbedder(model).embed(texts), 2))
    for text, vector in zip(texts, stored, strict=True):
        states = reference_states(hub.fetch(model, convert.FILES), text)
        assert cosine(vector, states.mean(0) if pooling == "mean" else states[0]) > 0.99


@pytest.mark.parametrize("model", [MINILM, GRANITE, DEFAULT_RERANKER])
def test_sentencepiece_gives_the_ids_that_tokenizers_does(tmp_path, model):
    source = hub.fetch(model, convert.FILES)
    tokenizing.copy_tokenizer(source, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == [tokenizing.PIECES]
    ours, theirs = tokenizing.tokenizer_in(tmp_path, 63), Tokenizer.from_file(source / "tokenizer.json").compile()
    parts = ["我们", "臺灣", "𠮷", "Hello", "naïve", "e\u0301", "１２", "Ａｂ", "ORD-77", "🧑‍🚀", "❤️", "1️⃣", "🇳🇿"]
    parts += "，…  \r\n\t\u3000\u200b"
    chance = random.Random(0)
    texts = ["".join(chance.choices(parts, k=chance.randrange(40))) for _ in range(1000)]
    texts += [turn["user"] for language in ("en", "zh") for turn in story(language)["turns"]]
    if model == GRANITE:  # only its general file makes a token of a space at the end
        texts = [text + " x" for text in texts]
    for item in [*texts, *itertools.pairwise(texts)]:
        expected = theirs.encode(item, padding=None, truncation=Truncation(max_length=63))
        assert ours(item)[:2] == (expected.ids, expected.type_ids), item


@pytest.mark.slow
def test_token_states_come_with_the_same_vectors_and_their_characters():
    embedder, texts = LocalEmbedder(GRANITE), ["我住在 Leeds", "ok"]
    vectors, states = embedder.embed_with_states(texts)
    assert np.array_equal(vectors, embedder.embed(texts))
    for text, found in zip(texts, states, strict=True):
        assert len(found.offsets()) == len(found.states)
        assert "".join(text[start:end] for start, end in found.offsets()) == text


@pytest.mark.parametrize("change", ["vocabulary", "normalising"])
def test_a_changed_tokenizer_is_not_replaced_by_its_stale_pieces(tmp_path, change):
    source = hub.fetch(DEFAULT_EMBEDDER, convert.FILES)
    general = json.loads((source / tokenizing.GENERAL).read_bytes())
    if change == "vocabulary":
        general["model"]["vocab"][9000][0] = "▁bethink"
    else:
        general["normalizer"] = {"type": "Lowercase"}
    (tmp_path / tokenizing.GENERAL).write_text(json.dumps(general))
    shutil.copy(source / tokenizing.PIECES, tmp_path)
    (target := tmp_path / "converted").mkdir()
    tokenizing.copy_tokenizer(tmp_path, target)
    assert [file.name for file in target.iterdir()] == [tokenizing.GENERAL]


def test_a_model_by_name_gets_its_prefixes_and_a_folder_its_pooling(tmp_path):
    source = hub.fetch(E5, convert.FILES)
    for query, prefix in ((True, "query: "), (False, "passage: ")):
        (vector,) = LocalEmbedder(E5).embed(["tides"], query=query)
        expected, bare = (reference_states(source, text).mean(0) for text in (prefix + "tides", "tides"))
        assert cosine(vector, expected) > max(0.995, cosine(vector, bare))
    folder = shutil.copytree(source, tmp_path / "mine")
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "find: "}}))
    (vector,) = LocalEmbedder(folder, cache_dir=tmp_path).embed(["tides"], query=True)
    states = reference_states(source, "find: tides")
    assert cosine(vector, states[0]) > max(0.99, cosine(vector, states.mean(0)))


def test_without_its_model_recall_works_and_says_that_it_is_degraded(opened, file, tmp_path):
    (tmp_path / "empty").mkdir()
    memory = opened(file, embedder=tmp_path / "empty", settings={"cache_dir": tmp_path, "job_attempts": 1})
    scope = memory.user("mei")
    scope.add(user("my quince tree", id="a"))
    assert memory.flush().failed == 1
    found, context = scope.recall("quince"), scope.context("How is my quince?", session="b")
    assert ids(found) == ids(context.report) == ["a"]
    assert "has no config.json" in found.degraded
    assert context.report.degraded == found.degraded


def test_a_tokenizer_that_cannot_be_had_is_an_error(opened, file, tmp_path):
    with pytest.raises(ModelError, match="tokenizer"):
        opened(file, tokenizer=tmp_path)


@pytest.fixture
def bridges(opened, file):
    def stocked(**options):
        scope = opened(file, embedder=None, **options).user("mei")
        scope.add(user("The bridge is a bridge with a long name", id="wordy"), session="1")
        scope.add(user("That bridge measures 412 metres from end to end", id="answer"), session="2")
        return scope

    return stocked


def test_the_local_cross_encoder_favours_the_answer(bridges):
    found = bridges().recall("What is the length of the bridge?", rerank=True)
    assert (ids(found)[0], found.degraded) == ("answer", None)
    assert found.hits[0].signals["reranker"] > 0


def test_a_rerank_endpoint_is_blended_in_and_its_failure_only_degrades(bridges, api):
    scope = bridges(reranker=Endpoint("ranker", api.url))
    for word, favoured in (("metres", "answer"), ("name", "wordy")):
        api.answer = lambda request, word=word: (
            200,
            {
                "results": [
                    {"index": i, "relevance_score": 0.9 * (word in d)} for i, d in enumerate(request["documents"])
                ]
            },
        )
        assert ids(scope.recall("bridge", rerank=True))[0] == favoured
    assert api.requests[0]["path"] == "/v1/rerank"
    api.answer = lambda request: refusal(500, "broken")
    assert "not reranked" in scope.recall("bridge", rerank=True).degraded


def test_bm25_agrees_with_another_implementation_however_the_index_grew():
    streams = [terms.stream(chatter(number, 3 + number % 20)) for number in range(300)]
    postings = Postings()
    for start, end in zip([0, 200, *range(201, 300)], [200, *range(201, 301)], strict=True):
        postings.extend(np.concatenate(streams[start:end]), np.array([len(s) for s in streams[start:end]]))
    query = terms.stream("walnut glacier lemon")[:-1]
    matches = postings.lookup(np.array(query, np.uint32))
    other = bm25s.BM25(k1=K1, b=B, method="lucene")
    other.index([list(map(str, stream)) for stream in streams], show_progress=False)
    assert postings.bm25(matches, postings.idf(matches.frequency)) == pytest.approx(
        other.get_scores(list(map(str, query))), rel=1e-4
    )


@given(st.lists(st.sampled_from(["word ", "句子", "。", ". ", "\n", "\n\n", "x" * 700, "🦊", ","]), max_size=400))
def test_passages_cover_their_text_and_stay_small(pieces):
    text = "start" + "".join(pieces)
    parts = [text[start:end] for start, end in passages.split(text)]
    assert "".join(parts) == text
    assert all(0 < len(part.encode()) <= passages.WHOLE for part in parts)
