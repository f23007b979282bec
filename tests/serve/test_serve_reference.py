"""The OpenAPI document explains each field, with an example that fits it."""

import json

from jsonschema import Draft202012Validator

from bethink.serve import create_app
from bethink.serve.config import Config


def test_each_field_has_a_meaning_and_an_example(opened, file):
    document = create_app(Config(), opened(file)).openapi()
    fields = {
        f"{title}.{name}": field
        for title, schema in document["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
    }
    for path, methods in document["paths"].items():
        for parameter in methods.get("post", {}).get("parameters", ()):
            fields[f"{path}?{parameter['name']}"] = parameter["schema"] | parameter
    # Add a docstring under a result's field or an `Args:` entry, and an example in serve/glossary.py.
    assert [name for name, field in fields.items() if not field.get("description")] == []
    plain = {name: field for name, field in fields.items() if "$ref" not in json.dumps(field)}
    assert [name for name, field in plain.items() if "examples" not in field] == []
    assert [
        name for name, field in plain.items() if not Draft202012Validator(field).is_valid(field["examples"][0])
    ] == []
    assert fields["Fact.since"]["description"] == "When it began to hold."
    assert fields["Page_Fact_.next"]["description"].startswith("The cursor")
