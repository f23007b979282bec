"""The slots that bethink knows. Any other slot holds many values."""

import re
from typing import NamedTuple

from bethink.extract.kin import RELATIONS
from bethink.text.terms import folded

USER = "user"
NOTE = "note"
PROPER_NOUNS = ("name", "city", "employer")
"""People mention many names, places and firms that are not their own, so it takes more to replace one of these."""
CORE = ("name", "alias", "city", "employer", "occupation", "allergy", "diet", "likes", "dislikes")
RELATING = (*RELATIONS, "pet")
"""The slots whose value is somebody."""


class Slot(NamedTuple):
    """A kind of fact: how it is spoken of, and whether a subject has only one value in it."""

    words: str
    """A pattern for the folded words with which people state it or ask for it."""
    single: bool = False
    personal: bool = True
    """People are the authority on their own. Of a plan or a tier, they are not."""
    fixed: bool = False
    """It does not change, so two values are a contradiction and not an update."""


def _kin(slot: str) -> Slot:
    words = "|".join(rf"\b{word}s?\b" if word.isascii() else word for word in RELATIONS[slot])
    return Slot(words, single=slot in ("spouse", "partner", "boss"))


SLOTS = {
    "name": Slot(r"\b(?:name|call|go by)|叫|名字|姓|称呼", single=True),
    "city": Slot(r"\b(?:liv(?:e|ing)|mov(?:e|ing)|based|home|city|relocat|resid|settl)|住|搬|城市|定居|家在", True),
    "address": Slot(r"\b(?:address|liv(?:e|ing)|mov(?:e|ing))|地址|住|搬", single=True),
    "employer": Slot(r"\b(?:work|job|employ|company|join|hire)|工作|上班|公司|单位|入职|任职|就职|跳槽", single=True),
    "occupation": Slot(r"\b(?:work|job|occupation|profession|career|a living)|工作|职业|职位|当|干|从事", single=True),
    "age": Slot(r"\b(?:old|age|turn)|岁|年龄|年纪|多大", single=True),
    "birthday": Slot(r"\b(?:birthday|born)|生日|出生", single=True, fixed=True),
    "species": Slot(r"\b(?:species|breed|animal)|品种|动物", single=True, fixed=True),
    "phone": Slot(r"\b(?:phone|mobile|cell|number)|电话|手机|号码", single=True),
    "email": Slot(r"\b(?:e-?mail)|邮箱|邮件", single=True),
    "plan": Slot(r"\b(?:plan|subscri)|套餐|订阅", single=True, personal=False),
    "tier": Slot(r"\b(?:tier|member|vip|status)|会员|等级|vip|贵宾", single=True, personal=False),
    "allergy": Slot(r"\b(?:allerg|intoleran|anaphyla|react)|过敏|不耐"),
    "diet": Slot(r"\b(?:diet|eat|drink|food|vegan|vegetarian|halal|kosher|keto)|吃|喝|饮食|忌口|素食|清真"),
    "condition": Slot(r"\b(?:health|ill|sick|condition|disease|diagnos|suffer)|病|健康|身体|确诊|患|症"),
    "medication": Slot(r"\b(?:medic|pill|drug|prescri|tak(?:e|ing))|药|服用"),
    "likes": Slot(r"\b(?:like|love|enjoy|favou?rite|fan|prefer|into|hobb|adore|passion)|喜欢|爱|迷|偏好|兴趣"),
    "dislikes": Slot(r"\b(?:dislike|hate|detest|stand|n't like|not like|fan)|不喜欢|不爱|讨厌|受不了|反感"),
    "pet": Slot(r"\b(?:pet|cat|dog|pupp|kitten)|宠物|猫|狗|养"),
    "family": Slot(r"\b(?:family|kid|child|sibling|married)|家人|家里|孩子|结婚"),
    "school": Slot(r"\b(?:school|universit|college|stud(?:y|ent))|学校|大学|读书|上学", single=True),
    "origin": Slot(r"\b(?:from|hometown|grew up|born|nationality|origin)|老家|哪里人|籍贯|民族|国籍"),
    "language": Slot(r"\b(?:language|speak)|语言|母语|会说"),
    "owns": Slot(r"\b(?:own|driv(?:e|ing)|car|phone|laptop|bike)\b|车|手机|电脑"),
    "trait": Slot(r"\b(?:sign|personality|religio|about me)|星座|性格|信仰"),
    "commitment": Slot(r"\b(?:plan|appointment|schedul|deadline|due|upcoming|agenda)|安排|计划|日程|约|截止"),
    "alias": Slot(r"\b(?:nickname|known as|aka|call|goes by)|小名|外号|昵称|又叫|别名"),
    **{slot: _kin(slot) for slot in RELATIONS},
}
_OPEN = Slot("(?!)", personal=False)
_SYNONYMS = {
    "name": "full_name first_name 姓名 名字",
    "city": "home location residence lives_in home_city 城市 居住地",
    "address": "地址 住址",
    "employer": "company workplace works_at 公司 单位 雇主",
    "occupation": "job profession job_title 职业 工作",
    "allergy": "allergies allergic_to 过敏 过敏原",
    "diet": "dietary_restriction 饮食 忌口",
    "likes": "like 喜欢 喜好",
    "dislikes": "dislike 讨厌 不喜欢",
    "origin": "hometown 老家 籍贯",
    "age": "年龄",
    "birthday": "date_of_birth 生日",
    "phone": "phone_number 电话 手机号",
    "email": "邮箱",
    "plan": "subscription 套餐",
    "tier": "membership membership_level 会员 会员等级",
    "pet": "pets 宠物",
}
_CANONICAL = {word: slot for slot, words in _SYNONYMS.items() for word in words.split()}


def slot_named(name: str) -> str:
    """Spell a slot in one way, so that "Plan" and 套餐 are the same one."""
    plain = re.sub(r"[\s-]+", "_", folded(name).strip())
    return _CANONICAL.get(plain, plain)


def slot_of(name: str) -> Slot:
    """Return a built-in slot by name, or the defaults for any other."""
    return SLOTS.get(name, _OPEN)


def speaks_of(slot: str, plain: str) -> bool:
    """Return whether folded text has the words that state or ask for a slot."""
    return bool(re.search(slot_of(slot).words, plain))
