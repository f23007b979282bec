"""A message's own words, and the turns that came before it in its session."""

from collections.abc import Callable, Iterable, Iterator

from bethink.records.claims import Said
from bethink.records.messages import Source
from bethink.records.statements import PROFILE, Statement
from bethink.records.times import DAY, from_micros, zone_named
from bethink.text.content import own_words

LONGEST_ANSWER = 80
"""The most characters in a turn that is read as a bare answer to the assistant's question."""
_MOST_EARLIER_MESSAGES = 400

FindBefore = Callable[[Source], Source | None]
"""Returns the stored message that precedes one in its session."""


def words_of(message: Source) -> str:
    """Return the speaker's own words in a message."""
    return own_words(message.body, message.spans)


def said_in(message: Source) -> Said:
    """Return a message as extractors see it."""
    at = from_micros(message.at, zone_named(message.zone))
    return Said(message.seq, message.role, message.name, words_of(message), at)


class TurnHistory:
    """Finds the turns before the message being read, without a query where the pass has just read them."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str], Source] = {}
        self._find_stored: FindBefore = lambda _: None

    def start_batch(self, find_stored: FindBefore) -> None:
        """Set how stored messages are found, since each batch is read on its own connection."""
        self._find_stored = find_stored

    def record(self, message: Source) -> None:
        """Note that `message` has been read."""
        if message.role in ("user", "assistant"):
            self._latest[message.namespace, message.session] = message

    def before(self, message: Source) -> Source | None:
        """Return the turn just before `message`, whoever spoke it."""
        latest = self._latest.get((message.namespace, message.session))
        return latest if latest and latest.seq < message.seq else self._find_stored(message)

    def previous_own_turn(self, message: Source) -> Source | None:
        """Return the previous user turn, if it is the same speaker's and at most one reply lies between."""
        turn = self.before(message)
        if turn and turn.role != "user":
            turn = self._find_stored(turn)
        return turn if turn and _is_same_speaker(turn, message) else None

    def earlier_own_turns(self, message: Source) -> Iterator[Source]:
        """Yield the speaker's turns in the same session, latest first, as far back as a day."""
        turn = self.before(message)
        for _ in range(_MOST_EARLIER_MESSAGES):
            if not turn or turn.at < message.at - DAY:
                return
            if _is_same_speaker(turn, message):
                yield turn
            turn = self._find_stored(turn)

    def just_stated(self, message: Source, statements: Iterable[Statement]) -> list[Statement]:
        """Return the facts among `statements` that were read from the speaker's previous turn."""
        turn = self.previous_own_turn(message)
        if not turn:
            return []
        return [said for said in statements if said.seq == turn.seq and said.kind == "fact" and said.origin != PROFILE]


def _is_same_speaker(turn: Source, message: Source) -> bool:
    return turn.role == "user" and turn.name == message.name
