"""Who is calling, and whose memory they may reach."""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote_to_bytes

from bethink import Scope
from bethink.errors import InputError, StoreError
from bethink.hosting import RIGHTS, Key, Role
from bethink.records.names import END_USERS, Actor, checked_actor, checked_name
from bethink.serve.backend import Backend
from bethink.serve.errors import ApiError
from bethink.serve.knowledge_rights import KnowledgeRights

_FRESH_SECONDS = 1.0
_OUTAGE_SECONDS = 3600.0
NAMESPACE_HEADER = "X-Bethink-Namespace"
TIMEZONE_HEADER = "X-Bethink-Timezone"
ACTOR_HEADER = "X-Bethink-Actor"
TENANT_HEADER = "X-Bethink-Tenant"
KNOWLEDGE_HEADER = "X-Bethink-Knowledge"


@dataclass(frozen=True)
class Caller:
    """The sender of a request: what its key allows, and its headers."""

    tenant: str
    user: str | None
    """Set if the caller acts as this end user, and not as the application."""
    right: Role
    store_wide: bool = False
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    through_model: bool = False
    """Set for a tool call, which a model makes for the end user whatever the key."""
    knowledge: KnowledgeRights = field(default_factory=KnowledgeRights)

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
        """Raise `ApiError` unless the key has `right`, and is store-wide if that is asked."""
        if RIGHTS.index(self.right) < RIGHTS.index(right):
            raise ApiError("forbidden", f"this needs the {right} right, and the key has {self.right}")
        if store_wide and not self.store_wide:
            raise ApiError("forbidden", "this concerns every tenant, so it needs a key made with --store-wide")

    def header(self, name: str) -> str | None:
        """Return a header's value or None. It is UTF-8, and may be percent-encoded for clients that send only ASCII."""
        value = self.headers.get(name.lower())
        if value is None:
            return None
        try:
            return unquote_to_bytes(value.encode("latin-1")).decode()
        except UnicodeError:
            raise InputError(f"{name} is not UTF-8") from None

    def agreed(self, header: str, field: str, given: str | None, normalize: Callable[[str], str] = str) -> str | None:
        """Return what the body or a header gives, and refuse a request in which the two differ."""
        sent = self.header(header)
        if sent is not None and given is not None and normalize(sent) != normalize(given):
            raise InputError(f"the {header} header and the request's `{field}` differ; send one, or the same in both")
        return sent if given is None else given

    def whose(self, backend: Backend, *named: object) -> str:
        """Return the key's user, or else the header's, or else the first of `named`."""
        header = backend.config.user_header
        given = [checked_name(name, "user") for name in (self.header(header), *named) if name is not None]
        if self.user and any(name != self.user for name in given):
            raise ApiError("forbidden", "this key is bound to one user, and cannot name another")
        if not (self.user or given):
            fields = "the request's `user` (for Messages, `metadata.user_id`)"
            advice = f"send the {header} header or {fields}, or use a key that is bound to a user"
            raise ApiError("user_required", f"say whose memory this is: {advice}")
        return self.user or given[0]

    def as_end_user(self, backend: Backend) -> "Caller":
        """Return the caller as if its key were bound to the user that it names."""
        return replace(self, user=self.whose(backend))

    def scope(
        self,
        backend: Backend,
        user: str,
        namespace: str | None = None,
        timezone: str | None = None,
        *,
        private: bool = False,
        knowledge: Sequence[str] | None = None,
    ) -> Scope:
        """Return a user's memory in the key's tenant, acting as this caller."""
        scope = backend.memory.user(
            user,
            tenant=self.tenant,
            namespace=self.namespace(namespace),
            timezone=self.agreed(TIMEZONE_HEADER, "timezone", timezone) or backend.config.timezone,
            private=private,
            knowledge=self.bases(knowledge),
        )
        return scope.acting_as(self.actor)

    def namespace(self, given: str | None) -> str | None:
        """Return the namespace that the body or the header gives."""
        return self.agreed(NAMESPACE_HEADER, "namespace", given, lambda path: path.strip("/"))

    def bases(self, given: Sequence[str] | None) -> tuple[str, ...]:
        """Return the knowledge bases that the body or the header names, or else the key's own."""
        sent = self.header(KNOWLEDGE_HEADER)
        if sent is None:
            return self.knowledge.to_read(given)
        named = [name.strip() for name in sent.split(",") if name.strip()]
        if given is not None and set(given) != set(named):
            raise InputError(f"the {KNOWLEDGE_HEADER} header and the request's `knowledge` differ; send one of them")
        return self.knowledge.to_read(named)


@dataclass
class _CachedKey:
    """A key that the store has confirmed, and its allowance in this process. Times are monotonic."""

    key: Key
    confirmed_at: float
    checked_at: float
    allowance: float
    refilled_at: float


class Keyring:
    """Checks keys and their rates. While the store is unreachable, only a key that it lately confirmed is taken."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._keys = backend.hosting.keys
        self._rate_limits = backend.hosting.rate_limits
        self._per_second = backend.config.requests_per_minute / 60
        self._burst = max(self._per_second * 10, 1)
        self._cache: dict[bytes, _CachedKey] = {}

    async def admit(self, secret: str) -> Key:
        """Return the key that has this secret. Raise `ApiError` if it is not valid, or is over its rate."""
        cached = await self._find(secret) if secret else None
        if not cached:
            advice = "send a valid key, as `Authorization: Bearer KEY` or `x-api-key`; `bethink keys create` makes one"
            raise ApiError("invalid_api_key", advice, {"WWW-Authenticate": "Bearer"})
        seconds = await self._spend(cached)
        if seconds:
            wait = {"Retry-After": str(math.ceil(seconds))}
            raise ApiError("rate_limited", f"a key may make {self._per_second * 60:.0f} requests a minute", wait)
        return cached.key

    async def _spend(self, cached: _CachedKey) -> float:
        """Return how long the key must wait. This process keeps its own count too, for when Redis is down."""
        wait = None
        if self._rate_limits.available:
            wait = await asyncio.to_thread(self._rate_limits.spend, cached.key.id, self._per_second, self._burst)
        now = time.monotonic()
        cached.allowance = min(cached.allowance + (now - cached.refilled_at) * self._per_second, self._burst)
        cached.refilled_at = now
        if wait is None:
            wait = max(1 - cached.allowance, 0) / self._per_second
        if not wait:
            cached.allowance = max(cached.allowance - 1, 0)
        return wait

    async def _find(self, secret: str) -> _CachedKey | None:
        digest = hashlib.sha256(secret.encode()).digest()
        cached, now = self._cache.get(digest), time.monotonic()
        if cached and now - cached.checked_at < _FRESH_SECONDS:
            return cached
        try:
            key = await self._backend.promptly("keys", self._keys.find, secret)
        except (StoreError, TimeoutError):
            if not cached or now - cached.confirmed_at > _OUTAGE_SECONDS:
                raise
            cached.checked_at = time.monotonic()
            return cached
        if not key:
            self._cache.pop(digest, None)
            return None
        new = _CachedKey(key, confirmed_at=now, checked_at=now, allowance=self._burst, refilled_at=now)
        cached = self._cache.setdefault(digest, new)
        cached.confirmed_at = cached.checked_at = now
        return cached
