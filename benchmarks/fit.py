"""Refits the ranker's weights, and reports how a fit does on data that it has not seen."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from corpus import arguments, read_request_sets, read_sets, stocked
from scipy.optimize import minimize
from training import Example, Refusing, Remembering, examples

import bethink.recall
from bethink import Memory, Settings
from bethink.evaluate.runs import covers
from bethink.recall import ranker, relatedness
from bethink.recall.features import second_signals
from bethink.recall.ranker import Fit, Linear
from bethink.recall.results import Budget, RankedPassages
from bethink.text.tokens import count_tokens

FOLDS = 4
SET_WEIGHTS = {"locomo": 1.0, "longmemeval": 0.7, "lifebench-zh": 0.8, "everyday": 0.6, "stories": 0.4}
REQUEST_SETS = ("remarks-fit", "memora")
# How much each set counts for the sentences' model, which is there for requests and lists above all.
SENTENCE_SET_WEIGHTS = {"remarks-fit": 3.0, "memora": 2.0, "locomo": 0.5, "longmemeval": 0.7, "lifebench-zh": 0.3}
# Shutting out a real question costs far more than a few idle tokens.
KIND_WEIGHTS = {
    "asked": 3.3,
    "small asked": 3.0,
    "unrelated": 1.0,
    "small unrelated": 0.4,
    "stranger's": 0.1,
    "request": 2.0,
}
PENALTY, BARE = 7e-4, 0.1
DEFAULTS = Settings()


def solve(names: Sequence[str], loss, penalty: float) -> Linear:
    def penalised(weights):
        value, gradient = loss(weights)
        return value + penalty * weights @ weights, gradient + 2 * penalty * weights

    found = minimize(penalised, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return Linear(dict(zip(names, found.x.round(2).tolist(), strict=True)))


def listwise(data: list[Example], signals: list[dict], without: Sequence[str]) -> Linear:
    """Maximise the chance that each need's passages beat the candidates that meet no need."""
    names = [name for name in signals[0] if not name.startswith(tuple(without))]
    features = np.concatenate([np.array([row[name] for name in names], np.float32).T for row in signals])
    starts = np.cumsum([0, *(len(example.pool.rows) for example in data)])[:-1]
    question = np.repeat(np.arange(len(data)), [len(example.pool.rows) for example in data])
    wrong = ~np.concatenate([np.any(example.needs, axis=0) for example in data])
    sizes = Counter(example.set for example in data)
    needs = [(at, np.flatnonzero(need)) for at, example in enumerate(data) for need in example.needs if need.any()]
    asker = np.array([at for at, _ in needs])
    right = np.concatenate([starts[at] + rows for at, rows in needs])
    need_of = np.repeat(np.arange(len(needs)), [len(rows) for _, rows in needs])
    worth = np.array([SET_WEIGHTS[e.set] / sizes[e.set] / len(e.needs) ** 0.5 for e in data])[asker]
    worth /= worth.sum()

    def loss(weights):
        odds = features @ weights.astype(np.float32)
        mass = np.exp(np.maximum(odds - np.maximum.reduceat(odds, starts)[question], -50), dtype=np.float64)
        against, backing = np.add.reduceat(mass * wrong, starts)[asker], np.bincount(need_of, mass[right])
        total = against + backing
        slope = np.bincount(asker, worth / total, len(data))[question] * mass * wrong
        np.add.at(slope, right, -(worth * against / total / backing)[need_of] * mass[right])
        return worth @ np.log(total / backing), slope.astype(np.float32) @ features

    return solve(names, loss, PENALTY)


def logistic(columns: dict[str, np.ndarray], labels: np.ndarray, worth: np.ndarray, penalty: float) -> Linear:
    features, worth = np.array(list(columns.values())).T, worth / worth.sum()

    def loss(weights):
        odds = features @ weights
        return worth @ (np.logaddexp(0, odds) - labels * odds), (worth * (1 / (1 + np.exp(-odds)) - labels)) @ features

    return solve(list(columns), loss, penalty)


def fit(data: list[Example], without: Sequence[str] = ()) -> Fit:
    data = [example for example in data if example.pool]
    # Requests are served by sentences. Fitting the passages to them too costs questions a point.
    asked = [example for example in data if example.kind == "asked" and example.set in SET_WEIGHTS]
    first = listwise(asked, [example.signals for example in asked], without)

    def both(example: Example) -> dict:
        belief = ranker.softmax(first.terms(example.signals).sum(axis=0))
        return example.signals | second_signals(example.pool, belief)

    second = listwise(asked, [both(example) for example in asked], without)
    beliefs = [ranker.softmax(second.terms(both(example)).sum(axis=0)) for example in data]
    clues = [relatedness.clues(e.pool, belief) for e, belief in zip(data, beliefs, strict=True)]
    sizes = Counter((example.set, example.kind) for example in data)
    wanted = np.array([example.kind.endswith("asked") for example in data])
    worth = np.array([KIND_WEIGHTS[e.kind] / sizes[e.set, e.kind] for e in data])
    # Each question also counts without its wording's cues, since people ask about the past without any.
    related = logistic(
        {
            name: np.outer([1, name not in relatedness.WORDING], [row[name] for row in clues]).ravel()
            for name in clues[0]
        },
        np.tile(wanted, 2),
        np.concatenate([worth, worth * BARE]),
        penalty=2e-5,
    )
    rows, labels = [], []
    for example, belief, clue in zip(data, beliefs, clues, strict=True):
        if example.kind in ("asked", "unrelated"):
            rows.append(ranker.calibration_signals(belief, float(related.probability(clue))))
            labels.append(np.any([np.zeros(len(belief), bool), *example.needs], axis=0))
    columns = {name: np.concatenate([row[name] + 0 * row["belief"] for row in rows]) for name in rows[0]}
    labels = np.concatenate(labels)
    calibration = logistic(columns, labels, np.ones(len(labels)), penalty=1e-7)
    return Fit(first, second, related, calibration, fit_sentences(data))


def fit_sentences(data: list[Example]) -> Linear:
    """Fit the chance that a sentence is needed. Each example's many unneeded ones are stood for by a sample."""
    data = [
        e for e in data if e.set in SENTENCE_SET_WEIGHTS and e.needed_sentences is not None and len(e.sentences.rows)
    ]
    sizes, chance = Counter((example.set, example.kind == "unrelated") for example in data), np.random.default_rng(0)
    rows, labels, worth = [], [], []
    for example in data:
        signals, needed = example.sentences.signals(), example.needed_sentences
        promise = (
            signals["profile matters"] / 2
            + signals.get("meaning", 0)
            + signals.get("meaning of what is needed", 0)
            + 3 * signals["keywords"]
        )
        sampled = np.where(needed | (np.argsort(np.argsort(-promise)) < 40), 1, min(40 / len(needed), 1))
        kept = chance.random(len(needed)) < sampled
        rows.append({name: values[kept] for name, values in signals.items()})
        labels.append(needed[kept])
        is_unrelated = example.kind == "unrelated"
        share = SENTENCE_SET_WEIGHTS[example.set] * (0.3 if is_unrelated else 1) / sizes[example.set, is_unrelated]
        worth.append(share / sampled[kept])
    columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    return logistic(columns, np.concatenate(labels), np.concatenate(worth), penalty=1e-5)


def outcome(example: Example, fitted: Fit) -> dict:
    """Rank and pack as `recall` does, with these weights."""
    if not example.pool:
        return {"500": False, "2000": False, "top": 0.0, "open": False, "scores": [], "labels": []}
    ranked = ranker.rank(example.pool, DEFAULTS, dict.fromkeys(("hybrid", "keywords"), fitted))
    result = {"open": ranked.relatedness >= 0.5}
    if example.kind == "asked":
        finding = RankedPassages(ranked, example.reader, whole=False)
        for budget in (500, 2000):
            chosen, text, _ = finding.pack(ranked.worth_showing(), Budget(budget, count_tokens), by_time=True)
            result[str(budget)] = covers(text, example.question)
        best = list(dict.fromkeys(hit.message_id for hit in finding.hits(chosen, ranked.scores())))[:10]
        result["top"] = np.mean([any(passage.id in best for passage in need) for need in example.question.evidence])
        result |= {"scores": ranked.scores(), "labels": np.any(example.needs, axis=0)}
    return result


def held_out(data: list[Example], group, without: Sequence[str] = ()) -> list[tuple[Example, dict]]:
    results = []
    for value in dict.fromkeys(map(group, data)):
        fitted = fit([example for example in data if group(example) != value], without)
        results += [(example, outcome(example, fitted)) for example in data if group(example) == value]
    return results


def row(title: str, results: list[tuple[Example, dict]], kind: str, *measures) -> None:
    cells = []
    for name in SET_WEIGHTS:
        mine = [result for example, result in results if (example.set, example.kind) == (name, kind)]
        cells.append(" / ".join(f"{np.mean([measure(result) for result in mine]):.3f}" for measure in measures))
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def report(mode: str, data: list[Example], ablate: bool) -> None:
    covered = (lambda r: r["500"], lambda r: r["2000"])
    print(f"\n| {mode} | {' | '.join(SET_WEIGHTS)} |\n{'|---' * 6}|")
    crossed = held_out(data, lambda example: example.fold)
    row("Cross-validated: covered at 500 / 2,000", crossed, "asked", *covered)
    row("Cross-validated: recall@10", crossed, "asked", lambda r: r["top"])
    row("Set left out: covered at 500 / 2,000", held_out(data, lambda example: example.set), "asked", *covered)
    for kind in ("unrelated", "small unrelated", "stranger's", "small asked"):
        row(f"Given nothing: {kind}", crossed, kind, lambda r: not r["open"])
    row("Coverage at 2,000 lost to that", crossed, "asked", lambda r: r["2000"] and not r["open"])
    if ablate:
        for group in ("meaning", "conversation", "speaker", "date", "entities", "profile", "form"):
            row(f"Without {group}", held_out(data, lambda example: example.fold, [group]), "asked", *covered)
    scores, labels = (np.concatenate([r[key] for e, r in crossed if e.kind == "asked"]) for key in ("scores", "labels"))
    for low, high in ((0, 0.01), (0.01, 0.1), (0.1, 0.3), (0.3, 0.6), (0.6, 0.8), (0.8, 1)):
        inside = (scores >= low) & (scores < high)
        print(f"scores {low} to {high}: mean {scores[inside].mean():.3f}, evidence {labels[inside].mean():.3f}")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--report", action="store_true", help="also cross-validate")
    parser.add_argument("--ablate", action="store_true", help="and leave out each group of signals")
    given = parser.parse_args()
    requests = read_request_sets(given.folder)
    sets = read_sets(given.folder) | {name: requests[name] for name in REQUEST_SETS}
    store, fits = stocked(sets), {}
    for mode, embedder in (("hybrid", Remembering()), ("keywords", Refusing())):
        with Memory(store, embedder=embedder, settings={"background": False}) as memory:
            data = list(examples(memory, sets, FOLDS))
            fits[mode] = {part: linear.weights for part, linear in fit(data)._asdict().items()}
            if given.report or given.ablate:
                report(mode, data, given.ablate and mode == "hybrid")
    (Path(bethink.recall.__file__).parent / "weights.json").write_text(json.dumps(fits, indent=1) + "\n")


if __name__ == "__main__":
    main()
