"""eval."""

import contextlib
import json as jsonlib
from pathlib import Path
from typing import IO, Annotated

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, Models, Rerank, expanded
from bethink.errors import InputError

app = Typer()


@app.command("eval")
@expanded
def evaluate(
    models: Models,
    questions: Annotated[Path, Argument(metavar="SET", help="A recall set, as .jsonl or .jsonl.gz.")],
    out: Annotated[Path | None, Option("--out", "-o", help="Write the run here, a line for each question.")] = None,
    budget: Annotated[list[int] | None, Option(help="A budget to try. Repeatable. By default 250 to 4000.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Use only the first few conversations.")] = None,
    rerank: Rerank = False,
    json: Json = False,
) -> None:
    """Measure how often recall holds a question's evidence."""
    from bethink.evaluate import runs
    from bethink.evaluate.sets import read_set

    conversations, run = read_set(questions)[:limit], []
    asked = [question for conversation in conversations for question in conversation.questions]
    if out and out.exists() and out.samefile(questions):
        raise InputError("--out would overwrite the set")
    with _writing(out) as file, models.open(":memory:") as memory:
        with output.progress("Storing", len(conversations)) as update:
            for conversation in conversations:
                runs.load(memory.user(conversation.id), conversation)
                update(advance=1)
        output.flush(memory)
        with output.progress("Asking", len(asked)) as update:
            for conversation in conversations:
                for question in conversation.questions:
                    run.append(
                        runs.answer(memory.user(conversation.id), question, budget or runs.BUDGETS, rerank=rerank)
                    )
                    update(advance=1)
        if file:
            file.truncate(0)
            file.writelines(jsonlib.dumps(row) + "\n" for row in run)
    figures = runs.score(asked, run)
    if json:
        output.say_json(figures | {"questions": len(asked)})
    else:
        output.say(
            "\n".join([f"{len(asked)} questions", *(f"{name:14}{value:.3f}" for name, value in figures.items())])
        )


def _writing(path: Path | None) -> contextlib.AbstractContextManager[IO[str] | None]:
    """Find out before a long run that its result cannot be written, but keep an older one until then."""
    try:
        return path.open("a", encoding="utf-8") if path else contextlib.nullcontext()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
