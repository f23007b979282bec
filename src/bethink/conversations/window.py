"""A model's context window, and how its server's answers correct it."""

import logging
from dataclasses import dataclass, field
from typing import Literal, Self

from bethink.models.counters import Counter, fewest_tokens
from bethink.models.overflow import OverflowRefusal
from bethink.models.windows import window_in_table
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
from bethink.records.results import Context
from bethink.text.content import spoken, text_field

log = logging.getLogger("bethink")

Source = Literal["setting", "upstream", "table", "refusal", "usage", "default"]

_PLAUSIBLE = 3
"""Usage beyond this many times our count is the provider's own additions, such as search results."""
_SMALLEST_CUT, _SMALLEST_REMAINDER = 2048, 512
"""No server cuts a shorter prompt in silence, and a usage under the second is not that of a whole prompt."""


@dataclass
class ModelWindow:
    """One model's limits, in tokens. Keep one for each model: an exchange corrects it from the server's answers."""

    window: int = DEFAULT_WINDOW
    reserve: int = DEFAULT_RESERVE
    counter: Counter | None = None
    """Stands in for the Memory's tokenizer."""
    source: Source = field(default="setting", kw_only=True)
    """Where the window came from."""
    proven: int = field(default=0, kw_only=True)
    """The most tokens that the server is known to read."""

    @classmethod
    def of(cls, model: str, url: str | None = None, *, reserve: int = DEFAULT_RESERVE) -> Self:
        """Return the window that a table of hosted models has for one at a base URL, or else the default."""
        if entry := window_in_table(model, url):
            return cls(entry.window, reserve, source="table", proven=entry.window if entry.is_at_provider else 0)
        return cls(DEFAULT_WINDOW, reserve, source="default")

    def take_stated(self, window: int | None) -> None:
        """Take the window that the server gives in its list of models, if it gives one."""
        if window:
            self.window, self.proven, self.source = window, window, "upstream"

    def reserve_for(self, asked: object) -> int:
        """Return the room to keep for a reply of at most `asked` tokens, which is never over half of the window."""
        return min(asked if isinstance(asked, int) and asked > 0 else self.reserve, self.window // 2)

    def reply_limit(self, context: Context, asked: object) -> int | None:
        """Return what a prompt leaves for its reply, if that is less than `asked` and the window is no mere default."""
        room = self.window - context.tokens
        return room if self.source != "default" and isinstance(asked, int) and asked > room else None

    def observe(self, context: Context, prompt_tokens: object) -> bool:
        """Teach the counter what the server counted for a prompt, and say whether it learned.

        A model's counter serves every user, so it learns only from plausible counts of plain text.
        """
        if not isinstance(prompt_tokens, int) or not 0 < prompt_tokens < _PLAUSIBLE * context.tokens:
            return False
        if self.counter is None or _has_attachments(context):
            return False
        self.counter.observe(context.messages, context.tools, prompt_tokens)
        return True

    def notice_cut(self, context: Context, prompt_tokens: object) -> bool:
        """Say whether the server read fewer tokens than a prompt can have had, and if so lower the window."""
        if not isinstance(prompt_tokens, int) or prompt_tokens < _SMALLEST_REMAINDER:
            return False
        self.proven = max(self.proven, prompt_tokens)
        whole = max(self.proven, _SMALLEST_CUT)
        if context.tokens <= whole:
            return False
        fewest = sum(fewest_tokens(spoken(body)) for body in context.messages)
        if fewest <= whole:
            return False
        # Whole messages are dropped, so the usage falls short of the window, which is most often a power of two.
        self.window, self.source = min(self.window, fewest, 1 << (whole - 1).bit_length()), "usage"
        sizes = {"read": prompt_tokens, "sent": context.tokens, "window": self.window}
        log.warning("the model's server cut a prompt short, so later ones will be smaller", extra={"fields": sizes})
        return True

    def shrink(self, context: Context, refusal: OverflowRefusal, asked: object = None) -> bool:
        """Take the server's word for its window and its count. If it gives neither, aim a quarter lower.

        `asked` is the refused request's limit on its reply. Says whether the window is now what the server stated.
        """
        counted, stated = refusal.prompt_tokens, refusal.window
        learned = self.observe(context, counted) and isinstance(counted, int) and counted > context.tokens
        was_default = self.source == "default"
        if stated and (stated < self.window or (was_default and stated > self.window)):
            self.window, self.reserve, self.source = stated, min(self.reserve, stated // 2), "refusal"
            return True
        self.source = "refusal" if was_default else self.source
        if not (learned or self.reply_limit(context, asked)):
            self.window, self.source = self.reserve + context.tokens * 3 // 4, "refusal"
        return stated == self.window


def _has_attachments(context: Context) -> bool:
    for message in context.messages:
        content = message.get("content")
        if isinstance(content, list) and not all(map(text_field, content)):
            return True
    return False
