"""The readable text of a message in OpenAI's shape."""

import json
import re
from collections.abc import Callable
from typing import Any

from bethink.records.messages import Body

_BASE64 = re.compile(r"data:[\w.+/=;-]{0,100};base64,[A-Za-z0-9+/=_-]+|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}={0,2}")
# A provider must get these back exactly: a signed address would no longer open if its key were masked.
_OPAQUE = ("role", "type", "id", "tool_call_id", "image_url", "input_audio", "file", "signature", "encrypted_content")
_TEXT_FIELDS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def text_field(part: dict[str, Any]) -> str | None:
    """Return the key under which a content part holds text, if it does."""
    field = _TEXT_FIELDS.get(str(part.get("type")))
    return field if field and isinstance(part.get(field), str) else None


def spoken(body: Body) -> str:
    """What was said, without tool calls, attachments or reasoning."""
    content = body.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part[field] for part in content if (field := text_field(part)))


def searchable(body: Body) -> str:
    """The text that is indexed and recalled. Stored passages are offsets into it."""
    pieces = [spoken(body), body.get("refusal")]
    for call in [*(body.get("tool_calls") or ()), body.get("function_call")]:
        if call:
            function = call.get("function") or call.get("custom") or call
            pieces.append(f"{function.get('name', '')}({function.get('arguments', function.get('input', ''))})")
    text = "\n".join(piece for piece in pieces if isinstance(piece, str) and piece)
    return without_base64(_unescaped(text) if "\\u" in text else text)


def without_base64(text: str) -> str:
    # The pattern is slow to rule out, and nearly all text has no run long enough.
    suspect = ";base64," in text or (len(text) >= 200 and max(map(len, text.split()), default=0) >= 200)
    return _BASE64.sub("[data]", text) if suspect else text


def rewritten(body: Body, rewrite: Callable[[str], str]) -> Body:
    """Copy a message with each of its texts passed through `rewrite`."""
    content = body.get("content")
    if isinstance(content, str):
        return {**body, "content": rewrite(content)}
    if content is None:
        return dict(body)
    parts = [{**part, field: rewrite(part[field])} if (field := text_field(part)) else part for part in content]
    return {**body, "content": parts}


def masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Copy a message with `mask` applied wherever a person or a tool may have written."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {key: item if key in _OPAQUE else masked(item, mask) for key, item in value.items()}
    return [masked(item, mask) for item in value] if isinstance(value, list) else value


def masked_data(value: Any, mask: Callable[[str], str], key: str = "") -> Any:
    """Mask an application's own JSON, in which a key says what its value is: an order's number, or a card's."""
    if isinstance(value, dict):
        return {name: masked_data(item, mask, name) for name, item in value.items()}
    if isinstance(value, list):
        return [masked_data(item, mask, key) for item in value]
    if not isinstance(value, str | int) or (shown := mask(labelled := f"{key}: {value}")) == labelled:
        return value
    return shown.removeprefix(f"{key}: ") if shown.startswith(f"{key}: ") else mask(str(value))


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def repaired(text: str) -> str:
    """Replace lone surrogates, which no database, tokenizer or HTTP client will take."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(text: str) -> str:
    """Tools mostly write JSON with non-ASCII escaped, which would hide Chinese from search."""
    return repaired(re.sub(r"\\u(?!00[0-7])([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text))
