"""Every remote operation. To offer a method of `Scope`, `KnowledgeBase` or `Memory`, add a line here."""

from functools import partial
from operator import attrgetter

from bethink import KnowledgeBase, Memory, Scope
from bethink.serve import handlers, knowledge, mcp_tools, schemas
from bethink.serve.operation import Operation
from bethink.serve.pagination import Page

_ID = attrgetter("id")
_NUMBER = attrgetter("number")
_JOB = attrgetter("kind", "tenant", "user", "message_id")

_read = partial(Operation, right="read")
_write = partial(Operation, right="write")
_base = partial(Operation, reach="knowledge", end_users=False)
_tenant = partial(Operation, right="admin", reach="tenant")
_store = partial(Operation, right="admin", reach="store")

OPERATIONS = (
    # One user's messages
    _write(Scope.add, "Store messages", in_session=True, tool=mcp_tools.ADD),
    _write(Scope.regenerate, "Replace a session's last reply", hides=True, in_session=True),
    _write(Scope.retract, "Keep a message out of recall", hides=True),
    _read(Scope.messages, "List or search stored messages", paged_by=_ID, slow=True),
    _read(
        Scope.sessions, "List sessions and their summaries", paged_by=attrgetter("latest"), without=("last",), slow=True
    ),
    _read(Scope.recall, "Find what answers a query", reads_knowledge=True, tool=mcp_tools.RECALL),
    _read(Scope.why, "Say why a message is or is not in a prompt", reads_knowledge=True),
    _read(
        Scope.context,
        "Build the prompt for the next reply",
        handler=handlers.context,
        in_session=True,
        reads_knowledge=True,
    ),
    _read(Scope.fetch, "Return what a prompt clipped", slow=True, tool=mcp_tools.FETCH),
    _read(Scope.preload, "Load a user ahead of their first question", reads_knowledge=True),
    # What is learned from them
    _write(Scope.remember, "Store a fact", tool=mcp_tools.REMEMBER),
    _read(Scope.facts, "List facts", paged_by=_ID, tool=mcp_tools.FACTS),
    _read(Scope.history, "List the values that a slot has held", paged_by=_ID),
    _read(Scope.review, "List the facts that wait for a decision", paged_by=_ID),
    _write(Scope.update, "Replace a fact's value", tool=mcp_tools.UPDATE),
    _write(Scope.approve, "Approve a fact that waits for review", end_users=False),
    _write(Scope.reject, "Reject a fact", end_users=False),
    _write(Scope.revert, "Undo the last thing that happened to a fact", end_users=False),
    _write(Scope.pin, "Put a fact in every prompt, or stop doing so"),
    _read(Scope.graph, "Return the entities and their relations"),
    _read(Scope.cases, "List reported problems", paged_by=_ID),
    _write(Scope.share, "Put a case into a knowledge base", handler=knowledge.share, end_users=False, slow=True),
    _write(Scope.correct_case, "Correct a case's step, status or problem", end_users=False),
    _read(Scope.summaries, "List summaries", paged_by=_NUMBER, without=("last",)),
    _read(Scope.audit, "List decisions and deletions", paged_by=_NUMBER),
    _read(Scope.writes, "List what each message set off", paged_by=attrgetter("message_id")),
    # Retention
    _write(Scope.forget, "Erase one message, fact or case", erases=True, tool=mcp_tools.FORGET),
    _write(
        Scope.erase,
        "Erase a user, or some of their messages",
        handler=handlers.erase,
        extra=schemas.Everything,
        in_session=True,
        erases=True,
    ),
    _write(Scope.reset, "Hide a namespace, until it is undone or deleted", slow=True, hides=True),
    _write(Scope.undo, "Undo a reset", slow=True),
    _write(Scope.expire, "Set or lift a TTL", slow=True, hides=True),
    # Transfer
    _read(Scope.stats, "Count what a user's memory holds", handler=handlers.stats, slow=True),
    _write(
        Scope.import_file,
        "Upload an export or a chat log",
        handler=handlers.import_for_user,
        extra=schemas.Upload,
        file="upload",
        end_users=False,  # an export says who stated each fact
    ),
    _read(Scope.export, "Download a user's memory", extra=schemas.ExportFormat, file="download"),
    # Quality
    _write(Scope.feedback, "Record what the user thought of a turn", in_session=True),
    _read(Scope.quality, "Measure how well a user's memory serves", slow=True),
    _read(Scope.turns, "Sample turns to grade", end_users=False, slow=True),
    _write(Scope.grade, "Say whether a turn had the memory it needed", end_users=False),
    _write(Scope.ungrade, "Take a turn's grade away", end_users=False),
    _read(Scope.export_graded, "Download graded turns as a recall set", file="download", end_users=False),
    # One knowledge base
    _base(KnowledgeBase.add_document, "Store a document, or replace it", "write"),
    _base(
        KnowledgeBase.import_file, "Upload a document or an export", "write", extra=schemas.NamedDocument, file="upload"
    ),
    _base(KnowledgeBase.documents, "List its documents", "read", paged_by=_NUMBER, without=("last",)),
    _base(KnowledgeBase.document, "Return a document's text", "read"),
    _base(KnowledgeBase.fixes, "List the fixes that were shared", "read", paged_by=_NUMBER, without=("last",)),
    _base(KnowledgeBase.recall, "Search it alone", "read"),
    _base(KnowledgeBase.remove, "Erase one document or fix", "write", erases=True),
    _base(KnowledgeBase.erase, "Erase all of it", "write", erases=True),
    _base(KnowledgeBase.export, "Download its documents and fixes", "read", file="download"),
    # All of a tenant's users
    _tenant(
        Memory.knowledge_bases,
        "List the knowledge bases that the key may read",
        right="read",
        handler=knowledge.bases,
        end_users=False,
    ),
    _tenant(
        Memory.users,
        "List the tenant's users by name",
        handler=handlers.users,
        extra=schemas.Ordered,
        returns=Page[str],
    ),
    _tenant(Memory.directory, "Search its users", paged_by=_NUMBER, without=("last",)),
    _tenant(
        Memory.jobs, "List the tenant's unfinished jobs", handler=handlers.tenant_jobs, paged_by=_JOB, without=("most",)
    ),
    _tenant(
        Memory.erase, "Erase all of its users", handler=handlers.erase_tenant, extra=schemas.NamedTenant, erases=True
    ),
    _tenant(
        Memory.import_file,
        "Upload many users' chats",
        handler=handlers.import_for_tenant,
        extra=schemas.TenantUpload,
        file="upload",
    ),
    _tenant(Memory.quality, "Measure how well the tenant's memory serves", extra=schemas.TenantTimezone),
    _tenant(Memory.turns, "Sample all of its users' turns", extra=schemas.TenantTimezone),
    _tenant(Memory.export_graded, "Download all of its graded turns as a recall set", file="download"),
    # The whole store
    _store(Memory.stats, "Count what the store holds", right="read"),
    _store(Memory.jobs, "List every unfinished job", handler=handlers.all_jobs, paged_by=_JOB, without=("most",)),
    _store(Memory.flush, "Wait for background work", extra=schemas.Timeout),
    _store(Memory.retry, "Queue the failed jobs again", handler=handlers.retry, returns=handlers.Retried),
    _store(Memory.sweep, "Delete what has expired", erases=True),
    _store(Memory.archive, "Move idle messages to the configured archive"),
    _store(Memory.doctor, "Check the store and the models", handler=handlers.doctor),
    _store(Memory.reindex, "Analyse every message again"),
    _store(Memory.observe, "Correct a model's token counts", handler=handlers.observe, extra=schemas.ObservedPrompt),
    _store(Memory.backup, "Download a copy of the store", file="download"),
)
