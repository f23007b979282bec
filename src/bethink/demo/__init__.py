"""Replays a long conversation through the real pipeline. The replies are scripted; nothing else is."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any

from bethink.memory import Memory
from bethink.text.content import spoken
from bethink.text.tokens import count_tokens

USER, SESSION = "novelist", "draft"


@dataclass(frozen=True, slots=True)
class DemoTurn:
    """What one turn of the demo cost, and whether a detail from long before came back."""

    number: int
    question: str
    prompt_tokens: int
    memory_tokens: int
    history_tokens: int
    """What resending everything would take, in cl100k_base."""
    expects: str | None
    planted: int | None
    recalled: str | None
    """The line of the prompt that holds the expected detail, if it came back."""
    degraded: str | None


@dataclass
class Backdated:
    """The clock of a demo's Memory, so that its turns are learned from and measured on the days that they tell of."""

    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def __call__(self) -> datetime:
        return self.at


def story(language: str) -> dict[str, Any]:
    """Return the scripted conversation in `language`."""
    return dict(json.loads(files(__name__).joinpath(f"{language}.json").read_bytes()))


def replay(
    memory: Memory, clock: Backdated, language: str, window: int = 8192, reserve: int = 1000
) -> Iterator[DemoTurn]:
    """Build a prompt for each scripted turn, yield its figures, and store the turn with its reply."""
    script, scope = story(language), memory.user(USER)
    system = {"role": "system", "content": script["system"]}
    start, history = datetime.now(UTC) - timedelta(days=10), count_tokens(script["system"])
    for number, turn in enumerate(script["turns"], 1):
        clock.at = at = start + timedelta(days=number // 11, minutes=number)
        asked = {"role": "user", "content": turn["user"], "at": at}
        context = scope.context([system, asked], session=SESSION, window=window, reserve=reserve, now=at)
        lines = (line for message in context.messages for line in spoken(message).splitlines())
        found = next((line.strip() for line in lines if turn["expects"] in line), None) if "expects" in turn else None
        history += count_tokens(turn["user"])
        yield DemoTurn(
            number,
            turn["user"],
            context.tokens,
            context.report.sections["memory"],
            history,
            turn.get("expects"),
            turn.get("planted"),
            found,
            context.report.degraded,
        )
        scope.add([asked, {"role": "assistant", "content": turn["assistant"], "at": at}], session=SESSION)
        history += count_tokens(turn["assistant"])
