"""Each measure, on conversations whose right values are known."""

import asyncio
import itertools
import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from talk import user

from bethink import AsyncMemory, InputError, NotFoundError
from bethink.records.quality import STAGES
from bethink.store import users
from bethink.text.tokens import count_tokens


def turn(scope, question, reply, session="now", **options):
    context = scope.context(question, session=session, **options)
    scope.add([user(question), {"role": "assistant", "content": reply}], session=session, transcript=False)
    return context


def tell(scope, *texts):
    for number, text in enumerate(texts):
        scope.add(user(text, id=f"old{number}"), session=f"old {number}")


# Too small for any memory, and so the prompt holds the question alone.
BLIND = {"window": 90, "reserve": 0}
MENTIONS = [
    ("The spare key is under the terracotta pot.", "Where is the spare key?", "It is under the terracotta pot."),
    ("My parcel has the number QX-20931.", "Any news of my parcel?", "QX-20931 left the depot at noon, by van."),
    ("We adopted a greyhound, Biscuit.", "A walk for the greyhound?", "I think Biscuit would enjoy the heath."),
    ("For the gala I hired a harpist.", "What about the gala?", "You mentioned a harpist."),
    ("备用钥匙放在红色花盆下面。", "备用钥匙在哪里？", "在红色花盆下面。"),
    ("我的快递单号是 SF9921873。", "我的快递到哪了？", "SF9921873 今天中午已经从仓库发出。"),
    ("年会我请了一位竖琴师。", "年会还缺什么？", "你之前提到竖琴师。还缺主持人。"),
    ("我养了一只猫，叫团子。", "我的猫叫什么？", "团子。"),
]


@pytest.mark.parametrize(("old", "question", "reply"), MENTIONS)
def test_a_mention_is_a_hit_only_if_the_prompt_had_it(opened, file, old, question, reply):
    memory = opened(file, settings={"relatedness": 0})
    for name, options, hits in (("seeing", {}, 1), ("blind", BLIND, 0)):
        tell(scope := memory.user(name), old, "The boiler was serviced in spring.", "锅炉春天刚检修过。")
        context = turn(scope, question, reply, **options)
        assert (old in str(context.messages)) == bool(hits)
        total = scope.quality().total
        assert (total.mentions, total.hits) == (1, hits)
        assert [m.message_id for t in scope.turns() for m in t.missed] == ["old0"] * (1 - hits)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Is a terracotta pot good for basil?", "A terracotta pot suits basil."),
        ("How do I cook rice?", "Rinse it, put it in a pot with water, and simmer it under a lid."),
        ("Thanks!", "You are welcome. Glad to help."),
        ("Where is the spare key?", "I don't know where the spare key is."),
        ("红色花盆适合种什么？", "红色花盆适合种绿萝。"),
        ("米饭怎么煮？", "把米淘干净，放在锅里，下面开小火焖二十分钟。"),
        ("谢谢！", "好的，不客气。"),
    ],
)
def test_an_echo_or_a_word_shared_by_chance_is_no_mention(plain, question, reply):
    tell(plain, MENTIONS[0][0], MENTIONS[4][0], "Glad to help, you are welcome.", "好的，不客气。")
    turn(plain, question, reply, **BLIND)
    total = plain.quality().total
    assert (total.replies, total.mentions, total.hit_rate) == (1, 0, None)


def test_the_hit_rate_leaves_out_what_the_recent_turns_hold(mei):
    tell(mei, *(old for old, _, _ in MENTIONS[:3]))
    turn(mei, *MENTIONS[0][1:])
    turn(mei, "Say that again?", "It is under the terracotta pot.")
    turn(mei, *MENTIONS[1][1:], session="b")
    turn(mei, *MENTIONS[2][1:], session="c", **BLIND)
    total = mei.quality().total
    assert (total.turns, total.replies, total.mentions, total.hits, total.hit_rate) == (4, 4, 3, 2, 0.6667)


def test_a_reply_is_judged_once_and_by_any_process(opened, store, clock):
    tell(first := opened(store).user("mei"), MENTIONS[0][0])
    question, reply = MENTIONS[0][1:]
    first.context(question, session="now", **BLIND)
    first.context(question, session="now")
    assert (first.quality().total.turns, first.quality().total.replies) == (2, 0)
    second = opened(store).user("mei")
    second.add([user(question), {"role": "assistant", "content": reply}], session="now")
    measured = second.quality()
    assert (measured.total.replies, measured.total.mentions, measured.total.hits) == (1, 1, 1)
    assert measured.sessions.mean_turns == 1


def test_context_use(opened, store):
    mei = opened(store, tokenizer="cl100k_base").user("mei")
    old = [MENTIONS[0][0], *(f"Ledger line {number} was carried over." for number in range(30))]
    tell(mei, *old)
    context = turn(mei, *MENTIONS[0][1:])
    memory = sum(context.report.sections[name] for name in ("facts", "summaries", "memory"))
    history = sum(count_tokens(f" {text}\n") + 3 for text in old)
    total = mei.quality().total
    assert 0 < memory < history
    assert (total.prompt_tokens, total.memory_tokens, total.saved_tokens) == (context.tokens, memory, history - memory)
    assert total.memory_share == pytest.approx(memory / context.tokens, abs=1e-4)
    alternating = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(old[:-1])]
    whole = mei.context(
        [*alternating, user(old[-1]), user(MENTIONS[0][1])], filters={"session": "none"}, transcript=True
    )
    assert 0.7 * whole.tokens < total.prompt_tokens + total.saved_tokens <= whole.tokens


def test_a_cached_start_costs_a_tenth_on_both_sides(opened, store):
    mei = opened(store, tokenizer="cl100k_base", embedder=None).user("mei")
    sizes = [turn(mei, f"What is {number} squared? " * 40, f"It is {number**2}. " * 40).tokens for number in range(3)]
    sizes.append(turn(mei, "Hello", "Hi.", session="another").tokens)
    total = mei.quality().total
    assert total.cached_tokens == pytest.approx(sizes[0] + sizes[1], rel=0.15)
    assert total.cost == pytest.approx(sum(sizes) - 0.9 * total.cached_tokens, abs=1)
    resent = sum(sizes) + total.saved_tokens
    assert total.full_history_cost == pytest.approx(resent - 0.9 * (sizes[0] + sizes[1]), abs=1)
    assert total.saved_cost_share == pytest.approx(1 - total.cost / total.full_history_cost, abs=1e-4)


def test_a_start_that_changes_is_never_cached(mei):
    for hour in range(3):
        mei.context([{"role": "system", "content": f"It is {hour} o'clock. " + "Be brief. " * 50}, user("Hello")])
        mei.add([user("Hello"), {"role": "assistant", "content": f"Hi {hour}."}], transcript=False)
    total = mei.quality().total
    assert total.cached_tokens == 0 and total.cost == total.prompt_tokens and total.saved_cost_share < 0


def test_nothing_is_saved_while_the_whole_history_stands_verbatim(mei):
    for number in range(3):
        turn(mei, f"What is {number} squared?", str(number**2))
    total = mei.quality().total
    assert (total.turns, total.saved_tokens, total.memory_tokens, total.saved_share) == (3, 0, 0, 0)


def test_latency_is_put_down_to_its_stage(mei, memory, monkeypatch):
    tell(mei, MENTIONS[0][0])
    embedder = memory._services.embedder
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda *texts, **how: time.sleep(0.05) or embed(*texts, **how))
    started = time.perf_counter()
    timings = [mei.context("Where is the key?").report.timings for _ in range(3)]
    assert sum(sum(one.values()) for one in timings) <= (time.perf_counter() - started) * 1000
    assert all(tuple(one) == STAGES and one["recall"] >= 50 for one in timings)
    latency = mei.quality().latency
    assert latency["recall"].p50 == pytest.approx(sorted(one["recall"] for one in timings)[1], abs=0.002)
    assert latency["total"].mean == pytest.approx(sum(sum(one.values()) for one in timings) / 3, abs=0.01)


def test_satisfaction_by_day_user_and_tenant(memory, clock):
    mei, bo = memory.user("mei", timezone="Asia/Shanghai"), memory.user("bo")
    for thumbs in ("up", "up", "down"):
        mei.feedback(turn(mei, "Next?", "Done.", session="long"), thumbs=thumbs)
        clock.advance(minutes=3)
    mei.feedback(session="long", completed=True)
    clock.advance(hours=5)  # past midnight in Shanghai
    mei.feedback(turn(mei, "More?", "No.", session="short").turn, thumbs="down", completed=False)
    bo.feedback(turn(bo, "Hello?", "Hello."), thumbs="up")
    stranger = memory.user("mei", tenant="other")
    stranger.feedback(turn(stranger, "Hello?", "Hello."), thumbs="down")

    own = mei.quality()
    assert (own.total.up, own.total.down, own.total.negative_rate, own.total.completion_rate) == (2, 2, 0.5, 0.5)
    days = [(day.day, day.measures.turns, day.measures.negative_rate) for day in own.days]
    assert days == [(date(2026, 6, 15), 3, 0.3333), (date(2026, 6, 16), 1, 1)]
    assert (own.sessions.count, own.sessions.mean_turns, own.sessions.mean_minutes) == (2, 2, 3)
    assert [mei.quality(**{edge: "2026-06-16"}).total.turns for edge in ("until", "since")] == [3, 1]
    (day,) = memory.quality().days
    assert (day.measures.turns, day.measures.negative_rate) == (5, 0.4)
    assert len(memory.quality(timezone="Asia/Shanghai").days) == 2
    assert memory.quality(tenant="other").total.negative_rate == 1
    assert memory.user("mei", namespace="elsewhere").quality().total.turns == 0


def test_feedback_may_reach_another_process_before_the_trace(opened, store):
    first, second = opened(store).user("mei"), opened(store).user("mei")
    context = turn(first, "Hello?", "Hello.")
    assert second.feedback(context.turn, thumbs="down").thumbs == "down"
    changed = first.feedback(first.messages()[1].id, completed=True)
    assert (changed.turn, changed.thumbs, changed.completed) == (context.turn, "down", True)
    total = second.quality().total
    assert (total.turns, total.down, total.completed) == (1, 1, 1)


def test_feedback_is_checked(memory, mei):
    context = turn(mei, "Hello?", "Hello.")
    turn(bo := memory.user("bo"), "Hello?", "Hello.")
    for scope, named in ((bo, context.turn), (mei, "nonsense"), (memory.user("mei", namespace="a"), context.turn)):
        with pytest.raises(NotFoundError):
            scope.feedback(named, thumbs="up")
    with pytest.raises(NotFoundError, match="no traced turn"):
        mei.feedback(session="never", thumbs="up")
    for wrong in ({}, {"thumbs": "sideways"}, {"completed": "yes"}, {"thumbs": "up", "session": "now"}):
        with pytest.raises(InputError):
            mei.feedback(context, **wrong)


def test_some_calls_leave_no_trace(opened, store, memory, mei):
    tell(mei, MENTIONS[0][0])
    off = opened(store, settings={"trace_days": 0})
    version = users.current(memory._services.database, mei._place.owner).version
    unseen = [mei.context("Spare key?", trace=False), memory.user("mei", private=True).context("Spare key?")]
    memory._services.usage.save()
    assert users.current(memory._services.database, mei._place.owner).version == version
    assert [context.turn for context in (*unseen, off.user("mei").context("Spare key?"))] == [None] * 3
    assert all(context.report.hits for context in unseen)
    memory.user("passer-by").context("Hello?")
    assert (off.quality().total.turns, memory.quality().total.turns, memory.users()) == (0, 0, ["mei"])


def test_traces_are_written_in_the_background_and_on_closing(opened, file, monkeypatch):
    monkeypatch.setattr("bethink.quality.tracer.SAVE_SECONDS", 3600)
    with opened(file) as memory:
        turn(memory.user("mei"), "Hello?", "Hello.")
        assert memory.stats().traces == 0
    monkeypatch.setattr("bethink.quality.tracer.SAVE_SECONDS", 0.01)
    memory = opened(file)
    assert memory.stats().traces == 1
    memory.user("mei").context("Again?")
    deadline = time.monotonic() + 30
    while memory.stats().traces < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert memory.stats().traces == 2


def test_async(file):
    async def talk():
        async with AsyncMemory(file, embedder=None) as memory:
            mei = memory.user("mei")
            await mei.feedback(turn(mei.sync, "Hello?", "Hello."), thumbs="up")
            await mei.grade((await memory.turns())[0].id, "unneeded")
            return await mei.quality()

    measured = asyncio.run(talk())
    assert (measured.total.up, measured.grades.unneeded) == (1, 1)


PIECES = [*"团子钥匙你，。\n .!?’🙂", "you ", "the Biscuit", "QX-20931", "you mentioned ", "上次", "terracotta pot"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


def test_no_reply_mentions_the_past_while_all_of_it_stands_verbatim(opened):
    memory, names = opened(":memory:", embedder=None), itertools.count()

    @given(TEXTS, TEXTS, TEXTS)
    def check(old, question, reply):
        (scope := memory.user(next(names))).add(user(old), session="now")
        turn(scope, question, reply, transcript=False)
        total = scope.quality().total
        assert (total.replies, total.mentions) == (1, 0)

    check()
