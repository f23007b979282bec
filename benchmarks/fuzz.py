"""Looks for text that costs more than linear time to read, and exits with 1 if it finds any. Linux only.

Each input repeats a short unit between a prefix and a suffix, and is read at two sizes, one ten times the other.
Units are punctuation and the like, words from the reader's own patterns, and sentences from its tests.
"""

import argparse
import ast
import contextlib
import gc
import json
import random
import re
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bethink
from bethink import Memory, cases
from bethink.cases.proposals import steps_in
from bethink.cases.references import ids_given, labelled_ids
from bethink.cases.reports import reports_in
from bethink.errors import InputError, ModelError
from bethink.extract import claims, rules
from bethink.extract.grounding.guard import checked
from bethink.extract.llm.replies import reading_of
from bethink.extract.outdating import outdates
from bethink.models.classifiers.support.features import Setting
from bethink.models.counters import counter_from
from bethink.records.claims import CaseEvent, Claim, Correction, Said
from bethink.records.filters import metadata_pairs
from bethink.serve.config import Config
from bethink.summaries.extractive import gist_of
from bethink.text import content, passages, quoting, spans, terms
from bethink.text.cues import cues_of
from bethink.text.dates import find_periods
from bethink.text.intents import intent_of
from bethink.text.masking import Masker
from bethink.text.patterns import aligned
from bethink.text.tokens import count_tokens

SOURCE = Path(bethink.__file__).parent
TESTS = Path(__file__).parent.parent / "tests"
TODAY = date(2026, 3, 9)
NOW = datetime(2026, 3, 9, tzinfo=UTC)

# Ten times the text costs linear code 10 times as much, and quadratic code 100 times.
WORST_RATIO = 30
# A shorter time is mostly noise, so no reading counts as faster than this.
LEAST_SECONDS = 0.001
MOST_SECONDS = 5
MOST_BYTES = 2 << 30

UNITS = [
    *" \t\n\r\u3000\xa0\u200b.!?,;:-_/\\@#*=+&%$~|'\"`()[]{}<>。！？，、；：…“”‘’「」《》（）【】",
    *"019aAxé１一十的了吗呢啊吧是我不很和😀ßﷺ",
    *["\u0301", "\u0301\u0316", "\u0f73", "\uff9e", "\u0e48\u0e38", "\ufe0f", "\u200d", "\u1100", "\u1161"],
    *[". ", ", ", " \n", "\r\n", "a ", "A ", "Ab ", "a.", "a-", "a'", "a1", "1 ", "1.", "1,", "1-", "1/", "1:"],
    *["()", "[]", "{}", '""', '{"a":', '\\"', "\\n", "\\u4f60", "```", "<b>", "</b>", "<think>", "</think>", "://"],
    *['<recalled-memory id="000000">\n', "\n</recalled-memory>", "data:", ";base64,"],
]
SEPARATORS = ["", " ", " ", ", ", ". ", "\n", " and ", "，", "。", "、"]
ENDINGS = ["", "x", "!", "?", " x", "\nx", "1", "好", '"', "}"]


class Input(NamedTuple):
    prefix: str
    unit: str
    """A `{n}` in it counts up, so that no two repeats are alike."""
    second_unit: str
    """If there is one, it fills the second half."""
    suffix: str

    def text(self, size: int) -> str:
        return self.prefix + repeated(self.unit, size) + repeated(self.second_unit, size) + self.suffix


def repeated(unit: str, size: int) -> str:
    repeats = size // max(1, len(unit))
    if "{n}" in unit:
        return "".join(unit.replace("{n}", str(10_000 + n)) for n in range(repeats))
    return unit * repeats


class Target(NamedTuple):
    read: Callable[[str], object]
    sources: str
    """Globs for the modules whose patterns give words."""
    tests: str
    """Globs for the tests that give sentences."""


class LengthEmbedder:
    """Costs next to nothing, so that the time measured is bethink's own."""

    name = "length"

    def embed(self, texts: Sequence[str], *, query: bool = False) -> np.ndarray:
        return np.array([[1, len(text) % 7, len(text) % 11] for text in texts], np.float32)


def read_terms(text: str) -> None:
    plain = terms.folded(text)
    terms.stream(plain)
    terms.words(plain)
    aligned(text)


def read_quoting(text: str) -> None:
    quoting.quoted(text)
    quoting.defused(text)
    quoting.blocks_in(text)
    quoting.digest_of_clipped(text)
    quoting.without_memory({"role": "user", "content": text})
    content.searchable({"role": "user", "content": text})


def read_spans(text: str) -> None:
    for role in ("user", "assistant"):
        found = spans.divide(text, role).spans
    spans.with_repeats(text, found, [text, text])


def read_changes(text: str) -> None:
    rules.about_self(text)
    rules.is_slip(text)
    rules.references_in(text)
    rules.corrections_in(text)
    outdates(Correction("Monday", "Friday", "not Monday but Friday"), text)


def read_requests(text: str) -> None:
    rules.to_remember(text)
    rules.to_forget(text)


def read_answers(text: str) -> None:
    claims.answer_to("Where do you live?", text, TODAY)
    claims.answer_to(text, "Leeds", TODAY)
    claims.slip_in("name", text, TODAY)
    rules.accepted_choice(text, "Let's go with the second one")
    rules.accepted_choice("1. Tea\n2. Coffee", text)


def read_cases(text: str) -> None:
    setting = Setting("The printer is broken", "restart it", live=True)
    events = [
        CaseEvent("problem", setting.problem),
        *(CaseEvent("step", step, step) for step in steps_in(text)),
        *reports_in(text, setting, text),
        *reports_in(text, Setting()),
    ]
    reports = [cases.Reported(str(n), str(n), "s", NOW, event, (n, 0), None) for n, event in enumerate(events)]
    cases.relevant(cases.cases_from(reports), text, "s")
    ids_given("What is your order number?", text)
    ids_given(text, "QX-20931")
    labelled_ids(text)


def read_evidence(text: str) -> None:
    for said in (f"{text} I live in Leeds", f"I live in Leeds {text}"):
        for subject in ("user", "user.sister", "Ann"):
            checked(Claim(subject, "city", "Leeds", "live in Leeds"), [Said(1, "user", None, said, NOW)])
    checked(Claim("user", "hobby", text[:20], text[:100] + "z"), [Said(1, "user", None, text, NOW)])


def read_summary(text: str) -> None:
    gist_of([Said(1, "user", None, text, NOW), Said(2, "assistant", None, text, NOW)], lambda code: 1.0)


def count(text: str) -> None:
    counter_from(None, 0).text(text)
    count_tokens(text, "o200k_base")


def read_reply(text: str) -> None:
    for reply in (text, '{"facts": [' + text + "]}", '{"facts": [{"slot": "city", "value": "' + text + '"}]}'):
        with contextlib.suppress(ModelError):
            reading_of(reply)


def read_chores(text: str) -> None:
    # The proxy shows its patterns only the opening of a request.
    for chore in Config.model_fields["chores"].default:
        re.search(chore, text[:600])


def targets_in(memory: Memory) -> dict[str, Target]:
    mask = Masker()

    def erase(text: str) -> None:
        user = memory.user("erasing")
        user.add({"role": "user", "content": "hello", "metadata": {"note": text}})
        user.erase(containing="needle", dry_run=True)
        with contextlib.suppress(InputError):
            user.erase(containing=text, dry_run=True)
        user.erase()

    def converse(text: str) -> None:
        user = memory.user("talking")
        said, reply = {"role": "user", "content": text}, {"role": "assistant", "content": text}
        user.add("I live in Leeds, and my printer is broken", session="a")
        user.add([reply, said], session="a")
        memory.flush()
        with contextlib.suppress(InputError):
            user.recall(text)
            user.context(text, session="b", window=1_000_000)
            user.add([said, reply], session="b")
        memory.flush()
        user.erase()

    def read_masking(text: str) -> None:
        mask(text)
        mask(json.dumps({"text": text}))

    def read_metadata(text: str) -> None:
        metadata = {text: list(range(len(text) // 100))}
        metadata_pairs(content.masked_data(metadata, mask))

    facts = "extract/rules/**/*.py", "extract/test_rules*.py facts/test_facts_wordings.py"
    return {
        "masking": Target(read_masking, "text/masking.py text/credentials.py", "text/test_masking*.py"),
        "metadata": Target(read_metadata, "text/masking.py", "text/test_masking*.py"),
        "passages": Target(passages.split, "text/passages.py", "recall/test_recall.py"),
        "terms": Target(read_terms, "text/terms.py", "recall/test_recall.py"),
        "dates": Target(lambda text: find_periods(aligned(text), TODAY), "text/dates/*.py", "text/test_dates.py"),
        "cues": Target(lambda text: cues_of(text, aligned(text)), "text/cues.py", "recall/test_recall.py"),
        "intents": Target(lambda text: intent_of(aligned(text)), "text/intents.py", "recall/test_recall.py"),
        "quoting": Target(read_quoting, "text/quoting.py text/content.py", "context/test_context.py"),
        "spans": Target(
            read_spans, "text/spans.py text/blocks.py text/envelopes.py text/privacy.py", "extract/test_own_words.py"
        ),
        "facts": Target(lambda text: claims.claims_in(text, TODAY), *facts),
        "notes": Target(lambda text: claims.claims_in(text, TODAY, note=True), *facts),
        "changes": Target(
            read_changes,
            "extract/rules/*.py extract/outdating.py",
            "extract/test_rules_*.py facts/test_facts_changes.py",
        ),
        "requests": Target(read_requests, "extract/rules/requests.py", "extract/test_rules_triggers.py"),
        "answers": Target(
            read_answers, "extract/rules/choices.py extract/rules/fragments.py", "extract/test_rules_choices.py"
        ),
        "cases": Target(read_cases, "cases/*.py", "cases/test_case_*.py"),
        "evidence": Target(
            read_evidence, "extract/grounding/*.py", "extract/test_grounding.py extract/test_extraction.py"
        ),
        "summaries": Target(read_summary, "summaries/*.py", "summaries/test_gists.py"),
        "counters": Target(count, "models/counters.py", "context/test_context.py"),
        "replies": Target(read_reply, "extract/llm/replies.py", "extract/test_extraction.py"),
        "chores": Target(read_chores, "serve/config.py", "serve/test_serve_proxy.py"),
        "erase": Target(erase, "retention/text_matcher.py extract/values.py", "retention/test_erasing.py"),
        "memory": Target(
            converse,
            "extract/**/*.py facts/*.py cases/*.py summaries/*.py recall/*.py index/*.py quality/hit_rate.py",
            "facts/test_facts*.py cases/test_case_*.py",
        ),
    }


def files_in(folder: Path, globs: str) -> list[Path]:
    """Return the files that space-separated globs match. Exit if one of the globs matches none."""
    files = []
    for glob in globs.split():
        matches = list(folder.glob(glob))
        if not matches:
            sys.exit(f"no file in {folder} matches {glob}")
        files += matches
    return sorted(files)


def strings_in(folder: Path, globs: str) -> Iterator[str]:
    """Yield the string literals of some Python files, other than docstrings."""
    for path in files_in(folder, globs):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield node.value


def is_sentence(line: str) -> bool:
    is_name = line.isascii() and line.isidentifier()
    return 2 < len(line) < 100 and not is_name


def inputs_for(target: Target, chance: random.Random) -> Iterator[Input]:
    """Yield each plain unit once, with random inputs between them, and then random inputs without end."""
    patterns = re.sub(r"\\[a-zA-Z]|\?P<\w+>", "|", "|".join(strings_in(SOURCE, target.sources)))
    words = sorted(set(re.findall(r"[A-Za-z']+(?: [a-z']+)?|[\u3400-\u9fff]{1,4}", patterns)) | set(UNITS))
    lines = (line.strip() for string in strings_in(TESTS, target.tests) for line in string.splitlines())
    sentences = sorted({content.repaired(line) for line in lines if is_sentence(line)})

    def word() -> str:
        return chance.choice(words) + chance.choice(["", " "])

    def random_input() -> Input:
        sentence = chance.choice(sentences)
        edges = [match.start() for match in re.finditer(r"\b|[^\x00-\x7f]|$", sentence)]
        start, end = sorted(chance.choices(edges, k=2))
        unit = chance.choice(
            [
                chance.choice(UNITS),
                chance.choice(" \n.,-1a"),
                chance.choice(UNITS) + chance.choice(UNITS),
                word(),
                word() + word(),
                word() + chance.choice(UNITS),
                sentence[start:end] or " ",
                sentence[start:end] + "{n}" + chance.choice(SEPARATORS),
                sentence + chance.choice(SEPARATORS),
            ]
        )
        second_unit = chance.choice([*UNITS, sentence + " "]) if chance.random() < 0.2 else ""
        prefix = chance.choice([sentence[:start], sentence[:start], sentence[:end], sentence + " ", word(), ""])
        suffix = chance.choice([sentence[start:], sentence[end:], " " + sentence, word(), chance.choice(ENDINGS)])
        return Input(prefix, unit, second_unit, suffix)

    for unit in chance.sample(UNITS, len(UNITS)):
        yield Input(chance.choice(["wait", "等等", chance.choice(sentences)]), unit, "", chance.choice(ENDINGS))
        yield random_input()
    while True:
        yield random_input()


class OutOfTime(BaseException):
    """Not an `Exception`, so that no reader takes it for a failure of its own."""


def stop_reading(*_: object) -> None:
    raise OutOfTime


def seconds_to_read(target: Target, text: str) -> float:
    """Return the CPU time, which other programs on the machine hardly change."""
    gc.disable()
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    start = time.thread_time()
    try:
        target.read(text)
        return max(time.thread_time() - start, LEAST_SECONDS)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        gc.enable()


def growth(target: Target, given: Input, size: int) -> tuple[float, float]:
    """Return how many times as much ten times the text costs, and its seconds. A high ratio is measured again."""
    results = []
    for attempt in range(3):
        # A new length each time, so that no cache knows the text.
        length = size + attempt * len(given.unit)
        small, large = (seconds_to_read(target, given.text(length * scale)) for scale in (1, 10))
        results.append((large / small, large))
        if large / small < WORST_RATIO / 2 or (large / small > 2 * WORST_RATIO and attempt):
            break
    return min(results)


def fuzz(name: str, target: Target, options: argparse.Namespace) -> tuple[int, float, int]:
    """Print each failing input. Return the number of inputs, the worst ratio and the number of failures."""
    target.read("On 8 May I moved to Leeds. 我住在杭州。")
    deadline = time.process_time() + options.seconds
    tried, worst, slowest, failures = 0, 0.0, 0.0, 0
    for given in inputs_for(target, random.Random(f"{options.seed} {name}")):
        if tried == options.inputs or time.process_time() > deadline:
            break
        tried += 1
        try:
            ratio, seconds = growth(target, given, options.size)
        except (OutOfTime, Exception) as error:
            failures += 1
            print(f"  {name}: {type(error).__name__} on {given}", flush=True)
            continue
        worst, slowest = max(worst, ratio), max(slowest, seconds)
        if ratio > WORST_RATIO:
            failures += 1
            print(f"  {name}: {ratio:.0f} times, {seconds:.2f} s on {given}", flush=True)
    print(f"{name}: {tried} inputs, worst ratio {worst:.1f}, slowest {slowest:.2f} s", flush=True)
    return tried, worst, failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="the readers to try; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=2000, help="characters in the smaller text")
    parser.add_argument("--inputs", type=int, default=2000, help="the most inputs for each reader")
    parser.add_argument("--seconds", type=float, default=5, help="the most CPU time for each reader")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGVTALRM, stop_reading)
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(Path(folder, "fuzz.db"), embedder=LengthEmbedder(), settings={"background": False}) as memory,
    ):
        targets = targets_in(memory)
        if unknown := set(options.targets) - targets.keys():
            parser.error(f"unknown reader {min(unknown)!r}; choose from {', '.join(targets)}")
        for target in targets.values():  # all of them, so that any run notices a file that has moved
            files_in(SOURCE, target.sources)
            files_in(TESTS, target.tests)
        results = [fuzz(name, targets[name], options) for name in options.targets or targets]
    tried, ratios, failures = zip(*results, strict=True)
    print(f"{sum(tried)} inputs, worst ratio {max(ratios):.1f}, {sum(failures)} failures")
    return 1 if any(failures) else 0


if __name__ == "__main__":
    sys.exit(main())
