"""The recall sets that the benchmarks use, and a store that holds them."""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from systems import PEERS

from bethink import Memory
from bethink.demo import story
from bethink.evaluate import runs
from bethink.evaluate.sets import Conversation, read_set

CASES = Path(__file__).parent / "cases"
CACHE = Path(__file__).parent.parent / ".cache"
PUBLIC = ("locomo", "longmemeval", "lifebench-zh")
_MIXED_IN = 180


def read_sets(folder: Path) -> dict[str, list[Conversation]]:
    """Return the sets of questions."""
    paths = {name: folder / f"{name}.jsonl.gz" for name in PUBLIC} | {"everyday": CASES / "everyday.jsonl"}
    return {name: read_set(path) for name, path in paths.items()} | {"stories": [_story("en"), _story("zh")]}


def read_request_sets(folder: Path) -> dict[str, list[Conversation]]:
    """Return the sets of requests that need something which they do not ask for."""
    sets = {name: read_set(folder / f"{name}.jsonl.gz") for name in ("memora", "prefeval")}
    english, chinese = (read_set(folder / f"{name}.jsonl.gz") for name in ("locomo", "lifebench-zh"))
    for name, start in (("remarks-fit", 0), ("remarks-test", _MIXED_IN)):
        people = read_set(CASES / f"{name}.jsonl")
        sources = [chinese if person.id.startswith("zh") else english for person in people]
        sets[name] = [
            _among(person, source[number % len(source)].messages[start : start + _MIXED_IN])
            for number, (person, source) in enumerate(zip(people, sources, strict=True))
        ]
    return sets


def _among(person: Conversation, real: list[dict]) -> Conversation:
    """Put a public conversation between a person's sessions. Its first speaker becomes that person."""
    sessions = [list(messages) for _, messages in groupby(person.messages, key=itemgetter("session"))]
    size, first_speaker = math.ceil(len(real) / len(sessions)), real[0].get("name")
    messages = []
    for number, session in enumerate(sessions):
        at = datetime.fromisoformat(session[0]["at"]) - timedelta(days=2)
        for message in real[number * size : (number + 1) * size]:
            is_person = message["role"] == "user" and message.get("name") == first_speaker
            fields = {"id": f"real {message['id']}", "session": f"real {number}", "at": at.isoformat()}
            messages.append({"role": "user" if is_person else "assistant", "content": message["content"], **fields})
        messages += session
    return person.model_copy(update={"messages": messages})


def _story(language: str) -> Conversation:
    """The demo's conversation up to its first question, since the later replies repeat the answers."""
    turns, start = story(language)["turns"], datetime(2026, 1, 1, tzinfo=UTC)
    asked = [(number, turn) for number, turn in enumerate(turns, 1) if "expects" in turn]
    messages = [
        {"id": f"{number} {role}", "role": role, "content": turn[role], "at": start + timedelta(hours=2 * number)}
        for number, turn in enumerate(turns[: asked[0][0] - 1], 1)
        for role in ("user", "assistant")
    ]
    questions = []
    for number, turn in asked:
        role = "user" if turn["expects"] in turns[turn["planted"] - 1]["user"] else "assistant"
        evidence = [[{"id": f"{turn['planted']} {role}", "text": turn["expects"]}]]
        questions.append({"id": f"{language}/{number}", "text": turn["user"], "at": "2026-01-08", "evidence": evidence})
    return Conversation.model_validate({"id": language, "messages": messages, "questions": questions})


def halves(texts: list[str], chance: random.Random) -> tuple[str, str]:
    """Halves of two real messages. Joined, any number of them differ but keep real words and lengths."""
    first, second = chance.sample(texts, 2)
    return first[: len(first) // 2], second[len(second) // 2 :]


def is_chinese(text: str) -> bool:
    return len(text.encode()) > 1.5 * len(text)


def unrelated(conversation: Conversation) -> list[str]:
    """Return greetings and impersonal questions in a conversation's language."""
    sample = "".join(message["content"] for message in conversation.messages[:50])
    return json.loads((CASES / "unrelated.json").read_bytes())["zh" if is_chinese(sample) else "en"]


def stocked(sets: dict[str, list[Conversation]]) -> Path:
    """Return a store with a tenant for each set. It is kept, so delete it after changing how text is analysed."""
    path = CACHE / "sets.db"
    with Memory(path) as memory:
        for name, conversations in sets.items():
            for conversation in conversations:
                runs.load(memory.user(conversation.id, tenant=name), conversation)
        memory.flush()
    return path


def trial(system: str, task: str, model: str, conversations: list[Conversation], peers: str | None) -> list[dict]:
    """`peers` is the Python of the environment that has the peers installed."""
    jobs = [{"system": system, "task": task, "model": model, **c.model_dump(mode="json")} for c in conversations]
    with tempfile.TemporaryDirectory() as scratch:
        command = [peers if system in PEERS else sys.executable, Path(__file__).with_name("trial.py"), f"{scratch}/out"]
        done = subprocess.run(command, input=json.dumps(jobs), text=True, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"{system} failed:\n{done.stderr[-3000:]}")
        return json.loads(Path(scratch, "out").read_bytes())


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="the folder that holds the public recall sets")
    return parser
