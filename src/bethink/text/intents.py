"""What kind of answer a question wants, read from its wording in Chinese or English."""

import enum

from bethink.text.deferred import deferred


class Intent(enum.Flag):
    """The kinds of answer that a question may want."""

    WHEN = enum.auto()
    AMOUNT = enum.auto()
    NAME = enum.auto()
    LIST = enum.auto()
    LATEST = enum.auto()
    EARLIEST = enum.auto()
    SELF = enum.auto()
    ASSISTANT = enum.auto()
    PAST = enum.auto()
    REFERS = enum.auto()
    SMALL_TALK = enum.auto()


_GREETING = (
    r"h+i+|he+y+|hello|hiya|howdy|yo|good (?:morning|afternoon|evening|night|day|one)|morning|night|there|again|all"
    r"|thank you|thanks?|then|thx|ty|cheers|(?:much )?appreciated?|a lot|so much|very much|for (?:the|your) help"
    r"|ok(?:ay)?|k|yes|yeah|yep|no(?: problem| worries)?|nope|sure|fine|great|cool|nice|good|perfect|awesome"
    r"|alright|right|noted|wow|oh|lol|(?:ha)+|hmm+|got it|i see|sounds|makes sense|understood|will do"
    r"|never mind|that(?:'s| is)?|it|helps|helped|(?:good)?bye|see (?:you|ya)|later|soon|take care|have a|please|today"
    r"|how(?:'s| is) it going|how are (?:you|things)(?: doing)?|what's up|are you|you're welcome"
    r"|[你您]们?好?|大家|嗨|哈喽|喂|早上|早安?|上午|中午|下午|晚上|晚安|在[吗不么]在?|谢|多谢|感谢|辛苦|麻烦|非常|太|好|行|可以|嗯|哦|噢|哈|呵"
    r"|收到|有道理|明白|知道|懂|了解|没问题|没事|不客气|不错|棒|对|是|再见|拜|回头|明天见|下次|聊|先这样|就这样|[的了啦啊呀吧吗哇呢嘞滴那我]"
)
_SMALL_TALK = deferred(rf"(?>\W+|(?:{_GREETING})(?![a-z]))*")
_INTENTS = {
    Intent.WHEN: r"\b(?:when|how long|what (?:time|date|day|month|year)|which (?:day|month|year)|ago"
    r"|how many (?:day|week|month|year)s)\b|什么时候|何时|哪一?[天年]|几[号点月]|多久|日期|时间",
    Intent.AMOUNT: r"\bhow (?:many|much|old|far|often)\b|\b(?:number|price|cost|total|amount)\b"
    r"|多少|几[个次岁位件]|价格|号码",
    Intent.NAME: r"\b(?:who|whom|where|which|name[ds]?|called|title)\b|谁|哪[里儿个家位本部]|叫什么|名字|名称",
    Intent.LIST: r"\b(?:list|all|every|each|total|both|how many(?! (?:day|week|month|year)s))\b"
    r"|\b(?:what|which) (?:\w+ ){0,3}?\w+[^s ]s (?:has|have|did|do|does|are|were)\b|\bwhat (?:are|were|has|have)\b"
    r"|哪些|哪几|所有|全部|列[出举]|一共|总共|分别|几次|多少次|都[有去做买是]",
    Intent.LATEST: r"\b(?:now|current(?:ly)?|latest|newest|most recent(?:ly)?|still|these days|so far|last time)\b"
    r"|现在|目前|当前|最新|最近|最后|最终|如今|上一?次",
    Intent.EARLIEST: r"\b(?:first|original(?:ly)?|initial(?:ly)?|earliest|used to|previous(?:ly)?|before)\b"
    r"|最初|最早|原来|起初|第一次|首次|一开始|以前",
    Intent.SELF: r"\b(?:my|mine|(?<!how )(?:did|have|had|was|am|do) i"
    r"|i(?:'ve|'m| (?:\w+ed|was|had|have|got|went|took|said)))\b"
    r"|(?<![帮给诉请为])我(?!们)",
    Intent.ASSISTANT: r"(?<!can )(?<!could )(?<!would )(?<!do )\byou(?:'ve| had| have)? "
    r"(?:\w+ed|said|told|gave|wrote|made|came up|say|tell|give|write|suggest|recommend|propose|mention)\b"
    r"|\byour (?:\w+ )?(?:suggestion|recommendation|advice|answer|idea|list|tip)"
    r"|[你您][^,。?我]{0,6}?(?:说|推荐|建议|提|给|写|列|讲|教|告诉)",
    Intent.PAST: r"\b(?:did|was|were|had|has|have (?:i|we)|remind|remember|recall|again|earlier|we|our)\b"
    r"|(?<![通经不超难])过(?![程滤])|之前|上次|记得|忘|想不起|来着|当时|最后|后来|那[天次个]|我们|咱",
    Intent.REFERS: r"\b(?:it|its|he|she|they|him|his|her|them|their|there|those|(?:that|this|the other) one)\b"
    r"|\bthat\W*$|^\W*(?:and|what about|how about)\b|(?<!其)[它他她]|[那这][个些家款本里儿边]|^那|呢\W*$",
}
_PATTERNS = [(intent, deferred(pattern)) for intent, pattern in _INTENTS.items()]
# "I forget: what was the ship called?" is about the ship, however often it says "I".
_OF_THE_QUESTION_ITSELF = Intent.SELF | Intent.LIST | Intent.LATEST | Intent.EARLIEST | Intent.WHEN | Intent.AMOUNT
_ASKING_SENTENCE = deferred(r"(?<![^.!?。\n])[^.!?。\n]*\?")
_FORGETTING = deferred(
    r"\bi(?:'ve|'m| have| was| am)? (?:\w+ly )?(?:forg[eo]t\w*|wonder\w*|curious|asked"
    r"|(?:do|ca)n't (?:remember|recall))"
    r"|我[^,。?]{0,5}?(?:记得|记不|忘|想不起|想知道|想问|好奇)"
)


def is_small_talk(plain: str) -> bool:
    """Return whether folded text is nothing but greetings, thanks and acknowledgements."""
    return bool(_SMALL_TALK.fullmatch(plain))


def intent_of(plain: str) -> Intent:
    """Return the kinds of answer that a folded question wants."""
    asking = _FORGETTING.sub(" ", "".join(_ASKING_SENTENCE.findall(plain)) or plain)
    intent = Intent.SMALL_TALK if is_small_talk(plain) else Intent(0)
    for flag, pattern in _PATTERNS:
        if pattern.search(asking if flag in _OF_THE_QUESTION_ITSELF else plain):
            intent |= flag
    return intent
