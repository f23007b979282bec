"""The `bethink` command. Commands import the library when they run, so that `--help` is quick."""

import io
import json
import sys
from typing import Annotated

import typer

from bethink.cli import admin, chat, eval, facts, knowledge, messages, quality, retention, serve, transfer
from bethink.cli.startup import collecting_seldom
from bethink.errors import BethinkError, BudgetError, InputError, ModelError, NotFoundError, StoreError

EXIT_CODES = {InputError: 2, BudgetError: 3, ModelError: 4, StoreError: 5, NotFoundError: 6}

_GROUPS = [
    module.app for module in (messages, facts, knowledge, retention, transfer, admin, chat, serve, quality, eval)
]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bethink {version('bethink')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_show_version)] = False,
) -> None:
    pass


def _program() -> typer.Typer:
    return typer.Typer(
        name="bethink",
        help="Lasting memory for LLM applications.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


app = _program()
for group in _GROUPS:
    app.add_typer(group)


def _app_for(name: str | None) -> typer.Typer:
    """Return a program with only the command of this name, if there is one. Typer is slow to prepare them all."""
    commands = [command for group in _GROUPS for command in group.registered_commands]
    named = [one for one in commands if one.callback and (one.name or one.callback.__name__) == name]
    if not named:
        return app
    program = _program()
    program.registered_commands = named
    return program


def main() -> None:
    """Run the command line, and turn the library's errors into a message and an exit code."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    name = sys.argv[1] if len(sys.argv) > 1 else None
    try:
        with collecting_seldom(name):
            _app_for(name)(prog_name="bethink")
    except BethinkError as error:
        if "--json" in sys.argv:
            print(json.dumps({"error": type(error).__name__, "message": str(error)}))
        print(f"bethink: {error}", file=sys.stderr)
        sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1))
