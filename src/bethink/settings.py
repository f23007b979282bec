"""What can be tuned. Each field can also be set in the environment, as BETHINK_ and its name."""

import difflib
import functools
import logging
import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bethink.errors import InputError, describe

log = logging.getLogger("bethink")
_WHOLE_TOKENS = 9000
_PREFIX = "BETHINK_"
# The variables that are not fields of Settings: the server's, the command line's, and the examples' and scripts'.
_OTHER_VARIABLES = """
    DB HOST PORT WORKERS HOSTS ORIGINS MAX_BODY_BYTES MAX_UPLOAD_BYTES REQUESTS_PER_MINUTE SHUTDOWN_SECONDS
    UPSTREAM UPSTREAM_KEY UPSTREAM_SECONDS MEMORY_SECONDS WINDOW RESERVE TOKENIZER MODELS CHORES USER_HEADER
    SESSION_HEADER TIMEZONE EMBEDDER EMBEDDER_URL EMBEDDER_KEY LLM LLM_URL LLM_KEY MEMORY
    MESSAGES_UPSTREAM MESSAGES_UPSTREAM_KEY
    API_KEY BASE_URL CONFIG MODEL TENANT USER
    KEY SERVERS
"""
# The test suite's, and those that Kubernetes sets for a service named bethink or bethink-something.
_NOT_SETTINGS = re.compile(r"TEST_\w+|(\w+_)?(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?)")


def is_service_link(name: str, value: str) -> bool:
    """Say whether a variable is the address that Kubernetes gives a service, as in BETHINK_PORT=tcp://10.0.0.7:80."""
    return name.upper().endswith("_PORT") and value.startswith(("tcp://", "udp://", "sctp://"))


def unknown_variables() -> list[str]:
    """Return a sentence for each BETHINK_ variable that nothing reads, with the nearest real name."""
    known = [name.upper() for name in Settings.model_fields] + _OTHER_VARIABLES.split()
    found = []
    for variable, value in sorted(os.environ.items()):
        if not variable.upper().startswith(_PREFIX) or is_service_link(variable, value):
            continue
        name = variable.upper().removeprefix(_PREFIX)
        if name not in known and not _NOT_SETTINGS.fullmatch(name):
            (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
            found.append(f"{variable} is not a setting, and is ignored. The nearest is {_PREFIX}{nearest}.")
    return found


def warn_of_unknown_variables() -> None:
    for sentence in unknown_variables():
        _warn_once(sentence)


@functools.cache
def _warn_once(sentence: str) -> None:
    log.warning("%s", sentence)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, frozen=True, extra="forbid")

    recall_tokens: int = Field(1500, ge=0, description="The most that `context` spends on recalled memory.")
    min_recall_tokens: int = Field(
        0, ge=0, description="What it spends on passages even for a request that shows no need of the past."
    )
    recent_tokens: int = Field(
        3000, ge=0, description="What `context` spends on recent turns, once it has `recent_turns` of them."
    )
    whole_tokens: int | None = Field(
        None,
        ge=0,
        description="A session is sent whole until it has this many tokens. Unset: 9,000, or 0 beside `recent_tokens`.",
    )
    recent_turns: int = Field(6, ge=0, description="Turns that `context` keeps verbatim whenever they fit.")
    fact_tokens: int = Field(600, ge=0, description="The most that `context` spends on core facts, beyond pinned ones.")
    summary_tokens: int = Field(400, ge=0, description="The most that `context` spends on summaries.")
    recent_sessions: int = Field(3, ge=0, description="Earlier sessions whose summaries `context` shows.")
    recent_days: float = Field(7, ge=0, description="For how long it shows them.")
    attachment_tokens: int = Field(1500, ge=0, description="What an image, audio or file part is counted as.")
    threshold: float = Field(0.0, ge=0, le=1, description="Hits that score less are left out.")
    relatedness: float = Field(
        0.0,
        ge=0,
        le=1,
        description="`context` recalls nothing for a question less related to the memory than this.",
    )
    recency_boost: float = Field(
        1.5, ge=1, le=100, description="How many times the odds of the newest of competing statements rise."
    )
    order: Literal["time", "relevance"] = Field("time", description="The order of recalled lines.")
    decay_days: float | None = Field(
        None, gt=0, description="If set, a message's odds halve each time that it goes unused for this long."
    )
    confidence: float = Field(0.7, ge=0, le=1, description="A fact that is less sure waits for review.")
    summary_turns: int = Field(5, ge=1, description="Turns for each summary, and for each call to the LLM.")
    single_slots: tuple[str, ...] = Field((), description="Slots of your own that hold one value at a time.")
    entity_patterns: dict[str, re.Pattern[str]] = Field(
        {}, description="A regular expression for each further kind of id that is kept as a fact."
    )
    llm_window: int = Field(4096, ge=1024, description="The context window of the LLM that extracts facts.")
    llm_slots: dict[str, str] = Field({}, description="Slots of your own for that LLM, each with what belongs in it.")
    llm_instructions: str = Field("", description="What else it is to look for, or to leave out.")
    mask: tuple[str, ...] = Field(
        ("card", "national_id", "api_key", "password"), description="What is replaced by a mark before it is stored."
    )
    mask_patterns: dict[str, str] = Field({}, description="A regular expression for each further thing to mask.")
    ttl: dict[str, timedelta | float | str] = Field(
        {}, description="How long new messages, facts, cases or summaries live, by layer."
    )
    trace_days: float = Field(
        90, ge=0, le=36_500, description="How long a turn's trace and its feedback are kept. 0 turns tracing off."
    )
    undo_days: float = Field(7, gt=0, description="For how long a reset can be undone.")
    sweep_seconds: float = Field(600, gt=0, description="How often what has expired is deleted.")
    archive: str | None = Field(None, description="The folder or s3:// URL that `archive` moves messages to.")
    archive_days: float = Field(30, ge=0, description="How long a message must go unused before it is moved.")
    index_bytes: int = Field(512 * 2**20, ge=0, description="Memory for the indexes and facts of active users.")
    large_passages: int = Field(
        200_000, ge=1, description="A user with this many is searched through stored terms and a vector index."
    )
    qdrant: str | None = Field(None, description="Qdrant's URL, for large users' vectors in place of pgvector.")
    qdrant_key: SecretStr | None = Field(None, description="Its API key.")
    redis: SecretStr | None = Field(None, description="The redis:// URL of a Redis or Valkey that servers share.")
    redis_seconds: float = Field(3600, gt=0, description="How long Redis keeps a user's latest turns and index.")
    background: bool = Field(True, description="Run jobs in a thread. If off, `flush` or a worker runs them.")
    batch_size: int = Field(50, ge=1, le=1000, description="Jobs run together.")
    batch_seconds: float = Field(2.0, gt=0, description="How long a job may wait for its batch to fill.")
    job_attempts: int = Field(5, ge=1, le=10, description="Tries before a job is shown as failed.")
    max_message_bytes: int = Field(20 * 2**20, ge=1, description="The largest message accepted, as JSON.")
    cache_dir: Path = Field(
        default_factory=lambda: user_cache_path("bethink"), description="Where converted models are kept."
    )

    def __init__(self, **values: Any) -> None:
        warn_of_unknown_variables()
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(f"bad setting: {describe(error.errors())}") from None

    @property
    def longest_whole_session(self) -> int:
        """`whole_tokens`, or its default. Up to that size, a cached transcript costs less than recalling from it."""
        if self.whole_tokens is not None:
            return self.whole_tokens
        return 0 if "recent_tokens" in self.model_fields_set else _WHOLE_TOKENS
