"""Finds where a Chinese value begins and ends, and whether it is one."""

from bethink.extract.rules.chinese import words
from bethink.extract.rules.chinese.words import NAME_PART, NUMBER, H
from bethink.extract.rules.grammar import Finder, Span, Value, each, matching, one, pet_values
from bethink.extract.rules.kin import CHINESE_KIN, SLOT_OF
from bethink.extract.rules.message import QUOTED, FoldedText
from bethink.extract.rules.names import CHINESE_EMPLOYER
from bethink.text.patterns import compiled

SINCE = rf"(?:(?:已经|都|快|有)?(?:{NUMBER}|好?几|好多|很多|多|半)多?个?多?[年月]多?)"
# A question can follow a statement with no comma between them.
QUESTION = "请问|能不能|能[吃喝用]|可以[吃喝用]|应该|该怎|怎么办|有什么|有没有"
END = rf"(?=了?{SINCE}?[了的啦啊呀哦呢哈嘛喔]{{0,2}}(?:$|[^\w、 ]| (?![a-z])|我|{QUESTION}))"
GAP = "[、和跟与及]|还有|以及"
ITEM_END = rf"(?:{END}|(?={GAP}))"
WORD = rf"(?:{NAME_PART}|[a-z0-9·]|(?<=[a-z\d]) | (?=[a-z\d]))"
_DAY = r" ?[\d一二三四五六七八九十]{1,3} ?"
DATE = rf"(?:农历|阴历)?(?:\d{{2,4}}年)?(?:{_DAY}|[正腊冬])月[初廿]?{_DAY}[日号]?"
_TRADE = rf"(?:(?![当做干]){WORD}){{0,8}}?(?:{words.OCCUPATION})"
SCHOOL = rf"{WORD}{{0,10}}{words.CAMPUS}"
_A = "(?:一?[名个位])?(?:普通的)?"
_COUNT = rf"(?:{NUMBER}|几)?[只条个头对缸]"
_KIND = rf"(?:[小大老黑白]|流浪|宠物){{0,2}}?({words.PET})"
_FIRM = rf"(?:{words.ORGANISATION}|{CHINESE_EMPLOYER})$"
_TAUGHT = "教(?:书|语文|数学|英语|物理|化学|生物|历史|地理|政治|音乐|美术|体育|钢琴|瑜伽)"
LIVELIHOOD = (
    r"(?<=[是个])(?:开(?:出租|网约|货|卡|公交)车?|写代码|送(?:外卖|快递)|教书|跑(?:销售|运输))(?=的)|读[研博]"
    rf"|(?:开了|经营着?)一?[家间个]{NAME_PART}{{0,4}}(?:店|公司|工作室|餐厅|馆|厂)"
)
NAMING = "的?(?:名字|小名)(?:叫做?|是)|名?叫做?"


def unless(unwanted: str, pattern: str) -> Finder:
    """Return a finder of `pattern` that passes over a match containing `unwanted`."""
    find = matching(pattern)

    def checked(message: FoldedText, position: int) -> Span | None:
        span = find(message, position)
        return None if not span or compiled(unwanted).search(message.plain[span[0] : span[1]]) else span

    return checked


def _quoted_or(find: Finder) -> Finder:
    def either(message: FoldedText, position: int) -> Span | None:
        match = message.at(QUOTED, position)
        return (match.start() + 1, match.end() - 1) if match else find(message, position)

    return either


def place(ending: str = END) -> Finder:
    """Return a finder of a place's name that `ending` follows."""
    return unless(words.NOT_PLACE, rf"((?:{words.REGION}|{WORD}){{1,10}}?(?<={H}{H}|[a-z]{{2}}))(?:[这那]边)?{ending}")


def organisation(ending: str) -> Finder:
    """Return a finder of an organisation's name that `ending` follows."""
    unnamed = (
        r"^(?:公司|单位|家里?|外面|外地|办公室|认真|努力|电脑前|店里|新公司|咖啡[馆店厅])$|[里上边]$|一起"
        r"|正常|继续"
    )
    return unless(unnamed, rf"(?:一家|一所|一个)?({WORD}{{2,14}}?){ending}")


given_name = _quoted_or(
    matching(
        rf" ?{words.NOT_NAME}([a-z]{{2,16}}(?: [a-z]{{2,16}})?|{NAME_PART}{{2,4}}?)(?:就好|就行|就可以|好了"
        rf"|吧)?{END}"
    )
)
pet_name = _quoted_or(matching(rf"((?![得声个唤醒]){WORD}{{1,8}}?){END}"))
_trade = unless("好|[坏烂]|未来|合格|称职|老司机|^[找等请帮问看见陪替]", rf"{_A}({_TRADE}){END}")
work = matching(rf"{_A}({_TRADE}|{WORD}{{0,4}}?{words.FIELD})(?:工作|行业|方面)?{END}")
taste = _quoted_or(
    unless(words.NOT_TASTE, rf"(?:[吃喝看听玩](?=\w\w|[辣鱼肉茶酒面]))?((?:(?!我)\w){{1,12}}?)(?!的\w){ITEM_END}")
)
_condition = matching(rf"(?:点儿?|些|(?:很|比较|挺)?严重的|轻微的)?({words.CONDITION})(?:病?史|患者|病人)?{ITEM_END}")
_medication = matching(rf"({words.MEDICATION})(?:片)?(?:{ITEM_END}|(?=控制|治疗|降))")
food = rf"(?!饭|[早午晚夜][饭餐宵]|东西|药|[完下饱到起得惯好了亏消上太]|那|这|水\W){WORD}{{1,6}}?"
FOODS = rf"{food}(?:(?:{GAP}){food}){{0,4}}"

known_place = matching(rf"(?:老家)?({words.REGION}市?)(?:[这那]边)?(?:住|定居|生活)?{END}")
named_employer = matching(rf"({CHINESE_EMPLOYER}|{WORD}{{2,10}}?{words.ORGANISATION})(?:上班|工作)?{END}")
city = one("city", place())
hometown = one("hometown", place(rf"(?:人|的)?{END}"))
TRADE = one("occupation", _trade)
name = one("name", given_name)
conditions = each("condition", _condition, GAP)
medications = each("medication", _medication, GAP)
indifferences = one("dislikes", unless(words.NOT_TASTE, rf"({WORD}{{2,8}}?)(?:不感兴趣|没有?兴趣|很反感)(?!了){END}"))
likes = each("likes", taste, GAP)
allergies = each(
    "allergy",
    unless(
        words.NOT_ALLERGEN,
        rf"({WORD}{{1,8}}?)(?={GAP}|(?:也|都|会|就|严重|有点|有些|好像|可能|已经|特别|非常|不再|不"
        r"|没有?){0,3}过敏)",
    ),
    GAP,
)
ALLERGIC = rf"(?=[\w、 ]{{1,30}}过敏(?:反应|史|得?[很挺]严重|很厉害)?{END})"


def post(message: FoldedText, position: int) -> list[Value]:
    """Where somebody works and what they do there: 一家银行做柜员."""
    where = organisation("(?=做|当|担任|任|干|从事)")(message, position)
    verb = message.at("做|当|担任|任|干|从事", where[1]) if where else None
    what = work(message, verb.end()) if verb else None
    if not where or not verb or not what:
        return []
    # 在书房做设计 is an afternoon's work.
    is_post = verb[0] != "做" or message.within(rf"{words.OCCUPATION}$", *what)
    if not is_post and not message.within(_FIRM, *where):
        return []
    return [*_employer(message, where), Value("occupation", *what)]


def _employer(message: FoldedText, span: Span | None) -> list[Value]:
    """在杭州工作 names a city, not an employer."""
    town = rf"{words.REGION}市?|{H}{{1,2}}[州市县省国镇区阳]"
    return [Value("employer", *span)] if span and not compiled(town).fullmatch(message.plain, *span) else []


def teaches_at(message: FoldedText, position: int) -> list[Value]:
    """Return the school and the occupation in a phrase that says where somebody teaches."""
    where = organisation(rf"(?={_TAUGHT}{END})")(message, position)
    what = message.at(_TAUGHT, where[1]) if where else None
    return [*_employer(message, where), Value("occupation", *what.span())] if what else []


def works_at(message: FoldedText, position: int) -> list[Value]:
    """Return the employer in a phrase such as 某公司上班."""
    return _employer(message, organisation(rf"(?:上班|工作|任职|就职|实习){END}")(message, position))


def joined(message: FoldedText, position: int) -> list[Value]:
    """Return the post or the employer that somebody has joined."""
    return post(message, position) or _employer(message, organisation(rf"(?:上班|工作)?{END}")(message, position))


def changed_to(message: FoldedText, position: int) -> list[Value]:
    """Going to a firm to work is a new job, and going to a town to work is a move."""
    if town := message.at(rf"({words.REGION})(?:上班|工作)了{END}", position):
        return [] if message.within("[去来]", position - 2, position) else [Value("city", *town.span(1))]
    firm = message.at(rf"({CHINESE_EMPLOYER}|{WORD}{{2,8}}?(?:公司|集团|科技))(?:上班|工作)了{END}", position)
    return [Value("employer", *firm.span(1))] if firm else []


def member_of(message: FoldedText, position: int) -> list[Value]:
    """Return the employer or school, and any occupation, in a phrase such as 某公司的会计."""
    where = organisation(rf"(?<={H}{H})的")(message, position)
    if not where or not message.within(_FIRM, *where):
        return []
    what = _trade(message, where[1] + 1)
    if what and message.within("生$(?<!医生)(?<!实习生)", *what):
        return [Value("school", *where)]
    staff = what or message.at(rf"员工{END}", where[1] + 1)
    return [Value("employer", *where), *([Value("occupation", *what)] if what else [])] if staff else []


def name_after(message: FoldedText, position: int, find: Finder) -> Span | None:
    """Return the span of the name that a word such as 叫 introduces at `position`."""
    naming = message.at(rf",? ?[它他她]?(?:{NAMING})", position)
    return find(message, naming.end()) if naming else None


def pets(message: FoldedText, position: int) -> list[Value]:
    """Return the pets that are listed at `position`."""
    values: list[Value] = []
    for _ in range(4):
        if called := message.at(rf"(?:{GAP})?{_COUNT}(?:{NAMING})(\w{{1,8}}?)的{_KIND}{ITEM_END}", position):
            values += pet_values(message, called.span(2), called.span(1))
            position = called.end()
            continue
        pet = message.at(rf"(?:{GAP})?(?:{_COUNT})?(?:\w{{1,5}}的)?{_KIND}", position)
        if pet and (
            both := message.at(rf",?(?:一只|分别)?叫(\w{{1,4}}?)(?:,?另?一只叫|[和、])(\w{{1,4}}?){END}", pet.end())
        ):
            return [*values, *(value for n in (1, 2) for value in pet_values(message, pet.span(1), both.span(n)))]
        named = name_after(message, pet.end(), pet_name) if pet else None
        if not pet or not (named or message.at(rf"{ITEM_END}|{_COUNT}", pet.end())):
            break
        values += pet_values(message, pet.span(1), named)
        position = named[1] if named else pet.end()
    return values


def relatives(message: FoldedText, position: int) -> list[Value]:
    """Return the relative who is named at `position`, or the family that is described there."""
    kin = message.at(rf"(?:一?[个位])?(?:{NUMBER}岁半?的)?({CHINESE_KIN})", position)
    if kin and (named := name_after(message, kin.end(), given_name)):
        return [Value(SLOT_OF[kin[1]], *named)]
    family = matching(
        rf"(?:个(?!孩))?((?:{NUMBER}个|俩|一对)?(?:{NUMBER}岁的|[上读]\w{{2,4}}的)?(?:孩子|小孩|娃|儿子|女儿|哥哥|姐姐|弟弟"
        r"|妹妹|孙子|孙女|双胞胎)"
        rf"|一儿一女){ITEM_END}"
    )
    return each("family", family, GAP)(message, position)
