"""What an end user may not do to their own memory: speak as a trusted source, or set one aside.

Taking away an operator's fact would let the user's rival claim stand, so they can do that only by erasing or
resetting everything, their claim included.
"""

from bethink.intake.writing import locate
from bethink.records.messages import NOTE
from bethink.serve import arguments
from bethink.serve.operation import Call
from bethink.serve.refusals import Refusal
from bethink.store import messages, users

_OWN = ("user", "assistant")


def as_themselves(call: Call, given: arguments.Sourced) -> None:
    if given.source not in (None, "user"):
        raise Refusal("forbidden", "a key that is bound to a user states facts with the source 'user'")
    given.source = "user"


def own_update(call: Call, given: arguments.Update) -> None:
    as_themselves(call, given)
    _own_settled_fact(call, given.id)


def own_pin(call: Call, given: arguments.Pin) -> None:
    given.by = "user"
    _own_settled_fact(call, given.id)


def own_record(call: Call, given: arguments.Record | arguments.Expire) -> None:
    if "id" not in given.model_fields_set:
        raise Refusal("forbidden", "a key that is bound to a user gives a TTL to one record at a time")
    place = call.scope._place
    with call.backend.database.connection() as connection:
        user = head.id if (head := users.head(connection, place.owner)) else 0
        seq = locate(connection, user, place, given.id, None)
        found = [] if seq is None else list(messages.fetch(connection, user, [seq], place.zone).values())
    sources = [message.body["source"] for message in found if message.role == NOTE]
    if not found and (fact := call.fact(given.id)):
        sources = [fact.source]
    if any(source not in _OWN for source in sources):
        raise Refusal("forbidden", "the application stated this, so only it can change it")


def whole_or_session(call: Call, given: arguments.Erase) -> None:
    """Notes are in no session, so with one named the other conditions cannot pick them out."""
    if given.model_fields_set & {"since", "until", "containing"} and "session" not in given.model_fields_set:
        raise Refusal("forbidden", "a key that is bound to a user erases everything, or within one session")


def _own_settled_fact(call: Call, id: str) -> None:
    if (fact := call.fact(id)) and (fact.status != "active" or fact.source not in _OWN):
        raise Refusal("forbidden", "a user may change only an active fact that they stated themselves")
