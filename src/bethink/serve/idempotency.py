"""Runs a write once for each Idempotency-Key.

What is kept of its result is counts and bethink's own ids. The rest is read afresh for a replay, so that
a replay can show nothing that has been erased.
"""

import hmac
import json
import re
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from bethink import Fact, NotFoundError, Receipt
from bethink.records.names import checked_name
from bethink.records.results import Added
from bethink.serve.auth import NAMESPACE_HEADER, TIMEZONE_HEADER
from bethink.serve.errors import ApiError
from bethink.serve.operation import Call, Done, Operation
from bethink.serve.previews import perform_as_previewed
from bethink.serve.schemas import Arguments

HEADER = "Idempotency-Key"


def is_replayable(operation: Operation) -> bool:
    """Return whether an operation takes the header. The others read, or do no harm when they are repeated."""
    return operation.right != "read" and operation.response in (Added, Fact, Receipt, Done)


def perform_once(
    operation: Operation, call: Call, arguments: Arguments, key: str, adapter: TypeAdapter[Any]
) -> tuple[Any, bool]:
    """Perform an operation unless `key` was used before. Return the result, and whether it is a replay."""
    operation.admit(call.caller)
    records = call.backend.hosting.idempotency
    key_hash, request_hash = _hashes(operation, call, arguments, key)
    earlier = records.claim(key_hash, request_hash)
    if earlier:
        if earlier.request != request_hash:
            raise ApiError("idempotency_mismatch", f"this {HEADER} was used for a different request")
        if earlier.outcome is None:
            raise ApiError("idempotency_in_progress", "this request is still running", {"Retry-After": "1"})
        return _replay(operation, call, arguments, earlier.outcome, adapter), True
    try:
        result = perform_as_previewed(operation, call, arguments)
    except Exception:
        records.release(key_hash)
        raise
    records.finish(key_hash, _outcome(result, adapter))
    return result, False


def _hashes(operation: Operation, call: Call, arguments: Arguments, key: str) -> tuple[str, str]:
    """Hash the key and the request. The API key is the secret, so that nobody can test guesses against the store."""
    headers, config = call.caller.headers, call.backend.config
    api_key = headers["authorization"].split()[-1]
    secret = json.dumps([api_key, checked_name(key, HEADER)]).encode()
    names = (config.user_header, config.session_header, NAMESPACE_HEADER, TIMEZONE_HEADER)
    values = [headers.get(name.lower()) for name in names]
    request = json.dumps([operation.path, values, arguments.model_dump(exclude_unset=True)], sort_keys=True)
    return hmac.new(secret, b"", "sha256").hexdigest(), hmac.new(secret, request.encode(), "sha256").hexdigest()


def _outcome(result: object, adapter: TypeAdapter[Any]) -> str:
    """Return what is kept of a result: nothing that a user wrote."""
    if isinstance(result, Fact):
        return result.id
    if isinstance(result, Added):
        ids = [id if _is_generated(id) else "" for id in result.ids]
        result = replace(result, ids=ids, retracted=[id for id in result.retracted if _is_generated(id)])
    elif isinstance(result, Receipt):
        result = replace(result, notes=[], matches=[], namespace=None)
    return adapter.dump_json(result).decode()


def _replay(operation: Operation, call: Call, arguments: Arguments, outcome: str, adapter: TypeAdapter[Any]) -> object:
    if operation.response is Fact:
        try:
            return call.backend.hosting.fact(call.scope, outcome)
        except NotFoundError:
            message = "this request was carried out, and its fact has since been erased or has expired"
            raise NotFoundError(message) from None
    result = adapter.validate_json(outcome)
    if isinstance(result, Added):
        pairs = zip(result.ids, _client_ids(arguments), strict=False)
        return replace(result, ids=[kept if own is None else str(own) for kept, own in pairs])
    return result


def _client_ids(arguments: Arguments) -> list[object]:
    """Return the id that the client gave each message of an `add` or a `regenerate`, or None where it gave none."""
    sent = getattr(arguments, "messages", None) or getattr(arguments, "reply", [])
    messages = sent if isinstance(sent, list) else [sent]
    return [message.get("id") if isinstance(message, dict) else None for message in messages]


def _is_generated(id: str) -> bool:
    return bool(re.fullmatch(r"m[0-9]+\.[0-9]+", id))
