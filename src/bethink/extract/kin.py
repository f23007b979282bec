"""The words for relatives and other people close to the speaker, and which of them mean the same person."""

from bethink.text.patterns import aligned, any_of, compiled

# Each slot's plain words, and then those that single out one relative of that kind.
_WORDS = {
    "spouse": {"": "wife husband spouse hubby missus 老婆 老公 妻子 丈夫 太太 先生 爱人 媳妇 媳妇儿 老伴 老伴儿"},
    "partner": {
        "": "partner girlfriend boyfriend fiance fiancee gf bf 男朋友 女朋友 男友 女友 对象 未婚夫 未婚妻 伴侣"
    },
    "mother": {"": "mother mom mum mommy mummy mama mam 妈妈 母亲 老妈 妈"},
    "father": {"": "father dad daddy papa 爸爸 父亲 老爸 爸 爹"},
    "parents": {"": "parents folks 父母 爸妈"},
    "sister": {"": "sister sis", "older": "姐姐 姐", "younger": "妹妹 妹 小妹", "eldest": "大姐", "second": "二姐"},
    "brother": {"": "brother bro", "older": "哥哥 哥", "younger": "弟弟 弟", "eldest": "大哥", "second": "二哥"},
    "son": {"": "son 儿子", "older": "大儿子", "younger": "小儿子"},
    "daughter": {"": "daughter 女儿 闺女", "older": "大女儿", "younger": "小女儿"},
    "child": {"": "child kid baby toddler 孩子 小孩 宝宝 娃"},
    "grandmother": {
        "": "grandmother grandma granny gran nan nana 阿嬷",
        "paternal": "奶奶 祖母",
        "maternal": "外婆 姥姥 外祖母",
    },
    "grandfather": {
        "": "grandfather grandpa grandad granddad 阿公",
        "paternal": "爷爷 祖父",
        "maternal": "外公 姥爷 外祖父",
    },
    "mother_in_law": {"": "mother-in-law mil 婆婆 岳母 丈母娘"},
    "father_in_law": {"": "father-in-law fil 公公 岳父 老丈人"},
    "cousin": {"": "cousin", "*": "表姐 表妹 表哥 表弟 堂姐 堂妹 堂哥 堂弟"},
    "aunt": {"": "aunt auntie aunty 阿姨", "paternal": "姑姑 姑妈", "*": "姨妈 小姨 大姨 舅妈 婶婶 伯母"},
    "uncle": {"": "uncle", "paternal": "叔叔 叔", "maternal": "舅舅 舅", "*": "伯伯 伯父 姑父 姨父 大伯"},
    "friend": {"": "friend buddy pal mate bestie 朋友 好朋友 好友 闺蜜 发小 哥们"},
    "boss": {"": "boss manager supervisor 老板 上司 领导 主管"},
    "colleague": {"": "colleague coworker co-worker workmate 同事"},
    "relative": {"": "relative 亲戚"},
}
_QUALIFIERS = {"elder": "older", "big": "older", "little": "younger", "baby": "younger", "oldest": "eldest"} | {
    word: word for word in ("older", "younger", "eldest", "youngest", "middle", "twin", "other", "paternal", "maternal")
}
ACQUAINTANCES = ("friend", "colleague")
"""People have many of these, so two mentions without a name need not be of one person."""

RELATIONS = {slot: tuple(" ".join(groups.values()).split()) for slot, groups in _WORDS.items()}
_LABEL_OF = {
    word: "_".join(filter(None, [word if qualifier == "*" else qualifier, slot]))
    for slot, groups in _WORDS.items()
    for qualifier, words in groups.items()
    for word in words.split()
}
ENGLISH_KIN = any_of(" ".join(word for word in _LABEL_OF if word.isascii()))
# 姐夫 is no sister.
CHINESE_KIN = any_of(" ".join(word for word in _LABEL_OF if not word.isascii())) + "(?![夫们]|媳|妇)"
_ENGLISH = rf"(?:(?P<qualifier>{any_of(' '.join(_QUALIFIERS))}) )?(?P<word>{ENGLISH_KIN})s?"


def label_for(words: str) -> str:
    """Return one spelling of the words for a relative: "older_sister" for both "big sis" and 姐姐."""
    plain = aligned(words).replace(" in law", "-in-law")
    english = compiled(rf"(?:(?:best|good|close|old|new|lovely|teenage) )?{_ENGLISH}").fullmatch(plain)
    if not english:
        return _LABEL_OF.get(plain) or "_".join(plain.replace(".", " ").split())
    qualifier = _QUALIFIERS.get(english["qualifier"])
    return f"{qualifier}_{_LABEL_OF[english['word']]}" if qualifier else _LABEL_OF[english["word"]]


def label_before(text: str, name: str) -> str | None:
    """Return the label of the last relative whom `text` mentions before `name`."""
    before = aligned(text.partition(name)[0])
    found = list(compiled(rf"\b{_ENGLISH}\b|{CHINESE_KIN}").finditer(before))
    return label_for(found[-1][0]) if found else None


def relation_of(label: str) -> str:
    """Return the slot of a relative with this label, which is "pet" for one such as "pet_cat"."""
    if label in RELATIONS:
        return label
    first, _, rest = label.partition("_")
    if first == "pet":
        return first
    is_qualified = first in _QUALIFIERS or label in _LABEL_OF.values()
    return rest if is_qualified and rest in RELATIONS else "relative"
