"""Answers "why did it forget?" for one message and the prompt that `context` builds."""

import math
from dataclasses import replace

import numpy as np

from bethink.context.builder import PromptPlan
from bethink.facts.hidden import content_terms
from bethink.index.arrays import Array
from bethink.index.index import Index
from bethink.recall import packing
from bethink.recall.fact_signals import outdated
from bethink.recall.view import ScopeView
from bethink.recall.why import judge_ranked, judge_stored, rows_asked
from bethink.records.messages import Message
from bethink.records.results import Context, Verdict
from bethink.settings import Settings
from bethink.text.content import spoken
from bethink.text.quoting import quoted
from bethink.text.sentences import sentence_spans

_PIN = "To have it in every prompt, `remember` it with pin=True."
_MARGIN = 1.25


def absent_part(passages: list[str], words: str | None, context: Context) -> int | None:
    """Return the number of a message's passage that has some words, unless the prompt has their sentence or fact."""
    wanted = content_terms(words or "")
    sentences = [(part, text[start:end]) for part, text in enumerate(passages) for start, end in sentence_spans(text)]
    if not wanted or len(sentences) < 2:
        return None
    part, sentence = max(sentences, key=lambda found: len(wanted & content_terms(found[1])))
    is_stated = any(wanted <= content_terms(line.text) for line in context.report.stated)
    if is_stated or wanted.isdisjoint(content_terms(sentence)):
        return None
    prompt = "\n".join(map(spoken, context.messages))
    return None if sentence in prompt or quoted(sentence) in prompt else part


def judge_prompt(
    view: ScopeView, index: Index, seq: int, message: Message, plan: PromptPlan, settings: Settings, part: int | None
) -> Verdict:
    """Return the one reason for which a message is in a prompt or not. Call this under the index's lock.

    `part` is a passage that is asked about and that the prompt lacks, whatever else of the message it has.
    """
    outcome = plan.outcome
    has_vector = index.has_vectors(seq)
    if part is None and (verdict := _recalled(view, seq, message, plan)):
        return replace(verdict, has_vector=has_vector)
    if any(entry.seq == seq for turn in (*plan.recent, *plan.current) for entry in turn if entry.clipped):
        reason = "It is one of the recent turns, but was clipped to fit. Raise `recent_tokens`, or the window."
        return Verdict("cut", reason, has_vector=has_vector)
    if verdict := judge_stored(view, index, seq, message):
        return verdict
    if outcome.query and seq in outdated(index, view.fact_state, outcome.query):
        reason = "It states only a value that has been replaced. Ask about the past, or `revert` the fact, to see it."
        return Verdict("outdated", reason, has_vector=has_vector)
    if not plan.memory_tokens:
        cause = (
            "`recall_tokens` is 0. Raise it."
            if not settings.recall_tokens
            else "the window has no room left. Raise it."
        )
        return Verdict("cut", f"The prompt has no memory, because {cause}", has_vector=has_vector)
    verdict = judge_ranked(index, seq, outcome, part)
    if verdict.stage == "recalled":
        return verdict
    if verdict.hit is None or outcome.passages is None:
        return Verdict(verdict.stage, f"{verdict.explanation} {_PIN}", verdict.rank, None, has_vector)
    stage, reason = _left_out(rows_asked(index, seq, part), verdict.hit.score, plan, settings)
    explanation = f"It ranked {verdict.rank}, with a score of {verdict.hit.score:.3f}. {reason}"
    return Verdict("cut" if stage == "cut" else "outranked", explanation, verdict.rank, verdict.hit, has_vector)


def _recalled(view: ScopeView, seq: int, message: Message, plan: PromptPlan) -> Verdict | None:
    """Return the verdict for a message of which the prompt has something."""
    if place := _place_in_front(view, seq, plan):
        return Verdict("recalled", place)
    for rank, hit in enumerate(plan.outcome.recalled.hits, 1):
        if hit.id.split(".")[:2] == message.id.split("."):
            share = "It" if hit.text.split() == spoken(message.body).split() else "A part of it"
            return Verdict("recalled", f"{share} is in the prompt: {hit.why}.", rank, hit)
    return None


def _place_in_front(view: ScopeView, seq: int, plan: PromptPlan) -> str | None:
    """Say where a message stands, if that is anywhere but among the recalled lines."""
    for entry in (entry for turn in (*plan.recent, *plan.current) for entry in turn if entry.seq == seq):
        if entry.clipped:
            return "A part of it is in the prompt, as a recent turn that was clipped to fit."
        return "It is in the prompt verbatim, as one of the session's recent turns."
    fact_ids = {view.fact_state.id_of(version) for version in view.fact_state.by_message.get(seq, ())}
    sections = (
        (plan.instructions, "It is in every prompt, as a standing instruction."),
        (plan.facts, "What it states is in every prompt, as a weighty, core or pinned fact."),
        (plan.related, "What it states is in the prompt, as a fact that the request bears on."),
    )
    for items, place in sections:
        if any(item.id in fact_ids or (item.sentence and item.sentence.seq == seq) for item in items):
            return place
    return None


def _left_out(rows: Array, score: float, plan: PromptPlan, settings: Settings) -> tuple[str, str]:
    """Return the stage and the reason for a passage that was ranked, with the setting that would let it in."""
    outcome = plan.outcome
    assert outcome.passages
    ranking = outcome.passages.ranking
    if outcome.recalled.relatedness < settings.relatedness:
        found = f"{outcome.recalled.relatedness:.2f}"
        return "outranked", f"The request's relatedness, {found}, is under the setting `relatedness`. Set that to 0."
    if score < settings.threshold:
        return "outranked", "That is under the setting `threshold`. Set that to 0."
    order = packing.by_value(ranking.pool, ranking.odds, outcome.eligible)
    position = next((at for at, candidate in enumerate(order) if ranking.pool.rows[candidate] in rows), None)
    if position is None:
        return "outranked", f"It matches neither the request's words nor its meaning. {_PIN}"
    ahead = order[: position + 1]
    _, size = packing.fill(ranking.pool, ahead, np.inf, ranking.pool.index.rows.tokens[ranking.pool.rows], by_time=True)
    needed = math.ceil(size * _MARGIN)
    others = plan.spent_beside_passages
    if needed + others <= plan.memory_tokens:
        reason = f"The request shows little need of the past, so passages got {outcome.passage_tokens} tokens."
        return "outranked", f"{reason} Set `min_recall_tokens` to {needed} to let it in."
    if plan.memory_tokens < settings.recall_tokens - others:
        return "cut", f"The window left memory only {plan.memory_tokens} tokens. Give it {needed + others} more."
    both = f"`recall_tokens` to {needed + others} and `min_recall_tokens` to {needed}"
    return "cut", f"Better passages filled the budget. Set {both}, in a window that has room."
