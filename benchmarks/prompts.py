"""Measures the prompt that `context` builds at its defaults, on requests that need something unasked.

A set that the ranker was fitted to is cross-validated by conversation. PrefEval and the test remarks are held out.
"""

import json
from collections import defaultdict
from statistics import mean
from unittest.mock import patch

from corpus import CASES, arguments, read_request_sets, read_sets, stocked
from fit import FOLDS, REQUEST_SETS, fit
from quality import others
from training import Remembering, examples

from bethink import Memory, Scope
from bethink.evaluate.runs import covers
from bethink.evaluate.sets import Conversation
from bethink.extract.privacy import asks_privacy
from bethink.recall import ranker
from bethink.text.content import spoken
from bethink.text.tokens import count_tokens

WORDING = json.loads((CASES / "wording-test.json").read_bytes())
LANGUAGES = {"en": "English", "zh": "Chinese", "tr": "unlisted languages", "pl": "unlisted languages"}


def prompt(scope: Scope, text: str, at: str | None) -> str:
    return "\n".join(map(spoken, scope.context(text, session="a new one", now=at, trace=False).messages))


def measure(memory: Memory, name: str, number: int, conversation: Conversation, rows: dict[str, list]) -> None:
    """Add whether each prompt covers its request, and its size, to the rows that it counts in."""
    scope, at = memory.user(conversation.id, tenant=name), conversation.questions[0].at
    for question in conversation.questions:
        text = prompt(scope, question.text, question.at)
        titles = [name]
        if name == "remarks-test":
            titles.append(f"{name}, {LANGUAGES.get(question.type, 'other listed languages')}")
        elif name == "locomo" and len(question.evidence) > 1:
            titles.append("locomo, several passages")
        for title in titles:
            rows[title].append((covers(text, question), count_tokens(text)))
    if name in ("remarks-test", "prefeval", "memora"):
        general = WORDING["general"][number % 2 :: 2]
        rows[f"greeting or general question, {name}"] += [
            (True, count_tokens(prompt(scope, text, at))) for text in general
        ]
    if name == "remarks-test":
        last = conversation.messages[-2]["content"]
        texts = [prompt(scope, text, "2027-01-01") for text in WORDING["picking_up"]]
        rows["picking up, months later"] += [(last in text, count_tokens(text)) for text in texts]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peers", help="the Python of an environment with mem0")
    given = parser.parse_args()
    requests = read_request_sets(given.folder)
    fitted = read_sets(given.folder) | {name: requests[name] for name in REQUEST_SETS}
    store, rows = stocked(fitted | requests), defaultdict(list)
    with Memory(store, embedder=Remembering(), settings={"background": False}) as memory:
        for name in ("remarks-test", "prefeval"):
            for number, conversation in enumerate(requests[name]):
                measure(memory, name, number, conversation, rows)
        data = list(examples(memory, fitted, FOLDS))
        for fold in range(FOLDS):
            fits = ranker.fitted() | {"hybrid": fit([example for example in data if example.fold != fold])}
            with patch.object(ranker, "fitted", return_value=fits):
                for name in ("memora", "locomo", "longmemeval", "lifebench-zh"):
                    for number in range(fold, len(fitted[name]), FOLDS):
                        measure(memory, name, number, fitted[name][number], rows)
    print("| | Prompts | Covered | Mean tokens |\n|---|---|---|---|")
    for title, results in sorted(rows.items()):
        covered, tokens = zip(*results, strict=True)
        print(f"| {title} | {len(results)} | {mean(covered):.3f} | {mean(tokens):,.0f} |")
    for name in ("remarks-test", "prefeval", "memora") if given.peers else ():
        questions = {question.id: question for c in requests[name] for question in c.questions}
        run = others("mem0", name, requests[name], given.peers)
        shares = [
            mean(covers(row["contexts"][size], questions[row["question"]]) for row in run) for size in ("1000", "2000")
        ]
        print(f"mem0 on {name}, covered at 1,000 / 2,000 tokens: {shares[0]:.3f} / {shares[1]:.3f}")
    found = sum(asks_privacy(example["text"]) for example in WORDING["private"])
    wrong = sum(map(asks_privacy, WORDING["not_private"]))
    print(f"requests for privacy found: {found} of {len(WORDING['private'])}; look-alikes taken for one: {wrong}")


if __name__ == "__main__":
    main()
