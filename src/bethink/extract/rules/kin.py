"""The words for relatives and other people close to the speaker."""

from bethink.text.patterns import any_of

_WORDS = {
    "spouse": "wife husband spouse hubby 老婆 老公 妻子 丈夫 太太 先生 爱人 媳妇 媳妇儿 老伴 老伴儿",
    "partner": ("partner girlfriend boyfriend fiance fiancee gf bf 男朋友 女朋友 男友 女友 对象 未婚夫 未婚妻 伴侣"),
    "mother": "mother mom mum mommy mummy mama mam 妈妈 母亲 老妈 妈",
    "father": "father dad daddy papa 爸爸 父亲 老爸 爸 爹",
    "sister": "sister sis 姐姐 妹妹 姐 妹 大姐 二姐 小妹",
    "brother": "brother bro 哥哥 弟弟 哥 弟 大哥 二哥",
    "son": "son 儿子 大儿子 小儿子",
    "daughter": "daughter 女儿 闺女 大女儿 小女儿",
    "child": "child kid baby toddler 孩子 小孩 宝宝 娃",
    "cousin": "cousin 表姐 表妹 表哥 表弟 堂姐 堂妹 堂哥 堂弟",
    "grandmother": "grandmother grandma granny gran nan nana 奶奶 外婆 姥姥 祖母 外祖母 阿嬷",
    "grandfather": "grandfather grandpa grandad granddad 爷爷 外公 姥爷 祖父 外祖父 阿公",
    "aunt": "aunt auntie aunty 姑姑 姑妈 姨妈 小姨 大姨 阿姨 舅妈 婶婶 伯母",
    "uncle": "uncle 叔叔 舅舅 伯伯 伯父 姑父 姨父 大伯 叔 舅",
    "friend": "friend buddy pal bestie 朋友 好朋友 好友 闺蜜 发小 哥们",
    "boss": "boss manager supervisor 老板 上司 领导 主管",
    "colleague": "colleague coworker co-worker workmate 同事",
}
RELATIONS: dict[str, tuple[str, ...]] = {slot: tuple(words.split()) for slot, words in _WORDS.items()}
SLOT_OF = {word: slot for slot, words in RELATIONS.items() for word in words}
ENGLISH_KIN = any_of(" ".join(word for word in SLOT_OF if word.isascii()))
# 姐夫 is no sister.
CHINESE_KIN = any_of(" ".join(word for word in SLOT_OF if not word.isascii())) + "(?![夫们]|媳|妇)"
