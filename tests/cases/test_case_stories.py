"""Support conversations through the public API. "> " marks the assistant, and "" the start of a later session."""

from datetime import UTC, datetime, timedelta

import pytest
from talk import assistant, small_talk, text_of, user

from bethink import Memory

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture
def customer():
    with Memory(":memory:", embedder=None, clock=lambda: MONDAY + timedelta(days=20)) as memory:
        yield memory.user("customer")


def talk(customer, *lines):
    day = 0
    for turn, line in enumerate(lines):
        if not line:
            day += 2
            continue
        role, at = "assistant" if line.startswith("> ") else "user", MONDAY + timedelta(days=day, minutes=turn)
        customer.add({"role": role, "content": line.removeprefix("> "), "at": at}, session=f"s{day}", transcript=False)
    return customer.cases()


def steps(case, outcome):
    return [step.text for step in case.steps if step.outcome == outcome]


@pytest.mark.parametrize(
    ("reference", "failed", "fix", "story"),
    [
        pytest.param(
            *("GD88213", "重启", "固件"),
            [
                *("路由器老是掉线，工单号GD88213", "> 您先重启一下路由器"),
                *("重启过了，照样掉", "", "路由器的问题怎么说", "> 麻烦升级一下固件"),
                *("升级完就不掉线了", "又跟上回一样了"),
            ],
            id="GD88213",
        ),
        pytest.param(
            *("TK-5521", "密码", "时间"),
            [
                *("账号登不上去", "> 已为您建立工单TK-5521，请先重置密码"),
                *("重置了也没用", "", "还是登不上", "> 请把手机时间设为自动同步"),
                *("哎，进去了！", "上次是怎么弄好的来着"),
            ],
            id="TK-5521",
        ),
        pytest.param(
            *("77120934", "重装", "USB"),
            [
                *("打印机不出纸，也没反应", "> 请问订单号是多少？", "77120934"),
                *("> 请重装驱动试试", "装了，没变化", "", "接着说打印机"),
                *("> 换一根USB线看看", "换了线能打了", "老问题又出现了"),
            ],
            id="77120934",
        ),
        pytest.param(
            *("WX-9002", "断电", "滤网"),
            [
                *("洗衣机不排水，报E21，单号WX-9002", "> 请断电五分钟后再开机"),
                *("试了 不管用", "", "洗衣机还是不排水", "> 请清理右下角的排水滤网", ""),
                *("清完滤网排水正常了", "洗衣机又那样了"),
            ],
            id="WX-9002",
        ),
        pytest.param(
            *("RJ-1188", "缓存", "显卡"),
            [
                *("软件一打开就闪退 工单RJ-1188", "> 请清除缓存", "清了缓存还闪退", ""),
                *("我自己把显卡驱动更新了一下，现在不闪退了", "那个问题又来了"),
            ],
            id="RJ-1188",
        ),
        pytest.param(
            *("AA-1001", "重启", "绑定"),
            [
                *("订单AA-1001支付失败", "> 请重启App", "还是失败"),
                *("另外订单BB-2002的页面打不开", "> BB-2002请清除缓存", "BB-2002好了", ""),
                *("AA-1001还是付不了", "> 请重新绑定银行卡", "绑完付上了"),
                *("付款那个问题又出现了",),
            ],
            id="AA-1001",
        ),
        pytest.param(
            *("WF-4812", "重启", "信道"),
            [
                *("家里wifi特别慢，工单WF-4812", "> 请重启光猫", "重启完好了一会儿又慢了"),
                *("", "网速还是慢", "> 请把信道切换到11", "切了之后再也没卡过"),
                *("还是上次那个事",),
            ],
            id="WF-4812",
        ),
        pytest.param(
            *("T-88120", "cache", "graphics"),
            [
                *("App crashes on launch, ticket T-88120", "> Try clearing the cache.", "cleared it, no change"),
                *("", "still crashing", "> Please update your graphics driver."),
                *("No more crashes since the update", "Ugh, it's crashing again"),
            ],
            id="T-88120",
        ),
        pytest.param(
            *("CS-5530", "password", "VPN"),
            [
                *("I can't log in", "> I've opened ticket CS-5530. Could you reset your password?"),
                *("did that, still locked out", "", "any other ideas on the login?"),
                *("> Turn off your VPN and try again.", "I'm in!", "Same problem as last time"),
            ],
            id="CS-5530",
        ),
        pytest.param(
            *("RT-2214", "reboot", "firmware"),
            [
                *("wifi drops every ten minutes, ticket RT-2214", "> Can you reboot the router?"),
                *("rebooted twice and it keeps dropping", "", "hi, about the wifi"),
                *("> Let's upgrade the firmware.", "", "Hasn't dropped once since I upgraded the firmware"),
                *("it's doing it again",),
            ],
            id="RT-2214",
        ),
        pytest.param(
            *("AB-1001", "restart", "card"),
            [
                *("Payment fails on order AB-1001", "> Please restart the app.", "didn't work"),
                *("Also the page for order CD-2002 won't load", "> For CD-2002, clear your cookies."),
                *("CD-2002 loads now", "", "AB-1001 is still failing", "> Remove the card and add it again."),
                *("worked like a charm", "the payment problem is back"),
            ],
            id="AB-1001",
        ),
        pytest.param(
            *("VC-1212", "rejoin", "permission"),
            [
                *("nobody can hear me on calls, mic not working. ticket VC-1212", "> Leave and rejoin the call."),
                *("tried that already", "> Great, that should be fixed now.", "", "mic still doesn't work"),
                *("> Grant microphone permission in Settings.", "yep that was it", "mic's acting up again"),
            ],
            id="VC-1212",
        ),
        pytest.param(
            *("CF-6767", "unplug", "descal"),
            [
                *("Coffee machine is leaking, order CF-6767", "> Unplug it for a minute."),
                *("It's leaking just as much", "", "coffee machine update?", "> I'd suggest descaling it."),
                *("ok will try tonight", "", "Descaled it and the leak has stopped", "It's started again"),
            ],
            id="CF-6767",
        ),
        pytest.param(
            *("LK-8118", "recalibrat", "batter"),
            [
                *("Smart lock jams halfway, ticket LK-8118", "> Recalibrate it in the app."),
                *("worked for an hour then jammed again", "", "lock still jamming"),
                *("> Swap the batteries for fresh alkalines.", "Sorted, cheers", "lock's playing up again"),
            ],
            id="LK-8118",
        ),
    ],
)
def test_a_third_visit_gets_the_id_the_fix_and_the_failed_step(customer, reference, failed, fix, story):
    *earlier, question = story
    talk(customer, *earlier)
    (case,) = customer.cases(reference=reference)
    (verified,), (tried,) = steps(case, "verified"), steps(case, "failed")
    assert fix.lower() in verified.lower()
    assert failed.lower() in tried.lower()
    prompt = customer.context({"role": "user", "content": question}, session="third").messages[-1]["content"]
    assert f"Case {reference}" in prompt
    for step in case.steps:
        assert f"{step.at.date()} {step.outcome}: {step.text}" in prompt


PRINTER = ("my printer won't print, order AB-1234", "> Update the driver.")
JAMMED = ("打印机卡纸了，打印不了，订单AB-1234", "> 请更新驱动")


@pytest.mark.parametrize(
    ("opening", "replies"),
    [
        (PRINTER, ["it updated fine", "ok I can try that now", "my colleague's printer prints fine"]),
        (PRINTER, ["it printed fine before the update", "it prints now but only blank pages"]),
        (PRINTER, ["> It's printing now, the problem is fixed.", "I got a new printer and it prints fine"]),
        (JAMMED, ["好的，我打开了", "更新成功了", "客服说不会再卡纸了", "没更新驱动，也能打印了"]),
        (("app crashes on launch", "> Update the driver."), ["it's crashing", "it hasn't stopped crashing"]),
        (("the page keeps spinning", "> Update the driver."), ["it's spinning"]),
        (("耳机有杂音，用不了", "> 请更新驱动"), ["有杂音了"]),
    ],
)
def test_what_only_sounds_like_success_verifies_no_proposal(customer, opening, replies):
    talk(customer, *opening)
    for turn, reply in enumerate(replies):
        role, at = "assistant" if reply.startswith("> ") else "user", MONDAY + timedelta(hours=1 + turn)
        customer.add({"role": role, "content": reply.removeprefix("> "), "at": at}, session="s0", transcript=False)
        assert customer.cases()[0].steps[0].outcome != "verified", reply


@pytest.mark.parametrize(
    "story",
    [
        ("The app crashes on launch", "> Reinstall it.", "no more crashes", "", "Ugh, it's crashing again"),
        ("路由器老是掉线", "> 请升级固件", "升级完就不掉线了", "", "又掉线了"),
    ],
)
def test_the_symptom_returning_reopens_the_case(customer, story):
    (case,) = talk(customer, *story)
    assert (case.status, len(steps(case, "verified"))) == ("reopened", 1)


@pytest.mark.parametrize(
    ("story", "outcome"),
    [
        (("The fan stalls at low speed", "> Clean the filter.", "A whole day without a stall"), "verified"),
        (
            ("The oven clock runs fast", "> Reset the timer in Settings.", "Keeps time perfectly now, cheers"),
            "verified",
        ),
        (("The lamp shows code 41", "> Replace the cable.", "Did that, code 41 again"), "failed"),
        (("投影仪画面发黄", "> 请把色温改成标准模式", "果然，颜色对了"), "verified"),
        (("净水器出水特别小", "> 请更换滤芯", "换了，跟之前差不多"), "failed"),
    ],
)
def test_a_case_needs_no_known_symptom_or_outcome(customer, story, outcome):
    (case,) = talk(customer, *story)
    assert [step.outcome for step in case.steps] == [outcome]


@pytest.mark.parametrize(
    ("opening", "reply"),
    [
        *((PRINTER, reply) for reply in ("Thanks, you're a star", "Great, it's downloading", "No, I haven't")),
        *((PRINTER, reply) for reply in ("The printer is in the attic now", "Thanks. The printer is a Canon")),
        *((JAMMED, reply) for reply in ("谢谢，下载好了", "我不在家", "多谢，先这样了")),
    ],
)
def test_politeness_and_asides_are_no_outcome(customer, opening, reply):
    (case,) = talk(customer, *opening, reply)
    assert [step.outcome for step in case.steps] == ["proposed"]


@pytest.mark.parametrize(
    ("story", "outcome"),
    [
        (("My card is declined at checkout", "> Could you try PayPal instead?", "PayPal worked."), "verified"),
        (("My earbuds won't connect", "> Hold both buttons for ten seconds.", "They're paired now!"), "verified"),
        (("网页打不开", "> 换个浏览器试试", "Chrome可以打开"), "verified"),
        (("The washer won't start", "> Please unplug it for a minute.", "I did, but now it shows error E3"), "failed"),
    ],
)
def test_an_outcome_in_the_users_own_terms_is_read(customer, story, outcome):
    (case,) = talk(customer, *story)
    assert [step.outcome for step in case.steps] == [outcome]


@pytest.mark.parametrize(
    "story",
    [
        (
            "咋还没发货啊",
            "> 抱歉，已经帮您催仓库了",
            "",
            "路由器到了 但是装上以后老掉线",
            "> 请把Wi-Fi信道改成11",
            "不掉了",
        ),
        (
            *("Why hasn't my parcel been sent yet?", "> Sorry, I've chased the warehouse.", ""),
            *("The router came, but it keeps disconnecting", "> Change the Wi-Fi channel to 11.", "That fixed it"),
        ),
    ],
)
def test_a_later_problem_with_the_same_purchase_is_another_case(customer, story):
    late, dropping = talk(customer, *story)
    assert (late.status, steps(late, "verified")) == ("open", [])
    assert dropping.status == "solved"
    assert "11" in steps(dropping, "verified")[0]


def test_the_reply_takes_back_what_only_sounded_like_a_fix(customer):
    sarcasm = ("The sound lags behind the picture", "> Restart the TV.", "Oh great, now it's even further behind")
    (case,) = talk(customer, *sarcasm, "> Oh no, sorry. Try switching the audio output to stereo.")
    assert (case.status, steps(case, "verified")) == ("open", [])


@pytest.mark.parametrize("said", ["ok, I'll try that tonight", "Thanks", "好的，我试试"])
def test_a_glad_reply_cannot_verify_a_step(customer, said):
    (case,) = talk(customer, *PRINTER, said, "> Wonderful, glad to hear that it's fixed!")
    assert (case.status, steps(case, "verified")) == ("open", [])


def test_what_is_back_reopens_a_case_unless_it_was_missing(customer):
    story = ("Banners cover the editor", "> Disable the extension.", "That fixed it", "The banners are back")
    assert [case.status for case in talk(customer, *story)] == ["reopened"]


def test_a_repair_in_the_first_report_has_failed(customer):
    (case,) = talk(customer, "The hob hums loudly. I've already unplugged it overnight.")
    assert (case.problem, steps(case, "failed")) == ("The hob hums loudly", ["I've already unplugged it overnight"])


def test_a_later_chat_on_something_else_leaves_the_case_alone(customer):
    (case,) = talk(customer, *PRINTER, "", "my bread is too dense", "> Try a longer rise.", "that worked")
    assert [(step.text, step.outcome) for step in case.steps] == [("Update the driver", "proposed")]


@pytest.mark.parametrize(
    "story",
    [
        ("我今天心情不好", "> 试试出去散散步", "散完步好多了"),
        ("订单AB-1234什么时候发货？", "> 明天发货", "好的谢谢"),
        ("新路由器很好用，从来不掉线",),
        ("I don't need order AB-1234 any more", "> I've cancelled it.", "all good"),
        ("The stock market crashed again", "> Try not to check it daily."),
        ("I'm stuck on chapter three of my novel", "> Try switching the point of view.", "that did it"),
    ],
)
def test_ordinary_talk_makes_no_case(customer, story):
    assert talk(customer, *story) == []


@pytest.mark.parametrize("problem", ["Order QX-20931 keeps failing with an error", "About order QX-20931: no joy"])
def test_an_outcome_that_is_not_read_still_reaches_the_prompt(opened, store, clock, problem):
    scope = opened(store, embedder=None).user("mei")
    scope.add(small_talk(40), session="noise")
    scope.add([user(problem), assistant("Please restart the app."), user("Zilch")], session="mon")
    scope.add([user("Order QX-20931 again"), assistant("Please rebind your card."), user("Bingo")], session="wed")
    clock.advance(days=20)
    prompt = text_of(scope.context("That problem from last week is back", session="new"))
    assert all(said in prompt for said in ("QX-20931", "restart", "Zilch", "rebind", "Bingo"))


def test_an_old_case_is_found_by_its_id_among_very_many(plain):
    for number in range(100):
        said = [user(f"Order QX-{7000 + number} keeps failing with an error"), assistant("Please restart the app.")]
        plain.add([*said, user("That fixed it")], session=str(number))
    for number in (7000, 7099):
        assert f"Case QX-{number}" in text_of(plain.context(f"What happened with order QX-{number}?", session="new"))
