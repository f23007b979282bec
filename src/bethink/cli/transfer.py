"""The import and export commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, StoreOptions, UserOptions, with_option_groups
from bethink.errors import InputError
from bethink.records.defaults import DEFAULT_TENANT, DEFAULT_TIMEZONE, DEFAULT_USER

if TYPE_CHECKING:
    from bethink.transfer.results import Imported

app = Typer()
_MAX_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class UserOrStoreOptions(StoreOptions):
    """The options of a command that can be about one user or about all."""

    user: Annotated[str | None, Option("--user", "-u", help="Only this user.", envvar="BETHINK_USER")] = None
    tenant: Annotated[str, Option(help="The user's tenant.", envvar="BETHINK_TENANT")] = DEFAULT_TENANT
    namespace: Annotated[str | None, Option(help="A path within the user's memory.")] = None


@app.command("import")
@with_option_groups
def import_file(
    whose: UserOrStoreOptions,
    file: Annotated[Path, Argument(help="JSON, JSONL or CSV, which may be in a zip or gzipped.")],
    format: Annotated[
        Literal[
            "chatgpt",
            "claude",
            "claude-code",
            "open-webui",
            "sillytavern",
            "sharegpt",
            "openai",
            "mem0",
            "csv",
            "bethink",
        ]
        | None,
        Option(help="By default it is recognised."),
    ] = None,
    encoding: Annotated[str | None, Option(help="Such as gb18030 or cp1252, if it is not UTF-8 or UTF-16.")] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    year_first: Annotated[bool, Option("--year-first", help="Read 26-03-02 as 2 March 2026.")] = False,
    column: Annotated[
        list[str] | None,
        Option(
            help="KIND=NAME: the column or JSON field for content, role, speaker, user, session, time, date or id. "
            "KIND= says that there is none."
        ),
    ] = None,
    role: Annotated[
        list[str] | None, Option(help="WORD=ROLE: what the file's word for a speaker means, as in outbound=assistant.")
    ] = None,
    timezone: Annotated[str, Option(help="Of the times that name none.", envvar="BETHINK_TIMEZONE")] = DEFAULT_TIMEZONE,
    source_user: Annotated[str | None, Option(help="What the file calls the user, if not what --user does.")] = None,
    revive: Annotated[
        bool | None, Option("--revive/--no-revive", help="Take messages that were erased here earlier.")
    ] = None,
    wait: Annotated[bool, Option(help="Make the vectors and read the facts before returning.")] = True,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be stored, and store nothing.")] = False,
    json: Json = False,
) -> None:
    """Bring in chats, memories or a bethink export.

    Importing a file again adds only what is missing, so that is also how to resume. Without --user, each record
    goes to the user that it names, or else to "me". The exit code is 2 if no record could be read, and 1 if
    the messages are stored but background jobs failed.
    """
    from bethink.transfer.parsing.columns import parse_pairs

    if not file.expanduser().exists():
        raise InputError(f"cannot read {file}: there is no such file")
    with whose.memory(create=True) as memory:
        where: dict[str, Any] = {"tenant": whose.tenant, "namespace": whose.namespace, "timezone": timezone}
        with output.progress("Importing", 1) as update:
            how: dict[str, Any] = {"format": format, "encoding": encoding, "day_first": day_first, "revive": revive}
            how |= {"year_first": year_first, "columns": parse_pairs(column), "roles": parse_pairs(role)}
            how |= {"dry_run": dry_run, "progress": lambda fraction: update(completed=fraction)}
            if whose.user is None and source_user is None:
                done = memory.import_file(file, **where, **how)
            else:
                scope = memory.user(DEFAULT_USER if whose.user is None else whose.user, **where)
                done = scope.import_file(file, source_user=source_user, **how)
        if json:
            output.print_json(done)
        else:
            _print_import(done)
        backlog = output.flush(memory) if wait and not dry_run else None
    if done.bad and not (done.stored or done.items or done.duplicates or done.erased or done.expired):
        raise Exit(2)
    if backlog and (backlog.failed or backlog.pending):
        unfinished = backlog.failed + backlog.pending
        output.print_note(f"The messages are stored, but {unfinished:,} jobs are not done. `bethink jobs` says why.")
        raise Exit(1)


def _print_import(done: "Imported") -> None:
    for problem in done.problems[:_MAX_PROBLEMS_SHOWN]:
        output.print_note(f"{problem.position}: {problem.reason}")
    if done.bad > _MAX_PROBLEMS_SHOWN:
        output.print_note(f"… and {done.bad - _MAX_PROBLEMS_SHOWN:,} more, which --json lists")
    rest = {
        "items for a LangGraph store": done.items,
        "already there": done.duplicates,
        "erased earlier (--revive takes them)": done.erased,
        "expired": done.expired,
        "bad": done.bad,
        f"left out as other users' ({_user_list(done.others)})": sum(done.others.values()),
    }
    whom = f" for {_user_list(done.users)}" if done.stored else ""
    verb = "Would store" if done.dry_run else "Stored"
    output.print_text("; ".join([f"{verb} {done.stored:,}{whom}", *(f"{n:,} {what}" for what, n in rest.items() if n)]))


def _user_list(users: dict[str, int]) -> str:
    return ", ".join(list(users)[:5]) + (f" and {len(users) - 5:,} more" if len(users) > 5 else "")


@app.command()
@with_option_groups
def export(
    who: UserOptions,
    file: Annotated[Path, Argument(help="Where to write it.")],
    format: Annotated[
        Literal["jsonl", "parquet", "csv", "markdown"] | None,
        Option(help="By default FILE's suffix says, or else it is jsonl, the one that imports back whole."),
    ] = None,
    json: Json = False,
) -> None:
    """Write a user's memory to a file."""
    if str(file) == "-":
        raise InputError("an export is written to a file; name one")
    with who.scope() as scope:
        done = scope.export(file, format=format)
    if done.hidden:
        output.print_note(f"Left out {done.hidden:,} messages that a reset hides. To export them too, undo it first.")
    if json:
        output.print_json(done)
    else:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in done.counts.items())
        output.print_text(f"Wrote {done.path}: {counts or f'nothing is stored for {who.user}'}")
