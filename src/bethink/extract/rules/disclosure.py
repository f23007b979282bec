"""Tells whether a message says something about its speaker that may be worth keeping."""

from bethink.extract.rules.message import visible
from bethink.extract.rules.voice import own_voice_ends
from bethink.text.patterns import compiled

_REACH = 4000
_CLAUSE = r"[^.!?\n,;。]+[.!?\n,;。]?"
_SELF = r"\b(?:i|im|ive|we|my|our)\b"
_ASKS = (
    r"\W*(?:(?:and|so|but|ok|hey|also|please) )?(?:what|whats|where|who|why|how|which|if|do|does|did|am|is|are"
    r"|can|could"
    r"|should|would|will|tell|give|show|help|write|make|let|find|explain|suggest|recommend|list|check|thanks?)\b"
)
_REASON = r"\b(?:since|because|given that|as) (?=i\b|my\b)"
_ADVERBS = r"(?: (?:really|just|also|so|very|still|actually|definitely|totally|do|quite|completely))*"
_PASSING = (
    rf"(?:i|we){_ADVERBS}(?:(?:'?m| am|'re| are| was){_ADVERBS} (?:not sure|sure|sorry|glad|happy|fine|good|ok"
    r"|okay|well"
    r"|great|back|here|done|ready|curious|wondering|confused|tired|bored|excited|grateful|thankful|looking "
    r"(?:for|forward)"
    r"|asking|afraid|kidding|listening|all set|doing (?:well|fine|good|great|ok))"
    r"|(?:'d| would) (?:like|love|appreciate)|(?:'ll| will)(?: definitely)? (?:try|think|check|keep|take|give"
    r"|let|do|look|have a)"
    r"| (?:see|agree|understand|know|guess|hope|wish|wonder|mean|bet|appreciate|get it|got it|need (?:help|you"
    r"|some|a|to know)"
    r"|want (?:you|to (?:know|ask))|have (?:a|another|one more|no) (?:quick )?(?:question|idea)|(?:don'?t"
    r"|do not) (?:know|understand|get|see)"
    r"|can'?t wait|(?:like|love) (?:it|that|this|these|those|you|your|how|the (?:idea|sound))|(?:think|feel)"
    r"(?! (?:that )?(?:i|my)\b)))\b"
    r"|my (?:bad|pleasure|god|goodness|question|mistake|apologies|point)\b"
)
_CHINESE_SELF = r"(?<![帮给跟替让诉问教请为对])(?:我|俺|本人)"
_CHINESE_ASKS = r"[吗呢?]\W?$|什么|怎么|哪|谁|多少|是不是|有没有|能不能|要不要|如何|请问|如果|假如|要是|^请|^帮|^麻烦"
_CHINESE_PASSING = (
    r"我们?(?:也|都|就|先|再|还|真的|很|好|太|大概){0,3}(?:知道|明白|懂|了解|同意|觉得|感觉|认为|看看|看一下"
    r"|想想|想一下|试|考虑"
    r"|想(?:问|知道|请|找|要|了解|咨询|让)|需要|要(?:找|问)|问|来了|走了|回来了|去(?:忙|试|看看)|不(?:知道|懂"
    r"|明白|确定|太懂|清楚)|没事|没问题"
    r"|记住|记下|会的|的天|的意思|是说|谢|感谢|开心|高兴|累|困|饿|有个问题|希望|挺好)"
)


def about_self(text: str) -> bool:
    """Whether the message holds a first-person statement that may carry a lasting fact, on any topic."""
    plain = visible(text[:_REACH])
    for clause in compiled(_CLAUSE).finditer(plain):
        words = clause[0].strip()
        if _tells_in_english(words) or (not words.isascii() and _tells_in_chinese(words)):
            return clause.start() < own_voice_ends(plain)
    return False


def _tells_in_english(clause: str) -> bool:
    own = compiled(_SELF).search(clause)
    if not own:
        return False
    if (reason := compiled(_REASON).search(clause)) and _says_more(clause, reason.end()):
        return True
    if compiled(_ASKS).match(clause):
        return False
    if clause.endswith("?") and not compiled(r"\b(?:what|how|any|where|which|can you)\b").search(clause, own.end()):
        return False
    # Past the opening words, "my" is mostly in the object of a request.
    return any(
        _says_more(clause, word.start())
        for word in compiled(_SELF).finditer(clause)
        if word[0] not in ("my", "our") or word.start() < 24
    )


def _says_more(clause: str, start: int) -> bool:
    return not compiled(_PASSING).match(clause, start) and bool(
        compiled(r"\w+(?:'\w+ \w{2}|(?<=im) \w{2}| \w+ \w)").match(clause, start)
    )


def _tells_in_chinese(clause: str) -> bool:
    own = compiled(_CHINESE_SELF).search(clause)
    if not own or compiled(_CHINESE_ASKS).search(clause) or compiled(_CHINESE_PASSING).match(clause, own.start()):
        return False
    return bool(compiled(r"[\w ]{2}(?<![了的啊吧])|[\w ]{3}").match(clause, own.end()))
