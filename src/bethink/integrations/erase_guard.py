"""A reply that is being written may repeat what is erased meanwhile, and must then not be recorded."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from bethink.records.messages import Body
from bethink.scope import Scope
from bethink.store import conversations, messages, tombstones, users


class EraseGuard(NamedTuple):
    """How a user stood before a prompt was built. It is plain numbers, so that a framework can checkpoint it."""

    user: int = 0
    """0 if there was nothing to erase yet."""
    epoch: int = 0
    began: int = 0

    @classmethod
    def start(cls, scope: Scope) -> "EraseGuard":
        began, head = scope._services.micros(), users.current(scope._services.database, scope._place.owner)
        return cls(head.id, head.epoch, began) if head else cls()

    def overtaken(self, scope: Scope) -> bool:
        """Whether anything of the user's has been erased since."""
        if not self.user or scope.private:
            return False
        with scope._services.database.connection() as connection:
            head = users.numbered(connection, self.user)
            changed = not head or head.epoch != self.epoch
            return changed and conversations.erased_since(connection, self.user, self.began)

    def disown(self, scope: Scope, session: str, dialogue: Sequence[Body]) -> None:
        """Treat what is not stored of the last turn as erased, because the client will send it again as history."""
        asked = max((at for at, body in enumerate(dialogue) if body["role"] == "user"), default=0)
        database, turn = scope._services.database, [message.digest for message in scope._parse(dialogue[asked:])]

        def write(connection: Connection) -> None:
            users.change(connection, self.user, marked=True)
            lines = messages.tail(connection, self.user, scope.namespace, session, len(turn))
            held, beside = {line.digest for line in lines}, zip(turn, [None, *turn], [*turn[1:], None], strict=False)
            made = (
                tombstones.marks_of(one, None, None, before, after) for one, before, after in beside if one not in held
            )
            tombstones.leave(database, connection, self.user, (mark for some in made for mark in some), None)

        database.write(write)
