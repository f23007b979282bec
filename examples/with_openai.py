"""The OpenAI client, remembering across conversations. Give a model's name; the client reads OPENAI_API_KEY."""

import sys

from openai import OpenAI

from bethink import Memory
from bethink.integrations.openai import with_memory

with Memory(":memory:", embedder=None) as memory, with_memory(OpenAI(), memory, window=8192) as client:
    for text in ("I live in Porto", "Where do I live?"):
        messages = [{"role": "user", "content": text}]
        stream = client.chat.completions.create(
            model=sys.argv[1], messages=messages, safety_identifier="mei", stream=True
        )
        print("".join(choice.delta.content or "" for chunk in stream for choice in chunk.choices))
