"""Tells whether a Chinese clause is asserted, and whether a missing subject is the speaker."""

from bethink.extract.kin import CHINESE_KIN
from bethink.extract.rules.message import FoldedText, Span
from bethink.text.patterns import compiled

NEAR = 24
PUNCTUATION = r",。!?;\n~() .—:"
_REACH = 120
_OTHERS = rf"[你您他她]|{CHINESE_KIN}|公司|店|同学|邻居|客户"
_STOP = r"(?s:.*)[。!?\n]"
_UNREAL = (
    r"如果|假如|要是|假设|万一|倘若|假使|若是|即使|就算|哪怕|除非|只要|希望|但愿|梦见|梦到|以为|幻想|比如"
    r"|例如|听说|据说|等我|等到|将来|以后(?!叫|请|就叫|[别不]|就?常住)"
    r"|(?<![我你话实来再便接])(?<!跟你)(?<!医生)(?<!忘了)说(?![实一句到起])|声称|告诉我|问我|觉得我"
    r"|认为我|怕我|担心我|不是我"
    r"|并非"
)
_ASKS = (
    r"[吗么]$|[吧]$(?<!叫我..吧)(?<!叫我...吧)|哪|什么|啥|谁|多少|几岁|是不是|有没有|是否|怎么(?!喜欢|爱"
    r"|吃)|([^\W\d])不\1|的话$|的时候|时$"
)
_TAG = r",?(?:对吧|对吗|是吗|是吧|对不对)"


def is_asserted(message: FoldedText, span: Span) -> bool:
    """Return whether the clause at `span` is stated, and not asked or supposed."""
    start, end = span
    floor = max(0, start - _REACH)
    stop = compiled(_STOP).match(message.plain, floor, start)
    if message.within(_UNREAL, stop.end() if stop else floor, min(start + 3, end)):
        return False
    return not (message.within(_ASKS, start, end) or message.at(rf"\?|{_TAG}", end))


def opens_message(message: FoldedText, start: int) -> bool:
    """A dropped subject is the speaker only while nobody else has come up."""
    return start < NEAR and not compiled(_OTHERS).search(
        compiled("你好|[跟和]你说|告诉你").sub("", message.plain[:start])
    )
