"""The readable text of a message, with content parts in OpenAI's or Anthropic's shape."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from bethink.records.messages import PROVIDER_STATE, RESULT_ROLES, SLOT, Body, Span
from bethink.text.credentials import PASSWORD_MARK, names_password

_BASE64 = re.compile(r"data:[\w.+/=;-]{0,100};base64,[A-Za-z0-9+/=_-]+|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}={0,2}")
# A provider must get these back exactly: a signed address would no longer open if its key were masked.
_OPAQUE = (
    "role",
    "type",
    "id",
    "tool_call_id",
    "tool_use_id",
    "image_url",
    "input_audio",
    "file",
    "call_id",
    "signature",
    "thought_signature",
    "encrypted_content",
)
_OPAQUE_TYPES = ("redacted_thinking", "reasoning.encrypted", "base64")
REASONING_FIELDS = ("reasoning_content", "reasoning")
REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning")
_LONGEST_LABEL = 100
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_RESULT_BLOCKS = ("tool_result", "mcp_tool_result", "search_result")
_PLAIN_FIELDS = frozenset(("role", "content", "name"))
_TEXT_FIELDS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def text_field(part: dict[str, Any]) -> str | None:
    """Return the key under which a content part holds text, if it does."""
    field = _TEXT_FIELDS.get(str(part.get("type")))
    return field if field and isinstance(part.get(field), str) else None


def spoken(body: Body) -> str:
    """Return the whole text of a message's content, without tool calls, other parts or reasoning fields."""
    content = body.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part[field] for part in content if (field := text_field(part)))


def parts_of(body: Body, *types: str) -> list[dict[str, Any]]:
    """Return a message's content parts of some types."""
    content = body.get("content")
    return [part for part in content if part.get("type") in types] if isinstance(content, list) else []


def layout_of(body: Body) -> list[Body]:
    """Return the blocks or items that a message had in another protocol, or none."""
    layout: list[Body] = body[PROVIDER_STATE]["layout"] if PROVIDER_STATE in body else []
    return layout


def reasoning_texts(body: Body) -> list[str]:
    """Return the texts of a reply's reasoning fields, blocks and items."""
    blocks = [block for block in layout_of(body) if block.get("type") in REASONING_PARTS]
    found = [*map(body.get, REASONING_FIELDS), *(part.get("thinking") for part in parts_of(body, "thinking"))]
    found += [block.get("thinking") or to_json([block.get("summary"), block.get("content")]) for block in blocks]
    return [text for text in found if isinstance(text, str)]


def own_words(body: Body, spans: Sequence[Span]) -> str:
    """Return what the speaker said themselves and may be kept. Facts and summaries come from this alone."""
    if body["role"] in RESULT_ROLES:
        return ""
    return without_spans(spoken(body), spans, ("attached", "wrapping", "private"))


def typed_words(body: Body, spans: Sequence[Span]) -> str:
    """Return the own words with those that are private, or what is attached if the speaker added nothing to it."""
    text = spoken(body)
    return without_spans(text, spans, ("attached", "wrapping")) or without_spans(text, spans, ("wrapping",))


def without_spans(text: str, spans: Sequence[Span], kinds: Collection[str]) -> str:
    """Take the spans of some kinds out of a text. What stood on either side of one goes on separate lines."""
    cuts = [span for span in spans if span.kind in kinds]
    if not cuts:
        return text
    starts = [0, *(span.end for span in cuts)]
    ends = [*(span.start for span in cuts), len(text)]
    return "\n".join(filter(None, (text[start:end].strip() for start, end in zip(starts, ends, strict=True))))


def is_plain(body: Body) -> bool:
    """Say whether a message is only who spoke and a string, as most are."""
    return body.keys() <= _PLAIN_FIELDS and isinstance(body.get("content"), str)


def searchable(body: Body, spans: Sequence[Span] = ()) -> str:
    """Return the text that is indexed and recalled. Stored passages are offsets into it."""
    text = without_spans(spoken(body), spans, ("wrapping", "private"))
    if not is_plain(body):
        text = "\n".join(piece for piece in (text, *_unspoken(body)) if isinstance(piece, str) and piece)
    return without_base64(_unescaped(text) if "\\u" in text else text)


def _unspoken(body: Body) -> Iterator[object]:
    """Yield what a message holds beside its text: a refusal, calls, blocks and a transcript."""
    yield body.get("refusal")
    yield from (f"{name}({arguments})" for _, name, arguments in calls_in(body))
    yield from _block_texts(body.get("content"))
    yield from _block_texts([block for block in layout_of(body) if SLOT not in block], nested=True)
    if isinstance(audio := body.get("audio"), dict):
        yield audio.get("transcript")


def calls_in(body: Body) -> list[tuple[str | None, str, str]]:
    """Return the id, the name and the arguments of each of a message's tool calls."""
    calls = []
    for call in filter(None, [*(body.get("tool_calls") or ()), body.get("function_call")]):
        function = call.get("function") or call.get("custom") or call
        arguments = function.get("arguments", function.get("input", ""))
        calls.append((call.get("id"), str(function.get("name", "")), str(arguments)))
    return calls


def _block_texts(content: object, *, nested: bool = False) -> Iterator[str]:
    """Yield the text of Anthropic's tool, document and search blocks."""
    if nested and isinstance(content, str):
        yield content
    for part in content if isinstance(content, list) else ():
        kind = part.get("type") if isinstance(part, dict) else None
        if nested and kind == "text":
            yield part.get("text", "")
        elif kind in _CALL_BLOCKS:
            yield f"{part.get('name', '')}({to_json(part.get('input', {}))})"
        elif kind in _RESULT_BLOCKS:
            yield from _block_texts(part.get("content"), nested=True)
        elif kind == "document" and isinstance(source := part.get("source"), dict):
            yield part.get("title", "")
            inner = source.get("data") if source.get("type") == "text" else source.get("content")
            yield from _block_texts(inner, nested=True)


def spans_to_json(spans: Sequence[Span]) -> str | None:
    """Return spans as they are stored. A message that is all own words has none."""
    return to_json(spans) if spans else None


def spans_from_json(stored: str | None) -> tuple[Span, ...]:
    """Return the spans that `spans_to_json` stored."""
    return tuple(map(Span._make, json.loads(stored))) if stored else ()


def without_base64(text: str) -> str:
    """Return text with each data URL and each long run of base64 replaced by "[data]"."""
    # The pattern is slow to rule out, and nearly all text has no run long enough.
    suspect = ";base64," in text or (len(text) >= 200 and max(map(len, text.split()), default=0) >= 200)
    return _BASE64.sub("[data]", text) if suspect else text


def without_cache_marks(body: Body) -> Body:
    """Copy a message without the marks that asked one request's provider to cache it."""

    def unmarked(parts: list[Body]) -> list[Body]:
        return [{key: value for key, value in part.items() if key != "cache_control"} for part in parts]

    if isinstance(body.get("content"), list):
        body = body | {"content": unmarked(body["content"])}
    if PROVIDER_STATE in body:
        body = body | {PROVIDER_STATE: body[PROVIDER_STATE] | {"layout": unmarked(layout_of(body))}}
    return body


def rewritten(body: Body, rewrite: Callable[[str], str]) -> Body:
    """Copy a message with each of its texts passed through `rewrite`."""
    content = body.get("content")
    if isinstance(content, str):
        return {**body, "content": rewrite(content)}
    if content is None:
        return dict(body)
    parts = [{**part, field: rewrite(part[field])} if (field := text_field(part)) else part for part in content]
    return {**body, "content": parts}


def masked(value: Any, mask: Callable[[str], str], key: str = "") -> Any:
    """Copy a message with `mask` applied wherever a person or a tool may have written."""
    if _is_masked_password(key, value, mask):
        return PASSWORD_MARK
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict) and value.get("type") not in _OPAQUE_TYPES:
        return {name: item if name in _OPAQUE else masked(item, mask, name) for name, item in value.items()}
    return [masked(item, mask, key) for item in value] if isinstance(value, list) else value


def masked_data(value: Any, mask: Callable[[str], str], key: str = "") -> Any:
    """Mask an application's own JSON, in which a key says what its value is: an order's number, or a card's."""
    if isinstance(value, dict):
        return {name: masked_data(item, mask, name[-_LONGEST_LABEL:]) for name, item in value.items()}
    if isinstance(value, list):
        return [masked_data(item, mask, key) for item in value]
    if not isinstance(value, str | int):
        return value
    if _is_masked_password(key, value, mask):
        return PASSWORD_MARK
    labelled = f"{key}: {value}"
    shown = mask(labelled)
    if shown == labelled:
        return value
    return shown.removeprefix(f"{key}: ") if shown.startswith(f"{key}: ") else mask(str(value))


def _is_masked_password(key: str, value: Any, mask: Callable[[str], str]) -> bool:
    """Say whether a field holds a password. `mask` decides, since it may be set to keep them."""
    if not (isinstance(value, str | int) and names_password(key)):
        return False
    return mask(to_json({key: value})).endswith(f'"{PASSWORD_MARK}"}}')


def to_json(value: Any) -> str:
    """Return compact JSON, with non-ASCII characters left as they are."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def repaired(text: str) -> str:
    """Replace lone surrogates, which no database, tokenizer or HTTP client will take."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(text: str) -> str:
    """Tools mostly write JSON with non-ASCII escaped, which would hide Chinese from search."""
    return repaired(re.sub(r"\\u(?!00[0-7])([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text))
