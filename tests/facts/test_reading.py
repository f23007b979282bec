"""What the learned reader makes of everyday talk: whose value it is, whether it is meant, and what it changes."""

import pytest
from knowing import prompt, tell, triples, values
from talk import small_talk, user

from bethink.extract.slots import SLOTS


@pytest.fixture(params=["plain", "real"])
def reader(request):
    """A user whose messages are read by their words alone, or with the default embedder, and a way to tell them."""
    memory = request.getfixturevalue("real") if request.param == "real" else None
    scope = memory.user("mei") if memory else request.getfixturevalue("plain")

    def told(*texts, **more):
        tell(scope, *texts, **more)
        if memory:
            memory.flush()
        return scope

    return told


def held(scope):
    return {triple for triple in triples(scope.facts()) if triple[1] in SLOTS}


@pytest.mark.parametrize(
    ("stated", "later", "slot", "value"),
    [
        ("我叫周敏", ["我是金牛座", "我是党员", "我是路痴", "我是苗族"], "name", "周敏"),
        ("My name is Dara", ["I'm Kurdish", "I'm Gen Z"], "name", "Dara"),
        ("My name is Priya Nair but everyone calls me Pri", [], "name", "Priya Nair"),
        ("我叫李娜，你可以叫我娜娜", [], "name", "李娜"),
        ("我姓王 王建军", [], "name", "王建军"),
        ("I live in Leeds", ["I moved to Qualcomm last month"], "city", "Leeds"),
        ("I live in Leeds", ["I'm 34 and I hate the sea. <- too blunt for ch2?"], "city", "Leeds"),
        ("I work at Marks and Spencer", ["我已经在当前公司工作了几年"], "employer", "Marks and Spencer"),
        ("I work at Adobe", ["we moved to GitLab last sprint and everything's broken"], "employer", "Adobe"),
        ("我住在太原", ["挂了个加速器，我IP现在在新加坡"], "city", "太原"),
        ("I like rock and roll", ["I like adding lots of honey"], "likes", "rock and roll"),
        ("I teach economics", [], "occupation", "economics"),
        ("I was born in 1955", [], "birthday", "1955"),
    ],
)
def test_a_value_is_read_whole_and_a_look_alike_leaves_it(reader, stated, later, slot, value):
    assert values(reader(stated, *later), slot) == [value]


@pytest.mark.parametrize(
    "text",
    [
        "Thanks, Maria! That means a lot.",
        "The food drive went well and the hall was packed by noon. Shelves of canned soup and rice went out fast.",
        "香菇、面筋和葱姜蒜也在一旁备好，灶上的水刚烧开，案板上还放着半颗白菜，窗外天已经黑了。",
    ],
)
def test_a_listeners_name_and_a_long_narration_give_no_facts(reader, text):
    assert held(reader(text)) == set()


def test_an_introduction_in_a_long_message_is_read(reader):
    scope = reader(
        "Quick background before the question: I live in Porto with my two kids, and I'm allergic to shellfish, "
        "so nothing from the sea please."
    )
    assert held(scope) >= {("user", "city", "Porto"), ("user", "allergy", "shellfish")}


def test_a_nickname_stands_beside_the_name(reader):
    scope = reader("My name is Josephine Clarke", "You can call me Posy")
    assert held(scope) == {("user", "name", "Josephine Clarke"), ("user", "alias", "Posy")}
    assert "Posy" in prompt(scope, "hello")


@pytest.mark.parametrize(
    "text", ["Remember, failures lead you closer to success", "I'm 34 and I hate the sea. <- too blunt for ch2?"]
)
def test_advice_and_drafts_are_no_facts(reader, text):
    assert [fact for fact in reader(text).facts() if fact.slot in (*SLOTS, "note")] == []


def test_a_character_is_not_the_user_until_the_play_ends(reader):
    reader("My name is Tom", "I live in Leeds", session="life")
    scope = reader("Let's roleplay a heist", "My name is Vera Stone. I live in Monaco.", session="play")
    assert held(scope) == {("user", "name", "Tom"), ("user", "city", "Leeds")}
    assert not [fact for fact in scope.facts(subject="user") if "Monaco" in fact.value]
    reader("I work at Nokia", session="life")
    reader("Let's stop the roleplay", "I'm allergic to walnuts", session="play")
    assert (values(scope, "employer"), values(scope, "allergy")) == (["Nokia"], ["walnuts"])


@pytest.mark.parametrize(
    ("stated", "old", "later", "asked"),
    [
        ("I live in Leeds", "Leeds", "finally got the keys to the Bristol flat, Leeds is history", "a gym near me?"),
        ("I love coffee", "coffee", "can't touch coffee any more", "what should I drink?"),
        ("I work at Monzo", "Monzo", "got laid off on friday", "write my email signature"),
        ("我在华为上班", "华为", "工牌交回去了，歇一阵", "帮我写个邮件签名"),
    ],
)
def test_an_old_value_is_never_shown_without_the_news(reader, stated, old, later, asked):
    reader(user(stated, at="2026-01-10"), session="winter")
    reader(user(later, at="2026-03-02"), session="spring")
    shown = prompt(reader(small_talk(12), session="summer"), asked)
    lines = [line for line in shown.splitlines() if old in line and line.startswith("- user")]
    assert all(later in line and "2026-01-10" in line and "2026-03-02" in line for line in lines)
    assert old not in shown or later in shown or "outdated" in shown


@pytest.mark.parametrize(
    ("stated", "later", "asked"),
    [
        ("my job has me on night shifts three days a week", "got laid off on friday", "when are my shifts?"),
        ("我每天上班单程要两个小时", "我上个月辞职了", "我上班要多久"),
    ],
)
def test_news_is_set_beside_a_sentence_from_which_no_value_was_read(reader, stated, later, asked):
    reader(user(stated, at="2026-01-10"), session="winter")
    lines = reader(user(later, at="2026-03-02"), session="spring").recall(asked).text.splitlines()
    assert [f"but on 2026-03-02 they said: {later}" in line for line in lines if stated in line] == [True]


@pytest.mark.parametrize(
    ("stated", "later", "slot", "value"),
    [
        ("My number is 07700 900123", "I changed my number, the new one is 07700 900456", "phone", "07700 900456"),
        ("我的邮箱是lin@example.com", "邮箱换了，新的是lin2@example.org", "email", "lin2@example.org"),
        ("我的地址是西湖区文一路20号", "地址改一下 滨江区江南大道588号", "address", "滨江区江南大道588号"),
        ("我的套餐是129套餐", "套餐我不想要129的了 给我换成99那个吧", "plan", "99"),
        ("Lena lives in Bern", "Lena moved to Basel", "city", "Basel"),
    ],
)
def test_a_changed_detail_replaces_the_old_one(reader, stated, later, slot, value):
    assert values(reader(stated, later), slot) == [value]


@pytest.mark.parametrize(
    ("texts", "cities"),
    [
        (["我姐姐住在北京", "我妹妹住在广州"], {"user.older_sister": "北京", "user.younger_sister": "广州"}),
        (
            ["我奶奶住在西安", "我外婆住在苏州"],
            {"user.paternal_grandmother": "西安", "user.maternal_grandmother": "苏州"},
        ),
        (
            ["My older sister lives in Hull", "My younger sister lives in York"],
            {"user.older_sister": "Hull", "user.younger_sister": "York"},
        ),
        (["I have a brother called Max", "My brother lives in Vienna"], {"Max": "Vienna"}),
        (["我妹妹叫林晓", "我姐姐住在北京", "我妹妹住在广州"], {"user.older_sister": "北京", "林晓": "广州"}),
        (["My parents live in Dublin", "我婆婆住在无锡"], {"user.parents": "Dublin", "user.mother_in_law": "无锡"}),
    ],
)
def test_people_stay_apart_and_one_person_stays_one(reader, texts, cities):
    scope = reader(*texts)
    assert {fact.subject: fact.value for fact in scope.facts(slot="city")} == cities
    assert scope.review() == []


def test_a_question_about_a_sister_reaches_the_elder_one(plain):
    tell(plain, "我姐姐对核桃过敏")
    assert "user.older_sister allergy: 核桃" in prompt(plain, "给我姐做蛋糕要避开什么？")


@pytest.mark.parametrize(
    ("text", "slot", "found"),
    [
        ("I have two sisters, Kate and Niamh", "sister", ["Kate", "Niamh"]),
        ("我不抽烟也不喝酒", "diet", ["不抽烟", "不喝酒"]),
        ("I'm a nurse and a part-time yoga teacher", "occupation", ["nurse", "yoga teacher"]),
    ],
)
def test_one_sentence_may_give_two_values(reader, text, slot, found):
    assert [value.removeprefix("part-time ") for value in values(reader(text), slot)] == found


def test_a_taste_that_turns_is_remarked_on_in_words_that_make_sense(plain):
    tell(plain, "I love coriander", "I hate coriander now")
    assert "now dislikes coriander" in plain.recall("coriander").text


def test_what_is_to_be_remembered_for_tomorrow_has_its_day_and_then_leaves_the_prompt(plain, clock):
    tell(plain, "Remember that my MOT is tomorrow")
    assert "for 2026-06-16" in prompt(plain, "what should I cook?")
    clock.advance(days=300)
    assert "MOT" not in prompt(plain, "hello")
