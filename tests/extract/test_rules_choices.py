import pytest

from bethink.extract.rules import accepted_choice

BOATS = "给你三个名字：\n1. 远帆号：寓意远行\n2. **晚潮号** - 安静\n3. 星渡号"
PLANS = "Option A: Monthly billing, cancel any time.\nOption B: Annual billing (cheaper)."
BULLETS = "Some names:\n- Harbour\n- Harbour Light — warm\n- Skerry"


@pytest.mark.parametrize(
    ("offer", "reply", "expected"),
    [
        (BOATS, "就用第二个", ("晚潮号", "就用第二个")),
        (BOATS, "好，就叫晚潮号吧", ("晚潮号", "就叫晚潮号吧")),
        (BOATS, "不要第一个，用最後一個", ("星渡号", "用最後一個")),
        (BOATS, "3", ("星渡号", "3")),
        (PLANS, "Option B", ("Annual billing", "Option B")),
        (BULLETS, "let's go with the last one", ("Skerry", "let's go with the last one")),
        (BULLETS, "Harbour Light it is. Can you draw a logo?", ("Harbour Light", "Harbour Light it is")),
        ('How about "Ember" or "Flint"?', "the first one", ("Ember", "the first one")),
        ("可以叫「远帆号」或「晚潮号」。", "第二个吧", ("晚潮号", "第二个吧")),
        ("可以叫远帆号、晚潮号或者星渡号。", "就用第一个", ("远帆号", "就用第一个")),
        ("三个名字：远帆号、晚潮号、星渡号。你喜欢哪个？", "就用第二个", ("晚潮号", "就用第二个")),
        ("Would you prefer tea, coffee, or juice?", "I'll take the first", ("tea", "I'll take the first")),
        ("Pick one: 1) Oak 2) Ash 3) Elm", "number two please", ("Ash", "number two please")),
    ],
)
def test_accepted(offer: str, reply: str, expected: tuple[str, str]) -> None:
    assert accepted_choice(offer, reply) == expected


@pytest.mark.parametrize(
    ("offer", "reply"),
    [
        (BOATS, "我考虑一下"),
        (BOATS, "第二个是什么意思？"),
        (BOATS, "第二个不好"),
        (BOATS, "就用第五个"),
        (BOATS, "第一个和第二个都好"),
        (BULLETS, "not the second one"),
        (BULLETS, "Is the second one taken?"),
        (BULLETS, "I like the first one, but let me think about it"),
        (BULLETS, "This is my first time sailing"),
        ("I recommend the index fund.", "let's go with the first one"),
    ],
)
def test_not_accepted(offer: str, reply: str) -> None:
    assert accepted_choice(offer, reply) is None
