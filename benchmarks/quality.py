"""Measures coverage against budget for bethink and mem0, and draws the chart."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
from corpus import CACHE, PUBLIC, arguments, read_sets, stocked, trial
from systems import ENGLISH, MULTILINGUAL

from bethink import Memory
from bethink.evaluate import runs
from bethink.evaluate.sets import Conversation
from bethink.text.tokens import count_tokens

CHART = Path(__file__).parent.parent / "docs" / "coverage.svg"
TITLES = {"locomo": "LoCoMo", "longmemeval": "LongMemEval", "lifebench-zh": "LifeBench (Chinese)"}
COLOURS = {"bethink": "#0b6bcb", "bethink, keywords only": "#8a8a8a", "mem0": "#d9730d"}


def packed(ranked: list[dict], budget: int) -> str:
    """The others have no budget, so they get bethink's layout, filled with whole messages in their own order."""
    days: dict[str, list[dict]] = {}
    for message in ranked:
        day = message["at"][:10]
        if (cost := message["tokens"] + 7 * (day not in days)) <= budget:
            budget -= cost
            days.setdefault(day, []).append(message)
    return "\n".join(line for day in sorted(days) for line in (day, *(message["line"] for message in days[day])))


def others(system: str, name: str, conversations: list[Conversation], peers: str | None) -> list[runs.Answer]:
    # mem0 takes half an hour to index the sets, and ranks the same way each time.
    kept = CACHE / f"{system} {name} {len(conversations)}.json"
    if not kept.exists():
        model = MULTILINGUAL if name.endswith(("zh", "test")) else ENGLISH
        kept.write_text(json.dumps(trial(system, "rank", model, conversations, peers)))
    rankings = json.loads(kept.read_bytes())
    run = []
    for conversation, ranking in zip(conversations, rankings, strict=True):
        lines = {m["id"]: (m["at"], f"{m.get('name', m['role'])}: {m['content']}") for m in conversation.messages}
        known = {id: {"at": at, "line": line, "tokens": count_tokens(line) + 1} for id, (at, line) in lines.items()}
        for question, ids in ranking.items():
            contexts = {str(budget): packed([known[id] for id in ids], budget) for budget in runs.BUDGETS}
            run.append({"question": question, "contexts": contexts, "ranked": ids[:10]})
    return run


def ours(memory: Memory, name: str, conversations: list[Conversation], rerank: bool = False) -> list[runs.Answer]:
    budgets = (500, 2000) if rerank else runs.BUDGETS
    return [
        runs.answer(memory.user(conversation.id, tenant=name), question, budgets, rerank=rerank)
        for conversation in conversations
        for question in conversation.questions
    ]


def draw(figures: dict[str, dict[str, dict[str, float]]]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "coverage", "font.family": "sans-serif"})
    figure, panels = plt.subplots(1, len(PUBLIC), figsize=(10, 3.2), sharey=True, layout="constrained")
    for panel, name in zip(panels, PUBLIC, strict=True):
        for system, colour in COLOURS.items():
            covered = [figures[system][name][f"covered@{budget}"] for budget in runs.BUDGETS]
            panel.plot(
                runs.BUDGETS,
                covered,
                "o-",
                color=colour,
                label=system,
                linewidth=3 if system == "bethink" else 1.4,
                markersize=4,
            )
        panel.set(title=TITLES[name], xscale="log", ylim=(0, 1), xlabel="Tokens recalled")
        panel.set_xticks(runs.BUDGETS, [f"{budget:,}" for budget in runs.BUDGETS])
        panel.minorticks_off()
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Questions with all of their evidence")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(CHART, metadata={"Date": None})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peers", help="the Python of an environment with mem0")
    parser.add_argument("--rerank", action="store_true", help="also run the cross-encoder")
    parser.add_argument("--limit", type=int, help="use only the first few conversations of each set")
    given = parser.parse_args()
    sets = read_sets(given.folder)
    store, figures = stocked(sets), {}
    chosen = {name: sets[name][: given.limit] for name in PUBLIC}
    print(f"| Covered at 500 / 2,000, recall@10 | {' | '.join(TITLES.values())} |\n{'|---' * 4}|")
    with Memory(store) as memory, Memory(store, embedder=None) as plain:
        systems = {"bethink": lambda *a: ours(memory, *a), "bethink, keywords only": lambda *a: ours(plain, *a)}
        if given.rerank:
            systems["bethink, reranked"] = lambda *a: ours(memory, *a, rerank=True)
        if given.peers:
            systems["mem0"] = lambda *a: others("mem0", *a, given.peers)
        for system, run in systems.items():
            figures[system] = {
                name: runs.score([q for c in conversations for q in c.questions], run(name, conversations))
                for name, conversations in chosen.items()
            }
            cells = [
                f"{f['covered@500']:.3f} / {f['covered@2000']:.3f}, {f['recall@10']:.3f}"
                for f in figures[system].values()
            ]
            print(f"| {system} | {' | '.join(cells)} |", flush=True)
    if given.peers and not given.limit:
        draw(figures)


if __name__ == "__main__":
    main()
