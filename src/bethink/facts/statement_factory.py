"""Turns the claims that are read from a message into statements, ready to be stored."""

from dataclasses import dataclass

from bethink.extract.slots import SLOTS, USER
from bethink.records.claims import Claim, Said
from bethink.records.lifetimes import Lifetimes
from bethink.records.messages import NOTE, Source
from bethink.records.statements import BY_WORDS, LAYER_OF, PROFILE, Kind, Statement
from bethink.records.times import earliest


@dataclass(frozen=True)
class StatementFactory:
    """Makes the statements that are learned at `now`. `guarded` holds the slots that an authority must confirm."""

    lifetimes: Lifetimes
    guarded: frozenset[str]
    now: int

    def statement(
        self,
        message: Source,
        part: int,
        claim: Claim,
        origin: str,
        *,
        kind: Kind = "fact",
        source: str | None = None,
        also: int | None = None,
        pinned: bool = False,
    ) -> Statement:
        """Return `claim` as a statement of `message`.

        `origin` names what read it. `source` is whose word it is, by default the message's role. `also` is the seq of
        a second message that it depends on.
        """
        if source is None:
            source = "user" if message.role == "user" else "assistant"
        needs_check = kind == "fact" and claim.slot in self.guarded and source in ("user", "assistant")
        return Statement(
            seq=message.seq,
            part=part,
            kind=kind,
            subject=_named_subject(claim.subject, message) if kind in ("fact", "news") else claim.subject,
            slot=claim.slot,
            value=claim.value.replace("\0", ""),
            quote=claim.quote.replace("\0", ""),
            confidence=claim.confidence,
            negated=claim.negated,
            change=claim.change,
            day=claim.on.toordinal() if claim.on else None,
            source=source,
            origin=origin,
            also=also,
            state="unchecked" if needs_check else None,
            pinned=pinned,
            learned=self.now,
            expires=self._expiry(message, kind),
            weight=None,
            at=message.at,
            message_key=message.key,
            session=message.session,
            namespace=message.namespace,
            speaker=message.name,
        )

    def _expiry(self, message: Source, kind: Kind) -> int | None:
        if message.role == NOTE or kind not in LAYER_OF:
            return message.expires
        return earliest(message.expires, self.lifetimes.expiry(LAYER_OF[kind], message.namespace, self.now))


class Draft:
    """The statements found so far in one message. None of them is kept if reading it fails.

    `said` has the speaker's own words in the message.
    """

    def __init__(self, message: Source, said: Said, factory: StatementFactory) -> None:
        self.message = message
        self.said = said
        self.now = factory.now
        self.statements: list[Statement] = []
        self._factory = factory

    def add(self, claim: Claim, *, kind: Kind = "fact", depends_on: Source | Statement | None = None) -> None:
        """Add what the rules read. A statement that depends on an earlier message expires no later than that one."""
        self._append(self._factory.statement(self.message, len(self.statements), claim, "rules", kind=kind), depends_on)

    def add_read(self, claim: Claim, *, kind: Kind = "fact") -> None:
        """Add what was read from this message alone, by rule or by the tagger."""
        origin = BY_WORDS if claim.slot in SLOTS else "rules"
        self.statements.append(self._factory.statement(self.message, len(self.statements), claim, origin, kind=kind))

    def add_noted(
        self, claim: Claim, *, kind: Kind = "fact", pinned: bool = False, depends_on: Statement | None = None
    ) -> None:
        """Add what a note states, with the source that the note gives."""
        part, source = len(self.statements), self.message.body["source"]
        statement = self._factory.statement(self.message, part, claim, "note", kind=kind, source=source, pinned=pinned)
        self._append(statement, depends_on)

    def add_sentence(self, claim: Claim, weight: float) -> None:
        """Add a sentence of the profile."""
        statement = self._factory.statement(self.message, len(self.statements), claim, PROFILE)
        self.statements.append(statement._replace(weight=weight))

    def add_forgetting(self, claim: Claim, *, about: Source | None = None) -> None:
        """Add a statement that hides this message, or the earlier one that it is `about`."""
        part, also = len(self.statements), about.seq if about else None
        self.statements.append(
            self._factory.statement(self.message, part, claim, "rules", kind="forgetting", also=also)
        )

    def _append(self, statement: Statement, depends_on: Source | Statement | None) -> None:
        if depends_on:
            statement = statement._replace(also=depends_on.seq, expires=earliest(statement.expires, depends_on.expires))
        self.statements.append(statement)


def _named_subject(subject: str, message: Source) -> str:
    """Put a named speaker in place of "user", so that "user.sister" becomes "Ann.sister"."""
    person, dot, relation = subject.partition(".")
    if person == USER and message.role == "user" and message.name:
        return f"{message.name}{dot}{relation}"
    return subject
