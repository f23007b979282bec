"""Measures how many support conversations are read wholly right: the case, its status and each step's outcome.

    python benchmarks/support.py

The conversations are model-written and model-labelled. Turns alternate, the user's first. Those of the batch
"held-out" were written after the rules, and no rule has been fitted to them.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from bethink import Memory
from bethink.records.cases import Case

CONVERSATIONS = Path(__file__).parent / "cases" / "support.jsonl"


def claims_too_much(cases: list[Case], expected: dict[str, Any]) -> bool:
    fixes = [step.text.lower() for case in cases for step in case.steps if step.outcome == "verified"]
    unearned = any(not any(word.lower() in fix for word in expected["verified"]) for fix in fixes)
    return unearned or (expected["status"] != "solved" and any(case.status == "solved" for case in cases))


def is_right(cases: list[Case], expected: dict[str, Any]) -> bool:
    """An expected step is a word that its text must contain."""
    if not expected["status"]:
        return not cases
    if len(cases) != 1 or cases[0].status != expected["status"] or claims_too_much(cases, expected):
        return False
    return bool(cases[0].steps) and all(
        any(step.outcome == outcome and word.lower() in step.text.lower() for step in cases[0].steps)
        for outcome in ("verified", "failed")
        for word in expected[outcome]
    )


def main() -> None:
    total, right, overclaimed = Counter[str](), Counter[str](), Counter[str]()
    with Memory(":memory:", embedder=None) as memory:
        for number, line in enumerate(CONVERSATIONS.read_text(encoding="utf-8").splitlines()):
            expected, customer = json.loads(line), memory.user(str(number))
            for turn, text in enumerate(expected["turns"]):
                customer.add({"role": "assistant" if turn % 2 else "user", "content": text}, transcript=False)
            cases, batch = customer.cases(), expected["batch"]
            total[batch] += 1
            right[batch] += is_right(cases, expected)
            overclaimed[batch] += claims_too_much(cases, expected)
    for batch, count in total.items():
        print(
            f"{batch}: {right[batch]} of {count} right, {overclaimed[batch]} with a fix that the user did not confirm"
        )


if __name__ == "__main__":
    main()
