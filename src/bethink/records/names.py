"""Whose memory it is, and the names and ids that point into it."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast, get_args
from zoneinfo import ZoneInfo

from bethink.errors import InputError

DEFAULT_SESSION = "default"
MAX_NAME = 256
BASE_MARK = "\ufdd0"
"""A knowledge base is stored as a user whose name starts with this noncharacter, as no other name may."""
MOST_BASES = 32
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_RECORD_ID = re.compile(r"([a-z])(\d{1,18})\.(\d{1,9})(?:\.(\d{1,9}))?", re.ASCII)
MESSAGE, FACT, CASE, SUMMARY, RECEIPT = "mfcsr"
"""The letter that each kind of id starts with."""

Actor = Literal["application", "operator", "user", "model"]
"""Who acts through a scope: the application's code, a person who runs it, the end user, or a model serving them."""
END_USERS = ("user", "model")
"""The actors that have only an end user's powers."""


class UserKey(NamedTuple):
    """The tenant and the name that identify a user."""

    tenant: str
    user: str


@dataclass(frozen=True, slots=True)
class ScopeKey:
    """Whose memory a scope reaches, in which namespace and time zone, and who acts through it."""

    owner: UserKey
    namespace: str
    zone: ZoneInfo
    private: bool = False
    actor: Actor = "application"
    knowledge: tuple[str, ...] = ()
    """The tenant's knowledge bases that it reads too."""

    @property
    def for_end_user(self) -> bool:
        """Whether the actor has only an end user's powers."""
        return self.actor in END_USERS


def checked_actor(value: object, what: str = "actor") -> Actor:
    """Return an actor. Raises InputError if there is no such actor."""
    if value not in get_args(Actor):
        raise InputError(f"{what} must be one of {', '.join(get_args(Actor))}, not {value!r:.40}")
    return cast(Actor, value)


def checked_name(value: object, what: str) -> str:
    """Return a name that can be stored, or raise InputError. No character in it is a wildcard or a separator."""
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{what} must be a non-empty string, not {value!r:.60}")
    if len(value) > MAX_NAME:
        raise InputError(f"{what} is longer than {MAX_NAME} characters")
    if _UNSTORABLE.search(value):
        raise InputError(f"{what} holds a NUL or a lone surrogate: {value!r:.60}")
    if value.startswith(BASE_MARK):
        raise InputError(f"{what} must not start with U+FDD0, which is not a character")
    return value


def checked_base(value: object) -> str:
    """Return a knowledge base's name, or raise InputError. It must be able to stand in a list in a header."""
    name = checked_name(value, "a knowledge base's name")
    if "," in name or name != name.strip() or not name.isprintable():
        raise InputError(f"a knowledge base's name must have no comma, line break or outer space: {name!r:.60}")
    return name


def checked_bases(value: object) -> tuple[str, ...]:
    """Return the distinct names in a list of knowledge bases, or the one name that is given alone."""
    if value is None:
        return ()
    listed = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if len(listed) > MOST_BASES:
        raise InputError(f"at most {MOST_BASES} knowledge bases can be named, not {len(listed)}")
    return tuple(dict.fromkeys(map(checked_base, listed)))


def session_named(session: str | None) -> str:
    """Return a session's checked name, or the default session's for None."""
    return DEFAULT_SESSION if session is None else checked_name(session, "session")


def require_recording(place: ScopeKey) -> None:
    """Raise InputError if the scope is private."""
    if place.private:
        raise InputError("this scope is private, so it records nothing")


def checked_namespace(value: object) -> str:
    """Return a namespace's path without outer slashes. Raises InputError if it is not valid."""
    path = checked_name(value, "namespace").strip("/")
    if not all(part.strip() not in ("", ".", "..") for part in path.split("/")):
        raise InputError(f"namespace must be a path such as 'math/fractions', not {value!r}")
    return path


def checked_count(value: object, what: str) -> int:
    """Return a whole number that is 0 or more, or raise InputError."""
    if not isinstance(value, int) or isinstance(value, bool) or value < 0:
        raise InputError(f"{what} must be a whole number, 0 or more, not {value!r:.60}")
    return value


def within(namespace: str, root: str) -> bool:
    """Return whether a namespace is `root` or lies within it."""
    return not root or namespace == root or namespace.startswith(root + "/")


def record_id(user: int, seq: int, part: int | None = None, kind: str = MESSAGE) -> str:
    """Return a record's public id. A passage, fact or case has its message's numbers, and then a part."""
    return f"{kind}{user}.{seq}" if part is None else f"{kind}{user}.{seq}.{part}"


def key_in(identifier: str, user: int, kind: str = MESSAGE) -> tuple[int, int] | None:
    """Return the seq and part that a record id points to, provided that it is of this kind and this user's."""
    match = _RECORD_ID.fullmatch(identifier)
    return (int(match[3]), int(match[4] or 0)) if match and (match[1], int(match[2])) == (kind, user) else None
