"""Reads the JSON that commands take from a file or from standard input."""

import json
import sys
from pathlib import Path
from typing import Any

from bethink.errors import InputError

_MOST_BYTES = 256 * 2**20


def read_list(path: Path, key: str) -> list[Any]:
    """Return the items of a JSON list, of the list under `key`, or of one value a line."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"{path} is larger than {_MOST_BYTES >> 20} MB")
        text = data.decode(json.detect_encoding(data)).strip()
        values, at, decoder = [], 0, json.JSONDecoder()
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value.get(key, value) if isinstance(value, dict) else value)
            while text[at : at + 1].isspace():
                at += 1
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not values:
        raise InputError(f"{path} is empty")
    return [item for value in values for item in (value if isinstance(value, list) else [value])]
