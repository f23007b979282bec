"""How people say what came of a step. For folded clauses.

The `SURE_` wordings can be about nothing but a problem. The others need one to be under discussion.
"""

from bethink.cases.symptoms import CANNOT, NOT

_TROUBLE = r"(?:problem|issue|error|bug|glitch|fault)"
_ADVERB = r"(?:(?:all|now|finally|\w+ly|been|just) )*"
_PROBLEM = "(?:问题|毛病|故障|错误|报错|情况|bug)"

SURE_VERIFIED = (
    rf"\b(?:(?:that|this|it|which|you)(?:'s| has)? {_ADVERB}(?:fixed|solved|resolved) (?:it"
    rf"|(?:the|my) (?:\w+ )?{_TROUBLE})"
    rf"|(?:that|this|it) did the trick|{_TROUBLE}(?:'s| is| has| was)? {_ADVERB}(?:solved|fixed|resolved|gone"
    r"|went away)"
    r"|^(?:it'?s|it is|everything'?s|everything is) working (?:now|again)$|^it works (?:now|again)$"
    r"|your (?:fix|workaround) worked)\b"
    rf"|{_PROBLEM}(?:已经?|终于|都|总算)*(?:解决了|修好了|好了|没了|消失了)|{_PROBLEM}(?:已经?解决|解决$)|不再?(?:报错"
    rf"|闪退)了"
)
VERIFIED = (
    r"\b(?:(?:fixed|solved|resolved|sorted) (?:it|that|this|everything|the \w+)|did the (?:trick|job)|that did it$"
    r"|(?:it'?s|it is) working$|i'?m (?:back )?in$"
    r"|(?:worked|works)(?= (?:now|again|fine|great|\w+ly|like a charm|this time|after|thanks?|thx)|$)"
    r"|worked for me|(?:working|loading|printing|syncing|charging|connects|loads|prints|opens|boots) (?:\w+ly "
    r"|fine )?(?:now|again)"
    r"|working (?:fine|properly|normally|perfectly)|now (?:it'?s|it is) (?:working|fine)"
    r"|back (?:to normal|online|up and)"
    rf"|(?:^|(?<=it's )|(?<=its )|(?<=it is )){_ADVERB}(?:fixed|solved|resolved|sorted)(?= now| thanks?|$)"
    r"|(?:all good|(?:it'?s|is) (?:fine|ok|okay|good)|i'?m (?:back )?in) now"
    r"|(?:went|gone) through(?= |$)(?! (?:the|a|all|my)\b)"
    r"|(?:i can|i'?m able to) (?!try|check|test|do )(?:\w+ ){1,3}(?:now|again)$|now i can|no more (?:errors?|crash\w*)"
    r"|(?:package|parcel|order|refund|it) (?:has )?(?:finally |just )?(?:arrived|came through)(?= today| now| this"
    r"|$))\b"
    r"|\b(?:that was it|^all good)$|(?:(?<=[就后经于在然下算了都全修弄次回哈咦\d])|^)(?:好了|可以了|行了|ok了|好使了"
    r"|没问题了)(?![吧好解])"
    r"|(?<=[启装卡存新])(?<![包安]装)(?<!更新)(?:好了|可以了)"
    r"|(?:(?<=[换改删清][了个]\w\w)|(?<=[换改删清][了个]\w{3}))(?:好了|可以了)$"
    r"|解决了(?![我你他一])|已解决|搞定了?|(?:(?<=[就于次回后算然])|^)成功了|(?:支付|付款|登录)成功|正常了|恢复正常"
    r"|恢复了|管用了?$"
    r"|有效果?了|(?<=[一二三][个种])可以$|起作用了|奏效"
    r"|(?:能|可以)正常\w|(?:能|可以)(?:用|登录?|支付|付款?|打开|打印|上网|开机|连上?)了|[连登]上了|登进去了|到账了"
    r"|(?:货|快递|包裹|外卖|退款|验证码)\w{0,3}(?:收到|到)了|收到(?:货|快递|包裹|退款|验证码)了"
)
BARE_VERIFIED = r"好了|行了"
"""These also close a topic, as "all right then" does."""

SURE_FAILED = (
    rf"^(?:(?:it|that|this)(?:'?s| is)? )?still (?:(?:does|is|wo){NOT}|not) work(?:ing)?$"
    rf"|^(?:that|this) did{NOT} (?:work|fix it)(?: either)?$"
    rf"|\b(?:still (?:\w+ ){{0,2}}(?:the )?same {_TROUBLE}|{_TROUBLE} (?:persists|is still there)"
    rf"|did{NOT} (?:fix|solve|resolve) the {_TROUBLE})\b"
    rf"|^(?:我?试[了过]+|可是?|但是?|现在)?(?:还是|仍然|依然|依旧)(?:不行|不好使|不能用|用不了|没解决)[啊呀呢哦]?$"
    rf"|{_PROBLEM}(?:还是?|仍然?|依然)(?:没有?解决|存在|在$)"
)
FAILED = (
    rf"\b(?:(?:did|does|has|is|wo){NOT} (?:\w+ly |seem to )?(?:work|help|fix|solve|change|do (?:it|anything)"
    r"|make (?:a|any) diff)\w*"
    r"|not (?:working|fixed|solved|resolved)|no (?:luck|joy|dice|change|difference|effect|good)|(?:did|changed) nothing"
    r"|nothing (?:changed|happen\w+|work\w+|help\w+)|(?:neither|none)(?: \w+){0,3} (?:worked|helped)|to no avail"
    r"|made it worse"
    rf"|still (?:the same|nothing|no$|broken|fail\w*|stuck|down|happen\w+|crash\w+|there$|declined|{CANNOT})"
    r"|still (?:wo|does)n'?t \w+$"
    rf"|same (?:{_TROUBLE}|result|thing$))\b"
    r"|不行|不管用|不好使|没有?(?:什么|啥)?(?:用(?![过到完])|效果|变化|作用|解决|改善)|无效|不起作用"
    r"|(?:还是?|仍然?|依然|依旧)(?:一样|老样子|[这那]样|不可以|不能|没好|没反应|失败|不对|同样)|问题依旧"
    r"|也一样$|^一样的$|\bstill (?:frozen|freezing|blank|dead|slow|offline)\b"
)
UNCHANGED = r"\b(?:still|same|unchanged|identical|worse)\b|还是|仍|依[然旧]|照[样旧]|一样|[前来才]差不多"
STILL = r"\bstill\b|还是(?!.{9})|仍然|依然|依旧|照样"

SURE_RECURS = (
    rf"\b(?:(?:same|that) (?:\w+ ){{0,2}}{_TROUBLE} (?:\w+ ){{0,4}}again|same (?:\w+ )?{_TROUBLE} as (?:last|before)"
    rf"|{_TROUBLE} (?:\w+ ){{0,4}}?(?:(?:is|'s|came|come) back|(?:has )?returned|re(?:oc)?curred|reappeared"
    r"|happen\w+ again)"
    rf"|{_TROUBLE}'s back|^(?:it|(?:the )?same thing)(?:'s| is|s)?"
    r" (?:happen\w+|doing (?:it|that)|gone wrong|broken?|stopped working|crash\w+|freezing|froze|failing|dropping"
    r"|leaking|jamm\w+"
    r"|(?:acting|playing) up|disconnecting|timing out) again)\b"
    rf"|(?<!老){_PROBLEM}.{{0,4}}(?:又(?:来|出现|犯|发生|有|回来|冒)|再次(?:出现|发生)|复[发现])"
    rf"|又(?:出现?|遇到|碰到|是)了?.{{0,3}}(?:上次|上回|之前|同样|一样|那个|老).{{0,5}}{_PROBLEM}"
    rf"|^(?:还是)?[和跟]上[次回]一样的{_PROBLEM}|^老(?:毛病|问题)又|^(?:怎么|现在|今天)?又(?:不行|不能用|用不了"
    r"|不好使|闪退|掉线|报错|死机|漏水?|断网|卡纸)了|又[和跟]?(?:上[次回]|之前)一样"
    r"|(?:上[次回]|之前)(?:说的)?那[个件]?事?儿?又(?:发生|来|出现|犯|不行|坏)"
)
RECURS = (
    r"\b(?:(?:happen\w+|broke|broken|failing|failed|down) again|it'?s back$)|又(?:来了|不行|坏了|这样|出现|发生|失败"
    r"|出问题)"
)
AGAIN = r"(?<!try )(?<!tried )\bagain\b|又|再次"

UNSURE = (
    r"\b(?:i'?ll|i will|let me|going to|gonna|not sure|will|to see|how (?:it|that|this))\b"
    r"|^(?:so |and |but )?(?:is|does|did|has|was|can|could) (?:it|that|this|you|the)\b(?!$)"
    r"|[吗么嘛]$|了没有?$|是不是|行不行|好没好|有没有|能不能|等(?!了)|不知道|不确定|才能|怎[么样]才"
)
DOUBTED = r"\b(?:will|never|(?:has|have|did)(?:n'?t| not) (?:happen|come|seen|had))|[没不]有?会?再|会又"
NO_SUBJECT = (
    r"(?>(?:(?:ok|okay|yes|yeah|yep|yup|no|nope|nah|oh|wow|hmm|ugh|great|awesome|perfect|cool|thanks|thx|and|but|so|well"
    r"|it|we|re|its|that"
    r"|thats|this|which|one|everything|all|now|still|just|also|already|tried|did|done|i|you|is|was|has|s|m|the|of|them"
    r"|those"
    r"|these|both|seems?|looks|like|to|have|be|think|sorry|\w+ly)\b|\W|现在|目前|已经|终于|总算|果然|确实|真的|好像"
    r"|似乎"
    r"|完全|根本|刚才?|今天|[装清换删绑改弄试调]完(?:[之以]?后)?"
    r"|[可但还]是|不过|仍然|依然|谢谢|结果|一下|[这那][个样次下回]?|[我你您它"
    r"试过了也都还就又但嗯哦啊哈好对是的全按照说做弄修真挺很太])*)"
)
"""Words that can stand before an outcome without making it the outcome of something else."""
DENIED = (
    r"(?:\b(?:not|never|nothing|neither|none|almost|thought|says|(?<!you )said)|n't|(?:[ds]|ca|wo|have)nt)\b"
    r"|(?:没有?|未|不算?|以为|[你们服]说)\w{0,2}$|^(?:只要|给我|帮我)|听起来|看起来很"
)
