"""Translates a message's content parts from one protocol to another."""

import re
from typing import Any

from bethink.protocols.values import as_dict
from bethink.records.messages import Body
from bethink.text.content import searchable, text_field

_PROTOCOLS = {
    "text": ("chat", "messages"),
    "refusal": ("chat",),
    "image_url": ("chat",),
    "file": ("chat",),
    "input_audio": ("chat", "responses"),
    "input_text": ("responses",),
    "output_text": ("responses",),
    "input_image": ("responses",),
    "input_file": ("responses",),
    "computer_screenshot": ("responses",),
    "image": ("messages",),
    "document": ("messages",),
    "search_result": ("messages",),
    "container_upload": ("messages",),
    "tool_reference": ("messages",),
}
"""Where each type of part is valid. One that is not listed is some server's own, and is left as it is."""
_DATA_URL = re.compile(r"data:([\w.+/-]+);base64,")
_PDF = "application/pdf"
_LEFT_OUT = "[an attachment is left out]"


def content_for(protocol: str, content: Any, *, text_only: bool = False) -> Any:
    """Return content as a protocol takes it. With `text_only`, another protocol's attachments are only mentioned."""
    if not isinstance(content, list):
        return content
    return [part if _is_valid(part, protocol) else _translated(part, protocol, text_only) for part in content]


def _is_valid(part: Body, protocol: str) -> bool:
    kind = str(part.get("type"))
    # Some chat servers have parts of their own under the names that Anthropic uses.
    if kind in ("image", "document") and "source" not in part:
        return protocol == "chat"
    return protocol in _PROTOCOLS.get(kind, (protocol,))


def _translated(part: Body, protocol: str, text_only: bool) -> Body:
    image, pdf = ("", "") if text_only else (_image_url(part), _pdf_url(part))
    if image:
        return _image(protocol, image)
    if pdf:
        return _pdf(protocol, pdf)
    field = text_field(part)
    text = part[field] if field else searchable({"content": [part]}) or _LEFT_OUT
    return {"type": "input_text" if protocol == "responses" else "text", "text": text}


def _image_url(part: Body) -> str:
    if part.get("type") == "image":
        return _source_url(part)
    image = part.get("image_url")
    url = image.get("url") if isinstance(image, dict) else image
    return url if isinstance(url, str) else ""


def _pdf_url(part: Body) -> str:
    """Return the data URL of a PDF. A file's id means nothing to another provider."""
    url = _source_url(part) or (as_dict(part.get("file")) or part).get("file_data")
    return url if isinstance(url, str) and url.startswith(f"data:{_PDF};base64,") else ""


def _source_url(part: Body) -> str:
    source = as_dict(part.get("source"))
    if source.get("type") == "base64":
        return f"data:{source.get('media_type')};base64,{source.get('data')}"
    return str(source.get("url") or "")


def _source(url: str) -> Body:
    inline = _DATA_URL.match(url)
    if inline:
        return {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}
    return {"type": "url", "url": url}


def _image(protocol: str, url: str) -> Body:
    if protocol == "messages":
        return {"type": "image", "source": _source(url)}
    if protocol == "responses":
        return {"type": "input_image", "image_url": url, "detail": "auto"}
    return {"type": "image_url", "image_url": {"url": url}}


def _pdf(protocol: str, url: str) -> Body:
    if protocol == "messages":
        return {"type": "document", "source": _source(url)}
    file = {"filename": "document.pdf", "file_data": url}
    return {"type": "input_file", **file} if protocol == "responses" else {"type": "file", "file": file}
