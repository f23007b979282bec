"""Tables of figures, and their places in the docs."""

import re
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [f"| {' | '.join(cells)} |" for cells in (self.header, *self.rows)]
        return "\n".join([lines[0], "|---" * len(self.header) + "|", *lines[1:]])


def publish(name: str, text: object) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->` on the benchmarks page."""
    marked = re.compile(f"<!-- {name} -->\n.*?<!-- end -->", re.DOTALL)
    page, places = marked.subn(lambda _: f"<!-- {name} -->\n{text}\n<!-- end -->", PAGE.read_text(encoding="utf-8"))
    if places != 1:
        raise SystemExit(f"{PAGE} has {places} places for {name!r}")
    PAGE.write_text(page, encoding="utf-8")
