"""The operations on a whole tenant, and on the store that all tenants share."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from bethink.checkup.counting import Stats
from bethink.checkup.doctor import Check
from bethink.checkup.reindexing import Reindexed
from bethink.intake.parsing import parse_messages, parse_tools
from bethink.models.endpoint import Endpoint
from bethink.records.listings import ListedUser
from bethink.records.receipts import Receipt
from bethink.records.results import Backlog, Job
from bethink.records.times import zone_named
from bethink.serve import arguments as a
from bethink.serve.config import revealed
from bethink.serve.operation import Call, Done, Operation
from bethink.serve.pages import Page, page_from
from bethink.serve.refusals import Refusal
from bethink.transfer.reports import Imported

_MOST_JOBS = 100_000
_PROBE_SECONDS = 30
_JOB = attrgetter("kind", "tenant", "user", "message_id")


@dataclass(frozen=True)
class Retried:
    jobs: int


def _directory(call: Call, given: a.Ordered) -> Page[ListedUser]:
    listing = partial(call.memory.directory, tenant=call.caller.tenant, **given.keywords())
    return page_from(listing, given, attrgetter("number"), int)


def _users(call: Call, given: a.Ordered) -> Page[str]:
    page = _directory(call, given)
    return Page([listed.user for listed in page.items], page.next)


def _own_jobs(call: Call, _: a.Paged) -> list[Job]:
    """A batch holds several tenants' messages, and its error may quote any of them."""
    own = (job for job in call.memory.jobs(_MOST_JOBS) if job.tenant == call.caller.tenant)
    return [replace(job, error=job.error and "a key made with --store-wide can read why") for job in own]


def _erase(call: Call, given: a.EraseTenant) -> Receipt:
    if given.tenant != call.caller.tenant:
        raise Refusal("not_found", "this key has no such tenant")
    return call.memory.erase(actor=call.caller.actor, **given.keywords())


def _import(call: Call, given: a.ImportAll) -> Imported:
    tenant, timezone, keywords = call.caller.tenant, call.backend.config.timezone, given.keywords("default_user")
    return call.memory.import_file(call.file, user=given.default_user, tenant=tenant, timezone=timezone, **keywords)


def _doctor(call: Call, _: a.Arguments) -> list[Check]:
    config = call.backend.config
    upstream = Endpoint("", config.upstream, revealed(config.upstream_key), _PROBE_SECONDS) if config.upstream else None
    return call.memory.doctor(upstream=upstream)


def _observe(call: Call, given: a.Observe) -> None:
    most = call.memory.settings.max_message_bytes
    parse_messages(given.messages, zone_named("UTC"), most, str)
    messages = parse_tools(given.messages, most)  # plain copies that keep their memory blocks
    call.backend.profiles.of(given.model).counter.observe(messages, parse_tools(given.tools, most), given.prompt_tokens)


OPERATIONS = (
    Operation("users", "admin", a.Ordered, Page[str], "List the tenant's users by name", _users, "tenant"),
    Operation("directory", "admin", a.Directory, Page[ListedUser], "Search its users", _directory, "tenant"),
    Operation("jobs", "admin", a.Paged, Job, "List the tenant's unfinished jobs", _own_jobs, "tenant", paged_by=_JOB),
    Operation("erase", "admin", a.EraseTenant, Receipt, "Erase all of its users", _erase, "tenant", erases=True),
    Operation("import", "admin", a.ImportAll, Imported, "Upload many users' chats", _import, "tenant", file="upload"),
    Operation("stats", "read", a.Arguments, Stats, "Count what the store holds", reach="store"),
    Operation(
        "jobs",
        "admin",
        a.Paged,
        Job,
        "List every unfinished job",
        lambda call, _: call.memory.jobs(_MOST_JOBS),
        "store",
        paged_by=_JOB,
    ),
    Operation(
        "flush",
        "admin",
        a.Flush,
        Backlog,
        "Wait for background work",
        lambda call, given: call.memory.flush(given.timeout),
        "store",
    ),
    Operation(
        "retry",
        "admin",
        a.Arguments,
        Retried,
        "Queue the failed jobs again",
        lambda call, _: Retried(call.memory.retry()),
        "store",
    ),
    Operation("sweep", "admin", a.Rehearsable, Receipt, "Delete what has expired", reach="store", erases=True),
    Operation("archive", "admin", a.Archive, Receipt, "Move idle messages to the configured archive", reach="store"),
    Operation("doctor", "admin", a.Arguments, list[Check], "Check the store and the models", _doctor, reach="store"),
    Operation("reindex", "admin", a.Reindex, Reindexed, "Analyse every message again", reach="store"),
    Operation("observe", "admin", a.Observe, Done, "Correct a model's token counts", _observe, "store"),
    Operation(
        "backup",
        "admin",
        a.Arguments,
        bytes,
        "Download a copy of the store",
        lambda call, _: call.memory.backup(call.file),
        "store",
        file="download",
    ),
)
