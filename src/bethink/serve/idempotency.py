"""Runs a write once for each Idempotency-Key.

What is kept of its result is counts and bethink's own ids. The rest is read afresh for a replay, so that
a replay can show nothing that has been erased.
"""

import contextlib
import hmac
import json
import re
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from bethink.errors import NotFoundError
from bethink.records.facts import Fact
from bethink.records.names import checked_name
from bethink.records.receipts import Receipt
from bethink.records.results import Added
from bethink.serve.auth import NAMESPACE_HEADER, TIMEZONE_HEADER
from bethink.serve.errors import ApiError
from bethink.serve.operation import Call, Done, Operation
from bethink.serve.schemas import Arguments
from bethink.store import idempotency

HEADER = "Idempotency-Key"


def is_replayable(operation: Operation) -> bool:
    """The others read, or do no harm when they are repeated."""
    return operation.right != "read" and operation.gives in (Added, Fact, Receipt, Done)


def once(operation: Operation, call: Call, given: Arguments, key: str, form: TypeAdapter[Any]) -> tuple[Any, bool]:
    """Return the result, and whether it is an earlier request's."""
    operation.admit(call.caller)
    database, headers = call.backend.database, call.caller.headers
    secret = json.dumps([headers["authorization"].split()[-1], checked_name(key, HEADER)]).encode()
    config = call.backend.config
    naming = (config.user_header, config.session_header, NAMESPACE_HEADER, TIMEZONE_HEADER)
    named = [headers.get(name.lower()) for name in naming]
    said = json.dumps([operation.path, named, given.model_dump(exclude_unset=True)], sort_keys=True)
    hash, request = (hmac.new(secret, text.encode(), "sha256").hexdigest() for text in ("", said))
    if earlier := idempotency.claim(database, hash, request):
        if earlier.request != request:
            raise ApiError("idempotency_mismatch", f"this {HEADER} was used for a different request")
        if earlier.outcome is None:
            raise ApiError("idempotency_in_progress", "this request is still running", {"Retry-After": "1"})
        return _replayed(operation, call, given, earlier.outcome, form), True
    try:
        result = operation.perform(call, given)
    except Exception:
        idempotency.release(database, hash)
        raise
    idempotency.finish(database, hash, _kept(result, form))
    return result, False


def _kept(result: object, form: TypeAdapter[Any]) -> str:
    if isinstance(result, Fact):
        return result.id
    if isinstance(result, Added):
        ids = [id if _is_ours(id) else "" for id in result.ids]
        result = replace(result, ids=ids, retracted=list(filter(_is_ours, result.retracted)))
    elif isinstance(result, Receipt):
        result = replace(result, notes=[], matches=[])
    return form.dump_json(result).decode()


def _replayed(operation: Operation, call: Call, given: Arguments, kept: str, form: TypeAdapter[Any]) -> object:
    if operation.gives is Fact:
        scope = call.scope
        with contextlib.suppress(NotFoundError):
            return scope._services.facts.get(scope._place, kept)
        raise NotFoundError("this request was carried out, and its fact has since been erased or has expired")
    if isinstance(result := form.validate_json(kept), Added):
        sent = getattr(given, "messages", None) or getattr(given, "reply", [])
        own = [message.get("id") if isinstance(message, dict) else None for message in _listed(sent)]
        return replace(result, ids=[id if key is None else str(key) for id, key in zip(result.ids, own, strict=False)])
    return result


def _listed(messages: object) -> list[object]:
    return messages if isinstance(messages, list) else [messages]


def _is_ours(id: str) -> bool:
    return bool(re.fullmatch(r"m[0-9]+\.[0-9]+", id))
