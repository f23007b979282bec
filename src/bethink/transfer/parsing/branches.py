"""Picks the messages that a person last saw from a conversation whose edits and retries form a tree."""

from collections.abc import Callable, Mapping

MISSING = "a message is missing, so those before it were left out"


def live_branch(
    parents: Mapping[str, object], current: object, written: Callable[[str], float]
) -> tuple[list[str], bool]:
    """Return the keys from the root down to `current`, or else to the newest leaf, and whether a gap cut some off."""
    key: object = current if isinstance(current, str) and current in parents else _newest_leaf(parents, written)
    branch: dict[str, None] = {}
    while isinstance(key, str) and key in parents and key not in branch:
        branch[key] = None
        key = parents[key]
    return list(reversed(branch)), bool(key) and str(key) not in parents and len(branch) < len(parents)


def _newest_leaf(parents: Mapping[str, object], written: Callable[[str], float]) -> str | None:
    inner = {str(parent) for parent in parents.values()}
    leaves = [key for key in parents if key not in inner] or list(parents)
    return max(reversed(leaves), key=written, default=None)
