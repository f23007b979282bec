"""Reads a model's reply. What cannot be read is an error, whose text repeats nothing of the reply."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bethink.errors import ModelError
from bethink.records.claims import Claim, Gist

_LONGEST = 100_000
_DEEPEST = 12
_MOST_CLAIMS = 100
_UNSTATED_CONFIDENCE = 0.8
_DOUBTFUL = 0.5
_CONFIDENCE_WORDS = {"high": 0.9, "medium": 0.6, "low": 0.3, "高": 0.9, "中": 0.6, "低": 0.3}
_THINKING = r"(?:think|thinking|thought|reasoning)"
_OPENING = r"""\{\s{0,99}(?:["'“]|\w{1,30} ?:|//|\Z)|\[\s{0,99}(?:\{|\Z)"""
# A string that is never closed takes the rest, so that the brackets in it do not count.
_STRUCTURE = r""""(?>(?:[^"\\]|\\.)*)"?|(?<=[:,\[{ ])'(?>(?:[^'"\\\n]|\\.){0,400})'|[\[\]{}]"""
_CUT_OFF = "the model's reply was cut off"
_UNREADABLE = "the model's reply was not JSON in the form asked for"


class Reading(NamedTuple):
    """The claims and the summary in a model's reply."""

    claims: list[Claim]
    gist: Gist | None


def reading_of(reply: object) -> Reading:
    """The claims and the summary as the model gave them, unchecked."""
    if not isinstance(reply, str):
        raise ModelError(f"the model's reply was {type(reply).__name__}, not text")
    if len(reply) > _LONGEST:
        raise ModelError("the model's reply was too long to read")
    answer = _after_thinking(reply).strip()
    if not answer:
        raise ModelError("the model's reply was empty")
    if re.fullmatch(r"(?:```\w*)?\s*+\[\s*+\]\s*+(?:```)?", answer):
        return Reading([], None)
    found = [_parsed(text) for text in _structures(answer)]
    readings = [reading for data in found if (reading := _reading(data))]
    if not readings:
        raise ModelError(_UNREADABLE)
    # Prose may show the form before or after the answer, and some models write one object a line.
    claims = dict.fromkeys(claim for reading in readings for claim in reading.claims)
    gists = [reading.gist for reading in readings if reading.gist] or [*filter(None, map(_gist, found))]
    return Reading(list(claims)[:_MOST_CLAIMS], gists[-1] if gists else None)


def _after_thinking(reply: str) -> str:
    """Some templates open the think block in the prompt, so a closing tag alone ends it too."""
    if re.match(r"\s*+(?:```\w*\s*+)?[\[{]\s*+[\"{]", reply) and _is_whole_json(reply):
        return reply
    answer = re.split(rf"(?i)</{_THINKING}>|\[/think\]", reply)[-1]
    if re.search(rf"(?i)<{_THINKING}>|\[think\]", answer):
        raise ModelError(_CUT_OFF)
    return answer


def _is_whole_json(reply: str) -> bool:
    try:
        json.loads(reply.strip().removeprefix("```").removeprefix("json").removesuffix("```"))
    except (ValueError, RecursionError):
        return False
    return True


def _structures(answer: str) -> Iterator[str]:
    """Each object or list that stands in the text. Only whole ones may be repaired."""
    opening, structure = re.compile(_OPENING), re.compile(_STRUCTURE, re.DOTALL)
    position = 0
    while start := opening.search(answer, position):
        depth = 0
        for mark in structure.finditer(answer, start.start()):
            depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
            if depth > _DEEPEST:
                raise ModelError(_UNREADABLE)
            if not depth:
                position = mark.end()
                break
        else:
            raise ModelError(_CUT_OFF)
        yield answer[start.start() : position]


def _parsed(text: str) -> object:
    import json_repair

    try:
        return json_repair.loads(text)
    except (ValueError, RecursionError):
        # Their texts may quote the reply.
        raise ModelError(_UNREADABLE) from None


def _fields(data: object) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in data.items()} if isinstance(data, dict) else {}


def _reading(data: object) -> Reading | None:
    if isinstance(data, list) and len(data) == 1 and "facts" in _fields(data[0]):
        data = data[0]
    fields = _fields(data)
    items = fields.get("facts", fields.get("claims", data))
    if items is None or items == []:
        return Reading([], _gist(data)) if fields else None
    facts = [_fields(item) for item in (items if isinstance(items, list) else [items])]
    # A model that hands back the blank form has not answered.
    claims = [claim for fact in facts if fact.get("slot") and "value" in fact for claim in _claims(fact)]
    return Reading(claims, _gist(data)) if claims else None


def _claims(fact: dict[str, Any]) -> Iterator[Claim]:
    """A missing quote stays empty, so that the claim is refused where refusals are logged."""
    values = fact["value"] if isinstance(fact["value"], list) and fact["value"] else [fact["value"]]
    for value in values:
        yield Claim(
            _text(fact.get("subject", "user")),
            _text(fact["slot"]),
            _text(value),
            _text(fact.get("quote")),
            _confidence(fact.get("confidence")),
            negated=_is_true(fact.get("negated")),
            change=_is_true(fact.get("change")),
        )


def _gist(data: object) -> Gist | None:
    fields = _fields(data)
    fields = _fields(fields.get("summary")) or fields
    problem, solution = _text(fields.get("problem")), _text(fields.get("solution"))
    entities = fields.get("entities")
    if not isinstance(entities, list):
        entities = re.split("[,，、;；]", _text(entities))
    names = (_text(_fields(entity).get("name", entity)) for entity in entities)
    return Gist(problem, solution, tuple(filter(None, names))) if problem or solution else None


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    # JSON can spell half of a surrogate pair, and NUL, which no store takes.
    return str(value).encode(errors="ignore").decode().replace("\0", "").strip()


def _is_true(value: object) -> bool:
    return value is True or _text(value).lower() in ("true", "yes", "1", "是")


def _confidence(value: object) -> float:
    if value is None:
        return _UNSTATED_CONFIDENCE
    text = _text(value).lower()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return _CONFIDENCE_WORDS.get(text, _DOUBTFUL)
    if not math.isfinite(number) or not 0 <= number <= 100:
        return _DOUBTFUL
    return number / 100 if number > 1 or text.endswith("%") else number
