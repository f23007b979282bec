"""An evaluation as one HTML page, which loads nothing and runs nothing."""

import math
from collections import defaultdict
from importlib.resources import files
from statistics import mean

from jinja2 import Environment, StrictUndefined

from bethink.evaluate.evaluation import Evaluation
from bethink.evaluate.sweep import Sweep, Trial

_MOST_LISTED, _MOST_TYPES = 200, 12


def html(evaluation: Evaluation, title: str) -> str:
    """Return the report's page."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["percent"] = lambda share: f"{share:.1%}"
    types = defaultdict(list)
    for case in evaluation.cases:
        if case.covered is not None:
            types[case.question.type or "no type"].append(case.covered)
    failed = [c for c in evaluation.cases if c.covered is False or (c.judged and c.judged.verdict != "correct")]
    largest = sorted(types.items(), key=lambda pair: -len(pair[1]))[:_MOST_TYPES]
    return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8")).render(
        title=title,
        evaluation=evaluation,
        budgets=[(f"{name[8:]} tokens", x) for name, x in evaluation.figures.items() if name.startswith("covered@")],
        types=[(f"{name[:24]} ({len(some)})", mean(some)) for name, some in largest],
        chart=evaluation.sweep and _chart(evaluation.sweep),
        failed=failed[:_MOST_LISTED],
        unlisted=max(len(failed) - _MOST_LISTED, 0),
    )


def _chart(sweep: Sweep) -> dict[str, object]:
    """A line for each `min_recall_tokens`, through the budgets. Points are shares of the plot's width and height."""
    widest = max(max(trial.tokens for trial in sweep.trials), 4)
    unit = 10 ** math.floor(math.log10(widest / 4))
    step = next(unit * size for size in (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if 4 * unit * size >= widest)
    floor = min(math.floor(min(trial.covered for trial in sweep.trials) * 5) / 5, 0.8)

    def point(trial: Trial) -> tuple[float, float]:
        return trial.tokens / (4 * step), (trial.covered - floor) / (1 - floor)

    lines = defaultdict(list)
    for trial in sweep.trials:
        lines[trial.settings["min_recall_tokens"]].append((point(trial), trial))
    return {
        "lines": sorted(lines.items()),
        "across": [f"{step * tick:,g}" for tick in range(5)],
        "up": [f"{floor + (1 - floor) * tick / 4:.0%}" for tick in range(5)],
        "current": point(sweep.current),
        "recommended": point(sweep.recommended),
    }
