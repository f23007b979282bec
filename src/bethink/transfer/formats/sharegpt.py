"""ShareGPT conversations, whose tool calls and results are paired only by their order."""

import json
from collections.abc import Iterator
from typing import Any

from bethink.transfer.formats import openai
from bethink.transfer.parsing.fields import Record
from bethink.transfer.parsing.items import Found, RecordError
from bethink.transfer.parsing.message_ids import digest
from bethink.transfer.parsing.record_layout import Layout


def conversation(record: Record, where: str, layout: Layout) -> Iterator[Found]:
    """Yield a ShareGPT conversation, with its turns in OpenAI's shape."""
    return openai.turns(record, "conversations", where, layout, _Converter().convert)


class _Converter:
    def __init__(self) -> None:
        self._last_call = ""
        self._unanswered: list[str] = []

    def convert(self, turn: Record) -> list[Record]:
        if "from" not in turn:
            return [turn]
        speaker, value = str(turn["from"]).strip().lower(), turn.get("value")
        waiting, self._unanswered = self._unanswered, []
        if speaker in ("function_call", "tool_call"):
            calls = self._calls(value)
            self._unanswered = [call["id"] for call in calls]
            return [{"role": "assistant", "content": None, "tool_calls": calls}]
        if speaker in ("observation", "tool", "function_response", "tool_response"):
            return self._results(value, waiting)
        others = {key: item for key, item in turn.items() if key not in ("from", "value")}
        return [{**others, "role": speaker, "content": value}]

    def _calls(self, value: Any) -> list[Record]:
        parsed = _parsed(value)
        calls = []
        for call in parsed if parsed and isinstance(parsed, list) else [parsed]:
            if not isinstance(call, dict) or not isinstance(name := call.get("name"), str):
                raise RecordError("a function_call must be JSON with a name and arguments")
            function = {"name": name, "arguments": _text(call.get("arguments", {}))}
            self._last_call = f"call_{digest(self._last_call, *function.values())[:24]}"
            calls.append({"id": self._last_call, "type": "function", "function": function})
        return calls

    def _results(self, value: Any, waiting: list[str]) -> list[Record]:
        if not waiting:
            raise RecordError("an observation has no function_call before it")
        # Parallel calls are answered by one list, or by an observation each.
        parsed = _parsed(value) if len(waiting) > 1 else None
        results = parsed if isinstance(parsed, list) and len(parsed) == len(waiting) else [value]
        self._unanswered = waiting[len(results) :]
        return [
            {"role": "tool", "tool_call_id": call, "content": _text(result)}
            for call, result in zip(waiting, results, strict=False)
        ]


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
