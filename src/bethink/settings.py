"""What can be tuned. Each field can also be set in the environment, as BETHINK_ and its name."""

from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bethink.errors import InputError, describe


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BETHINK_", frozen=True, extra="forbid")

    recall_tokens: int = Field(1000, ge=0, description="The most that `context` spends on recalled memory.")
    recent_tokens: int = Field(
        3000, ge=0, description="What `context` spends on recent turns, once it has `recent_turns` of them."
    )
    recent_turns: int = Field(6, ge=0, description="Turns that `context` keeps verbatim whenever they fit.")
    attachment_tokens: int = Field(1500, ge=0, description="What an image, audio or file part is counted as.")
    threshold: float = Field(0.0, ge=0, le=1, description="Hits that score less are left out.")
    relatedness: float = Field(
        0.5,
        ge=0,
        le=1,
        description="`context` recalls nothing for a question less related to the memory than this.",
    )
    recency_boost: float = Field(
        1.5, ge=1, le=100, description="How many times the odds of the newest of competing statements rise."
    )
    order: Literal["time", "relevance"] = Field("time", description="The order of recalled lines.")
    index_bytes: int = Field(512 * 2**20, ge=0, description="Memory for users' in-process indexes.")
    background: bool = Field(True, description="Run jobs in a thread. If off, only `flush` runs them.")
    batch_size: int = Field(50, ge=1, le=1000, description="Jobs run together.")
    batch_seconds: float = Field(2.0, gt=0, description="How long a job may wait for its batch to fill.")
    job_attempts: int = Field(5, ge=1, le=10, description="Tries before a job is shown as failed.")
    max_message_bytes: int = Field(20 * 2**20, ge=1, description="The largest message accepted, as JSON.")
    cache_dir: Path = Field(
        default_factory=lambda: user_cache_path("bethink"), description="Where converted models are kept."
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(f"bad setting: {describe(error.errors())}") from None
