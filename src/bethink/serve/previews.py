"""Ties a change to its dry run, so that it is refused if it would now do something else."""

import hashlib
import json
from typing import Any

from bethink import InputError, Receipt
from bethink.records.knowledge import SharedCase
from bethink.serve.errors import ApiError
from bethink.serve.operation import Call, Operation
from bethink.serve.schemas import Arguments

HEADER = "X-Bethink-Preview"
PREVIEWED = (Receipt, SharedCase)
"""What the operations that have a dry run return."""
_DERIVED = ("vectors", "summaries", "traces", "bytes", "files")
"""Counts that background work changes, though nobody has said anything."""


def tag_of(result: Receipt | SharedCase) -> str:
    """Return a digest of what a dry run would do."""
    reached: list[object]
    if isinstance(result, SharedCase):
        reached = [result.problem, result.verified, result.failed]
    else:
        counts = {kind: count for kind, count in result.counts.items() if kind not in _DERIVED}
        reached = [result.action, result.id, counts, [match.message_id for match in result.matches]]
    return hashlib.sha256(json.dumps(reached, sort_keys=True).encode()).hexdigest()[:32]


def perform_as_previewed(operation: Operation, call: Call, arguments: Arguments) -> Any:
    """Perform an operation. If the request has a dry run's tag, first make sure that it is still that dry run's."""
    tag = call.caller.header(HEADER)
    if tag is not None:
        if operation.response not in PREVIEWED:
            raise InputError(f"{operation.path} returns no receipt, so it takes no {HEADER} header")
        if tag != tag_of(operation.perform(call, arguments.model_copy(update={"dry_run": True}))):
            raise ApiError("preview_outdated", "this would no longer do what its dry run showed; run that again")
    return operation.perform(call, arguments)
