"""Measures the fact rules: recall on written statements, and a sample of claims to label for precision.

    python benchmarks/facts.py DATA_DIR [--sample FILE] [--seed N] [--half tuning]

DATA_DIR holds `recall/*.jsonl.gz` and `dialogues/*.jsonl.gz`. Their sessions are split in two by a hash:
tune on one half, and label only the other. The statements of the batch "held-out" were written after the
rules, and no rule has been fitted to them.
"""

import argparse
import gzip
import hashlib
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from bethink.extract.rules import claims_in, references_in
from bethink.records.claims import Claim

STATEMENTS = Path(__file__).parent / "cases" / "statements.jsonl"
TODAY = date(2026, 6, 1)
SAMPLE_SIZE = 200
# Less certain claims wait for review, and never reach a prompt unseen.
THRESHOLD = 0.7


def meets(claim: Claim, expected: dict[str, Any]) -> bool:
    """An expected value is the least that the claim's value must contain."""
    return (
        (claim.subject, claim.slot) == (expected["subject"], expected["slot"])
        and claim.negated == expected.get("negated", False)
        and expected["value"] in claim.value
    )


def print_recall() -> None:
    wanted: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for line in STATEMENTS.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        claims = claims_in(case["text"], TODAY)
        group = f"{case.get('batch', 'tuning')}, {case['language']}"
        for expected in case["claims"]:
            wanted[group] += 1
            if any(meets(claim, expected) for claim in claims):
                found[group] += 1
            else:
                print(f"missed {expected['slot']}: {case['text']}")
    for group, count in sorted(wanted.items()):
        print(f"recall, {group}: {found[group]}/{count} = {found[group] / count:.1%}")
    print(f"recall: {found.total()}/{wanted.total()} = {found.total() / wanted.total():.1%}")


def user_messages(folder: Path, half: str) -> Iterator[tuple[str, str, date]]:
    """The set, text and day of each user message in one half of the data."""
    for path in sorted([*folder.glob("recall/*.jsonl.gz"), *folder.glob("dialogues/*.jsonl.gz")]):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for conversation in map(json.loads, lines):
                for message in conversation["messages"]:
                    session = f"{conversation['id']}/{message.get('session', '')}"
                    held_out = hashlib.sha256(session.encode()).digest()[0] % 2 == 1
                    if message["role"] == "user" and held_out == (half == "held-out"):
                        day = date.fromisoformat(message["at"][:10]) if "at" in message else TODAY
                        yield path.name.split(".")[0], message["content"], day


def write_sample(folder: Path, half: str, seed: int, target: Path) -> None:
    rows = [
        {"set": name, **asdict(claim), "today": day, "message": text}
        for name, text, day in user_messages(folder, half)
        for claim in [*claims_in(text, day), *references_in(text)]
        if claim.confidence >= THRESHOLD
    ]
    sample = random.Random(seed).sample(rows, min(SAMPLE_SIZE, len(rows)))
    lines = (json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in sample)
    target.write_text("".join(lines), encoding="utf-8")
    print(f"{len(sample)} of the {len(rows)} claims from the {half} half are in {target}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--sample", type=Path, default=Path(tempfile.gettempdir()) / "claims-sample.jsonl")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    options = parser.parse_args()
    print_recall()
    write_sample(options.data, options.half, options.seed, options.sample)


if __name__ == "__main__":
    main()
