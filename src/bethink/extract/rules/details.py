"""The shapes of account and contact details, in both languages."""

from bethink.extract.rules.grammar import matching
from bethink.text.patterns import HAN, any_of

LEVEL = any_of(
    """free basic starter standard plus pro professional premium business enterprise team family student
    individual unlimited ultimate lite essentials? bronze silver gold platinum diamond elite s?vip annual yearly
    monthly lifetime prepaid"""
)
CHINESE_LEVEL = any_of(
    """免费 基础 入门 标准 普通 高级 专业 企业 团队 家庭 个人 旗舰 尊享 至尊 豪华 超级 青铜 白银 黄金 白金 铂金
    钻石 黑金 [金银黑]卡 白金卡 钻石卡 年[费度卡] 包[年月] 终身 plus pro"""
)
# A plan may have any name, once the sentence says that it is a plan.
CHINESE_PLAN_NAME = rf"(?:(?![的了是不么啥哪这那个])[{HAN}a-z\d]){{1,8}}?(?:版|套餐|卡)"
CHINESE_PLAN = rf"(?:{CHINESE_LEVEL}(?:版套餐|版|套餐)|[a-z\d]{{1,6}}[元块]?的?(?:[{HAN}]{{2}})?套餐)"
CHINESE_TIER = rf"(?:{CHINESE_LEVEL}? ?s?vip\d?(?![a-z])|{CHINESE_LEVEL}(?:会员|(?<=卡)(?=用户|客户))|贵宾)"

phone = matching(r" ?((?=(?:[ ()+.-]{0,2}\d){7})[+(]{0,2}\d(?:[ ().-]{0,2}\d){6,14})(?![\da-z@])")
email = matching(r" ?([a-z\d][a-z\d._+-]{0,63}@[a-z\d-]{1,40}(?:\.[a-z\d-]{1,40}){1,4})")

_STREET = any_of(
    """street st road rd avenue ave lane ln drive dr way boulevard blvd close court ct place pl terrace crescent
    square gardens row highway parkway grove mews walk hill"""
)
_UNIT = r"(?:flat|apt\.?|apartment|unit|suite) #?\w{1,5}"
street_address = matching(rf"(?:{_UNIT},? )?\d{{1,5}}[a-z]?,? (?:[a-z\d'.-]{{1,20}} ){{1,3}}{_STREET}\b(?:,? {_UNIT})?")
chinese_address = matching(
    rf" ?((?:(?![的了是在我])[{HAN}a-z\d]){{1,24}}?(?:[路街巷道弄村苑园]|胡同|小区|大厦|公寓)[{HAN}]{{0,4}}? ?"
    rf"[\d一二三四五六七八九十a-z-]{{1,6}} ?(?:号[楼院]?(?!线)|[栋幢座弄室])"
    rf"(?:(?:[{HAN}]{{2,6}}?)??[\da-z-]{{1,6}}(?:号楼?|单元|[栋幢座楼层室]|(?![\w-]))){{0,4}})"
)
