from datetime import date

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bethink.extract.claims import claims_in
from bethink.extract.rules import about_self, corrections_in, references_in, to_forget, to_remember
from bethink.records.claims import Claim


def said(text: str, *, note: bool = False) -> str:
    return "; ".join(
        f"{claim.subject} {'!' * claim.negated}{claim.slot}={claim.value}".removeprefix("user ")
        for claim in claims_in(text, date(2026, 6, 1), note=note)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("对芒果过敏", "allergy=芒果"),
        ("能吃辣", "diet=能吃辣"),
        ("不能吃辣", "diet=不能吃辣"),
        ("住在绵阳，喜欢钓鱼", "city=绵阳; likes=钓鱼"),
        ("該用戶對花生過敏", "allergy=花生"),
        ("客户是金卡会员", "tier=金卡会员"),
        ("用户的女儿叫朵朵", "daughter=朵朵"),
        ("姐姐有哮喘", "user.older_sister condition=哮喘"),
        ("阮青对芒果过敏", "阮青 allergy=芒果"),
        ("不再对花生过敏", "!allergy=花生"),
        ("Allergic to nuts", "allergy=nuts"),
        ("Lives in Leeds. Works at Acme.", "city=Leeds; employer=Acme"),
        ("User is vegan and lives in Hull", "diet=vegan; city=Hull"),
        ("The customer's email is bo@example.com", "email=bo@example.com"),
        ("Name is Ana", "name=Ana"),
        ("vegetarian", "diet=vegetarian"),
        ("Has two cats", "pet=cats"),
        ("Doesn't eat pork", "diet=Doesn't eat pork"),
        ("Likes jazz", "likes=jazz"),
        ("Prefers window seats", "likes=window seats"),
        ("No longer lives in Leeds", "!city=Leeds"),
        ("Wife is a vet", "user.spouse occupation=vet"),
        ("Tamsin is a nurse and lives in Hull", "Tamsin occupation=nurse; Tamsin city=Hull"),
        ("Paris", ""),
        ("42", ""),
        ("She is vegan", ""),
        ("The server lives in Dublin", ""),
        ("服务器在周五重启", ""),
    ],
)
def test_notes(text: str, expected: str) -> None:
    assert said(text, note=True) == expected


@pytest.mark.parametrize("text", ["User is vegan", "Customer lives in Hull"])
def test_speech_is_not_read_as_a_note(text: str) -> None:
    assert said(text) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm on the Gold plan", "plan=Gold"),
        ("we upgraded to the pro plan", "plan=pro"),
        ("I'm a platinum member", "tier=platinum"),
        ("我是VIP，你们答应赔500", "tier=VIP"),
        ("我用的是专业版", "plan=专业版"),
        ("my number is +44 7700 900123", "phone=+44 7700 900123"),
        ("My new email is a.b@example.com.", "email=a.b@example.com"),
        ("我的手机号换成13800001111了", "phone=13800001111"),
        ("我的邮箱是lin@example.com", "email=lin@example.com"),
        ("I live at 12 Elm Road, Leeds", "address=12 Elm Road, Leeds"),
        ("我住在紫藤巷19号", "address=紫藤巷19号"),
        ("我的收货地址是杭州市文三路88号2栋301室", "address=杭州市文三路88号2栋301室"),
        ("阮青小名叫青青", "阮青 alias=青青"),
        ("Robert goes by Bob", "Robert alias=Bob"),
        ("Robert's nickname is Bob", "Robert alias=Bob"),
        ("Plan: Gold", "plan=Gold"),
        ("plan: basic", "plan=basic"),
        ("套餐：黄金版", "plan=黄金版"),
        ("Name: Ana\nAllergies: nuts, soy and kiwi", "name=Ana; allergy=nuts; allergy=soy; allergy=kiwi"),
        ("姓名：林岚，电话：13800001111", "name=林岚; phone=13800001111"),
        ("My details:\nCity: Leeds\nShoe size: 9", "city=Leeds"),
        ("My plan is to leave early", ""),
        ("Plan: buy milk and go home", ""),
        ("Allergies: none", ""),
        ("Name: Zorg\nClass: wizard", ""),
        ("Here is the form she sent:\nName: Ana\nCity: Leeds", ""),
        ("Name: Ana\nName: Bo", ""),
        ("Am I on the Gold plan?", ""),
        ("我是不是VIP", ""),
        ("我叫林岚，电话是13800001111", "name=林岚; phone=13800001111"),
        ("我找找，电话是13800001111", ""),
        ("我想升级到专业版", ""),
    ],
)
def test_details_and_forms(text: str, expected: str) -> None:
    assert said(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("订单QX-20931退款88元", "order=QX-20931"),
        ("訂單號：ＡＢ１２３４５到哪了？", "order=ＡＢ１２３４５"),
        ("A77120这个工单还没人处理", "ticket=A77120"),
        ("快递单号是SF1234509876", "tracking=SF1234509876"),
        ("where is order #48213?", "order=48213"),
        ("my order 48213 hasn't come", "order=48213"),
        ("Orders AB-101 and AB-102 were late", "order=AB-101; order=AB-102"),
        ("The tracking number is 1Z999AA10123456784.", "tracking=1Z999AA10123456784"),
        ("booking ref X7K9PQ, invoice no. 2024-0117", "booking=X7K9PQ; invoice=2024-0117"),
        ('re: ticket "SUP-881"', "ticket=SUP-881"),
        ("in order to 1234", ""),
        ("I want to order 1250 bolts", ""),
        ("the invoice is 1250", ""),
        ("ticket 120.50 each", ""),
        ("booking 2026-06-01 please", ""),
        ("in that case 2024 was better", ""),
        ("record 1080p video", ""),
        ("订单1288元", ""),
        ("快递13800001111", ""),
        ("保单号PA20931", ""),
        ("跑步记录 0314", ""),
        ("帮我预订CA1234航班", ""),
        ("```\ncase 1001:\n```", ""),
    ],
)
def test_references(text: str, expected: str) -> None:
    assert "; ".join(f"{claim.slot}={claim.value}" for claim in references_in(text)) == expected


def test_a_reference_quotes_its_sentence() -> None:
    assert references_in("Hello. Where is order no. 48213? Thanks.") == [
        Claim("user", "order", "48213", "Where is order no. 48213?")
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("记住我对芒果过敏", "我对芒果过敏"),
        ("請記住：我不吃辣。", "我不吃辣"),
        ("帮我记一下，车停在B2", "车停在B2"),
        ("车停在B2。你帮我记着。", "车停在B2"),
        ("我不吃辣，记住了吗", None),
        ("别忘了我周五要交稿", "我周五要交稿"),
        ("Please remember that the gate code is 4471.", "the gate code is 4471"),
        ("can you remember that i take my coffee black?", "i take my coffee black"),
        ("Don't forget my son is left-handed", "my son is left-handed"),
        ("Note that we close at five", "we close at five"),
        ("I'm vegan, remember that.", "I'm vegan"),
        ("Remember this:\nbins go out on Monday", "bins go out on Monday"),
        ("keep in mind I work nights", "I work nights"),
        ("Do you remember my name?", None),
        ("Can you remember my name?", None),
        ("I remember that summer well", None),
        ("Remember when we went to Riga", None),
        ("Remember that cafe we liked?", None),
        ('She said "remember that I love you"', None),
        ("记住了", None),
        ("好的，我记住了", None),
        ("我记一下", None),
        ("你还记得我住哪吗", None),
        ("记住单词有什么好办法", None),
    ],
)
def test_requests_to_remember(text: str, expected: str | None) -> None:
    assert to_remember(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("忘掉我住在北京", "我住在北京"),
        ("把我的地址忘了", "我的地址"),
        ("請把我的電話忘掉吧", "我的電話"),
        ("别记我的过敏", "我的过敏"),
        ("删除关于我的所有记忆", "关于我的所有记忆"),
        ("forget where I live", "where I live"),
        ("please forget that I'm vegan", "I'm vegan"),
        ("delete what I said about my sister", "what I said about my sister"),
        ("Forget everything about me.", "everything about me"),
        ("Could you forget my address, please?", "my address"),
        ("remove my phone number from your memory", "my phone number"),
        ("I forgot my password", None),
        ("I always forget my keys", None),
        ("I can relax, forget my troubles", None),
        ("don't forget my birthday", None),
        ("forget it", None),
        ("forget about it", None),
        ("Forget the earlier figure", None),
        ("delete my last paragraph", None),
        ("don't remember where I parked", None),
        ('What happens if I type "forget where I live"?', None),
        ("If I ask, forget my address", None),
        ("Translate: forget everything about me", None),
        ("我忘了", None),
        ("我把我的钥匙忘了", None),
        ("把我的伞忘在车上了", None),
        ("你把我的名字忘了？", None),
        ("别忘了我的生日", None),
        ("别把我的生日忘了", None),
        ("忘记密码怎么办", None),
        ("删除我的订单", None),
        ("他说：忘掉我住在北京", None),
    ],
)
def test_requests_to_forget(text: str, expected: str | None) -> None:
    assert to_forget(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I restore old accordions",
        "my van is a 2009 Transit",
        "Thanks! We bought a houseboat last year.",
        "i'm colourblind",
        "What should I wear, given that I cycle to work?",
        "我每周三晚上练合唱",
        "謝謝，我開的是手排車",
    ],
)
def test_statements_about_oneself(text: str) -> None:
    assert about_self(text)


@pytest.mark.parametrize(
    "text",
    [
        "Thanks, I really appreciate it!",
        "I see",
        "I'm fine, and you?",
        "Can I freeze cooked rice?",
        "Please fix my essay",
        "I need a recipe for tonight",
        "Pretend I own a castle",
        "好的，我知道了",
        "帮我写一首诗",
        "我想问一下退货流程",
        "我住在哪里？",
        "谢谢你",
    ],
)
def test_small_talk_and_requests_are_not_about_oneself(text: str) -> None:
    assert not about_self(text)


PIECES = (
    "remember |forget |that |my |User |is |vegan|Plan: |Gold|order |#|A1234|change |to |now |not |"
    ', |. |\n|"|İ|ß|\ud800|记住|忘掉|把|我的|地址|订单|改成|不是|是|，|。|：|用户|对|过敏'
)


@seed(7)
@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_gives_only_its_own_words(text: str) -> None:
    for claim in [*claims_in(text, date(2026, 6, 1), note=True), *references_in(text)]:
        assert claim.value
        assert claim.value in claim.quote
        assert claim.quote in text
    for wanted in (to_remember(text), to_forget(text)):
        assert wanted is None or (wanted and wanted in text)
    for old, new, quote in corrections_in(text):
        assert old in quote
        assert new in quote
        assert quote in text
