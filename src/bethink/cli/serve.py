"""The commands for the server: serve, worker, mcp and keys."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, Knowledge
from bethink.errors import StoreError
from bethink.records.defaults import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    DEFAULT_STORE,
    DEFAULT_TENANT,
    DEFAULT_USER,
)

if TYPE_CHECKING:
    from bethink.store.database import Database

app = Typer()
keys_app = Typer(help="Create, list and revoke the server's keys.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")

File = Annotated[Path | None, Option("--config", "-c", help="A TOML file of settings.", envvar="BETHINK_CONFIG")]
Db = Annotated[
    str | None, Option(help=f"A file, or a postgresql:// URL.  [default: {DEFAULT_STORE}]", envvar="BETHINK_DB")
]
Embedder = Annotated[str | None, Option(help="A model's name or folder, or 'none' for keywords only.")]
Tenant = Annotated[str, Option(help="The tenant.", envvar="BETHINK_TENANT")]


@app.command()
def serve(
    config: File = None,
    db: Db = None,
    upstream: Annotated[
        str | None, Option(help="The OpenAI-compatible API to proxy. Its key is read from BETHINK_UPSTREAM_KEY.")
    ] = None,
    window: Annotated[
        int | None, Option(help="The models' context window, in tokens. By default it is found out.")
    ] = None,
    tokenizer: Annotated[str | None, Option(help="The models' tokenizer. By default, counts are estimated.")] = None,
    embedder: Embedder = None,
    host: Annotated[str | None, Option(help=f"The address to listen on.  [default: {DEFAULT_HOST}]")] = None,
    port: Annotated[int | None, Option(help=f"0 takes any that is free.  [default: {DEFAULT_PORT}]")] = None,
    workers: Annotated[int | None, Option(help="Processes.  [default: 1]")] = None,
    background: Annotated[
        bool | None, Option(help="Do background work here, or leave it to `bethink worker`.  [default: background]")
    ] = None,
) -> None:
    """Serve memory as an OpenAI-compatible proxy, as REST and as MCP."""
    from bethink.serve import Config, main

    models = {"upstream": upstream, "window": window, "tokenizer": tokenizer, "embedder": embedder}
    chosen = Config.load(config, db=db, host=host, port=port, workers=workers, background=background, **models)
    main.serve(chosen, output.print_text)


@app.command()
def worker(
    config: File = None,
    db: Db = None,
    upstream: Annotated[str | None, Option(help="The API of the `llm` setting's model, unless `llm_url` is.")] = None,
    embedder: Embedder = None,
) -> None:
    """Embed, extract, learn and sweep for a store, until SIGTERM or Ctrl-C. Give it the servers' settings."""
    from bethink.serve import Config
    from bethink.serve.worker import work

    work(Config.load(config, db=db, upstream=upstream, embedder=embedder, background=True), output.print_text)


@app.command()
def mcp(
    user: Annotated[str, Option("--user", "-u", help="Whose memory.", envvar="BETHINK_USER")] = DEFAULT_USER,
    tenant: Tenant = DEFAULT_TENANT,
    namespace: Annotated[str | None, Option(help="A path within the user's memory.")] = None,
    timezone: Annotated[str | None, Option(help="The user's, such as Asia/Shanghai.")] = None,
    read_only: Annotated[bool, Option("--read-only", help="Offer only the tools that read.")] = False,
    knowledge: Knowledge = None,
    config: File = None,
    db: Db = None,
    embedder: Embedder = None,
) -> None:
    """Serve one user's memory to an MCP client, on standard input and output."""
    from bethink.serve import Config, main

    chosen = Config.load(config, db=db, embedder=embedder, timezone=timezone)
    main.serve_stdio(chosen, tenant, user, namespace, read_only=read_only, knowledge=knowledge or ())


@keys_app.command()
def create(
    tenant: Tenant = DEFAULT_TENANT,
    user: Annotated[str | None, Option("--user", "-u", help="Bind it to this end user.")] = None,
    right: Annotated[Literal["read", "write", "admin"], Option(help="Each includes those before it.")] = "write",
    store_wide: Annotated[bool, Option("--store-wide", help="Let it reach metrics and upkeep.")] = False,
    knowledge: Knowledge = None,
    knowledge_write: Annotated[list[str] | None, Option(help="Let it change this knowledge base. Repeatable.")] = None,
    label: Annotated[str, Option(help="What it is for.")] = "",
    config: File = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Make a key and print it. Only its hash is stored."""
    from bethink.store import keys

    with _open_database(config, db, create=True) as database:
        key, secret = keys.create(
            database,
            tenant,
            user,
            right,
            store_wide=store_wide,
            label=label,
            knowledge=knowledge or (),
            knowledge_write=knowledge_write or (),
        )
    if json:
        output.print_json({"id": key.id, "key": secret})
    else:
        output.print_text(secret)


@keys_app.command("list")
def listing(config: File = None, db: Db = None, json: Json = False) -> None:
    """List the keys, without their secrets."""
    from bethink.store import keys

    with _open_database(config, db) as database:
        found = keys.listing(database)
    if json:
        output.print_json(found)
        return
    for key in found:
        right = f"{key.right}, store-wide" if key.store_wide else key.right
        if key.revoked:
            right = "revoked"
        bases = [*(f"reads {name}" for name in key.knowledge), *(f"writes {name}" for name in key.knowledge_write)]
        about = "  ".join(filter(None, [f"{key.tenant}/{key.user or '*'}", ", ".join(bases), key.label]))
        output.print_text(f"{key.id}  {key.created.date()}  {right:17}  {about}")
    if not found:
        output.print_note("There are no keys.")


@keys_app.command()
def revoke(
    id: Annotated[str, Argument(help="As `keys list` shows it.")],
    config: File = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Revoke a key. Running servers refuse it within a second."""
    from bethink.store import keys

    with _open_database(config, db) as database:
        keys.revoke(database, id)
    if json:
        output.print_json({"revoked": id})
    else:
        output.print_text(f"Revoked {id}")


def _open_database(config: Path | None, db: str | None, *, create: bool = False) -> "contextlib.closing[Database]":
    from bethink.settings import warn_of_unknown_variables
    from bethink.store.database import Database

    warn_of_unknown_variables()
    if config and not db:
        from bethink.serve import Config

        db = Config.load(config).db
    db = db or DEFAULT_STORE
    if not create and "://" not in db and not Path(db).expanduser().exists():
        raise StoreError(f"there is no store at {db}; name one with --db")
    return contextlib.closing(Database(db))
