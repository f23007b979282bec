"""What can be said of somebody in Chinese. A rule starts after the subject and its adverbs."""

from bethink.extract.rules import details
from bethink.extract.rules.chinese import values, words
from bethink.extract.rules.chinese.values import (
    ALLERGIC,
    DATE,
    END,
    FOODS,
    GAP,
    ITEM_END,
    LIVELIHOOD,
    SCHOOL,
    SINCE,
    TRADE,
    WORD,
)
from bethink.extract.rules.chinese.words import NAME_PART, NUMBER, H
from bethink.extract.rules.grammar import Mark, Rule, Table, each, matching, one
from bethink.extract.rules.kin import CHINESE_KIN
from bethink.extract.rules.names import CHINESE_EMPLOYER

_IS = "(?:是|为|:|就是)?:?"
_IS_NOW = "(?:已经|现在)?(?:[改换][成为到]了?|现在是|[换改变]了,(?:现在|新的)?是)"
_DETAILS = (
    ("(?:手机|电话|联系电话|联系方式)(?:号码?)?", one("phone", details.phone)),
    ("(?:电子)?邮箱(?:地址)?", one("email", details.email)),
    ("(?:收货|家庭|收件|家的?)?[地住]址", one("address", details.chinese_address)),
    (
        "(?:手机|当前|现在的)?套餐",
        one(
            "plan",
            matching(
                rf"({details.CHINESE_PLAN}|{details.CHINESE_PLAN_NAME}|{details.CHINESE_LEVEL}|{details.LEVEL}){END}"
            ),
        ),
    ),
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
    Rule(
        r"(?:用|办|订|开)的是|[换改]成了|升级[到成]了?",
        one("plan", matching(rf"({details.CHINESE_PLAN_NAME}(?<=套餐)){END}")),
    ),
    Rule(r"可?是|开通了", _tier),
    Rule(r"升级?[到成为]了?", _tier, Mark.CHANGE),
    Rule(r"的?(?:小名|外号|昵称|绰号|英文名字?)(?:叫做?|是)|(?<=又)[叫名]", one("alias", values.pet_name)),
    Rule(r"(?:的?(?:名字|姓名|全名)(?:叫做?|是|:)|名?叫做?)(?!我)", values.name, Mark.OWN),
    Rule(
        r"(?:以后)?(?:你|大家|朋友们?|同事们?)?(?:可以|都|就|请|直接){0,2}(?:[叫喊]|称呼)我",
        values.name,
        Mark.OWN | Mark.ALONE,
    ),
    Rule(r"(?:免贵|(?<=我))姓", one("name", matching(rf"({NAME_PART}{{1,2}}){END}")), Mark.OWN | Mark.ALONE),
    Rule(r"改名(?:叫|为|成)了?|的?名字改[成为]了?", values.name, Mark.CHANGE | Mark.OWN),
    Rule(r"的?生日(?:是在?|在|:)?", one("birthday", matching(DATE))),
    Rule(r"出?生于", one("birthday", matching(DATE))),
    Rule(rf"是?(?={DATE})", one("birthday", matching(rf"({DATE})(?:出生|生的|过?生日)"))),
    Rule(rf"满?(?={NUMBER}周?岁)", one("age", matching(rf"({NUMBER})周?岁半?{END}"))),
    Rule(
        rf"(?:(?<=今年)|(?<=今年[才都刚])|(?<=今年已经))(?={NUMBER})",
        one("age", matching(rf"({NUMBER}){END}(?![年月个])")),
    ),
    Rule(r"定居[在于到]?|坐标:?|常[住驻]在?(?![人户地])", values.city, Mark.ALONE),
    Rule(
        r"的?(?:(?:现在|目前)?(?:所在)?的?城市|现?居住地|常住地)(?:是|在|:)|的?新家(?:安?在|是在)|改住在?"
        r"|住到了?|把家[搬安][到在]了?|迁(?:居到?|到|往)了?",
        values.city,
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"移[民居][到去]?了?", one("city", values.known_place), Mark.ALONE | Mark.CHANGE),
    Rule(
        r"(?:回到?|[来去到])了?(?:老家)?",
        one(
            "city",
            matching(rf"({words.REGION}|{H}{{1,3}}[州市县])(?:定居|安家|长住|常住|(?:住|生活)(?=[了啦]{END})){END}"),
        ),
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"[和跟]\w{2,4}?(?:一起|一块儿?)?(?:住在?|生活在)", values.city),
    Rule(r"在", one("city", values.place(rf"(?:安了家|安顿下来|落了户|落户){END}")), Mark.ALONE | Mark.CHANGE),
    Rule(r"(?:(?<=长期)|(?<=常年))在", one("city", values.known_place)),
    Rule(r"家是", one("city", matching(rf"({words.REGION})的{END}"))),
    Rule(r"家?(?:居?住[在于]|生活在|家在|现居|常住|住(?![在院校]))", values.city),
    Rule(r"住(?:在|回)?", one("city", values.known_place), Mark.ALONE),
    Rule(r"在", one("city", values.place(rf"(?:定居|生活|居住|(?:租房子?|合租)住?|住|安家){END}"))),
    Rule(
        rf"(?:从{WORD}{{2,8}})?搬家?(?:到|回到?|去|来)了?",
        one("city", values.place(rf"(?:住|定居|生活|去|来)?{END}")),
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"(?:搬离|搬出)了?", values.city, Mark.ENDS),
    Rule(r"的?(?:老家|家乡|故乡|籍贯)(?:是在?|在)?|来自|出生[在于]", values.hometown),
    Rule(r"是?在", one("hometown", values.place(rf"(?:出生|长大){END}"))),
    Rule(
        r"是(?:土生土长的|地道的)?",
        one(
            "hometown",
            matching(rf"({words.REGION}{NAME_PART}{{0,3}}?|{NAME_PART}{{1,2}}[州阳山江南北海县市])人{END}"),
        ),
    ),
    Rule(r"在(?![大中小]学|学校|[读上念])", one("school", matching(rf"({SCHOOL})(?:读|念|上学|上大|就读)"))),
    Rule(r"(?:考上了?|就读于)(?![大中小]学|高中)", one("school", matching(SCHOOL))),
    Rule(r"在", values.post),
    Rule(r"在", values.works_at),
    Rule(r"在", values.teaches_at),
    Rule(
        r"加入了",
        one("employer", matching(rf"({WORD}{{2,8}}?(?:网络|传媒|资本|物流|银行|软件|电子|汽车)){END}")),
        Mark.CHANGE,
    ),
    Rule(r"是", one("employer", matching(rf"({CHINESE_EMPLOYER})的?员工{END}"))),
    Rule(r"做(?=\w{2,8}的)", one("occupation", matching(rf"({words.OCCUPATION}|{words.FIELD})(?=的){END}"))),
    Rule(r"是", one("family", matching(rf"({NUMBER}个(?:孩子|娃))的?(?:妈妈?|爸爸?|母亲|父亲){END}"))),
    Rule(r"的?(?=[腰胃膝肠心颈])", one("condition", matching(rf"((?:腰|肠?胃|膝盖|心脏|颈椎)(?:一直)?不太?好){END}"))),
    Rule(r"的?口味(?:比较|偏|很)", one("likes", matching(rf"(清淡|[甜辣咸酸]){END}"))),
    Rule(r"改[到在去]", values.works_at, Mark.CHANGE),
    Rule(r"[给为替]", one("employer", matching(rf"({CHINESE_EMPLOYER})(?:打工|工作|效力){END}"))),
    Rule(
        r"是个?(?=[开写送教跑])|(?=[开经]|在?读[研博])",
        one("occupation", matching(rf"在?({LIVELIHOOD}){END}")),
    ),
    Rule(r"的?(?:新(?:东家|公司|单位)|东家)(?:是|叫)(?!做|个|一)|的?新工作在", values.joined, Mark.ALONE | Mark.CHANGE),
    Rule(
        r"(?:(?:离开|从)了?\w{2,8}?)?(?:加入|[跳转换]到|跳去|跳槽[到去])了?",
        one("employer", matching(rf"({CHINESE_EMPLOYER}|{WORD}{{2,8}}?(?:公司|集团|科技))(?:上班|工作)?{END}")),
        Mark.ALONE | Mark.CHANGE,
    ),
    Rule(r"(?:[去到来进]|[转换调]到)了?(?=\w{2,14}(?:上班|工作)了)", values.changed_to, Mark.CHANGE),
    Rule(r"(?:就职|任职|供职)于|的?(?:公司|单位)(?:叫|是(?!做|个|一))", values.joined),
    Rule(r"入职了?(?!手续|培训|体检|时间|第|[一两三半])|跳槽(?:到|去)了?", values.joined, Mark.ALONE | Mark.CHANGE),
    Rule(r"从", one("employer", values.organisation(rf"(?:辞职|离职|退休){END}")), Mark.ENDS | Mark.ALONE),
    Rule(r"的?(?:职业|工作|职位)是|职业:|从事|是[做干搞]", one("occupation", values.work)),
    Rule(r"的?(?:职业|工作|职位)[改换]成了?", one("occupation", values.work), Mark.CHANGE),
    Rule(
        r"(?:转行|改行|转岗)(?:去?做|当|成)了?|升职?(?:为|成)了?|当上了",
        one("occupation", values.work),
        Mark.CHANGE | Mark.ALONE,
    ),
    Rule(rf"[做当干]了{SINCE}的?|当|(?<=现在)做", TRADE),
    Rule(r"是", values.member_of),
    Rule(r"是", TRADE),
    Rule(r"是一?名", one("occupation", matching(rf"({WORD}{{1,9}}[师员工匠])(?<![会党团成学人]员){END}"))),
    Rule(r"是", one("name", matching(rf"(?!vip|[a-z]{{2,3}}\b)({words.PERSON}){END}")), Mark.OWN),
    Rule(rf"(?:对于?|一?[吃喝碰]){ALLERGIC}", values.allergies, Mark.ALONE),
    # Without 对, only a subject just before shows that the next word is the allergen and not the sufferer.
    Rule(rf"(?<=\w)(?!有|{CHINESE_KIN}){ALLERGIC}", values.allergies),
    Rule(rf"有(?={WORD}{{1,6}}过敏)(?=\w{{1,8}}过敏史?{END})", values.allergies),
    Rule(r"的?过敏[原源](?:是|有|:)", each("allergy", matching(rf"({values.food}){ITEM_END}"), GAP)),
    Rule(r"患[有了]?|得了|有|被?诊断[出为]了?|是(?=\w{2,8}(?:患者|病人))", values.conditions),
    Rule(r"被?(?:确诊|检?查出)[了有为]?", values.conditions, Mark.ALONE),
    Rule(rf"(?={words.CONDITION})", values.conditions),
    Rule(
        r"的?(?=怀孕|血[压糖脂]|尿酸)",
        one(
            "condition",
            matching(rf"(怀孕|(?:血[压糖脂]|尿酸)(?:一直|有点儿?|比较|偏|很|挺){{0,2}}[高低])(?:{NUMBER}周)?{END}"),
        ),
    ),
    Rule(
        r"一?[吃喝碰]了?",
        one("allergy", matching(rf"({values.food})就会?(?:全身|浑身)?(?:过敏|[起长](?:[红皮]?疹子?|荨麻疹))")),
    ),
    Rule(
        r"是(?=独生|单亲)|(?=[已未]婚|结婚\w{0,3}了)",
        one("family", matching(rf"(独生子?女?|单亲[妈爸]{{2}}|[已未结]婚){END}")),
    ),
    Rule(r"对", values.indifferences),
    Rule(r"在?(?=控糖|戒糖|控盐|轻断食)", one("diet", matching(rf"(控糖|戒糖|控盐|轻断食){END}"))),
    Rule(
        r"对",
        one(
            "likes",
            values.unless(words.NOT_TASTE, rf"({WORD}{{2,8}}?)(?:很|挺|特别|非常|一直){{1,2}}(?:感兴趣|着迷){END}"),
        ),
    ),
    Rule(
        r"是个?",
        one("likes", matching(rf"({WORD}{{2,8}}?)(?:的(?:铁杆|忠实)?(?:粉丝|[铁歌球影]?[粉迷])|爱好者|发烧友){END}")),
    ),
    Rule(
        r"的?(?=\w{2,12}(?:犯|发作|复发|好了|痊愈))",
        one("condition", matching(rf"({words.CONDITION})(?:又|最近)?(?:犯|发作|复发)")),
    ),
    Rule(
        r"的?(?=\w{2,12}(?:犯|发作|复发|好了|痊愈))",
        one("condition", matching(rf"({words.CONDITION})(?:已经)?(?:好了|治好了|痊愈了)")),
        Mark.ENDS,
    ),
    Rule(r"(?:要|得|需要)?在?(?:吃着?|服用|打|注射|用)(?:[一两半][片粒颗针])?", values.medications),
    Rule(r"(?:医生|大夫)(?:给我开了|让我吃)", values.medications, Mark.ALONE | Mark.OWN),
    Rule(r"(?:改吃|换成|开始吃|开始服用)了?", values.medications, Mark.CHANGE),
    Rule(r"停[用了掉服]了?", values.medications, Mark.ENDS),
    Rule(
        r"(?:是个?|一名)?(?=[纯全]?素食|吃[纯全]?素)",
        one("diet", matching(rf"([纯全]?素食(?:主义)?|吃[纯全]?素)者?{END}")),
    ),
    Rule(r"(?:改|开始)(?=吃素)", one("diet", matching(rf"(吃素){END}")), Mark.CHANGE | Mark.ALONE),
    Rule(
        r"只?吃|在?(?:坚持|实行)",
        one("diet", matching(rf"(清真|素食|生酮|低碳|低盐|低糖|无麸质)(?:饮食|食品|餐)?{END}")),
    ),
    Rule(r"(?:家里?)?(?:养了?|养着|领养了|收养了)", values.pets, Mark.ALONE),
    Rule(r"(?:家里?)?有", values.pets),
    Rule(r"(?:家里?)?有|生了", values.relatives),
    Rule(r"最?(?:喜欢|爱)的(?![是话])\w{1,5}?是|的?(?:(?:最?大|唯一|业余)的?)?(?:兴趣)?爱好(?:就?是|有)", values.likes),
    Rule(
        r"(?:喜欢|喜爱|热爱|酷爱|偏爱|爱好|钟爱|钟情于|痴迷于?)(?:的是)?|爱(?=[吃喝看听玩打])|(?<=最)爱", values.likes
    ),
    Rule(r"(?:迷上|爱上|喜欢上)了?(?![班学课网厕])", values.likes, Mark.CHANGE),
    Rule(r"(?:讨厌|(?<=最)烦|反感|受不了|厌恶|怕吃|嫌弃)(?:的是)?", each("dislikes", values.taste, GAP)),
)
DIET_HABIT = (
    rf"(?:不能|不可以|不怎么|不太能?|不|(?P<can>能|可以))[吃喝]{FOODS}{END}|不[碰沾](?:酒|烟酒|辣|海鲜){END}"
    rf"|忌口{FOODS}{END}|[吃喝]不了{FOODS}{END}|[戒忌]了?(?:酒|糖|辣"
    rf"|咖啡){END}"
)
