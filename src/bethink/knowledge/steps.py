"""Whether two wordings are of the same step.

Only words decide. An embedder puts "restart the router" nearer to "replace the router" than to its own translation,
and a wrong merge credits a fix with what another did, while a missed one only lists it twice.
"""

from typing import NamedTuple

from bethink.text.patterns import compiled
from bethink.text.terms import folded, written_codes

_FILLER = (
    r"\[[\w ]+\]|\b(?:please|tr(?:y|ied|ying)|then|first|next|now|simply|maybe|go|give|see|once|twice|back)\b"
    r"|再?(?:试一?试|试一下|试一次|尝试)看?|再试|看看|一[下次遍]|[之以然]后|可以|建议|麻烦|[请您你我把将的了先再后吧下]"
)
_SAME_WORDS = {
    "restart": r"\breboot\w*|\bpower[- ]?cycl\w+",
    "update": r"\bupgrad\w+",
    "change": r"\bswitch(?:ed|ing)?\b(?!.* o(?:n|ff)\b)|\bset(?:ting)?\b",
    "重启": "重新启动",
    "重装": "重新安装",
    "更新": "升级",
    "清": "清[除理空掉]",
    "改": "(?:[修更]改|切换|调整|设置)[成为到]?|[改换调设][成为到]",
}
_OFF = r"\b(?:off|disabl\w+|deactivat\w+|uninstall\w*|unplug\w*|not|without)\b|n't|关|禁用|停用|卸载|取消|不要"


class StepWording(NamedTuple):
    """What two steps are compared by."""

    terms: frozenset[int]
    numbers: frozenset[str]
    turns_off: bool

    def is_same(self, other: "StepWording") -> bool:
        """Return whether one holds all that the other says, and not as much again."""
        if self.turns_off != other.turns_off or (self.numbers and other.numbers and self.numbers != other.numbers):
            return False
        short, long = sorted((self.terms, other.terms), key=len)
        return short <= long and 2 * len(short) > len(long)


def step_wording(text: str) -> StepWording:
    """Return a step's telling words, with the usual ways to say one thing made alike."""
    plain = folded(text)
    turns_off = bool(compiled(_OFF).search(plain))
    for word, pattern in _SAME_WORDS.items():
        plain = compiled(pattern).sub(f" {word} ", plain)
    plain = compiled(_FILLER).sub(" ", plain)
    return StepWording(frozenset(written_codes(plain)) - {0}, frozenset(compiled(r"\d+").findall(plain)), turns_off)
