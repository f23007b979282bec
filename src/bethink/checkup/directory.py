"""A tenant's users, with enough about each to choose whom to look at."""

from collections.abc import Iterator

from bethink.records.listings import ListedUser
from bethink.records.names import Owner, Place
from bethink.records.times import from_micros, zone_named
from bethink.services import Services
from bethink.store import browsing, schema
from bethink.store.spans import Found, Query, Span


def directory(services: Services, tenant: str, containing: str | None, in_review: bool, span: Span) -> list[ListedUser]:
    now, zone = services.micros(), zone_named("UTC")

    def fetch(query: Query) -> list[Found]:
        with services.database.connection() as connection:
            return list(connection.execute(query))

    def listed(rows: list[Found]) -> Iterator[ListedUser]:
        for number, name, stored, latest, doubted in rows:
            beliefs = services.books.knowledge(Place(Owner(tenant, name), "", zone), now).beliefs if doubted else ()
            waiting = sum(belief.status in ("pending", "disputed") for belief in beliefs)
            if waiting or not in_review:
                yield ListedUser(name, number, stored, None if latest is None else from_micros(latest), waiting)

    query = browsing.directory(tenant, containing, now)
    return span.sifted(fetch, query.where(browsing.DOUBTED) if in_review else query, schema.users.c.id, listed)
