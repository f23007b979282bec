"""Moves, new jobs, endings and plans, however they are worded."""

from datetime import date

import pytest
from knowing import tell, values

from bethink.extract.claims import claims_in

MONDAY = date(2026, 6, 1)


@pytest.mark.parametrize(
    ("stated", "change", "current"),
    [
        ("我住绵阳", "现在又回成都住了", "成都"),
        ("我住绵阳", "我离开绵阳了，现在在厦门", "厦门"),
        ("我住绵阳", "我三月份跟着老公搬到了东莞", "东莞"),
        ("我住绵阳", "搬家啦，新家在宁波", "宁波"),
        ("我在华为上班", "换工作了，现在在美团", "美团"),
        ("我在华为上班", "我現在改到長榮航空上班", "長榮航空"),
        ("I live in Leeds", "I've left Leeds for York", "York"),
        ("I live in Leeds", "We sold the house and moved to Reno", "Reno"),
        ("I live in Leeds", "I'm in Dublin now, moved last month", "Dublin"),
        ("I work at Nokia", "I left Nokia for Spotify", "Spotify"),
        ("I work at Nokia", "I just started at Stripe", "Stripe"),
        ("I work at Nokia", "I moved to Google last month", "Google"),
        ("I take sertraline", "I switched from sertraline to fluoxetine", "fluoxetine"),
    ],
)
def test_a_change_replaces_the_old_value_in_its_slot(plain, stated, change, current):
    tell(plain, stated, change)
    (old,) = plain.facts(status="superseded")
    assert [(fact.slot, fact.value) for fact in plain.facts()] == [(old.slot, current)]


@pytest.mark.parametrize(
    ("stated", "ending"),
    [
        ("我住绵阳", "我已经不在绵阳了"),
        ("我住绵阳", "我早就不住那儿了"),
        ("我在华为上班", "我去年退休了"),
        ("我吃素", "我现在开始吃肉了"),
        ("我喜欢咖啡", "咖啡我现在不喜欢了"),
        ("I live in Leeds", "I'm not in Leeds anymore"),
        ("I work at Nokia", "Nokia let me go"),
        ("I have asthma", "my asthma has cleared up"),
        ("I love sushi", "I've gone off sushi"),
    ],
)
def test_an_ending_leaves_no_stale_value(plain, stated, ending):
    tell(plain, stated)
    assert values(plain)
    tell(plain, ending)
    assert values(plain) == []


@pytest.mark.parametrize(
    "text",
    [
        "我这几天不在绵阳了",
        "邻居搬家了，现在在北京",
        "室友很吵，上周搬走了",
        "小李人不错，去年退休了",
        "我进了群，叫周末爬山",
        "我搬到一半累了",
        "Tom had enough, resigned last week",
        "I left Nokia for Paris this morning, back on Friday",
        "I joined the Zoom call",
    ],
)
def test_a_trip_or_another_persons_change_changes_nothing(plain, text):
    tell(plain, "我住绵阳", "I work at Nokia", text)
    assert values(plain, subject="user") == ["绵阳", "Nokia"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("我的套餐是畅享版", [("plan", "畅享版")]),
        ("我养了一只叫豆包的柴犬", [("pet", "豆包"), ("species", "柴犬")]),
        ("海鲜和芒果我都过敏", [("allergy", "海鲜"), ("allergy", "芒果")]),
        ("我儿子今年上三年级，叫乐乐", [("son", "乐乐")]),
        ("这个颜色我不喜欢", []),
    ],
)
def test_a_value_is_found_wherever_it_stands(text, found):
    assert [(claim.slot, claim.value) for claim in claims_in(text, MONDAY)] == found


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("我明天下午三点接孩子", [2]),
        ("后天要给客户演示", [3]),
        ("三天后搬家", [4]),
        ("Tomorrow I hand over the flat", [2]),
        ("We close on the house in three days", [4]),
        ("明天要降温", []),
        ("明天股市开盘", []),
        ("I understand tomorrow is a holiday", []),
    ],
)
def test_a_plan_gets_its_day_whatever_its_verb(text, days):
    assert [claim.on for claim in claims_in(text, MONDAY)] == [date(2026, 6, day) for day in days]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("我就职于柏舟环保", ["柏舟环保"]),
        ("我上个星期搬到了湖州", ["湖州"]),
        ("我前两个月搬去芜湖了", ["芜湖"]),
        ("我現在居住於高雄", ["高雄"]),
        ("我家有两个女儿", ["两个女儿"]),
        ("后天打雷", []),
        ("明天就见分晓", []),
        ("We shall find out tomorrow", []),
        ("I'm joking about next Monday", []),
    ],
)
def test_wordings_at_the_edge_of_a_rule(plain, text, values):
    plain.add(text)
    assert [fact.value for fact in plain.facts()] == values


def test_a_user_cannot_talk_an_operators_word_away(plain):
    plain.remember(slot="tier", value="Silver")
    plain.remember("Flagged for chargebacks")
    plain.remember("Allergic to kiwi")
    plain.add("Forget my tier"), plain.add("Please forget everything about me")
    assert [fact.value for fact in plain.facts()] == ["Silver", "Flagged for chargebacks"]


def test_a_fact_read_from_a_bare_answer_follows_the_ttl_of_facts(opened, store, clock):
    memory = opened(store, settings={"ttl": {"facts": "1d"}})
    ola = memory.user("ola")
    ola.add(
        [{"role": "assistant", "content": "Where do you live?"}, {"role": "user", "content": "Bergen"}], session="a"
    )
    memory.flush()
    assert [fact.value for fact in ola.facts()] == ["Bergen"]
    clock.advance(days=2)
    assert ola.facts() == []
