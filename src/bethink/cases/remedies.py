"""What people do to put something right, and how an assistant proposes it. For folded text."""

ACTIONS = {
    "restart": (
        r"restart|reboot|relaunch|reopen|power[- ]?cycl|off and (?:back )?on",
        "重启|重新启动|重新打开|重开|关机再开",
    ),
    "reset": (r"reset", "重置|恢复出厂|复位"),
    "install": (r"(?:re-?|un)?install", "重装|安装|卸载"),
    "update": (r"updat|upgrad|downgrad|roll(?:ed|ing)? back|revert", "更新|升级|降级|回滚|回退"),
    "clear": (r"clear|clean|flush|wip|delet|remov|empt(?:y|ied)", "清除|清理|清空|清洗|清(?![楚晰单])|删除?|移除"),
    "link": (r"(?:re-?|un)(?:bind|bound|link|add|pair)|bind|link(?=ed|ing)|add|pair", "解绑|绑定?|添加|配对"),
    "swap": (r"switch|swap|chang|replac|different|another", "切换|更换|换|改用|修改|改成|改为"),
    "login": (r"(?:log|sign)(?:ged|ging|ed|ing)? ?(?:out|off|back in|in again)|re-?log", "重新登[录陆]|重登|退出"),
    "plug": (r"(?:un|re-?)?plug|(?:re|dis)connect|reseat", "拔|插|重新连接?|重连|断电"),
    "refresh": (r"refresh|reload", "刷新"),
    "disable": (r"disabl|(?:turn|switch)(?:ed|ing)? (?:\w+ )?off", "关闭|关掉|关了|禁用"),
    "enable": (r"(?:re-?)?enabl|(?:turn|switch)(?:ed|ing)? (?:\w+ )?on", "开启|启用"),
    "resend": (r"re-?(?:send|sent|ship|issu|submit|enter)|refunded", "补发|重发|重新(?:发送?|提交|输入|下单)"),
}
"""Each kind of action, by its English stems and its Chinese words."""

ENDING = r"(?:e|es|s|[pgt]?ed|[pgt]?ing)?"
_STEMS = "|".join(english for english, _ in ACTIONS.values())
_WORDS = "|".join(chinese for _, chinese in ACTIONS.values())
_VERBS = (
    r"check|verify|make sure|ensure|go(?:ing)? (?:in)?to|open|clos|press|hold|tap|click|select|set|run|ran|us|turn|mov"
    r"|increas|lower|reduc|rais|pin|forget|forgot|contact|call|wait|tighten|charg|allow|grant|pass|wrap|renew|connect"
    r"|convert|compress|free(?= up|d|ing)|(?:re-?)?sync|(?:re-?)?calibrat|descal|retyp|rejoin|leav|whitelist|drain"
    r"|rins|blow"
    r"|adjust"
    r"|unblock"
    r"|unlock|sign(?= in)|log(?= in)|bleed|defrost|repair|scan|put|tak(?=e|ing)|took|bought|enter|toggl|untick|uncheck"
    r"|look(?= in| under)|have a look|tick|ask(?=ed (?:the|our) )"
)
REMEDY = rf"\b(?:{_STEMS}){ENDING}\b|{_WORDS}|重新\w"
ACTION = (
    rf"{REMEDY}|\b(?:{_VERBS}){ENDING}\b"
    r"|检查|确[认保]|打开|进入|点击|长按|按住|设置|设为|调[整高低大小到成]|运行|执行|使用(?=其他|另|[a-z\d])|联系|等待"
    r"|稍后|加上|看一?下|改|允许|授权|充电|重试|取消|压缩|降低|擦|除[霜垢]|洗[了完过]|挪|校准|拧|调[了完]"
)
REPAIR = (
    r"\b(?:re-?(?:start|boot|install|set|bind|bound|link|add|pair|connect|load|fresh)|unplug|uninstall|power[- ]?cycl)"
    r"|\bcache\b|\boff and (?:back )?on\b|\b(?:driver|firmware)s?\b|\byou (?:said|suggested)\b"
    r"|重[启装置连登]|重新(?:绑|登|安装|启动|连|配对|添加|提交|支付)|解绑|卸载|缓存|刷新|恢复出厂|驱动|固件"
    r"|[按照]\w?[你您]\w{0,2}说"
    r"|换了?一?张卡"
)
"""An action that is taken only when something is wrong."""
# No list holds every verb, and what the user did unasked must not be credited to what was proposed.
DEED = (
    r"(?:(?<=\bi )|(?<=\bi just ))(?!tried|followed|managed|need|want|wait|look|test|ask)\w{3,}ed (?:an?|the|my"
    r"|some) \w"
    r"|\ba new |(?<=我)自己|买了|[叫找请]了?(?:人|师傅)"
)
DIAGNOSIS = (
    r"\b(?:(?:that|this|it)(?:'s| is) (?:usually|often|probably|most likely)"
    r"|(?:usually|often|probably|likely) (?:means|caused|because|down to)|caused by|sounds like a|(?:may"
    r"|might|could) be (?:a |the |\w+ed\b))|(?:可能|通常|一般|应该|多半|估计)是|导致|造成"
)

PROPOSAL = (
    r"(?>(?:(?:please|first(?:ly)?|then|next|now|also|just|and|or|so|otherwise|alternatively|instead|finally|maybe"
    r"|(?:can|could|would) you(?: mind)?|you (?:can|could|should|may|might|will|'ll)|you'll"
    r"|(?:want|need|have) to|let'?s"
    r"|i(?:'d| would)? (?:suggest|recommend)(?: that)?(?: you)?|how about|have you|the (?:fix|next step) is to"
    r"|i(?:'ve| have)(?: just)?(?= re| asked| opened an? (?!ticket|case|support)| (?:un|en|dis|cl|upd|sw)\w+ed)"
    r"|(?P<trying>try|tried)(?: to| and)?)\b ?"
    r"|请|麻烦|建议|我们|[你您]|可以|可|不妨|需要|首先|先|然后|接着|再|那么?|或者|也|还|另外|其次|最后|试着|试试看?"
    r"|试一?下|尝试|[一二三]是|同时"
    r"|[a-z]{1,6}-?\d{3,20}|已经?(?=重新|安排|联系)|要不|能否|我?已经?[为帮给][你您]| )*)"
)
"""The words that lead up to a proposed action."""
IMPERATIVE = (
    r"(?!(?:about|after|all|also|are|before|between|both|but|can|could|did|during|even|for|from|given|half|had|here|how"
    r"|inside|into|like|maybe|once|only|over|per|since|that|there|though|through|under|until|were|what|when|where|while"
    r"|why|will|with|without|would|should|yet|glad|good|great|hope|love|thank|think|mind|either|such|quite|not|just"
    r"|yes|have)\b)"
    r"[a-z]{3,20}(?<!ed)(?<!ly)(?<![^s]s)(?<!ing) (?:(?:up|out|off|down) )?(?:the|your|any|an?|it a) "
)
"""A bare verb of any kind, known by the object that follows it."""
NOT_A_STEP = (
    r"\b(?:order|ticket|reference|tracking|case) (?:number|id|no)\b|\b(?:let me know|tell me|send me|provide|sorry"
    r"|apolog\w+|glad|feel free|anything else|for you$|a moment|hold on|screenshot"
    r"|(?:did|does)(?:n't| not) (?:work|help)"
    r"|fixed|worked|solved|contact us)\b"
    r"|单号|请问|什么|哪|提供|告诉我|告知|抱歉|对不起|不好意思|稍等|高兴|随时|截图|没有?用|无效|解决了|成功了|好了"
    r"|不要|请勿|放心|耐心|谅解|见谅|理解|留意|注意查收|评价|描述|反馈|查询|核实|记录了|登记|标记|转接|(?:建立"
    r"|创建)了?工单"
)
ORDINAL = (
    r"\b(?:first|second|third|last) (?:one|option|step|suggestion|method|fix)\b|\b(?:step|option) [123]\b"
    r"|第[一二三123][个种步条]|方[法案][一二三123]"
)
