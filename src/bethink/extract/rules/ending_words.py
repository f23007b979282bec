"""The clauses that end a fact, each with the slots in which that fact may be."""

from bethink.extract.rules.chinese.words import CONDITION
from bethink.text.patterns import HAN

CUE = (
    r"quit|left|resign|laid|fired|there|allerg|stopped|off |died|passed|divorc|broke|split|again|any ?more|longer"
    r"|retired|redundant|me go|last day|between|employed|out of|single|cleared|gone|went away|cured|resolved|gave|given"
    r"|rehomed|recovered|lost|cancel|moved|switched|[了敏啦]|jobs|myself|notice"
)
_I = r"(?P<i>(?:i|we)(?:'?ve| have)? )?(?:(?:just|finally|recently|actually|now|already|since) )?"
_I_AM = r"(?:i'?m|i am|we'?re|we are)(?: (?:now|currently|actually|officially|finally))? "
_THING = r"(?P<value>[\w'&-]{2,20}(?: (?!for |to )[\w'&-]{2,20}){0,2}?)"
_NO_MORE = r"(?= ?no longer|.{1,60} (?:any ?more|now))(?:not|no longer|don'?t|do not)"
_ANY_MORE = "(?: any ?more)?"
ENGLISH = (
    (
        "employer",
        rf"{_I}(?:(?:quit|left|lost) my job|resigned|retired|(?:got|was|been) (?:laid off|fired|let go"
        rf"|made redundant))",
    ),
    ("employer", rf"{_I_AM}(?:between jobs|unemployed|out of (?:work|a job)|retired)(?: right| at the moment)?"),
    ("employer", rf"{_I}{_NO_MORE} work there{_ANY_MORE}"),
    ("employer", rf"{_I}(?:left|quit) {_THING}"),
    ("employer", rf"{_I}(?:(?:changed|switched) (?:jobs|companies)|work for myself|handed in my notice and left)"),
    ("address", rf"{_I}moved(?: house)?"),
    ("occupation", r"i(?:'?ve| have)? (?:left|quit|gave up|given up) (?:teaching|nursing|law|medicine|accounting)"),
    ("employer", rf"{_THING} (?:let me go|laid me off|fired me|made me redundant)"),
    ("employer", rf"(?:\w+ ){{1,2}}was my last day at {_THING}"),
    ("employer", rf"{_I_AM}(?!.*now){_NO_MORE} (?:at|with) {_THING}{_ANY_MORE}"),
    ("city", rf"{_I}(?:{_NO_MORE} live there{_ANY_MORE}|moved away)"),
    ("city", rf"{_I_AM}(?!.*now){_NO_MORE} in {_THING}{_ANY_MORE}"),
    (
        "city",
        rf"(?:i|we)(?:(?:'?ve| have)(?= left)|(?= left .{{2,40}} (?:for good|last year|months ago))) left {_THING}",
    ),
    ("city", rf"{_THING} (?:isn'?t|is not|is no longer) (?:my )?home{_ANY_MORE}"),
    ("allergy", rf"my {_THING} allergy(?:'s| is| has)? (?:gone(?: away)?|went away|cleared up)"),
    ("allergy", rf"{_I}can (?:eat|have) {_THING} again"),
    ("condition", rf"my {_THING}(?:'s| is| has| are| have)? (?:gone(?: away)?|went away|cleared up|cured|resolved)"),
    ("condition", rf"{_I}(?:fully )?recovered from (?:my )?{_THING}"),
    ("medication", rf"{_I}stopped taking my (?:meds|medication)"),
    ("medication", rf"(?:my|the) (?:doctor|gp) (?:took|has taken) me off {_THING}"),
    ("medication", rf"{_I}switched from {_THING} to \w+"),
    ("diet likes", rf"{_I}(?:quit|stopped|gave up|given up)(?: on| doing)? (?:the )?{_THING}(?: diet)?"),
    ("likes", rf"{_I}(?:(?:gone|went) off|lost interest in) {_THING}"),
    ("plan", rf"{_I}cancell?ed my (?:{_THING} )?(?:plan(?<!my plan)|subscription(?<!my subscription))"),
    ("pet", rf"(?:my |our )?(?:(?:dog|cat) )?{_THING} (?:has )?(?:died|passed away)"),
    ("pet", rf"{_I}(?:rehomed|gave away) (?:my |our |the )?{_THING}"),
    ("spouse", r"(?:\w+ ){0,3}?(?:i|we)(?:'?ve| have)?(?: just| finally| recently)? (?:got|are|am) divorced"),
    ("spouse", rf"{_I_AM}divorced"),
    ("partner", r"(?:\w+ ){0,3}?(?:i|we)(?:'?ve| have)?(?: just| finally| recently)? (?:broke|broken|split) up"),
    ("partner", rf"{_I}(?:broke|broken|split) up with (?:my (?:girlfriend|boyfriend|partner)|{_THING})"),
    ("partner", rf"{_I_AM}single(?= again| now)(?: again)?"),
)

_LATELY = (
    r"(?:现在|目前|已经?|最近|昨天|今天|上周|上个?月|[去今]年|年初|前[几两]天|刚刚?|终于|早就|其实|正式"
    r"|彻底|也|都){0,4}"
)
_WO = rf"{_LATELY}(?P<i>我们?)?{_LATELY}"
_WORD = rf"(?P<value>[{HAN}a-z]{{1,10}}?)"
_DONE = "[了啦]"
_THERE = "[那这](?:里|儿|边|家公司)"
CHINESE = (
    (
        "employer",
        rf"{_WO}(?:辞职|离职|裸辞|退休|下岗|被(?:公司)?(?:裁员?|辞退|开除|优化|炒)|失业|把?工作辞掉?|换了?工作"
        rf"|跳槽|没有?工作){_DONE}",
    ),
    ("employer", rf"{_WO}不在(?:{_THERE}|{_WORD})(?:上班|工作|干|做){_DONE}"),
    ("employer", rf"(?!.{{0,3}}刚从){_WO}(?:从|被){_WORD}(?:出来|走|裸辞|裁员?|辞退|开除){_DONE}"),
    ("employer", rf"{_WO}(?:辞[掉去]?了工作|[换进]了一?[份个家](?:新的?)?(?:工作|公司)|换了(?:工作|公司))"),
    ("employer", rf"{_WORD}(?:那边|的工作)?我{_LATELY}(?:辞掉?|不干|离职){_DONE}"),
    ("city", rf"{_WORD}(?:那边)?我{_LATELY}不住{_DONE}"),
    ("city", rf"{_WO}再?也?不(?:会再)?回{_WORD}住{_DONE}"),
    ("address", rf"{_WO}搬家{_DONE}"),
    ("likes", rf"{_WO}{_WORD}我?{_LATELY}[吃喝看听玩]腻{_DONE}"),
    ("employer city", rf"{_WO}(?:不在|离开了?){_WORD}(?:{_DONE}|(?<=离开了..))"),
    ("city", rf"{_WO}(?:不再?住在?|搬离了?|不在(?=\w+(?:住|生活)了))(?:{_THERE}|{_WORD})(?:住|生活)?{_DONE}"),
    ("city", rf"{_WO}(?:从{_WORD})?搬(?:走|出来(?<!我搬出来)){_DONE}"),
    ("occupation", rf"{_WO}(?:不再?[做当干]{_WORD}|[转改]行\w{{0,8}}?){_DONE}"),
    ("allergy", rf"{_WO}的?对?{_WORD}的?过敏{_LATELY}治?好{_DONE}"),
    ("allergy", rf"{_WO}对?{_WORD}{_LATELY}并?(?:不再?过敏|脱敏(?=了|成功)(?:成功)?)了?"),
    ("allergy", rf"{_WO}(?:能|可以)吃{_WORD}了"),
    ("allergy", rf"{_WORD}我(?:现在|已经)+(?:能|可以)吃了"),
    ("condition", rf"{_WO}的?(?P<value>{CONDITION}){_LATELY}(?:完全)?(?:治?好|痊愈|康复){_DONE}"),
    ("medication", rf"{_WO}(?:停药|把?药{_LATELY}停){_DONE}"),
    ("medication", rf"{_WO}把?{_WORD}我?{_LATELY}(?:停掉?|不用?吃){_DONE}"),
    ("diet", rf"{_WO}不再?(?P<value>控糖|生酮|戒糖|低碳)(?:饮食)?{_DONE}"),
    ("likes", rf"{_WO}对{_WORD}{_LATELY}(?:没有?(?:什么)?兴趣|不感兴趣|无感){_DONE}"),
    ("plan", rf"{_WO}(?:(?:取消|退订)了|把(?=\w+(?:退订|取消)了)){_WORD}(?:(?:退订|取消)了)?"),
    ("pet", rf"(?:我[家的])?(?:的?[猫狗])?{_WORD}{_LATELY}(?:去世|死|送人|走丢|回[喵汪]星){_DONE}"),
    ("pet", rf"{_WO}(?:把(?=\w+送[人走])|不养){_WORD}(?:送[人走])?{_DONE}"),
    ("spouse", rf"{_WO}(?:[和跟]\w{{2,4}}?)?{_LATELY}离婚{_DONE}"),
    ("partner", rf"{_WO}(?:(?:[和跟]\w{{2,4}}?)?{_LATELY}分手|(?:恢复|又)?单身){_DONE}"),
)
EATS_MEAT = (
    r"(?:i(?:'?ve| have)? (?:eat|started eating)|i'?m eating) meat(?= again| now)(?: again)?"
    rf"|{_LATELY}我?{_LATELY}(?:又|重新|开始|恢复){{1,3}}吃[肉荤]{_DONE}"
)
MEATLESS = ("vegan", "vegetarian", "吃素", "纯素")
