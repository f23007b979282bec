"""A model behind an OpenAI-compatible API."""

import contextlib
import functools
import math
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING

from bethink.errors import ModelError, ModelUnavailableError

if TYPE_CHECKING:
    import openai

WRONG_SETUP = (401, 403, 404)
_NOT_NOW = (402, 408, 429)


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
            reason = str(error).replace(self.api_key, "…") if self.api_key else str(error)
            raise failure(error, f"{self.model} at {self.host}: {reason[:300]}") from error

    @property
    def host(self) -> str:
        """Where requests go, without any password in the address."""
        url = self.base_url or os.environ.get("OPENAI_BASE_URL") or "api.openai.com"
        return url.partition("?")[0].rpartition("://")[2].rpartition("@")[2].rstrip("/")


def failure(error: "openai.OpenAIError", message: str) -> ModelError:
    """Return our error for one of the SDK's: an outage, a wrong setup, or a refusal of this input."""
    import openai

    if not isinstance(error, openai.APIStatusError):
        # The SDK's other errors, such as a missing key, come before any request.
        return ModelUnavailableError(message, lasting=not isinstance(error, openai.APIError))
    if error.status_code in WRONG_SETUP:
        return ModelUnavailableError(message, lasting=True)
    if error.status_code in _NOT_NOW or error.status_code >= 500:
        return ModelUnavailableError(message, retry_after=_retry_after(error.response.headers))
    return ModelError(message)


def status_of(error: ModelError) -> int | None:
    """Return the HTTP status behind an error that `Endpoint.calling` raised, if the server answered."""
    return getattr(error.__cause__, "status_code", None)


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that a response asks its client to wait, or 0. The header holds a number or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        date = parsedate_tz(value)
        seconds = mktime_tz(date) - time.time() if date else 0.0
    return seconds if 0 < seconds < math.inf else 0.0


@functools.lru_cache(maxsize=16)
def _client(endpoint: Endpoint, _process: int) -> "openai.OpenAI":
    """Keyed by process, because a forked child must not share its parent's sockets."""
    import openai

    key = endpoint.api_key or ("none" if endpoint.base_url else None)
    return openai.OpenAI(base_url=endpoint.base_url, api_key=key, timeout=endpoint.timeout, max_retries=0)
