"""The parts behind one Memory, which all of its scopes share."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from bethink.admin.backup import BackupService
from bethink.admin.default_embedder import default_embedder
from bethink.admin.doctor import Doctor
from bethink.admin.reindex import Reindexer
from bethink.admin.stats import StatsService
from bethink.context.service import ContextService
from bethink.conversations.service import ConversationService
from bethink.errors import InputError
from bethink.extract.llm.extractor import LLMExtractor, reply_tokens
from bethink.extract.llm.prompt import Guidance
from bethink.extract.profile import KeywordProfile, ProfileReader
from bethink.extract.protocol import Extractor
from bethink.extract.rules.extractor import RuleExtractor
from bethink.facts.cache import FactCache
from bethink.facts.service import FactService
from bethink.facts.writer import FactWriter
from bethink.index.cache import Indexes
from bethink.index.paging import Pager
from bethink.index.snapshot import SnapshotSharing
from bethink.ingest.notes import NoteService
from bethink.ingest.service import MessageService
from bethink.ingest.writer import Writer
from bethink.jobs.background import Background
from bethink.jobs.embedding import Embedding
from bethink.jobs.extraction import ExtractionHandler
from bethink.jobs.learning import Learner
from bethink.jobs.paging import PagingHandler
from bethink.jobs.profile import ProfileLearner
from bethink.jobs.rereading import Rereader
from bethink.jobs.verification import VerificationHandler, checked_authorities, guard_slots
from bethink.jobs.worker import Handler
from bethink.knowledge.documents import DocumentService
from bethink.knowledge.entries import EntryWriter
from bethink.knowledge.files import FileService
from bethink.knowledge.recaller import KnowledgeRecaller
from bethink.knowledge.search import BaseSearcher
from bethink.knowledge.service import KnowledgeService
from bethink.knowledge.sharing import SharingService
from bethink.models.classifiers import classifiers_for
from bethink.models.classifiers.tagger import STATE_TAGGERS
from bethink.models.counters import counter_from
from bethink.models.embedders import AUTO_EMBEDDER, LocalEmbedder, embedder_from
from bethink.models.llms import llm_from
from bethink.models.rerankers import reranker_from
from bethink.quality.service import QualityService
from bethink.quality.tracer import Tracer
from bethink.recall.search import SearchParts
from bethink.recall.service import RecallService
from bethink.recall.usage import Usage
from bethink.recall.view import ViewReader
from bethink.records.lifetimes import checked_layer, micros_in
from bethink.records.times import moment, to_micros
from bethink.retention.archive import ArchiveService
from bethink.retention.erase import Eraser
from bethink.retention.expire import Expirer
from bethink.retention.service import RetentionService
from bethink.retention.vacuum import Scrubber
from bethink.settings import Settings
from bethink.store import hnsw
from bethink.store.database import Database
from bethink.store.jobs import Queue
from bethink.store.redis import Shared
from bethink.store.redis_link import Link
from bethink.summaries.service import SummaryService
from bethink.text.masking import Masker
from bethink.transfer.target import ImportTarget

if TYPE_CHECKING:
    from bethink.transfer.export import Exporter

Clock = Callable[[], datetime]
_PLAINLY_LASTING = 0.85
# Of `index_bytes`. The rest is for the gaps that the allocator leaves as users come and go.
_INDEX_SHARE, _FACT_SHARE = 0.6, 0.1


class Choices(NamedTuple):
    """What the caller asked for, not yet checked."""

    llm: object
    embedder: object
    reranker: object
    tokenizer: object
    extractors: object
    authorities: object


class Services:
    """Builds the parts of one Memory, passes each what it needs, and closes them. It has no logic of its own."""

    def __init__(self, store: object, choices: Choices, clock: Clock | None, settings: Settings) -> None:
        if clock is not None and not callable(clock):
            raise InputError("clock must be a function that returns a datetime")
        self.settings = settings
        self._clock = clock or (lambda: datetime.now(UTC))
        self._closed = False

        # All arguments are checked before the store is opened, so that a mistake leaves no file behind.
        self.mask = Masker(settings.mask, settings.mask_patterns)
        is_named = choices.embedder != AUTO_EMBEDDER
        self.embedder = embedder_from(choices.embedder, settings.cache_dir) if is_named else None
        self.counter = counter_from(choices.tokenizer, settings.attachment_tokens)
        self.llm = llm_from(choices.llm, reply_tokens(settings.llm_window))
        ttls = {checked_layer(layer): micros_in(ttl) for layer, ttl in settings.ttl.items()}
        reranker = reranker_from(choices.reranker, settings.cache_dir)
        extractors = self._extractors(choices.extractors)
        authorities = None if choices.authorities is None else checked_authorities(choices.authorities)
        link = Link(settings.redis.get_secret_value()) if settings.redis else None

        # Storage and indexes
        self.database = database = Database(store)
        if not is_named:
            self.embedder = LocalEmbedder(default_embedder(database), cache_dir=settings.cache_dir)
        self.redis = Shared(database, link, settings) if link else None
        attempts = settings.job_attempts
        classifiers = classifiers_for(self.embedder, settings.cache_dir)
        # With an embedder, the embedding job reads the profile better, so words alone decide only the plainest cases.
        least = max(settings.confidence, _PLAINLY_LASTING if self.embedder else 0)
        keyword_profile = KeywordProfile(ProfileReader(classifiers.sentences), least)
        tagger = STATE_TAGGERS.get(self.embedder.name) if isinstance(self.embedder, LocalEmbedder) else None
        rules = RuleExtractor(settings.entity_patterns, provisional=tagger is not None)
        fact_bytes = int(settings.index_bytes * _FACT_SHARE)
        self.fact_cache = FactCache(database, rules, keyword_profile, settings, ttls, fact_bytes)
        self.fact_writer = FactWriter(database, self.fact_cache, self.micros)
        self._verify_queue = verify_queue = Queue(database, "verify", attempts)
        extractions = [
            ExtractionHandler(self.fact_writer, extractor, name, verify_queue, attempts)
            for name, extractor in extractors.items()
        ]
        self.learner = Learner(self.fact_writer, settings, verify_queue, [job.queue for job in extractions])
        rereader = Rereader(
            self.fact_writer,
            self.learner,
            rules,
            tagger,
            queue=Queue(database, "reread", attempts),
            verifying=verify_queue,
        )
        embeddings = []
        if self.embedder:
            profile = ProfileLearner(
                database, self.fact_writer, self.embedder, classifiers, keyword_profile, settings.confidence
            )
            embeddings.append(Embedding(database, self.embedder, profile, rereader, attempts))
        self.space = embeddings[0].space if embeddings else None
        self.writer = Writer(database, self.space, [embedding.queue for embedding in embeddings], ttls)
        self.vector_indexes = hnsw.indexes_for(database.dialect, settings)
        pager = Pager(database, self.space, self.vector_indexes, settings.large_passages)
        paging = PagingHandler(pager, attempts)
        sharing = SnapshotSharing(database, self.redis, self.space) if self.redis else None
        self.indexes = Indexes(pager, int(settings.index_bytes * _INDEX_SHARE), paging.ask, sharing)
        self._views = ViewReader(database, self.indexes, self.fact_cache, self.micros)
        parts = SearchParts(database, self.embedder, classifiers, self.space)
        self.recaller = KnowledgeRecaller(parts, reranker, settings, self._views, BaseSearcher(parts))
        self.usage = Usage(database, self.micros)
        self.tracer = Tracer(database, self.indexes, self.micros, settings.trace_days)

        # Facts
        if authorities is not None:
            guard_slots(database, authorities.keys())

        # Background work
        self._wire_retention(ttls)
        handlers: list[Handler] = [*extractions]
        if authorities:
            handlers.append(VerificationHandler(self.fact_writer, verify_queue, authorities))
        if rereader.queue.next_due() is not None:
            handlers.append(rereader)
        if pager.possible:
            handlers.append(paging)
        self.background = Background(
            database,
            settings,
            self.learner,
            space=self.space,
            embedding=embeddings,
            others=handlers,
            verify_queue=verify_queue,
            sweep=self.expirer.sweep,
            scrub=lambda patient: self.scrubber.run(patient=patient),
            before_flush=self._write_out,
        )

        self._wire_scope_services()
        self._wire_knowledge()
        self._wire_admin_services()
        self.background.notice()

    @property
    def exporter(self) -> "Exporter":
        """The writer of exports, whose schema is slow to import."""
        from bethink.transfer.export import Exporter

        return Exporter(self.database, self.fact_cache, self.learner, self.tracer, self.usage.save, self.micros)

    def micros(self) -> int:
        """Return the clock's time, in microseconds since 1970."""
        return to_micros(moment(self._clock(), UTC, "the clock's time"))

    def close(self) -> None:
        """Stop the background work, write what is held in memory, and close every connection."""
        if self._closed:
            return
        self._closed = True
        try:
            self.background.close(embedder_ready=not isinstance(self.embedder, LocalEmbedder) or self.embedder.loaded)
            self.usage.save()
            self.tracer.close()
        finally:
            if self.redis:
                self.redis.link.close()
            self.database.close()
            for vector_index in self.vector_indexes:
                vector_index.close()

    def _wire_retention(self, ttls: Mapping[str, int]) -> None:
        database, fact_cache, learner, tracer, now = (
            self.database,
            self.fact_cache,
            self.learner,
            self.tracer,
            self.micros,
        )
        self.scrubber = Scrubber(database, self.vector_indexes, self.redis)
        self._eraser = eraser = Eraser(database, fact_cache, learner, self.scrubber, tracer, self._evict, now)
        self.expirer = Expirer(
            database, fact_cache, learner, eraser, self.scrubber, tracer, now, ttls, self.settings.undo_days
        )
        self.retention = RetentionService(database, fact_cache, learner, eraser, self.expirer, tracer, now)

    def _wire_scope_services(self) -> None:
        database, settings, now = self.database, self.settings, self.micros
        catch_up, notice = self.learner.catch_up_user, self.background.notice
        views = self._views
        self.recall = RecallService(database, views, self.recaller, self.counter, self.mask, settings)
        self.context = ContextService(
            database, self.redis, views, self.recaller, self.usage, self.tracer, self.mask, settings
        )
        self.messages = MessageService(database, self.writer, self.mask, settings, now, notice)
        self.conversations = ConversationService(
            database, self.messages, self.tracer, self.counter, settings, self.micros
        )
        self.facts = FactService(database, self.fact_cache, self.fact_writer, now, catch_up, notice)
        self.notes = NoteService(database, self.writer, self.facts, self.mask, settings, now, catch_up, notice)
        self.summaries = SummaryService(database, self.fact_cache, now, catch_up)
        self.quality = QualityService(database, self.tracer, now)
        self.import_target = ImportTarget(
            database=database,
            writer=self.writer,
            learner=self.learner,
            verify_queue=self._verify_queue,
            mask=self.mask,
            max_message_bytes=settings.max_message_bytes,
            space=self.space,
            trace_lifetime=self.tracer.lifetime,
            micros=now,
            notice=notice,
        )

    def _wire_knowledge(self) -> None:
        database, entries, now, notice = self.database, EntryWriter(self.writer), self.micros, self.background.notice
        documents = DocumentService(database, entries, self.mask, self.settings.max_message_bytes, now, notice)
        sharing = SharingService(database, self.fact_cache, entries, self.learner.catch_up_user, now, notice)
        files = FileService(documents, sharing)
        self.knowledge = KnowledgeService(database, documents, sharing, files, self.recall, self._eraser)

    def _wire_admin_services(self) -> None:
        database, now, notice = self.database, self.micros, self.background.notice
        self.stats = StatsService(database, self.fact_cache, self.indexes, now)
        self.archive = ArchiveService(database, self.space, self.background, self.scrubber, now)
        self.backups = BackupService(database, self.usage, self.expirer, self.scrubber, notice)
        self.reindexer = Reindexer(database, self.embedder, self.space, self.writer.queues, self.scrubber, notice)
        self.doctor = Doctor(
            database=database,
            settings=self.settings,
            redis=self.redis,
            background=self.background,
            embedder=self.embedder,
            space=self.space,
            counter=self.counter,
            llm=self.llm,
            micros=now,
        )

    def _write_out(self, timeout: float | None) -> None:
        self.usage.save()
        if self.redis:
            self.redis.link.wait(timeout)

    def _evict(self, user: int) -> None:
        self.indexes.drop(user)
        self.fact_cache.drop(user)

    def _extractors(self, given: object) -> dict[str, Extractor]:
        """Return the extractors, each named for its class, by which its jobs find it again after a restart."""
        listed: list[Any] = list(given) if isinstance(given, Iterable) else [given]
        if not all(isinstance(one, Extractor) for one in listed):
            raise InputError("extractors must be a list of objects that have `extract(messages)`")
        named: dict[str, Extractor] = {}
        if self.llm:
            guidance = Guidance(self.settings.llm_slots, self.settings.llm_instructions)
            named["llm"] = LLMExtractor(self.llm, self.settings.llm_window, guidance)
        for one in listed:
            name = type(one).__name__
            named[name if name not in named else f"{name} {len(named)}"] = one
        return named
