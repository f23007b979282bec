"""The operations on one user's memory."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

from bethink.admin.stats import Stats
from bethink.errors import InputError
from bethink.records.cases import Case
from bethink.records.facts import AuditEntry, Fact, Summary, Write
from bethink.records.graphs import Graph
from bethink.records.listings import Session
from bethink.records.messages import Message
from bethink.records.receipts import Receipt
from bethink.records.results import Added, Context, Recalled, Verdict
from bethink.serve import mcp_tools, schemas
from bethink.serve.operation import Call, Done, Operation
from bethink.serve.pagination import Page, page_from
from bethink.transfer.results import Imported

_ID = attrgetter("id")


def _context(call: Call, given: schemas.BuildContext) -> Context:
    profile = call.backend.profiles.of(given.model)
    window = profile.window if given.window is None else given.window
    reserve = min(profile.reserve, window // 2) if given.reserve is None else given.reserve
    keywords = given.keywords("model", "window", "reserve")
    if call.caller.right == "read":  # a trace and a count of uses are writes
        keywords["trace"] = False
    return call.scope.context(window=window, reserve=reserve, counter=profile.counter, **keywords)


def _messages(call: Call, given: schemas.ListMessages) -> Page[Message]:
    return page_from(partial(call.scope.messages, **given.keywords()), given, _ID)


def _sessions(call: Call, given: schemas.ListNamed) -> Page[Session]:
    return page_from(partial(call.scope.sessions, **given.keywords()), given, attrgetter("latest"))


def _summaries(call: Call, given: schemas.ListSummaries) -> Page[Summary]:
    return page_from(partial(call.scope.summaries, **given.keywords()), given, attrgetter("number"), int)


def _audit(call: Call, given: schemas.Latest) -> Page[AuditEntry]:
    return page_from(call.scope.audit, given, attrgetter("number"), int)


def _erase(call: Call, given: schemas.Erase) -> Receipt:
    if given.everything == bool(given.keywords("everything", "dry_run")):
        raise InputError("give a session, since, until or containing; or else `everything`: true")
    return call.scope.erase(**given.keywords("everything"))


def _decision(name: str, summary: str) -> Operation:
    return Operation(name, "write", schemas.Decide, Fact, summary, end_users=False)


OPERATIONS = (
    Operation("add", "write", schemas.Add, Added, "Store messages", in_session=True, tool=mcp_tools.ADD),
    Operation(
        "regenerate", "write", schemas.Regenerate, Added, "Replace a session's last reply", hides=True, in_session=True
    ),
    Operation("retract", "write", schemas.Record, Done, "Keep a message out of recall", hides=True),
    Operation(
        "messages", "read", schemas.ListMessages, Page[Message], "List or search stored messages", _messages, slow=True
    ),
    Operation(
        "sessions", "read", schemas.ListNamed, Page[Session], "List sessions and their summaries", _sessions, slow=True
    ),
    Operation("recall", "read", schemas.Recall, Recalled, "Find what answers a query", tool=mcp_tools.RECALL),
    Operation("why", "read", schemas.Why, Verdict, "Say how far a message gets in a recall"),
    Operation(
        "context",
        "read",
        schemas.BuildContext,
        Context,
        "Build the prompt for the next reply",
        _context,
        in_session=True,
    ),
    Operation("preload", "read", schemas.Arguments, Done, "Load a user ahead of their first question"),
    Operation("remember", "write", schemas.Remember, Fact, "Store a fact", tool=mcp_tools.REMEMBER),
    Operation("facts", "read", schemas.ListFacts, Fact, "List facts", paged_by=_ID, tool=mcp_tools.FACTS),
    Operation("history", "read", schemas.History, Fact, "List the values that a slot has held", paged_by=_ID),
    Operation("review", "read", schemas.Paged, Fact, "List the facts that wait for a decision", paged_by=_ID),
    Operation("update", "write", schemas.Update, Fact, "Replace a fact's value", tool=mcp_tools.UPDATE),
    _decision("approve", "Approve a fact that waits for review"),
    _decision("reject", "Reject a fact"),
    _decision("revert", "Undo the last thing that happened to a fact"),
    Operation("pin", "write", schemas.Pin, Fact, "Put a fact in every prompt, or stop doing so"),
    Operation("graph", "read", schemas.Arguments, Graph, "Return the entities and their relations"),
    Operation("cases", "read", schemas.ListCases, Case, "List reported problems", paged_by=_ID),
    Operation("summaries", "read", schemas.ListSummaries, Page[Summary], "List summaries", _summaries),
    Operation("audit", "read", schemas.Latest, Page[AuditEntry], "List decisions and deletions", _audit),
    Operation(
        "writes", "read", schemas.Writes, Write, "List what each message set off", paged_by=attrgetter("message_id")
    ),
    Operation(
        "forget",
        "write",
        schemas.Forget,
        Receipt,
        "Erase one message, fact or case",
        erases=True,
        tool=mcp_tools.FORGET,
    ),
    Operation(
        "erase",
        "write",
        schemas.Erase,
        Receipt,
        "Erase a user, or some of their messages",
        _erase,
        in_session=True,
        erases=True,
    ),
    Operation(
        "reset",
        "write",
        schemas.Rehearsable,
        Receipt,
        "Hide a namespace, until it is undone or deleted",
        slow=True,
        hides=True,
    ),
    Operation("undo", "write", schemas.Undo, Receipt, "Undo a reset", slow=True),
    Operation("expire", "write", schemas.Expire, Receipt, "Set or lift a TTL", slow=True, hides=True),
    Operation(
        "stats",
        "read",
        schemas.Arguments,
        Stats,
        "Count what a user's memory holds",
        lambda call, _: replace(call.scope.stats(), index_bytes=0),  # that one figure is every tenant's
        slow=True,
    ),
    Operation(
        "import",
        "write",
        schemas.ImportOwn,
        Imported,
        "Upload an export or a chat log",
        lambda call, given: call.scope.import_file(call.file, **given.keywords()),
        end_users=False,  # an export says who stated each fact
        file="upload",
    ),
    Operation(
        "export",
        "read",
        schemas.Export,
        bytes,
        "Download a user's memory",
        lambda call, given: call.scope.export(call.file, format=given.format),
        file="download",
    ),
)
