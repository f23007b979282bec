"""The tables. A change here needs a migration, and a new FORMAT."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.types import TypeEngine

FORMAT = "2"
VERSION_TABLE = "bethink_version"

tables = MetaData()


def _key(name: str, kind: type[TypeEngine[Any]] = Integer) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _partial(name: str, where: Any, *columns: Column[Any], unique: bool = False) -> Index:
    """A partial index serves only a query that repeats its condition, without parameters."""
    return Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


# Every other key starts with `owner`, this table's id, which stands for a tenant and a user.
users = Table(
    "users",
    tables,
    Column("id", Integer, primary_key=True),
    # A hash of the two names, which is all that is left of them once the user is erased.
    _required("handle", Text),
    Column("tenant", Text),
    Column("name", Text),
    # Rises with each write. Changed rows carry it, so that an index can fetch just what it has missed.
    _required("version", BigInteger),
    _required("messages", Integer),
    # The space in which every message has a vector or a job for one, if there is such a space.
    Column("space", Integer),
    # Redrawn at random whenever rows vanish or return. Caches made under another epoch are thrown away.
    _required("epoch", BigInteger),
    # Rises when a stored message or statement changes, so that work based on the old one is not saved.
    _required("revision", BigInteger),
    # The rules have read the messages before this seq, and the models have been given those before `unread`.
    _required("learned", Integer),
    _required("unread", Integer),
    _required("turns", Integer),
    _required("calls", Integer),
    _required("marked", Boolean),
    # JSON: [namespace, layer, microseconds] for each TTL that new records take.
    Column("policies", Text),
    # Set for a very large user whose index is in `pages`, under this random number.
    Column("pack", BigInteger, info={"derived": True}),
    # True while the user's sentences are to be classified again.
    Column("reread", Boolean),
    UniqueConstraint("handle", name="users_by_handle"),
    Index("users_by_space", "space"),
    sqlite_autoincrement=True,
)
unlearned = text("learned < messages")
_partial("users_unlearned", unlearned, users.c.id)
rereading = text("reread IS NOT NULL")
_partial("users_rereading", rereading, users.c.id)

messages = Table(
    "messages",
    tables,
    _key("owner"),
    _key("seq"),
    _required("version", BigInteger),
    Column("key", Text),
    _required("namespace", Text),
    _required("session", Text),
    _required("role", Text),
    Column("name", Text),
    _required("at", BigInteger),
    _required("zone", Text),
    _required("digest", BigInteger),
    _required("retracted", Boolean),
    Column("expires", BigInteger),
    Column("reset", Integer),
    # Set while `terms`, `body` and the vectors are in the archive, and empty here.
    Column("segment", Integer),
    _required("passages", LargeBinary),
    _required("terms", LargeBinary),
    Column("meta", Text),
    # After all that an index needs, so that loading one does not read it.
    _required("body", Text),
    # JSON: [start, end, kind] for each stretch of the text that is not the speaker's own words.
    Column("spans", Text),
    # The seq of the message that this one goes on from, if that is not the one before it in its session.
    Column("follows", Integer),
    # The conditions always hold. Where most users are small, PostgreSQL would otherwise find a few seqs by going
    # through a user's whole part of one of these indexes, and would do so for a large user too.
    Index("messages_by_version", "owner", "version", postgresql_where=text("version IS NOT NULL")),
    Index("messages_by_session", "owner", "session", "namespace", "seq", postgresql_where=text("session IS NOT NULL")),
)
_partial("messages_by_key", messages.c.key.is_not(None), messages.c.owner, messages.c.key, unique=True)
_partial("messages_expiring", messages.c.expires.is_not(None), messages.c.expires, messages.c.owner)
instructing = text("role IN ('system', 'developer')")
_partial("instructions", instructing, messages.c.owner, messages.c.digest)
# The proxy names a session this way when its client does not, and finds it again by what was said in it.
UNNAMED = "chat-"
unnamed = text(f"substr(session, 1, {len(UNNAMED)}) = '{UNNAMED}'")
_partial("unnamed_conversations", unnamed, messages.c.owner, messages.c.digest, messages.c.seq)

spaces = Table(
    "spaces",
    tables,
    Column("id", Integer, primary_key=True),
    _required("name", Text),
    Column("dimensions", Integer),
    UniqueConstraint("name", name="spaces_by_name"),
)

vectors = Table(
    "vectors",
    tables,
    _key("owner"),
    _key("space"),
    _key("seq"),
    _key("part"),
    _required("version", BigInteger),
    _required("vector", LargeBinary),
    Index("vectors_by_version", "owner", "space", "version"),
)

# The sentences of a user's own words that may matter later. The offsets are into the message's searchable text.
sentences = Table(
    "sentences",
    tables,
    _key("owner"),
    _key("seq"),
    _key("start"),
    _key("space"),
    _required("version", BigInteger),
    _required("end", Integer),
    _required("tokens", Integer),
    _required("kind", Text),
    _required("probability", Double),
    _required("weight", Double),
    _required("vector", LargeBinary),
    Index("sentences_by_version", "owner", "space", "version"),
)

# A row for each message of a user's that a shared case was made from, with the message that it became in a base.
shares = Table(
    "shares",
    tables,
    _key("owner"),
    _key("seq"),
    _key("base"),
    _key("entry"),
    Index("shares_by_entry", "base", "entry"),
    sqlite_with_rowid=False,
)

# A very large user's index, cut into pieces that a search reads a few of. It goes whenever the epoch changes.
pages = Table(
    "pages",
    tables,
    _key("owner"),
    _key("pack", BigInteger),
    _key("kind"),
    _key("number"),
    _required("data", LargeBinary),
    info={"derived": True},
)

# Where a very large user's vectors have been copied. The row is there before the copy and after it.
collections = Table(
    "collections",
    tables,
    _key("owner"),
    _key("name", Text),
    # "pgvector" or "qdrant".
    _required("home", Text),
    # Null once the copy is only waiting to be deleted.
    Column("space", Integer),
    # The user's epoch when it was last seen to hold nothing that is gone.
    _required("epoch", BigInteger),
    # Vectors may be on their way to it until then.
    _required("until", BigInteger),
    info={"derived": True},
    sqlite_with_rowid=False,
)

uses = Table(
    "uses",
    tables,
    _key("owner"),
    _key("seq"),
    _required("version", BigInteger),
    _required("count", Integer),
    _required("at", BigInteger),
    Index("uses_by_version", "owner", "version"),
    sqlite_with_rowid=False,
)

jobs = Table(
    "jobs",
    tables,
    _key("owner"),
    _key("kind", Text),
    _key("seq"),
    # A job over several messages covers those from here to `seq`.
    Column("first", Integer),
    _required("created", BigInteger),
    # When the job may next be taken: a claim or a failure moves it on. Null once it has failed for good.
    Column("due", BigInteger),
    _required("attempts", Integer),
    _required("outage", Boolean),
    Column("error", Text),
    Index("jobs_by_due", "kind", "due"),
    sqlite_with_rowid=False,
)

# What was read from each message. Facts and cases are not stored: they are worked out from these.
statements = Table(
    "statements",
    tables,
    _key("owner"),
    _key("seq"),
    _key("part"),
    _required("version", BigInteger),
    _required("kind", Text),
    _required("subject", Text),
    _required("slot", Text),
    _required("value", Text),
    _required("quote", Text),
    _required("confidence", Double),
    _required("negated", Boolean),
    _required("change", Boolean),
    Column("day", Integer),
    _required("source", Text),
    _required("origin", Text),
    # A second message without which it could not have been read.
    Column("also", Integer),
    Column("state", Text),
    _required("pinned", Boolean),
    _required("learned", BigInteger),
    Column("expires", BigInteger),
    # For a sentence of the profile, how much it matters, from 1 to 3.
    Column("weight", Double),
    Index("statements_by_version", "owner", "version"),
    sqlite_with_rowid=False,
)
_partial("statements_expiring", statements.c.expires.is_not(None), statements.c.expires, statements.c.owner)

writes = Table("writes", tables, _key("owner"), _key("seq"), _required("triggers", Integer), sqlite_with_rowid=False)

summaries = Table(
    "summaries",
    tables,
    _key("owner"),
    _key("namespace", Text),
    _key("session", Text),
    _key("level"),
    _key("first"),
    _required("last", Integer),
    _required("at", BigInteger),
    Column("expires", BigInteger),
    # JSON. Null from the moment that one of its messages goes, until it is written anew.
    Column("gist", Text),
    sqlite_with_rowid=False,
)
_partial("summaries_blank", summaries.c.gist.is_(None), summaries.c.owner)
_partial("summaries_expiring", summaries.c.expires.is_not(None), summaries.c.expires, summaries.c.owner)

audit = Table(
    "audit",
    tables,
    _key("owner"),
    _key("number"),
    _required("at", BigInteger),
    _required("namespace", Text),
    _required("action", Text),
    _required("actor", Text),
    _required("reason", Text),
    # The statement that it concerns or, with no part, the messages from `first` to `seq`.
    Column("first", Integer),
    Column("seq", Integer),
    Column("part", Integer),
    # The only text of the user's here. It goes with any of those messages.
    Column("detail", Text),
    sqlite_with_rowid=False,
)

resets = Table(
    "resets",
    tables,
    _key("owner"),
    _key("number"),
    _required("namespace", Text),
    _required("until", BigInteger),
    sqlite_with_rowid=False,
)

# Hashes by which an erased message is known if a client sends it again.
marks = Table(
    "marks", tables, _key("owner"), _key("mark", BigInteger), Column("until", BigInteger), sqlite_with_rowid=False
)
_partial("marks_expiring", marks.c.until.is_not(None), marks.c.until)

# A row for each prompt that `context` built, with no text. Feedback may come first, and leaves `tokens` null.
traces = Table(
    "traces",
    tables,
    _key("owner"),
    _key("at", BigInteger),
    _key("number"),
    _required("namespace", Text),
    Column("session", Text),
    _required("expires", BigInteger),
    Column("reset", Integer),
    # The seqs of the question and the reply, once they are stored, and of the first turn that stood verbatim.
    Column("asked", Integer),
    Column("reply", Integer),
    Column("verbatim", Integer),
    # Packed seqs: what the prompt recalled, and what the reply mentioned that it did not.
    Column("recalled", LargeBinary),
    Column("missed", LargeBinary),
    Column("tokens", Integer),
    Column("memory", Integer),
    Column("saved", Integer),
    Column("mentions", Integer),
    Column("hits", Integer),
    # Packed microseconds, for each stage.
    Column("timings", LargeBinary),
    Column("liked", Boolean),
    Column("completed", Boolean),
    # How many of its tokens repeat the start of the session's prompt before.
    Column("cached", Integer),
    Index("traces_expiring", "expires"),
    sqlite_with_rowid=False,
)

# What a trace needs in order to know its reply and to judge it. The row goes as soon as that is done.
unanswered = Table(
    "unanswered",
    tables,
    _key("owner"),
    _key("at", BigInteger),
    _key("number"),
    # How many messages the user had, and the question's digest.
    _required("seen", Integer),
    _required("digest", BigInteger),
    # Packed: the seqs that stood verbatim, and the stored terms that the rest of the prompt and its memory held.
    _required("shown", LargeBinary),
    _required("given", LargeBinary),
    _required("offered", LargeBinary),
)

# A person's verdict on a turn. It is keyed by the question, and lasts for as long as that does.
grades = Table(
    "grades",
    tables,
    _key("owner"),
    _key("seq"),
    _required("at", BigInteger),
    _required("verdict", Text),
    _required("needed", LargeBinary),
    sqlite_with_rowid=False,
)

segments = Table(
    "segments",
    tables,
    Column("id", Integer, primary_key=True),
    _required("owner", Integer),
    # "writing", "live" or "doomed". The row is there before its file and after it, so that no file is forgotten.
    _required("state", Text),
    _required("location", Text),
    _required("name", Text),
    Column("space", Integer),
    _required("checksum", Text),
    _required("bytes", BigInteger),
    _required("created", BigInteger),
    Index("segments_by_owner", "owner"),
    sqlite_autoincrement=True,
)
unsettled = text("state != 'live'")
_partial("segments_unsettled", unsettled, segments.c.id)

# A row for each deletion whose bytes may still be in the database's files.
scrubs = Table(
    "scrubs",
    tables,
    Column("id", Integer, primary_key=True),
    _required("rewritten", Boolean),
    sqlite_autoincrement=True,
)

# A row for each deletion that Redis has yet to follow. Its entries expire by `until` anyway.
# The row of owner 0 says for how long Redis may hold anything at all.
purges = Table(
    "purges",
    tables,
    _key("owner"),
    _key("version", BigInteger),
    _required("until", BigInteger),
    info={"derived": True},
    sqlite_with_rowid=False,
)

# The slots that an authority answers for. They are kept here so that a process without it holds claims back too.
guarded = Table("guarded", tables, _key("slot", Text), sqlite_with_rowid=False)

# A LangGraph store's values. They change in place and come back exactly, so they are not messages.
items = Table(
    "items",
    tables,
    _key("owner"),
    # The labels of its namespace, each with a dot after it.
    _key("path", Text),
    _key("key", Text),
    _required("created", BigInteger),
    _required("updated", BigInteger),
    Column("ttl", BigInteger),
    Column("expires", BigInteger),
    Column("space", Integer),
    _required("vector", LargeBinary),
    _required("terms", LargeBinary),
    _required("value", Text),
    Index("items_by_time", "owner", "updated"),
)
_partial("items_expiring", items.c.expires.is_not(None), items.c.expires)

api_keys = Table(
    "api_keys",
    tables,
    _key("hash", Text),
    _required("id", Text),
    _required("tenant", Text),
    Column("user", Text),
    _required("right", Text),
    _required("store_wide", Boolean),
    _required("label", Text),
    _required("created", BigInteger),
    _required("revoked", Boolean),
    # JSON: the names of the knowledge bases that it may read, and of those that it may write.
    Column("knowledge", Text),
    Column("knowledge_write", Text),
    UniqueConstraint("id", name="api_keys_by_id"),
    sqlite_with_rowid=False,
)

# Requests that came with an idempotency key. Both hashes are keyed with the caller's secret, which is not stored.
replays = Table(
    "replays",
    tables,
    _key("hash", Text),
    _required("request", Text),
    # JSON, of ids and counts only. Null while the request runs.
    Column("outcome", Text),
    _required("until", BigInteger),
    Index("replays_expiring", "until"),
    sqlite_with_rowid=False,
)
