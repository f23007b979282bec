"""The commands for knowledge bases."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, MetaFilter, StoreOptions, UserOptions, metadata_filter, pairs, with_option_groups
from bethink.errors import InputError
from bethink.records.defaults import DEFAULT_RECALL_BUDGET, DEFAULT_TENANT

if TYPE_CHECKING:
    from bethink.knowledge.base import KnowledgeBase
    from bethink.records.knowledge import Fix
    from bethink.records.receipts import Receipt

app = Typer()
commands = Typer(help="Fill, search and review the knowledge bases that users share.", no_args_is_help=True)
app.add_typer(commands, name="knowledge")

Base = Annotated[str, Argument(help="The knowledge base's name.")]
Id = Annotated[str, Argument(help="As `knowledge list` shows it.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would happen, and change nothing.")]


@dataclass(frozen=True)
class TenantOptions(StoreOptions):
    """The options that name one tenant's knowledge bases."""

    tenant: Annotated[str, Option(help="The tenant.", envvar="BETHINK_TENANT")] = DEFAULT_TENANT

    @contextlib.contextmanager
    def base(self, name: str) -> Iterator["KnowledgeBase"]:
        """Open the store, and yield one of the tenant's bases."""
        with self.memory() as memory:
            yield memory.knowledge_base(name, tenant=self.tenant)


@commands.command()
@with_option_groups
def add(
    where: TenantOptions,
    base: Base,
    text: Annotated[str, Argument(help="Markdown or plain text.")],
    id: Annotated[str | None, Option(help="A document with the same id is replaced.")] = None,
    title: Annotated[str | None, Option(help="By default, the text's own.")] = None,
    meta: Annotated[list[str] | None, Option(help="Metadata: KEY=TEXT or KEY:=JSON. Repeatable.")] = None,
    json: Json = False,
) -> None:
    """Store one document."""
    with where.memory(create=True) as memory:
        chosen = memory.knowledge_base(base, tenant=where.tenant)
        document = chosen.add_document(text, id=id, title=title, metadata=pairs(meta))
        output.flush(memory)
    if json:
        output.print_json(document)
    else:
        output.print_text(f"Stored {document.id}; passages: {document.passages}")


@commands.command("import")
@with_option_groups
def import_file(
    where: TenantOptions,
    base: Base,
    path: Annotated[Path, Argument(help="A Markdown or text file, a folder of them, or a base's export.")],
    encoding: Annotated[str | None, Option(help="Such as gb18030 or cp1252, if it is not UTF-8 or UTF-16.")] = None,
    json: Json = False,
) -> None:
    """Store files as documents. Importing again replaces those that changed. The exit code is 2 if any was left out."""
    with where.memory(create=True) as memory:
        with output.progress("Importing", 1) as update:
            chosen = memory.knowledge_base(base, tenant=where.tenant)
            done = chosen.import_file(path, encoding=encoding, progress=lambda fraction: update(completed=fraction))
        output.flush(memory)
    if json:
        output.print_json(done)
    else:
        output.print_text(f"Documents stored: {done.stored}; unchanged: {done.duplicates}; left out: {done.bad}")
        for problem in done.problems:
            output.print_note(f"{problem.position}: {problem.reason}")
    if done.bad:
        raise Exit(2)


@commands.command("list")
@with_option_groups
def listing(
    where: TenantOptions,
    base: Annotated[str | None, Argument(help="A knowledge base's name.")] = None,
    json: Json = False,
) -> None:
    """List the knowledge bases, or one's documents and fixes."""
    found: object
    if base is None:
        with where.memory() as memory:
            found = bases = memory.knowledge_bases(tenant=where.tenant)
        lines = [f"{one.name}  documents: {one.documents}, fixes: {one.fixes}" for one in bases]
    else:
        with where.base(base) as chosen:
            documents, fixes = chosen.documents(), chosen.fixes()
        found = {"documents": documents, "fixes": fixes}
        lines = [*(f"{one.id}  {one.updated.date()}  {one.title}" for one in documents), *map(_fix_line, fixes)]
    if json:
        output.print_json(found)
    elif lines:
        output.print_text("\n".join(lines))
    else:
        output.print_note("There is nothing to list.")


@commands.command()
@with_option_groups
def show(where: TenantOptions, base: Base, id: Id, json: Json = False) -> None:
    """Print a document."""
    with where.base(base) as chosen:
        document = chosen.document(id)
    if json:
        output.print_json(document)
    else:
        output.print_text(document.text or "")


@commands.command()
@with_option_groups
def search(
    where: TenantOptions,
    base: Base,
    query: Annotated[str, Argument(help="A question, or words to look for.")],
    budget: Annotated[int, Option(help="The most tokens to return.")] = DEFAULT_RECALL_BUDGET,
    meta: MetaFilter = None,
    json: Json = False,
) -> None:
    """Print what best answers a query in one base."""
    with where.base(base) as chosen:
        found = chosen.recall(query, budget=budget, metadata=metadata_filter(meta))
    if json:
        output.print_json(found)
    else:
        output.print_text(found.text)
        output.print_note(found.degraded if found.hits else "Nothing was found.")


@commands.command()
@with_option_groups
def share(
    whose: UserOptions,
    base: Base,
    case: Annotated[str, Argument(help="The id that `bethink cases` shows.")],
    without: Annotated[list[str] | None, Option(help="Further words to take out. Repeatable.")] = None,
    yes: Annotated[bool, Option("--yes", help="Share it. Without this, only the preview is shown.")] = False,
    json: Json = False,
) -> None:
    """Preview a user's solved case without the person, and share it."""
    with whose.memory() as memory:
        shared = whose.within(memory).acting_as("operator").share(case, to=base, without=without or (), dry_run=not yes)
        if yes:
            output.flush(memory)
    if json:
        output.print_json(shared)
        return
    parts = {"Problem": [shared.problem], "Failed": shared.failed, "Verified": shared.verified}
    for label, texts in (parts | {"Taken out": shared.removed, "Counts for": map(_fix_line, shared.fixes)}).items():
        for text in texts:
            output.print_text(f"{label}: {text}")
    output.print_note("Shared." if yes else "This is a preview. Add --yes to share it.")


@commands.command()
@with_option_groups
def remove(where: TenantOptions, base: Base, id: Id, dry_run: DryRun = False, json: Json = False) -> None:
    """Erase one document or fix for good."""
    with where.base(base) as chosen:
        _print_receipt(chosen.remove(id, dry_run=dry_run), json)


@commands.command()
@with_option_groups
def erase(
    where: TenantOptions,
    base: Base,
    yes: Annotated[bool, Option("--yes", help="Confirm it.")] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Erase a whole base for good."""
    if not (yes or dry_run):
        raise InputError("this erases the whole base for good: add --yes, or --dry-run to see what it holds")
    with where.base(base) as chosen:
        _print_receipt(chosen.erase(dry_run=dry_run), json)


@commands.command()
@with_option_groups
def export(
    where: TenantOptions, base: Base, file: Annotated[Path, Argument(help="The file to write.")], json: Json = False
) -> None:
    """Write a base's documents and fixes as JSON lines."""
    with where.base(base) as chosen:
        done = chosen.export(file)
    if json:
        output.print_json(done)
    else:
        output.print_text(f"Wrote {done.path}; documents: {done.counts['documents']}, fixes: {done.counts['fixes']}")


def _fix_line(fix: "Fix") -> str:
    return f"{fix.id or 'a new fix'}  worked: {fix.worked}, failed: {fix.failed}  {fix.problems[0]} → {fix.text}"


def _print_receipt(receipt: "Receipt", json: bool) -> None:
    if json:
        output.print_json(receipt)
        return
    counts = ", ".join(f"{kind}: {count}" for kind, count in receipt.counts.items()) or "nothing"
    output.print_text(f"{'Would erase' if receipt.dry_run else 'Erased'} {counts}")
    output.print_note(" ".join(receipt.notes))
