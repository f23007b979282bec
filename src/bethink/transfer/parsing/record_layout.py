"""Reads who spoke, for whom and when from a row or a JSON record. What it cannot be sure of, it refuses by name."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bethink.errors import InputError
from bethink.records.messages import ROLES, Body
from bethink.transfer.parsing.columns import Chosen, ColumnMapping, columns_of, flag_role, is_named_like_time
from bethink.transfer.parsing.fields import Record, name_of, role_of
from bethink.transfer.parsing.items import ChatDraft, RecordError
from bethink.transfer.parsing.limits import Limits
from bethink.transfer.parsing.timestamps import Times, is_absent, is_date, is_epoch

_TRUE = frozenset(["true", "t", "yes", "y", "1", "1.0", "是"])
_FALSE = frozenset(["false", "f", "no", "n", "0", "0.0", "否", ""])
# What a field called `type` or `source` holds when it is not about the speaker.
_MEDIA = re.compile(
    "text|message|chat|image|photo|audio|voice|video|file|link|sticker|web|app|api|email|sms|"
    "(?:文本|文字|图片|语音|视频|文件|链接|表情)(?:消息)?"
)
_KEPT_WHOLE = ("content", "role", "function_call")
_CLOCK_ALONE = re.compile(r"\D{0,3}\d\d?[:：时点]")
_MOST_SESSIONS = 100_000


class RoleError(RecordError):
    """A record's role is a word whose meaning is unknown."""


def checked_roles(roles: Mapping[str, str] | None) -> dict[str, str]:
    """Check the caller's `roles`, and return them keyed by lower-case word."""
    if roles is None:
        return {}
    if not isinstance(roles, Mapping) or not all(role in ("user", "assistant", "system") for role in roles.values()):
        raise InputError(
            "a role must be user, assistant or system, as in --role outbound=assistant (in Python: roles=)"
        )
    return {_word(word): role for word, role in roles.items()}


@dataclass(slots=True)
class Layout:
    """How one file's records are read."""

    chosen: Chosen
    roles: dict[str, str]
    times: Times
    limits: Limits
    records: Callable[[], Iterable[Any]] = tuple
    """Every record in the file. It costs a second pass."""
    _varies: dict[str, bool] = field(default_factory=dict)
    _users: dict[str | None, str] = field(default_factory=dict)

    def cells(self, record: Record, where: str) -> "Cells":
        """Return a record with its fields' meanings worked out. `where` is its position, for errors."""
        values = dict(flattened(record))
        return Cells(self, record, values, columns_of(tuple(values), self.chosen), where)

    def varies(self, key: str) -> bool:
        """Return whether the file's records have more than one value for a field."""
        if key not in self._varies:
            values = (record[key] for record in self.records() if isinstance(record, dict) and record.get(key))
            first = next(values, None)
            self._varies[key] = any(value != first for value in values)
        return self._varies[key]

    def owner(self, session: str | None, user: str | None, role: str) -> str | None:
        """Return whose a log's row is. Logs often name the user only on some of a conversation's rows."""
        if user is None:
            return self._users.get(session) if session or role != "user" else None
        self._users[session] = user
        if len(self._users) > _MOST_SESSIONS:
            self._users = dict(list(self._users.items())[_MOST_SESSIONS // 2 :])
        return user


@dataclass(slots=True)
class Cells:
    """One record's values, by what they mean."""

    layout: Layout
    record: Record
    values: Record
    columns: ColumnMapping
    where: str

    def get(self, kind: str) -> Any:
        """Return the value of a kind, such as "content", or None if no field holds it."""
        name = self.columns.names.get(kind)
        return None if name is None else self.values[name]

    def name(self, kind: str) -> str | None:
        """Return the value of a kind as a checked name, or None."""
        return name_of(self.get(kind), f"the {kind}")

    def others(self) -> Record:
        """Return the fields that were not used, nested as they were."""
        return _without(self.record, self.columns.names.values(), "")

    def time_text(self) -> Any:
        """Return the time as written, joined to the date if that has a field of its own."""
        day, clock = self.get("date"), self.get("time")
        if day and isinstance(clock, str) and _CLOCK_ALONE.match(clock):
            return f"{day} {clock}"
        return day if clock in (None, "") else clock

    def time(self) -> datetime | None:
        """Return the record's time, if it has one."""
        at = self.layout.times.read(self.time_text(), self.where)
        return at.replace(tzinfo=self.columns.zone) if at and not at.tzinfo else at

    def speaker(self) -> tuple[str, str | None]:
        """Return the role, and the speaker's name if there is one."""
        names, word, name = self.columns.names, self.get("role"), self.name("speaker")
        if word not in (None, ""):
            role = self._role_in(names["role"])
            if role is None:
                raise RoleError(
                    f"the role {word!r:.30} in {names['role']!r} is unknown; say what it is with "
                    f"--role {word!s:.30}=user or =assistant (in Python: roles=)"
                )
            return role, name
        if name and (role := self._role_in(names["speaker"])):
            return role, None
        if role := self._role_by_other_fields():
            return role, name
        all_the_users = "user" in names or ("role", None) in self.layout.chosen
        if not name and ("role" in names or "speaker" in names or not all_the_users):
            self.refuse_unread_user()
            raise RecordError("has no role or speaker")
        return "user", name

    def log_row(self, message: Body) -> ChatDraft:
        """Return this record's message as a row of a log, with its session and its user."""
        self.refuse_unread_user()
        self.refuse_unread_time()
        session = self.name("session")
        user = self.layout.owner(session, self.name("user"), message["role"])
        return ChatDraft(self.where, session, user, [message], whole=False)

    def refuse_unread_user(self) -> None:
        """Raise if the record names no user, but has a field that may."""
        for name in self.columns.like_user:
            value = self.values[name]
            if not (is_absent(value) or isinstance(value, bool | list) or flag_role(name)):
                raise self._unsure(name, "user", "whose the record is")

    def refuse_unread_time(self) -> None:
        """Raise if the record has no time, but has a field that may be one."""
        for name in self.columns.like_time:
            value = self.values[name]
            if is_date(value) or (is_named_like_time(name) and is_epoch(value)):
                raise self._unsure(name, "time", "when it was said")

    def _role_in(self, name: str) -> str | None:
        word = _word(self.values[name])
        if role := self.layout.roles.get(word) or role_of(word):
            return role
        if word in _TRUE:
            return flag_role(name)
        if word in _FALSE and (flagged := flag_role(name)):
            return "user" if flagged == "assistant" else "assistant"
        return word if word in ROLES else None

    def _role_by_other_fields(self) -> str | None:
        """Read a field such as `type` or `is_bot`. A false flag gives way to any other field that may know better."""
        if "role" in self.columns.names or ("role", None) in self.layout.chosen:
            return None
        by_denial, unread = None, []
        for name in self.columns.like_role:
            word, role = _word(self.values[name]), self._role_in(name)
            if role and word in _FALSE and word not in self.layout.roles:
                by_denial = role
            elif role:
                return role
            elif word and not _MEDIA.fullmatch(word):
                unread.append(name)
        if not by_denial:
            unsure = [*self.columns.others, self.columns.names.get("user")]
            unread += [name for name in unsure if name and role_of(_word(self.values[name])) == "assistant"]
        if unread:
            value = f"{self.values[unread[0]]!s:.30}"
            raise self._unsure(
                unread[0], "role", "who speaks", f" and --role {value}=user or =assistant for each value"
            )
        return by_denial

    def _unsure(self, name: str, kind: str, what: str, more: str = "") -> InputError:
        return InputError(
            f"{self.where}: {name!r:.60} may say {what}. If it does, pass --column '{kind}={name:.60}'{more}; "
            f"if nothing does, pass --column {kind}= (in Python: columns={{{kind!r}: {name!r:.60}}} or None"
            f"{', and roles=' if more else ''})"
        )


def truth_of(value: object) -> bool | None:
    """Return what a flag such as 1, "TRUE" or "否" says, or None if it is no flag."""
    word = _word(value)
    return word in _TRUE if word in _TRUE or word in _FALSE else None


def flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value that is not null, with its path."""
    for key, value in record.items():
        if isinstance(value, dict) and key not in _KEPT_WHOLE:
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _without(record: Record, used: Collection[str], prefix: str) -> Record:
    rest = {}
    for key, value in record.items():
        path = prefix + key
        if isinstance(value, dict) and any(name.startswith(f"{path}.") for name in used):
            if inner := _without(value, used, f"{path}."):
                rest[key] = inner
        elif path not in used and value is not None:
            rest[key] = value
    return rest


def _word(value: object) -> str:
    return str(value).strip().lower()
