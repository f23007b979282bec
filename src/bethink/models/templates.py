"""Renders a model's chat template, in a sandbox, with the names that such templates expect."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from bethink.models.hub import read_config
from bethink.records.messages import Body

Render = Callable[[Sequence[Body], Sequence[Body]], str]

# This tag only marks text for training, and is not Jinja's own.
_GENERATION = re.compile(r"{%-?\s*(?:end)?generation\s*-?%}")


def template_in(folder: Path) -> Render | None:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    config = read_config(folder, "tokenizer_config.json")
    file = folder / "chat_template.jinja"
    source = file.read_text("utf-8") if file.exists() else config.get("chat_template")
    if not source:
        return None
    sources = {"default": source} if isinstance(source, str) else {t["name"]: t["template"] for t in source}
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    jinja.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
    names: dict[str, Any] = {
        key: token["content"] if isinstance(token, dict) else token
        for key, token in config.items()
        if key.endswith("_token") and isinstance(token, str | dict)
    }
    names |= {
        "raise_exception": _refuse,
        "strftime_now": lambda form: datetime.now().astimezone().strftime(form),
    }
    templates = {name: jinja.from_string(_GENERATION.sub("", text), names) for name, text in sources.items()}

    def render(messages: Sequence[Body], tools: Sequence[Body]) -> str:
        template = templates.get("tool_use" if tools else "default") or templates["default"]
        return template.render(messages=messages, tools=tools or None, add_generation_prompt=True)

    return render


def _refuse(reason: str) -> NoReturn:
    raise ValueError(reason)
