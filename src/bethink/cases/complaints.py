"""Finds a problem whose symptom is worded in no known way, by its id or by the repair proposed for it."""

from bethink.cases.clauses import LONGEST_QUOTE, quote
from bethink.cases.effects import MISHAP
from bethink.cases.events import FICTION, case_events
from bethink.cases.remedies import DIAGNOSIS, REMEDY
from bethink.cases.symptoms import CONCERN, SUPPOSED
from bethink.text.intents import is_small_talk
from bethink.text.patterns import aligned, compiled

_READ, _PROMPTLY = 400, 80
# Each of these is advised for a fault and for little else.
_REPAIR = (
    r"\b(?:re-?(?:start|boot|install|bind|pair|connect|load)|unplug|power[- ]?cycl|refresh(?:ing)? the page"
    r"|clear\w* (?:\w+ ){0,2}(?:cache|cookies)|off and (?:back )?on|(?:log|sign)\w* out and|latest version)"
    r"|重[启装连登]|重新(?:绑|登|安装|启动|连|配对|插)|解绑|清\w{0,5}缓存|刷新|恢复出厂|最新版"
)
_NO_COMPLAINT = (
    r"\b(?:how (?:do|can|to|would|should)|what(?:'s| is| are)|which|explain|write|recommend|tips|ideas|best|want to"
    r"|need to|thanks?|steps|set(?:ting)? ?up)\b"
    r"|如何|怎样|怎么(?!办|\w{1,2}[都也]|回事|都|也|老|总|又|还|不|没)|什么是|哪|谢|推荐|教|写|我[想要](?!反)"
)
_FAULT = (
    rf"\b(?:{MISHAP}|won'?t \w+|(?:is|are|does)(?:n'?t| not) (?!need|urgent|mine|matter)\w+|has no|stopped|offline|dead"
    r"|blank|stuck|invalid|broken|(?:is|went|goes|stays) black|keeps \w+ing|nobody can|garbled|wrong)\b"
    r"|\b(?:can'?t (?!wait|decide|remember|make|attend|thank)\w+|have no (?!idea|question|complaint|problem|issue)\w+"
    r"|ha(?:ve|s)n'?t (?:received|got|updated|moved|changed)|^no (?!problem|thank|worr|rush|need|issue)\w+ (?:since|on"
    r"|at|in|from))\b"
    r"|(?<![我们])不(?![想要需用错客是太急好知过如少同])\w|\w不[了上出进开到动着]|没有?(?:反应|动静|声|电|信号)|总是|老[是有]"
)
_PARTS = (
    r"\b(?:settings?|menu|permissions?|drivers?|firmware|cables?|port|plug|filter|sensor|cartridge|toner|valve|hose"
    r"|mode|plugin|extension|config\w*|version)\b|设置|权限|驱动|固件|[电网据]线|电源|接口|滤[网芯]|传感器|墨盒|阀|模式|版本"
)
_ASKING = r"\b(?:i'd like|i'm (?:looking|thinking|planning)|(?:is|are) there)\b|有没有|有啥|有什么|我[想要]"
_CONVERSING = (
    r"[?吗呢吧]|^\W*(?:yes|no|ok|okay|that|this|it|please|and|also|[好对嗯是这那请帮给])"
    r"|\b(?:i|we|you|me|us)\b|[我你您咱]"
)
_PERSONAL = r"\b(?:feel\w*|sleep\w*|tired|stress\w*|anxi\w+|focus|hurts?|pain|he|she)\b|心情|睡|累|焦虑|压力|[疼痛他她]"
_ASKS_FOR_ID = r"\b(?:order|ticket|case|reference) (?:number|id|no)\b|单号|订单编号"
_LABELLED_ID = r"(?i)\b(?:order|ticket|ref|reference)[ :#.]{1,3}([a-z]{1,6}-?\d{3,20})\b"
_BARE_ID = r"(?i)\W*(?:(?:it'?s|it is|sure|yes|是|好的)\W*){0,2}([a-z]{0,6}-?\d[a-z\d-]{3,30})\W*"


def fault_in(text: str) -> str:
    """A message that names an order or ticket as a problem, if it says that something does not do its job."""
    plain = aligned(text[:_READ])
    return _complaint_in(text) if compiled(_FAULT).search(plain) and not compiled(r"[?吗]").search(plain) else ""


def labelled_ids(text: str) -> list[str]:
    """Ids that are too loosely worded to be facts, but will do to file a problem under."""
    return compiled(_LABELLED_ID).findall(text[:_READ])


def id_given(question: str, answer: str) -> str:
    """The id with which a user answers when asked for one."""
    given = compiled(_BARE_ID).fullmatch(answer)
    return given[1] if given and compiled(_ASKS_FOR_ID).search(aligned(question)) else ""


def problem_answered(asked: str, reply: str) -> str:
    """The message as a problem, if the reply's first step is a repair, or other signs show that one is needed."""
    advice = aligned(reply[:_READ])
    is_brief = len(asked.encode(errors="replace")) <= LONGEST_QUOTE
    if not (is_brief or compiled(_REPAIR).search(advice)) or not (problem := _complaint_in(asked)):
        return ""
    if not (steps := case_events(reply[:_READ], "assistant", troubled=True)):
        return ""
    plain, step = aligned(asked), aligned(steps[0].step)
    if compiled(_REPAIR).search(step):
        return problem
    if not is_brief or compiled(f"{_ASKING}|{_PERSONAL}").search(plain):
        return ""
    wrong = compiled(_FAULT).search(plain) or compiled(DIAGNOSIS).search(advice)
    technical = compiled(REMEDY).search(step) or compiled(f"{CONCERN}|{_PARTS}").search(f"{plain} {step}")
    # People seldom state a bare fact about a thing, and get an instruction back, unless the thing is at fault.
    bare = not compiled(_CONVERSING).search(plain) and advice.find(step) < _PROMPTLY
    return problem if sum(map(bool, (wrong, technical, bare))) > 1 else ""


def _complaint_in(text: str) -> str:
    """A short message as a problem, unless it asks how to do something."""
    if len(text) > 2 * LONGEST_QUOTE or is_small_talk(plain := aligned(text)):
        return ""
    return "" if compiled(f"{_NO_COMPLAINT}|{SUPPOSED}|{FICTION}").search(plain) else quote(text, 0, len(text))
