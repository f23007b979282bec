"""Every error that bethink raises."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


class BethinkError(Exception):
    """The base of all of bethink's errors."""


class InputError(BethinkError, ValueError):
    """An argument, message, setting or file is not acceptable. Nothing was stored."""


class ConflictError(InputError):
    """A message id is already taken by a different message."""


class NotFoundError(BethinkError, LookupError):
    """This scope has no such record."""


class BudgetError(BethinkError):
    """What a prompt must hold does not fit the window."""

    def __init__(self, message: str, needed: int = 0, available: int = 0) -> None:
        super().__init__(message)
        self.needed = needed
        self.available = available


class StoreError(BethinkError):
    """The database cannot be opened, read or written."""


class ArchiveError(StoreError):
    """The folder or bucket that holds archived messages cannot be read or written."""


class ModelError(BethinkError):
    """A model failed on this input, or is of a kind that cannot be run."""


class ModelUnavailableError(ModelError):
    """A model cannot be downloaded or reached, whatever the input.

    `retry_after` is the seconds that its server asked for. `lasting` marks a fault that is not worth waiting out,
    such as a wrong key.
    """

    def __init__(self, message: str = "", *, retry_after: float = 0.0, lasting: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.lasting = lasting


class ForbiddenError(BethinkError):
    """A scope that acts for an end user was asked for what only the application may do. Nothing was changed."""


class MissingExtraError(BethinkError, ImportError):
    """A feature needs packages that the base install leaves out."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra. In a clone of bethink, run: pip install ".[{extra}]"')


@contextlib.contextmanager
def needing(feature: str, extra: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(feature, extra) from error


def reason_for(error: Exception) -> str:
    """Our errors explain themselves. Another's text may mean little without its type."""
    return str(error) if isinstance(error, BethinkError) else f"{type(error).__name__}: {error}"


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """Word the first of pydantic's problems in one line, without echoing the input."""
    problem = next(iter(problems))
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
