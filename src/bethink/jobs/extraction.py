"""The jobs that hand a stretch of conversation to the LLM, or to an application's own extractor."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from bethink.errors import ModelError, ModelUnavailableError, StoreError
from bethink.extract.grounding.guard import DOUBTED, Supported, checked
from bethink.extract.llm.extractor import LLMExtractor
from bethink.extract.llm.replies import Reading
from bethink.extract.protocol import Extractor
from bethink.extract.values import mentions, name_key, value_of
from bethink.facts.turns import said_in
from bethink.facts.writer import FactChange, FactWriter
from bethink.records.claims import Claim, Gist, Said
from bethink.records.messages import Source
from bethink.records.times import earliest, passed
from bethink.store import messages, summaries, users
from bethink.store.audit import Event
from bethink.store.erasure import ERASED
from bethink.store.jobs import Queue, Task
from bethink.store.summaries import StoredSummary, Thread
from bethink.store.users import UserState
from bethink.summaries.summariser import without_muted
from bethink.text.terms import stream

_LONGEST_MESSAGE, _MOST_KNOWN, _MOST_CLAIMS = 8000, 30, 100
_Known = list[tuple[str, str, str]]


class _Window(NamedTuple):
    """One namespace's part of a job."""

    sources: list[Source]
    """With the earlier messages of the run of turns that is to be summarised, if one ends here."""
    block: StoredSummary | None
    thread: Thread
    known: _Known

    @property
    def said(self) -> list[Said]:
        return [said._replace(text=said.text[:_LONGEST_MESSAGE]) for said in map(said_in, self.sources) if said.text]


class ExtractionHandler:
    """Runs the jobs of one extractor, and saves the claims that the messages support."""

    def __init__(
        self, fact_writer: FactWriter, extractor: Extractor, name: str, verifying: Queue, attempts: int
    ) -> None:
        self._fact_writer, self._extractor, self._verifying = fact_writer, extractor, verifying
        self._origin = "model" if isinstance(extractor, LLMExtractor) else name
        self.queue = Queue(fact_writer.database, f"extract:{name}", attempts)

    def catch_up(self) -> None:
        """Do nothing, since the learner queues these jobs."""

    def run(self, tasks: Sequence[Task]) -> Mapping[Task, Exception]:
        """Run extraction jobs, and return the error of each that failed. An outage is raised."""
        failures: dict[Task, Exception] = {}
        for task in sorted(tasks, key=lambda task: task[:2]):
            epoch = self._epoch(task.user)
            try:
                for window in self._fact_writer.change(task.user, functools.partial(self._windows, task)) or ():
                    self._fact_writer.change(task.user, functools.partial(self._save, task, window, self._ask(window)))
                self._fact_writer.database.write(functools.partial(self.queue.finish, tasks=[task]))
            except (ModelUnavailableError, StoreError):
                raise
            except Exception as error:
                # It may quote a message that was erased during the call.
                failures[task] = error if self._epoch(task.user) == epoch else ModelError(ERASED)
        return failures

    def _epoch(self, user: int) -> int | None:
        with self._fact_writer.database.connection() as connection:
            return head.epoch if (head := users.numbered(connection, user)) else None

    def _windows(self, task: Task, entry: FactChange) -> list[_Window]:
        """Namespaces are read apart, so that what one holds is never filed under another."""
        connection, windows = entry.connection, []
        new = _usable(entry, messages.sources(connection, task.user, task.first or 0, task.seq + 1))
        for namespace in dict.fromkeys(message.namespace for message in new):
            own = [message for message in new if message.namespace == namespace]
            thread = Thread(task.user, namespace, own[-1].session)
            block = summaries.latest(connection, thread, 0, task.seq + 1)
            if block and not own[0].seq <= block.last <= task.seq:
                block = None
            if block:
                own = _usable(entry, messages.said(connection, *thread, range(block.first, own[0].seq), 100)) + own
            if own[0].role == "assistant":  # a reply cannot be judged without what it answers
                own = _usable(entry, messages.said(connection, *thread, range(own[0].seq), 1, latest=True)) + own
            fact_state = entry.statement_log.fact_state(namespace, entry.statement_factory.now)
            plain = name_key(" ".join(said_in(message).text[:_LONGEST_MESSAGE] for message in own))
            active = [belief.support[0] for beliefs in fact_state.active.values() for belief in beliefs]
            active.sort(key=lambda said: (name_key(said.subject) in plain, said.at), reverse=True)
            known = [(fact_state.subject(s), s.slot, s.value) for s in active if s.source in ("user", "assistant")]
            windows.append(_Window(own, block, thread, known[:_MOST_KNOWN]))
        return [window for window in windows if window.said]

    def _ask(self, window: _Window) -> Reading:
        if isinstance(self._extractor, LLMExtractor):
            span = range(window.block.first, window.block.last + 1) if window.block else None
            return self._extractor.read(window.said, known=window.known, summarise=span)
        return Reading(list(self._extractor.extract(window.said)), None)

    def _save(self, task: Task, window: _Window, reading: Reading, entry: FactChange) -> None:
        first, last = window.sources[0].seq, window.sources[-1].seq
        stored = {m.seq: m for m in _usable(entry, messages.sources(entry.connection, task.user, first, last + 1))}
        whole = all(stored.get(message.seq) == message for message in window.sources)
        # The model may have read a message that has been erased since. Only what the others bear out is kept.
        said = [message for message in window.said if message.seq in stored]
        for claim in reading.claims[:_MOST_CLAIMS]:
            if isinstance(verdict := checked(claim, said), Supported):
                self._keep(entry, verdict, stored)
            elif whole and not _restates(claim, window.known):
                about = (first, last, None, _detail(claim, said))
                entry.events.append(Event(window.thread.under, "rejected", self._origin, verdict.reason, *about))
        if whole and reading.gist and (block := window.block):
            inside = [
                m for m in said if block.first <= m.seq <= block.last and stored[m.seq].session == window.thread.of
            ]
            text = " ".join([reading.gist.problem, reading.gist.solution, *reading.gist.entities])
            if not _borrows(text, inside, [message for message in said if message not in inside], window.known):
                entry.also.append(functools.partial(_replace_gist, window.thread, block, reading.gist))

    def _keep(self, entry: FactChange, verdict: Supported, stored: Mapping[int, Source]) -> None:
        made = entry.statement_factory.statement(
            stored[verdict.said.seq], 0, verdict.claim, self._origin, also=verdict.also
        )
        if verdict.also is not None:
            made = made._replace(expires=earliest(made.expires, stored[verdict.also].expires))
        topic = value_of(made.slot, made.value).topic
        for said in entry.statement_log.statements.values():
            if (said.seq, said.kind) != (made.seq, "fact") or value_of(made.slot, said.value).topic != topic:
                continue
            agrees = (name_key(said.subject), said.negated) == (name_key(made.subject), made.negated)
            is_known = said.slot == made.slot and agrees and said.confidence >= made.confidence
            # Reading a value again must not undo what somebody decided about it.
            if is_known or said.state is not None:
                return
            if said.slot == made.slot and not agrees and said.confidence > DOUBTED:
                made = made._replace(confidence=min(made.confidence, DOUBTED))
        entry.add(made)
        if made.state == "unchecked":
            entry.also.append(lambda connection, head: self._verifying.put(connection, head.id, [made.seq]))


def _usable(entry: FactChange, sources: list[Source]) -> list[Source]:
    now = entry.statement_factory.now
    spoken = [m for m in sources if m.role in ("user", "assistant") and not m.gone and not passed(m.expires, now)]
    return without_muted(spoken, entry.statement_log.fact_state("", now).muted)


def _restates(claim: object, known: _Known) -> bool:
    return isinstance(claim, Claim) and (claim.subject, claim.slot, claim.value) in known


def _borrows(text: str, inside: Iterable[Said], outside: Iterable[Said], known: _Known) -> bool:
    """Say whether text draws on more than the messages that it is filed under, which erasure could not follow."""

    def phrases(plain: str) -> set[tuple[int, ...]]:
        codes = stream(plain)
        return {run for run in zip(codes, codes[1:], codes[2:], strict=False) if all(run)}

    plain = name_key(text)
    own, other = (name_key("\n".join(message.text for message in some)) for some in (inside, outside))
    foreign = any(mentions(plain, value) and not mentions(own, value) for _, _, value in known)
    return foreign or bool(phrases(plain) & phrases(other) - phrases(own))


def _detail(claim: object, said: Sequence[Said]) -> str | None:
    """Only what the messages hold is logged, since erasing them could not reach anything else."""
    if not (isinstance(claim, Claim) and isinstance(claim.value, str) and isinstance(claim.slot, str)):
        return None
    if not any(claim.value in message.text for message in said):
        return None
    return f"{claim.slot:.40}: {claim.value:.200}".encode(errors="replace").decode().replace("\0", "")


def _replace_gist(thread: Thread, block: StoredSummary, gist: Gist, connection: Connection, _: UserState) -> None:
    """The levels above are blanked, so that they roll up again."""
    if summaries.latest(connection, thread, 0, block.first + 1) == block and block.gist not in (None, summaries.EMPTY):
        summaries.blank(connection, thread.user, [block.last])
        summaries.remove(connection, thread, 0, block.first)
        summaries.put(connection, thread, block._replace(gist=gist._replace(keywords=block.gist.keywords)))
        users.revise(connection, thread.user)
