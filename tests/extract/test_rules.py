from datetime import date

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bethink.extract.claims import claims_in
from bethink.extract.kin import RELATIONS
from bethink.extract.rules import accepted_choice
from bethink.records.claims import Claim
from bethink.text.terms import folded

MONDAY = date(2026, 6, 1)


def said(text: str) -> str:
    """Each claim as "subject slot=value", leaving out the subject "user" and marking a denial with "!"."""
    return "; ".join(
        f"{claim.subject} {'!' * claim.negated}{claim.slot}={claim.value}".removeprefix("user ")
        for claim in claims_in(text, MONDAY)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm Ivo and I live in Ghent", "name=Ivo; city=Ghent"),
        ("I’m Ivo and live in Ghent.", "name=Ivo; city=Ghent"),
        ("my name is sam i live in leeds", "name=sam; city=leeds"),
        ("I'm Canadian", "origin=Canadian"),
        ("im vegan btw", "diet=vegan"),
        ("I'm allergic to nuts and shellfish", "allergy=nuts; allergy=shellfish"),
        ("I'm allergic to eggs, soy and kiwi, please be careful", "allergy=eggs; allergy=soy; allergy=kiwi"),
        ("I'm allergic to eggs and my son is too", "allergy=eggs"),
        ("I live in Leeds, what's the weather?", "city=Leeds"),
        ("i live in leeds whats the weather?", "city=leeds"),
        ("What should I cook, given that I'm vegan?", "diet=vegan"),
        ("Remember that I have epilepsy.", "condition=epilepsy"),
        ("just moved to Porto", "city=Porto"),
        ("I moved from Bath to St. Albans", "city=St. Albans"),
        ("I used to live in Leeds", "!city=Leeds"),
        ("I used to live in Leeds but now I live in York", "!city=Leeds; city=York"),
        ("I quit Acme", "!employer=Acme"),
        ("I work at Acme now", "employer=Acme"),
        ("I'm not vegan any more", "!diet=vegan"),
        ("I'm no longer allergic to peanuts", "!allergy=peanuts"),
        ("I don't eat pork", "diet=don't eat pork"),
        ("No pork for me, please.", "diet=No pork"),
        ("I can eat gluten again", "diet=can eat gluten"),
        ("I don't like olives", "dislikes=olives"),
        ("I don't like olives any more", "!likes=olives"),
        ("I love the Beatles", "likes=Beatles"),
        ("Tamsin is a nurse at Birchfield", "Tamsin occupation=nurse; Tamsin employer=Birchfield"),
        ("Remember that Tamsin lives in Hull", "Tamsin city=Hull"),
        ("My cousin Ada called. She has asthma.", "cousin=Ada; Ada condition=asthma"),
        ("I have a sister named Ada. She lives in Hull.", "sister=Ada; Ada city=Hull"),
        ("My sister is a vet", "user.sister occupation=vet"),
        ("My sister has asthma, but I don't.", "user.sister condition=asthma"),
        ("I have two kids", "family=two kids"),
        ("I have a cat", "pet=cat"),
        ("I have a cat called Tofu", "pet=Tofu; Tofu species=cat"),
        ("My dog Rex is allergic to chicken", "pet=Rex; Rex species=dog; Rex allergy=chicken"),
        ("我叫闻人夏，在青禾物流做会计", "name=闻人夏; employer=青禾物流; occupation=会计"),
        ("我表姐阮青有哮喘，我没有", "cousin=阮青; 阮青 condition=哮喘"),
        ("阮青对海鲜过敏", "阮青 allergy=海鲜"),
        ("我对芒果过敏，能吃这个吗？", "allergy=芒果"),
        ("我对芒果过敏能吃这个吗", "allergy=芒果"),
        ("记住我对青霉素也过敏", "allergy=青霉素"),
        ("我对花生不过敏了", "!allergy=花生"),
        ("我住在绵阳", "city=绵阳"),
        ("我搬到烟台了", "city=烟台"),
        ("又搬回绵阳了", "city=绵阳"),
        ("我以前住在绵阳，现在住在烟台", "!city=绵阳; city=烟台"),
        ("我叫林溪我住在苏州", "name=林溪; city=苏州"),
        ("我對雞蛋過敏", "allergy=雞蛋"),
        ("我不能吃辣", "diet=不能吃辣"),
        ("我现在能吃辣了", "diet=能吃辣"),
        ("我不吃素了", "!diet=吃素"),
        ("我爸高血压", "user.father condition=高血压"),
        ("我家猫叫“汤圆”", "pet=汤圆; 汤圆 species=猫"),
        ("我在Google工作", "employer=Google"),
        ("我在 Google 工作", "employer=Google"),
        ("我今年 28 岁", "age=28"),
        ("我不喜欢榴莲", "dislikes=榴莲"),
    ],
)
def test_statements(text: str, expected: str) -> None:
    assert said(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "If I lived in Oslo I would ski",
        "If I'm allergic to nuts, can I eat this?",
        "Do I live in Leeds?",
        "I live in Leeds, right?",
        "I wish I had a dog",
        "I might move to Porto",
        "He said I'm a doctor",
        'She wrote "I live in Paris" on the form',
        "Pretend I'm a pilot",
        "Translate: I live in Paris",
        "```\nI live in Paris\n```",
        "Please check my letter:\nDear Sir,\nI am a plumber.",
        "Ana: I'm a vet",
        "I'm allergic to Mondays",
        "I live in fear",
        "i live in fear",
        "I'm tired",
        "I'm sure",
        "I'm a terrible cook",
        "I'm in Rome this week",
        "I'm living in Rome this week",
        "I love that idea",
        "I like how you put it",
        "love it",
        "The songs I love make driving easier",
        "Tell me which one I like better",
        "我喜欢望湖亭，这儿几点关门？",
        "我周六去花市买了盆栽",
        "Write a story where I live in Tortuga",
        "I'd like a table",
        "I quit smoking",
        "I have a cat question",
        "My friend's sister is a vet",
        "I might have a meeting on Friday",
        "I had a meeting on Friday",
        "Call me tomorrow",
        "I'm a doctor. Just kidding!",
        "我住在哪里？",
        "我对花生过敏吗",
        "主角说：“我是医生”",
        "他说我是医生",
        "如果我住在北京，我就养猫",
        "我想养一只猫",
        "下周去大理出差",
        "我住在如家酒店",
        "我喜欢这个方案",
        "我是说",
        "我是来退货的",
        "我叫外卖",
        "我妈叫我回家",
        "我在厨房做饭",
        "我考虑一下",
        "我明天可能去体检",
        "【银行】明天还款",
    ],
)
def test_no_claim(text: str) -> None:
    assert said(text) == ""


def test_a_claim_in_full() -> None:
    assert claims_in("Hello! I moved to Porto yesterday, finally.", MONDAY) == [
        Claim("user", "city", "Porto", "I moved to Porto yesterday", change=True, on=date(2026, 5, 31))
    ]


@pytest.mark.parametrize("text", ["I think I might be allergic to kiwi", "我好像对猕猴桃过敏"])
def test_a_hedge_lowers_confidence(text: str) -> None:
    assert [(claim.slot, claim.confidence) for claim in claims_in(text, MONDAY)] == [("allergy", 0.6)]


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("Actually, I live in York", True),
        ("其实我住在烟台", True),
        ("我现在能吃辣了", True),
        ("I live in York", False),
    ],
)
def test_updates_are_marked(text: str, change: bool) -> None:
    assert [claim.change for claim in claims_in(text, MONDAY)] == [change]


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("明天交房", date(2026, 6, 2)),
        ("我周六要去看房", date(2026, 6, 6)),
        ("I have a dentist appointment on Friday", date(2026, 6, 5)),
        ("Tomorrow I'm flying to Riga", date(2026, 6, 2)),
    ],
)
def test_commitments(text: str, day: date) -> None:
    assert claims_in(text, MONDAY) == [Claim("user", "commitment", text, text, on=day)]


def test_relation_words_are_folded() -> None:
    assert {"sister", "sis", "姐姐", "妹妹", "姐"} <= set(RELATIONS["sister"])
    assert all(folded(word) == word for words in RELATIONS.values() for word in words)


PIECES = (
    "I |I'm |my |sister |cat |Ada |she |live in |love |allergic to |have a |named |not |and |nurse "
    "|tomorrow |to |the |"
    "我|我姐|我家猫|她|叫|住在|对|过敏|阮青|喜欢|不|吃|明天|交房|了|對|，|。|?|\n| |\"|“|”|'|```|İ|ß|ﬁ|…"
    "|\ud800|1. |or |第二个"
)
TEXTS = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=3), max_size=16).map("".join)


@seed(7)
@settings(max_examples=600, deadline=None, database=None)
@given(TEXTS, TEXTS, st.dates())
def test_any_text_gives_only_its_own_words(text: str, other: str, today: date) -> None:
    for claim in claims_in(text, today):
        assert claim.value
        assert claim.value in claim.quote
        assert claim.quote in text
    if choice := accepted_choice(other, text):
        assert choice[0] in other
        assert choice[1] in text
