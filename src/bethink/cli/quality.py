"""The commands that measure quality: quality, feedback, turns, grade and export-graded."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, Session, UserOptions, with_option_groups
from bethink.records.defaults import DEFAULT_TURNS
from bethink.records.quality import Judgement, Selection, Sorting, Thumbs

if TYPE_CHECKING:
    from bethink.records.messages import Message
    from bethink.records.quality import Quality, Turn

app = Typer()

Everyone = Annotated[bool, Option("--all-users", help="Take all of the tenant's users.")]
Since = Annotated[str | None, Option(help="From this ISO time on.")]
Until = Annotated[str | None, Option(help="Before this ISO time.")]
_LONGEST_LINE = 200


@app.command()
@with_option_groups
def quality(
    who: UserOptions, all_users: Everyone = False, since: Since = None, until: Until = None, json: Json = False
) -> None:
    """Show the hit rate, what prompts cost and saved, their latency, and how satisfied users are."""
    with who.memory() as memory:
        if all_users:
            found = memory.quality(tenant=who.tenant, timezone=who.timezone, since=since, until=until)
        else:
            found = who.within(memory).quality(since=since, until=until)
    if json:
        output.print_json(found)
    elif found.days:
        output.print_text("\n".join(_quality_lines(found)))
    else:
        output.print_text("No turn is traced." if all_users else "No turn is traced. Try --all-users.")


@app.command()
@with_option_groups
def feedback(
    who: UserOptions,
    turn: Annotated[
        str | None, Argument(help="The turn's id, or its question's or reply's. By default, the session's latest.")
    ] = None,
    session: Session = None,
    thumbs: Annotated[Thumbs | None, Option(help="What the user thought of the reply.")] = None,
    completed: Annotated[
        bool | None, Option("--completed/--not-completed", help="Whether their task got done.")
    ] = None,
    json: Json = False,
) -> None:
    """Record what the user thought of a turn."""
    with who.scope() as scope:
        kept = scope.feedback(turn, session=session, thumbs=thumbs, completed=completed)
    if json:
        output.print_json(kept)
    else:
        output.print_text(f"Recorded for {kept.turn}")


@app.command()
@with_option_groups
def turns(
    who: UserOptions,
    count: Annotated[int, Option("--count", "-n", help="How many.")] = DEFAULT_TURNS,
    order: Annotated[Sorting, Option(help="A random sample, or the latest.")] = "sample",
    only: Annotated[Selection, Option(help="Which turns to take from.")] = "ungraded",
    all_users: Everyone = False,
    since: Since = None,
    until: Until = None,
    json: Json = False,
) -> None:
    """Sample turns to grade, each with the memory that its prompt held."""
    with who.memory() as memory:
        if all_users:
            found = memory.turns(
                count, tenant=who.tenant, timezone=who.timezone, order=order, only=only, since=since, until=until
            )
        else:
            found = who.within(memory).turns(count, order=order, only=only, since=since, until=until)
    if json:
        output.print_json(found)
    else:
        output.print_text("\n\n".join(map(_turn_text, found)) or "No such turns.")


@app.command()
@with_option_groups
def grade(
    who: UserOptions,
    turn: Annotated[str, Argument(help="The turn's id, or its question's or reply's.")],
    verdict: Annotated[Judgement, Argument(help="Whether the memory that it needed was in its prompt.")],
    needed: Annotated[list[str] | None, Option(help="The id of a message that it needed. Repeatable.")] = None,
    json: Json = False,
) -> None:
    """Say whether a turn had the memory that it needed."""
    with who.scope() as scope:
        kept = scope.grade(turn, verdict, needed=needed or ())
    if json:
        output.print_json(kept)
        return
    output.print_text(f"Graded {kept.verdict}")
    if not kept.needed and verdict != "unneeded":
        output.print_note("To put this turn in the recall set, name its messages with --needed.")


@app.command("export-graded")
@with_option_groups
def export_graded(
    who: UserOptions,
    path: Annotated[Path, Argument(help="The recall set to write, as .jsonl.")],
    all_users: Everyone = False,
    json: Json = False,
) -> None:
    """Write the graded turns, and the messages before them, as a recall set for `eval`."""
    with who.memory() as memory:
        done = memory.export_graded(path, tenant=who.tenant) if all_users else who.within(memory).export_graded(path)
    if json:
        output.print_json(done)
        return
    output.print_text(f"Wrote {done.questions} questions in {done.conversations} conversations to {done.path}")
    if done.skipped:
        output.print_note(f"Left out {done.skipped} whose needed messages are not named, or have gone.")


def _quality_lines(found: "Quality") -> list[str]:
    total, sessions, grades = found.total, found.sessions, found.grades
    length = f"{sessions.mean_turns or 0:g} turns and {sessions.mean_minutes or 0:g} minutes"
    verdicts = f"{grades.present} present, {grades.missing} missing, {grades.unneeded} unneeded"
    lines = [
        f"Turns         {total.turns:,}, {total.replies:,} with a stored reply",
        f"Hit rate      {_percent(total.hit_rate)} ({total.hits:,} of {total.mentions:,} mentions of the past)",
        f"Memory        {_percent(total.memory_share)} of {total.prompt_tokens:,} prompt tokens",
        f"Saved         {_percent(total.saved_share)} against the full history ({total.saved_tokens:,} tokens)",
        f"Cached prices {_percent(total.saved_cost_share)} saved ({total.cost:,} against {total.full_history_cost:,})",
        f"Negative      {_percent(total.negative_rate)} ({total.down:,} down, {total.up:,} up)",
        f"Completed     {_percent(total.completion_rate)} ({total.completed:,} yes, {total.uncompleted:,} no)",
        f"Sessions      {sessions.count:,}, of {length} on average",
        f"Graded        {_percent(grades.rate)} ({verdicts})",
        f"\n{'Stage':12}{'p50 ms':>9}{'p95 ms':>9}",
        *(f"{stage:12}{times.p50:9.2f}{times.p95:9.2f}" for stage, times in found.latency.items()),
        f"\n{'Day':12}{'Turns':>9}{'Hit rate':>10}{'Memory':>10}{'Saved':>10}{'Negative':>10}",
    ]
    for day in found.days:
        shares = (
            day.measures.hit_rate,
            day.measures.memory_share,
            day.measures.saved_share,
            day.measures.negative_rate,
        )
        lines.append(f"{day.day!s:12}{day.measures.turns:9,}" + "".join(f"{_percent(share):>10}" for share in shares))
    return lines


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _turn_text(turn: "Turn") -> str:
    from bethink.text.content import searchable

    def line(label: str, message: "Message") -> str:
        return f"  {label:9}{message.message_id}  {' '.join(searchable(message.body).split())[:_LONGEST_LINE]}"

    marks = (turn.thumbs and f"thumbs {turn.thumbs}", turn.grade and f"graded {turn.grade.verdict}")
    said = {
        "recalled": turn.recalled,
        "recent": turn.recent,
        "question": [turn.question],
        "reply": [turn.reply] if turn.reply else [],
        "missed": turn.missed,
    }
    heading = "  ".join([turn.id, turn.user, turn.session, f"{turn.at:%Y-%m-%d %H:%M}", *(m for m in marks if m)])
    return "\n".join([heading, *(line(label, message) for label, some in said.items() for message in some)])
