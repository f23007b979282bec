"""The commands for messages: add, retract, recall, context and why."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import (
    FilterOptions,
    Json,
    Knowledge,
    MetaFilter,
    Rerank,
    Reserve,
    Session,
    System,
    UserOptions,
    Window,
    metadata_filter,
    pairs,
    read_list,
    with_option_groups,
)
from bethink.errors import InputError
from bethink.records.defaults import DEFAULT_RECALL_BUDGET, DEFAULT_RESERVE, DEFAULT_WINDOW

app = Typer()

Text = Annotated[str | None, Argument(help="One message.", show_default=False)]
File = Annotated[Path | None, Option("--file", "-f", help="OpenAI messages as JSON or JSONL; - for standard input.")]
Query = Annotated[str, Argument(help="What to look for.")]
Budget = Annotated[int, Option(help="The most tokens to return.")]
Now = Annotated[str | None, Option(help="The ISO time that words like 'yesterday' count from.")]
Id = Annotated[str, Argument(help="A message's own id, or the one that bethink gave it.")]


@app.command()
@with_option_groups
def add(
    who: UserOptions,
    text: Text = None,
    file: File = None,
    session: Session = None,
    role: Annotated[str, Option(help="Who said TEXT.")] = "user",
    name: Annotated[str | None, Option(help="The speaker's name.")] = None,
    id: Annotated[str | None, Option(help="Your own id for it, which makes a retry safe.")] = None,
    at: Annotated[str | None, Option(help="When it was said, as an ISO time.")] = None,
    meta: Annotated[list[str] | None, Option(help="Metadata, as KEY=TEXT or KEY:=JSON. Repeatable.")] = None,
    wait: Annotated[bool, Option(help="Finish the background work before returning.")] = True,
    json: Json = False,
) -> None:
    """Store a message, or a file of them."""
    fields = {"role": role, "name": name, "id": id, "at": at, "metadata": pairs(meta)}
    messages = _messages(text, file, {key: value for key, value in fields.items() if value})
    with who.memory(create=True) as memory:
        added = who.within(memory).add(messages, session=session)
        if wait:
            output.flush(memory)
    if json:
        output.print_json(added)
    else:
        known = f", {added.duplicates} already there" if added.duplicates else ""
        output.print_text(f"Stored {added.stored}{known}" + (f": {added.ids[0]}" if len(added.ids) == 1 else ""))


@app.command()
@with_option_groups
def retract(who: UserOptions, id: Id, json: Json = False) -> None:
    """Keep a message out of every recall and prompt."""
    with who.scope() as scope:
        scope.retract(id)
    if json:
        output.print_json({"retracted": id})
    else:
        output.print_text(f"Retracted {id}")


@app.command()
@with_option_groups
def recall(
    who: UserOptions,
    filter_options: FilterOptions,
    query: Query,
    budget: Budget = DEFAULT_RECALL_BUDGET,
    now: Now = None,
    order: Annotated[Literal["time", "relevance"] | None, Option(help="The order of the lines.")] = None,
    threshold: Annotated[float | None, Option(help="Leave out hits that score less.")] = None,
    rerank: Rerank = False,
    knowledge: Knowledge = None,
    explain: Annotated[bool, Option("--explain", help="List the hits with their ids, scores and reasons.")] = False,
    json: Json = False,
) -> None:
    """Print what is remembered about a query."""
    with who.scope(knowledge=knowledge) as scope:
        found = scope.recall(
            query,
            budget=budget,
            now=now,
            order=order,
            threshold=threshold,
            rerank=rerank,
            **filter_options.filters,
        )
    if json:
        output.print_json(found)
        return
    if explain:
        for hit in found.hits:
            output.print_text(f"{hit.score:.3f}  {hit.message_id}  {hit.why}\n       {' '.join(hit.text.split())}")
    elif found.text:
        output.print_text(found.text)
    output.print_note(found.degraded)
    if not found.hits:
        output.print_note("Nothing was found.")


@app.command()
@with_option_groups
def context(
    who: UserOptions,
    text: Text = None,
    file: File = None,
    session: Session = None,
    system: System = None,
    tools: Annotated[Path | None, Option(help="A JSON file of tool definitions.")] = None,
    window: Window = DEFAULT_WINDOW,
    reserve: Reserve = DEFAULT_RESERVE,
    now: Now = None,
    rerank: Rerank = False,
    knowledge: Knowledge = None,
    meta: MetaFilter = None,
    trace: Annotated[bool, Option(help="Count it in the quality measures, and what it recalls as used.")] = True,
    json: Json = False,
) -> None:
    """Print the prompt for the next reply, and where its tokens go."""
    from bethink.text.content import searchable

    messages = _messages(text, file, {"role": "user"})
    if system:
        messages.insert(0, {"role": "system", "content": system})
    schemas = read_list(tools, "tools") if tools else None
    with who.scope(knowledge=knowledge) as scope:
        built = scope.context(
            messages,
            session=session,
            window=window,
            reserve=reserve,
            tools=schemas,
            now=now,
            rerank=rerank,
            filters={"metadata": metadata_filter(meta)},
            trace=trace,
        )
    if json:
        output.print_json(built)
        return
    for message in built.messages:
        output.print_text(f"--- {message['role']}\n{searchable(message)}")
    sections = ", ".join(f"{name} {tokens}" for name, tokens in built.report.sections.items() if tokens)
    output.print_note(f"\n{built.tokens} of {window - reserve} tokens ({built.report.counter}): {sections}")
    for dropped in built.report.dropped:
        output.print_note(f"Left out {dropped.count} {dropped.what}: {dropped.why}")
    output.print_note(built.report.degraded)


@app.command()
@with_option_groups
def why(
    who: UserOptions,
    filter_options: FilterOptions,
    query: Query,
    id: Id,
    in_session: Annotated[
        str | None, Option(help="The session that the prompt is built in. By default, a new one.")
    ] = None,
    window: Window = DEFAULT_WINDOW,
    reserve: Reserve = DEFAULT_RESERVE,
    budget: Annotated[int | None, Option(help="Explain a plain recall of this many tokens instead.")] = None,
    now: Now = None,
    rerank: Rerank = False,
    knowledge: Knowledge = None,
    json: Json = False,
) -> None:
    """Say why a message is or is not in the prompt for a query."""
    with who.scope(knowledge=knowledge) as scope:
        verdict = scope.why(
            query,
            id,
            budget=budget,
            in_session=in_session,
            window=window,
            reserve=reserve,
            now=now,
            rerank=rerank,
            **filter_options.filters,
        )
    if json:
        output.print_json(verdict)
        return
    output.print_text(f"{verdict.stage}: {verdict.explanation}")
    if verdict.hit:
        output.print_text("  ".join(f"{name} {value:+.2f}" for name, value in verdict.hit.signals.items()))


def _messages(text: str | None, file: Path | None, fields: dict[str, Any]) -> list[Any]:
    if (text is None) == (file is None):
        raise InputError("give either a message or --file")
    if file and fields != {"role": "user"}:
        raise InputError("with --file, each message carries its own role, name, id, at and metadata")
    return read_list(file, "messages") if file else [fields | {"content": text}]
