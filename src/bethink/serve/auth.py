"""Who is calling, and whose memory they may reach."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote_to_bytes

from bethink.errors import InputError, StoreError
from bethink.records.names import END_USERS, Actor, checked_actor, checked_name
from bethink.scope import Scope
from bethink.serve.backend import Backend
from bethink.serve.errors import ApiError
from bethink.store import keys
from bethink.store.keys import RIGHTS, Key, Role

_FRESH_SECONDS = 1.0
_OUTAGE_SECONDS = 3600.0
NAMESPACE_HEADER, TIMEZONE_HEADER, ACTOR_HEADER = "X-Bethink-Namespace", "X-Bethink-Timezone", "X-Bethink-Actor"
TENANT_HEADER = "X-Bethink-Tenant"


@dataclass(frozen=True)
class Caller:
    tenant: str
    user: str | None
    """Set if the caller acts as this end user, and not as the application."""
    right: Role
    store_wide: bool = False
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    through_model: bool = False
    """Set for a tool call, which a model makes for the end user whatever the key."""

    @property
    def actor(self) -> Actor:
        """Who is acting: the key's holder, or whoever an application's key says that it speaks for."""
        if self.through_model:
            return "model"
        named = self.header(ACTOR_HEADER)
        if named is None:
            return "user" if self.user else "application"
        actor = checked_actor(named, ACTOR_HEADER)
        if self.user and actor not in END_USERS:
            raise ApiError("forbidden", f"this key is bound to one user, and cannot act as {actor!r}")
        return actor

    def require(self, right: Role, *, store_wide: bool = False) -> None:
        if RIGHTS.index(self.right) < RIGHTS.index(right):
            raise ApiError("forbidden", f"this needs the {right} right, and the key has {self.right}")
        if store_wide and not self.store_wide:
            raise ApiError("forbidden", "this concerns every tenant, so it needs a key made with --store-wide")

    def header(self, name: str) -> str | None:
        """Values are UTF-8, and may be percent-encoded, since many clients send only ASCII."""
        if (value := self.headers.get(name.lower())) is None:
            return None
        try:
            return unquote_to_bytes(value.encode("latin-1")).decode()
        except UnicodeError:
            raise InputError(f"{name} is not UTF-8") from None

    def agreed(self, header: str, field: str, given: str | None, plain: Callable[[str], str] = str) -> str | None:
        """Return what the body or a header gives, and refuse a request in which the two differ."""
        sent = self.header(header)
        if sent is not None and given is not None and plain(sent) != plain(given):
            raise InputError(f"the {header} header and the request's `{field}` differ; send one, or the same in both")
        return sent if given is None else given

    def whose(self, backend: Backend, *named: object) -> str:
        """Return the key's user, or else the header's, or else the first of `named`."""
        header = backend.config.user_header
        given = [checked_name(name, "user") for name in (self.header(header), *named) if name is not None]
        if self.user and any(name != self.user for name in given):
            raise ApiError("forbidden", "this key is bound to one user, and cannot name another")
        if not (self.user or given):
            advice = f"send the {header} header or the request's `user`, or use a key that is bound to a user"
            raise ApiError("user_required", f"say whose memory this is: {advice}")
        return self.user or given[0]

    def as_end_user(self, backend: Backend) -> "Caller":
        return replace(self, user=self.whose(backend))

    def scope(
        self,
        backend: Backend,
        user: str,
        namespace: str | None = None,
        timezone: str | None = None,
        *,
        private: bool = False,
    ) -> Scope:
        scope = backend.memory.user(
            user,
            tenant=self.tenant,
            namespace=self.namespace(namespace),
            timezone=self.agreed(TIMEZONE_HEADER, "timezone", timezone) or backend.config.timezone,
            private=private,
        )
        return scope.acting_as(self.actor)

    def namespace(self, given: str | None) -> str | None:
        return self.agreed(NAMESPACE_HEADER, "namespace", given, lambda path: path.strip("/"))


@dataclass
class _Known:
    key: Key
    confirmed: float
    asked: float
    allowance: float
    spent: float


class Keyring:
    """Checks keys and their rates. While the store is away, only a key that it lately confirmed is taken."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._per_second = backend.config.requests_per_minute / 60
        self._burst = max(self._per_second * 10, 1)
        self._known: dict[str, _Known] = {}

    async def admit(self, authorization: str) -> Key:
        scheme, _, secret = authorization.partition(" ")
        known = await self._find(keys.hashed(secret.strip())) if scheme.lower() == "bearer" else None
        if not known:
            advice = "send a valid key, as `Authorization: Bearer KEY`; `bethink keys create` makes one"
            raise ApiError("invalid_api_key", advice, {"WWW-Authenticate": "Bearer"})
        if seconds := await self._spend(known):
            wait = {"Retry-After": str(math.ceil(seconds))}
            raise ApiError("rate_limited", f"a key may make {self._per_second * 60:.0f} requests a minute", wait)
        return known.key

    async def _spend(self, known: _Known) -> float:
        """Return how long the key must wait. This process keeps its own count too, for when Redis is away."""
        shared, wait = self._backend.services.redis, None
        if shared and shared.link.up:
            wait = await asyncio.to_thread(shared.spend, known.key.id, self._per_second, self._burst)
        now = time.monotonic()
        known.allowance, known.spent = min(known.allowance + (now - known.spent) * self._per_second, self._burst), now
        if wait is None:
            wait = max(1 - known.allowance, 0) / self._per_second
        if not wait:
            known.allowance = max(known.allowance - 1, 0)
        return wait

    async def _find(self, hash: str) -> _Known | None:
        known, now = self._known.get(hash), time.monotonic()
        if known and now - known.asked < _FRESH_SECONDS:
            return known
        try:
            key = await self._backend.promptly("keys", keys.find, self._backend.database, hash)
        except (StoreError, TimeoutError):
            if not known or now - known.confirmed > _OUTAGE_SECONDS:
                raise
            known.asked = time.monotonic()
            return known
        if not key:
            self._known.pop(hash, None)
            return None
        known = self._known.setdefault(hash, _Known(key, now, now, self._burst, now))
        known.confirmed = known.asked = now
        return known
