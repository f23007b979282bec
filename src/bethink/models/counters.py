"""Counts a prompt's tokens: with the model's own tokenizer if one is named, or else by estimate."""

import functools
import json
import math
import os
import re
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from bethink.errors import InputError, ModelError
from bethink.models import hub
from bethink.models.templates import Render, template_in
from bethink.records.messages import PROVIDER_STATE, RESULT_ROLES, SLOT, Body
from bethink.text.content import REASONING_PARTS, is_plain, layout_of, spoken, text_field, without_base64
from bethink.text.tokens import ENCODINGS, count_tokens

_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
# What templates wrap around a message, a tool call, a list of tools and a whole prompt. The last
# covers the default system text that many add.
_MESSAGE, _CALL, _TOOLS, _PROMPT = 7, 16, 120, 40
_REMEMBERED = 50_000
_WRITTEN_PARTS = (*REASONING_PARTS, "tool_use")
_CHINESE = re.compile("[\u4e00-\u9fff]")
_SEALED = re.compile(
    r'("(?:\w{0,20}[sS]ignature|encrypted_content|(?:redacted_thinking|reasoning\.encrypted)", "data)": ")([^"]{100,})'
)
_SEALED_CHARACTERS = 6
"""The characters of base64 for each token that is sealed in them."""


class Counter:
    """Counts text exactly, and allows generously for a chat template that it does not know."""

    def __init__(self, name: str, count: Callable[[str], int], attachment_tokens: int) -> None:
        self.name = name
        self.exact = count
        """The count that a recall's budget is in."""
        self._attachment = attachment_tokens
        self._excess: deque[float] = deque([1.0], maxlen=20)
        self._scale = 1.0
        self._sizes: dict[int, int] = {}

    def text(self, text: str) -> int:
        """Each prompt repeats most of the last one, so sizes are remembered: by hash, to hold nobody's words."""
        sizes = self._sizes
        if (size := sizes.get(key := hash(text) + len(text))) is None:
            if len(sizes) >= _REMEMBERED:
                sizes.clear()
            size = sizes[key] = self._scaled(self._measured(text)) if text else 0
        return size

    def content(self, body: Body) -> int:
        if is_plain(body):
            return self.text(body["content"]) + (self.text(body["name"]) if body.get("name") else 0)
        media = [part for part in _attachments(body) if part.get("type") not in _WRITTEN_PARTS]
        framing = _CALL * len(body.get("tool_calls") or ()) + self._attachment * len(media)
        return self._scaled(framing) + sum(map(self.text, _pieces(body)))

    def message(self, body: Body) -> int:
        return self._scaled(_MESSAGE) + self.content(body)

    def tools(self, tools: Sequence[Body]) -> int:
        return self._scaled(_TOOLS) + self.text(_schemas(tools)) if tools else 0

    def prompt(self, messages: Sequence[Body], tools: Sequence[Body]) -> int:
        return self._scaled(_PROMPT) + self.tools(tools) + sum(map(self.message, messages))

    def observe(self, messages: Sequence[Body], tools: Sequence[Body], reported: int) -> None:
        """Count higher from now on if the provider counted more than we did."""
        ratio = self._scale * reported / self.prompt(messages, tools)
        self._excess.append(ratio * 1.03 if ratio > 1 else 1.0)
        if (scale := max(self._excess)) != self._scale:
            self._scale, self._sizes = scale, {}

    def _measured(self, text: str) -> float:
        return self.exact(text)

    def _scaled(self, tokens: float) -> int:
        return math.ceil(tokens * self._scale)


class Estimate(Counter):
    """For an unknown model: cl100k_base with a margin, and a surcharge where vocabularies differ most.

    Small vocabularies spend a token on each digit and two or three on a Chinese character. Reported
    usage can remove the surcharge, but never the margin, so a server that silently truncates its
    prompts cannot teach us to overfill them.
    """

    def __init__(self, attachment_tokens: int) -> None:
        super().__init__("estimate", count_tokens, attachment_tokens)
        self._shares: deque[float] = deque(maxlen=20)
        self._share = 1.0

    def _measured(self, text: str) -> float:
        return self.exact(text) * 1.15 + _digits(text) + self._share * _wide(text)

    def observe(self, messages: Sequence[Body], tools: Sequence[Body], reported: int) -> None:
        texts = [_schemas(tools), *(piece for body in messages for piece in _pieces(body))]
        plain, wide = sum(map(self.exact, texts)), sum(map(_wide, texts))
        if wide > max(100, plain / 4) and reported > plain / 3:
            self._shares.append(min(max((reported - plain) / wide + 0.1, 0.0), 1.0))
            if (share := max(self._shares)) != self._share:
                self._share, self._sizes = share, {}
        super().observe(messages, tools, reported)


class Templated(Counter):
    """Counts the prompt as the model's own chat template writes it."""

    def __init__(self, name: str, count: Callable[[str], int], attachment_tokens: int, render: Render) -> None:
        super().__init__(name, count, attachment_tokens)
        self._render = render

    def prompt(self, messages: Sequence[Body], tools: Sequence[Body]) -> int:
        plain = [_for_template(body) for body in messages]
        try:
            text = self._render(plain, tools)
        except Exception:  # a template may refuse a shape that its server rearranges, such as two user turns
            return super().prompt(messages, tools)
        ignored = sum(self.content({**body, "content": _attachments(body) or ""}) for body in messages)
        # Where a template ignores tools, servers write them in themselves.
        if tools and text == self._render(plain, ()):
            ignored += self.tools(tools)
        # Servers put a start token before a template that lacks one.
        tokens = self.exact(text) + 1
        if any(body["role"] in RESULT_ROLES for body in plain):  # which a template may skip, too
            tokens = max(tokens, sum(map(self.message, plain)))
        return self._scaled(tokens) + ignored


def fewest_tokens(text: str) -> int:
    """Return a count that even the thriftiest vocabulary in use would exceed, in ordinary text."""
    plain = text.encode("ascii", "ignore").decode()
    others, chinese = len(text) - len(plain), 0 if text.isascii() else len(_CHINESE.findall(text))
    return int(0.85 * count_tokens(plain) + 0.15 * others + 0.3 * chinese)


def counter_from(choice: object, attachment_tokens: int) -> Counter:
    if choice is None:
        return Estimate(attachment_tokens)
    if callable(choice):
        return Counter(getattr(choice, "__name__", "custom"), choice, attachment_tokens)
    if not isinstance(choice, str | os.PathLike):
        raise InputError("tokenizer must be a model's name or folder, an encoding, or a function from text to a count")
    name = os.fspath(choice)
    if name in ENCODINGS:
        return Counter(name, functools.partial(count_tokens, encoding=name), attachment_tokens)
    count, render = _load(name)
    return Templated(name, count, attachment_tokens, render) if render else Counter(name, count, attachment_tokens)


def _load(name: str) -> tuple[Callable[[str], int], Render | None]:
    from tokenizers import Tokenizer

    file = Path(name) if Path(name).is_file() else hub.fetch(name, _FILES, enough=_FILES[:2]) / _FILES[0]
    try:
        tokenizer = Tokenizer.from_file(file).compile()
        render = template_in(file.parent)
    except Exception as error:
        raise ModelError(f"the tokenizer of {name!r} did not load: {error}") from error

    def count(text: str) -> int:
        return len(tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None))

    return count, render


def _pieces(body: Body) -> list[str]:
    """Every text in a message that a server may write into the prompt, unknown fields included."""
    fields = [
        {key: value} if key.endswith("signature") else value
        for key, value in body.items()
        if value and key not in ("role", "content", PROVIDER_STATE)
    ]
    extras = [value if isinstance(value, str) else _as_counted(value) for value in fields]
    blocks = [block for block in layout_of(body) if SLOT not in block]
    parts = [without_base64(_as_counted(part)) for part in (*_attachments(body), *blocks)]
    return [spoken(body), *extras, *parts]


def _as_counted(value: object) -> str:
    """Return a value as JSON, in which sealed reasoning costs about what the reasoning within it does."""
    text = json.dumps(value, ensure_ascii=False)
    return _SEALED.sub(lambda match: match[1] + " x" * (len(match[2]) // _SEALED_CHARACTERS), text)


def _attachments(body: Body) -> list[Body]:
    content = body.get("content")
    return [part for part in content if not text_field(part)] if isinstance(content, list) else []


def _for_template(body: Body) -> Body:
    """Only who said what. The rest is counted beside the template, which may or may not show it."""
    return {"role": "system" if body["role"] == "developer" else body["role"], "content": spoken(body)}


def _schemas(tools: Sequence[Body]) -> str:
    """Indented, as the costliest of the common templates write them."""
    return "\n".join(json.dumps(tool, ensure_ascii=False, indent=2) for tool in tools)


def _digits(text: str) -> float:
    return 0.7 * sum(map(text.count, "0123456789"))


def _wide(text: str) -> float:
    return 0.6 * (len(text.encode()) - len(text))
