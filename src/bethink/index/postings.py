"""The inverted index: sorted segments that are built from the term stream, and merged as they pile up."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bethink.index.arrays import DTYPES, Array, Columns, PagedTerms, PageKind, ranges
from bethink.text.terms import WORD, pair_codes

_SEGMENT_ROWS = 16_384
_MERGE_RATIO = 8
K1, B = 1.2, 0.6


class Matches(NamedTuple):
    """One entry for each passage that holds each term."""

    term: Array
    row: Array
    counts: Array
    frequency: Array
    """For each term, how many passages hold it."""


class PostingSegment(NamedTuple):
    """The postings of a run of passages, sorted by term."""

    first: int
    size: int
    terms: Array
    offsets: Array
    rows: Array
    counts: Array

    def spans(self, codes: Array) -> tuple[Array, Array]:
        """Return where each term's postings start, and where they end."""
        return self.offsets[self.terms.searchsorted(codes)], self.offsets[self.terms.searchsorted(codes, "right")]


class Postings:
    """One user's inverted index, from terms to the passages that hold them."""

    def __init__(self) -> None:
        self.paged: PagedTerms | None = None
        """Has the first passages' terms, for a very large user. The stream and the segments have the rest."""
        self.stream = Columns(code=np.uint32)
        self.segments: list[PostingSegment] = []
        self.rows = Columns(offset=np.int64, length=np.uint16, novelty=np.int32)
        """Novelty is how many of a passage's terms had never been used before it."""

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        arrays = [array for segment in self.segments for array in segment[2:]]
        return self.stream.nbytes + self.rows.nbytes + sum(array.nbytes for array in arrays)

    @property
    def mean_length(self) -> float:
        """The mean number of terms in a passage, and at least 1."""
        return max(self._end / max(len(self.rows), 1), 1.0)

    @property
    def _end(self) -> int:
        return int(self.rows.offset[-1]) + int(self.rows.length[-1]) if len(self.rows) else 0

    def extend(self, codes: Array, lengths: Array) -> None:
        """Index new passages, given their terms in one array and the length of each."""
        first = len(self.rows)
        offsets = self._end + np.cumsum(lengths, dtype=np.int64) - lengths
        self.rows.extend(len(lengths), offset=offsets, length=lengths)
        self.stream.extend(len(codes), code=codes)
        end = len(self.rows)
        while self.segments and self.segments[-1].size <= _MERGE_RATIO * (end - first):
            if end - self.segments[-1].first > _SEGMENT_ROWS:
                break
            first = self.segments.pop().first
        spans = [(start, min(start + _SEGMENT_ROWS, end)) for start in range(first, end, _SEGMENT_ROWS)]
        with ThreadPoolExecutor(2) as threads:
            for segment in (threads.map if len(spans) > 1 else map)(self._build, spans):
                first_uses = segment.rows[segment.offsets[self._unseen(segment.terms)]]
                self.rows.novelty[segment.first :][: segment.size] = np.bincount(first_uses, minlength=segment.size)
                self.segments.append(segment)

    def words_of(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """Return the words and character pairs of some passages, each with the weights of those holding it."""
        lengths = self.rows.length[rows]
        codes = self._codes(ranges(self.rows.offset[rows], lengths))
        character = (codes != 0) & (codes < WORD)
        codes[:-1] = np.where(character[:-1] & character[1:], pair_codes(codes[:-1], codes[1:]), codes[:-1])
        words, which = np.unique(codes, return_inverse=True)
        held = np.zeros((len(rows), len(words)), np.float32)
        held[np.repeat(np.arange(len(rows)), lengths), which] = np.repeat(weights, lengths)
        return words[words >= WORD], held.sum(axis=0)[words >= WORD]

    def frequencies(self, codes: Array) -> Array:
        """Return how many passages hold each term."""
        total = self.paged.frequencies(codes) if self.paged else np.zeros(len(codes), np.int64)
        for segment in self.segments:
            starts, ends = segment.spans(codes)
            total += ends - starts
        return total

    def lookup(self, codes: Array) -> Matches:
        """Return every passage that holds each term, with how often it does."""
        terms, rows, counts = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)], [np.zeros(0, np.uint8)]
        frequency = np.zeros(len(codes), np.int64)
        if self.paged:
            frequency, rows[0], counts[0] = self.paged.lookup(codes)
            terms[0] = np.repeat(np.arange(len(codes)), frequency)
        for segment in self.segments:
            starts, ends = segment.spans(codes)
            frequency += ends - starts
            if spans := [
                slice(*span) for span in zip(starts.tolist(), ends.tolist(), strict=True) if span[0] < span[1]
            ]:
                terms.append(np.repeat(np.arange(len(codes)), ends - starts))
                rows.append(np.concatenate([segment.rows[span] for span in spans], dtype=np.intp) + segment.first)
                counts += [segment.counts[span] for span in spans]
        return Matches(np.concatenate(terms), np.concatenate(rows), np.concatenate(counts, dtype=np.float32), frequency)

    def idf(self, frequency: Array) -> Array:
        """Return BM25's inverse document frequency for each count of passages."""
        rarity: Array = np.log1p((len(self.rows) - frequency + 0.5) / (frequency + 0.5)).astype(np.float32)
        return rarity

    def bm25(self, matches: Matches, weights: Array) -> Array:
        """Score every passage. `weights` already hold each term's idf."""
        lengths = self.rows.length[matches.row] / np.float32(self.mean_length)
        gains = weights[matches.term] * saturated(matches.counts, lengths)
        return np.bincount(matches.row, gains, len(self.rows)).astype(np.float32)

    def merged(self) -> dict[PageKind, Array]:
        """Return all segments as one inverted index, for `PagedTerms` to read."""
        codes, which = np.unique(np.concatenate([s.terms for s in self.segments]), return_inverse=True)
        sizes = [np.diff(segment.offsets) for segment in self.segments]
        terms = np.zeros(len(codes), DTYPES[PageKind.TERMS])
        terms["code"], terms["frequency"] = codes, np.bincount(which, np.concatenate(sizes))
        terms["start"] = filled = np.cumsum(terms["frequency"], dtype=np.int64) - terms["frequency"]
        postings = np.zeros(terms["frequency"].sum(), DTYPES[PageKind.POSTINGS])
        for segment, size in zip(self.segments, sizes, strict=True):
            own, which = which[: len(size)], which[len(size) :]
            places = ranges(filled[own], size)
            postings["row"][places], postings["count"][places] = segment.rows + np.int64(segment.first), segment.counts
            filled[own] += size
        return {
            PageKind.TERMS: terms,
            PageKind.POSTINGS: postings,
            PageKind.STREAM: self.stream.code.astype(DTYPES[PageKind.STREAM]),
        }

    def _codes(self, positions: Array) -> Array:
        held = positions - (self._end - len(self.stream))
        codes = np.zeros(len(positions), np.uint32)
        codes[held >= 0] = self.stream.code[held[held >= 0]]
        if self.paged:
            codes[held < 0] = self.paged.stream(positions[held < 0])
        return codes

    def _build(self, span: tuple[int, int]) -> PostingSegment:
        first, end = span
        lengths = self.rows.length[first:end]
        start = self.rows.offset[first] - (self._end - len(self.stream))
        codes = self.stream.code[start : start + lengths.sum(dtype=np.int64)]
        rows = np.repeat(np.arange(end - first, dtype=np.uint32), lengths)
        # Each passage's stream ends in a break, so no pair spans two passages.
        used = codes != 0
        paired = used[:-1] & used[1:]
        keys = np.empty((int(used.sum() + paired.sum()), 2), "<u4")
        keys[:, 0] = np.concatenate([rows[used], rows[:-1][paired]])
        keys[:, 1] = np.concatenate([codes[used], pair_codes(codes[:-1], codes[1:])[paired]])
        flat = keys.view("<u8").ravel()
        flat.sort()
        distinct = _run_starts(flat)
        counts = np.diff(distinct, append=len(flat)).clip(max=255).astype(np.uint8)
        keys = flat[distinct].view("<u4").reshape(-1, 2)
        offsets = _run_starts(keys[:, 1])
        terms = keys[offsets, 1]
        offsets = np.append(offsets, len(keys)).astype(np.int32)
        return PostingSegment(first, end - first, terms, offsets, keys[:, 0].astype(np.uint16), counts)

    def _unseen(self, terms: Array) -> Array:
        unseen = np.arange(len(terms))
        for segment in self.segments:
            if len(segment.terms):
                left = terms[unseen]
                unseen = unseen[segment.terms.take(segment.terms.searchsorted(left), mode="clip") != left]
        return unseen[self.paged.frequencies(terms[unseen]) == 0] if self.paged else unseen


def saturated(counts: Array, lengths: Array) -> Array:
    """BM25's gain for each count, in a text whose length is given as a multiple of the usual."""
    gains: Array = counts / (counts + (K1 * (1 - B) + K1 * B * lengths.astype(np.float32, copy=False)))
    return gains


def _run_starts(values: Array) -> Array:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return np.flatnonzero(starts)
