"""How much input is too much."""

from dataclasses import dataclass
from itertools import accumulate

from bethink.errors import InputError

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)


@dataclass(frozen=True, slots=True)
class Limits:
    """The largest input that an import takes."""

    record_chars: int = 64_000_000
    """The length of one conversation, line or row."""
    record_values: int = 3_000_000
    """The JSON values in one record. Parsed, an empty one takes twenty times its length in memory."""
    blank_lines: int = 1_100_000
    """Beyond two for each record. A spreadsheet has fewer rows than this."""
    bad_records: int = 100_000
    """In a row."""
    depth: int = 100
    inflated_bytes: int = 8_000_000_000
    """What a gzip file, or the files read from a zip, may inflate to."""
    inner_zips: int = 100
    """The zips that are opened within a zip."""

    def check(self, name: str, amount: int, where: str) -> None:
        """Raise `InputError` if `amount` is past the limit called `name`."""
        if amount > (limit := getattr(self, name)):
            raise InputError(f"{where} is past the limit ({name}) of {limit:,}")


@dataclass(slots=True)
class JsonLimitChecker:
    """Measures JSON before a parser sees it, because neither parser can be given limits."""

    limits: Limits
    depth: int = 0
    values: int = 0
    in_string: bool = False

    def check(self, piece: bytes, where: str) -> None:
        """Take the next piece of a document, which must not end inside an escape."""
        marks = piece.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
        parts = marks.replace(b'""', b"").split(b'"')
        structure = b"".join(parts[self.in_string :: 2])
        self.in_string ^= len(parts) % 2 == 0
        brackets = structure.replace(b",", b"")
        closed = brackets.count(b"]") + brackets.count(b"}")
        self.values += len(structure) - closed
        # Stopping at the first excess keeps a file of nothing but brackets cheap.
        levels = accumulate(map(_STEPS.__getitem__, brackets), initial=self.depth)
        self.limits.check("depth", next(filter(self.limits.depth.__lt__, levels), 0), where)
        self.limits.check("record_values", self.values, where)
        self.depth += len(brackets) - 2 * closed
