"""How much a model takes, and how its server's answers correct that."""

from collections.abc import Sequence
from dataclasses import dataclass

from bethink.models.chat import OverflowRefusal
from bethink.models.counters import Counter
from bethink.records.messages import Body
from bethink.records.results import Context
from bethink.text.content import text_field

MOST_REFITS = 4
_PLAUSIBLE = 3
"""Usage beyond this many times our count is the provider's own additions, such as search results."""


@dataclass
class Window:
    window: int
    reserve: int
    counter: Counter

    def reserving(self, asked: object) -> int:
        """Clients often ask for a longer reply than a small window could hold, so it gets half at most."""
        return min(asked if isinstance(asked, int) and asked > 0 else self.reserve, self.window // 2)

    def observe(self, context: Context, prompt_tokens: object) -> bool:
        """A model's counter serves every user, so it learns only from plain text. Says whether it did."""
        if not isinstance(prompt_tokens, int) or not 0 < prompt_tokens < _PLAUSIBLE * context.tokens:
            return False
        if plain := not _has_attachments(context.messages):
            self.counter.observe(context.messages, context.tools, prompt_tokens)
        return plain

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


def _has_attachments(messages: Sequence[Body]) -> bool:
    lists = (content for message in messages if isinstance(content := message.get("content"), list))
    return any(not text_field(part) for parts in lists for part in parts)
