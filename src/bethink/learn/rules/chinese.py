"""Reads Chinese clause by clause, carrying the subject over the clauses that drop it."""

from collections.abc import Iterator
from typing import NamedTuple

from . import chinese_rules as rules
from . import chinese_words as words
from .grammar import PET_SLOTS, USER, Mark, Placed, Span, Stance, Value, claims_of, commitment, pet_values
from .kin import CHINESE_KIN, RELATIONS, SLOT_OF
from .message import Message, compiled

_REACH = 120
_NEAR = 24
_PUNCTUATION = r",。!?;\n~() .—:"
# A second 我 starts a clause even without a comma, unless it is somebody's object.
_REST = (
    rf"(?:[^{_PUNCTUATION}我]{{1,60}}+|(?<=[a-z\d]) | (?=[a-z\d])|[.:](?=\d)|(?<=[名日]):"
    r"|我(?:(?<=[给让对和跟与帮替叫是说问把被比像为的在到合得道]我)|(?![叫住对是在有不喜爱养老家的也]|今年"
    r"|现在))){0,8}+"
)
_FILLER = (
    r"(?:请?你?(?:帮我)?记(?:住|一下|得|下)(?:一下)?:?|别忘了|对了|顺便说一?[下句]|另外|还有|而且|不过|但是"
    r"|可是|但|因为|由于|所以|其实"
    r"|然后|毕竟|话说|说实话|你好|您好|哦|嗯|唉|那|就是|告诉你|跟你说|更正:?|补充:?|备注:?|提醒:?)"
)
_WHEN = (
    r"(?:现在|目前|如今|最近|今年|去年|前年|上个?月|上周|这个?月|昨天|今天|前几天|前段时间|年初|以前|之前"
    r"|原来|曾经|小时候|从小|平时|平常"
    r"|每天|一直|一向|长期|后来|周末)"
)
_ADVERBS = (
    rf"(?:{_WHEN}|其实|已经|刚刚|刚|也|还是|还|都|就|又|才|正|真的|确实|特别|非常|比较|超级|超|很|挺|蛮|最"
    r"|好像|可能|似乎|大概|应该|终于|从来"
    r"|个人|自己|本身|天生|有点|一般|基本|完全|一点也|一点都|实在|并|不再|不太|不怎么|不是很|不|没){0,6}+"
)
_SPEAKER = r"(?:我们(?:一家|全家)?|我|本人|俺)"
_CLAUSE = (
    rf"(?=[^{_PUNCTUATION}])(?P<filler>{_FILLER}{{0,3}})(?P<when>{_WHEN}{{0,2}})"
    rf"(?:(?:(?:{_SPEAKER}家?|家里)的?)(?:(?P<kin>{CHINESE_KIN})|[小大老]??(?P<pet>{words.PET}))"
    rf"|(?P<speaker>{_SPEAKER})|(?P<pronoun>[他她它])(?!们))?(?P<rest>{_REST})"
)
_AFTER_NAME = (
    rf"(?:$|\W|[是有在对的说也都就还又去来和跟给要很不最刚住从打喜爱得患搬]|一起|{words.NUMBER}岁|{_WHEN}"
    r"|明天|已经|特别|推荐|小名|外号|昵称|绰号)"
)
_PERSON = rf"({words.PERSON})(?={_AFTER_NAME})"
_DAY_CUE = r"[明后今][天晚早]|明日|(?:周|星期|礼拜)[一二三四五六日天]|[\d一二三四五六七八九十][号日]"
_SUBJECT_NEXT = rf"[作身]为|{_PERSON}"
# A clause with no subject has none to find unless it holds one of these.
_OPENING = rf"{_SUBJECT_NEXT}|\w{{0,16}}?(?:[搬敏养职槽退行升当吃喝戒爱欢迷厌住有诊查开居班标]|{_DAY_CUE})|(?<=今天)"
# After one of these, a dropped subject may be somebody else.
_NEW_TOPIC = rf"(?<=[我们])[家的]|[你您他她它]|[个位只]\w|同学|邻居|客户|[觉认听看发知]\w|{CHINESE_KIN}"
_OF_ONESELF = r"平时|平常|一直|从小|最近(?=[迷爱喜])|家里|(?:现在|目前)(?=住|在\w{2,12}上班)"
_CONTACT = "电话|手机|联系|地址|邮箱"
_MENTION = rf"[和跟给陪带与]我的?({CHINESE_KIN})"
_STOP = r"(?s:.*)[。!?\n]"
_UNREAL = (
    r"如果|假如|要是|假设|万一|倘若|假使|若是|即使|就算|哪怕|除非|只要|希望|但愿|梦见|梦到|以为|幻想|比如"
    r"|例如|听说|据说|等我|等到|将来|以后(?!叫|请|就叫)"
    r"|(?<![我你话实来再便接])(?<!跟你)说(?![实一句到起])|声称|告诉我|问我|觉得我|认为我|怕我|担心我|不是我"
    r"|并非"
)
_ASKS = (
    r"[吗么]$|[吧]$(?<!叫我..吧)(?<!叫我...吧)|哪|什么|啥|谁|多少|几岁|是不是|有没有|是否|怎么(?!喜欢|爱"
    r"|吃)|([^\W\d])不\1|的话$|的时候|时$"
)
_TAG = r",?(?:对吧|对吗|是吗|是吧|对不对)"
# Liking something and at once asking about "it" is a pick from what was offered.
_ASKS_ABOUT_IT = r"[^。!?\n]{0,24}?(?:它|他家|这[儿里家个]|那[儿里家]|(?<!应)该)[^。!?\n]{0,24}[?吗呢]"
_HEDGE = r"好像|可能|似乎|大概|应该|也许|估计"
_CHANGE = r"现在|其实|如今|更正|改成|换成"
_FORMERLY = r"以前|之前|原来|曾经|小时候|不再"
_PASSING = r"今天|今晚|这[周次两几]|本周|下[周个]|明天|暂时|临时|出差|旅游|旅行"
_PASSING_SLOTS = frozenset({"city", "diet", "likes", "dislikes", "employer"})
_OTHERS = rf"[你您他她]|{CHINESE_KIN}|公司|店|同学|邻居|客户"
_DAY = (
    r"(?:大?[明后今][天晚早日]|(?:下下?|这|本)?个?(?:周|星期|礼拜)[一二三四五六日天]|(?:\d{4}年)?(?:下个?月"
    r"|[\d一二三四五六七八九十]{1,2}月)?"
    r"[\d一二三四五六七八九十]{1,3}[号日])"
)
_HOUR = r"(?:[早晚]上|[上中下]午|一早|傍晚)?(?:[\d一二两三四五六七八九十]{1,3}[点:](?:半|\d\d分?)?)?之?前?"
_OWN_PLAN = (
    rf"(?:我们?{_DAY}{_HOUR}|{_DAY}{_HOUR}我们?)(?:还|就|也)?(?:要|得|必须|去|飞|约|会去)\w\w|我(?:已经)?"
    rf"(?:答应|约|预约|订)[了好]?\w{{0,8}}?{_DAY}"
)
_APPOINTMENT = (
    rf"(?:我们?的?)?(?:{_DAY}{_HOUR}(?:我们?)?(?:还|就|也)?(?:要|得)?(?:去\w{{0,6}}?|[和跟]\w{{1,5}}?"
    rf"|有[个场]?\w{{0,4}}?|做|参加\w{{0,6}}?|的)?{words.EVENT}|{words.EVENT}(?:定在|改到|是|在){_DAY})"
)
_UNSETTLED = (
    r"可能|也许|大概|或许|想|打算|考虑|看看|试试|再说|不|没|取消|[你您]|每|或|完|时[就再]|时候|要找|[前后]$"
    r"|了$"
    r"(?<!要..了)(?<!就..了)"
)


class _Subject(NamedTuple):
    name: str
    is_pet: bool = False


_SELF = _Subject(USER)


def read(message: Message) -> Iterator[Placed]:
    plain = message.plain
    if plain.isascii() or not compiled(words.H).search(plain):
        return
    carried: _Subject | None = None
    relative: _Subject | None = None
    relative_at = 0
    is_introduced = False
    for lead in compiled(_CLAUSE).finditer(plain):
        start, end, position = lead.end("filler"), lead.end(), lead.start("rest")
        if start == end:
            continue
        is_plain = position == lead.end("when") and "我" not in lead["rest"]
        if (
            is_plain
            and not carried
            and not compiled(_OPENING if start < _NEAR else _SUBJECT_NEXT).match(plain, position)
        ):
            continue
        span = (start, end)
        claims: list[Placed] = []
        subject = _SELF if lead["speaker"] else None
        if lead["kin"] or lead["pet"]:
            subject, position, found = _relative(message, lead["kin"], lead.span("kin" if lead["kin"] else "pet"))
            yield from _stated(message, _SELF, found, span)
            # A pronoun after two people could mean either.
            relative = None if relative and start - relative_at < _NEAR and relative != subject else subject
            relative_at = end
        elif lead["pronoun"]:
            subject = relative if start - relative_at < _NEAR else None
            if not subject:
                carried = None
                continue
        # In 我查查，电话是…, the number is not the speaker's.
        if (known := subject or carried) and (subject or is_introduced or not message.at(_CONTACT, position)):
            claims += _said_of(message, known, span, position)
        if not subject and not claims and (start < _NEAR or message.at(_SUBJECT_NEXT, position)):
            claims += _without_subject(message, span, position)
        if not lead["kin"] and "我" in lead["rest"]:
            claims += _mentioned(message, span)
        if subject is _SELF or (not subject and (carried == _SELF or start < _NEAR or "我" in lead["rest"])):
            claims += _plan(message, span, is_own=_SELF in (subject, carried))
        yield from claims
        is_introduced = bool(claims)
        carried = subject or (_Subject(claims[-1][1].subject) if claims else None)
        if carried and not claims and (plain[end : end + 1] != "," or message.within(_NEW_TOPIC, position, end)):
            carried = None
        for _, claim in claims:
            if claim.slot in RELATIONS or claim.slot == "species":
                is_pet = claim.slot == "species"
                carried = relative = _Subject(claim.subject if is_pet else claim.value, is_pet)
                relative_at = end
            elif claim.slot in ("family", "pet"):
                carried = None


def _relative(message: Message, kin: str | None, word: Span) -> tuple[_Subject, int, list[Value]]:
    """Who 我表姐阮青 or 我家猫 is, where the words about them start, and what the mention itself says."""
    named = rules.name_after(message, word[1], rules.given_name if kin else rules.pet_name)
    if not named and (person := message.at(rf"(?:是(?={words.PERSON}{rules.END}))?{_PERSON}", word[1])):
        named = None if message.at(words.CONDITION, word[1]) else person.span(1)
    if kin:
        slot = SLOT_OF[kin]
        found = [Value(slot, *named)] if named else []
    else:
        slot = "pet"
        found = pet_values(message, word, named) if named or message.at(_AFTER_NAME, word[1]) else []
    name = message.text[named[0] : named[1]] if named else f"{USER}.{slot}"
    return _Subject(name, not kin), named[1] if named else word[1], found


def _mentioned(message: Message, span: Span) -> Iterator[Placed]:
    mention = message.within(_MENTION, *span)
    if mention and (person := message.at(_PERSON, mention.end())):
        yield from _stated(message, _SELF, [Value(SLOT_OF[mention[1]], *person.span(1))], span)


def _without_subject(message: Message, span: Span, position: int) -> Iterator[Placed]:
    if person := message.at(_PERSON, position):
        kin = message.at(rf"是我的?({CHINESE_KIN}){rules.END}", person.end())
        if kin:
            yield from _stated(message, _SELF, [Value(SLOT_OF[kin[1]], *person.span(1))], span)
        else:
            yield from _said_of(message, _Subject(message.text[position : person.end()]), span, person.end())
    elif role := message.at(r"[作身]为", position):
        if message.within("^我|,我", span[1], span[1] + 2):
            yield from _stated(message, _SELF, rules.TRADE(message, role.end()), span)
    elif _opens_message(message, span[0]):
        habit = message.at(_OF_ONESELF, span[0])
        yield from _said_of(message, _SELF, span, position, alone=not habit)


def _opens_message(message: Message, start: int) -> bool:
    """A dropped subject is the speaker only while nobody else has come up."""
    return start < _NEAR and not compiled(_OTHERS).search(message.plain[:start].replace("你好", ""))


def _said_of(
    message: Message, subject: _Subject, span: Span, position: int, *, alone: bool = False
) -> Iterator[Placed]:
    adverbs = message.at(_ADVERBS, position)
    after = adverbs.end() if adverbs else position
    denied = message.within("[不没]", position, after)
    habit = message.at(rules.DIET_HABIT, denied.start() if denied else after)
    if habit and not message.within(rf"吃素|{words.MEDICATION}", *habit.span()):
        change = bool(message.within(rf"{_CHANGE}|了$", *span))
        if (change or message.is_note or not habit["can"]) and (not alone or message.within(_CHANGE, *span)):
            yield from _stated(message, subject, [Value("diet", *habit.span())], span, Stance(change=change))
        return
    found, marks = rules.RULES.read(message, after, subject.name, alone=alone)
    if not found:
        return
    if found[0].slot == "allergy":
        denied = denied or message.within("(?:不|不再|不会|没有?)过敏", after, span[1])
    over = bool(denied and message.within("了$", *span))
    yield from _stated(message, subject, found, span, Stance(bool(denied), over), marks)


def _is_asserted(message: Message, span: Span) -> bool:
    start, end = span
    floor = max(0, start - _REACH)
    stop = compiled(_STOP).match(message.plain, floor, start)
    if message.within(_UNREAL, stop.end() if stop else floor, min(start + 3, end)):
        return False
    return not (message.within(_ASKS, start, end) or message.at(rf"\?|{_TAG}", end))


def _stated(
    message: Message,
    subject: _Subject,
    found: list[Value],
    span: Span,
    stance: Stance | None = None,
    marks: Mark = Mark.NONE,
) -> Iterator[Placed]:
    if subject.is_pet:
        found = [value for value in found if value.slot in PET_SLOTS]
    if not found:
        return
    if question := message.within(rules.QUESTION, max(value.end for value in found), span[1]):
        span = (span[0], question.start())
    if not _is_asserted(message, span):
        return
    slot = found[0].slot
    if slot in _PASSING_SLOTS and Mark.CHANGE not in marks and message.within(_PASSING, *span):
        return
    if slot == "likes" and message.at(_ASKS_ABOUT_IT, found[-1].end):
        return
    stance = stance or Stance()
    formerly = slot != "hometown" and message.within(_FORMERLY, span[0], found[0].start)
    # 以前不吃辣 and 之前搬到了烟台 do not say how things stand now.
    if formerly and formerly[0] != "不再" and (stance.denied or marks or slot in ("diet", "age", "condition")):
        return
    stance = Stance(
        stance.denied,
        stance.over or bool(formerly),
        bool(message.within(_HEDGE, *span)),
        stance.change or bool(message.within(_CHANGE, max(0, span[0] - 3), span[1])),
    )
    yield from claims_of(message, subject.name, found, span, stance, marks)


def _plan(message: Message, span: Span, *, is_own: bool) -> Iterator[Placed]:
    if not message.within(_DAY_CUE, *span):
        return
    # The clause of 后天上午我有个面试 is cut before its 我.
    if message.at("我", span[1]) and (rest := message.at(rf"[^{_PUNCTUATION}]{{1,60}}", span[1])):
        span = (span[0], rest.end())
    appointment = message.at(_APPOINTMENT, span[0])
    if appointment and not is_own and not message.within("我", *span) and not _opens_message(message, span[0]):
        return
    if not (appointment or message.at(_OWN_PLAN, span[0])) or message.within(_UNSETTLED, *span):
        return
    # Chinese has no tense, so 我周六去图书馆 may tell of last Saturday.
    is_ahead = appointment or message.within("[明后下要得约订会]|必须|答应", *span)
    # A bracket may cut the plan short before it says what is to be done.
    if is_ahead and not message.at(r"\([^)]{0,40}\)\w", span[1]) and _is_asserted(message, span):
        yield from commitment(message, *span, today_counts=bool(appointment and message.within("[要有约]|得去", *span)))
