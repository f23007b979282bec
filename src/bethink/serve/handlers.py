"""The operations that must do more than call their method. Each takes the `Call`, and the arguments as keywords."""

from dataclasses import dataclass, replace
from typing import Any

from bethink import Context, Endpoint, InputError, Receipt
from bethink.hosting import parse_pairs
from bethink.records.results import Job
from bethink.serve.config import revealed
from bethink.serve.errors import ApiError
from bethink.serve.operation import Call
from bethink.serve.pagination import Page, page_from_store
from bethink.serve.schemas import Ordered

_MAX_JOBS = 100_000
_PROBE_SECONDS = 30


@dataclass(frozen=True)
class Retried:
    """How many failed jobs were queued again."""

    jobs: int
    """How many were queued again."""


def context(call: Call, **keywords: Any) -> Context:
    """Build a prompt. A trace and a count of uses are writes, so a read key leaves neither."""
    if call.caller.right == "read":
        keywords["trace"] = False
    return call.scope.context(**keywords)


def erase(call: Call, everything: bool, **keywords: Any) -> Receipt:
    """Erase what meets the conditions, or everything if the request says so."""
    has_condition = bool(keywords.keys() - {"dry_run", "nested"})
    if everything == has_condition:
        raise InputError("give a session, since, until or containing; or else `everything`: true")
    return call.scope.erase(**keywords)


def stats(call: Call) -> object:
    """Count a user's memory, without the size of the indexes, which is every tenant's."""
    return replace(call.scope.stats(), index_bytes=0)


def import_for_user(call: Call, columns: list[str], roles: list[str], **keywords: Any) -> object:
    """Import the uploaded file into one user's memory."""
    return call.scope.import_file(call.file, columns=parse_pairs(columns), roles=parse_pairs(roles), **keywords)


def import_for_tenant(call: Call, default_user: str, columns: list[str], roles: list[str], **keywords: Any) -> object:
    """Import the uploaded file for the users that it names."""
    return call.memory.import_file(
        call.file, user=default_user, columns=parse_pairs(columns), roles=parse_pairs(roles), **keywords
    )


def users(call: Call, tenant: str, **paging: Any) -> Page[str]:
    """List a tenant's users by name. It reads the directory, which the store can page."""

    def listing(**bounds: Any) -> list[Any]:
        return call.memory.directory(tenant=tenant, **bounds)

    page = page_from_store(listing, Ordered(**paging), lambda listed: listed.number, int)
    return Page([listed.user for listed in page.items], page.next)


def erase_tenant(call: Call, tenant: str, **keywords: Any) -> Receipt:
    """Erase the key's own tenant."""
    if tenant != call.caller.tenant:
        raise ApiError("not_found", "this key has no such tenant")
    return call.memory.erase(tenant=tenant, actor=call.caller.actor, **keywords)


def all_jobs(call: Call) -> list[Job]:
    """List every tenant's unfinished jobs."""
    return call.memory.jobs(_MAX_JOBS)


def tenant_jobs(call: Call) -> list[Job]:
    """List the tenant's jobs without their errors: a batch holds several tenants' messages, and may quote any."""
    own = [job for job in all_jobs(call) if job.tenant == call.caller.tenant]
    return [replace(job, error="a key made with --store-wide can read why") if job.error else job for job in own]


def retry(call: Call) -> Retried:
    """Queue the failed jobs again."""
    return Retried(call.memory.retry())


def doctor(call: Call) -> object:
    """Check the store, the models and the server's upstream."""
    config = call.backend.config
    upstream = None
    if config.upstream:
        upstream = Endpoint("", config.upstream, revealed(config.upstream_key), _PROBE_SECONDS)
    return call.memory.doctor(upstream=upstream)


def observe(
    call: Call, model: str, messages: list[dict[str, Any]], tools: list[dict[str, Any]] | None, prompt_tokens: int
) -> None:
    """Correct the token counts of one of the server's models."""
    profile = call.backend.profiles.of(model)
    call.backend.hosting.observe(profile.counter, messages, tools, prompt_tokens)
