"""Reads "Key: value" lines, when they are the speaker's own form."""

from collections.abc import Iterator

from bethink.extract.rules.message import FoldedText, Placed, Span
from bethink.extract.slots import USER
from bethink.records.claims import Claim
from bethink.text.patterns import any_of, compiled

_KEYS = {
    "name": "name full_name 姓名 名字",
    "alias": "nickname alias 昵称 小名",
    "city": "city location 城市 所在城市 居住地 现居",
    "origin": "hometown 籍贯 老家",
    "address": "address home_address shipping_address delivery_address 地址 住址 收货地址 家庭住址",
    "employer": "employer company 公司 单位 工作单位",
    "occupation": "occupation job job_title profession 职业 职位",
    "age": "age 年龄",
    "birthday": "birthday date_of_birth dob 生日 出生日期",
    "phone": "phone phone_number mobile tel 电话 手机 手机号 手机号码 电话号码 联系电话",
    "email": "email e-mail email_address 邮箱 电子邮箱",
    "plan": "plan current_plan subscription 套餐 当前套餐",
    "tier": "tier membership membership_level 会员 会员等级",
    "allergy": "allergy allergies 过敏 过敏原 过敏史",
    "diet": "diet 饮食",
    "condition": "medical_conditions 病史",
    "medication": "medication medications 用药",
    "likes": "likes hobbies 爱好 喜好",
    "dislikes": "dislikes",
    "pet": "pet pets 宠物",
}
_SLOT_OF = {key.replace("_", " "): slot for slot, keys in _KEYS.items() for key in keys.split()}
_LISTS = frozenset({"allergy", "diet", "condition", "medication", "likes", "dislikes", "pet"})
_LONGEST_FORM = 2000
_KEY = rf"(?:my |我的)?({any_of(' '.join(_KEYS.values()))}) ?: *"
_FIELD = rf"(?:(?m:^)[ *•-]{{0,4}}|(?<=[,;|。]) ?|(?<=\. )){_KEY}"
_HEADING = (
    r"(?:\b(?:my|our) (?:\w{1,10} )?(?:details|info|information|profile|account)(?: are| is)?|\babout me"
    r"|(?:我的|个人|本人)\w{0,4}(?:信息|资料|情况)(?:如下|是)?)\W*$"
)
_HARMLESS = (
    r"\W*(?:(?:hi|hello|hey|thanks|thank you|update|fyi|你好|您好|谢谢)\W*)?"
    r"|(?:order|ticket|invoice|booking|订单|工单)[^:]{0,8}:.*"
)
_OWN_WORDS = r"\b(?:i|my)\b|我"
_SOMEBODY_ELSES = (
    r"\b(?:he|she|his|her|their|this|above|character|story|template|format|json)\b|[他她]|角色|人物|以上|上面|模板|格式"
)
_BLANK = r"(?:none|n/?a|no|nil|null|unknown|tb[dc]|string|str|x+|无|没有|暂无|未知|不详|待定)$|\W*$|.*[?<{=:\ue000]"
_LEVEL = r"\w{1,8}(?:版|套餐|会员|卡)|\w{2,4}|[a-z\d]{1,14}(?: (?:plan|plus|pro|member|tier))?"
_SHAPES = {
    "plan": _LEVEL,
    "tier": _LEVEL,
    "age": r"\d{1,3}岁?",
    "phone": r"[\d ()+.-]{7,24}",
    "email": r"[^\s@]{1,64}@\S{3,80}",
    "address": r"(?!0x|[\d.]+$).{4,120}",
}
_SHORT = r"(?=.{1,40}$)\S+(?: \S+){0,4}"


def read(message: FoldedText) -> Iterator[Placed]:
    """Yield the claims in a message's "field: value" pairs, each with its position."""
    plain = message.plain
    if ":" not in plain or len(plain) > _LONGEST_FORM:
        return
    keys = list(compiled(_FIELD).finditer(plain))
    if not keys or not (message.is_note or _is_own(plain, keys[0].start())):
        return
    slots = [_SLOT_OF[key[1]] for key in keys]
    # Two names make a list of people.
    if slots.count("name") > 1:
        return
    for key, slot, limit in zip(keys, slots, [*(key.start() for key in keys[1:]), len(plain)], strict=True):
        line = compiled("[\n。]" if slot in _LISTS else "[\n。;]").split(plain[key.end() : limit])[0]
        end = key.end() + len(line.rstrip(" ,;|.!"))
        for first, last in _items(message, slot, (key.end(), end)):
            value = plain[first:last]
            if not compiled(_BLANK).match(value) and compiled(_SHAPES.get(slot, _SHORT)).fullmatch(value):
                yield key.start(), Claim(USER, slot, message.text[first:last], message.text[key.start(1) : end])


def _items(message: FoldedText, slot: str, span: Span) -> list[Span]:
    if slot not in _LISTS:
        return [span]
    item = compiled(r"(?!and )[^,、;/ ](?:(?! and )[^,、;/])*|and ")
    return [found.span() for found in item.finditer(message.plain, *span) if found[0] != "and "]


def _is_own(plain: str, start: int) -> bool:
    before = plain[:start]
    if compiled(_HEADING).search(before[-80:]):
        return not compiled(_SOMEBODY_ELSES).search(before)
    if not compiled(_HARMLESS).fullmatch(before.strip()):
        return False
    others = (line for line in plain[start:].splitlines() if not compiled(_FIELD).match(line.lstrip()))
    return all(
        compiled(_HARMLESS).fullmatch(line)
        or (":" not in line and compiled(_OWN_WORDS).search(line) and not compiled(_SOMEBODY_ELSES).search(line))
        for line in others
    )
