import json
from importlib.resources import files

import pytest

from bethink.extract.outdating import outdates
from bethink.extract.rules import corrections_in


@pytest.mark.parametrize(
    ("text", "old", "new", "stale", "unaffected"),
    [
        ("Rename Mara to Ines.", "Mara", "Ines", "The pilot is Mara.", "Mara is called Ines in the sequel."),
        (
            "Please change the invoice title to Birch Ltd",
            "the invoice title",
            "Birch Ltd",
            "The invoice title is Alder Ltd.",
            "Send the invoice by post.",
        ),
        (
            "move the workshop from Tuesday to Thursday",
            "Tuesday",
            "Thursday",
            "The workshop is on Tuesday.",
            "I swim on Tuesday.",
        ),
        ("Actually it's 14 guests, not 12.", "12", "14 guests", "We expect 12 guests.", "The bus takes 12 minutes."),
        ("make it green instead of red", "red", "green", "The door is red.", "I'm bored already."),
        ("The ferry now costs 40 euros", "The ferry", "40 euros", "The ferry costs 25 euros.", "The ferry was rusty."),
        ("The ship is now called Petrel", "The ship", "Petrel", "The ship is called Heron.", "The ship leaks."),
        ("The deadline has moved to June 9", "The deadline", "June 9", "My deadline is June 2.", "I hate a deadline."),
        ("Scratch the part about the lighthouse", "the lighthouse", "", "She hides in the lighthouse.", "She hides."),
        ("发票抬头改成青禾物流", "发票抬头", "青禾物流", "发票抬头写白桦科技", "发票什么时候寄出？"),
        ("主角不叫林远了，叫林深", "林远", "林深", "主角叫林远，是个邮差", "主角是个邮差"),
        ("把會議從週三改到週五", "週三", "週五", "会议定在周三", "周三我去游泳"),
        ("说错了，不是三楼，是五楼", "三楼", "五楼", "办公室在三楼", "办公室在十三楼"),
        ("预算改为八千元吧", "预算", "八千元", "预算是五千元", "预算很紧"),
        ("飞船的名字改成海燕号", "飞船的名字", "海燕号", "飞船叫苍鹭号", "飞船漏气了"),
    ],
)
def test_a_correction_outdates_only_what_it_changes(text: str, old: str, new: str, stale: str, unaffected: str) -> None:
    (correction,) = corrections_in(text)
    assert correction == (old, new, text)
    assert outdates(correction, stale)
    assert not outdates(correction, unaffected)
    assert not outdates(correction, text)


@pytest.mark.parametrize(
    "text",
    [
        "How do I change the font to bold?",
        "What if we rename Mara to Ines",
        "Don't change the title to anything else",
        "I moved the sofa to the window",
        "It's a marathon, not a sprint",
        'He wrote "change the date to Friday"',
        "要不要把标题改成归途？",
        "别把名字改成林深",
        "如果改成周五会怎样",
        "是不是周三，是的话告诉我",
    ],
)
def test_no_correction(text: str) -> None:
    assert corrections_in(text) == []


@pytest.mark.parametrize(
    ("text", "earlier"),
    [
        ("Change it to Friday", "It is on Monday."),
        ("Mara is now a captain", "Mara is afraid of water."),
        ("Scratch that, make it Friday", "That is on Monday."),
        ("把那个改成周五", "那个会在周一"),
        ("林远改成左撇子", "林远是个邮差"),
    ],
)
def test_a_pronoun_or_a_shared_name_outdates_nothing(text: str, earlier: str) -> None:
    (correction,) = corrections_in(text)
    assert not outdates(correction, earlier)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_only_the_retconned_line_of_a_long_story_is_outdated(language: str) -> None:
    turns = json.loads((files("bethink.demo") / f"{language}.json").read_text(encoding="utf-8"))["turns"]
    marked = {
        (earlier + 1, role)
        for later, turn in enumerate(turns)
        for correction in corrections_in(turn["user"])
        for earlier in range(later)
        for role in ("user", "assistant")
        if outdates(correction, turns[earlier][role])
    }
    assert marked == {(12, "user")}
