"""The server's settings: from options, then the environment, then a TOML file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from bethink.errors import InputError, describe
from bethink.hosting import AUTO_EMBEDDER
from bethink.records import defaults
from bethink.settings import Settings, is_service_link

Use = Literal["on", "read", "off"]
"""Whether a chat is given memory and recorded, only given it, or passed through untouched."""

Names = Annotated[tuple[str, ...], NoDecode]
_CHORES = (
    r"(?is)\b(?:generate|provide|write|create|suggest)\b[^.?!]{0,80}\b(?:title|tags|follow-up questions)\b"
    r"[^.?!]{0,200}\b(?:the|this|our) (?:chat history|conversation)\b",
    r"(?:为|给|总结|根据)(?:这段|本次|以上|上述|以下)(?:对话|会话|聊天)[^。？！]{0,20}标题",
)


class Model(BaseModel):
    """What differs for one model, or for those whose names match a pattern."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    window: int | None = Field(default=None, gt=0)
    reserve: int | None = Field(default=None, ge=0)
    tokenizer: str | None = None
    memory: Use = "on"


class _Environment(EnvSettingsSource):
    """Leaves out the BETHINK_PORT that Kubernetes sets for a service named bethink."""

    def __call__(self) -> dict[str, Any]:
        values = super().__call__()
        if is_service_link("BETHINK_PORT", str(values.get("port"))):
            del values["port"]
        return values


class Config(BaseSettings):
    """The server's settings. docs/server.md describes each."""

    model_config = SettingsConfigDict(env_prefix="BETHINK_", frozen=True, extra="forbid", env_ignore_empty=True)

    db: str = Field(defaults.DEFAULT_STORE, repr=False)
    host: str = defaults.DEFAULT_HOST
    port: int = Field(defaults.DEFAULT_PORT, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    hosts: Names = ()
    origins: Names = ()
    max_body_bytes: int = Field(32 * 2**20, gt=0)
    max_upload_bytes: int = Field(2**30, gt=0)
    requests_per_minute: int = Field(30_000, gt=0)
    shutdown_seconds: int = Field(30, ge=0)
    background: bool | None = None

    upstream: str | None = None
    upstream_key: SecretStr | None = None
    messages_upstream: str | None = None
    messages_upstream_key: SecretStr | None = None
    upstream_seconds: float = Field(600, gt=0)
    memory_seconds: float = Field(10, gt=0)
    window: int | None = Field(None, gt=0)
    reserve: int = Field(defaults.DEFAULT_RESERVE, ge=0)
    tokenizer: str | None = None
    models: dict[str, Model] = {}
    chores: tuple[re.Pattern[str], ...] = Field(_CHORES, validate_default=True)
    user_header: str = "X-Bethink-User"
    session_header: str = "X-Bethink-Session"
    timezone: str = defaults.DEFAULT_TIMEZONE

    embedder: str = AUTO_EMBEDDER
    embedder_url: str | None = None
    embedder_key: SecretStr | None = None
    llm: str | None = None
    llm_url: str | None = None
    llm_key: SecretStr | None = None
    memory: dict[str, Any] = {}

    @field_validator("hosts", "origins", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("upstream", "messages_upstream")
    @classmethod
    def _base_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^@?#\s]+", url):
            raise ValueError("it must be a base URL such as http://localhost:8080/v1, with no password or query")
        return url

    @field_validator("upstream_key", "messages_upstream_key")
    @classmethod
    def _sendable(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("it must be ASCII, with no space or line break")
        return key

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Read the arguments and the environment, but no `.env` file or secrets folder."""
        return init_settings, _Environment(settings_cls)

    @classmethod
    def load(cls, file: Path | None = None, **options: Any) -> Self:
        """Merge the options, the environment and a TOML file, in that order. An option that is None is not given."""
        try:
            written = tomllib.loads(file.read_text("utf-8")) if file else {}
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
        given = {name: value for name, value in options.items() if value is not None}
        try:
            return cls(**written | _Environment(cls)() | given)
        except ValidationError as error:
            raise InputError(f"bad setting: {describe(error.errors())}") from None
        except SettingsError as error:
            raise InputError(f"bad setting: {error}; it takes JSON") from None

    def settings(self) -> Settings:
        """Return the library's settings. For these too, the environment comes before the file."""
        written = {name: value for name, value in self.memory.items() if f"BETHINK_{name.upper()}" not in os.environ}
        return Settings(**written | self.model_dump(include={"background"}, exclude_none=True))


def revealed(secret: SecretStr | None) -> str | None:
    """Return a secret's text, or None if it is not set."""
    return secret.get_secret_value() if secret else None
