"""The operations on a whole tenant, and on the store that all tenants share."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from bethink.admin.doctor import Check
from bethink.admin.reindex import Reindexed
from bethink.admin.stats import Stats
from bethink.ingest.validation import parse_messages, parse_tools
from bethink.models.endpoint import Endpoint
from bethink.records.listings import ListedUser
from bethink.records.receipts import Receipt
from bethink.records.results import Backlog, Job
from bethink.records.times import zone_named
from bethink.serve import schemas
from bethink.serve.config import revealed
from bethink.serve.errors import ApiError
from bethink.serve.operation import Call, Done, Operation
from bethink.serve.pagination import Page, page_from
from bethink.transfer.results import Imported

_MOST_JOBS = 100_000
_PROBE_SECONDS = 30
_JOB = attrgetter("kind", "tenant", "user", "message_id")


@dataclass(frozen=True)
class Retried:
    jobs: int


def _directory(call: Call, given: schemas.Ordered) -> Page[ListedUser]:
    listing = partial(call.memory.directory, tenant=call.caller.tenant, **given.keywords())
    return page_from(listing, given, attrgetter("number"), int)


def _users(call: Call, given: schemas.Ordered) -> Page[str]:
    page = _directory(call, given)
    return Page([listed.user for listed in page.items], page.next)


def _own_jobs(call: Call, _: schemas.Paged) -> list[Job]:
    """A batch holds several tenants' messages, and its error may quote any of them."""
    own = (job for job in call.memory.jobs(_MOST_JOBS) if job.tenant == call.caller.tenant)
    return [replace(job, error=job.error and "a key made with --store-wide can read why") for job in own]


def _erase(call: Call, given: schemas.EraseTenant) -> Receipt:
    if given.tenant != call.caller.tenant:
        raise ApiError("not_found", "this key has no such tenant")
    return call.memory.erase(actor=call.caller.actor, **given.keywords())


def _import(call: Call, given: schemas.ImportAll) -> Imported:
    tenant, timezone, keywords = call.caller.tenant, call.backend.config.timezone, given.keywords("default_user")
    return call.memory.import_file(call.file, user=given.default_user, tenant=tenant, timezone=timezone, **keywords)


def _doctor(call: Call, _: schemas.Arguments) -> list[Check]:
    config = call.backend.config
    upstream = Endpoint("", config.upstream, revealed(config.upstream_key), _PROBE_SECONDS) if config.upstream else None
    return call.memory.doctor(upstream=upstream)


def _observe(call: Call, given: schemas.Observe) -> None:
    most = call.memory.settings.max_message_bytes
    parse_messages(given.messages, zone_named("UTC"), most, str)
    messages = parse_tools(given.messages, most)  # plain copies that keep their memory blocks
    call.backend.profiles.of(given.model).counter.observe(messages, parse_tools(given.tools, most), given.prompt_tokens)


OPERATIONS = (
    Operation("users", "admin", schemas.Ordered, Page[str], "List the tenant's users by name", _users, "tenant"),
    Operation("directory", "admin", schemas.Directory, Page[ListedUser], "Search its users", _directory, "tenant"),
    Operation(
        "jobs", "admin", schemas.Paged, Job, "List the tenant's unfinished jobs", _own_jobs, "tenant", paged_by=_JOB
    ),
    Operation("erase", "admin", schemas.EraseTenant, Receipt, "Erase all of its users", _erase, "tenant", erases=True),
    Operation(
        "import", "admin", schemas.ImportAll, Imported, "Upload many users' chats", _import, "tenant", file="upload"
    ),
    Operation("stats", "read", schemas.Arguments, Stats, "Count what the store holds", reach="store"),
    Operation(
        "jobs",
        "admin",
        schemas.Paged,
        Job,
        "List every unfinished job",
        lambda call, _: call.memory.jobs(_MOST_JOBS),
        "store",
        paged_by=_JOB,
    ),
    Operation(
        "flush",
        "admin",
        schemas.Flush,
        Backlog,
        "Wait for background work",
        lambda call, given: call.memory.flush(given.timeout),
        "store",
    ),
    Operation(
        "retry",
        "admin",
        schemas.Arguments,
        Retried,
        "Queue the failed jobs again",
        lambda call, _: Retried(call.memory.retry()),
        "store",
    ),
    Operation("sweep", "admin", schemas.Rehearsable, Receipt, "Delete what has expired", reach="store", erases=True),
    Operation(
        "archive", "admin", schemas.Archive, Receipt, "Move idle messages to the configured archive", reach="store"
    ),
    Operation(
        "doctor", "admin", schemas.Arguments, list[Check], "Check the store and the models", _doctor, reach="store"
    ),
    Operation("reindex", "admin", schemas.Reindex, Reindexed, "Analyse every message again", reach="store"),
    Operation("observe", "admin", schemas.Observe, Done, "Correct a model's token counts", _observe, "store"),
    Operation(
        "backup",
        "admin",
        schemas.Arguments,
        bytes,
        "Download a copy of the store",
        lambda call, _: call.memory.backup(call.file),
        "store",
        file="download",
    ),
)
