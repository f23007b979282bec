"""Measures the import of a generated ChatGPT export: speed until it is searchable by keyword, and memory.

The text is the demo's sentences, half of them Chinese, shuffled. It needs Linux.
"""

import argparse
import json
import random
import re
import resource
import tempfile
import time
import uuid
from pathlib import Path

from bethink import Memory
from bethink.demo import story
from bethink.testing import HashEmbedder

_NEEDLE = "My locker is number QX-20931."


def sentences(language: str, role: str) -> list[str]:
    turns = story(language)["turns"]
    return [sentence for turn in turns for sentence in re.findall(r"[^.?!。？！]+[.?!。？！]", turn[role])]


def conversation(chance: random.Random, texts: list[str], at: float) -> dict:
    mapping, parent = {}, None
    for number, text in enumerate(texts):
        key = str(uuid.UUID(int=chance.getrandbits(128)))
        message = {
            "id": key,
            "author": {"role": ("user", "assistant")[number % 2], "name": None, "metadata": {}},
            "create_time": at + 30 * number,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {},
            "recipient": "all",
        }
        mapping[key] = {"id": key, "message": message, "parent": parent, "children": []}
        parent = key
    return {"title": texts[0][:30], "create_time": at, "mapping": mapping, "current_node": parent, "id": parent}


def generate(path: Path, megabytes: float, reply: int) -> float:
    """Return the mean size of a message's text, in bytes."""
    chance, sizes, count = random.Random(0), 0, 0
    pools = [(sentences(language, "user"), sentences(language, "assistant")) for language in ("en", "zh")]
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        while file.tell() < megabytes * 1e6:
            asked, answered = chance.choice(pools)
            texts = [
                " ".join(chance.choices(pool, k=chance.randint(1, most)))
                for _ in range(chance.randint(2, 20))
                for pool, most in ((asked, 3), (answered, 2 * reply - 1))
            ]
            sizes, count = sizes + len("".join(texts).encode()), count + len(texts)
            file.write(json.dumps(conversation(chance, texts, 1.7e9 + 100 * count)) + ",")
        file.write(json.dumps(conversation(chance, [_NEEDLE], 1.7e9)) + "]")
    return sizes / count


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def measure(title: str, memory: Memory, export: Path) -> None:
    start, cpu = time.perf_counter(), time.process_time()
    done = memory.user("mei").import_file(export)
    wall, cpu, count = time.perf_counter() - start, time.process_time() - cpu, done.stored + done.duplicates
    print(
        f"{title}: {done.stored:,} of {count:,} stored; {wall:.1f} s, {count / wall:,.0f} a second; CPU {cpu:.1f} s, "
        f"{count / cpu:,.0f} a second; peak {peak_megabytes():.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--reply", type=int, default=3, help="the mean number of sentences in a reply")
    parser.add_argument("--background", action="store_true", help="read facts during the import")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        export, store = Path(folder, "conversations.json"), Path(folder, "memory.db")
        print(f"a message has {generate(export, options.megabytes, options.reply):.0f} bytes of text on average")
        # With an embedder, a job is queued for each message. None runs unless the background is on.
        embedder = None if options.background else HashEmbedder()
        with Memory(store, embedder=embedder, settings={"background": options.background}) as memory:
            measure("import", memory, export)
            measure("again", memory, export)
        with Memory(store, embedder=None, settings={"background": False}) as memory:
            start = time.perf_counter()
            found = _NEEDLE in memory.user("mei").recall("locker QX-20931").text
            print(f"first recall: {time.perf_counter() - start:.1f} s, found: {found}; peak {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
