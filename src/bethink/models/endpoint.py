"""A model behind an OpenAI-compatible API."""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bethink.errors import ModelError, ModelUnavailableError

if TYPE_CHECKING:
    import openai

_NOT_THE_INPUT = {401, 403, 404, 408, 429, 502, 503, 504}


@dataclass(frozen=True)
class Endpoint:
    """With no `base_url`, the SDK's own variables apply. With one, only `api_key` is ever sent to it."""

    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 60.0

    @property
    def client(self) -> "openai.OpenAI":
        return _client(self, os.getpid())

    @contextlib.contextmanager
    def calling(self) -> Iterator[None]:
        """Turn the SDK's errors into ours, telling an outage from a refusal of this input."""
        import openai

        try:
            yield
        except openai.OpenAIError as error:
            status = getattr(error, "status_code", None)
            kind = ModelUnavailableError if status is None or status in _NOT_THE_INPUT else ModelError
            reason = str(error).replace(self.api_key, "…") if self.api_key else str(error)
            raise kind(f"{self.model} at {self.host}: {reason[:300]}") from error

    @property
    def host(self) -> str:
        """Where requests go, without any password in the address."""
        url = self.base_url or os.environ.get("OPENAI_BASE_URL") or "api.openai.com"
        return url.partition("?")[0].rpartition("://")[2].rpartition("@")[2].rstrip("/")


@functools.lru_cache(maxsize=16)
def _client(endpoint: Endpoint, _process: int) -> "openai.OpenAI":
    """Keyed by process, because a forked child must not share its parent's sockets."""
    import openai

    key = endpoint.api_key or ("none" if endpoint.base_url else None)
    return openai.OpenAI(base_url=endpoint.base_url, api_key=key, timeout=endpoint.timeout, max_retries=0)
