"""Writes the references from the code. Run it after changing a setting, a public method or a command."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from json import dumps
from pathlib import Path

import typer

import bethink
from bethink import KnowledgeBase, Memory, Scope, Settings
from bethink.cli import app
from bethink.serve import Config, create_app

GENERATED = "<!-- docs/references.py writes the rest of this page. -->\n"


def settings() -> Iterator[str]:
    """Yield the table of settings."""
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    for name, field in Settings.model_fields.items():
        default = "the user's cache folder" if field.default_factory else f"`{field.default!r}`"
        yield f"| `{name}` | {default} | {field.description} |"


def _first_sentence(text: str | None) -> str:
    return re.split(r"(?<=\.)\s", " ".join((text or "").split()))[0]


def _call(name: str, function) -> str:
    """Return a call's signature without `self` or types."""
    signature = inspect.signature(function)
    shown = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    text = str(signature.replace(parameters=shown, return_annotation=signature.empty))
    return f"`{name}{re.sub(r'<[^>]*>|Ellipsis', '…', text)}`"


def api() -> Iterator[str]:
    """Yield the public classes' methods, and the fields of what they return."""
    for owner in (Memory, Scope, KnowledgeBase):
        yield f"## {owner.__name__}\n\n{_first_sentence(owner.__doc__)}\n\n| Call | Does |\n|---|---|"
        if owner is Memory:
            yield f"| {_call('Memory', Memory.__init__)} | [Open a store](guide.md#open-a-memory). |"
        for name, member in vars(owner).items():
            if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property)):
                call = _call(name, member) if inspect.isfunction(member) else f"`{name}`"
                yield f"| {call} | {_first_sentence(member.__doc__)} |"
        yield ""
    yield "## Types\n\n| Type | Fields |\n|---|---|"
    for name in sorted(bethink.__all__):
        kind = getattr(bethink, name)
        fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
        if public := [field for field in fields or getattr(kind, "_fields", ()) if not field.startswith("_")]:
            yield f"| `{name}` | {' '.join(f'`{field}`' for field in public)} |"


def _option(parameter) -> str:
    name = parameter.opts[0]
    return name if name.startswith("-") else (parameter.metavar or parameter.name).upper()


def _commands(group, prefix: str):
    for name, command in group.commands.items():
        if command.params or not hasattr(command, "commands"):
            yield f"{prefix} {name}", command
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix} {name}")


def cli() -> Iterator[str]:
    """Yield the table of commands, and that of the options which many of them take."""
    commands = dict(_commands(typer.main.get_command(app), ""))
    options = [(_option(one), one.help) for command in commands.values() for one in command.params]
    shared = {name: about for name, about in options if options.count((name, about)) > len(commands) // 3}
    yield "## Reference\n\n`bethink COMMAND --help` explains each option.\n\n| Most commands take | |\n|---|---|"
    yield from (f"| `{name}` | {about} |" for name, about in shared.items())
    yield "\n| Command | Does | Takes |\n|---|---|---|"
    for name, command in commands.items():
        own = " ".join(f"`{option}`" for option in map(_option, command.params) if option not in shared)
        yield f"| `{name.strip()}` | {_first_sentence(command.help)} | {own} |"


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


def server() -> Iterator[str]:
    """Yield the tables of REST operations."""
    document = create_app(Config(db=":memory:", embedder="none")).openapi()
    yield "## Operations\n"
    yield "Bold fields are required, and a key that is bound to a user may not call those marked †. Any key may call"
    yield "`/v1/me`, which describes it, and `/v1/proxy/inspect`, which shows what the proxy would send."
    for group, about in _GROUPS.items():
        prefix, implied = f"/v1/{group}/", ("user", "namespace", "timezone") if group == "memory" else ()
        yield f"\n### {prefix}\n\n{about}\n\n| Operation | Right | Takes | Returns |\n|---|---|---|---|"
        for path, methods in document["paths"].items():
            if path.startswith(prefix):
                operation = methods["post"]
                needs = operation["description"]
                right = re.search(r"the (\w+) right", needs)[1]
                if "bound to a user" in needs:
                    right += " †"
                takes = _takes(operation, document["components"]["schemas"], implied)
                cells = f"`{path.removeprefix(prefix)}`", right, takes, _returns(operation)
                yield f"| {' | '.join(cells)} |"


def pages() -> dict[Path, str]:
    """Return each page's text by its path, with what follows `GENERATED` written anew."""
    written = {}
    for lines in (settings, api, cli, server):
        path = Path(__file__).with_name(f"{lines.__name__}.md")
        written[path] = path.read_text("utf-8").partition(GENERATED)[0] + GENERATED + "\n" + "\n".join(lines()) + "\n"
    return written


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
