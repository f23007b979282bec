"""Finds what a Chinese speaker has settled on doing on some day."""

from collections.abc import Iterator

from bethink.extract.rules.chinese.clauses import PUNCTUATION, is_asserted, opens_message
from bethink.extract.rules.message import FoldedText, Placed, Span
from bethink.text.patterns import any_of, compiled

_EVENT = any_of(
    """交房 收房 搬家 面试 复查 复诊 体检 考试 开会 会议 出差 手术 签约 签合同 入职 报到 答辩 开庭 婚礼 结婚
    领证 航班 飞机 高铁 火车 出发 看牙 牙医 看病 看医生 产检 打疫苗 提车 交稿 交租 交房租 还款 还贷 截止
    汇报 演讲 比赛 演出 聚餐 聚会 家长会 开学 出院 住院 约了 预约"""
)
_CLAUSE = (
    r"(?:请?你?(?:帮我)?记(?:住|一下|得|下)(?:一下)?|别忘了|对了|另外|还有|不过|但是?|因为|所以|其实|然后|那){0,3}"
    rf"((?:[^{PUNCTUATION}]|(?<=\d):(?=\d)){{1,80}})"
)
_DAY_CUE = r"[明后今][天晚早]|明日|(?:周|星期|礼拜)[一二三四五六日天]|[\d一二三四五六七八九十][号日]|天[之以]?后"
_DAY = (
    r"(?:大?[明后今][天晚早日]|(?:下下?|这|本)?个?(?:周|星期|礼拜)[一二三四五六日天]|(?:\d{4}年)?(?:下个?月"
    r"|[\d一二三四五六七八九十]{1,2}月)?"
    r"[\d一二三四五六七八九十]{1,3}[号日]|[\d一两三四五六七八九十]{1,2}天[之以]?后)"
)
_HOUR = r"(?:[早晚]上|[上中下]午|一早|傍晚)?(?:[\d一二两三四五六七八九十]{1,3}[点:](?:半|\d\d分?)?)?[之以]?前?"
_OWN_PLAN = (
    rf"(?:我们?{_DAY}{_HOUR}|{_DAY}{_HOUR}我们?)(?:还|就|也)?"
    r"(?![是很好太真挺会能可应才再都也还就在有觉的]|生日|休息|\d|线|楼)\w\w|"
    rf"(?:我们?{_DAY}{_HOUR}|{_DAY}{_HOUR}我们?)(?:还|就|也)?(?:会[去把给到]|在\w{{2,8}}[开办考见有])\w|我(?:已经)?"
    rf"(?:答应|约|预约|订)[了好]?\w{{0,8}}?{_DAY}"
)
# With no subject, only a verb straight after the day tells the speaker's plan from 明天股市开盘.
_DOING = (
    r"(?!打[折雷烊]|见[分效真]|回[暖升落温潮]|还[是有会在没]|[去带]?不)"
    r"(?:[要得](?![下降变刮升涨跌])|必须"
    r"|[去带陪给把跟和交接送取拿提签办考搬飞回还付缴补修做见请领寄买拍打]|参加|[开出](?![始门太盘])"
    r"|[上下](?=[线课台单])|[退续验]|装修|发[布货版言])"
)
_APPOINTMENT = (
    rf"(?:我们?的?)?(?:{_DAY}{_HOUR}(?:我们?)?(?:还|就|也)?(?:要|得)?(?:去\w{{0,6}}?|[和跟]\w{{1,5}}?"
    rf"|有[个场]?\w{{0,4}}?|是我的?\w{{0,4}}?|孩子|做|参加\w{{0,6}}?|的)?{_EVENT}"
    rf"|{_EVENT}(?:定在|改到|是|在){_DAY}"
    rf"|\w{{2,6}}?{_DAY}就?要?(?:到期|截止))"
)
_UNSETTLED = (
    r"可能|也许|大概|或许|想|打算|考虑|看看|试试|再说|不|没|取消|[你您]|每|或|完(?!成|$)|时[就再]|时候|要找|[前后]$"
    r"|了$(?<!要..了)(?<!就..了)(?<!要...了)|上个?(?:周|星期|礼拜)|见[啦哦呀]?$|聊$|告诉|紧张|准备换"
)


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the plans and appointments in a message's Chinese, each with its position."""
    if compiled(_DAY_CUE).search(message.plain):
        for clause in compiled(_CLAUSE).finditer(message.plain):
            if compiled(_DAY_CUE).search(clause[1]):
                yield from _planned(message, clause.span(1))


def _planned(message: FoldedText, span: Span) -> Iterator[Placed]:
    appointment = message.at(_APPOINTMENT, span[0])
    unowned = appointment or message.at(rf"(?!\d){_DAY}{_HOUR}[还就也]?{_DOING}\w", span[0])
    if unowned and not message.within("我", *span) and not opens_message(message, span[0]):
        return
    if not (unowned or message.at(_OWN_PLAN, span[0])) or message.within(_UNSETTLED, *span):
        return
    # Chinese has no tense, so 我周六去图书馆 may tell of last Saturday.
    is_ahead = appointment or message.within("[明后下要得约订会]|必须|答应|之前", *span)
    # A bracket may cut the plan short before it says what is to be done.
    if is_ahead and not message.at(r"\([^)]{0,40}\)\w", span[1]) and is_asserted(message, span):
        yield from message.commitment(*span, today_counts=bool(appointment and message.within("[要有约]|得去", *span)))
