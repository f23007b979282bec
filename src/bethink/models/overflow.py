"""Reads a server's refusal of a prompt that is too long. Every provider words it differently."""

import re

from bethink.errors import ModelError

OVERFLOW = re.compile(
    r"context[_ ](?:length|size|window|limit)|(?:prompt|input)(?: is)? too long|too many (?:input )?tokens"
    r"|input length|max(?:imum)?\b.{0,20}tokens|(?:model|input) token limit|length of the messages"
    r"|(?:prompt|input|messages?)\b.{0,40}exceeds? .{0,30}(?:length|limit of \d)|maximum (?:prompt|input) length"
    r"|(?:输入|上下文|prompt).{0,12}(?:超长|过长|超过.{0,10}(?:长度|上限|限制))",
    re.IGNORECASE,
)
_NUMBER = r"(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\b"
_WINDOWS = (
    rf"(?:context|maximum prompt|maximum input) (?:length|size|window)(?: is| of only| of|:)? \(?{_NUMBER}"
    r"(?!(?: tokens)?\)? exceed)",
    rf"\d(?: tokens)? > {_NUMBER}",
    rf"{_NUMBER} maximum context",
    rf"(?:limit(?: is| of|:) |tokens allowed \(|should be \[1, ?){_NUMBER}",
)
_PROMPTS = (
    rf"{_NUMBER} (?:in (?:the|your) (?:messages|prompt)|input tokens|\+ \d+ >|tokens >)",
    rf"(?:resulted in |contains |token count (?:of |\()|(?:input|request) \(){_NUMBER}",
)
_SMALLEST_WINDOW = 256


class OverflowRefusal(ModelError):
    """The server will not take a prompt this long. Some say how long it was, and what they would take."""

    def __init__(self, message: str, prompt_tokens: int | None, window: int | None) -> None:
        super().__init__(message)
        self.prompt_tokens = prompt_tokens
        self.window = window


def overflow_in(status: int, message: str, body: object) -> OverflowRefusal | None:
    """Return what a server's error says of the sizes, or None unless it says that the prompt is too long."""
    return refusal_in(message, body) if status in (400, 413, 422) and OVERFLOW.search(message) else None


def refusal_in(message: str, body: object) -> OverflowRefusal:
    """Return the sizes in a refusal: from llama.cpp's fields, or else from its words."""
    details = body if isinstance(body, dict) else {}
    window = details.get("n_ctx") or _first_number(_WINDOWS, message)
    counted = details.get("n_prompt_tokens") or _first_number(_PROMPTS, message)
    is_plausible = isinstance(window, int) and window >= _SMALLEST_WINDOW
    return OverflowRefusal(message[:300], counted, window if is_plausible else None)


def _first_number(patterns: tuple[str, ...], message: str) -> int | None:
    matches = (re.search(pattern, message, re.IGNORECASE) for pattern in patterns)
    return next((int(match[1].replace(",", "")) for match in matches if match), None)
