"""A few more users, for the console to show. Their words and their feedback are scripted; nothing else is."""

import json
from datetime import UTC, datetime, timedelta
from importlib.resources import files

from bethink.demo import Backdated
from bethink.memory import Memory


def replay_visits(memory: Memory, clock: Backdated, language: str) -> None:
    """Store the scripted visits in `language`, moving `clock` to the day of each."""
    today = datetime.now(UTC)
    for visit in json.loads(files(__package__).joinpath("visits.json").read_bytes())[language]:
        scope, session = memory.user(visit["user"]), visit["session"]
        clock.at = today - timedelta(days=visit["days_ago"])
        for turn in visit["turns"]:
            asked, reply = ({"role": role, "content": turn.pop(role)} for role in ("user", "assistant"))
            context = scope.context([asked], session=session)
            scope.add([asked, reply], session=session)
            if turn:
                scope.feedback(context, **turn)
            clock.at += timedelta(minutes=2)
        for note in visit.get("notes", ()):
            scope.remember(**note)
        memory.flush()
