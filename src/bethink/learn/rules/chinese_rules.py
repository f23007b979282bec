"""What can be said of somebody in Chinese. A rule starts after the subject and its adverbs."""

from . import chinese_words as words
from . import details
from .chinese_words import NAME_PART, NUMBER, H
from .grammar import Finder, Mark, Rule, Span, Table, Value, each, matching, one, pet_values
from .kin import CHINESE_KIN, SLOT_OF
from .message import QUOTED, Message, compiled

_SINCE = rf"(?:(?:已经|都|快|有)?(?:{NUMBER}|好?几|好多|很多|多|半)多?个?多?[年月]多?)"
# A question can follow a statement with no comma between them.
QUESTION = "请问|能不能|能[吃喝用]|可以[吃喝用]|应该|该怎|怎么办|有什么|有没有"
END = rf"(?=了?{_SINCE}?[了的啦啊呀哦呢哈嘛喔]{{0,2}}(?:$|[^\w、 ]| (?![a-z])|我|{QUESTION}))"
_GAP = "[、和跟与及]|还有|以及"
_ITEM_END = rf"(?:{END}|(?={_GAP}))"
_WORD = rf"(?:{NAME_PART}|[a-z0-9·]|(?<=[a-z\d]) | (?=[a-z\d]))"
_DAY = r" ?[\d一二三四五六七八九十]{1,3} ?"
_DATE = rf"(?:农历|阴历)?(?:\d{{2,4}}年)?(?:{_DAY}|[正腊冬])月[初廿]?{_DAY}[日号]?"
_TRADE = rf"(?:(?![当做干]){_WORD}){{0,8}}?(?:{words.OCCUPATION})"
_SCHOOL = rf"{_WORD}{{0,10}}{words.CAMPUS}"
_A = "(?:一?[名个位])?"
_COUNT = rf"(?:{NUMBER}|几)?[只条个头对缸]"
_KIND = rf"(?:[小大老黑白]|流浪|宠物){{0,2}}?({words.PET})"
NAMING = "的?(?:名字|小名)(?:叫做?|是)|名?叫做?"


def _unless(unwanted: str, pattern: str) -> Finder:
    find = matching(pattern)

    def checked(message: Message, position: int) -> Span | None:
        span = find(message, position)
        return None if not span or compiled(unwanted).search(message.plain[span[0] : span[1]]) else span

    return checked


def _quoted_or(find: Finder) -> Finder:
    def either(message: Message, position: int) -> Span | None:
        match = message.at(QUOTED, position)
        return (match.start() + 1, match.end() - 1) if match else find(message, position)

    return either


def _place(ending: str = END) -> Finder:
    return _unless(
        words.NOT_PLACE, rf"((?:{words.REGION}|{_WORD}){{1,10}}?(?<={H}{H}|[a-z]{{2}}))(?:[这那]边)?{ending}"
    )


def _organisation(ending: str) -> Finder:
    unnamed = (
        r"^(?:公司|单位|家里?|外面|外地|办公室|认真|努力|电脑前|店里|新公司|咖啡[馆店厅])$|[里上边]$|一起"
        r"|正常|继续"
    )
    return _unless(unnamed, rf"(?:一家|一所|一个)?({_WORD}{{2,14}}?){ending}")


given_name = _quoted_or(
    matching(
        rf" ?{words.NOT_NAME}([a-z]{{2,16}}(?: [a-z]{{2,16}})?|{NAME_PART}{{2,4}}?)(?:就好|就行|就可以|好了"
        rf"|吧)?{END}"
    )
)
pet_name = _quoted_or(matching(rf"((?![得声个唤醒]){_WORD}{{1,8}}?){END}"))
_trade = _unless("好|[坏烂]|未来|合格|称职|老司机|^[找等请帮问看见陪替]", rf"{_A}({_TRADE}){END}")
_work = matching(rf"{_A}({_TRADE}|{_WORD}{{0,4}}?{words.FIELD})(?:工作|行业|方面)?{END}")
_taste = _quoted_or(
    _unless(words.NOT_TASTE, rf"(?:[吃喝看听玩](?=\w\w|[辣鱼肉茶酒面]))?((?:(?!我)\w){{1,12}}?)(?!的){_ITEM_END}")
)
_condition = matching(rf"(?:点儿?|些|严重的|轻微的)?({words.CONDITION})(?:病?史|患者|病人)?{_ITEM_END}")
_medication = matching(rf"({words.MEDICATION})(?:片)?(?:{_ITEM_END}|(?=控制|治疗|降))")
_food = rf"(?!饭|[早午晚夜][饭餐宵]|东西|药|[完下饱到起得惯好了亏消上太]|那|这|水\W){_WORD}{{1,6}}?"
_FOODS = rf"{_food}(?:(?:{_GAP}){_food}){{0,4}}"

_city = one("city", _place())
_hometown = one("hometown", _place(rf"(?:人|的)?{END}"))
TRADE = one("occupation", _trade)
_name = one("name", given_name)
_conditions = each("condition", _condition, _GAP)
_medications = each("medication", _medication, _GAP)
_likes = each("likes", _taste, _GAP)
_allergies = each(
    "allergy",
    _unless(
        words.NOT_ALLERGEN,
        rf"({_WORD}{{1,8}}?)(?={_GAP}|(?:也|都|会|就|严重|有点|有些|好像|可能|已经|特别|非常|不再|不"
        r"|没有?){0,3}过敏)",
    ),
    _GAP,
)
_ALLERGIC = rf"(?=[\w、 ]{{1,30}}过敏(?:反应|史|得?[很挺]严重|很厉害)?{END})"


def _post(message: Message, position: int) -> list[Value]:
    """Where somebody works and what they do there: 青禾物流做调度."""
    where = _organisation("(?=做|当|担任|任|干|从事)")(message, position)
    verb = message.at("做|当|担任|任|干|从事", where[1]) if where else None
    what = _work(message, verb.end()) if verb else None
    if not where or not verb or not what:
        return []
    # 在书房做设计 is an afternoon's work.
    is_post = verb[0] != "做" or message.within(rf"{words.OCCUPATION}$", *what)
    if not is_post and not message.within(rf"{words.ORGANISATION}$", *where):
        return []
    return [*_employer(message, where), Value("occupation", *what)]


def _employer(message: Message, span: Span | None) -> list[Value]:
    """在杭州工作 names a city, not an employer."""
    town = rf"{words.REGION}市?|{H}{{1,2}}[州市县省国镇区阳]"
    return [Value("employer", *span)] if span and not compiled(town).fullmatch(message.plain, *span) else []


def _works_at(message: Message, position: int) -> list[Value]:
    return _employer(message, _organisation(rf"(?:上班|工作|任职|就职|实习){END}")(message, position))


def _joined(message: Message, position: int) -> list[Value]:
    return _post(message, position) or _employer(message, _organisation(rf"(?:上班|工作)?{END}")(message, position))


def _member_of(message: Message, position: int) -> list[Value]:
    where = _organisation(rf"(?<={H}{H})的")(message, position)
    if not where or not message.within(rf"{words.ORGANISATION}$", *where):
        return []
    what = _trade(message, where[1] + 1)
    if what and message.within("生$(?<!医生)(?<!实习生)", *what):
        return [Value("school", *where)]
    staff = what or message.at(rf"员工{END}", where[1] + 1)
    return [Value("employer", *where), *([Value("occupation", *what)] if what else [])] if staff else []


def name_after(message: Message, position: int, find: Finder) -> Span | None:
    naming = message.at(rf",? ?[它他她]?(?:{NAMING})", position)
    return find(message, naming.end()) if naming else None


def _pets(message: Message, position: int) -> list[Value]:
    values: list[Value] = []
    for _ in range(4):
        pet = message.at(rf"(?:{_GAP})?(?:{_COUNT})?(?:\w{{1,5}}的)?{_KIND}", position)
        named = name_after(message, pet.end(), pet_name) if pet else None
        if not pet or not (named or message.at(rf"{_ITEM_END}|{_COUNT}", pet.end())):
            break
        values += pet_values(message, pet.span(1), named)
        position = named[1] if named else pet.end()
    return values


def _relatives(message: Message, position: int) -> list[Value]:
    kin = message.at(rf"(?:一?[个位])?({CHINESE_KIN})", position)
    if kin and (named := name_after(message, kin.end(), given_name)):
        return [Value(SLOT_OF[kin[1]], *named)]
    family = matching(
        rf"(?:个(?!孩))?((?:{NUMBER}个|俩|一对)?(?:{NUMBER}岁的)?(?:孩子|小孩|娃|儿子|女儿|哥哥|姐姐|弟弟"
        r"|妹妹|孙子|孙女|双胞胎)"
        rf"|一儿一女){_ITEM_END}"
    )
    return each("family", family, _GAP)(message, position)


_IS = "(?:是|为|:|就是)?:?"
_IS_NOW = "(?:已经|现在)?(?:[改换][成为到]了?|现在是|[换改变]了,(?:现在|新的)?是)"
_DETAILS = (
    ("(?:手机|电话|联系电话|联系方式)(?:号码?)?", one("phone", details.phone)),
    ("(?:电子)?邮箱(?:地址)?", one("email", details.email)),
    ("(?:收货|家庭|收件|家的?)?[地住]址", one("address", details.chinese_address)),
    ("套餐", one("plan", matching(rf"({details.CHINESE_PLAN}|{details.CHINESE_LEVEL}|{details.LEVEL}){END}"))),
    (
        "会员(?:等级|级别)?",
        one("tier", matching(rf"({details.CHINESE_TIER}|{details.CHINESE_LEVEL}|{details.LEVEL}){END}")),
    ),
)
_plan = one("plan", matching(rf"(?:你们的?)?({details.CHINESE_PLAN})(?:用户)?{END}"))
_tier = one("tier", matching(rf"(?:你们家?的?)?({details.CHINESE_TIER})(?:会员|用户|客户)?{END}"))

RULES = Table(
    *(Rule(rf"的?{noun}{_IS_NOW}", read, Mark.CHANGE) for noun, read in _DETAILS),
    *(Rule(rf"的?新?的?{noun}{_IS}", read) for noun, read in _DETAILS),
    Rule(r"家?(?:住在?|家在)", one("address", details.chinese_address)),
    Rule(r"搬家?到了?", one("address", details.chinese_address), Mark.CHANGE),
    Rule(r"(?:用|办|订|买|开)的是?|在?用|订阅了|开通了|是", _plan),
    Rule(r"升级?[到成为]了?|降级?到了?|[换改]成了?", _plan, Mark.CHANGE),
    Rule(r"可?是|开通了", _tier),
    Rule(r"升级?[到成为]了?", _tier, Mark.CHANGE),
    Rule(r"的?(?:小名|外号|昵称|绰号)(?:叫做?|是)|(?<=又)[叫名]", one("alias", pet_name)),
    Rule(r"(?:的?(?:名字|姓名|全名)(?:叫做?|是|:)|名?叫做?)(?!我)", _name, Mark.OWN),
    Rule(r"(?:你|大家|朋友们?)?(?:可以|都|就|请)?叫我", _name, Mark.OWN | Mark.ALONE),
    Rule(r"改名(?:叫|为|成)了?|的?名字改[成为]了?", _name, Mark.CHANGE | Mark.OWN),
    Rule(r"的?生日(?:是在?|在|:)?", one("birthday", matching(_DATE))),
    Rule(r"出?生于", one("birthday", matching(_DATE))),
    Rule(rf"是?(?={_DATE})", one("birthday", matching(rf"({_DATE})(?:出生|生的|过?生日)"))),
    Rule(rf"满?(?={NUMBER}周?岁)", one("age", matching(rf"({NUMBER})周?岁半?{END}"))),
    Rule(
        rf"(?:(?<=今年)|(?<=今年[才都刚])|(?<=今年已经))(?={NUMBER})",
        one("age", matching(rf"({NUMBER}){END}(?![年月个])")),
    ),
    Rule(r"定居在?|坐标:?", _city, Mark.ALONE),
    Rule(r"家?(?:居?住在|生活在|家在|现居|常住|住(?![在院校]))", _city),
    Rule(r"在", one("city", _place(rf"(?:定居|生活|居住|住|安家){END}"))),
    Rule(
        rf"(?:从{_WORD}{{2,8}})?搬家?(?:到|回到?|去|来)了?",
        one("city", _place(rf"(?:住|定居|生活)?{END}")),
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"(?:搬离|搬出)了?", _city, Mark.ENDS),
    Rule(r"的?(?:老家|家乡|故乡|籍贯)(?:是在?|在)?|来自|出生[在于]", _hometown),
    Rule(r"是?在", one("hometown", _place(rf"(?:出生|长大){END}"))),
    Rule(
        r"是(?:土生土长的|地道的)?",
        one(
            "hometown",
            matching(rf"({words.REGION}{NAME_PART}{{0,3}}?|{NAME_PART}{{1,2}}[州阳山江南北海县市])人{END}"),
        ),
    ),
    Rule(r"在(?![大中小]学|学校|[读上念])", one("school", matching(rf"({_SCHOOL})(?:读|念|上学|上大|就读)"))),
    Rule(r"(?:考上了?|就读于)(?![大中小]学|高中)", one("school", matching(_SCHOOL))),
    Rule(r"在", _post),
    Rule(r"在", _works_at),
    Rule(r"(?:就职|任职|供职)于|的?(?:公司|单位)(?:叫|是(?!做|个|一))", _joined),
    Rule(r"入职了?(?!手续|培训|体检|时间|第|[一两三半])|跳槽(?:到|去)了?", _joined, Mark.ALONE | Mark.CHANGE),
    Rule(r"从", one("employer", _organisation(rf"(?:辞职|离职|退休){END}")), Mark.ENDS | Mark.ALONE),
    Rule(r"的?(?:职业|工作|职位)是|从事|是[做干搞]", one("occupation", _work)),
    Rule(r"的?(?:职业|工作|职位)[改换]成了?", one("occupation", _work), Mark.CHANGE),
    Rule(
        r"(?:转行|改行)(?:做|当)了?|升职?(?:为|成)了?|当上了",
        one("occupation", _work),
        Mark.CHANGE | Mark.ALONE,
    ),
    Rule(rf"[做当干]了{_SINCE}的?|当", TRADE),
    Rule(r"是", _member_of),
    Rule(r"是", TRADE),
    Rule(r"是一?名", one("occupation", matching(rf"({_WORD}{{1,9}}[师员工匠])(?<![会党团成学人]员){END}"))),
    Rule(r"是", one("name", matching(rf"(?!vip|[a-z]{{2,3}}\b)({words.PERSON}){END}")), Mark.OWN),
    Rule(rf"(?:对于?|一?[吃喝碰]){_ALLERGIC}", _allergies, Mark.ALONE),
    # Without 对, only a subject just before shows that the next word is the allergen and not the sufferer.
    Rule(rf"(?<=\w)(?!有|{CHINESE_KIN}){_ALLERGIC}", _allergies),
    Rule(rf"有(?={_WORD}{{1,6}}过敏)(?=\w{{1,8}}过敏史?{END})", _allergies),
    Rule(r"患有|患了|得了|有|被?诊断[出为]了?|是(?=\w{2,8}(?:患者|病人))", _conditions),
    Rule(r"被?(?:确诊|检?查出)[了有为]?", _conditions, Mark.ALONE),
    Rule(rf"(?={words.CONDITION})", _conditions),
    Rule(
        r"的?(?=\w{2,12}(?:犯|发作|复发|好了|痊愈))",
        one("condition", matching(rf"({words.CONDITION})(?:又|最近)?(?:犯|发作|复发)")),
    ),
    Rule(
        r"的?(?=\w{2,12}(?:犯|发作|复发|好了|痊愈))",
        one("condition", matching(rf"({words.CONDITION})(?:已经)?(?:好了|治好了|痊愈了)")),
        Mark.ENDS,
    ),
    Rule(r"(?:要|得|需要)?在?(?:吃着?|服用|打|注射|用)", _medications),
    Rule(r"(?:医生|大夫)(?:给我开了|让我吃)", _medications, Mark.ALONE | Mark.OWN),
    Rule(r"(?:改吃|换成|开始吃|开始服用)了?", _medications, Mark.CHANGE),
    Rule(r"停[用了掉服]了?", _medications, Mark.ENDS),
    Rule(
        r"(?:是个?|一名)?(?=[纯全]?素食|吃[纯全]?素)",
        one("diet", matching(rf"([纯全]?素食(?:主义)?|吃[纯全]?素)者?{END}")),
    ),
    Rule(r"(?:改|开始)(?=吃素)", one("diet", matching(rf"(吃素){END}")), Mark.CHANGE | Mark.ALONE),
    Rule(
        r"只?吃|在?(?:坚持|实行)",
        one("diet", matching(rf"(清真|素食|生酮|低碳|低盐|低糖|无麸质)(?:饮食|食品|餐)?{END}")),
    ),
    Rule(r"(?:家里?)?(?:养了?|养着|领养了|收养了)", _pets, Mark.ALONE),
    Rule(r"(?:家里?)?有", _pets),
    Rule(r"有|生了", _relatives),
    Rule(r"最?(?:喜欢|爱)的(?![是话])\w{1,5}?是|的?(?:兴趣)?爱好(?:是|有)", _likes),
    Rule(r"(?:喜欢|喜爱|热爱|酷爱|偏爱|爱好|钟爱)(?:的是)?|爱(?=[吃喝看听玩打])|(?<=最)爱", _likes),
    Rule(r"(?:迷上|爱上|喜欢上)了", _likes, Mark.CHANGE),
    Rule(r"(?:讨厌|(?<=最)烦|反感|受不了|厌恶)(?:的是)?", each("dislikes", _taste, _GAP)),
)
DIET_HABIT = (
    rf"(?:不能|不可以|不|(?P<can>能|可以))[吃喝]{_FOODS}{END}|[吃喝]不了{_FOODS}{END}|[戒忌]了?(?:酒|糖|辣"
    rf"|咖啡){END}"
)
