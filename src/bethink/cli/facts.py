"""remember, facts, history, review, audit and the other views of what was learned."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, cast

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, Session, Store, Who, expanded
from bethink.errors import InputError, ModelError, NotFoundError

if TYPE_CHECKING:
    from bethink.records.cases import Case
    from bethink.records.facts import AuditEntry, Fact, Status, Summary, Write
    from bethink.records.results import Job
    from bethink.records.statements import SourceName

app = Typer()

T = TypeVar("T")
Subject = Annotated[str | None, Option(help="Whom it is about. The scope's own person is 'user'.")]
Slot = Annotated[str | None, Option(help="What about them, such as city or allergy.")]
Source = Annotated[str, Option(help="Whose word it is: system, operator, user or assistant.")]
By = Annotated[str, Option(help="Who decides, for the audit trail.")]
FactId = Annotated[str | None, Argument(help="The fact to act on.", show_default=False)]
NewValue = Annotated[str | None, Argument(help="Its new value.", show_default=False)]
Last = Annotated[int, Option(help="How many of the latest to list.")]


@app.command()
@expanded
def remember(
    who: Who,
    text: Annotated[str | None, Argument(help="The fact in words.", show_default=False)] = None,
    subject: Subject = None,
    slot: Slot = None,
    value: Annotated[str | None, Option(help="The slot's value. If not given, it is read from TEXT.")] = None,
    source: Source = "operator",
    pin: Annotated[bool, Option("--pin", help="Put it in every prompt.")] = False,
    ttl: Annotated[str | None, Option(help="How long it lives, such as 90m or 30d.")] = None,
    confidence: Annotated[float, Option(help="From 0 to 1. A low one waits for review.")] = 1.0,
    at: Annotated[str | None, Option(help="From when it holds, as an ISO time.")] = None,
    id: Annotated[str | None, Option(help="Your own id for the note, which makes a retry safe.")] = None,
    json: Json = False,
) -> None:
    """Store a fact."""
    with who.memory(create=True, settings={"background": False}) as memory:
        fact = (
            who.within(memory)
            .acting_as("operator")
            .remember(
                text,
                subject=subject,
                slot=slot,
                value=value,
                source=cast("SourceName", source),
                pin=pin,
                ttl=ttl,
                confidence=confidence,
                at=at,
                id=id,
            )
        )
        output.flush(memory)
    _show(fact, json)


@app.command()
@expanded
def facts(
    who: Who,
    action: Annotated[Literal["list", "update", "pin", "unpin", "revert"], Argument(help="What to do.")] = "list",
    id: FactId = None,
    value: NewValue = None,
    as_of: Annotated[str | None, Option(help="List those that held at this ISO time.")] = None,
    status: Annotated[str, Option(help="List those of another status, such as superseded, or all.")] = "active",
    subject: Subject = None,
    slot: Slot = None,
    source: Source = "operator",
    by: By = "operator",
    json: Json = False,
) -> None:
    """List the facts, or update, pin, unpin or revert one."""
    _check(action, id, value, "update")
    with who.scope() as scope:
        if id is None:
            _list(
                scope.facts(as_of=as_of, status=cast("Status", status), subject=subject, slot=slot),
                _fact,
                "facts",
                json,
            )
        elif value is not None:
            _show(scope.acting_as("operator").update(id, value, source=cast("SourceName", source)), json)
        else:
            _show(scope.revert(id, by=by) if action == "revert" else scope.pin(id, action == "pin", by=by), json)


@app.command()
@expanded
def history(
    who: Who,
    slot: Annotated[str, Argument(help="The slot, such as city.")],
    subject: Annotated[str, Option(help="Whose.")] = "user",
    json: Json = False,
) -> None:
    """List every value that a slot has held."""
    with who.scope() as scope:
        _list(scope.history(slot, subject=subject), _fact, "values", json)


@app.command()
@expanded
def review(
    who: Who,
    action: Annotated[Literal["list", "approve", "edit", "reject"], Argument(help="What to do.")] = "list",
    id: FactId = None,
    value: NewValue = None,
    by: By = "operator",
    json: Json = False,
) -> None:
    """List the facts that wait for a decision, or approve, edit or reject one."""
    _check(action, id, value, "edit")
    with who.scope() as scope:
        if id is None:
            _list(scope.review(), _fact, "facts to review", json)
        elif value is not None:
            _show(scope.acting_as("operator").update(id, value), json)
        else:
            _show((scope.approve if action == "approve" else scope.reject)(id, by=by), json)


@app.command()
@expanded
def audit(who: Who, last: Last = 100, json: Json = False) -> None:
    """List decisions and deletions."""
    with who.scope() as scope:
        _list(scope.audit(last=last), _entry, "entries", json)


@app.command()
@expanded
def writes(who: Who, session: Session = None, last: Last = 50, json: Json = False) -> None:
    """Say which triggers each message fired, or why none did."""
    with who.scope() as scope:
        _list(scope.writes(session=session, last=last), _write, "messages", json)


@app.command()
@expanded
def summaries(who: Who, session: Session = None, json: Json = False) -> None:
    """List each session's summary, or all of one session's."""
    with who.scope() as scope:
        _list(scope.summaries(session=session), _summary, "summaries", json)


@app.command()
@expanded
def cases(
    who: Who, reference: Annotated[str | None, Option(help="Only this order or ticket.")] = None, json: Json = False
) -> None:
    """List the problems that were reported, and what was tried."""
    with who.scope() as scope:
        _list(scope.cases(reference=reference), _case, "cases", json)


@app.command()
@expanded
def graph(
    who: Who,
    format: Annotated[Literal["text", "graphml", "cypher"], Option(help="How to write it.")] = "text",
    around: Annotated[str | None, Option(help="Only the part near this entity.")] = None,
    hops: Annotated[int, Option(help="How near.", min=0)] = 2,
    json: Json = False,
) -> None:
    """Print the entities and their relations."""
    if json and format != "text":
        raise InputError("give --json or --format, not both")
    with who.scope() as scope:
        found = scope.graph()
    if around is not None and not (found := found.around(around, hops)).entities:
        raise NotFoundError(f"there is no entity {around!r}")
    if json:
        output.say_json(found)
    elif format == "text":
        _list(found.relations, lambda link: _line(f"{link.subject} -{link.slot}-> {link.object}"), "relations", json)
    else:
        output.say(found.graphml() if format == "graphml" else found.cypher(), end="")


@app.command()
@expanded
def jobs(
    store: Store,
    action: Annotated[Literal["list", "retry", "run"], Argument(help="retry runs the failed ones too.")] = "list",
    most: Annotated[int, Option(help="How many to list.")] = 100,
    json: Json = False,
) -> None:
    """List or run background jobs. Name the models that they were queued for."""
    with store.memory(settings={"background": False}) as memory:
        if action == "list":
            _list(memory.jobs(most), _job, "unfinished jobs", json)
            return
        retried = memory.retry() if action == "retry" else 0
        if failed := output.flush(memory).failed:
            raise ModelError(f"{failed} jobs have failed; `bethink jobs` says why")
        left = len(memory.jobs(most))
    if json:
        output.say_json({"retried": retried, "left": left})
    else:
        output.say(f"Tried {retried} again. " * bool(retried) + f"{left} left unfinished.")


def _check(action: str, id: str | None, value: str | None, changing: str) -> None:
    if (id is not None, value is not None) != (action != "list", action == changing):
        wanted = {"list": "no id", changing: "a fact's id and its new value"}.get(action, "a fact's id and no more")
        raise InputError(f"{action} takes {wanted}")


def _show(fact: "Fact", json: bool) -> None:
    if json:
        output.say_json(fact)
    else:
        output.say(_fact(fact))


def _list(records: Sequence[T], written: Callable[[T], str], what: str, json: bool) -> None:
    if json:
        output.say_json(records)
    elif records:
        output.say("\n".join(map(written, records)))
    else:
        output.remark(f"There are no {what}.")


def _line(*fields: object) -> str:
    """Stored text must not pass for a row of its own."""
    return "  ".join(" ".join(str(field).split()) for field in fields if field)


def _fact(fact: "Fact") -> str:
    held = f"{fact.since.date()} to {fact.until.date()}" if fact.until else f"since {fact.since.date()}"
    marks = ", ".join([fact.source, held, *["pinned"] * fact.pinned])
    standing = fact.status != "active" and f"{fact.status}: {fact.reason}"
    return _line(fact.id, f"{fact.subject} {fact.slot}: {fact.value}", f"({marks})", standing)


def _entry(entry: "AuditEntry") -> str:
    return _line(f"{entry.at:%F %R}", entry.action, entry.record, entry.text, f"({entry.actor}: {entry.reason})")


def _write(write: "Write") -> str:
    return _line(write.message_id, ",".join(write.triggers) or "-", write.why, *write.facts)


def _summary(summary: "Summary") -> str:
    span = "whole" if summary.whole else f"{summary.first} to {summary.last}"
    told = " → ".join(filter(None, [summary.problem, summary.solution]))
    words = ", ".join(dict.fromkeys([*summary.entities, *summary.keywords]))
    return _line(summary.at.date(), summary.session, span, told, words and f"({words})")


def _case(case: "Case") -> str:
    steps = (f"  {_line(step.at.date(), step.outcome, step.text)}" for step in case.steps)
    return "\n".join([_line(case.id, case.opened.date(), case.status, case.reference, case.problem), *steps])


def _job(job: "Job") -> str:
    return _line(job.status, job.kind, f"{job.tenant}/{job.user}", job.message_id, f"tries: {job.attempts}", job.error)
