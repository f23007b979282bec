"""The commands that look after a store: backup, restore, migrate, reindex, users, stats and doctor."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from bethink.cli import output
from bethink.cli.options import Json, StoreOptions, with_option_groups
from bethink.cli.transfer import UserOrStoreOptions
from bethink.errors import InputError, ModelError, StoreError
from bethink.records.defaults import DEFAULT_STORE, DEFAULT_TENANT

if TYPE_CHECKING:
    from bethink.admin.doctor import Check
    from bethink.models.endpoint import Endpoint
    from bethink.transfer.results import Backup

app = Typer()
_PROBE_SECONDS = 30


@app.command()
@with_option_groups
def backup(store: StoreOptions, file: Annotated[Path, Argument(help="Where to write it.")], json: Json = False) -> None:
    """Copy the whole store, archive included, to one verified file. It may be in use."""
    with store.memory() as memory:
        _print_backup("Wrote", memory.backup(file), json)


@app.command()
@with_option_groups
def restore(
    store: StoreOptions,
    file: Annotated[Path, Argument(help="A backup.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Replace a store that has users.")] = False,
    json: Json = False,
) -> None:
    """Replace everything in the store with a backup. It may be in use."""
    if not file.expanduser().is_file():
        raise InputError(f"there is no backup at {file}")
    with store.memory(create=True) as memory:
        if not yes and "://" not in store.db:
            held = memory.stats()
            if held.users:
                contents = f"{store.db} and its {held.messages:,} messages"
                raise InputError(f"this would replace {contents}; pass --yes to do so")
        _print_backup("Restored", memory.restore(file), json)


def _print_backup(verb: str, done: "Backup", json: bool) -> None:
    if json:
        output.print_json(done)
    else:
        output.print_text(f"{verb} {done.path}: {done.users:,} users, {done.messages:,} messages, {_size(done.bytes)}")
        output.print_note("\n".join(done.notes))


@app.command()
def migrate(
    to: Annotated[str, Argument(help="The postgresql:// URL of an empty database.")],
    db: Annotated[str, Option(help="The SQLite store.", envvar="BETHINK_DB")] = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Copy a SQLite store into PostgreSQL, and verify the copy. Stop whatever writes to it first."""
    with StoreOptions(embedder="none", db=db).memory() as memory, output.progress("Copying", 1) as update:
        done = memory.migrate(to, progress=lambda fraction: update(completed=fraction))
    if json:
        output.print_json(done)
    else:
        output.print_text(f"Copied {done.users:,} users and {done.messages:,} messages to {done.to}")
        output.print_text(f"Verified {sum(done.rows.values()):,} rows in {len(done.rows)} tables")
        output.print_note("\n".join(done.notes))


@app.command()
@with_option_groups
def reindex(
    store: StoreOptions,
    all_vectors: Annotated[bool, Option("--all-vectors", help="Make every vector anew, sound or not.")] = False,
    wait: Annotated[bool, Option(help="Make the vectors before returning.")] = True,
    json: Json = False,
) -> None:
    """Analyse every message again, and embed those that need it. If it is cut off, run it again."""
    with store.memory() as memory:
        with output.progress("Analysing", 1) as update:
            done = memory.reindex(all_vectors=all_vectors, progress=lambda fraction: update(completed=fraction))
        failed = output.flush(memory).failed if wait else 0
    if json:
        output.print_json(done)
    else:
        output.print_text(
            f"Analysed {done.messages:,} messages: {done.changed:,} changed, {done.queued:,} needed vectors"
        )
    if failed:
        raise Exit(1)


@app.command()
@with_option_groups
def users(
    store: StoreOptions,
    tenant: Annotated[str, Option(help="The user's tenant.", envvar="BETHINK_TENANT")] = DEFAULT_TENANT,
    json: Json = False,
) -> None:
    """List a tenant's users."""
    with store.memory() as memory:
        names = memory.users(tenant=tenant)
    if json:
        output.print_json(names)
    elif names:
        output.print_text("\n".join(names))
    else:
        output.print_note("There are no users.")


@app.command()
@with_option_groups
def stats(whose: UserOrStoreOptions, json: Json = False) -> None:
    """Count what the store holds, or one user."""
    if whose.namespace and whose.user is None:
        raise InputError("--namespace needs --user")
    with whose.memory() as memory:
        if whose.user is None:
            found = memory.stats()
        else:
            found = memory.user(whose.user, tenant=whose.tenant, namespace=whose.namespace).stats()
    if json:
        output.print_json(found)
        return
    for name, count in dataclasses.asdict(found).items():
        if isinstance(count, int) and name != "index_bytes":
            output.print_text(f"{name.replace('_', ' '):16}{count:>12,}")
    for name, tier in found.tiers.items():
        output.print_text(
            f"{f'in the {name}':16}{tier.messages:>12,}" + (f"  {_size(tier.bytes)}" if tier.bytes else "")
        )


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"


@app.command()
@with_option_groups
def doctor(
    store: StoreOptions,
    model: Annotated[str | None, Option(help="A chat model to try.", envvar="BETHINK_MODEL")] = None,
    base_url: Annotated[
        str | None, Option(help="Its API. The key is read from BETHINK_API_KEY.", envvar="BETHINK_BASE_URL")
    ] = None,
    upstream: Annotated[
        str | None,
        Option(help="The proxy's API. Its key is read from BETHINK_UPSTREAM_KEY.", envvar="BETHINK_UPSTREAM"),
    ] = None,
    config: Annotated[
        Path | None,
        Option("--config", "-c", help="The server's TOML file, for its upstream and archive.", envvar="BETHINK_CONFIG"),
    ] = None,
    json: Json = False,
) -> None:
    """Check the store, the models and the jobs, and say what to do. The exit code is 1 if there is a problem."""
    from bethink.models.endpoint import Endpoint

    if base_url and not model:
        raise InputError("--base-url needs --model, the model's name there")
    upstream_key, settings = os.environ.get("BETHINK_UPSTREAM_KEY"), {}
    if config:
        from bethink.serve.config import Config, revealed

        served = Config.load(config, upstream=upstream)
        upstream, upstream_key = served.upstream, revealed(served.upstream_key)
        settings["archive"] = served.settings().archive
    chat = proxied = None
    if model and (base_url or not upstream):
        chat = Endpoint(model, base_url, os.environ.get("BETHINK_API_KEY"), _PROBE_SECONDS)
    if upstream:
        proxied = Endpoint(model if model and not chat else "", upstream, upstream_key, _PROBE_SECONDS)
    checks = _run_checks(store, settings, chat, proxied)
    healthy = all(check.ok for check in checks)
    if json:
        output.print_json({"ok": healthy, "checks": checks})
    else:
        for check in checks:
            output.print_text(f"{'ok' if check.ok else 'PROBLEM':8}{check.name:10}{check.detail}")
            if check.advice:
                output.print_text(f"{'':18}{check.advice}")
    if not healthy:
        raise Exit(1)


def _run_checks(
    store: StoreOptions, settings: dict[str, Any], chat: "Endpoint | None", upstream: "Endpoint | None"
) -> list["Check"]:
    """Return the doctor's checks. A store or a tokenizer that will not open is one, and the rest run without it."""
    from bethink.admin.doctor import failed

    try:
        with store.memory(create=store.db == ":memory:", **settings) as memory:
            return memory.doctor(chat=chat, upstream=upstream)
    except StoreError as error:
        if store.db == ":memory:":
            raise
        checks = _run_checks(dataclasses.replace(store, db=":memory:"), settings, chat, upstream)
        return [failed("store", error), *(c for c in checks if c.name not in ("store", "scrub", "archive", "jobs"))]
    except ModelError as error:
        if not store.tokenizer:
            raise
        checks = _run_checks(dataclasses.replace(store, tokenizer=None), settings, chat, upstream)
        return [failed("tokenizer", error) if check.name == "tokenizer" else check for check in checks]
