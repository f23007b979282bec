"""Which knowledge bases a key may name."""

from collections.abc import Sequence
from dataclasses import dataclass

from bethink.hosting import Key
from bethink.records.names import checked_bases
from bethink.serve.errors import ApiError


@dataclass(frozen=True)
class KnowledgeRights:
    """A caller's rights over their tenant's knowledge bases."""

    reads: tuple[str, ...] = ()
    """The bases that a request reads unless it names others."""
    writes: tuple[str, ...] = ()
    is_admin: bool = False

    @classmethod
    def of(cls, key: Key) -> "KnowledgeRights":
        """Return a key's rights."""
        return cls(key.knowledge, key.knowledge_write, key.right == "admin")

    def may_read(self, name: str) -> bool:
        """Return whether the caller may read a base."""
        return self.is_admin or name in self.reads or name in self.writes

    def to_read(self, named: Sequence[str] | None) -> tuple[str, ...]:
        """Return the bases that a request reads. Raise `ApiError` if it names one that it may not."""
        names = self.reads if named is None else checked_bases(named)
        for name in names:
            self.require_read(name)
        return names

    def require_read(self, name: str) -> None:
        """Raise `ApiError` unless the caller may read a base."""
        if not self.may_read(name):
            raise ApiError("forbidden", f"this key was not made with --knowledge {name!r:.60}")

    def require_write(self, name: str) -> None:
        """Raise `ApiError` unless the caller may change a base."""
        if not (self.is_admin or name in self.writes):
            raise ApiError("forbidden", f"this key was not made with --knowledge-write {name!r:.60}")
