import re
from pathlib import Path

import bethink


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, which Debian 12 has, `(?:...)*+` matches wrongly or never ends. `(?>(?:...)*)` is sound."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+\d*,?\d*\}+)\+")
    assert possessive.search("(?:a|b){{0,3}}+")
    files = Path(bethink.__file__).parent.rglob("*.py")
    assert [file.name for file in files if possessive.search(file.read_text("utf-8"))] == []
