"""A scope's way in and out: imports, exports, and a count of what it holds."""

import functools
import os
from collections.abc import Mapping

from bethink.admin.stats import Stats, stats
from bethink.facts.permissions import require_application
from bethink.records.names import checked_name
from bethink.scope.base import Base
from bethink.transfer.export import export
from bethink.transfer.formats import read
from bethink.transfer.importer import Importer, Progress
from bethink.transfer.results import Exported, Imported


class Moving(Base):
    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        year_first: bool = False,
        columns: Mapping[str, str | None] | None = None,
        roles: Mapping[str, str] | None = None,
        source_user: str | None = None,
        revive: bool | None = None,
        parallel: bool = True,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Imported:
        """Store what an export or a chat log holds and this user lacks. `progress` is told the fraction read.

        A record that names a user is taken only if that is this one, or `source_user`. `revive` takes messages
        that were erased here earlier. With `parallel`, a large file is analysed on a second core too.

        `columns` names the column or JSON field that holds a kind of value, as in `{"user": "customer_ref"}`; None says
        that there is none. `roles` says what the file's own words mean, as in `{"outbound": "assistant"}`.
        """
        self._must_record()
        require_application(self._place, "import a file")  # an export says who stated each fact
        source = None if source_user is None else checked_name(source_user, "source_user")
        importer = Importer(self._services, self._place, revive, parallel, dry_run, source)
        reader = functools.partial(
            read,
            format=format,
            encoding=encoding,
            day_first=day_first,
            year_first=year_first,
            columns=columns,
            roles=roles,
            progress=progress,
        )
        return importer.run(path, reader)

    def export(self, path: str | os.PathLike[str], *, format: str | None = None) -> Exported:
        """Write this scope's memory as jsonl, parquet, csv or markdown. By default the file's suffix says which."""
        return export(self._services, self._place, path, format)

    def stats(self) -> Stats:
        return stats(self._services, self._place)
