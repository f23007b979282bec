"""How people say that something has gone wrong, and how they only talk of it. For folded text."""

from bethink.text.patterns import any_of, compiled

NOT = r"(?:n'?t| not)"
CANNOT = r"(?:can'?t|cannot|can not|couldn'?t|could not|unable to|not able to|won'?t let me|no longer able to)"
_GOODS = any_of(
    "order package parcel delivery shipment refund item items goods payment deposit transfer payout code email e-mail "
    "link invoice receipt tickets replacement confirmation otp sms money"
)
THING = any_of(
    "app application site website page server service system laptop computer pc phone iphone ipad tablet printer "
    "router modem wifi wi-fi internet network connection bluetooth vpn screen display keyboard mouse battery charger "
    "camera speaker headphones earbuds tv device account login password card payment checkout order subscription "
    "delivery refund software program script code build tests? database api browser update installation sync upload "
    "download export import backup install deploy deployment container query dishwasher washer dryer fridge oven "
    "heater "
    "boiler thermostat machine engine package parcel item transaction transfer button link dashboard email video "
    "search form cart coupon invoice microphone mic monitor audio notifications?"
)
_OPERATION = any_of(
    "log_?in log_?on log_into sign_?in sign_into sign_up check_?out pay_(?:for|with|by|online) install uninstall "
    "download upload print sync activate redeem compile pair register connect_to reset_my verify_my get_online "
    "get_into_my place_(?:an|my|the)_order (?:make|complete)_(?:a|my|the)_(?:payment|purchase)"
)
_RUN = any_of(
    "work load open start boot connect sync charg(?:e)? print turn_on power_on respond launch install updat(?:e)? "
    "compil(?:e)? run play pair go(?:ing)?_through drain spin cool heat send sav(?:e)? show_up display"
)
_DATA = any_of("files? photos contacts messages emails data orders? points balance history settings playlists? notes")
_ENGLISH = (
    rf"{THING}s?(?:'s| (?:\S+ ){{0,2}}?(?:is|are|stays|goes|turns|comes? (?:out|up|back)|shows up)) "
    r"(?:just |all |still |\w+ly )?(?:blank|(?<!cart is )empty(?! by)"
    r"|garbled|corrupt(?:ed)?|gr[ae]yed out|acting up|laggy|glitchy)",
    r"(?:page|screen|display) (?:(?:just |\w+ly )?(?:goes|went|stays|turns|turned)|is (?:just|all|completely)) "
    r"(?:black|white|dark)",
    rf"{THING}s? (?:\S+ ){{0,2}}?(?:(?:clos|quit|restart|reboot|(?:shut|turn|switche)s? (?:down|off))(?:e?s)? "
    r"(?:by itself|on its own|randomly|unexpectedly)|(?:spins|loads|buffers) forever|keeps (?:spinning|loading|beeping"
    r"|cutting out)|cuts out|lags|stutters|glitches|drains (?:in|so|too|really|fast|quickly|overnight)|got hacked"
    r"|(?:was|been) hacked|(?:makes|making) an? (?:\w+ ){1,2}(?:noise|sound)|(?:shows|returns|has) no (?:results|sound"
    rf"|signal|power|picture)|(?:is|was){NOT} (?:being |getting )?(?:applied|accepted|recogni[sz]ed|detected|saved))",
    r"nothing happens (?:when|after) i (?:click|tap|press|hit|open|try)"
    rf"|no (?:sound|audio|signal|picture|power) (?:on|from) (?:my|the) (?:\w+ )?{THING}",
    rf"my {_DATA} (?:have |has |are |is |all |just ){{0,2}}(?:disappeared|vanished|missing|got (?:deleted|wiped))"
    rf"|{CANNOT} (?:see|view|open|access) my {_DATA}",
    r"(?:total|amount|price|balance|charge|invoice|bill) (?:\S+ ){0,3}?(?:is|was|looks) "
    r"(?:wrong|incorrect)(?! for an?\b)",
    rf"{CANNOT} (?:even |seem to |\w+ly )?(?:{_OPERATION}|pay$"
    rf"|(?:access|open|load|start|run|use|update|cancel|send|connect|reach) (?:\w+ ){{0,2}}{THING}s?)",
    rf"{THING}s? (?:\S+ ){{0,4}}?(?:(?:wo|will|does|do|is|are|did|would){NOT}|not|stopped|refuses to|fails? to)"
    rf" (?:even )?{_RUN}(?:n?ing)?(?! out)",
    r"(?:my|our|your) (?!diet|plan|idea|approach|strategy|routine|relationship|marriage|brain|wife|husband|mom|dad|son)"
    r"(?:\S+ ){1,3}?(?:(?:is|are)(?:n'?t| not) (?:working|responding)|(?:has )?stopped working"
    r"|won'?t (?:start|turn on|charge|connect|load|boot|drain))(?! (?:out|at|for|as|there))",
    rf"{THING}s? (?:\S+ ){{0,3}}?(?:fail(?:s|ed|ing|ure)|crash(?:es|ed|ing)|freez(?:es|ing)|froze|frozen|hangs"
    r"|tim(?:es|ed|ing) out|declined|rejected|bounced|jamm(?:ed|ing)|does nothing|leak(?:s|ing)|overheat(?:s|ing)"
    r"|flicker(?:s|ing)|disconnect(?:s|ing)|drops(?: out| every|$)|errors out)",
    rf"{THING}s?(?:'s| (?:\S+ ){{0,2}}?(?:is|are|was|gets|got|been|seems|went|arrived|came)) (?:still |\w+ly )?"
    r"(?:broken|down(?! to)|stuck|locked|blocked|suspended|dead|damaged|cracked|defective|faulty|unresponsive"
    r"|offline|blank|missing|lost|delayed|(?:\w+ days )?late|(?:very |so |too )slow)",
    r"(?:arrived|came) (?:\w+ly )?(?:broken|damaged|cracked|smashed|defective|faulty)|(?:fails|failing|crashes) with"
    r"|(?:my|our) \w+ (?:is|keeps) (?:\w+ly )?(?:leaking|overheating|malfunctioning)|won'?t (?:turn|power) on",
    r"keeps? (?:on )?(?:crashing|freezing|failing|disconnecting|restarting|rebooting|timing out|buffering"
    r"|dropping(?: out|$| the| every)|logging me out|shutting (?:down|off)|getting (?:declined|logged out))",
    r"(?:get|gets|getting|got|see|seeing|shows?|showing|gives?|giving|throws?|throwing|threw|returns?|returning"
    r"|raises|says|hit|hitting|with) (?:me )?(?:(?:an?|this|the) (?:\S+ ){0,3}?)?(?:\w*error|\w*exception|segfault)"
    r"(?! (?:handling|bars?|rate|margin|of|to))",
    r"(?:getting|returns|returning|gives me|throws) (?:an? )?(?:40[0-9]|429|50[0-4])(?= on| when| from|$)",
    r"(?:charged|billed) (?:me )?(?:twice|two times|double|the wrong)|double[- ](?:charged|billed)|overcharged"
    r"|locked out of my|(?:blue|(?:shows|get|getting) a (?:black|blank|white)) screen",
    rf"{_GOODS} (?:\S+ ){{0,4}}?(?:(?:has|have|did|is){NOT}|never|not) (?:yet |been )?"
    r"(?:arrived?|come|came|show(?:n|ed)? up|shipped|delivered|received|moved|gone through|went through)",
    rf"(?:(?:have|did|has){NOT}|never|not) (?:yet )?(?:received?|receiving|got|gotten|get|getting) "
    rf"(?:my|the|an?|any) (?:\w+ ){{0,2}}{_GOODS}",
    r"(?:received|got|sent(?: me)?|shipped|delivered) (?:to )?(?:the|a) wrong "
    r"(?:item|size|colou?r|order|product|model|address)",
    r"(?:getting|says|shows) \W?(?:invalid|access denied|permission denied|unauthori[sz]ed)"
    r"|[a-z]{3,20}(?:error|exception):",
    rf"(?:having|have|got|there'?s|there is) (?:an? |some )?(?:trouble|issues?|problems?) "
    rf"(?:with (?:my|the|our|your) (?:\w+ ){{0,2}}{THING}|logging|signing in|connecting to|installing|paying with)",
)
_DOING = any_of(
    "支付 付款 扣款 扣费 充值 提现 转账 退款 下单 登录 登陆 登入 注册 验证 认证 绑定 绑卡 连接 安装 更新 升级 下载 "
    "上传 "
    "同步 加载 提交 发送 保存 导出 导入 启动 编译 构建 部署 打印 激活 配对 开机 充电 续费 结算 交易 请求 备份 播放 "
    "访问 运行 兑换 开票 联网 上网 配网"
)
_WARES = "(?:快递|包裹|货|退款|验证码|短信|邮件|发票|订单|外卖|商品|东西|钱|款|积分|优惠券)"
DEVICE = any_of(
    "app 应用 软件 程序 系统 网站 网页 页面 服务器? 电脑 笔记本 手机 平板 [印衣碗水]机 机器 路由器 网络 宽带 wifi 蓝牙 "
    "屏幕 键盘 鼠标 电池 耳机 电视 空调 冰箱 热水器 设备 账[号户] 客户端 数据库 接口 摄像头 门锁 按钮 链接 浏览器 "
    "游戏 视频 文件 优惠券 商品 包装 界面 首页 列表 图片 二维码 验证码 密码 功能 音箱 麦克风 遥控器 显示器 充电器 插件"
)
_FAULT = (
    r"(?<![点些留])空白|是空的|一片[白黑]|(?:[扫刷读搜播点领改删传存]|显示|加载|识别)不(?:出|了|动|到|开|上)|不显示"
    r"|不好使|不响"
    r"|不(?:出[纸风墨]|进[纸水]|加热|启动|通电|充电|识别|同步)|不转|自动(?:退出|关机|重启|关闭|断)|异响|有杂音"
    r"|噪音[很太特]"
    r"|发烫|冒烟|没有?(?:画面|图像|信号|响应)|无响应|被盗"
    r"|一直在?(?:加载|缓冲|重启|闪|转)|(?:很|太|特别|非常|超级?)慢|错位|掉电[很太特]?别?快|什么都没发生"
)
_CHINESE = (
    rf"{DEVICE}[^,。]{{0,8}}?(?<![没不])(?<!没有)(?:{_FAULT})",
    r"(?:余额|金额|价格|账单|积分|数据)(?:显示|算)[得的]?(?:不对|错了|有误)|(?:订单|记录|数据|余额|积分"
    r"|文件)都?全?(?:不见"
    r"|消失)了|(?:声音|画面|信号|网络?)\w{0,3}(?:断断续续|时有时无|时断时续)|网速\w{0,3}慢|收到的\w{0,6}[少缺]了",
    rf"{_DOING}(?:[也又还都总老是一直时]|的时候|提示|显示|了){{0,4}}(?:失败|不了|不上|不成功|没成功|不出来|不进去|超时"
    r"|异常|出错|被拒)(?!率)",
    rf"(?:无法|没法|不能)正常\w|(?:无法|没法){_DOING}|{DEVICE}.{{0,4}}(?:无法|没法|不能)(?:{_DOING}|使用|用|打开)",
    r"报错|闪退|死机|[蓝黑白花]屏|宕机|卡纸了|(?:机|老|总|一直)是?卡纸|乱码|错误代?码"
    r"|(?:提示|弹出|返回)\S{0,12}?(?:错误|异常|失败|超时|无效|error)|显示\S{0,6}?(?:错误|失败|超时|无效|error)",
    r"登不[上进了]|连不上|[付扣退]不了|开不了机|充不[进上了]电|上不了网|下不了单|[装绑]不上|发不出去|断网|掉线"
    r"|不制[冷热]|不脱水|不[出排]水",
    rf"{DEVICE}.{{0,8}}?(?:打不开|用不了|进不去|没反应|没有反应|没声音|不工作|不亮|(?<![吓累乐急气饿])坏了|崩溃|崩了"
    r"|挂了|卡住|卡死|卡顿"
    r"|[很太别]卡|故障(?![的代率])|失灵|漏水|断开|断连|老断|被[锁封冻]|出了?点?问题|破损|碎了|转圈"
    r"|不(?![想要需打喜])\w\w了$)|打不开.{0,4}(?:页|app|文件|链接)",
    rf"{_DOING}[又也]?不行了",
    r"重复(?:扣|收费)|扣了(?:我)?(?:两|2|二|三)[次遍笔]|多扣了|乱扣|发错(?:货|了?(?:颜色|尺码|型号))|[少漏]发了|丢件"
    r"|[没未]到账"
    r"|[钱款]\w{0,2}扣了.{0,6}[没未]|扣了[钱款].{0,6}[没未]|收到的?\w{0,6}(?:[碎坏破]的|[碎坏破]了|破损)|显示已?签收"
    r"|扣[款费]了?[两2二三][次遍笔]|页面?\w{0,3}空白"
    r"|[发寄送]来?的\w{0,8}不对",
    rf"{_WARES}.{{0,12}}?(?:没有?|未)(?:收到|送到|发货|到(?![过期时])|退)|{_WARES}.{{0,4}}(?:收不到|寄丢|送错|发错)"
    rf"|(?:没有?收到|收不到).{{0,4}}{_WARES}|(?:物流|快递).{{0,10}}?(?:[没不]有?(?:更新|动)|丢了)"
    r"|(?:还|一直|迟迟)[没不]有?发货",
)
SYMPTOM = rf"(?<![a-z])(?:{'|'.join(_ENGLISH)})(?![a-z])"
_CHINESE_SYMPTOM = "|".join(_CHINESE)

SUPPOSED = (
    r"\b(?:if|unless|whether|in case|suppose|hope|hopefully|wish|might|should|would|maybe|until|avoid|prevent"
    r"|usually)\b"
    r"|如果|假如|要是|万一|假设|倘若|若是|的话|一旦|希望|但愿|会不会|是否|以免|避免|防止|担心|应该|估计|可能|也许"
)
_GENERAL = (
    r"^\W*(?:what (?:is|are|does|do(?! i do)|causes|happens)|why (?:do|would) (?!i\b)|explain|describe|write|list"
    r"|how (?:to|do|does|can|should) (?:\w+ )?(?:handle|write|test|catch|design|log|return|raise))\b"
    r"|\b(?:no|never|without|any) (?:more |longer )?(?:\w*errors?|issues?|problems?|trouble|crash\w*)"
    r"|\bno longer (?!able)"
    r"|\b(?:not|never|n't) (?:\w+ )?(?:fail|crash|freez|broken|damaged|declined)|\banymore\b.*\berror"
    r"|\berror.*\banymore"
    r"|\b(?:people|users|customers|someone|characters?|protagonist|hero|he|she)\b"
    r"|什么是|是什么意思|一般|通常|常见|有哪些|区别|写一|设计|如何处理|[他她]|(?:不再?|没有?|未|不会)再?(?:出现"
    r"|提示)?(?:报错|闪退|死机|掉线|卡顿|[蓝黑]屏|故障)"
    r"|没有?问题|有没有|了吗"
)
BYGONE = (
    r"\b(?:last (?:time|year|month|summer|winter)|(?:years|months) ago|used to|back (?:in|when)|once|remember when)\b"
    r"|上次|上回|当时|以前|曾经|去年|那次|小时候|之前那|的(?:问题|事)"
)


CONCERN = (
    rf"\b(?:{THING}|{_GOODS}|{_OPERATION}|problem|issue|error|fix)s?\b|{DEVICE}|{_DOING}|{_WARES}|[方办]法|[这那]招"
    rf"|[a-z]-?\d{{3}}|\d{{5}}"
)
"""Something that a case can be about."""
WAITING = r"\b(?:arrived|received|shipped|delivered|come)\b|收到|送到|发货|到账|没到"


def symptom_in(clause: str) -> bool:
    """Whether a clause reports that something has gone wrong."""
    found = compiled(SYMPTOM).search(clause) or (not clause.isascii() and compiled(_CHINESE_SYMPTOM).search(clause))
    return bool(found and not compiled(_GENERAL).search(clause))
