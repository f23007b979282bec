"""Gives each field of the OpenAPI document its meaning and an example.

A result's field is explained by the docstring under it, and an argument by its method's `Args:`. A name that means the
same wherever it stands is explained once, in the glossary.
"""

import ast
import dataclasses
import inspect
import itertools
import textwrap
from collections.abc import Iterable
from typing import Any, get_args, get_origin, get_type_hints

from bethink.serve.glossary import EXAMPLES, MEANINGS

Schema = dict[str, Any]
_EXAMPLE_OF_TYPE = {
    "integer": 3,
    "number": 0.5,
    "boolean": True,
    "date-time": "2026-03-01T09:00:00Z",
    "date": "2026-03-01",
}


def explain_fields(document: Schema, results: Iterable[Any]) -> None:
    """Fill in what a document's fields lack. `results` are the types that its operations return."""
    docstrings = {record.__name__: _field_docstrings(record) for record in _records_in(results)}
    for title, schema in document["components"]["schemas"].items():
        own = docstrings.get(title.partition("_")[0], {})  # a page of facts is "Page_Fact_"
        for name, field in schema.get("properties", {}).items():
            _describe(field, own.get(name) or field.get("description") or MEANINGS.get(name))
            _add_example(name, field)
    for methods in document["paths"].values():
        for parameter in (parameter for about in methods.values() for parameter in about.get("parameters", ())):
            _describe(parameter, parameter.get("description") or MEANINGS.get(parameter["name"]))
            _add_example(parameter["name"], parameter["schema"])


def _describe(field: Schema, meaning: str | None) -> None:
    if meaning:
        field["description"] = meaning


def _records_in(types: Iterable[Any]) -> set[type]:
    """Return the dataclasses among some types, and within them."""
    found: set[type] = set()
    waiting = list(types)
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        record = get_origin(hint) or hint
        if isinstance(record, type) and dataclasses.is_dataclass(record) and record not in found:
            found.add(record)
            waiting += get_type_hints(record).values()
    return found


def _field_docstrings(record: type) -> dict[str, str]:
    """Return the docstring under each field of a class. Python keeps none of them, so they are read from the source."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(record))).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(following.value).split())
        for field, following in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def _add_example(name: str, field: Schema) -> None:
    example = _example(name, field)
    if example is not None:
        field.setdefault("examples", [example])


def _example(name: str, schema: Schema) -> object:
    """Return a value that fits a field. There is none for a record, whose own fields have theirs."""
    if "anyOf" in schema:
        examples = (_example(name, member) for member in schema["anyOf"])
        return schema.get("default") or next((example for example in examples if example is not None), None)
    if "enum" in schema:
        return schema["enum"][0]
    if "$ref" in schema:
        return None
    kind = schema.get("type", "")
    if kind == "array":
        item = _example(name, schema.get("items", {}))
        return None if item is None else [item]
    wanted = {"string": str, "object": dict, "integer": int, "number": float}.get(kind) if kind else object
    fitting = [example for example in EXAMPLES.get(name, ()) if wanted and isinstance(example, wanted)]
    if fitting and "format" not in schema:
        return fitting[0]
    return schema.get("default") or _EXAMPLE_OF_TYPE.get(str(schema.get("format", kind)))
