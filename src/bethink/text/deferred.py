"""Regular expressions that are compiled when first used. Compiling them all would slow every start."""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(*self._arguments), name)
        setattr(self, name, found)  # so that the next use costs no more than a compiled pattern's
        return found


def deferred(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a stand-in for `re.compile(pattern, flags)`, with the same methods."""
    return cast("re.Pattern[str]", _Deferred(pattern, flags))
