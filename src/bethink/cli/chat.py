"""The chat and demo commands."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, Typer

from bethink.cli import output
from bethink.cli.options import (
    Json,
    Knowledge,
    ModelOptions,
    Reserve,
    Session,
    System,
    UserOptions,
    Window,
    with_option_groups,
)
from bethink.errors import BudgetError, InputError, ModelError
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW

if TYPE_CHECKING:
    from bethink.chat import Chat
    from bethink.demo import DemoTurn

app = Typer()
_BAR_WIDTH = 32


@app.command()
@with_option_groups
def chat(
    who: UserOptions,
    model: Annotated[str, Option(help="The chat model's name at the endpoint.", envvar="BETHINK_MODEL")],
    base_url: Annotated[
        str | None,
        Option(help="An OpenAI-compatible API. Its key is read from BETHINK_API_KEY.", envvar="BETHINK_BASE_URL"),
    ] = None,
    session: Session = None,
    system: System = None,
    window: Annotated[
        int | None, Option(help="The model's context window. By default it is found out.", envvar="BETHINK_WINDOW")
    ] = None,
    reserve: Reserve = DEFAULT_RESERVE,
    max_tokens: Annotated[int | None, Option(help="Sent to the model only if given.")] = None,
    timeout: Annotated[float, Option(help="Seconds to wait for the next part of a reply.")] = 300,
    private: Annotated[bool, Option("--private", help="Use the memory, but record nothing in it.")] = False,
    knowledge: Knowledge = None,
    json: Json = False,
) -> None:
    """Talk to a model that remembers. Each line of input is a turn; /exit or the end of input leaves."""
    from bethink.chat import Chat
    from bethink.models.endpoint import Endpoint

    endpoint = Endpoint(model, base_url, os.environ.get("BETHINK_API_KEY"), timeout)
    options = {"max_tokens": max_tokens} if max_tokens else {}
    with who.memory(create=True, background=True) as memory:
        scope = who.within(memory, private=private, knowledge=knowledge)
        talk = Chat(scope, endpoint, session=session, system=system, window=window, reserve=reserve, options=options)
        for line in _lines():
            try:
                _turn(talk, line, json)
            except (ModelError, BudgetError) as error:
                if not sys.stdin.isatty():
                    raise
                output.print_note(f"\nbethink: {error}")


def _lines() -> Iterator[str]:
    interactive = sys.stdin.isatty()
    if interactive:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (gives `input` line editing and history)
    with contextlib.suppress(EOFError):
        while (line := input("> " if interactive else "").strip()) not in ("/exit", "/quit"):
            if line:
                yield line


def _turn(talk: "Chat", line: str, json: bool) -> None:
    if json:
        reply = "".join(talk.say(line))
        fitted = talk.context.tokens if talk.context else None
        output.print_json(
            {"reply": reply, "tokens": fitted, "prompt_tokens": talk.prompt_tokens, "refits": talk.refits}
        )
        return
    for piece in talk.say(line):
        output.print_text(piece, end="")
    output.print_text()
    output.print_note(talk.context.report.degraded if talk.context else None)


@app.command()
@with_option_groups
def demo(
    models: ModelOptions,
    language: Annotated[Literal["en", "zh"], Option("--language", "--lang", "-l", help="Which story.")] = "en",
    window: Window = DEFAULT_WINDOW,
    reserve: Reserve = DEFAULT_RESERVE,
    keep: Annotated[str | None, Option(help="Keep the demo's store in this new file.")] = None,
    console: Annotated[
        bool, Option("--console", help="Then add a few more users, and open the console on it all. Needs [serve].")
    ] = False,
    port: Annotated[int, Option(help="The console's. By default, any that is free.", show_default=False)] = 0,
    json: Json = False,
) -> None:
    """Carry a 100-turn conversation through an 8K window, with no key and no server."""
    if keep and os.path.exists(keep):
        raise InputError(f"{keep} exists already; the demo needs a new file")
    if not console:
        _run_demo(models, keep or ":memory:", language, window, reserve, json)
        return
    from bethink.demo import Backdated
    from bethink.demo.visits import replay_visits
    from bethink.serve import Config, main

    config = Config.load(host="127.0.0.1", port=port, window=window, reserve=reserve, tokenizer=models.tokenizer)
    with tempfile.TemporaryDirectory(prefix="bethink-demo-") as folder:
        store, clock = keep or os.path.join(folder, "demo.db"), Backdated()
        _run_demo(models, store, language, window, reserve, json)
        with models.scratch(store, clock=clock) as memory:
            replay_visits(memory, clock, language)
        with models.scratch(store) as memory:
            main.serve_console(config, memory, language, output.print_note if json else output.print_text)


def _run_demo(models: ModelOptions, store: str, language: str, window: int, reserve: int, json: bool) -> None:
    from bethink.demo import Backdated, replay
    from bethink.demo.remark import prompt_after_remark
    from bethink.text.content import spoken

    turns, clock = [], Backdated()
    if not json:
        output.print_text(
            f"A novelist and an assistant talk for 100 turns. Each prompt may take {window - reserve} tokens."
        )
        output.print_text("\nturn  history  prompt  # recent turns   + recalled memory")
    with models.scratch(store, clock=clock) as memory:
        for turn in replay(memory, clock, language, window, reserve):
            turns.append(turn)
            if not json:
                _print_turn(turn, window - reserve)
        served = prompt_after_remark(memory, clock, language, window, reserve)
    asked = [turn for turn in turns if turn.expects]
    summary = {
        "history_tokens": turns[-1].history_tokens,
        "largest_prompt": max(turn.prompt_tokens for turn in turns),
        "details_asked": len(asked),
        "details_recalled": sum(turn.recalled is not None for turn in asked),
    }
    if json:
        output.print_json(summary | {"turns": turns, "request": served.messages})
        return
    output.print_text(
        "\nThe history grew to {history_tokens:,} tokens. No prompt was over {largest_prompt:,}.\n"
        "{details_recalled} of {details_asked} early details came back when asked for.".format(**summary)
    )
    output.print_text("\nSomebody else made a few remarks in passing, weeks ago. This is the prompt for their request:")
    for message in served.messages:
        output.print_text(f"\n--- {message['role']}\n{spoken(message)}")
    output.print_note(turns[-1].degraded)


def _print_turn(turn: "DemoTurn", limit: int) -> None:
    whole, memory = (round(tokens * _BAR_WIDTH / limit) for tokens in (turn.prompt_tokens, turn.memory_tokens))
    bar = ("#" * (whole - memory) + "+" * memory).ljust(_BAR_WIDTH, ".")
    output.print_text(f"{turn.number:4} {turn.history_tokens:8,} {turn.prompt_tokens:7,}  {bar}")
    if turn.expects:
        output.print_text(f"       asks: {turn.question}")
        before, detail, after = (turn.recalled or "").partition(turn.expects)
        found = f"…{before[-40:]}[{detail}]{after[:30]}…" if detail else "not recalled"
        output.print_text(f"       from turn {turn.planted}: {found}")
