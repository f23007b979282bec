"""Logs as JSON lines. Any argument or exception may quote a message or a key, so neither is ever written."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
"""The id of the request that is being served, which each of its lines carries."""

_TEMPLATED = ("bethink", "uvicorn")
"""These keep their values apart from their wording. For any other logger, only the place is written."""


class JsonLines(logging.Formatter):
    """Formats a record as JSON, without its arguments or its exception's message."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the record's line."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": _event(record),
            **({"id": id} if (id := request_id.get()) else {}),
            **getattr(record, "fields", {}),
        }
        given = [record.exc_info[1] if record.exc_info else None, *(record.args or ())]
        error = next((value for value in given if isinstance(value, BaseException)), None)
        if error:
            frames = traceback.extract_tb(error.__traceback__)[-8:]
            line |= {"error": list(_kinds(error)), "at": [f"{Path(f.filename).name}:{f.lineno}" for f in frames]}
        return json.dumps(line)


def _event(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] in _TEMPLATED and isinstance(record.msg, str) and "\n" not in record.msg.strip():
        return record.msg.strip().removesuffix(": %s")
    return f"{record.name}:{record.lineno}"


def _kinds(error: BaseException | None) -> Iterator[str]:
    while error:
        yield getattr(error, "sqlite_errorname", type(error).__name__)
        error = error.__cause__


def log_as_json(level: int = logging.INFO) -> None:
    """Send all logging to standard error as JSON lines. `level` is that of bethink's own loggers."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("bethink").setLevel(level)
