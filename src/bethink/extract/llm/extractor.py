"""The extractor that asks a chat model for facts and summaries."""

import re
from collections.abc import Sequence

from bethink.errors import InputError, ModelError
from bethink.extract.grounding.excerpts import Excerpts
from bethink.extract.llm.prompt import ExtractionRequest, Guidance, Known
from bethink.extract.llm.replies import Reading, reading_of
from bethink.models.counters import Estimate
from bethink.models.llms import LLM
from bethink.models.overflow import OverflowRefusal
from bethink.records.claims import Claim, Gist, Said
from bethink.text.patterns import aligned
from bethink.text.terms import stream

SMALLEST_WINDOW = 768
_MOST_REFITS = 4
_TOKENS_A_FACT, _SUMMARY_TOKENS = 90, 150
_LONGEST_FIELD, _LONGEST_ENTITY, _MOST_ENTITIES = 300, 60, 10


def reply_tokens(window: int) -> int:
    """Return how many tokens of a model's window are kept for its reply."""
    return min(window // 4, 2000)


class LLMExtractor:
    """An `Extractor` whose claims are as the model gave them, and have yet to pass `guard.checked`."""

    def __init__(self, llm: LLM, window: int, guidance: Guidance | None = None) -> None:
        if window < SMALLEST_WINDOW:
            raise InputError(f"the LLM's window must be at least {SMALLEST_WINDOW} tokens")
        self._llm, self._guidance = llm, guidance or Guidance()
        size, most = Estimate(0).text("\n".join(self._guidance.lines)), window // 4
        if size > most:
            raise InputError(
                f"llm_slots and llm_instructions take {size} tokens, and may take {most}, a quarter of llm_window"
            )
        self.window = window
        """It shrinks if the server states a smaller one."""

    def extract(self, messages: Sequence[Said]) -> list[Claim]:
        """Return the claims that the model finds in `messages`."""
        return self.read(messages).claims

    def read(self, messages: Sequence[Said], *, known: Sequence[Known] = (), summarise: range | None = None) -> Reading:
        """Ask once for the facts, and for a summary of the messages whose seq is in `summarise`."""
        spoken = [said for said in messages if said.role in ("user", "assistant") and said.text.strip()]
        if not spoken:
            return Reading([], None)
        claims, gist = reading_of(self._ask(spoken, known, summarise))
        summarised = [said.text for said in spoken if said.seq in (summarise or ())]
        return Reading(claims, _grounded(gist, "\n".join(summarised)) if gist and summarised else None)

    def _ask(self, messages: Sequence[Said], known: Sequence[Known], summarise: range | None) -> str:
        room = self.window
        for _ in range(1 + _MOST_REFITS):
            reply = reply_tokens(self.window)
            room = min(room, self.window - reply)
            most = max(1, (reply - _SUMMARY_TOKENS * bool(summarise)) // _TOKENS_A_FACT)
            prompt = ExtractionRequest(messages, known, summarise, most, self._guidance).within(room)
            if prompt is None:
                break
            try:
                return self._llm(prompt)
            except OverflowRefusal as refusal:
                sent = Estimate(0).prompt(prompt, ())
                room = sent * 3 // 4
                if refusal.window:
                    self.window = min(self.window, max(refusal.window, SMALLEST_WINDOW))
                if refusal.window and refusal.prompt_tokens:
                    room = min(room, sent * (self.window - reply_tokens(self.window)) // refusal.prompt_tokens)
        raise ModelError("the prompt does not fit the model's window, even when cut down")


def _grounded(gist: Gist, text: str) -> Gist | None:
    """The gist within bounds, unless it strays from the text or goes round in circles."""
    plain = aligned(text)
    terms = set(stream(plain))
    problem, solution = (_bounded(field) for field in (gist.problem, gist.solution))
    if re.fullmatch(r"(?i)\W*(?:none|n/?a|null|unknown|无|暂无)?\W*", solution):
        solution = ""
    for field in filter(None, (aligned(problem), aligned(solution))):
        used = [code for code in stream(field) if code]
        distinct = set(used)
        if len(distinct & terms) < max(1, len(distinct) / 2) or len(distinct) < len(used) / 2:
            return None
        if any(number not in plain for number in re.findall(r"\d{3,}", field)):
            return None
    if len(set(stream(aligned(f"{problem} {solution}"))) & terms - {0}) < 2:
        return None
    excerpts = Excerpts(text)
    spans = (excerpts.first(name) for name in gist.entities[: 3 * _MOST_ENTITIES] if len(name) <= _LONGEST_ENTITY)
    names = (text[start:end] for start, end in filter(None, spans) if end - start <= _LONGEST_ENTITY)
    entities = dict.fromkeys(name for name in names if any(stream(aligned(name))))
    return Gist(problem, solution, tuple(entities)[:_MOST_ENTITIES])


def _bounded(field: str) -> str:
    line = " ".join(field.split())
    return line if len(line) <= _LONGEST_FIELD else line[: _LONGEST_FIELD - 1] + "…"
