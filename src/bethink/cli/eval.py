"""The eval command."""

import contextlib
import dataclasses
import json as jsonlib
import os
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, ModelOptions, Rerank, Reserve, Window, with_option_groups
from bethink.errors import InputError
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW

if TYPE_CHECKING:
    from bethink.evaluate.evaluation import Evaluation
    from bethink.evaluate.judge import Judge

app = Typer()
_TIMEOUT_SECONDS = 300


@app.command("eval")
@with_option_groups
def evaluate(
    models: ModelOptions,
    questions: Annotated[Path, Argument(metavar="SET", help="A recall set, as .jsonl or .jsonl.gz.")],
    out: Annotated[Path | None, Option("--out", "-o", help="Write the run here, a line for each question.")] = None,
    report: Annotated[Path | None, Option(help="Write a report here, as one HTML file with charts.")] = None,
    budget: Annotated[
        list[int] | None, Option(min=0, help="A budget to try. Repeatable. By default 250 to 4000.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Use only the first few conversations.")] = None,
    sweep: Annotated[int, Option(min=0, help="The most questions to sweep the settings on. 0 skips the sweep.")] = 100,
    model: Annotated[str | None, Option(help="A chat model that is to answer each question.")] = None,
    judge: Annotated[str | None, Option(help="The model that judges its answers. By default, the same.")] = None,
    base_url: Annotated[
        str | None,
        Option(
            help="An OpenAI-compatible API for both. Its key is read from BETHINK_API_KEY.", envvar="BETHINK_BASE_URL"
        ),
    ] = None,
    window: Window = DEFAULT_WINDOW,
    reserve: Reserve = DEFAULT_RESERVE,
    rerank: Rerank = False,
    json: Json = False,
) -> None:
    """Measure how often the prompt and recall hold a question's evidence, and recommend settings."""
    from bethink.evaluate import evaluation, runs
    from bethink.evaluate.report import html
    from bethink.evaluate.sets import read_set

    conversations = read_set(questions)[:limit]
    for option, path in (("--out", out), ("--report", report)):
        if path and path.exists() and path.samefile(questions):
            raise InputError(f"{option} would overwrite the set")
    if out and report and out.resolve() == report.resolve():
        raise InputError("--out and --report name the same file")
    judging = _judge(model, judge, base_url, reserve)
    plan = evaluation.EvalPlan(budget or runs.BUDGETS, rerank, sweep, window, reserve, judging)
    with _open_output(out) as lines, _open_output(report) as page, models.scratch(":memory:") as memory:
        with output.progress("Asking", sum(len(conversation.questions) for conversation in conversations)) as update:
            done = evaluation.evaluate(memory, conversations, plan, lambda: update(advance=1))
        if lines:
            _clear(lines)
            for case in done.cases:
                judged = dataclasses.asdict(case.judged) if case.judged else {}
                lines.write(jsonlib.dumps({**case.recalled, **judged}) + "\n")
        if page:
            _clear(page)
            page.write(html(done, questions.name))
    if json:
        parts = {"prompt": done.prompt, "sweep": done.sweep, "answers": done.answers}
        more = {name: part for name, part in parts.items() if part}
        output.print_json(done.figures | {"questions": len(done.cases)} | more)
    else:
        output.print_text("\n".join(_summary_lines(done)))


def _judge(model: str | None, judge: str | None, base_url: str | None, reserve: int) -> "Judge | None":
    from bethink.evaluate.judge import Judge
    from bethink.models.endpoint import Endpoint
    from bethink.models.llms import RemoteLLM

    if not model:
        if judge:
            raise InputError("--judge needs --model, whose answers it is to judge")
        return None
    endpoints = (
        Endpoint(name, base_url, os.environ.get("BETHINK_API_KEY"), _TIMEOUT_SECONDS)
        for name in (model, judge or model)
    )
    answering, judging = (RemoteLLM(endpoint, reserve) for endpoint in endpoints)
    return Judge(answering, judging)


def _summary_lines(done: "Evaluation") -> list[str]:
    lines = [f"{len(done.cases)} questions", *(f"{name:14}{value:.3f}" for name, value in done.figures.items())]
    prompt, answers, sweep = done.prompt, done.answers, done.sweep
    if prompt:
        covered = "-" if prompt.covered is None else f"{prompt.covered:.3f}"
        lines.append(f"{'prompt':14}{covered} covered, with a mean of {prompt.tokens:.0f} cl100k tokens")
    if answers:
        counts = ", ".join(f"{answers[name]} {name}" for name in ("correct", "wrong", "unjudged"))
        lines.append(
            f"{'accuracy':14}{'-' if answers['accuracy'] is None else format(answers['accuracy'], '.3f')} ({counts})"
        )
    if sweep:
        lines.append(f"\nWhole prompts under {len(sweep.trials)} settings, for {sweep.questions} questions")
        for label, trial in (("current", sweep.current), ("recommended", sweep.recommended)):
            settings = " ".join(f"BETHINK_{name.upper()}={value:g}" for name, value in trial.settings.items())
            lines.append(f"{label:14}{trial.covered:.3f} covered for {trial.tokens:.0f} tokens: {settings}")
        lines.append(sweep.why)
    return lines


def _clear(file: IO[str]) -> None:
    """Empty a file. A pipe or a device has no size, and cannot be truncated."""
    if os.fstat(file.fileno()).st_size:
        file.truncate(0)


def _open_output(path: Path | None) -> contextlib.AbstractContextManager[IO[str] | None]:
    """Open a result's file before a long run, so that it fails early, and keep what it holds until `_clear`."""
    try:
        if not path:
            return contextlib.nullcontext()
        return open(
            path, "a", encoding="utf-8", errors="replace", opener=lambda name, flags: os.open(name, flags, 0o600)
        )
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
