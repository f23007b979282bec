"""Shows a framework's message as an OpenAI message, and writes changed text back into it."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from bethink.records.messages import INSTRUCTION_ROLES, NATIVE, UNSEEN, Body
from bethink.text.content import spoken, text_field, without_base64

__all__ = [
    "INSTRUCTION_ROLES",
    "NATIVE",
    "Body",
    "attachment",
    "call",
    "calls",
    "images",
    "reworded",
    "spoken",
    "text_field",
    "view",
]

P = TypeVar("P")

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
    """Return an OpenAI message. `unseen` is what costs tokens but is not stored, such as reasoning."""
    text = "\n".join(texts)
    content: str | list[Body] = text
    if attachments:
        content = [{"type": "text", "text": text}, *attachments] if text else list(attachments)
    body = {"role": role, "content": content or (None if role == "assistant" else ""), **fields}
    if unseen:
        written = json.dumps(unseen, ensure_ascii=False, default=str)
        body[UNSEEN] = without_base64(_SEALED.sub(lambda m: m[1] + m[2][: len(m[2]) // _SEALED_RATIO], written))
    return {key: value for key, value in body.items() if value or key == "content" or value == ""}


def attachment(url: str | None, *, image: bool) -> Body:
    """Return a content part for a file. Of anything but an image, memory keeps only that it was there."""
    return {"type": "image_url", "image_url": {"url": url}} if image and url else {"type": "file", "file": {}}


def images(body: Body) -> list[str]:
    """Return the URLs of a message's images."""
    content = body.get("content")
    found = [part.get("image_url") for part in content] if isinstance(content, list) else []
    return [image["url"] if isinstance(image, dict) else image for image in found if image]


def call(id: str, name: str, arguments: object) -> Body:
    """Return a tool call. Its arguments are spelled in one way, so that it is recognised after being parsed."""
    text = json.dumps(_parsed(arguments), ensure_ascii=False, sort_keys=True, default=str)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def calls(body: Body) -> list[tuple[str, str, dict[str, Any]]]:
    """Return the id, name and arguments of each tool call."""
    found = []
    for one in body.get("tool_calls") or ():
        function = one.get("function") or one.get("custom") or {}
        found.append((one["id"], function.get("name", ""), _parsed(function.get("arguments", function.get("input")))))
    return found


def _parsed(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str) and arguments:
        try:
            arguments = json.loads(arguments)
        except ValueError:
            return {"input": arguments}
    if isinstance(arguments, dict):
        return arguments
    return {"input": arguments} if arguments else {}


def reworded(
    parts: Iterable[P], text: str, text_of: Callable[[P], str | None], with_text: Callable[[P | None, str], P]
) -> list[P]:
    """Make a message's parts say `text`. If it only adds to one end, the other parts stay as they are."""
    result = list(parts)
    said = {at: found for at, part in enumerate(result) if (found := text_of(part)) is not None}
    if not said:
        return [with_text(None, text), *result]
    first, last, old = min(said), max(said), "\n".join(said.values())
    if text.endswith(old):
        result[first] = with_text(result[first], text[: len(text) - len(old)] + said[first])
    elif text.startswith(old):
        result[last] = with_text(result[last], said[last] + text[len(old) :])
    else:
        result[first] = with_text(result[first], text)
        return [part for at, part in enumerate(result) if at == first or at not in said]
    return result
