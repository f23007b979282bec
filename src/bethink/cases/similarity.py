"""Whether two wordings are of the same problem, or of the same step."""

import functools
from typing import NamedTuple

from bethink.cases.remedies import ACTIONS, ENDING
from bethink.text.patterns import HAN, aligned, compiled
from bethink.text.terms import word_codes

_TOPICS = {
    "payment": (
        r"pay|paid|payment|checkout|check out|card|transaction|declined",
        "支付|付款|付不了款?|付钱|结算|银行卡|信用卡",
    ),
    "billing": (r"(?:over)?charged|billed", "扣款|扣费|扣了|多扣|收费"),
    "refund": (r"refund", "退款|退钱|到账"),
    "delivery": (r"deliver|delivery|package|parcel|shipment|shipp|arriv|tracking", "快递|包裹|物流|发货|送到|配送|货"),
    "login": (r"(?:log|sign)(?:ging|ing)? ?(?:in|on|into)|password|locked out", "登[录陆]|登不[上进了]去?|密码"),
    "network": (r"wi-?fi|internet|network|online|router", "网络|网速|断网|上网|上不了网|联网|宽带|掉线|路由器"),
    "crash": (r"crash|freez|froze|frozen", "闪退|崩溃|崩了|死机|卡死"),
    "printing": (r"print|printer", "打印机?"),
}
_OBJECTS = {
    "app": (r"app|application|client", "应用程序|应用|软件|客户端"),
    "computer": (r"computer|laptop|pc|machine", "电脑|笔记本"),
    "card": (r"(?:bank |credit |debit )?card|payment method", "银行卡|信用卡|卡"),
}
_EMPTY_WORDS = (
    r"\b(?:problem|issue|error|fail\w*|work\w*|keeps?|still|same|back|last|time|today|yesterday|please|help"
    r"|tr(?:y|ied|ying)"
    r"|get\w*|got|says?|shows?|cant|cannot|wont|doesnt|isnt|didnt|unable|order|now|happen\w*|fix\w*|solved|resolved"
    r"|thanks?"
    r"|luck|went|week|hi|hello|broken|stopped|message|code|came|hav\w+|trouble|nothing|one|thing|gone|trick)s?\b"
    r"|问题|失败|错误码?|报错|提示|显示|一直|总是|老是|还是|仍然|依然|上次|上回|之前|那个|这个|今天|昨天|刚才|现在"
    r"|怎么办?|为什么|订单号?|无法|没法"
    r"|不[了上行能]|重新|尝试|试试|一下|一次|[之以]后|出现|解决|可以|时候|成功|同样|一样|已经|没有?用?"
    r"|[我你您的了吗呢啊吧呀又也都就还再在是把请先和后来好]"
)


class Wording(NamedTuple):
    """The words by which a problem or a step is compared with another."""

    kinds: frozenset[str]
    """A problem's topics, or a step's actions."""
    terms: frozenset[str | int]
    """Its kinds and its other telling words."""

    def overlap(self, other: "Wording") -> float:
        """The share of the shorter wording that the other has too. Different kinds have nothing in common."""
        if self.kinds and other.kinds and self.kinds.isdisjoint(other.kinds):
            return 0.0
        return len(self.terms & other.terms) / max(1, min(len(self.terms), len(other.terms)))


@functools.lru_cache(maxsize=4096)
def problem_wording(text: str) -> Wording:
    """Return the topics and other content words of a problem."""
    topics, rest = _take(_groups("topics"), aligned(text))
    words, runs = _content(rest)
    pairs = {run[at : at + 2] for run in runs for at in range(len(run) - 1)}
    return Wording(topics, frozenset({*topics, *words, *pairs}))


@functools.lru_cache(maxsize=4096)
def step_wording(text: str) -> Wording:
    """Steps are shortened freely in Chinese, so they are compared by single characters."""
    actions, rest = _take(_groups("actions"), aligned(text))
    objects, rest = _take(_groups("objects"), rest)
    words, runs = _content(rest)
    return Wording(actions, frozenset({*actions, *objects, *words, *"".join(runs)}))


def retells(told: str, proposed: str) -> bool:
    """Whether a step as the user tells it could be the proposed one: half of it agrees, in more than a common verb."""
    one, other = step_wording(told), step_wording(proposed)
    return one.overlap(other) >= 0.5 and bool((one.terms & other.terms) - one.kinds)


@functools.cache
def _groups(table: str) -> str:
    kinds = {"topics": _TOPICS, "actions": ACTIONS, "objects": _OBJECTS}[table]
    return "|".join(
        rf"(?P<{kind}>(?<![a-z])(?:{english}){ENDING}(?![a-z])|{chinese})" for kind, (english, chinese) in kinds.items()
    )


def _take(groups: str, plain: str) -> tuple[frozenset[str], str]:
    pattern = compiled(groups)
    return frozenset(match.lastgroup or "" for match in pattern.finditer(plain)), pattern.sub(" ", plain)


def _content(plain: str) -> tuple[list[int], list[str]]:
    plain = compiled(_EMPTY_WORDS).sub(" ", plain)
    words = compiled(r"(?<![a-z\d-])\d?[a-z][a-z']*(?![a-z\d-])").findall(plain)
    return [code for word in words for code in word_codes(word)], compiled(f"[{HAN}]+").findall(plain)


def reference_key(reference: str) -> str:
    """Return an id folded and without punctuation, for comparing."""
    return compiled(r"[\W_]").sub("", aligned(reference))
