"""Notes: what an application asks to be remembered outside any conversation.

A note is stored as a message whose body says all that was asked, so facts are read from it as from any other.
"""

from typing import Any

from bethink.cases.corrections import Change
from bethink.errors import InputError
from bethink.extract.slots import USER, slot_named
from bethink.records.messages import Body
from bethink.records.names import checked_name
from bethink.records.statements import SOURCES, Key

LONGEST = 10_000


def note_body(
    text: str | None,
    subject: str | None,
    slot: str | None,
    value: object,
    source: str,
    confidence: float,
    pin: bool,
    replaces: Key | None = None,
) -> Body:
    """Check the arguments of `remember`, and return the body to store. `replaces` is a statement that it ends."""
    source = "system" if source == "system_of_record" else source
    if source not in SOURCES:
        raise InputError(f"source must be one of {', '.join(reversed(SOURCES))}, not {source!r:.40}")
    if not (isinstance(confidence, int | float) and 0 <= confidence <= 1):
        raise InputError(f"confidence must be from 0 to 1, not {confidence!r:.40}")
    if value is not None and not (isinstance(value, str | int | float) and str(value).strip()):
        raise InputError(f"value must be text or a number, not {value!r:.40}")
    fields: dict[str, Any] = {
        "subject": None if subject is None else checked_name(subject, "subject").strip(),
        "slot": None if slot is None else slot_named(checked_name(slot, "slot")),
        "value": None if value is None else str(value).strip(),
        "replaces": replaces and list(replaces),
    }
    if text in (None, "") and value is not None:
        label = " ".join(filter(None, [None if subject == USER else subject, slot]))
        text = f"{label}: {value}" if label else str(value)
    if not isinstance(text, str) or not text.strip():
        raise InputError("there is nothing to remember: give a text, or a slot and a value")
    if max(len(text), len(fields["value"] or "")) > LONGEST:
        raise InputError(f"a fact may have at most {LONGEST:,} characters; store a longer text with `add`")
    given = {name: found for name, found in fields.items() if found is not None}
    return {"content": text.strip(), "source": source, "confidence": confidence, "pin": bool(pin), **given}


def correction_body(change: Change, opening: Key) -> Body:
    """Return the body of a note that makes one change to the case which the statement `opening` opened."""
    text = f"A support case was corrected: {change.action} {change.words}"
    body = note_body(text, None, None, change.words or None, "operator", 1.0, False, replaces=opening)
    return body | {"case": f"{change.action} {change.digest}".strip()}
