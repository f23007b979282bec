"""Writes the reference pages from the code. Run it after changing a setting, a command or a REST operation."""

import re
from collections.abc import Iterator
from json import dumps
from pathlib import Path

import typer

from bethink import Settings
from bethink.cli import app
from bethink.serve import Config, create_app


def settings() -> Iterator[str]:
    """Yield the lines of settings.md."""
    yield "# Settings\n"
    yield "Pass them as `Memory(settings={...})`, or set `BETHINK_` and the name in the environment, with lists and"
    yield "dicts as JSON. The server has [more](server.md#settings). `docs/references.py` writes this page.\n"
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    for name, field in Settings.model_fields.items():
        default = "the user's cache folder" if field.default_factory else f"`{field.default!r}`"
        yield f"| `{name}` | {default} | {field.description} |"


def _option_row(parameter) -> str:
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
    """Yield the lines of cli.md."""
    commands = {
        name: (command, [_option_row(parameter) for parameter in command.params])
        for name, command in _commands(typer.main.get_command(app))
    }
    rows = [row for _, described in commands.values() for row in described]
    shared = [row for row in dict.fromkeys(rows) if rows.count(row) > len(commands) // 2]
    table = "| | |\n|---|---|"
    yield "# Commands\n"
    yield "Results go to standard output, and progress to standard error. The [guide](guide.md#errors) lists the exit"
    yield "codes. `docs/references.py` writes this page.\n\n## Options that most commands take\n"
    yield "\n".join([table, *shared])
    for name, (command, described) in commands.items():
        yield f"\n## {name}\n\n{' '.join((command.help or '').split())}"
        own = [row for row in described if row not in shared]
        if own:
            yield "\n".join(["", table, *own])


_GROUPS = {
    "memory": "One user. Each also takes `user`, `namespace` and `timezone`.",
    "knowledge": "One [knowledge base](knowledge.md#keys), which the key must have been given.",
    "tenant": "All users of the key's tenant.",
    "store": "The whole store. Each needs a key made with `--store-wide`.",
}


def _type_name(schema: dict) -> str:
    return schema["$ref"].rpartition("/")[2]


def _takes(operation: dict, schemas: dict, implied: tuple[str, ...]) -> str:
    """Return an operation's fields, the required ones first, without those that are `implied`."""
    fields = {p["name"]: (p["schema"], p["required"]) for p in operation.get("parameters", ()) if p["in"] == "query"}
    content = operation.get("requestBody", {}).get("content", {})
    json = content.get("application/json")
    if json:
        body = schemas[_type_name(json["schema"])]
        fields |= {name: (field, name in body.get("required", ())) for name, field in body["properties"].items()}
    shown = ["a file; in the query:"] if content and not json else []
    for name, (field, required) in sorted(fields.items(), key=lambda item: not item[1][1]):
        default = f"={dumps(field['default'])}" if field.get("default") else ""
        if name not in implied:
            shown.append(f"**`{name}`**" if required else f"`{name}{default}`")
    return " ".join(shown)


def _returns(operation: dict) -> str:
    success = operation["responses"]["200"]
    json = success["content"].get("application/json")
    if not json:
        return ", and ".join(["a file", *(f"the header `{name}`" for name in success.get("headers", ()))])
    if json["schema"].get("type") == "array":
        return f"a list of {_type_name(json['schema']['items'])}"
    return re.sub(r"Page_(\w+)_", r"a page of \1", _type_name(json["schema"]))


def rest() -> Iterator[str]:
    """Yield the lines of rest.md."""
    document = create_app(Config(db=":memory:", embedder="none")).openapi()
    yield "# REST operations\n"
    yield "Each is a `POST` with a JSON body. Bold fields are required, and a key that is bound to a user may not call"
    yield "those marked †."
    yield "[The server](server.md#rest) explains paging and errors, and its `/docs` has each type's fields. Any key"
    yield "may call `/v1/me`, which describes it, and `/v1/proxy/inspect`, which returns what the proxy would send for"
    yield "a `request`. `docs/references.py` writes this page from the OpenAPI schema."
    for group, about in _GROUPS.items():
        prefix, implied = f"/v1/{group}/", ("user", "namespace", "timezone") if group == "memory" else ()
        yield f"\n## {prefix}\n\n{about}\n\n| Operation | Does | Right | Takes | Returns |\n|---|---|---|---|---|"
        for path, methods in document["paths"].items():
            if path.startswith(prefix):
                operation = methods["post"]
                needs = operation["description"]
                right = re.search(r"the (\w+) right", needs)[1]
                if "bound to a user" in needs:
                    right += " †"
                takes = _takes(operation, document["components"]["schemas"], implied)
                cells = f"`{path.removeprefix(prefix)}`", operation["summary"], right, takes, _returns(operation)
                yield f"| {' | '.join(cells)} |"


def pages() -> dict[Path, str]:
    """Return each reference page's text, by its path."""
    return {Path(__file__).with_name(f"{page.__name__}.md"): "\n".join(page()) + "\n" for page in (settings, cli, rest)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
