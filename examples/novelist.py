"""A science-fiction assistant keeps a story straight for 100 turns in an 8K window.

    python examples/novelist.py [en|zh]

The replies are scripted, so it needs no key. The default embedder is downloaded on first use.
"""

import sys

from bethink import Memory
from bethink.demo import story

script = story(sys.argv[1] if len(sys.argv) > 1 else "en")
system = {"role": "system", "content": script["system"]}
reached, largest = [], 0

with Memory(":memory:") as memory:
    novelist = memory.user("novelist")
    for turn in script["turns"]:
        asked = {"role": "user", "content": turn["user"]}
        context = novelist.context([system, asked], session="draft", window=8192, reserve=1000)
        largest = max(largest, context.tokens)
        prompt = "\n".join(message["content"] for message in context.messages)
        if "expects" in turn:
            reached.append(turn["expects"] in prompt)
            print("recalled" if reached[-1] else "MISSED  ", turn["expects"])
        if "superseded" in turn:
            for line in prompt.splitlines():
                if turn["superseded"] in line:
                    print("  retconned:", line.strip())
        novelist.add([asked, {"role": "assistant", "content": turn["assistant"]}], session="draft")
        memory.flush()  # a person takes long enough to type for the background work to keep up

print(f"{sum(reached)} of {len(reached)} details reached the prompt. The largest prompt had {largest} tokens.")
