"""A model's context window, and how its server's answers correct it."""

from dataclasses import dataclass

from bethink.models.chat import OverflowRefusal
from bethink.models.counters import Counter
from bethink.records.defaults import DEFAULT_RESERVE, DEFAULT_WINDOW
from bethink.records.results import Context
from bethink.text.content import text_field

_PLAUSIBLE = 3
"""Usage beyond this many times our count is the provider's own additions, such as search results."""


@dataclass
class ModelWindow:
    """One model's limits, in tokens. Keep one for each model: an exchange lowers it if the server states less."""

    window: int = DEFAULT_WINDOW
    reserve: int = DEFAULT_RESERVE
    counter: Counter | None = None
    """Stands in for the Memory's tokenizer."""

    def reserve_for(self, asked: object) -> int:
        """Return the room to keep for a reply of at most `asked` tokens, which is never over half of the window."""
        return min(asked if isinstance(asked, int) and asked > 0 else self.reserve, self.window // 2)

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

    def shrink(self, context: Context, refusal: OverflowRefusal) -> bool:
        """Take the server's word for its window and its count. If it gives neither, aim a quarter lower.

        Says whether the window is now the one that the server stated.
        """
        counted, stated = refusal.prompt_tokens, refusal.window
        learned = self.observe(context, counted) and isinstance(counted, int) and counted > context.tokens
        if isinstance(stated, int) and 0 < stated < self.window:
            self.window, self.reserve = stated, min(self.reserve, stated // 2)
            return True
        if not learned:
            self.window = self.reserve + context.tokens * 3 // 4
        return False


def _has_attachments(context: Context) -> bool:
    for message in context.messages:
        content = message.get("content")
        if isinstance(content, list) and not all(map(text_field, content)):
            return True
    return False
