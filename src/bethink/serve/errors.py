"""Errors as clients get them: in OpenAI's shape, or Anthropic's on its paths, with a stable code."""

import json
import logging
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from bethink import errors
from bethink.protocols import CHAT, CODECS

log = logging.getLogger("bethink.serve")

STATUSES = {
    "invalid_request": 400,
    "user_required": 400,
    "context_length_exceeded": 400,
    "invalid_api_key": 401,
    "forbidden": 403,
    "forbidden_host": 403,
    "forbidden_origin": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "idempotency_in_progress": 409,
    "idempotency_mismatch": 409,
    "preview_outdated": 409,
    "too_large": 413,
    "rate_limited": 429,
    "internal_error": 500,
    "not_configured": 501,
    "upstream_failed": 502,
    "model_unavailable": 503,
    "store_unavailable": 503,
    "upstream_timeout": 504,
}
_CLIENT_ERRORS = {
    errors.ConflictError: "conflict",
    errors.InputError: "invalid_request",
    errors.ForbiddenError: "forbidden",
    errors.NotFoundError: "not_found",
    errors.BudgetError: "context_length_exceeded",
    errors.MissingExtraError: "not_configured",
}


class Detail(BaseModel):
    """What went wrong."""

    code: Literal[*STATUSES]  # type: ignore[valid-type]
    message: str = Field(description="The cause, in English.")
    type: str = Field(description="Whether the request or the server is at fault, as OpenAI's SDKs expect it.")


class Error(BaseModel):
    """The body of every error reply."""

    error: Detail = Field(description="Its code and its cause.")


class ApiError(errors.BethinkError):
    """An error that is sent to the client. Its code, a key of `STATUSES`, gives the status."""

    def __init__(self, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.code, self.status, self.headers = code, STATUSES[code], headers

    @property
    def detail(self) -> dict[str, str]:
        """The fields of `Detail`."""
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"code": self.code, "message": str(self), "type": kind}

    def response(self, path: str) -> Response:
        """Return the error as the HTTP response to a request for a path."""
        codec = next((codec for codec in CODECS if path.startswith(f"/v1/{codec.path}")), CHAT)
        body = json.dumps(codec.error_body(self.detail, self.status))
        return Response(body, self.status, self.headers, "application/json")


def api_error_for(error: Exception) -> ApiError:
    """Return what a client is told of an exception. A store's or a model's own words name paths and hosts."""
    if isinstance(error, ApiError):
        return error
    for kind, code in _CLIENT_ERRORS.items():
        if isinstance(error, kind):
            return ApiError(code, str(error))
    log.error("a request failed", exc_info=error)
    if isinstance(error, errors.StoreError | TimeoutError):
        return ApiError("store_unavailable", "the store cannot be reached; try again", {"Retry-After": "5"})
    if isinstance(error, errors.ModelError):
        return ApiError("model_unavailable", "a model failed or cannot be reached")
    return ApiError("internal_error", "the server failed; its log says where")
