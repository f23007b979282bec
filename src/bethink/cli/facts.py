"""The commands for what was learned: remember, facts, history, review, audit and the other listings."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, cast

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, Session, StoreOptions, UserOptions, with_option_groups
from bethink.errors import InputError, ModelError, NotFoundError
from bethink.records.cases import CaseStatus, StepCorrection
from bethink.records.defaults import DEFAULT_JOBS, DEFAULT_WRITES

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
@with_option_groups
def remember(
    who: UserOptions,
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
    with who.memory(create=True) as memory:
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
    _print_fact(fact, json)


@app.command()
@with_option_groups
def facts(
    who: UserOptions,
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
    _check_arguments(action, id, value, "update")
    with who.scope() as scope:
        if id is None:
            _print_list(
                scope.facts(as_of=as_of, status=cast("Status", status), subject=subject, slot=slot),
                _fact,
                "facts",
                json,
            )
        elif value is not None:
            _print_fact(scope.acting_as("operator").update(id, value, source=cast("SourceName", source)), json)
        elif action == "revert":
            _print_fact(scope.revert(id, by=by), json)
        else:
            _print_fact(scope.pin(id, action == "pin", by=by), json)


@app.command()
@with_option_groups
def history(
    who: UserOptions,
    slot: Annotated[str, Argument(help="The slot, such as city.")],
    subject: Annotated[str, Option(help="Whose.")] = "user",
    json: Json = False,
) -> None:
    """List every value that a slot has held."""
    with who.scope() as scope:
        _print_list(scope.history(slot, subject=subject), _fact, "values", json)


@app.command()
@with_option_groups
def review(
    who: UserOptions,
    action: Annotated[Literal["list", "approve", "edit", "reject"], Argument(help="What to do.")] = "list",
    id: FactId = None,
    value: NewValue = None,
    by: By = "operator",
    json: Json = False,
) -> None:
    """List the facts that wait for a decision, or approve, edit or reject one."""
    _check_arguments(action, id, value, "edit")
    with who.scope() as scope:
        if id is None:
            _print_list(scope.review(), _fact, "facts to review", json)
        elif value is not None:
            _print_fact(scope.acting_as("operator").update(id, value), json)
        elif action == "approve":
            _print_fact(scope.approve(id, by=by), json)
        else:
            _print_fact(scope.reject(id, by=by), json)


@app.command()
@with_option_groups
def audit(who: UserOptions, last: Last = 100, json: Json = False) -> None:
    """List decisions and deletions."""
    with who.scope() as scope:
        _print_list(scope.audit(last=last), _entry, "entries", json)


@app.command()
@with_option_groups
def writes(who: UserOptions, session: Session = None, last: Last = DEFAULT_WRITES, json: Json = False) -> None:
    """Say which triggers each message fired, or why none did."""
    with who.scope() as scope:
        _print_list(scope.writes(session=session, last=last), _write, "messages", json)


@app.command()
@with_option_groups
def summaries(who: UserOptions, session: Session = None, json: Json = False) -> None:
    """List each session's summary, or all of one session's."""
    with who.scope() as scope:
        _print_list(scope.summaries(session=session), _summary, "summaries", json)


@app.command()
@with_option_groups
def cases(
    who: UserOptions,
    action: Annotated[Literal["list", "correct"], Argument(help="What to do.")] = "list",
    id: Annotated[str | None, Argument(help="The case to correct.", show_default=False)] = None,
    reference: Annotated[str | None, Option(help="List only this order or ticket.")] = None,
    step: Annotated[str | None, Option(help="Words of the step to correct, or a step to add.")] = None,
    outcome: Annotated[StepCorrection | None, Option(help="What came of that step.")] = None,
    status: Annotated[CaseStatus | None, Option(help="The case's right status.")] = None,
    problem: Annotated[str | None, Option(help="A new wording of the problem.")] = None,
    by: By = "operator",
    json: Json = False,
) -> None:
    """List the problems that were reported and what was tried, or correct one."""
    if action == "list" and (id, step, outcome, status, problem) != (None,) * 5:
        raise InputError("list takes no id and no correction: use `cases correct ID`")
    if action == "correct" and id is None:
        raise InputError("correct takes a case's id")
    with who.scope() as scope:
        if id is None:
            _print_list(scope.cases(reference=reference), _case, "cases", json)
            return
        operator = scope.acting_as("operator")
        case = operator.correct_case(id, step=step, outcome=outcome, status=status, problem=problem, by=by)
        if json:
            output.print_json(case)
        else:
            output.print_text(_case(case))


@app.command()
@with_option_groups
def graph(
    who: UserOptions,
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
    if around is not None:
        found = found.around(around, hops)
        if not found.entities:
            raise NotFoundError(f"there is no entity {around!r}")
    if json:
        output.print_json(found)
    elif format == "text":
        _print_list(
            found.relations, lambda link: _line(f"{link.subject} -{link.slot}-> {link.object}"), "relations", json
        )
    else:
        output.print_text(found.graphml() if format == "graphml" else found.cypher(), end="")


@app.command()
@with_option_groups
def jobs(
    store: StoreOptions,
    action: Annotated[Literal["list", "retry", "run"], Argument(help="retry runs the failed ones too.")] = "list",
    most: Annotated[int, Option(help="How many to list.")] = DEFAULT_JOBS,
    json: Json = False,
) -> None:
    """List or run background jobs. Name the models that they were queued for."""
    with store.memory() as memory:
        if action == "list":
            _print_list(memory.jobs(most), _job, "unfinished jobs", json)
            return
        retried = memory.retry() if action == "retry" else 0
        failed = output.flush(memory).failed
        if failed:
            raise ModelError(f"{failed} jobs have failed; `bethink jobs` says why")
        left = len(memory.jobs(most))
    if json:
        output.print_json({"retried": retried, "left": left})
    else:
        tried = f"Tried {retried} again. " if retried else ""
        output.print_text(f"{tried}{left} left unfinished.")


def _check_arguments(action: str, id: str | None, value: str | None, editing_action: str) -> None:
    if action == "list":
        if id is not None or value is not None:
            raise InputError("list takes no id")
    elif action == editing_action:
        if id is None or value is None:
            raise InputError(f"{action} takes a fact's id and its new value")
    elif id is None or value is not None:
        raise InputError(f"{action} takes a fact's id and no more")


def _print_fact(fact: "Fact", json: bool) -> None:
    if json:
        output.print_json(fact)
    else:
        output.print_text(_fact(fact))


def _print_list(records: Sequence[T], render: Callable[[T], str], what: str, json: bool) -> None:
    if json:
        output.print_json(records)
    elif records:
        output.print_text("\n".join(map(render, records)))
    else:
        output.print_note(f"There are no {what}.")


def _line(*fields: object) -> str:
    """Join the fields that are not empty, on one line, so that stored text cannot pass for a row of its own."""
    return "  ".join(" ".join(str(field).split()) for field in fields if field)


def _fact(fact: "Fact") -> str:
    held = f"{fact.since.date()} to {fact.until.date()}" if fact.until else f"since {fact.since.date()}"
    pinned = ", pinned" if fact.pinned else ""
    status = "" if fact.status == "active" else f"{fact.status}: {fact.reason}"
    return _line(fact.id, f"{fact.subject} {fact.slot}: {fact.value}", f"({fact.source}, {held}{pinned})", status)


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
