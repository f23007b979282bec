"""An agent's long turn, as a coding tool would send it."""

import json
import random

from talk import assistant, calls, result, system, user

TASK = "The nightly invoice job charges some customers twice. Find out why and fix it, without touching the schema."
PLAN = "My plan: reproduce it with the tests, trace each caller of settle(), add an idempotency key, then rerun them."
FINDING = "FAILED test_retry_once: expected 1 charge for account 5512, found 2"
_NAMES = ["invoice", "ledger", "retry", "charge", "account", "queue", "worker", "settle", "refund", "cursor", "batch"]


def source_file(seed, lines=170):
    """Return code of about 2,000 tokens."""
    pick = random.Random(seed).choice
    return "\n".join(
        f"    {pick(_NAMES)}_{pick(_NAMES)} = {pick(_NAMES)}({pick(_NAMES)}, limit={line})" for line in range(lines)
    )


def step(number):
    """Return one round: a call with its result."""
    id = f"call_{number}"
    if number == 2:
        return [calls(id, arguments='{"run": "pytest -x"}'), result(id, FINDING)]
    note = PLAN if number == 1 else f"Next I will read module {number}." if number % 3 == 0 else None
    call = calls(id, arguments=json.dumps({"path": f"billing/module_{number}.py"}))
    return [assistant(note, tool_calls=call["tool_calls"]), result(id, source_file(number))]


def turn(rounds):
    return [system("You are a careful engineer."), user(TASK), *(m for number in range(rounds) for m in step(number))]
