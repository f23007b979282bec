import re
import runpy
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example(capsys, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_support_bot_is_given_the_verified_fix(example):
    prompt, _, reply = example("support_bot.py").partition("客服：")
    assert "Case HF-73015" in prompt
    assert "2026-03-02 failed: 重启" in prompt and "2026-03-04 verified: 解绑" in prompt
    assert "重新绑定" in reply and "重启" not in reply


def test_a_second_customer_is_given_the_first_ones_fix_and_nothing_of_them(example):
    first, _, second = example("shared_support.py").partition("第二位顾客")
    assert "整机保修两年" in first
    assert "Fix: 把无线信道改成6" in second and "Did not help: 重启路由器" in second
    assert not re.search("王|芳|wang|138|73015", second)


def test_the_tutor_resets_one_subject(example):
    assert example("tutor.py").splitlines() == [
        "Before: Wren, adds fractions, measures angles",
        "After the reset: Wren, measures angles",
        "After undoing it: Wren, adds fractions, measures angles",
    ]


@pytest.mark.parametrize(("language", "retcon"), [("en", "nineteen days"), ("zh", "二十六年")])
def test_the_novelist_gets_the_details_back_and_the_retcon_right(example, language, retcon):
    shown = example("novelist.py", language)
    reached, largest = map(int, re.search(r"(\d+) of 20 details .* (\d+) tokens", shown).groups())
    assert largest <= 7192 and f"recalled {retcon}" in shown
    assert all(retcon in line for line in shown.splitlines() if "retconned:" in line)
    assert reached >= 18, [line for line in shown.splitlines() if "MISSED" in line]
