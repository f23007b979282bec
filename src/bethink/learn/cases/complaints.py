"""Finds a problem whose symptom is worded in no known way, by its id or by the repair proposed for it."""

from bethink.learn.rules.message import aligned, compiled
from bethink.text.intents import is_small_talk

from .clauses import LONGEST_QUOTE, quote
from .effects import MISHAP
from .events import FICTION, case_events
from .symptoms import SUPPOSED

_READ = 400
# Each of these is advised for a fault and for little else.
_REPAIR = (
    r"\b(?:re-?(?:start|boot|install|bind|pair|connect|load)|unplug|power[- ]?cycl|refresh(?:ing)? the page"
    r"|clear\w* (?:\w+ ){0,2}(?:cache|cookies)|off and (?:back )?on|(?:log|sign)\w* out and|latest version)"
    r"|重[启装连登]|重新(?:绑|登|安装|启动|连|配对|插)|解绑|清\w{0,5}缓存|刷新|恢复出厂|最新版"
)
_NO_COMPLAINT = (
    r"\b(?:how (?:do|can|to|would|should)|what(?:'s| is| are)|which|explain|write|recommend|tips|ideas|best|want to"
    r"|need to|thanks?|steps|set(?:ting)? ?up)\b"
    r"|如何|怎样|怎么(?!办|回事|都|也|老|总|又|还|不|没)|什么是|哪|谢|推荐|教|写|我[想要](?!反)"
)
_FAULT = (
    rf"\b(?:{MISHAP}|won'?t \w+|(?:is|are|does)(?:n'?t| not) (?!need|urgent|mine|matter)\w+|has no|stopped|offline|dead"
    r"|blank|stuck|invalid|broken|(?:is|went|goes|stays) black|keeps \w+ing)\b"
    r"|\b(?:can'?t (?!wait|decide|remember|make|attend|thank)\w+|have no (?!idea|question|complaint|problem|issue)\w+"
    r"|ha(?:ve|s)n'?t (?:received|got|updated|moved|changed)|^no (?!problem|thank|worr|rush|need|issue)\w+ (?:since|on"
    r"|at|in|from))\b"
    r"|(?<![我们])不(?![想要需用错客是太急好知过如少同])\w|\w不[了上出进开到动着]|没有?(?:反应|声|电|信号)|总是|老是"
)
_ASKS_FOR_ID = r"\b(?:order|ticket|case|reference) (?:number|id|no)\b|单号|订单编号"
_LABELLED_ID = r"(?i)\b(?:order|ticket|ref|reference)[ :#.]{1,3}([a-z]{1,6}-?\d{3,20})\b"
_BARE_ID = r"(?i)\W*(?:(?:it'?s|it is|sure|yes|是|好的)\W*){0,2}([a-z]{0,6}-?\d[a-z\d-]{3,30})\W*"


def fault_in(text: str) -> str:
    """A message that names an order or ticket as a problem, if it says that something does not do its job."""
    plain = aligned(text[:_READ])
    return complaint_in(text) if compiled(_FAULT).search(plain) and not compiled(r"[?吗]").search(plain) else ""


def labelled_ids(text: str) -> list[str]:
    """Ids that are too loosely worded to be facts, but will do to file a problem under."""
    return compiled(_LABELLED_ID).findall(text[:_READ])


def id_given(question: str, answer: str) -> str:
    """The id with which a user answers when asked for one."""
    given = compiled(_BARE_ID).fullmatch(answer)
    return given[1] if given and compiled(_ASKS_FOR_ID).search(aligned(question)) else ""


def proposes_repair(reply: str) -> bool:
    if not compiled(_REPAIR).search(aligned(reply[:_READ])):
        return False
    first = case_events(reply[:_READ], "assistant", troubled=True)[:1]
    return any(compiled(_REPAIR).search(aligned(step.step)) for step in first)


def complaint_in(text: str) -> str:
    """A short message as a problem, unless it asks how to do something."""
    if len(text) > 2 * LONGEST_QUOTE or is_small_talk(plain := aligned(text)):
        return ""
    return "" if compiled(f"{_NO_COMPLAINT}|{SUPPOSED}|{FICTION}").search(plain) else quote(text, 0, len(text))
