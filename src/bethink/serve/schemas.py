"""What each remote operation takes. The fields are the library's keywords, and it has the last word on them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bethink.records.facts import Status
from bethink.transfer.parsing.columns import parse_pairs

Count = Annotated[int, Field(ge=0, le=10**9)]
When = Annotated[str, Field(description="An ISO 8601 date or time.", examples=["2026-03-01T09:00:00"])]
Ttl = Annotated[float | str, Field(description="Seconds, or text such as '30d'.", examples=["30d"])]
Messages = Annotated[
    str | dict[str, Any] | list[dict[str, Any]],
    Field(
        description="OpenAI messages, each with an optional id, name, at and metadata; or a string that the user said.",
        examples=[[{"role": "user", "content": "I live in Leeds."}]],
    ),
]
Id = Annotated[str, Field(description="The record's id, as another operation returned it.")]
Names = str | list[str] | None


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def keywords(self, *without: str) -> dict[str, Any]:
        """Only what was given, so that the library's defaults apply."""
        return self.model_dump(exclude_unset=True, exclude={*Whose.model_fields, *Ordered.model_fields, *without})


class Whose(Arguments):
    user: str | None = Field(None, description="Needed unless the key or a header gives the user.")
    namespace: str | None = None
    timezone: str | None = None


class Paged(Arguments):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class Ordered(Paged):
    newest_first: bool = False


class Rehearsable(Arguments):
    dry_run: bool = Field(False, description="Say what would be done, and do nothing.")


class Add(Arguments):
    messages: Messages
    session: str | None = None
    transcript: bool | None = None
    ttl: Ttl | None = None


class Regenerate(Arguments):
    reply: Messages
    session: str | None = None


class Record(Arguments):
    id: Id


class Latest(Ordered):
    last: Count | None = Field(None, description="Only the latest so many.")


class ListMessages(Latest):
    session: str | None = None
    words: str | None = Field(None, description="Only those that hold all of these words, in any form.")
    ids: list[str] | None = Field(None, max_length=1000, description="Only these messages or notes.")
    retracted: bool = False


class ListSummaries(Ordered):
    session: str | None = None
    whole: bool | None = Field(None, description="Only those of whole sessions, or only those of runs of turns.")


class ListNamed(Ordered):
    containing: str | None = Field(None, description="Only those whose name holds this.")


class Directory(ListNamed):
    in_review: bool = Field(False, description="Only those with a fact that waits for a decision.")


class Filters(Arguments):
    session: Names = None
    role: Names = None
    kind: Names = None
    since: When | None = Field(None, description="Only what was said from this ISO date or time on.")
    until: When | None = Field(None, description="Only what was said before this ISO date or time.")
    metadata: dict[str, Any] | None = None


class Search(Filters):
    query: str = Field(description="A question, or the names and terms to look for, in the user's language.")
    budget: Count = Field(1000, description="The most tokens to return.")
    now: When | None = None
    rerank: bool = False


class Recall(Search):
    recent: list[str] = []
    threshold: float | None = None
    order: Literal["time", "relevance"] | None = None


class Why(Search):
    id: Id


class BuildContext(Arguments):
    messages: Messages
    session: str | None = None
    model: str = Field("", max_length=256, description="Gives the window, reserve and tokenizer, as configured.")
    window: Count | None = None
    reserve: Count | None = None
    tools: list[dict[str, Any]] | None = None
    transcript: bool | None = None
    now: When | None = None
    rerank: bool = False
    filters: Filters | None = None
    trace: bool = Field(
        True, description="False for a look that counts in no measure and as no use, as a read key's does."
    )


class Sourced(Arguments):
    source: Literal["system", "system_of_record", "operator", "user", "assistant"] | None = Field(
        None, description="By default 'operator'. For an end user, it is always 'user'."
    )
    at: When | None = None


class Remember(Sourced):
    text: str | None = Field(None, description="One fact in the user's own voice, such as 'I am allergic to mango'.")
    subject: str | None = None
    slot: str | None = None
    value: str | int | float | None = None
    pin: bool = Field(False, description="Put it in every prompt. Only for what must never be missed.")
    ttl: Ttl | None = Field(None, description="How long it holds, such as '12h' or '30d'. By default, for good.")
    confidence: float = 1.0
    id: str | None = None
    metadata: dict[str, Any] | None = None


class Update(Sourced):
    id: Id
    value: str | int | float = Field(description="The new value alone, such as 'Leeds'.")


class ListFacts(Paged):
    as_of: When | None = None
    status: Status | Literal["all"] = "active"
    subject: str | None = Field(None, description="Only facts about this person or thing. The user is 'user'.")
    slot: str | None = None


class History(Paged):
    slot: str
    subject: str = "user"


class Decide(Record):
    by: str | None = Field(None, description="A name for the audit trail. By default, the request's actor.")


class Pin(Decide):
    pinned: bool = True


class ListCases(Paged):
    reference: str | None = None


class Writes(Paged):
    session: str | None = None
    last: Count = 50


class Forget(Record, Rehearsable):
    sources: bool = Field(False, description="For a fact, also erase the messages that stated it.")


class Erase(Rehearsable):
    """A condition may be left out but not null, so that a missing value can never widen an erasure."""

    everything: bool = Field(False, description="Must be true to erase with no condition.")
    session: str = ""
    since: When = ""
    until: When = ""
    containing: str = Field("", description="Whole words, in a script that has spaces.")


class Undo(Rehearsable):
    reset: str | None = Field(None, description="The id of the reset's receipt. By default, the latest.")


class Expire(Rehearsable):
    ttl: Ttl | None
    id: str = ""
    layer: Literal["messages", "facts", "cases", "summaries"] = "messages"


class Import(Rehearsable):
    format: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year_first: bool = False
    columns: list[str] = Field([], description="KIND=NAME, as in user=customer_ref.")
    roles: list[str] = Field([], description="WORD=ROLE, as in outbound=assistant.")
    revive: bool | None = None

    def keywords(self, *without: str) -> dict[str, Any]:
        return super().keywords(*without) | {"columns": parse_pairs(self.columns), "roles": parse_pairs(self.roles)}


class ImportOwn(Import):
    source_user: str | None = None


class ImportAll(Import):
    default_user: str = Field("me", description="Who gets the records that name nobody.")


class Export(Arguments):
    format: Literal["jsonl", "parquet", "csv", "markdown"] = "jsonl"


class EraseTenant(Rehearsable):
    tenant: str = Field(description="The key's own tenant, named to show that this is meant.")


class Flush(Arguments):
    timeout: float = Field(30, ge=0, le=600)


class Archive(Rehearsable):
    days: float | None = None


class Reindex(Arguments):
    all_vectors: bool = False


class Observe(Arguments):
    model: str = Field("", max_length=256)
    messages: list[dict[str, Any]] = Field(description="The prompt that `context` returned.")
    tools: list[dict[str, Any]] | None = None
    prompt_tokens: int = Field(gt=0, le=10**8)
