"""Reads what a message says of people with the learned tagger. In doubt, it says nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from bethink.extract.kin import ACQUAINTANCES, label_for, relation_of
from bethink.extract.rules.message import HIDDEN, visible
from bethink.extract.rules.plain import leads_in, states_plainly
from bethink.extract.rules.voice import own_voice_ends
from bethink.extract.sentences import sentences_to_read
from bethink.extract.slots import PROPER_NOUNS, USER, slot_of, speaks_of
from bethink.models.classifiers.tagger import WORD_TAGGER, Mark, Tagged, Tagger, is_english_or_chinese
from bethink.models.encoder import TokenStates
from bethink.records.claims import HEDGED, LIKELY, SOUND, SURE, Claim
from bethink.text.dates.days import day_named
from bethink.text.patterns import HAN, aligned, compiled

_LEAST_POSSIBLE, _LEAST_PLAIN, _LEAST_LIKELY, _LEAST_SURE = 0.3, 0.4, 0.7, 0.9
_LEAST_NEWS, _LEAST_TOPIC, _LEAST_SCENE, _LEAST_SECONDING = 0.02, 0.1, 0.8, 0.8
_LEAST_NEARLY_SURE, _LEAST_CERTAIN, _CONFIRMED = 0.85, 0.975, math.inf
_WINDOW_SENTENCES, _WINDOW_BYTES = 4, 360
_SHORT_BYTES = 90
_FIRST_PERSON = r"\b(?:i|im|ive|me|my|we|us)\b|[我咱俺]|本人"
_OFTEN_MISTAKEN = ("city", "address", "employer", "school", "birthday", "plan", "likes", "dislikes")
_LONGEST_VALUE, _MOST_BARE_WORDS = 80, 8
_CLAUSE = rf"(?:(?!(?<=[{HAN}]) (?=[{HAN}]))[^,;.!?。]|[.,](?=\d)|\.(?=\w))+"
_HEDGE = (
    r"(?i)\bi (?:think|guess|suspect|believe)(?: that)? (?=i\b|im\b|my\b)|(?<=\bi )(?:might|may|probably) (?=be |have )"
    r"|(?<=我)(?:好像|可能|似乎|大概)(?=[对有得是])"
)
_SURNAME_FIRST = r"^(\w+)[ ,，]+(?=\1\w)"
"""As in 我姓张 张伟, where the whole name follows."""
_LAPSING = ("city", "address", "employer", "occupation", "school", "plan")
_PET_SLOTS = ("age", "birthday", "allergy", "condition", "medication", "diet", "likes", "dislikes")
# Words that end something without naming it end these values. In other slots with many values they are only news.
_IMPLIED_ENDINGS = (
    ("family", r"divorc|离婚", "spouse", ("",)),
    ("family", r"bro?ken? up|split|分手", "partner", ("",)),
    ("diet", r"meat|steak|[肉荤]", "diet", ("vegan", "vegetarian", "吃素", "纯素")),
    ("medication", r"\bmy\b|药", "medication", ("",)),
)


class Encoded(NamedTuple):
    """An embedder's token states for some sentences, and the tagger that was fitted to them."""

    tagger: Tagger
    states: Mapping[str, TokenStates]


class Reading(NamedTuple):
    claims: list[Claim]
    news: list[Claim]
    """The sentences that may change a value of the speaker's, each with the slot and how likely that is."""
    scenes: list[Claim]
    """The sentences that begin or leave a role-play, with "playing" or "real" as their slot."""
    possible: list[tuple[str, str]]
    """Each slot and value that the tagger gives some chance, however small."""


class _Sentence(NamedTuple):
    text: str
    shown: str
    """Folded, and with what is quoted or is not in the speaker's own voice hidden."""


def read(text: str, today: date, encoded: Encoded | None = None, *, note: bool = False) -> Reading:
    """Read a speaker's own words, by their token states if all are at hand. All of a `note` is meant to be kept."""
    spans = sentences_to_read(text)
    plain = visible(text) if spans else ""
    own = plain[: own_voice_ends(plain, as_author=True)].ljust(len(plain), HIDDEN)
    reading = Reading([], [], [], [])
    is_long = not note and len(text.encode(errors="replace")) > _SHORT_BYTES
    for window in _windows([_Sentence(text[start:end], own[start:end]) for start, end in spans]):
        texts = [sentence.text for sentence in window]
        if encoded and all(one in encoded.states for one in texts):
            tagged = encoded.tagger.tag(texts, [encoded.states[one] for one in texts])
        elif _is_beyond_words(" ".join(texts)):
            continue
        else:
            tagged = WORD_TAGGER.tag(texts)
        doubted = [claim for sentence in window for claim in _hedged_claims(sentence, today)]
        credible = _convincing(window, tagged) if is_long else tagged
        stated = _Marks(window, credible, today).claims()
        reading.claims.extend(claim for claim in stated if not any(claim.value == other.value for other in doubted))
        reading.claims.extend(doubted)
        reading.news.extend(_news(window, tagged))
        possible = (mark for mark in credible.marks if mark.probability >= _LEAST_POSSIBLE)
        reading.possible.extend((mark.slot, texts[mark.sentence][mark.start : mark.end]) for mark in possible)
        turns = (mood for moods in tagged.moods for mood in ("playing", "real") if moods[mood] > _LEAST_SCENE)
        reading.scenes.extend(Claim(USER, mood, "", "") for mood in turns)
    return reading


def _is_beyond_words(text: str) -> bool:
    """By words alone, the tagger finds junk in a long list of keywords or in a language that it hardly knows."""
    return text.count(" ") >= _MOST_BARE_WORDS and not is_english_or_chinese(text)


def _windows(sentences: Sequence[_Sentence]) -> Iterator[list[_Sentence]]:
    """Yield runs of sentences about as long as the tagger's examples."""
    window: list[_Sentence] = []
    for sentence in sentences:
        size = sum(len(one.text.encode(errors="replace")) for one in (*window, sentence))
        if window and (len(window) == _WINDOW_SENTENCES or size > _WINDOW_BYTES):
            yield window
            window = []
        window.append(sentence)
    if window:
        yield window


def _convincing(window: Sequence[_Sentence], tagged: Tagged) -> Tagged:
    """Keep the marks that hold up in a long message, of which far less is about the speaker than of a short one.

    Such a mark is sure, and in a sentence that has the speaker and its slot's words, or else is plainly led in.
    """
    is_other_language = not is_english_or_chinese(" ".join(sentence.text for sentence in window))
    kept = []
    for mark in tagged.marks:
        shown = window[mark.sentence].shown
        is_on_topic = mark.slot not in _OFTEN_MISTAKEN or mark.change != "plain" or speaks_of(mark.slot, shown)
        is_personal = is_other_language or (is_on_topic and compiled(_FIRST_PERSON).search(shown))
        if mark.slot in ("relative", "person") or (is_personal and mark.probability >= _LEAST_SURE):
            kept.append(mark)
        elif mark.probability >= _LEAST_PLAIN and leads_in(mark.slot, shown[: mark.start]):
            kept.append(mark._replace(probability=max(mark.probability, _LEAST_LIKELY)))
    return tagged._replace(marks=kept)


def _hedged_claims(sentence: _Sentence, today: date) -> list[Claim]:
    """Read "I think I have gout" as the plain statement, with a confidence that leaves it for review."""
    hedge = compiled(_HEDGE).search(sentence.shown)
    if not hedge:
        return []
    bare = compiled(_HEDGE).sub("", sentence.text)
    claims = _Marks([_Sentence(bare, visible(bare))], WORD_TAGGER.tag([bare]), today).claims()
    after = sentence.text[hedge.end() :]
    return [replace(claim, quote=sentence.text, confidence=HEDGED) for claim in claims if claim.value in after]


def _is_own_proper_noun(mark: Mark) -> bool:
    return mark.slot in PROPER_NOUNS and not mark.owner and mark.change in ("plain", "new")


def _news(window: Sequence[_Sentence], tagged: Tagged) -> Iterator[Claim]:
    """Yield each sentence's likeliest changes. One with no chance only records what the sentence may be about."""
    for number, sentence in enumerate(window):
        if not sentence.shown.strip(HIDDEN):
            continue
        chances = {slot: chance for slot, chance in tagged.news[number].items() if chance >= _LEAST_NEWS}
        for mark in tagged.marks:
            is_unsure = mark.probability >= _LEAST_TOPIC and (
                mark.probability < _LEAST_SURE or _is_own_proper_noun(mark)
            )
            if mark.sentence == number and is_unsure and not mark.owner and mark.slot in tagged.news[number]:
                # Another value for a slot that holds one is news too, however it is worded.
                chance = mark.probability / 2 if slot_of(mark.slot).single else 0
                chances[mark.slot] = max(chances.get(mark.slot, 0), chance)
        for slot in sorted(chances, key=chances.__getitem__, reverse=True)[:2]:
            yield Claim(USER, slot, "", sentence.text, round(chances[slot], 3))


class _Marks:
    """Turns the marks in a window of sentences into claims."""

    def __init__(self, window: Sequence[_Sentence], tagged: Tagged, today: date) -> None:
        self._window, self._news, self._today = window, tagged.news, today
        confirmed = map(self._confirmed, tagged.marks)
        self._marks = [mark for mark in confirmed if mark.probability >= _LEAST_LIKELY and self._is_own(mark)]

    def claims(self) -> list[Claim]:
        return [claim for mark in self._marks for claim in self._claims_of(mark)]

    def _confirmed(self, mark: Mark) -> Mark:
        """Make a mark sure if its sentence is one of the plainest, or is surely news of the same change."""
        if mark.slot == "name" and self._words(mark) != self._window[mark.sentence].text[mark.start : mark.end]:
            return mark._replace(probability=_CONFIRMED)  # a surname and then the whole name is an exact shape
        is_proper_noun = _is_own_proper_noun(mark)
        if mark.owner or mark.probability < _LEAST_PLAIN or (mark.probability >= _LEAST_SURE and not is_proper_noun):
            return mark
        shown = self._window[mark.sentence].shown
        if states_plainly(mark.slot, shown[: mark.start], shown[mark.end :]):
            return mark._replace(probability=_CONFIRMED, change="plain" if mark.change == "plain" else "new")
        news = self._news[mark.sentence].get(mark.slot, 0) if mark.change != "plain" else 0
        if is_proper_noun:
            is_alone = mark.probability >= _LEAST_CERTAIN and len(compiled(_CLAUSE).findall(shown)) == 1
            least = _LEAST_NEARLY_SURE if news >= _LEAST_SURE else _LEAST_SURE
            is_confirmed = is_alone or (mark.probability >= least and news >= _LEAST_SECONDING)
        else:
            is_confirmed = mark.probability >= _LEAST_LIKELY and news >= _LEAST_SURE
        return mark._replace(probability=_CONFIRMED) if is_confirmed else mark

    def _claims_of(self, mark: Mark) -> Iterator[Claim]:
        is_sure, is_over = mark.probability >= _LEAST_SURE, mark.change in ("ended", "ends")
        if mark.slot in ("relative", "person") or (is_over and not is_sure):
            return
        quote = self._quote(mark)
        if mark.slot == "name" and not mark.owner and quote == self._words(mark) and self._has_more_than(quote):
            return  # a name in a clause of its own is more often the listener's
        day = day_named(aligned(quote), self._today)
        confidence = SURE if is_sure else LIKELY
        if is_sure and _is_own_proper_noun(mark) and mark.probability != _CONFIRMED:
            confidence = SOUND
        claim = Claim(USER, mark.slot, self._words(mark), quote, confidence, is_over, mark.change != "plain", day)
        if mark.slot == "name" and mark.owner:
            yield from self._naming(claim, mark.owner)
        elif (subject := self._subject(mark)) and not (mark.slot == "pet" and self._names_of(mark)):
            claim = replace(claim, subject=subject)
            yield from _endings(claim) if mark.change == "ends" else [claim]

    def _has_more_than(self, words: str) -> bool:
        return any(map(str.isalnum, "".join(sentence.text for sentence in self._window).replace(words, "", 1)))

    def _naming(self, claim: Claim, named: Mark) -> Iterator[Claim]:
        words = self._words(named)
        if named.slot == "relative":
            yield replace(claim, slot=relation_of(label_for(words)))
        elif named.slot == "pet":
            yield replace(claim, slot="pet", negated=named.change in ("ended", "ends"))
            yield replace(claim, subject=claim.value, slot="species", value=words)

    def _subject(self, mark: Mark) -> str | None:
        """Return whom a value is about, or None if that cannot be said."""
        owner = mark.owner
        if not owner:
            return USER
        if owner.slot == "pet" and mark.slot not in _PET_SLOTS:
            return None
        words, names = self._words(owner), self._names_of(owner)
        if owner.slot == "person" or len(names) == 1:
            return names[0] if names else words
        label = f"pet_{label_for(words)}" if owner.slot == "pet" else label_for(words)
        if names or (label in ACQUAINTANCES and slot_of(mark.slot).single):
            return None
        return f"{USER}.{label}"

    def _names_of(self, named: Mark) -> list[str]:
        theirs = (mark for mark in self._marks if mark.owner and mark.owner.place == named.place)
        return [self._words(mark) for mark in theirs if mark.slot == "name"]

    def _words(self, mark: Mark) -> str:
        words = self._window[mark.sentence].text[mark.start : mark.end]
        return compiled(_SURNAME_FIRST).sub("", words) if mark.slot == "name" else words

    def _is_own(self, mark: Mark) -> bool:
        """A value may be all that is between two quotation marks, but not a part of a quotation."""
        shown = self._window[mark.sentence].shown
        edges = shown[max(mark.start - 1, 0) : mark.start] + shown[mark.end : mark.end + 1]
        is_quoted = HIDDEN in shown[mark.start : mark.end] and (HIDDEN in edges or len(edges) < 2)
        return not is_quoted and mark.end - mark.start <= _LONGEST_VALUE and any(map(str.isalnum, self._words(mark)))

    def _quote(self, mark: Mark) -> str:
        """Return the clauses that hold a value and the words for its owner."""
        sentence = self._window[mark.sentence]
        parts = [one for one in (mark, mark.owner) if one and one.sentence == mark.sentence]
        start, end = min(part.start for part in parts), max(part.end for part in parts)
        for clause in compiled(_CLAUSE).finditer(sentence.shown):
            if clause.start() < end and clause.end() > start:
                start, end = min(start, clause.start()), max(end, clause.end())
        return sentence.text[start:end].strip()


def _endings(claim: Claim) -> Iterator[Claim]:
    """Yield the denials that words such as "got laid off" make. An empty value means the slot's only one."""
    if claim.slot in _LAPSING:
        yield replace(claim, value="")
    for marked, pattern, slot, values in _IMPLIED_ENDINGS:
        if claim.slot == marked and compiled(pattern).search(aligned(claim.value)):
            yield from (replace(claim, slot=slot, value=value) for value in values)
