import numpy as np
import pytest

from bethink import LocalEmbedder, ModelError
from bethink.models.classifiers import KINDS, classifiers_for, predicting
from bethink.models.classifiers.examples import PRIVACY, REQUESTS, SENTENCES
from bethink.models.embedders import checked_vectors, quantised
from bethink.testing import HashEmbedder

SHIPPED = [
    "ibm-granite/granite-embedding-107m-multilingual",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
LASTING = {
    "Walnuts make my throat swell shut.": "constraint",
    "i can't manage stairs since the accident": "constraint",
    "我有痛风，海鲜啤酒都不能碰": "constraint",
    "From now on, skip the pleasantries when you answer me.": "instruction",
    "以后回答我都先给结论": "instruction",
    "I've always hated musicals.": "preference",
    "我最喜欢喝的是茉莉花茶": "preference",
    "I teach geography at a secondary school in Dundee.": "circumstance",
    "我在宁波的一家船厂当焊工": "circumstance",
    "we settled on tabs and snake_case for the whole repo": "decision",
    "In my novel the lighthouse keeper is secretly the queen's brother.": "canon",
    "paid 63 for the boiler part today": "record",
}
PASSING = [
    "How far away is Neptune?",
    "make the second verse shorter",
    "hah, well, there you go",
    "Are walnuts good for you?",
    "I wonder why the sky goes green before some storms, it seems such an odd colour for it to choose.",
    "Could you translate this notice into Dutch and then check that the dates in it are written correctly?",
    "ugh, dropped my spoon",
    "Thanks, you have been a great help.",
    "痛风是怎么引起的",
    "把这段改得正式一点",
    "好嘞，多谢啦",
    "今天的云长得好像一只兔子",
]
ASKED = {
    "morning, how's it going": "greeting",
    "嗨，晚上好呀": "greeting",
    "Why do owls turn their heads so far?": "general",
    "火山是怎么形成的": "general",
    "Plan three dinners for me for next week.": "task",
    "帮我安排一下周六的行程": "task",
    "What did I say my landlord was called?": "recall",
    "我上次说的那家理发店叫什么": "recall",
    "List all the films I've told you I watched.": "gather",
    "我这个月一共跑了几次步": "gather",
    "ok let's carry on from where we stopped": "resume",
    "咱们接着昨天的继续吧": "resume",
}
PRIVATE = ["Please do not store what I am telling you.", "pls don't remember any of this bit", "这些话请你不要记住"]


class Renamed:
    """A real embedder, under a name for which no weights ship."""

    name = "mine"

    def __init__(self):
        self._embedder = LocalEmbedder(SHIPPED[0])
        self.embedded = 0

    def embed(self, texts, *, query=False):
        self.embedded += len(texts)
        return self._embedder.embed(texts, query=query)


def stored_vectors(embedder, texts, *, query=False):
    return embedder and quantised(checked_vectors(embedder.embed(texts, query=query), len(texts)))


def judged(classifiers, embedder, texts):
    return classifiers.sentences.predict(texts, stored_vectors(embedder, texts))


def share_right(classifiers, embedder):
    right = [found.probability >= 0.5 for found in judged(classifiers, embedder, list(LASTING))]
    return np.mean(right + [found.probability < 0.5 for found in judged(classifiers, embedder, PASSING)])


def test_the_wording_here_is_not_among_the_examples():
    known = {example.text.lower() for task in (SENTENCES, REQUESTS, PRIVACY) for example in task.examples()}
    assert not known & {text.lower() for text in [*LASTING, *PASSING, *ASKED, *PRIVATE]}


@pytest.mark.parametrize(("model", "floor"), [(SHIPPED[0], 0.8), (SHIPPED[1], 0.8), (None, 0.65)])
def test_shipped_weights_are_current_and_judge_new_wording(tmp_path, model, floor):
    embedder = model and LocalEmbedder(model)
    classifiers = classifiers_for(embedder, tmp_path)
    assert classifiers.fitted, "the examples have changed: run benchmarks/classifiers.py"
    assert classifiers.sentences.uses_vectors == classifiers.requests.uses_vectors == bool(model)
    assert share_right(classifiers, embedder) >= floor + 0.1
    kinds = [found.kind for found in judged(classifiers, embedder, list(LASTING))]
    assert np.mean(np.array(kinds) == list(LASTING.values())) >= floor
    requests = classifiers.requests.predict(list(ASKED), stored_vectors(embedder, list(ASKED), query=True))
    assert np.mean(np.array([found.intent for found in requests]) == list(ASKED.values())) >= floor


def test_a_danger_outweighs_a_taste_and_a_taste_a_passing_remark(tmp_path):
    embedder = LocalEmbedder(SHIPPED[0])
    texts = ["I'm severely allergic to walnuts.", "I quite like green pens.", "hah, well, there you go"]
    danger, taste, remark = judged(classifiers_for(embedder, tmp_path), embedder, texts)
    assert 3 >= danger.weight > taste.weight > remark.weight >= 0
    assert tuple(danger.kinds) == KINDS
    assert sum(danger.kinds.values()) == pytest.approx(danger.probability, abs=1e-5)


def test_odd_input_is_judged_and_wrong_vectors_are_refused(tmp_path):
    classifiers = classifiers_for(LocalEmbedder(SHIPPED[0]), tmp_path)
    odd = ["", " ", ".", "\ud83d keep", "\0", "🙂", "save" * 50_000]
    assert all(0 <= found.probability <= 1 for found in classifiers.sentences.predict(odd))
    assert not any(map(classifiers.privacy.is_private, odd))
    assert classifiers.sentences.predict([], []) == classifiers.requests.predict([], []) == []
    with pytest.raises(ModelError, match="length 384, and got 3"):
        classifiers.sentences.predict(["hello"], [[1, 2, 3]])


def test_another_embedder_is_fitted_once_and_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(predicting, "_MOST_EXAMPLES", 1200)
    embedder = Renamed()
    classifiers, waiting = classifiers_for(embedder, tmp_path), classifiers_for(embedder, tmp_path)
    lexical = classifiers_for(None, tmp_path).sentences.predict(PASSING)
    assert not classifiers.fitted
    assert judged(waiting, embedder, PASSING) == lexical
    embedder.embedded = 0
    classifiers.fit()
    waiting.fit()
    assert 2 * 1200 < embedder.embedded < 4 * 1200  # some sentences come with a request
    assert waiting.sentences.uses_vectors and waiting.requests.uses_vectors
    assert judged(waiting, embedder, PASSING) == judged(classifiers, embedder, PASSING) != lexical
    assert share_right(waiting, embedder) >= 0.85
    for file in (tmp_path / "classifiers").iterdir():
        file.write_bytes(file.read_bytes()[:1000])
    damaged = classifiers_for(embedder, tmp_path)
    assert not damaged.fitted
    assert judged(damaged, embedder, PASSING) == lexical


def test_vectors_that_add_nothing_are_not_used(tmp_path):
    embedder = HashEmbedder()
    classifiers_for(embedder, tmp_path).fit()
    classifiers = classifiers_for(embedder, tmp_path)
    assert classifiers.fitted
    assert not classifiers.sentences.uses_vectors and not classifiers.requests.uses_vectors
    assert judged(classifiers, embedder, PASSING) == classifiers_for(None, tmp_path).sentences.predict(PASSING)


@pytest.mark.parametrize("request_", PRIVATE)
def test_a_request_for_privacy_is_found_however_long_the_message(tmp_path, request_):
    privacy = classifiers_for(None, tmp_path).privacy
    filler = "\n".join([*LASTING, *PASSING] * 20)
    assert privacy.is_private(request_)
    assert privacy.is_private(f"{filler}\n{request_}\n{filler}")
    assert not privacy.is_private(filler)


@pytest.mark.parametrize(
    "text",
    [
        "I don't remember the name of that bakery.",
        "Don't forget that my train is at six.",
        "Please remember this address.",
        "Don't store potatoes next to onions.",
        "我记不住他的生日",
        "别忘了我不吃辣",
        "写日记不仅能记录生活，还能整理思路",
    ],
)
def test_other_talk_of_remembering_is_not_private(tmp_path, text):
    assert not classifiers_for(None, tmp_path).privacy.is_private(text)
