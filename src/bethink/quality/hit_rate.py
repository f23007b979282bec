"""Finds the reply that a trace was for, and judges whether the prompt held what the reply mentions."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from bethink.index.arrays import Array
from bethink.index.index import FIRST_INSTRUCTION, USER, Index
from bethink.records.filters import RecallFilters
from bethink.records.messages import Body
from bethink.records.traces import TurnKey
from bethink.store import messages, traces
from bethink.store.prepared import Rows
from bethink.store.traces import Waiting, packed, unpacked
from bethink.text import terms
from bethink.text.content import searchable, spoken
from bethink.text.spans import divide

_MOST_SENTENCES, _LONGEST_REPLY = 200, 20_000
# Up to this many sentences are a direct answer. Beyond, a model mostly says what it knows anyway.
_DIRECT = 3
# A term is common once it is in this many passages, and in this share of them.
_COMMON, _COMMON_SHARE = 8, 0.03
# Sizes are in characters of Chinese, and a word counts as two.
_WORD, _SHORT, _PHRASE, _LONG = 2, 4, 6, 10
_STOCK_REPLY = 12
"""The most terms of a message that may be a stock reply."""

_SENTENCES = re.compile(r"[^\n。！？；]+?(?:[.!?;](?=\s)|[\n。！？；]|$)")
_NAMES = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_POINTING_BACK = re.compile(
    r"\b(?:you(?:'ve| have| had)?|we|i) (?:\w+ly |once |also )?"
    r"(?:said|told(?: me)?|mentioned|described|discussed|talked about|agreed|decided|chose|suggested|recommended)\b"
    r"|\b(?:i (?:do )?(?:remember|recall)|last time|(?:earlier|previous|last) (?:conversation|chat|session))\b"
    r"|(?:提到|提起|说|讲|聊|讨论|推荐|建议|告诉)过|[你您](?:之前|以前|曾经?|先前)(?:提到|说)?|[你您](?:提到|告诉我)|我记得|上次|上回"
)
_ADDRESSING = re.compile(r"\byou(?:rs?)?\b|[你您]")
_SIGNS = re.compile(rf"{_ADDRESSING.pattern}|{_POINTING_BACK.pattern}|\d{{3}}")
_COURTESIES = re.compile(
    r"\b(?:ok(?:ay)?|sure|yes|yeah|thanks?|welcome|sorry|please|hello|hi|noted|got|understood|great|good|nice|glad"
    r"|happy|help|hope|sounds?|right|know|think|need|want|like|really|well|anything|else|course|problem)\b"
    r"|好的|谢谢|感谢|客气|抱歉|对不起|明白|收到|知道|记住|记下|没问题|当然|可以|希望|帮助|需要|什么|问题|一下|如果|不错"
)
_PARTICLES = frozenset(map(ord, "的了是在我你您他她它们和与也都就还这那有个把被给对从着过吗呢吧啊呀哦很"))


class Mention(NamedTuple):
    """One earlier message that a reply refers to."""

    seq: int
    found: bool
    """Whether the prompt's memory held what was mentioned."""


class Prompt(NamedTuple):
    """What a prompt held, as far as the hit rate needs to know."""

    shown: Collection[int]
    """The messages that stood whole in it, the question among them."""
    given: Array
    """The terms of the rest of what the caller sent."""
    offered: Array
    """The terms of its facts, summaries and recalled passages."""


def terms_in(texts: Iterable[str]) -> Array:
    """Return the words and the pairs of characters of some texts."""
    text = "\n".join(texts)
    codes = np.array(terms.indexed(text, terms.folded(text)), np.uint32)
    character = (codes != 0) & (codes < terms.WORD)
    pairs = terms.pair_codes(codes[:-1], codes[1:])[character[:-1] & character[1:]]
    return np.unique(np.concatenate([codes[codes >= terms.WORD], pairs])).astype("<u4")


def mentions(index: Index, past: Array, reply: str, prompt: Prompt) -> list[Mention]:
    """Return the earlier messages that a reply refers to. Call it under the index's lock.

    `past` says for each message whether it could have been recalled.
    """
    texts = _SENTENCES.findall(reply[:_LONGEST_REPLY])[:_MOST_SENTENCES]
    direct = len(texts) if len(texts) <= _DIRECT else 1
    telling = [(text, at < direct) for at, text in enumerate(texts) if at < direct or _SIGNS.search(text.lower())]
    if not (sentences := [sentence for pair in telling if (sentence := _ReplySentence(*pair)).places]):
        return []
    codes = np.array(sorted({code for sentence in sentences for code in sentence.places}), np.uint32)
    known = set(codes[np.isin(codes, prompt.given)].tolist())
    offered = set(codes[np.isin(codes, prompt.offered)].tolist())
    # Counted first, so that the long lists of common terms are never read.
    rare = index.postings.frequencies(codes) <= max(_COMMON, _COMMON_SHARE * len(index.rows)) + 1
    known.update(codes[~rare].tolist())
    matches = index.postings.lookup(codes := codes[rare])
    held, seqs = codes[matches.term], index.rows.seq[matches.row]
    known.update(held[np.isin(seqs, list(prompt.shown))].tolist())
    earlier = past[seqs] & (index.messages.role[seqs] < FIRST_INSTRUCTION)
    if sum(one.size for one in sentences) <= _LONG and not any(one.points_back for one in sentences):
        # An assistant that repeats a short answer of its own has a habit, and is not recalling anything.
        earlier &= (index.messages.role[seqs] == USER) | (index.messages.length[seqs] > _STOCK_REPLY)
    holders = defaultdict(list)
    for code, row in zip(held[earlier].tolist(), matches.row[earlier].tolist(), strict=True):
        holders[code].append(row)
    found = (
        sentence.mention(index, holders, known, offered, len(sentences) == 1 and len(texts) <= _DIRECT)
        for sentence in sentences
    )
    return [mention for mention in found if mention]


class _ReplySentence:
    def __init__(self, text: str, direct: bool) -> None:
        plain, self._direct = terms.folded(text).replace("’", "'"), direct
        self.points_back, self._addresses = bool(_POINTING_BACK.search(plain)), bool(_ADDRESSING.search(plain))
        self._stream = terms.written_codes(_COURTESIES.sub(",", _POINTING_BACK.sub(",", plain)))
        self.places: defaultdict[int, set[int]] = defaultdict(set)
        """Where in the stream each term stands."""
        for code, places in self._terms():
            self.places[code].update(places)
        self._names = {code for name in _NAMES.findall(text) for code in terms.word_codes(name.lower())}
        self._ids = {terms.word_codes(word)[-1] for word in terms.words(plain) if _is_id(word)}

    @property
    def size(self) -> int:
        """How much it says, without its courtesies."""
        return self._size(self._covered(self.places))

    def mention(
        self, index: Index, holders: dict[int, list[int]], known: set[int], offered: set[int], alone: bool
    ) -> Mention | None:
        """`known` terms say nothing about recall: they are common, or the turns at hand have them."""
        old = self._covered(known)
        sharing = defaultdict(set)
        for code in self.places.keys() - known:
            for row in holders.get(code, ()):
                sharing[row].add(code)
        new = self._size(self._covered(self.places) - old)
        sizes = {row: self._size(self._covered(shared) - old) for row, shared in sharing.items()}
        for row in sorted(sizes, key=lambda row: (-sizes[row], row)):
            seq, shared = int(index.rows.seq[row]), sharing[row]
            theirs = index.messages.role[seq] == USER
            ids = shared & self._ids if theirs or self._direct or self.points_back else set()
            keys = ids | (shared & self._names if theirs and (self._direct or self.points_back) else set())
            if ids or self._suffices(sizes[row], new, bool(keys), theirs, alone):
                there = self._size(self._covered(shared & offered) - old)
                return Mention(seq, keys <= offered if keys else 2 * there >= sizes[row])
        return None

    def _suffices(self, shared: int, new: int, named: bool, theirs: bool, alone: bool) -> bool:
        """An assistant repeats its own words by chance far more often than the user's."""
        if named:
            least, share = _WORD, 1 / 4
        elif self.points_back:
            least, share = (_WORD, 1 / 3) if self._direct else (_SHORT, 1 / 2)
        elif not self._direct:
            least, share = (_PHRASE, 3 / 4) if theirs and self._addresses else (_LONG, math.inf)
        elif alone and new <= _SHORT:
            least, share = _WORD, 1 / 2 if theirs and self._addresses else 1
        elif theirs:
            least, share = _SHORT if self._addresses or alone else _PHRASE, 1 / 2
        else:
            least, share = _PHRASE if alone else _LONG, 3 / 4
        return shared >= max(least, share * new)

    def _terms(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        stream = self._stream
        yield from ((code, (at,)) for at, code in enumerate(stream) if code >= terms.WORD)
        codes = np.array(stream, np.uint32)
        pairs = terms.pair_codes(codes[:-1], codes[1:]).tolist()
        for at, halves in enumerate(pairwise(stream)):
            if all(0 < half < terms.WORD and half not in _PARTICLES for half in halves):
                yield pairs[at], (at, at + 1)

    def _covered(self, codes: Collection[int]) -> set[int]:
        return {at for code, places in self.places.items() if code in codes for at in places}

    def _size(self, places: set[int]) -> int:
        return sum(_WORD if self._stream[at] >= terms.WORD else 1 for at in places)


def _is_id(word: str) -> bool:
    digits = sum(map(str.isdigit, word))
    return bool(terms.word_codes(word)) and digits >= (3 if word[0].isalpha() else 6)


PATIENCE = 3600 * 10**6
"""For how long a reply is waited for."""
_FURTHEST = 2000

Link = tuple[int | None, int | None]
"""The seqs of a question and its reply."""


def links(connection: Connection, user: int, waiting: Sequence[Waiting], now: int) -> dict[TurnKey, Link]:
    """Link each trace whose reply is stored, or will not come any more."""
    threads = defaultdict(list)
    for trace in waiting:
        threads[trace.namespace, trace.session].append(trace)
    found = {}
    for thread, own in threads.items():
        said = traces.said_since(connection, user, *thread, min(trace.seen for trace in own))
        for trace in own:
            start = bisect_left(said, trace.seen, key=itemgetter(0))
            asked, reply, over = _link(trace, said[start : start + _FURTHEST])
            if over or now > trace.at + PATIENCE:
                found[TurnKey(trace.at, trace.number)] = asked, reply
    return found


def _link(trace: Waiting, said: Rows) -> tuple[int | None, int | None, bool]:
    """A stored question may be the same words asked once more, so a newer copy takes its place."""
    asked, anew = trace.asked, False
    for seq, role, digest in said:
        if digest == trace.digest and not anew:
            asked, anew = seq, True
        elif asked is not None and role in ("assistant", "user"):
            return asked, seq if role == "assistant" else None, True
    return asked, None, False


def replies(connection: Connection, user: int, found: dict[TurnKey, Link]) -> dict[int, Body]:
    """Return the bodies of the replies that some traces are linked to, by seq."""
    seqs = sorted({reply for _, reply in found.values() if reply is not None})
    return {seq: body for body, _, seq in messages.bodies(connection, user, seqs)}


def judged(index: Index, trace: Waiting, link: Link, reply: Body | None) -> dict[str, Any]:
    """Return what is to be set on the trace."""
    asked, seq = link
    if reply is None or asked is None:
        return {"asked": asked, "reply": None, "mentions": None, "hits": None, "missed": None}
    prompt = Prompt([asked, *unpacked(trace.shown).tolist()], unpacked(trace.given), unpacked(trace.offered))
    answer = searchable(reply, divide(spoken(reply), "assistant").spans)
    with index.lock:
        past = index.allowed(trace.namespace, RecallFilters())
        past[min(trace.seen, asked) :] = False
        found = mentions(index, past, answer, prompt) if past.any() else []
    missed = sorted({mention.seq for mention in found if not mention.found})
    hits = sum(mention.found for mention in found)
    return {"asked": asked, "reply": seq, "mentions": len(found), "hits": hits, "missed": packed(missed) or None}
