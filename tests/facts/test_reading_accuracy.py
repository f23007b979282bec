"""The reader stays above a floor on a seeded sample of sentences that it was not fitted to."""

import random
import runpy
from collections import Counter
from pathlib import Path

import pytest

from bethink import Memory
from bethink.models.embedders import DEFAULT_EMBEDDER

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "facts.py"


@pytest.mark.parametrize(("embedder", "recall", "precision"), [(None, 0.4, 0.8), (DEFAULT_EMBEDDER, 0.5, 0.85)])
def test_enough_values_are_read_and_few_wrongly(embedder, recall, precision):
    benchmark = runpy.run_path(str(BENCHMARK))
    lines = [line for line in benchmark["lines_of"](benchmark["CASES"] / "values.tsv") if line[:2] in ("en", "zh")]
    with Memory(":memory:", embedder=embedder, settings={"background": False}) as memory:
        count = sum(benchmark["count_values"](memory, random.Random(0).sample(lines, 150)).values(), Counter())
    assert count["read"] >= recall * count["stated"]
    assert count["right"] >= precision * count["facts"]
