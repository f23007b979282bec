"""What servers share through Redis or Valkey. The database stays the truth, and any entry may vanish.

Each layer of each user is one hash. An entry begins with the epoch and revision under which it was made, and is taken
only by a reader that has just found the same in the database.

A writer takes the hash's lease before it reads the database, and may write only while that lease stands. Erasure
deletes the hash, lease and all, so nothing that was read before an erasure can be written after it.
"""

import functools
import hashlib
import math
import secrets
import struct
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from bethink.errors import StoreError
from bethink.records.times import DAY
from bethink.settings import Settings
from bethink.store import jobs, redis_purges
from bethink.store.database import Database
from bethink.store.redis_link import Link
from bethink.store.users import UserState

if TYPE_CHECKING:
    from redis import Redis

Layer = Literal["working", "recent", "index"]

# A hash gets its TTL once, with its lease, so no entry outlives it however busy its user is.
# A full server refuses the lease, and can still be read.
_READ = """
local found = redis.call('HMGET', KEYS[1], '', unpack(ARGV, 3))
if not found[1] and redis.pcall('HSET', KEYS[1], '', ARGV[1]) == 1 then
    redis.call('PEXPIRE', KEYS[1], ARGV[2])
    found[1] = ARGV[1]
end
return found
"""
_WRITE = """
if redis.call('HGET', KEYS[1], '') == ARGV[1] then redis.pcall('HSET', KEYS[1], unpack(ARGV, 2)) end
"""
# A token bucket on the server's clock. It returns the milliseconds to wait, or nothing if the server is full.
_SPEND = """
local rate, burst, time = tonumber(ARGV[1]), tonumber(ARGV[2]), redis.call('TIME')
local now, old = time[1] + time[2] / 1e6, redis.call('HMGET', KEYS[1], 'left', 'at')
local left = math.min((old[1] or burst) + math.max(now - (old[2] or now), 0) * rate, burst)
if left < 1 then return math.ceil((1 - left) / rate * 1000) end
if type(redis.pcall('HSET', KEYS[1], 'left', left - 1, 'at', now)) == 'table' then return false end
redis.call('EXPIRE', KEYS[1], math.ceil(burst / rate))
return 0
"""
_MOST_FIELDS = 100
_STAMP = struct.Struct("<qq")


@dataclass(frozen=True, slots=True)
class Found:
    """The result of a lookup in Redis: the entries that it had, and a way to save the missing ones."""

    entries: dict[str, bytes] = field(default_factory=dict)
    save: Callable[[Mapping[str, bytes]], None] | None = None
    """Takes entries made from what the database held after this was found, and writes them in the background."""


class Shared:
    """The caches and rate limits that the processes of one store share through Redis."""

    def __init__(self, database: Database, link: Link, settings: Settings) -> None:
        self.link = link
        self._database = database
        with database.connection() as connection:
            self._prefix = f"bethink:{hashlib.sha256(database.dialect.identity(connection).encode()).hexdigest()[:16]}"
        seconds = {"working": settings.redis_seconds, "index": settings.redis_seconds}
        self._seconds = seconds | {"recent": max(settings.recent_days * DAY / 1e6, settings.redis_seconds)}
        self._announced = 0
        self._announce()

    def read(self, head: UserState, layer: Layer, names: Sequence[str]) -> Found:
        """Return the entries that still hold."""
        stamp, key, names = _STAMP.pack(*head.state), self._key(head.id, layer), names[:_MOST_FIELDS]
        lease, *values = self.link.ask(self._leasing(key, layer, names)) or [None]
        entries = {name: data for name, value in zip(names, values, strict=False) if (data := _opened(stamp, value))}

        def save(new: Mapping[str, bytes]) -> None:
            if new:
                self.link.later(functools.partial(self._write, key, lease, stamp, new))

        return Found(entries, save if lease else None)

    def index(self, head: UserState, name: str) -> bytes | None:
        """Return a user's packed index, if Redis has one of their present epoch."""
        value: Any = self.link.ask(lambda client: client.hget(self._key(head.id, "index"), name))
        return _opened(_STAMP.pack(head.epoch, 0), value)

    def index_sender(self, user: int, epoch: int, name: str) -> Callable[[bytes], None] | None:
        """Take the lease on a user's index. Both this and what it returns wait for Redis."""
        key, stamp = self._key(user, "index"), _STAMP.pack(epoch, 0)
        lease = self.link.up and self.link.insist(self._leasing(key, "index", []))[0]
        return (lambda data: self._write(key, lease, stamp, {name: data})) if lease else None

    def delete(self, users: Sequence[int]) -> None:
        """Delete every entry of some users. Raises if Redis cannot be reached."""
        self.link.insist(lambda client: client.delete(*(self._key(u, layer) for u in users for layer in self._seconds)))

    def spend(self, name: str, per_second: float, burst: float) -> float | None:
        """Take one request from an allowance. Return the seconds to wait for it, or None if Redis cannot say."""
        wait = self.link.ask(_script(_SPEND, f"{self._prefix}:rate:{name}", per_second, burst))
        return None if wait is None else wait / 1000

    def check(self) -> None:
        """Raise unless entries can be written and deleted."""
        key = f"{self._prefix}:check"
        self.link.insist(_script("redis.call('SET', KEYS[1], '', 'EX', 1) redis.call('DEL', KEYS[1])", key))

    def _key(self, user: int, layer: str) -> str:
        return f"{self._prefix}:{user}:{layer}"

    def _leasing(self, key: str, layer: Layer, names: Sequence[str]) -> Callable[["Redis"], Any]:
        return _script(_READ, key, secrets.token_bytes(8), math.ceil(self._seconds[layer] * 1000), *names)

    def _write(self, key: str, lease: bytes, stamp: bytes, new: Mapping[str, bytes]) -> None:
        if self.link.up:
            self._announce()
            pairs = [(name, stamp + _checksum(data) + data) for name, data in new.items()][:_MOST_FIELDS]
            self.link.insist(_script(_WRITE, key, lease, *chain(*pairs)))

    def _announce(self) -> None:
        if (until := jobs.now(max(self._seconds.values()))) > self._announced:
            self._announced = redis_purges.announce(self._database, until, spare=DAY)


def purge(database: Database, shared: Shared | None, *, patient: bool) -> str | None:
    """Make the deletions that Redis is owed, and return why any still is. If `patient`, wait out an outage."""
    while True:
        with database.connection() as connection:
            owed = redis_purges.owed(connection)
        if not owed:
            return None
        if not shared:
            if not (owed := [row for row in owed if row[-1] <= jobs.now()]):
                return "Redis may hold copies, which the next process that has the `redis` setting will delete"
        elif patient and not shared.link.up:
            raise StoreError(f"Redis at {shared.link.name} is away")
        else:
            shared.delete([user for user, *_ in owed])
        database.write(functools.partial(redis_purges.settle, rows=owed))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _opened(stamp: bytes, value: bytes | None) -> bytes | None:
    if not (value and value.startswith(stamp)):
        return None
    checksum, data = value[len(stamp) : len(stamp) + 4], value[len(stamp) + 4 :]
    return data if checksum == _checksum(data) else None


def _script(source: str, key: str, *arguments: Any) -> Callable[["Redis"], Any]:
    return lambda client: client.register_script(source)([key], arguments)
