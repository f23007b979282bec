"""ShareGPT conversations, whose tool calls and results are paired only by their order."""

import json
from collections.abc import Iterator
from typing import Any

from bethink.text.blocks import Block, find_blocks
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
        if speaker in ("gpt", "assistant") and (blocks := _tagged(value, "tool_call")):
            return [self._reply_with_calls(str(value), blocks)]
        if speaker in ("observation", "tool", "function_response", "tool_response"):
            return self._results(value, waiting)
        others = {key: item for key, item in turn.items() if key not in ("from", "value")}
        return [{**others, "role": speaker, "content": value}]

    def _reply_with_calls(self, text: str, blocks: list[Block]) -> Record:
        """Hermes writes a reply's calls into its text."""
        calls = []
        for block in blocks:
            written = text[block.inner_start : block.inner_end].strip()
            call = _parsed(written)
            # A model's call may be malformed, and was answered all the same.
            if not isinstance(call, dict) or not isinstance(call.get("name"), str):
                call = {"name": "unknown", "arguments": written}
            calls += self._calls(call)
        self._unanswered = [call["id"] for call in calls]
        starts, ends = [0, *(block.end for block in blocks)], [*(block.start for block in blocks), len(text)]
        said = "".join(text[start:end] for start, end in zip(starts, ends, strict=True)).strip()
        return {"role": "assistant", "content": said or None, "tool_calls": calls}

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
        # Parallel calls are answered by one list, by a tagged block each, or by an observation each.
        parsed = _parsed(value) if len(waiting) > 1 else None
        if 0 < len(blocks := _tagged(value, "tool_response")) <= len(waiting):
            results = [_response(value[block.inner_start : block.inner_end].strip()) for block in blocks]
        else:
            results = parsed if isinstance(parsed, list) and len(parsed) == len(waiting) else [value]
        self._unanswered = waiting[len(results) :]
        return [
            {"role": "tool", "tool_call_id": call, "content": _text(result)}
            for call, result in zip(waiting, results, strict=False)
        ]


def _tagged(value: Any, tag: str) -> list[Block]:
    if not isinstance(value, str) or f"<{tag}>" not in value:
        return []
    return [block for block in find_blocks(value) if block.shape == "tag" and block.name == tag]


def _response(written: str) -> Any:
    """Hermes wraps a result with the name of its tool."""
    parsed = _parsed(written)
    is_wrapped = (
        isinstance(parsed, dict) and "content" in parsed and parsed.keys() <= {"tool_call_id", "name", "content"}
    )
    return parsed["content"] if is_wrapped else written


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
