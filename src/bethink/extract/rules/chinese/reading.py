"""Reads Chinese clause by clause, carrying the subject over the clauses that drop it."""

from collections.abc import Iterator
from typing import NamedTuple

from bethink.extract.rules.chinese import predicates, values, words
from bethink.extract.rules.chinese.clauses import NEAR, PUNCTUATION, is_asserted, opens_message
from bethink.extract.rules.chinese.fronted import fronted
from bethink.extract.rules.chinese.plans import DAY_CUE, planned
from bethink.extract.rules.grammar import PET_SLOTS, USER, Mark, Placed, Span, Stance, Value, claims_of, pet_values
from bethink.extract.rules.kin import CHINESE_KIN, RELATIONS, SLOT_OF
from bethink.extract.rules.message import FoldedText
from bethink.text.patterns import compiled

# A second 我 starts a clause even without a comma, unless it is somebody's object.
_REST = (
    rf"(?>(?:[^{PUNCTUATION}我]{{1,60}}+|(?<=[a-z\d]) | (?=[a-z\d])|[.:](?=\d)|(?<=[名日]):"
    r"|我(?:(?<=[给让对和跟与帮替叫是说问把被比像为的在到合得道]我)|(?![叫住对是在有不喜爱养老家的也]|今年"
    r"|现在|就?搬|已经))){0,8})"
)
_FILLER = (
    r"(?:请?你?(?:帮我)?记(?:住|一下|得|下)(?:一下)?:?|别忘了|对了|顺便说一?[下句]|另外|还有|而且|不过|但是"
    r"|医生说|(?:因为|由于|为了)\w{2,4}?(?:原因|关系|调动|需要)|忘了说|可是|但|因为|由于|所以|其实"
    r"|然后|毕竟|话说|说实话|你好|您好|哦|嗯|唉|那|就是|告诉你|跟你说|更正:?|补充:?|备注:?|提醒:?)"
)
_WHEN = (
    r"(?:(?:[\d一二三四五六七八九十]{1,2}月[份初底]?|[年月]底|(?:过完?年|春节|国庆|毕业|结婚|退休)[之以]?后?)"
    r"(?=我?[就刚]?[搬入跳从加跟随]\w{0,12}了)|前一?阵子?|不久前|这周(?=我?刚)|现在|目前|如今|最近|今年|去年"
    r"|前年|上个?月|上周|这个?月|昨天|今天|前几天|前段时间|年初|以前|之前"
    r"|原来|曾经|小时候|从小|平时|平常"
    r"|每天(?:[早晚]上)?|业余|常年|没事|[前上这]个?(?:礼拜|星期)|前[两三几]个?[天周月年]|[\d一两三几半]个?(?:[天月年周]|星期|礼拜)[之以]?前|一直|一向|长期|后来|周末)"
)
_ADVERBS = (
    rf"(?>(?:{_WHEN}|其实|已经|刚刚|刚|也|还是|还|都|就(?![职读])|又|才|正式?|真的|确实|特别|非常|比较|超级|超|很|挺|蛮|最"
    r"|好像|可能|似乎|大概|应该|终于|从来"
    rf"|[跟随陪和]着?(?:{CHINESE_KIN}|家人|爸妈|父母|公司)(?:一起)?(?=搬)|特(?=[讨喜爱烦])"
    r"|个人|一个人|独自|举家|全家|重新|早就|一点儿也|自己|本身|天生|有点|一般|基本|完全|一点也"
    r"|一点都|实在|并|不再|不太|不怎么|不是很|不|没){0,6})"
)
_SPEAKER = r"(?:我们(?:一家人?|全家|两口子|夫妻俩?)?|我|本人|俺)"
_CLAUSE = (
    rf"(?=[^{PUNCTUATION}])(?P<filler>{_FILLER}{{0,3}})(?P<when>{_WHEN}{{0,2}})"
    rf"(?:(?:(?:{_SPEAKER}家?|家里)(?:养?的)?)(?:(?P<kin>{CHINESE_KIN})|[小大老]??(?P<pet>{words.PET}))"
    rf"|(?P<speaker>{_SPEAKER}(?:[和跟]我?(?:老婆|老公|爱人)(?=[有养住搬]))?)"
    rf"|(?P<pronoun>[他她它])(?!们))?(?P<rest>{_REST})"
)
_AFTER_NAME = (
    rf"(?:$|\W|[是有在对的说也都就还又去来和跟给要很不最刚住从打喜爱得患搬]|一起|{words.NUMBER}岁|{_WHEN}"
    r"|明天|已经|特别|推荐|小名|外号|昵称|绰号)"
)
_PERSON = rf"({words.PERSON})(?={_AFTER_NAME})"
_SUBJECT_NEXT = rf"[作身]为|{_PERSON}"
# A clause with no subject has none to find unless it holds one of these.
_OPENING = (
    rf"{_SUBJECT_NEXT}"
    rf"|\w{{0,16}}?(?:[搬敏养职槽退行升当吃喝戒爱欢迷厌住有诊查开居班标迁家姓叫喊调换孕民称转]|{DAY_CUE})|(?<=今天)"
)
# After one of these, a dropped subject may be somebody else.
_NEW_TOPIC = rf"(?<=[我们])[家的]|[你您他她它]|[个位只]\w|同学|邻居|客户|[觉认听看发知]\w|{CHINESE_KIN}"
_OF_ONESELF = r"平时|平常|一直|从小|最近(?=[迷爱喜])|家里|(?:现在|目前)(?=住|在\w{2,12}上班)"
_CONTACT = "电话|手机|联系|地址|邮箱"
_MENTION = rf"[和跟给陪带与]我的?({CHINESE_KIN})"
# Liking something and at once asking about "it" is a pick from what was offered.
_ASKS_ABOUT_IT = r"[^。!?\n]{0,24}?(?:它|他家|这[儿里家个]|那[儿里家]|(?<!应)该)[^。!?\n]{0,24}[?吗呢]"
_HEDGE = r"好像|可能|似乎|大概|应该|也许|估计"
_CHANGE = r"现在|其实|如今|更正|改成|换成"
_FORMERLY = r"以前|之前|原来|曾经|小时候|不再"
_PASSING_SLOTS = frozenset({"city", "diet", "likes", "dislikes", "employer"})


class _ChineseSubject(NamedTuple):
    name: str
    is_pet: bool = False


_SELF = _ChineseSubject(USER)


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the claims in a message's Chinese, each with its position."""
    plain = message.plain
    if plain.isascii() or not compiled(words.H).search(plain):
        return
    for found, span, stance in fronted(message):
        yield from _stated(message, _SELF, found, span, stance)
    carried: _ChineseSubject | None = None
    relative: _ChineseSubject | None = None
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
            and not compiled(_OPENING if start < NEAR else _SUBJECT_NEXT).match(plain, position)
        ):
            continue
        span = (start, end)
        claims: list[Placed] = []
        subject = _SELF if lead["speaker"] else None
        if lead["kin"] or lead["pet"]:
            subject, position, found = _relative(message, lead["kin"], lead.span("kin" if lead["kin"] else "pet"))
            yield from _stated(message, _SELF, found, span)
            # A pronoun after two people could mean either.
            relative = None if relative and start - relative_at < NEAR and relative != subject else subject
            relative_at = end
        elif lead["pronoun"]:
            subject = relative if start - relative_at < NEAR else None
            if not subject:
                carried = None
                continue
        # In 我查查，电话是…, the number is not the speaker's.
        if not subject and carried and message.at("叫(?!我)", position):
            claims += _called(message, carried, span, position + 1)
        elif (known := subject or carried) and (subject or is_introduced or not message.at(_CONTACT, position)):
            claims += _said_of(message, known, span, position)
        if not subject and not claims and (start < NEAR or message.at(_SUBJECT_NEXT, position)):
            claims += _without_subject(message, span, position)
        if not lead["kin"] and "我" in lead["rest"]:
            claims += _mentioned(message, span)
        if subject is _SELF or (not subject and (carried == _SELF or start < NEAR or "我" in lead["rest"])):
            claims += planned(message, span, is_own=_SELF in (subject, carried))
        yield from claims
        is_introduced = bool(claims)
        carried = subject or (_ChineseSubject(claims[-1][1].subject) if claims else None)
        if carried and not claims and (plain[end : end + 1] != "," or message.within(_NEW_TOPIC, position, end)):
            carried = None
        for _, claim in claims:
            if claim.slot in RELATIONS or claim.slot == "species":
                is_pet = claim.slot == "species"
                carried = relative = _ChineseSubject(claim.subject if is_pet else claim.value, is_pet)
                relative_at = end
            elif claim.slot in ("family", "pet"):
                carried = None


def _relative(message: FoldedText, kin: str | None, word: Span) -> tuple[_ChineseSubject, int, list[Value]]:
    """Who 我同事老周 or 我家猫 is, where the words about them start, and what the mention itself says."""
    named = values.name_after(message, word[1], values.given_name if kin else values.pet_name)
    if not named and (person := message.at(rf"(?:是(?={words.PERSON}{values.END}))?{_PERSON}", word[1])):
        named = None if message.at(words.CONDITION, word[1]) else person.span(1)
    if kin:
        slot = SLOT_OF[kin]
        found = [Value(slot, *named)] if named else []
    else:
        slot = "pet"
        found = pet_values(message, word, named) if named or message.at(_AFTER_NAME, word[1]) else []
    name = message.text[named[0] : named[1]] if named else f"{USER}.{slot}"
    return _ChineseSubject(name, not kin), named[1] if named else word[1], found


def _called(message: FoldedText, subject: _ChineseSubject, span: Span, position: int) -> Iterator[Placed]:
    """A bare 叫… may name whatever the clause before it ended on, so it must look like a person's name."""
    if person := message.at(rf"({words.PERSON}){values.END}", position):
        slot = "name" if subject == _SELF else subject.name.partition(".")[2]
        if slot:
            yield from _stated(message, _SELF, [Value(slot, *person.span(1))], span)


def _mentioned(message: FoldedText, span: Span) -> Iterator[Placed]:
    mention = message.within(_MENTION, *span)
    if mention and (person := message.at(_PERSON, mention.end())):
        yield from _stated(message, _SELF, [Value(SLOT_OF[mention[1]], *person.span(1))], span)


def _without_subject(message: FoldedText, span: Span, position: int) -> Iterator[Placed]:
    if person := message.at(_PERSON, position):
        kin = message.at(rf"是我的?({CHINESE_KIN}){values.END}", person.end())
        if kin:
            yield from _stated(message, _SELF, [Value(SLOT_OF[kin[1]], *person.span(1))], span)
        elif pet := message.at(rf"是我(?:养?的|家的?)({words.PET}){values.END}", person.end()):
            yield from _stated(message, _SELF, pet_values(message, pet.span(1), person.span(1)), span)
        else:
            yield from _said_of(message, _ChineseSubject(message.text[position : person.end()]), span, person.end())
    elif role := message.at(r"[作身]为", position):
        if message.within("^我|,我", span[1], span[1] + 2):
            yield from _stated(message, _SELF, values.TRADE(message, role.end()), span)
    elif opens_message(message, span[0]):
        habit = message.at(_OF_ONESELF, span[0])
        yield from _said_of(message, _SELF, span, position, alone=not habit)


def _said_of(
    message: FoldedText, subject: _ChineseSubject, span: Span, position: int, *, alone: bool = False
) -> Iterator[Placed]:
    adverbs = message.at(_ADVERBS, position)
    after = adverbs.end() if adverbs else position
    denied = message.within("[不没]", position, after)
    habit = message.at(predicates.DIET_HABIT, denied.start() if denied else after)
    if habit and not message.within(rf"吃素|{words.MEDICATION}", *habit.span()):
        change = bool(message.within(rf"{_CHANGE}|了$", *span))
        if (change or message.is_note or not habit["can"]) and (not alone or message.within(_CHANGE, *span)):
            yield from _stated(message, subject, [Value("diet", *habit.span())], span, Stance(change=change))
        return
    found, marks = predicates.RULES.read(message, after, subject.name, alone=alone)
    if not found:
        return
    if found[0].slot == "allergy":
        denied = denied or message.within("(?:不|不再|不会|没有?)过敏", after, span[1])
    over = bool(denied and message.within("了$", *span))
    yield from _stated(message, subject, found, span, Stance(bool(denied), over), marks)


def _stated(
    message: FoldedText,
    subject: _ChineseSubject,
    found: list[Value],
    span: Span,
    stance: Stance | None = None,
    marks: Mark = Mark.NONE,
) -> Iterator[Placed]:
    if subject.is_pet:
        found = [value for value in found if value.slot in PET_SLOTS]
    if not found:
        return
    if question := message.within(values.QUESTION, max(value.end for value in found), span[1]):
        span = (span[0], question.start())
    if not is_asserted(message, span):
        return
    slot = found[0].slot
    if slot in _PASSING_SLOTS and Mark.CHANGE not in marks and message.within(words.PASSING, *span):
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
