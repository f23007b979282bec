"""The request fields that only HTTP has. All others come from the library's signatures."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bethink.records.defaults import DEFAULT_USER


class Arguments(BaseModel):
    """A request's arguments. An unknown field is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Whose(Arguments):
    """Whose memory a request is about."""

    user: str | None = Field(default=None, description="Needed unless the key or a header gives the user.")
    namespace: str | None = None
    timezone: str | None = None


class WhoseAndShared(Whose):
    """Whose memory a request reads, and which knowledge bases beside it."""

    knowledge: list[str] | None = Field(None, description="Knowledge bases to read too. By default, the key's own.")


class OfBase(Arguments):
    """Which knowledge base a request is about."""

    base: str = Field(description="The knowledge base's name.")


class Paged(Arguments):
    """Which page of a list is wanted."""

    limit: int = Field(100, ge=1, le=1000, description="The most items in a page.")
    cursor: str | None = Field(None, description="The `next` of the page before.")


class Ordered(Paged):
    """Which page is wanted, of a list that can be read from either end."""

    newest_first: bool = Field(False, description="Begin with the latest.")


class ForModel(Arguments):
    """Which of the server's models a prompt is for."""

    model: str = Field("", max_length=256, description="Gives the window, reserve and tokenizer.")


class TenantTimezone(Arguments):
    """A time zone whose default is the server's."""

    timezone: str | None = Field(None, description="Where days begin.")


class Everything(Arguments):
    """The confirmation of an erasure that has no condition."""

    everything: bool = Field(False, description="Must be true to erase with no condition.")


class NamedTenant(Arguments):
    """The confirmation of a tenant's erasure."""

    tenant: str = Field(description="The key's own tenant, named to show that this is meant.")


class Upload(Arguments):
    """An import's mappings, written as pairs because its arguments are in the query."""

    columns: list[str] = Field([], description="KIND=NAME, as in user=customer_ref.")
    roles: list[str] = Field([], description="WORD=ROLE, as in outbound=assistant.")


class TenantUpload(Upload):
    """An import for many users. Elsewhere `user` limits a request to one, so this has another name."""

    default_user: str = Field(DEFAULT_USER, description="Who gets the records that name nobody.")


class NamedDocument(Arguments):
    """An uploaded document's id, since an upload has no file name to take it from."""

    id: str = Field(description="A document with the same id is replaced. Those in an export keep their own.")


class ExportFormat(Arguments):
    """An export's format, since a download has no file name to tell it by."""

    format: Literal["jsonl", "parquet", "csv", "markdown"] = "jsonl"


class Timeout(Arguments):
    """How long to wait, since a request cannot wait for ever."""

    timeout: float = Field(30, ge=0, le=600, description="The most seconds to wait.")


class ObservedPrompt(ForModel):
    """A prompt and its reported size, in place of the `Context` that a client does not have."""

    messages: list[dict[str, Any]] = Field(description="The prompt that `context` returned.")
    tools: list[dict[str, Any]] | None = None
    prompt_tokens: int = Field(gt=0, le=10**8, description="The size that the provider reported for it.")
