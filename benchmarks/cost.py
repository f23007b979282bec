"""What a conversation's input costs against resending all of it, at the full price and where a prefix is cached."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from report import Table

from bethink import Memory
from bethink.demo import Backdated, story
from bethink.evaluate.sets import read_set
from bethink.text.content import spoken
from bethink.text.tokens import count_tokens

CACHED_PRICE = 0.1
_WINDOW = 128_000
_LANGUAGES = {"en": ("English", "prefeval"), "zh": ("Chinese", "lifebench-zh")}


@dataclass
class Bill:
    """Adds up prompts. What one has in common with the start of the one before it is cached."""

    tokens: int = 0
    cached: int = 0
    _before: list[str] = field(default_factory=list)

    def add(self, messages: list[dict]) -> None:
        texts = [f"{message['role']}: {spoken(message)}" for message in messages]
        self.tokens += sum(map(count_tokens, texts))
        for text, before in zip(texts, self._before, strict=False):
            self.cached += count_tokens(os.path.commonprefix([text, before]))  # noqa: RUF071
            if text != before:
                break
        self._before = texts

    @property
    def at_cached_price(self) -> float:
        return self.tokens - (1 - CACHED_PRICE) * self.cached


def public_turns(folder: Path, language: str, count: int) -> list[dict]:
    """Return pairs of messages from a public set, as the user's and the assistant's."""
    conversations = read_set(folder / f"{_LANGUAGES[language][1]}.jsonl.gz")
    texts = [message["content"] for conversation in conversations for message in conversation.messages]
    return [{"user": texts[2 * number], "assistant": texts[2 * number + 1]} for number in range(count)]


def converse(system: str, turns: list[dict]) -> tuple[Bill, Bill, list[bool]]:
    """Return the bills of bethink and of resending, and whether each question's prompt held its answer."""
    clock, ours, resent, found = Backdated(datetime(2026, 1, 1, tzinfo=UTC)), Bill(), Bill(), []
    history = [{"role": "system", "content": system}]
    with Memory(":memory:", clock=clock, settings={"background": False}) as memory:
        scope = memory.user("u")
        for turn in turns:
            clock.at += timedelta(minutes=5)
            said = [{"role": role, "content": turn[role]} for role in ("user", "assistant")]
            prompt = scope.context([history[0], said[0]], session="s", window=_WINDOW, trace=False).messages
            ours.add(prompt)
            resent.add([*history, said[0]])
            if "expects" in turn:
                found.append(any(turn["expects"] in spoken(message) for message in prompt))
            history += said
            scope.add(said, session="s")
            memory.flush()
    return ours, resent, found


def costs(folder: Path) -> Table:
    header = ["Against resending", "Tokens a turn", "Full price", "Cached price", "Cacheable", "Details that came back"]
    rows = []
    for language, (title, _) in _LANGUAGES.items():
        script, public = story(language), public_turns(folder, language, 300)
        turns = script["turns"]
        asking = next(at for at, turn in enumerate(turns) if "expects" in turn)
        for name, conversation in {
            "the demo, 100 turns": turns,
            "the demo with 200 more, 300 turns": [*turns[:asking], *public[:200], *turns[asking:]],
            "public text, 100 turns": public[200:],
        }.items():
            ours, resent, found = converse(script["system"], conversation)
            size = sum(count_tokens(turn["user"] + turn["assistant"]) for turn in conversation) / len(conversation)
            ratios = ours.tokens / resent.tokens, ours.at_cached_price / resent.at_cached_price
            details = f"{sum(found)} of {len(found)}" if found else ""
            cells = [f"{size:.0f}", *(f"{ratio:.2f}" for ratio in ratios), f"{ours.cached / ours.tokens:.0%}", details]
            rows.append([f"{title}, {name}", *cells])
    return Table(header, rows)
