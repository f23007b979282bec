"""Fits `knowledge/weights.json`, and then measures what small knowledge bases add to a new user's prompts.

The bases and requests in `cases/knowledge.json` are model-written. Nothing is fitted to its test half.
"""

import argparse
import json
import re
from dataclasses import replace
from pathlib import Path
from pydoc_data.topics import topics
from statistics import mean

import numpy as np
from corpus import CACHE, CASES
from scipy.optimize import minimize
from scipy.special import expit

from bethink import Memory
from bethink.knowledge import relevance
from bethink.knowledge.entries import base_key
from bethink.models.classifiers.examples import INTENTS, REQUESTS
from bethink.recall.results import Budget
from bethink.recall.search import SearchRequest
from bethink.store import messages

BASES = json.loads((CASES / "knowledge.json").read_bytes())
WEIGHTS = Path(relevance.__file__).with_name("weights.json")
COMMON = ["base", "size", "reads as greeting", "reads as general", "reads as recall", "keywords", "keywords share"]
SIGNALS = {
    "hybrid": [*COMMON, "meaning", "meaning, centred", "meaning above the rest"],
    "keywords": [*COMMON, "keywords behind the best"],
}
UNRELATED_FOR_EACH = 10
# In one base, these would answer each other's requests, or be answered by the padding.
ONLY_ALONE = ("商城", "team", "one")
# Python's manual pads a base to some hundreds of passages, so requests that it does bear on are no negatives.
PROGRAMMING = re.compile(
    r"(?i)python|function|pointer|code|program|float|sort|regex|recurs|函数|指针|浮点|代码|算法|递归|排序|线程"
)


def requests_in(name: str) -> list[str]:
    lines = (CASES / name).read_text("utf-8").splitlines()
    return [question["text"] for line in lines for question in json.loads(line)["questions"][:10]]


def in_padded(half: str) -> list[dict]:
    return [base for base in BASES[half] if base["name"] not in ONLY_ALONE]


def stock(memory: Memory) -> None:
    for base in [*BASES["fit"], *BASES["test"]]:
        memory.knowledge_base(base["name"]).add_document(base["text"], id="policy")
    for half in ("fit", "test"):
        padded = memory.knowledge_base(f"padded {half}")
        for base in in_padded(half):
            padded.add_document(base["text"], id=base["name"])
        for name, text in topics.items():
            padded.add_document(text, id=name)
    memory.flush()


def examples(memory: Memory, name: str, text: str, answer: str | None, memo: dict) -> tuple[dict, np.ndarray]:
    """Return the signals of a request's candidates, and which of them hold the answer."""
    services = memory._services

    def read(view):
        request = SearchRequest(view, text, Budget(1500, len))
        _, found = services.recaller.searcher.candidates(view.index, replace(request, memo=memo))
        seqs = view.index.rows.seq[found.rows].tolist()
        with services.database.connection() as connection:
            stored = messages.fetch(connection, view.index.user, seqs if answer else [], view.place.zone)
        return found.signals, np.array([bool(answer) and answer in stored[seq].body["content"] for seq in seqs])

    return services.recaller.views.read(base_key("default", name), None, {}, read)


def fit(memory: Memory) -> dict[str, dict[str, float]]:
    unrelated = [text for texts in json.loads((CASES / "unrelated.json").read_bytes()).values() for text in texts][::2]
    unrelated += [example.text for example in REQUESTS.examples() if INTENTS[example.label] in ("task", "recall")][3::5]
    unrelated = [text for text in [*unrelated, *requests_in("remarks-fit.jsonl")] if not PROGRAMMING.search(text)]
    sets = {base["name"]: base["requests"] for base in BASES["fit"]}
    sets["padded fit"] = [request for base in in_padded("fit") for request in base["requests"]]
    rows, memo = [], {}
    for name, related in sets.items():
        rows += [(*examples(memory, name, text, answer, memo), 1.0) for text, answer in related]
        share = UNRELATED_FOR_EACH * len(related) / len(unrelated)
        rows += [(*examples(memory, name, text, None, memo), share) for text in unrelated]
    labels = np.concatenate([needed for _, needed, _ in rows])
    weights = np.concatenate([np.full(len(needed), weight) for _, needed, weight in rows])
    fits = {}
    for model, names in SIGNALS.items():
        signals = np.array([np.concatenate([found[name] for found, _, _ in rows]) for name in names], np.float64).T
        counted = weights * (model == "hybrid" or signals[:, names.index("keywords")] > 0)
        fits[model] = dict(zip(names, logistic(signals, labels, counted).round(3).tolist(), strict=True))
    return fits


def logistic(signals: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds, penalised = signals @ values, np.r_[0, values[1:]]
        total = weights @ (np.logaddexp(0, odds) - labels * odds) + penalised @ penalised / 4
        return total, signals.T @ (weights * (expit(odds) - labels)) + penalised / 2

    return minimize(loss, np.zeros(signals.shape[1]), jac=True).x


def measure(memory: Memory, half: str) -> None:
    general = json.loads((CASES / "wording-test.json").read_bytes())["general"]
    others = {"greeting or general question": general[::2], "another request": requests_in("remarks-test.jsonl")[::2]}

    def prompt(name: str, text: str) -> tuple[str, int]:
        context = memory.user("new", knowledge=[name]).context(text, trace=False)
        return context.messages[-1]["content"], context.report.sections["memory"]

    for title, names in (("alone", [base["name"] for base in BASES[half]]), ("padded", [f"padded {half}"])):
        results = {"same language": [], "another language": []}
        for base in BASES[half] if title == "alone" else in_padded(half):
            for text, answer in base["requests"]:
                shown, tokens = prompt(base["name"] if title == "alone" else names[0], text)
                is_same = text.isascii() == answer.replace("€", "").isascii() or answer == "160Wh"
                results["same language" if is_same else "another language"].append((answer in shown, tokens))
        for kind, texts in others.items():
            sizes = [prompt(name, text)[1] for name in names for text in texts]
            results[kind] = [(size > 0, size) for size in sizes]
        for kind, found in results.items():
            held, tokens = zip(*found, strict=True)
            print(f"| {title}, {kind} | {len(found)} | {mean(held):.2f} | {mean(tokens):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="write the weights, and measure on the half that they fit")
    given = parser.parse_args()
    with Memory(CACHE / "knowledge.db", settings={"background": False}) as memory:
        stock(memory)
        if given.fit:
            WEIGHTS.write_text(json.dumps(fit(memory), indent=1) + "\n", "utf-8")
        print(
            "| Base and request | Prompts | Has the answer, or else any line | Mean tokens added |\n|---|---|---|---|"
        )
        measure(memory, "fit" if given.fit else "test")


if __name__ == "__main__":
    main()
