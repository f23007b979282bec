"""Measures the reading of facts on a blind test, which nothing is tuned to, and samples facts from real conversations.

python benchmarks/facts.py [--no-embedder]    # values, updates and look-alikes
python benchmarks/facts.py --sample FOLDER    # 200 active facts from the recall sets, to be labelled
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from bethink import Memory
from bethink.models.classifiers.examples import SENTENCES

CASES = Path(__file__).parent / "cases" / "facts"
SAMPLED_FROM = {"longmemeval": 0, "memora": 0, "lifebench-zh": 1500}
IDS = ("order", "tracking", "booking")
MARK = re.compile(r"\[([^\[\]|]+)\|([^\[\]]+)\]")
SENTENCE_KINDS = ("constraint", "instruction", "preference", "circumstance", "decision", "canon", "record")
SAME_SLOT = {"hometown": "origin", "tier": "plan"}
SAMPLE_SIZE = 200
DAYS = ("2026-01-10T09:00Z", "2026-03-02T09:00Z", "2026-03-02T09:05Z")


def lines_of(path):
    return path.read_text("utf-8").splitlines()


def told(memory, name, conversations, chatter=()):
    """Return a scope for each list of texts. The first text is said weeks before the others, and `chatter` last."""
    scopes = [memory.user(f"{name}{number}") for number in range(len(conversations))]
    for scope, texts in zip(scopes, conversations, strict=True):
        for text, at in zip(texts, DAYS, strict=False):
            scope.add({"role": "user", "content": text, "at": at}, session=at[:10])
    for text in chatter:
        for scope in scopes:
            scope.add({"role": "user", "content": text, "at": "2026-04-20T09:00Z"}, session="chatter")
    memory.flush()
    return scopes


def chatter():
    """Return other talk, without which a prompt would have room for all that was ever said."""
    examples = [one for one in SENTENCES.examples() if SENTENCES.labels[one.label][0] in ("none", "decision", "record")]
    texts = [one.text for one in random.Random(0).sample(examples, 60)]
    return ["\n".join(texts[start : start + 3]) for start in range(0, len(texts), 3)]


def slot_facts(scope):
    """Return the active facts that have a slot and a value, and are not whole sentences of the profile."""
    return [fact for fact in scope.facts() if fact.slot not in SENTENCE_KINDS]


def alike(one, other):
    """Say whether two values are the same, give or take a few words."""
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    return shorter in longer and 2 * len(shorter) >= len(longer)


def count_values(memory, lines):
    """Return, by language, how many values were stated and read, and how many facts were made and are right."""
    rows = [line.split("\t") for line in lines]
    counts = defaultdict(Counter)
    scopes = told(memory, "value", [[MARK.sub(r"\1", marked)] for _, _, marked in rows])
    for (language, _, marked), scope in zip(rows, scopes, strict=True):
        marks = [(words, *fields.split("|")) for words, fields in MARK.findall(marked)]
        holding = [mark for mark in marks if not {"ended", "ends"} & set(mark[2:])]
        own = [mark[:2] for mark in holding if mark[1] not in ("relative", "person") and "@" not in "".join(mark[2:])]
        facts = [fact for fact in slot_facts(scope) if fact.slot not in ("commitment", "note")]
        species = [("user", "pet", fact.value) for fact in facts if fact.slot == "species"]
        found = [(fact.subject, SAME_SLOT.get(fact.slot, fact.slot), fact.value) for fact in facts] + species
        count = counts[language]
        count["stated"] += len(own)
        count["read"] += sum(
            any(one[:2] == ("user", slot) and alike(one[2], words) for one in found) for words, slot in own
        )
        count["facts"] += len(facts)
        count["right"] += sum(any(_bears_out(mark, fact) for mark in holding) for fact in facts)
    return counts


def score_values(memory, folder):
    for language, count in sorted(count_values(memory, lines_of(folder / "values.tsv")).items()):
        print(f"values, {language}: {count['read']} of {count['stated']} became facts", end="")
        print(f" ({count['read'] / count['stated']:.0%}); {count['right']} of {count['facts']} facts match a label")


def _bears_out(mark, fact):
    words, slot, *more = mark
    is_own = not any(field.startswith("@") for field in more)
    is_naming = (slot == "name" and not is_own) or (slot, fact.slot) == ("pet", "species")
    is_same = slot == SAME_SLOT.get(fact.slot, fact.slot) and is_own == (fact.subject == "user")
    return alike(words, fact.value) and (is_naming or is_same)


def score_updates(memory, folder):
    items = list(map(json.loads, lines_of(folder / "updates.jsonl")))
    counts = defaultdict(Counter)
    scopes = told(memory, "update", [[item["before"], item["after"]] for item in items], chatter())
    for item, scope in zip(items, scopes, strict=True):
        messages = scope.context({"role": "user", "content": item["request"]}, session="later").messages
        prompt = "\n".join(message["content"] for message in messages).replace(item["request"], "")
        sentences = [one.strip() for one in re.split(r"(?<=[.!?。！？])", item["after"]) if len(one.strip()) > 5]
        shown = sum(len(one) for one in sentences if one in prompt)
        has_news = "outdated" in prompt or 2 * shown >= sum(map(len, sentences)) > 0 or item["after"] in prompt
        count = counts[item["language"]]
        count["all"] += 1
        count["ended"] += any(alike(fact.value, item["old"]) for fact in scope.facts(status="superseded"))
        count["stale"] += item["old"].lower() in prompt.lower() and not has_news
    for language, count in sorted(counts.items()):
        print(f"updates, {language}: of {count['all']}, {count['ended']} ended the old fact;", end="")
        print(f" {count['stale']} left the old value in the prompt without the news")


def score_lookalikes(memory, folder):
    items = list(map(json.loads, lines_of(folder / "lookalikes.jsonl")))
    counts = defaultdict(Counter)
    for item, scope in zip(items, told(memory, "alike", [[i["before"], *i["after"]] for i in items]), strict=True):
        true = [fact for fact in scope.facts(slot=item["slot"], status="all") if alike(fact.value, item["value"])]
        count = counts[item["language"]]
        count["all"] += 1
        count["read"] += bool(true)
        count["replaced"] += any(fact.status == "superseded" for fact in true)
    for language, count in sorted(counts.items()):
        print(f"look-alikes, {language}: of {count['all']}, the true value was read in {count['read']}", end="")
        print(f" and replaced in {count['replaced']}")


def print_sample(folder):
    """Print active facts from whole conversations. The reader's thresholds were set on these, so they flatter it."""
    from corpus import read_request_sets, read_sets, stocked

    sets, rows = read_sets(folder) | read_request_sets(folder), []
    with Memory(stocked(sets), settings={"background": False}) as memory:
        for name, first in SAMPLED_FROM.items():
            for conversation in sets[name]:
                sampled = {message["id"] for message in conversation.messages[first:]}
                facts = slot_facts(memory.user(conversation.id, tenant=name))
                facts = [fact for fact in facts if fact.slot not in IDS and sampled.issuperset(fact.sources)]
                rows += [(name, fact.subject, fact.slot, fact.value, fact.text) for fact in facts]
    for row in sorted(random.Random(0).sample(rows, min(SAMPLE_SIZE, len(rows)))):
        print(*(" ".join(cell.split()) for cell in row), sep="\t")
    print(f"of {len(rows)} active facts, ids aside")


SCORES = {"values": score_values, "updates": score_updates, "look-alikes": score_lookalikes}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--no-embedder", action="store_true")
    parser.add_argument("--cases", type=Path, default=CASES, help="another folder of tests in the same formats")
    parser.add_argument("--only", choices=SCORES)
    parser.add_argument("--sample", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.sample:
        print_sample(options.sample)
        return
    embedder = {"embedder": None} if options.no_embedder else {}
    with Memory(":memory:", settings={"background": False}, **embedder) as memory:
        for name in [options.only] if options.only else SCORES:
            SCORES[name](memory, options.cases)


if __name__ == "__main__":
    main()
