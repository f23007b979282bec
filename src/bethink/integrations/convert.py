"""Shows a framework's message as an OpenAI message, and writes changed text back into it."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from bethink.records.messages import Body
from bethink.text.content import without_base64

P = TypeVar("P")

UNSEEN = "unseen"
"""The field for what costs tokens but is not stored, such as reasoning."""
FAILED = "failed"
"""Marks a reply that was cut off or rejected. It is not stored, and is left out of later turns."""

_SEALED = re.compile(r'("(?:signature|encrypted_content)": ")([^"]*)')
# Sealed reasoning is billed as the text within it, which is about this many times cheaper than its base64.
_SEALED_RATIO = 4


def view(
    role: str,
    texts: Sequence[str],
    attachments: Sequence[Body] = (),
    unseen: Sequence[Any] = (),
    **fields: Any,
) -> Body:
    text = "\n".join(texts)
    content = [*([{"type": "text", "text": text}] if text else []), *attachments] if attachments else text
    body = {"role": role, "content": content or (None if role == "assistant" else ""), **fields}
    if unseen:
        written = json.dumps(unseen, ensure_ascii=False, default=str)
        body[UNSEEN] = without_base64(_SEALED.sub(lambda m: m[1] + m[2][: len(m[2]) // _SEALED_RATIO], written))
    return {key: value for key, value in body.items() if value or key == "content" or value == ""}


def attachment(url: str | None, *, image: bool) -> Body:
    """Of anything but an image, memory keeps only that it was there."""
    return {"type": "image_url", "image_url": {"url": url}} if image and url else {"type": "file", "file": {}}


def images(body: Body) -> list[str]:
    parts = content if isinstance(content := body.get("content"), list) else []
    found = (part.get("image_url") for part in parts)
    return [image["url"] if isinstance(image, dict) else image for image in found if image]


def call(id: str, name: str, arguments: object) -> Body:
    """Arguments are spelled in one way, so that a call is known again after a framework has parsed it."""
    text = json.dumps(parsed(arguments), ensure_ascii=False, sort_keys=True, default=str)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def calls(body: Body) -> list[tuple[str, str, dict[str, Any]]]:
    """Return the id, name and arguments of each tool call."""
    made = ((one["id"], one.get("function") or one.get("custom") or {}) for one in body.get("tool_calls") or ())
    return [(id, what.get("name", ""), parsed(what.get("arguments", what.get("input")))) for id, what in made]


def parsed(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str) and arguments:
        try:
            arguments = json.loads(arguments)
        except ValueError:
            return {"input": arguments}
    return arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}


def reworded(
    parts: Iterable[P], text: str, text_of: Callable[[P], str | None], saying: Callable[[P | None, str], P]
) -> list[P]:
    """Make a message's parts say `text`. If it only adds to one end, the other parts stay as they are."""
    result = list(parts)
    said = {at: found for at, part in enumerate(result) if (found := text_of(part)) is not None}
    if not said:
        return [saying(None, text), *result]
    first, last, old = min(said), max(said), "\n".join(said.values())
    if text.endswith(old):
        result[first] = saying(result[first], text[: len(text) - len(old)] + said[first])
    elif text.startswith(old):
        result[last] = saying(result[last], said[last] + text[len(old) :])
    else:
        result[first] = saying(result[first], text)
        return [part for at, part in enumerate(result) if at == first or at not in said]
    return result
