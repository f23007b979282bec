"""Writes the two reference pages from the code. Run it after changing a setting or a command."""

from collections.abc import Iterator
from pathlib import Path

import typer

from bethink import Settings
from bethink.cli import app


def settings() -> Iterator[str]:
    yield "# Settings\n"
    yield "Pass them as `Memory(settings={...})`, or set `BETHINK_` and the name in the environment, with lists and"
    yield "dicts as JSON. `docs/references.py` writes this page.\n"
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    for name, field in Settings.model_fields.items():
        default = "the user's cache folder" if field.default_factory else f"`{field.default!r}`"
        yield f"| `{name}` | {default} | {field.description} |"


def _described(parameter) -> str:
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    label = names if names.startswith("-") else (parameter.metavar or parameter.name).upper()
    notes = [parameter.help or ""]
    if parameter.default not in (None, False, (), []):
        notes.append(f"Default: `{parameter.default}`.")
    if parameter.envvar:
        notes.append(f"Or `{parameter.envvar}`.")
    return f"| `{label}` | {' '.join(notes).replace('|', '/').strip()} |"


def _commands(group, prefix: str = "bethink"):
    for name, command in group.commands.items():
        if command.params or not hasattr(command, "commands"):
            yield f"{prefix} {name}", command
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix} {name}")


def cli() -> Iterator[str]:
    commands = {name: (c, [_described(p) for p in c.params]) for name, c in _commands(typer.main.get_command(app))}
    rows = [row for _, described in commands.values() for row in described]
    shared = [row for row in dict.fromkeys(rows) if rows.count(row) > len(commands) // 2]
    table = "| | |\n|---|---|"
    yield "# Command line\n"
    yield "Results go to standard output, and progress to standard error. The [guide](guide.md#errors) lists the exit"
    yield "codes. `docs/references.py` writes this page.\n\n## Options that most commands take\n"
    yield "\n".join([table, *shared])
    for name, (command, described) in commands.items():
        yield f"\n## {name}\n\n{' '.join((command.help or '').split())}"
        if own := [row for row in described if row not in shared]:
            yield "\n".join(["", table, *own])


def pages() -> dict[Path, str]:
    return {Path(__file__).with_name(f"{page.__name__}.md"): "\n".join(page()) + "\n" for page in (settings, cli)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
