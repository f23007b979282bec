"""A Markdown page of what is known about a user, for a person to read."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bethink.extract.slots import USER
from bethink.records.cases import Case
from bethink.records.facts import Fact
from bethink.transfer.export_lines import ExportLines

_SECTIONS = {
    "Facts": ("active",),
    "Waiting for review": ("pending", "disputed"),
    "No longer true": ("superseded",),
}
# What starts markup within a line, and what makes a renderer turn a bare address into a link.
_MARKUP = r"[\\`*_\[\]<>&|~#$!{}@]|:(?=//)|(?<=[wW]{3})\.|^[-+=]|(?<=\d)[.)](?= |$)"
_CONTROLS = "[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def write_profile(snapshot: ExportLines, path: Path) -> Counter[str]:
    """Write the page to `path`, and return how many facts, cases and summaries it shows."""
    facts, cases, digests = snapshot.facts(), snapshot.cases(), list(snapshot.digests())
    shown = {title: [fact for fact in facts if fact.status in statuses] for title, statuses in _SECTIONS.items()}
    sections = {title: [_fact(fact) for fact in some] for title, some in shown.items()}
    sections["Cases"] = [line for case in cases for line in _case(case)]
    sections["Conversations"] = [f"- {day}, {_text(session)}: {_text(line)}" for day, session, line in digests]
    place = snapshot.place
    parts = [f"# {_text(place.owner.user)}" + (f" ({_text(place.namespace)})" if place.namespace else "")]
    parts += ["\n".join([f"## {title}", "", *lines]) for title, lines in sections.items() if lines]
    path.write_text("\n\n".join(parts if parts[1:] else [*parts, "Nothing is known yet."]) + "\n", "utf-8")
    return Counter(facts=sum(map(len, shown.values())), cases=len(cases), summaries=len(digests))


def _fact(fact: Fact) -> str:
    label = " ".join([*([] if fact.subject == USER else [fact.subject]), fact.slot.replace("_", " ")])
    held = f"{fact.since.date()} to {fact.until.date()}" if fact.until else f"since {fact.since.date()}"
    words = "" if fact.text == fact.value else f" “{_text(fact.text)}”"
    return f"- **{_text(label)}**: {_text(fact.value)} ({held}{', pinned' if fact.pinned else ''}){words}"


def _case(case: Case) -> Iterator[str]:
    reference = f", {_text(case.reference)}" if case.reference else ""
    yield f"- **{case.status}** ({case.opened.date()}{reference}): {_text(case.problem)}"
    yield from (f"  - {step.outcome}: {_text(step.text)}" for step in case.steps)


def _text(text: str) -> str:
    """Keep it on one line, and let nothing in it be a tag, a link, an image or a heading."""
    return re.sub(_MARKUP, r"\\\g<0>", " ".join(re.sub(_CONTROLS, " ", text).split()))
