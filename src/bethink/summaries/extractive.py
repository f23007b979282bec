"""Summaries with no model: the sentences and words that say what a few turns were about."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple

from bethink.records.cases import Case
from bethink.records.claims import Gist, Said
from bethink.summaries.keywords import distinct, keywords_of
from bethink.text.calendar_names import MONTH_NAME, WEEKDAY_NAME
from bethink.text.intents import Intent, intent_of
from bethink.text.patterns import aligned, compiled

_BYTES = 160
_ENTITIES = 5
_KEYWORDS = 6
_ROLLED_KEYWORDS = 10
_MESSAGES = 24
_READ = 500
_READ_OF_REPLY = 320
_BRIEF = 60
_SCORED_WORDS = 16

_SENTENCE = (
    r"(?>(?:[^.!?。！？；\n]++|\.(?=\w)|(?<=\b[A-Z])\.|(?:(?<=\b[DM]r)|(?<=\bMrs)|(?<=\bSt))\.)+)[.!?。！？]?[”’」\"]?"
)
_CLAUSE_END = r"[，：]|[,;:] | [-–—] |—+|$"
_EDGES = " \t\r*#>-•，,;:：、"
_REQUEST = (
    r"\b(?:(?:can|could|would) you|how (?:do|can|should|to)|help me|i(?:'m| am) (?:looking|trying|planning|thinking)"
    r"|i (?:need|want)|i'd like|please|recommend|suggest)|我想|我要|帮我|请|怎么|如何|推荐|给我"
)
_DECISION = (
    r"\b(?:(?:let's|i'll|we'll) (?:go with|take|use|book|do|keep|call)"
    r"|(?:i|we)(?:'ve| have)? (?:decided|chose|settled on))\b"
    r"|(?:^|[,那我们])(?:就[用选定叫按要]|决定)"
)
_ANSWER = r"\b(?:recommend|suggest|should|try|the answer|best)\b|推荐|建议|可以|不妨"
_PLEASANTRY = (
    r"\W*(?:(?:that|this|it)(?:'s| is| sounds| must)(?: \w+){0,2} (?:great|good|awesome|amazing|wonderful|cool"
    r"|fantastic)"
    r"|(?:i'm |i am |so )?(?:glad|sorry|happy to)|(?:i'd|i would) be (?:happy|glad)|thank|congrat|wow|hey\b|hi\b|hello"
    r"|here (?:are|is)"
    r"|here's|welcome|must be|now,? let's|great\b|good (?:luck|to)|what an? |as an ai|i'm not a|i hope|let me know"
    r"|feel free|you're welcome|i apolog"
    r"|不客气|不用谢|谢谢|祝|很高兴|(?:非常|很)?抱歉\W*$|希望|以下是|听起来)"
)
_ID = r"(?<![A-Za-z\d-])(?:[A-Za-z]{1,8}[-_]?\d{3,24}(?:-\w{1,8})?|\d{8,24})(?![A-Za-z\d])"
_NAME = (
    r"《([^《》\n]{1,24})》|[「“\"]([\u3400-\u9fff]{1,5}[号站店城]|[A-Z]\w*(?: [A-Z]\w*){0,3})[」”\"]"
    r"|(?:(?<=[a-z,] )|(?<=[\u3400-\u9fff]))([A-Z]"
    r"[A-Za-zà-ɏ]{1,19}(?: (?:of )?[A-Z][a-zà-ɏ]{1,19}){0,3})(?![A-Za-zà-ɏ\d-])"
    r"|(?<![大尖喊呼么不这才])叫[做作]?(?![我你他她什啥车外醒人了])([\u3400-\u9fff]{2,4}?)(?=[，。,！的吧\s]|$)"
)
_PLACE = r"\w{2,}(?:公司|集团|银行|酒店|宾馆|饭店|公园|乐园|大学|医院|剧场|广场|[术物书]馆|[市县镇村湾])"
_NOT_A_NAME = rf"{WEEKDAY_NAME}s?|{MONTH_NAME}|ok|dr|mrs?"


class _SummarySentence(NamedTuple):
    text: str
    plain: str
    turn: int
    keyword_score: float


def gist_of(messages: Sequence[Said], idf: Callable[[int], float], case: Case | None = None) -> Gist | None:
    """Return the gist of some turns, or None if they are small talk. `idf` weighs a term code."""
    spoken = [
        said._replace(text=said.text[: _READ if said.role == "user" or said.name else _READ_OF_REPLY])
        for said in messages[-_MESSAGES:]
        if said.role in ("user", "assistant")
    ]
    turns = list(_without_small_talk(spoken))
    if not turns:
        return None
    speakers = {aligned(said.name) for said in spoken if said.name}
    texts = [(said.text, 1.0 if said.role == "user" or said.name else 0.5) for said in turns]
    keywords = [
        keyword for keyword in keywords_of(texts, idf) if not any(name.startswith(keyword[0]) for name in speakers)
    ]
    weights = {word: weight / (keywords[0][2] or 1) for word, _, weight in keywords[:_SCORED_WORDS]}
    sentences = [sentence for turn, said in enumerate(turns) for sentence in _sentences(said.text, turn, weights)]
    if not sentences:
        return None
    topic = _topic(sentences, turns)
    problem = case.problem if case and any(case.problem in said.text for said in spoken) else topic.text
    solution = _remedy(case, spoken) if case else None
    if solution is None:
        asked = next((sentence for sentence in sentences if problem[:20] in sentence.text), topic)
        solution = _answer(sentences, turns, asked, weights)
    return Gist(
        _shortened(problem, weights),
        _shortened(solution, weights),
        _entities(turns, speakers, [written for word, written, _ in keywords if compiled(_PLACE).fullmatch(word)]),
        distinct((written for _, written, _ in keywords), _KEYWORDS),
    )


def rolled_up(gists: Sequence[Gist]) -> Gist:
    """Return one gist for consecutive ones. Its problem and solution are on the same subject."""
    shared = Counter(keyword for gist in gists for keyword in gist.keywords)

    def centrality(place: int) -> tuple[bool, float]:
        gist = gists[place]
        score = sum(shared[word] - 1 for word in gist.keywords)
        if gist.solution:
            score += 2
        if place == 0:
            score += 1
        return bool(gist.problem), score

    main = gists[max(range(len(gists)), key=centrality)] if gists else Gist("", "")
    # A later stretch on the same subject has the last word.
    continuations = (gist for gist in reversed(gists) if gist is main or _continues(main, gist))
    return Gist(
        main.problem,
        next(continuations, main).solution,
        _round_robin([gist.entities for gist in gists], _ENTITIES),
        _round_robin([gist.keywords for gist in gists], _ROLLED_KEYWORDS),
    )


def _continues(gist: Gist, later: Gist) -> bool:
    return bool(later.solution) and len(set(gist.keywords) & set(later.keywords)) >= 2


def _round_robin(lists: list[tuple[str, ...]], most: int) -> tuple[str, ...]:
    """Take a word from each list in turn. With more lists than room, neighbours share a turn."""
    lists = [words for words in lists if words]
    count = min(most, len(lists))
    queues = []
    for group in range(count):
        neighbours = lists[group * len(lists) // count : (group + 1) * len(lists) // count]
        words = Counter(word for rank in zip_longest(*neighbours) for word in rank if word)
        queues.append(iter(words if len(neighbours) == 1 else [word for word, _ in words.most_common()]))
    kept: dict[str, str] = {}
    while queues and len(kept) < most:
        queue = queues.pop(0)
        if word := next((word for word in queue if word.lower() not in kept), None):
            kept[word.lower()] = word
            queues.append(queue)
    return tuple(kept.values())


def _without_small_talk(messages: list[Said]) -> Iterator[Said]:
    """Leave out small talk, and an assistant's brief reply to it."""
    idle = False
    for said in messages:
        is_reply = said.role == "assistant" and not said.name
        is_idle = len(said.text) < 2 * _BRIEF and ((is_reply and idle) or _is_small_talk(said.text))
        if not is_idle and said.text.strip():
            yield said
        idle = is_idle and not is_reply


def _is_small_talk(text: str) -> bool:
    return len(text) < _BRIEF and Intent.SMALL_TALK in intent_of(aligned(text))


def _sentences(text: str, turn: int, weights: dict[str, float]) -> Iterator[_SummarySentence]:
    plain = aligned(text)
    for match in compiled(_SENTENCE).finditer(text):
        words = plain[match.start() : match.end()]
        is_cut_off = match.end() == len(text) and len(text) in (_READ, _READ_OF_REPLY) and match.start()
        if len(words.strip()) > 2 and not is_cut_off:
            yield _SummarySentence(match[0].strip(_EDGES), words, turn, _keyword_score(words, weights))


def _keyword_score(plain: str, weights: dict[str, float]) -> float:
    return float(sum([weight for word, weight in weights.items() if word in plain]) ** 0.5)


def _topic(sentences: list[_SummarySentence], turns: list[Said]) -> _SummarySentence:
    def score(sentence: _SummarySentence) -> float:
        request = 1.3 if compiled(_REQUEST).search(sentence.plain) else 1.0
        polite = 0.5 if compiled(_PLEASANTRY).match(sentence.plain) else 1.0
        return (sentence.keyword_score + 0.1) * request * polite / (1 + 0.06 * sentence.turn)

    own = [sentence for sentence in sentences if turns[sentence.turn].role == "user" or turns[sentence.turn].name]
    return max(own or sentences, key=score)


def _answer(
    sentences: list[_SummarySentence], turns: list[Said], topic: _SummarySentence, weights: dict[str, float]
) -> str:
    asker = turns[topic.turn]
    asked = {word: weight for word, weight in weights.items() if word in topic.plain}
    best, best_score = "", 0.0
    for sentence in sentences:
        said = turns[sentence.turn]
        if sentence.turn <= topic.turn or compiled(r"(?:[?:]|[吗呢]\W?)\W{0,3}$").search(sentence.plain[-6:]):
            continue
        if (said.role, said.name) == (asker.role, asker.name):
            score = 1.5 + sentence.keyword_score if compiled(_DECISION).search(sentence.plain) else 0.0
        elif compiled(_PLEASANTRY).match(sentence.plain):
            continue
        elif sentence.turn == topic.turn + 1:
            fullness = min(1.0, _size(sentence.text) / 40)
            score = fullness + sentence.keyword_score
            if compiled(_ANSWER).search(sentence.plain):
                score += 0.4
        else:
            score = _keyword_score(sentence.plain, asked) * 0.8
        if score > best_score:
            best, best_score = sentence.text, score
    return best


def _remedy(case: Case, messages: list[Said]) -> str | None:
    """The confirmed fix, or else the latest proposal. None leaves the choice to the sentences."""
    written = [step for step in case.steps if any(step.text.partition("; ")[0] in said.text for said in messages)]
    wanted = "verified" if case.status == "solved" else "proposed"
    if steps := [step.text for step in written if step.outcome == wanted]:
        return steps[-1]
    return "" if len(case.sources) > 1 else None


def _shortened(text: str, weights: dict[str, float]) -> str:
    """The text, or else its most telling run of clauses that is short enough."""
    if _size(text) <= _BYTES:
        return text
    marks = list(compiled(_CLAUSE_END).finditer(text))
    stretches = []
    for first, start in enumerate([0, *(mark.end() for mark in marks[:-1])]):
        fitting = takewhile(lambda stretch: _size(stretch) <= _BYTES, (text[start : m.start()] for m in marks[first:]))
        stretches.append([_cut(text[start : marks[first].start()]), *fitting][-1])
    return max(stretches, key=lambda stretch: _keyword_score(aligned(stretch), weights)).strip(_EDGES)


def _cut(text: str) -> str:
    head = text[:_BYTES]
    while (excess := _size(head) - _BYTES) > 0:
        head = head[: -1 - excess // 4]
    return head if head == text or " " not in head[-20:] else head.rpartition(" ")[0]


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def _entities(turns: list[Said], speakers: set[str], places: list[str]) -> tuple[str, ...]:
    """Ids come first. A name that an assistant drops only once is not what the turns are about."""
    counts = Counter(dict.fromkeys(places, 2))
    for said in turns:
        weight = 2 if said.role == "user" or said.name else 1
        if compiled(r"\d{3}").search(said.text):
            for found in compiled(_ID).findall(said.text):
                counts[found] += 3 * weight
        for groups in compiled(_NAME).findall(said.text):
            counts["".join(groups)] += weight
    names = (
        name
        for name, count in counts.most_common()
        if count > 1
        and not compiled(_NOT_A_NAME).fullmatch(name.lower())
        and not any(s.startswith(name.lower()) for s in speakers)
    )
    return distinct(names, _ENTITIES)
