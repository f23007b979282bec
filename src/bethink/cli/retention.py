"""The commands for retention: forget, erase, reset, undo, expire, sweep and archive."""

import functools
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, Session, StoreOptions, UserOptions, with_option_groups
from bethink.errors import InputError
from bethink.records.defaults import DEFAULT_TENANT, DEFAULT_TIMEZONE

if TYPE_CHECKING:
    from bethink.records.receipts import Match, Receipt

app = Typer()

DryRun = Annotated[bool, Option("--dry-run", help="Count what it would reach, and change nothing.")]
_VERBS = {
    "erase": ("Erased", "Would erase"),
    "reset": ("Reset", "Would reset"),
    "undo": ("Restored", "Would restore"),
    "expire": ("Set the lifetime of", "Would set the lifetime of"),
    "sweep": ("Swept", "Would sweep"),
    "archive": ("Archived", "Would archive"),
}


@app.command()
@with_option_groups
def forget(
    who: UserOptions,
    id: Annotated[str, Argument(help="A message, fact or case.")],
    sources: Annotated[bool, Option("--sources", help="Also erase the messages behind a fact or case.")] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Erase one record for good, with all that was derived from it."""
    with who.scope() as scope:
        _print_receipt(scope.acting_as("operator").forget(id, sources=sources, dry_run=dry_run), json)


@app.command()
@with_option_groups
def erase(
    store: StoreOptions,
    user: Annotated[str | None, Option("--user", "-u", help="Whose memory. There is no default.")] = None,
    all_users: Annotated[bool, Option("--all-users", help="Every user of the tenant that --tenant names.")] = False,
    tenant: Annotated[str | None, Option(help="The tenant. For one user, BETHINK_TENANT will do.")] = None,
    namespace: Annotated[str | None, Option(help="Only this path within the user's memory.")] = None,
    session: Session = None,
    since: Annotated[str | None, Option(help="Only from this ISO time on.")] = None,
    until: Annotated[str | None, Option(help="Only before this ISO time.")] = None,
    containing: Annotated[str | None, Option(help="Only the messages that hold these whole words.")] = None,
    timezone: Annotated[str, Option(help="That of --since and --until.", envvar="BETHINK_TIMEZONE")] = DEFAULT_TIMEZONE,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Erase a user, some of their messages, or a whole tenant, for good."""
    only = _given(session=session, since=since, until=until, containing=containing)
    if all_users and (tenant is None or _given(user=user, namespace=namespace, **only)):
        raise InputError("--all-users needs --tenant, and takes no user, namespace, session, time or text")
    if user is None and not all_users:
        raise InputError("name what to erase: --user, or --tenant with --all-users")
    if namespace == "":  # an unset shell variable must not widen an erasure
        raise InputError("--namespace must not be empty")
    home = (os.environ.get("BETHINK_TENANT") or DEFAULT_TENANT) if tenant is None else tenant
    with store.memory() as memory:
        erasing: Callable[..., Receipt] = functools.partial(memory.erase, tenant=home, actor="operator")
        if user is not None:
            scope = memory.user(user, tenant=home, namespace=namespace, timezone=timezone)
            erasing = functools.partial(scope.acting_as("operator").erase, **only)
        if not (yes or dry_run):
            whose = "every user" if all_users else f"the user {user!r}"
            _confirm(f"{_headline(erasing(dry_run=True))} of {whose} in the tenant {home!r}. This cannot be undone.")
        _print_receipt(erasing(dry_run=dry_run), json)


@app.command()
@with_option_groups
def reset(
    who: UserOptions,
    path: Annotated[str | None, Argument(help="A namespace. By default, the scope's.", show_default=False)] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Hide a namespace and all within it, until `undo` brings it back."""
    with who.scope() as scope:
        _print_receipt(scope.acting_as("operator").reset(**_given(namespace=path), dry_run=dry_run), json)


@app.command()
@with_option_groups
def undo(
    who: UserOptions,
    receipt: Annotated[str | None, Argument(help="A reset's receipt. By default, the latest.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Undo a reset."""
    with who.scope() as scope:
        _print_receipt(scope.acting_as("operator").undo(receipt, dry_run=dry_run), json)


@app.command()
@with_option_groups
def expire(
    who: UserOptions,
    ttl: Annotated[str, Argument(help="How long from now, such as 90m or 30d, or 'never'.")],
    id: Annotated[str | None, Option(help="Only this message, fact or case.")] = None,
    layer: Annotated[str | None, Option(help="Only messages, facts, cases or summaries.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Give a lifetime to one record, or to the scope's present and future ones."""
    with who.scope() as scope:
        _print_receipt(
            scope.acting_as("operator").expire(
                None if ttl == "never" else ttl, **_given(id=id, layer=layer), dry_run=dry_run
            ),
            json,
        )


@app.command()
@with_option_groups
def sweep(store: StoreOptions, dry_run: DryRun = False, json: Json = False) -> None:
    """Delete what has expired or can no longer be undone."""
    with store.memory() as memory:
        _print_receipt(memory.sweep(dry_run=dry_run), json)


@app.command()
@with_option_groups
def archive(
    store: StoreOptions,
    to: Annotated[str | None, Argument(help="A folder or s3:// location. By default, BETHINK_ARCHIVE.")] = None,
    days: Annotated[float | None, Option(help="How long a message must have gone unused.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Move unused messages to Parquet files. They can still be recalled."""
    with store.memory() as memory:
        _print_receipt(memory.archive(to, days=days, dry_run=dry_run), json)


def _given(**options: str | None) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _confirm(warning: str) -> None:
    output.print_note(warning)
    if not sys.stdin.isatty():
        raise InputError("nothing was erased; there is no terminal to ask on, so pass --yes")
    output.print_note("Type yes to go on:")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("nothing was erased")


def _headline(receipt: "Receipt") -> str:
    counts = (f"{count:,} {kind if count != 1 else _singular(kind)}" for kind, count in receipt.counts.items())
    done, would_do = _VERBS[receipt.action]
    return f"{would_do if receipt.dry_run else done} {', '.join(counts) or 'nothing'}"


def _singular(kinds: str) -> str:
    return f"{kinds[:-3]}y" if kinds.endswith("ies") else kinds.removesuffix("s")


def _print_receipt(receipt: "Receipt", json: bool) -> None:
    if json:
        output.print_json(receipt)
        return
    undoable = f"It can be undone until {receipt.undo_until:%F %R %Z}." if receipt.undo_until else None
    details = [receipt.id and f"Receipt: {receipt.id}", receipt.scrub and f"Scrub: {receipt.scrub}", undoable]
    matches = [_match_line(match) for match in receipt.matches]
    output.print_text("\n".join([f"{_headline(receipt)}.", *matches, *filter(None, details), *receipt.notes]))


def _match_line(match: "Match") -> str:
    text = "(hidden)" if match.text is None else " ".join(match.text.split())
    return f"{match.message_id}  {match.at:%F %R}  {match.role}: {text}"
