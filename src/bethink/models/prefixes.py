"""What some families of embedders need before a query and before a passage. They say so only in their model cards."""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


_TASK = "Instruct: Given a message, retrieve what was said earlier that bears on it\nQuery:"
_SEARCHING = "Represent this sentence for searching relevant passages: "
# The first that matches holds. Each allows for a hub's name, a file's, and Ollama's.
_FAMILIES = {
    r"(^|[-_/])e5-.*instruct": Prefixes(f"{_TASK} "),
    r"(^|[-_/])e5-(small|base|large)": Prefixes("query: ", "passage: "),
    r"bge-\w+-zh": Prefixes("为这个句子生成表示以用于检索相关文章："),
    r"bge-\w+-en|(^|/)bge-large(:|$)|mxbai-embed-large": Prefixes(_SEARCHING),
    r"arctic-embed(2|-\w+-v2)": Prefixes("query: "),
    r"arctic-embed": Prefixes(_SEARCHING),
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"qwen3-embedding": Prefixes(_TASK),
}


def prefixes_of(model: str) -> Prefixes | None:
    """Return a model's prefixes, if its name is of a family that is known to need any."""
    return next((prefixes for family, prefixes in _FAMILIES.items() if re.search(family, model.lower())), None)
