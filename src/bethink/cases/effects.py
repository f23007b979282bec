"""Outcomes that are told by what the faulty thing now does: its symptom gone, its job done, or neither.

For folded clauses, and only while a problem is under discussion.
"""

from bethink.cases import outcomes
from bethink.cases.clauses import clauses_of
from bethink.cases.remedies import ACTION, DEED, ORDINAL
from bethink.cases.similarity import problem_wording
from bethink.cases.symptoms import CONCERN, NOT
from bethink.text.patterns import aligned, any_of, compiled

MISHAP = (
    r"(?:crash|freez|froze|drop|disconnect|leak|jam|flicker|overheat|lag|stutter|buffer|hang|fail|declin|reject|error"
    r"|beep|rattl|buzz|glitch|bounc|stall|cut(?:s|ting)? out|tim(?:e|es|ed|ing) out|(?:act|play)(?:s|ed|ing)? up"
    r"|(?:log|kick)\w* me out)(?:e|es|s|n|ures?|[pmg]?ed|[pmg]?ing)?"
)
_MISHAP = any_of(
    "掉线 断网 断线 断连 断开 断流 闪退 报错 出错 死机 卡顿 卡纸 卡住 卡死 [蓝黑白花闪]屏 漏[水电气] 转圈 打转 异响 "
    "发烫 闪烁 崩溃 超时 失败 跳闸 乱码 [杂噪]音 延迟 重影 条纹 自动(?:关机|重启|退出)"
)
# Alone these also end a verb, as in 删不掉.
SHORT_MISHAP = "[掉断卡闪漏抖崩慢烫堵]"

CEASED = (
    rf"\b(?:no (?:more|longer|further) (?:\w+ )?{MISHAP}|(?:stopped|quit) (?=\w+ing)(?:{MISHAP}|happening|doing)"
    rf"|(?:(?:has|have|does|do|is|are|did){NOT}|not|no) (?:\w+ ){{0,2}}{MISHAP} (?:\w+ ){{0,2}}?"
    r"(?:any ?more|since|once|now|at all|all (?:day|week|night))"
    rf"|(?:{MISHAP}|noise|warning|lines|streaks)(?:'s| has| have| is| are)? (?:stopped(?! (?:it|me|the|my))|gone"
    r"|went away|disappeared)|(?:been|is|'s) (?:rock[- ])?(?:stable|solid|steady) (?:now|since|ever|all|for \w+ (?:day"
    r"|week)s)"
    r"|^(?:it'?s )?(?:much|way|a lot) (?:faster|smoother) now)\b"
    rf"|(?:不会?再?|没有?)(?:{_MISHAP})[了啦]|(?:[不没]有?再|再也?[没不]有?)(?:出现过?)?(?:{_MISHAP}|{SHORT_MISHAP})"
    rf"|(?:(?<=[就也后都在经于然])|^)不{SHORT_MISHAP}[了啦]|(?:{_MISHAP})[也都就]?(?:消失|没有?)了|[都也]没有?(?:{_MISHAP}"
    rf"|{SHORT_MISHAP})过|(?:流畅|稳定|快)多了"
)
RESTORED = (
    r"\b(?:(?:it|they|everything)(?:'?s|'?re| is| are) (?:finally |all )?(?!(?:connect|updat|load|install"
    r"|start)ing$)(\w+ing)(?= now| again|$)"
    r"|(\w+) (?:up |on |through )?(?:just )?(?:fine|properly|normally|perfectly|successfully|first time)"
    r"|(?<!\bis )(?<!\bat )(\w+(?:[^s'i]s|ing)|work)(?: up| on)? now|(\w+)(?:'s| is| are) back(?= now| after| since|$)"
    r"|i (?:can|could|managed to|was able to) (?!try|check|test|do)(\w+)(?= (?:\w+ ){0,3}(?:now|again)$)"
    r"|(came) through|(?:finally|just) (got|received|came))\b"
    r"|(?<![不可只才功智性])(?:能|可以)(\w{1,5}?)[了啦]$|(?<![没还])有(\w{1,3})[了啦]$"
    r"|(?<![不没])([^\W不没后就完]{1,2}?)(?:成功|上|过去|进去|进来|出去|出来|通过|着)[了啦]$|(^进去|打开)了$"
    r"|(?<=[天于后就经])(收到)了$"
    r"|(?<=[就后也])(不\w\w)了$|(?<![不没])(识别|检测|搜索?|[扫找读领])到了$|^(connected|synced|paired"
    r"|paid)(?= (?:straight|right) away|$)"
    r"|([^\W不没后就完]{2})[也都就]?(?:正常|没问题|恢复|好使)了$"
    r"|(?:(?<=[就后于在经完])|^)([出进][水纸风]|制[冷热]|加热|[排脱]水|[在上]线|[通充]电|[亮响转])[了啦]$"
    r"|\bit'?s (\w+) now$|\b(?:replacement|new one|it|they) (?:finally |just |has )?(arrived|turned up|showed up)\b"
)
"""Its group is what the thing now does, which counts only if that is what it failed to do."""
RELAPSED = (
    r"\b(?:work|help|fine|ok|good)\w* (?:for (?:an?|about|\w+) (?:\w+ )?(?:while|bit|sec|min|hour|day)\w*|at first"
    r"|briefly)"
    r"|(?:好|正常|管用|撑|用)了?(?:一会儿?|一阵子?|[一两几半\d]+个?(?:分钟|小时|天))\w{0,2}又"
)
PERSISTS = (
    r"\b(?:still (?!here|want|need|think|wonder|interested|trying|work(?:s|ing)\b|fine|good|ok|have to|like|love)\w+"
    rf"|{MISHAP} (?:too|as well|just as \w+|anyway|regardless)|(?:made|makes) no diff\w+|^same (?:as before|thing"
    rf"|story|deal)"
    r"|none of (?:them|those|that|it) (?:work|help)\w*|^nothing(?: came| arrived| yet)?$|as ever$|^nope$|^no better"
    r"|even worse"
    r"|tried (?:that|it|this) already|already (?:tried|did|done) (?:that|it|this)$)\b"
    r"|(?:还是?|仍然?|依然|依旧|照样|一样|同样|[也都])(?:会|在|老|很|一直)?"
    rf"(?:{_MISHAP}|{SHORT_MISHAP}|(?<![也都])没有?(?:$|收到|到|反应|动静|好|声|显示)|没收到|\w{{1,2}}不[了上出进去开到动着]"
    rf"|提示|无法"
    r"|(?<![也都])不(?![知清明太懂会是错想要]))|还是(?:\w的|[这那]样)$|^还是(?!算|谢|先|你|您|我)\w{1,3}$|^没有$"
    r"|还在(?![试等弄看装下])\w{0,2}$"
    r"|^\w{1,2}不了$|(?<=了)没有?(?:反应|动静)|照旧|白搭|白费|老样子|用[都也]没有?|更(?:糟|严重)"
)
UNTRIED = (
    rf"\b(?:(?:have|did){NOT}|not) (?:yet )?(?:tried|try|done|had (?:a chance|time))|{NOT} (?:understand|know|find)"
    r"|没有?(?:试|弄|来得及|空|时间)|找不到|看不[懂到]"
)
RETURNED = (
    rf"\b(?:{MISHAP}|gone wrong|stopped \w+ing|started|stuck|dead|offline) again\b"
    rf"|又(?:开始|犯|那样|{_MISHAP}|{SHORT_MISHAP}|不\w{{1,3}}了|\w{{1,2}}不[了上出进去开到动])"
)
ELSEWHERE = (
    r"\b(?:used to|(?:fine|properly|normally|perfectly) (?:before|yesterday|earlier|last|until)"
    r"|(?:colleague|coworker|friend|wife|husband|neighbou?r|partner|else)'?s|(?:my|the) other)\b"
    r"|(?:同事|朋友|别人|邻居|室友|老[婆公])的|别人|以前|原来|本来"
)
"""Success at another time, or with another person's thing."""
NOT_TAKEN = r"没|未|(?:did|have)n'?t\b|(?:did|have) not\b|without\b|never\b"
BY_ITSELF = (
    r"\b(?:by itself|on its own|(?:fixed|sorted|resolved) itself)\b|自己就?(?:又?好|恢复)|什么[都也]没[做动干]|莫名其妙"
)
_OPENINGS = {"进去": "[进登]", "打开": "不开|法打开"}
ILL = (
    rf"\b(?:{MISHAP}|broken|stuck|dead|offline|down|slow|blank|black|empty|worse|missing|locked|late|wrong)\b|^gone$"
    rf"|{_MISHAP}|问题|故障|毛病|味"
)
_UNWANTED = r"\b(?:keeps?|stuck(?: on)?|just|is|are|always|constantly|stop) |一直在?|总是?|老是?|(?<!没)有|异"
_ANY_JOB = r"work|run|show|用|使|正常|工作"
_SAME_JOB = (
    r"\b(?:got|get|receiv|came|come|arriv|(?:turn|show)\w* up|track|deliver|ship)|收|到|物流|快递|货",
    r"画面|图像|屏|picture|screen|display",
    r"声|响|sound|audio",
    r"[在上离掉]线|online|offline",
)


def is_about_trouble(subject: str) -> bool:
    """Not so in "Tuesday doesn't work" or "the report is sorted", whatever else is under discussion."""
    if compiled(outcomes.NO_SUBJECT).fullmatch(subject):
        return True
    return bool(compiled(f"{ACTION}|{DEED}|{ORDINAL}|{CONCERN}").search(subject))


def answers(report: str, problem: str) -> bool:
    """Whether a report of success is about this problem. "It updated fine" may only say that a step was taken."""
    clauses = [clause.plain for clause in clauses_of(aligned(report))]
    if any(map(_is_plain_success, clauses)):
        return True
    jobs = [found[found.lastindex or 0] for found in map(compiled(RESTORED).search, clauses) if found]
    return not jobs or any(_was_wanted(job, aligned(problem)) for job in jobs)


def _is_plain_success(clause: str) -> bool:
    found = compiled(outcomes.VERIFIED).search(clause)
    if found and is_about_trouble(clause[: found.start()]):
        return True
    return bool(compiled(f"{outcomes.SURE_VERIFIED}|{CEASED}").search(clause))


def _was_wanted(job: str, problem: str) -> bool:
    if job.startswith("不"):
        return job[1:] in problem and job not in problem
    # "It's spinning" is no good news to someone who said that it keeps spinning.
    unwanted = compiled(_UNWANTED).finditer(problem)
    if compiled(ILL).search(job) or any(job[:4] in problem[found.end() : found.end() + len(job)] for found in unwanted):
        return False
    if compiled(_ANY_JOB).match(job) or any(all(map(compiled(same).search, (job, problem))) for same in _SAME_JOB):
        return True
    if job.isascii():
        return not problem_wording(job).terms.isdisjoint(problem_wording(problem).terms) or job[:5] in problem
    if job in _OPENINGS:
        return bool(compiled(_OPENINGS[job]).search(problem))
    return any(character in problem for character in job.strip("了的就也都完一"))
