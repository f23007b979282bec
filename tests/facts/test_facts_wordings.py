"""Facts and problems that are told sideways: with no subject, no value, or no known symptom."""

import pytest
from knowing import prompt, slotted, tell, values
from talk import assistant, user


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Based in Porto, looking for a gym", {"city": "Porto"}),
        ("I live with my partner in Berlin", {"city": "Berlin"}),
        ("I'm a teacher based in Leeds", {"occupation": "teacher", "city": "Leeds"}),
        ("I work in sales at Bosch", {"occupation": "sales", "employer": "Bosch"}),
        ("I've been at Acme for six years", {"employer": "Acme"}),
        ("Nurse here, 12 hour shifts", {"occupation": "Nurse"}),
        ("Shellfish gives me hives", {"allergy": "Shellfish"}),
        ("I've cut out sugar", {"diet": "cut out sugar"}),
        ("I don't drink", {"diet": "don't drink"}),
        ("I get migraines a lot", {"condition": "migraines"}),
        ("Sushi is my favorite food", {"likes": "Sushi"}),
        ("Not a fan of horror movies", {"dislikes": "horror movies"}),
        ("现在定居杭州了", {"city": "杭州"}),
        ("Living in Austin is expensive", {}),
        ("The firm is old. Based in Porto.", {}),
        ("I wish I could paint for a living", {}),
        ("I can't have coffee today", {}),
        ("We need a plumber here, now", {}),
        ("Meetings give me hives", {}),
        ("Option B is my favorite", {}),
    ],
)
def test_a_statement_is_read_in_its_less_direct_forms(plain, text, found):
    tell(plain, text)
    assert {fact.slot: fact.value for fact in slotted(plain, status="all")} == found


@pytest.mark.parametrize(
    ("stated", "ending"),
    [
        ("I work at Nokia", "I quit my job last week"),
        ("I work at Nokia", "i left nokia in March"),
        ("I take sertraline", "I stopped taking my meds"),
        ("I'm allergic to peanuts", "my peanut allergy is gone"),
        ("My wife is Lena", "Lena and I got divorced"),
        ("I'm vegan", "I eat meat again"),
        ("我在华为上班", "我上个月辞职了"),
        ("我住南京", "不住南京了"),
        ("我花生过敏", "花生过敏已经好了"),
    ],
)
def test_a_fact_can_end_without_being_restated(plain, stated, ending):
    tell(plain, stated, ending)
    assert plain.facts() == []
    (ended,) = plain.facts(status="superseded")
    assert plain.revert(ended.id).status == "active"


@pytest.mark.parametrize(
    "text",
    [
        "I almost quit my job",
        "Should I quit my job?",
        "I quit my job in 2011",
        "I left Nokia early",
        "I left Paris yesterday",
        'He wrote "I quit my job"',
        "I stopped taking my meds",
        "我哥在小米，上个月辞职了",
        "要是我辞职了呢",
        "同事辞职了",
    ],
)
def test_what_only_sounds_like_an_ending_ends_nothing(plain, text):
    tell(plain, "I work at Nokia", "I take sertraline and insulin", text)
    assert values(plain, subject="user") == ["Nokia", "sertraline", "insulin"]


@pytest.mark.parametrize(
    ("question", "answer", "found"),
    [
        ("Thanks! Where do you live?", "in Leeds", ["Leeds"]),
        ("Do you have any allergies?", "yes, peanuts and latex", ["peanuts", "latex"]),
        ("请问您怎么称呼？", "王芳", ["王芳"]),
        ("有什么忌口吗？", "不吃香菜", ["不吃香菜"]),
        ("Where do you live?", "none of your business", []),
        ("Do you have any allergies?", "nope", []),
        ("Does your son have any allergies?", "peanuts", []),
        ("您住在哪里？", "保密", []),
    ],
)
def test_a_bare_answer_is_read_with_its_question(plain, question, answer, found):
    tell(plain, assistant(question), answer)
    assert values(plain, status="all") == found


@pytest.mark.parametrize(
    ("stated", "slip", "right"),
    [("My name is Tom", "oops, I meant Tim", "Tim"), ("我叫李明", "打错了，是李敏", "李敏")],
)
def test_a_slip_corrects_the_turn_before(plain, stated, slip, right):
    tell(plain, stated, assistant("Hello."), slip)
    assert values(plain) == [right]


@pytest.mark.parametrize("asking", ["forget what I just said", "忘掉我刚才说的"])
def test_forgetting_what_was_just_said_spares_the_rest(plain, asking):
    tell(plain, "I live in Leeds", "I have gout", assistant("Sorry to hear it."), asking)
    assert values(plain) == ["Leeds"]


@pytest.mark.parametrize(
    ("offer", "answer", "chosen"),
    [
        ('How about naming it "Ember"?', "Perfect, let's use that", ["Ember"]),
        ("要不叫“拾光”？", "好，就这个", ["拾光"]),
        ("要不叫“拾光”？", "好的", []),
    ],
)
def test_a_lone_proposal_can_be_taken(plain, offer, answer, chosen):
    tell(plain, assistant(offer), answer)
    assert values(plain) == chosen


@pytest.mark.parametrize(
    ("note", "change", "question"),
    [
        ("记住我的车位是A12", "记住我的车位改成B7了", "我的车位是哪个"),
        ("remember my locker is A12", "remember my locker has changed to B7", "Which locker is mine?"),
    ],
)
def test_a_note_that_was_changed_is_not_shown_as_current(plain, note, change, question):
    tell(plain, note, change)
    lines = [line for line in prompt(plain, question).splitlines() if "A12" in line]
    assert lines and all("B7" in line for line in lines)


def test_correcting_a_replaced_value_leaves_its_successor(plain):
    tell(plain, "I live in Bath", "I moved to York", "Sorry, I meant Hull, not Bath")
    assert values(plain) == ["York"]


@pytest.mark.parametrize(
    "text",
    [
        "打开页面是空白的",
        "二维码扫不出来",
        "app一打开就自动退出",
        "nothing happens when I click submit",
        "my photos disappeared",
    ],
)
def test_a_symptom_opens_a_case(plain, text):
    tell(plain, text)
    assert [case.problem for case in plain.cases()] == [text]


@pytest.mark.parametrize(
    ("complaint", "repair", "outcome"),
    [
        ("工单T-4471 门禁刷了没动静", "请重新绑定门禁卡", "绑完就好了"),
        ("The totals in my report look off", "Try clearing the cache.", "That fixed it, thanks"),
    ],
)
def test_a_proposed_repair_shows_that_an_unknown_symptom_is_a_problem(memory, mei, complaint, repair, outcome):
    tell(mei, user(complaint, id="complaint"), assistant(repair), outcome)
    assert [(case.problem, case.status) for case in mei.cases()] == [(complaint, "solved")]
    memory.flush()
    mei.forget("complaint")
    assert mei.cases() == []
    assert complaint not in prompt(mei, "same problem as last time")


@pytest.mark.parametrize("asking", ["How do I apply the new theme?", "怎么让配置生效？"])
def test_a_restart_in_a_how_to_opens_no_case(plain, asking):
    tell(plain, asking, assistant("Please restart the app. 请重启应用。"))
    assert plain.cases() == []
