"""Short ways to write messages, and checks on prompts."""

import json
import random

_WORDS = (
    "garden river window market ladder pencil harbour violin blanket lantern meadow pepper saddle tunnel walnut "
    "anchor basket candle desert engine feather glacier hammer island jacket kettle lemon mirror needle orchard"
)


def user(content, **more):
    return {"role": "user", "content": content, **more}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def system(content):
    return {"role": "system", "content": content}


def calls(*ids, arguments="{}"):
    made = [{"id": id, "type": "function", "function": {"name": "look_up", "arguments": arguments}} for id in ids]
    return assistant(None, tool_calls=made)


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def chatter(seed, words=12):
    return " ".join(random.Random(seed).choices(_WORDS.split(), k=words)) + "."


def small_talk(turns, words=12, seed=0):
    return [say(chatter(f"{seed} {turn} {say.__name__}", words)) for turn in range(turns) for say in (user, assistant)]


def contents(scope, **options):
    return [message.body["content"] for message in scope.messages(**options)]


def ids(found):
    return [hit.message_id for hit in found.hits]


def text_of(context):
    return json.dumps(context.messages, ensure_ascii=False)


def assert_valid_tool_sequence(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
    assert not waiting


def assert_strict(messages):
    """Check what the strictest servers do: the user opens, roles alternate, and a reply follows tool results."""
    assert_valid_tool_sequence(messages)
    follows = {"user": (None, "assistant"), "assistant": ("user", "tool"), "tool": ("assistant", "tool")}
    roles = [message["role"] for message in messages if message["role"] != "system"]
    assert all(before in follows[role] for before, role in zip([None, *roles], roles, strict=False)), roles
