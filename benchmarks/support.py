"""Measures how many support stories are read wholly right: the cases, which are solved, and each step's outcome.

    python benchmarks/support.py

The stories are model-written and model-labelled. Those of `support.jsonl` guided the code and its examples. Those of
`support-test.jsonl` were written with no sight of either, and nothing may be tuned to them.
Each day of a story is a session of its own.
"""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bethink import Memory

FOLDER = Path(__file__).parent / "cases"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def stories_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def cases_read(story):
    """Return the cases that a new user has after a story. A message's id is its index."""
    with Memory(":memory:", embedder=None, settings={"background": False}) as memory:
        customer = memory.user("customer")
        for index, said in enumerate(story["messages"]):
            at = START + timedelta(days=said["day"], minutes=index)
            message = {"role": said["role"], "content": said["content"], "at": at, "id": str(index)}
            customer.add(message, session=f"day {said['day']}", transcript=False)
        return customer.cases()


def outcomes(case):
    """Return each step's text and outcome. The fix of a case that has reopened did not last, so it failed."""
    names = {"proposed": "untried", "failed": "failed", "verified": "worked" if case.status == "solved" else "failed"}
    return [(step.text.lower(), names[step.outcome]) for step in case.steps]


def has_false_fix(cases, story):
    """Whether a step is said to have worked that is not known to have, or more is said to be solved than is."""
    steps = [step for case in story["cases"] for step in case["steps"]]
    fixes = [text for case in cases for text, outcome in outcomes(case) if outcome == "worked"]
    named = [{step["outcome"] for step in steps if step["words"].lower() in fix} for fix in fixes]
    too_many = sum(case.status == "solved" for case in cases) > sum(case["solved"] for case in story["cases"])
    return too_many or any(found != {"worked"} for found in named)


def is_right(cases, story):
    def matches(case, expected):
        steps = all(
            any(step["words"].lower() in text and outcome == step["outcome"] for text, outcome in outcomes(case))
            for step in expected["steps"]
        )
        return steps and (case.status == "solved") == expected["solved"]

    same = len(cases) == len(story["cases"]) and all(map(matches, cases, story["cases"]))
    return same and not has_false_fix(cases, story)


def report(path):
    total, right, counted, false_fixes = Counter(), Counter(), Counter(), Counter()
    for story in stories_in(path):
        cases, language = cases_read(story), story["language"]
        total[language] += 1
        right[language] += is_right(cases, story)
        counted[language] += len(cases) == len(story["cases"])
        false_fixes[language] += has_false_fix(cases, story)
    for language, count in total.items():
        print(
            f"{path.name}, {language}: {right[language]} of {count} wholly right,",
            f"{counted[language]} with the right number of cases, {false_fixes[language]} with a false fix",
        )


if __name__ == "__main__":
    report(FOLDER / "support.jsonl")
    report(FOLDER / "support-test.jsonl")
