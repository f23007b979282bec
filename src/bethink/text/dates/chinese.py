"""Chinese date expressions. Years, months and days are put together afterwards, in `phrases`.

Chinese has no spaces, so most patterns name the characters that would make them part of another word.
"""

from datetime import date

from . import expressions, periods
from .expressions import Expression
from .periods import DayRange, Part, Unit
from .rules import DateRule, Match, Modifier, followed, preceded

_DIGITS = {char: value for value, char in enumerate("〇一二三四五六七八九")} | {"零": 0, "两": 2}
_UNITS: dict[str, Unit] = {
    "天": "day",
    "日": "day",
    "周": "week",
    "星期": "week",
    "礼拜": "week",
    "月": "month",
    "季度": "quarter",
    "年": "year",
}
_OFFSETS = {"大前": -3, "前": -2, "昨": -1, "去": -1, "今": 0, "本": 0, "明": 1, "后": 2, "大后": 3}
_PARTS: dict[str, Part] = {
    "初": "early",
    "上旬": "early",
    "中": "mid",
    "中旬": "mid",
    "下旬": "late",
    "底": "late",
    "末": "late",
    "上半": "first half",
    "下半": "second half",
}
# 五一 and 国庆 name the whole break as often as its first day.
_HOLIDAYS = {
    "元旦": (1, 1, 1),
    "情人节": (2, 14, 1),
    "妇女节": (3, 8, 1),
    "五一": (5, 1, 5),
    "劳动节": (5, 1, 5),
    "儿童节": (6, 1, 1),
    "教师节": (9, 10, 1),
    "国庆": (10, 1, 7),
    "万圣节": (10, 31, 1),
    "双十一": (11, 11, 1),
    "平安夜": (12, 24, 1),
    "圣诞": (12, 25, 1),
}

_HAN = "[〇零一二两三四五六七八九十百千万]"
_DIGIT_START = r"(?<![\w#第])(?<!\d[.:])"
_SMALL = rf"(?:{_DIGIT_START}\d\d?|(?<!{_HAN})(?<!第)(?:[二三]?十[一二三四五六七八九]?|[一二三四五六七八九]))"
_HAN_COUNT = rf"(?<!{_HAN})(?<![第几])(?:[一二两三四五六七八九十]{{1,3}}几?|好?几十?|半)"
_COUNT = rf"(?P<count>{_DIGIT_START}\d{{1,3}}|{_HAN_COUNT})"
_WEEK = "(?:周(?![围边岁年到期])|星期|礼拜)"
_UNIT = "(?P<unit>天|日|周|星期|礼拜|(?<=[个半多])月|季度|年)"
_AMOUNT = rf"{_COUNT} ?(?P<extra>多?个?[半多]?){_UNIT}(?P<more>[半多])?"
_WEEKDAY = (
    r"(?P<weekday>末|天(?![气天])|日(?![程记常])|(?!一(?:[起直定些共样般点]|下(?![午班雨])))"
    r"[一二三四五六1-7](?![\d次个遍十百月]|天(?!气)))"
)
# 马上, 晚上, 一下 and 基本 end with the same characters.
_STEP = (
    r"(?P<step>(?<![马晚早加线网身路赶碰遇])(?<!(?<![所可])以)上{1,3}|(?<![一剩留私线])下{1,3}|这|(?<![基日成资版根])本)"
    r"一?个?"
)
# 以前天天, 然后天气 and 如今天下 hold no date, but 所以前天 and 比如今天 do.
_NEAR = (
    r"(?P<near>大[前后]|(?<![之目提先当眼此然最今往随])(?<!(?<![所可])以)[前后]|昨|(?<!(?<![比例假])如)今"
    r"|(?<![聪证文光透小])明|(?<!失)(?<!(?<!不)过)去(?=年)|本(?=年度))"
)
_LINK = r" ?[-~到至、和] ?"
_NUMBERED_THING = r"线(?![上下])|机(?![票场])|车(?!票)|[楼院馆厅房床桌位门口窗店厂球码]|选手|电池|站台"
_AFTER_DAY = r"[上中下]午|[早晚]上|凌晨|那天|当天|[之以][前后]|[前后去回要就再才见]|开始|出发|截止|发工资|[到至]"
_PART = r"(?:的?(?P<ten>[上中下]旬)|(?P<edge>初(?![中一二三次步级恋])|底(?![薪下])|末(?!班)|中(?![一-鿿])))"


def _number(text: str) -> int:
    if text.isdigit():
        return int(text)
    tens, ten, ones = text.rpartition("十")
    if ten:
        return 10 * _DIGITS.get(tens[-1:], 1) + _DIGITS.get(ones[-1:], 0)
    return int("".join(str(_DIGITS[char]) for char in text))


def _bounds(count: str) -> tuple[float, float]:
    if count == "半":
        return 0.5, 0.5
    if count.endswith("几十"):
        return 20, 60
    if count.endswith("几"):
        return (_number(count[:-1]) + 1, _number(count[:-1]) + 9) if "十" in count else (2, 5)
    # 两三天 is two or three days.
    if not count.isdigit() and "十" not in count:
        return _number(count[0]), _number(count[-1])
    return _number(count), _number(count)


def _amount(match: Match, sign: int) -> tuple[float, float, Unit]:
    least, most = _bounds(match["count"])
    extra = match["extra"] + (match["more"] or "")
    if "半" in extra:
        least, most = least + 0.5, most + 0.5
    if "多" in extra:
        most += 9 if extra[0] == "多" and most % 10 == 0 else 0.5
    return sign * least, sign * most, _UNITS[match["unit"]]


def _away(match: Match, today: date) -> Expression | None:
    # 5日前 is a deadline, "before the 5th".
    if match["unit"] == "日" and (match["count"].isdigit() or preceded(match, "月 ?")):
        return None
    return expressions.spoken(periods.away(today, *_amount(match, -1 if match["side"] == "前" else 1)))


def _rolling(match: Match, today: date) -> Expression:
    _, most, unit = _amount(match, 1 if match["ahead"] else -1)
    return expressions.spoken(periods.rolling(today, most, unit))


def _lately(match: Match, today: date) -> Expression:
    unit = _UNITS[match["unit"]]
    sign = -1 if match["side"] == "前" else 1
    return expressions.spoken(periods.away(today, sign, sign * (7 if unit == "day" else 4), unit))


def _stepped(match: Match, today: date, unit: Unit) -> Expression:
    return expressions.offset(today, match["step"].count("下") - match["step"].count("上"), unit)


def _weekday(match: Match, today: date) -> Expression:
    name = match["weekday"]
    day = expressions.weekend() if name == "末" else expressions.weekday(6 if name in "日天" else _number(name) - 1)
    return day.within(_stepped(match, today, "week")) if match["step"] else day


def _near_day(match: Match, today: date) -> Expression | None:
    # 出发前天气 is "the weather before leaving", and 后天 also means "acquired".
    if match["near"] in "前后" and followed(match, "(?<!天)|气(?![死得])|津|使|赋|性|的?(?:努力|形成|培养)"):
        return None
    return expressions.offset(today, _OFFSETS[match["near"]], "day")


def _day(match: Match, _: date) -> Expression:
    # Alone, 5号 is as likely a label as a day.
    return expressions.day_of_month(_number(match["n"]), weak=not followed(match, _AFTER_DAY))


def _season(match: Match, today: date) -> Expression:
    season = expressions.season("春夏秋冬".index(match["name"]))
    if match["step"]:
        return season.neighbour(today, {"上": -1, "下": 1}.get(match["step"][0], 0))
    return season.neighbour(today, 0) if match["current"] else season


def _nth(match: Match, span: DayRange) -> DayRange:
    nth = _number(match["nth"]) if match["nth"] else -1
    if not match["weekday"]:
        return periods.nth_week(span, nth)
    if match["weekday"] == "末":
        return periods.nth_weekday(span, nth, periods.SATURDAY, 2)
    return periods.nth_weekday(span, nth, 6 if match["weekday"] in "日天" else _number(match["weekday"]) - 1)


# 天, 年 and 周 are everywhere, so they are cues only beside a character that can make a date of them.
CUE = (
    r"[天日周期拜月季年号晚早夜晨春夏秋冬旦节五庆双诞](?:(?=[1-7一二三四五六十日天季末初底中上下])"
    r"|(?<=[\d 〇零一二两三四五六七八九十几些半多个上下这本前后昨今明去星礼元国安圣人女动童师].))"
)
_UNIT_CUES = "天 日 周 期 拜 月 季 年"

RULES = (
    DateRule(
        "年",
        rf"(?P<n>{_DIGIT_START}(?:19|20)\d\d|(?:一九|二[〇零])[〇零一二三四五六七八九]{{2}})"
        r" ?年(?!代|的?历史)",
        lambda m, _: expressions.year(_number(m["n"])),
    ),
    DateRule(
        "年",
        rf"{_DIGIT_START}(?P<n>\d\d)年(?=\d\d?月|[初底])",
        lambda m, today: expressions.year(expressions.full_year(int(m["n"]), today)),
    ),
    DateRule(
        "月",
        rf"(?P<n>{_SMALL})(?: ?月份?(?![薪租供饼光亮嫂]|天(?!气)|[一两]次)|(?={_LINK}{_SMALL}月))",
        lambda m, _: expressions.month(_number(m["n"]), weak="月" not in m[0]),
    ),
    DateRule("日 号", rf"(?P<n>{_SMALL}) ?(?:日(?![元游均])|号(?!{_NUMBERED_THING}))", _day),
    DateRule("月", rf"(?<=月)(?P<n>\d\d?)(?![\w%]|[.:]\d)(?=[^一-鿿]|\Z|{_AFTER_DAY})", _day),
    DateRule("月", rf"(?<=月)(?P<n>{_SMALL})(?={_LINK}{_SMALL}[日号])", _day),
    DateRule("天 日 晚 早 夜 晨", rf"{_NEAR}(?:天(?!天(?![气亮黑]))|[日晚早夜晨])", _near_day),
    DateRule(
        "年",
        rf"{_NEAR}年(?![轻龄纪代级份])",
        lambda m, today: expressions.offset(today, _OFFSETS[m["near"]], "year"),
    ),
    DateRule(
        "周 期 拜 月 季",
        rf"{_STEP}(?P<unit>{_WEEK}|月(?![薪饼光亮球])|季度)",
        lambda m, today: _stepped(m, today, _UNITS[m["unit"]]),
    ),
    DateRule("周 期 拜", rf"(?:{_STEP}|(?<![两几半])(?<!(?<![周期拜])一)){_WEEK}{_WEEKDAY}", _weekday),
    DateRule(_UNIT_CUES, rf"{_AMOUNT}[以之]?(?P<side>前(?![往进])|后(?![悔来]))", _away),
    DateRule(
        _UNIT_CUES,
        rf"(?:过去|最近|(?<![将接附])近|这(?=[两几半])|(?P<ahead>未来|接下来|今后))的?这? ?"
        rf"{_AMOUNT}",
        _rolling,
    ),
    DateRule(
        _UNIT_CUES,
        r"(?P<side>(?<![以之提])前|(?<![不超经度错])过)(?:[几些]|两)个?"
        r"(?P<unit>天|日(?=子)|周|星期|礼拜|月|年)子?",
        _lately,
    ),
    DateRule(
        "年 月",
        rf"(?<![\d个])(?<!{_HAN})(?P<unit>[年月]){_PART}",
        lambda m, _: expressions.part_of(_UNITS[m["unit"]], _PARTS[m["ten"] or m["edge"]]),
    ),
    DateRule(
        "年 月",
        r"(?P<half>[上下]半)个?(?P<unit>[年月])",
        lambda m, _: expressions.part_of(_UNITS[m["unit"]], _PARTS[m["half"]]),
    ),
    DateRule("季", r"(?<![上下这每])第?(?P<n>[一二三四1-4])季度", lambda m, _: expressions.quarter(_number(m["n"]))),
    DateRule("春 夏 秋 冬", rf"(?:(?P<current>今年)的?|{_STEP}(?<=个))?(?P<name>[春夏秋冬])[天季]", _season),
    DateRule(
        "旦 节 五 庆 双 夜 诞",
        rf"(?<!{_HAN})(?<![周期拜])(?P<name>{'|'.join(_HOLIDAYS)})(?![树路]|老人|{_HAN}{{2}})(?:劳动)?节?",
        lambda m, _: expressions.annual(*_HOLIDAYS[m["name"]]),
    ),
)

SUFFIXES = (
    Modifier(_PART, lambda m, span: periods.part(span, _PARTS[m["ten"] or m["edge"]])),
    Modifier(rf"的?(?:第(?P<nth>[一二三四五1-5])|最后一)个?{_WEEK}{_WEEKDAY}?", _nth),
    Modifier(
        r"的?之?(?P<side>[前后])的?一个?(?P<unit>天|周|星期|月)",
        lambda m, span: periods.beside(span, -1 if m["side"] == "前" else 1, _UNITS[m["unit"]]),
        takes_day=True,
    ),
)
