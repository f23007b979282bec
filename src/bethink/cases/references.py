"""The ids of orders and tickets, by which cases are filed."""

import functools

from bethink.text.patterns import aligned, compiled

_ASKS_FOR_ID = r"\b(?:order|ticket|case|reference) (?:number|id|no)\b|单号|订单编号"
_LABELLED_ID = r"(?i)\b(?:order|ticket|ref|reference)[ :#.]{1,3}([a-z]{1,6}-?\d{3,20})\b"
_LONE_ID = r"(?i)[^\d]{0,12}?(?<![a-z])([a-z]{2,6}-\d{3,20})\W*"
_BARE_ID = r"(?i)(?<![a-z\d-])[a-z]{0,6}-?\d[a-z\d-]{3,30}"


@functools.lru_cache(maxsize=4096)
def reference_key(reference: str) -> str:
    """Return an id folded and without punctuation, for comparing."""
    return compiled(r"[\W_]").sub("", aligned(reference))


def names(plain: str, reference: str) -> bool:
    """Return whether folded text names an order or a ticket, whatever its punctuation."""
    squeezed = plain.replace("-", "").replace("_", "").replace("#", "")
    key = reference_key(reference)
    at = squeezed.find(key)
    while key and at >= 0:
        neighbours = squeezed[max(at - 1, 0) : at] + squeezed[at + len(key) : at + len(key) + 1]
        if not any(character.isdigit() for character in neighbours):
            return True
        at = squeezed.find(key, at + 1)
    return False


def labelled_ids(text: str) -> list[str]:
    """Return the ids that are too loosely worded to be facts, but will do to file a problem under."""
    return compiled(_LABELLED_ID).findall(text)


def ids_given(question: str, answer: str) -> list[str]:
    """Return the id with which a user answers when asked for one, or that is nearly all that they say."""
    if compiled(_ASKS_FOR_ID).search(aligned(question)):
        return compiled(_BARE_ID).findall(answer)[:1]
    lone = compiled(_LONE_ID).fullmatch(answer)
    return [lone[1]] if lone else []
