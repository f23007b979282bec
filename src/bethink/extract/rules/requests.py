"""Finds explicit requests to remember or to forget something."""

import re
from collections.abc import Iterator

from bethink.extract.rules.message import sentence_around, visible
from bethink.extract.rules.voice import own_voice_ends
from bethink.text.patterns import compiled

_MOST_TRIES = 20
_ASKING = (
    r"(?:^|(?<=[.!?\n,;:。—])|(?<= - )) {0,3}(?:(?:ok|okay|oh|and|also|so|but|now|hey|btw|actually|just|please|pls|plz"
    r"|kindly|always|do(?! you| u\b)|(?:can|could|would|will) (?:you|u)|i(?: want| need|'d like| would like) you to"
    r"|you (?:should|must|can|need to)|(?:make|be) sure (?:to|you)) ){0,4}"
)
_CHINESE_ASKING = (
    r"(?:^|(?<=[.!?\n,;:。 ~])|(?=请|麻烦|帮我))(?:请|麻烦|你|您|帮我|帮忙|给我|替我|一定|务必|千万|要|可以"
    r"|能不能|能否|能|先|再"
    r"|另外|还有|对了|顺便|那|就|也|还是|以后|希望|我想让|我要){0,5}"
)
_KEEP = (
    r"(?P<verb>remember|memori[sz]e|(?:don'?t|do not|never) forget|(?:keep|bear) (?:this |that )?in mind"
    r"|(?:make a|take) note(?: of)?|note(?: down|(?= that\b| this\b|:))|(?<=please )note|write (?:this|that) down"
    r"|save (?:this|that) to (?:your )?memory|for future reference)\b"
)
_CHINESE_KEEP = (
    r"(?P<verb>记住|牢记|记一下|记一笔|记下来?|记录一下|记好|记着|(?:别|不要)忘[了记]|(?<=[请要必万])记得"
    r"|(?<=帮我)记(?![得录账])"
    r"|记得(?=[,:]))(?:一下)?"
)
_POINTER = (
    r"(?: (?:this|that|it)(?: about me| for (?:later|me|next time|the future))?(?= ?(?:$|[^\w ']|please|ok))| that\b)?"
    r"(?:,? (?:please|ok|okay)\b)?(?:这[一件个]?[点事]|这个)?[哦啊哈呀喔吧]?[ ,:—-]{0,4}"
)
_REMINISCING = r"(?:when|how|what|where|who|why|if|whether|me|the (?:time|day)|that time|those|back)\b|[了的没吗不]"
_CLAUSE = (
    r"(?:i|im|we|my|our|the|an?|he|she|it|they|you|your|this|there|all|every|no|\w+s)\b"
    r"|[^.!?\n]{1,40}?(?:'s| (?:is|are|was|has|have|will|must|should|can|\w+n't|\w+s \w))"
)
_ADVISING = (
    r"(?<!please )(?:remember|forget|in mind)(?:,| to\b| that (?:[\w' ]{0,40} can|you|it'?s)\b)"
    r"|(?:always|just) remember|记得|[别要]忘|[先再就也要]记|记住,"
)
_ASKING_THE_LISTENER = r"please|[请麻]|帮我|给我|替我"
_PARTICULAR = r"\b(?:i|im|my|our)\b|\d|我"
_QUESTION = r"(?<!ok)(?<!okay)(?<!好吗)\?$|(?<!好)吗\W?$|[了没]没有?\W?$|有什么|怎么|如何"
_CHINESE_OBJECT_FIRST = r"把(?P<object>[^,。!?\n]{2,80}?)(?:给我|给|都|也|全部?|彻底){0,2}"

_DROP = (
    r"(?:(?P<plain>forget(?: about)?|(?:don'?t|do not) (?:remember|store|memori[sz]e)|stop remembering|unlearn)"
    r"|delete|erase|remove|wipe|clear) (?:the fact )?(?:that (?=\w+[ ']\w))?(?P<object>[^.!?\n,;。]{2,200}"
    r"(?:\.\w[^.!?\n,;。]{0,40}){0,3})"
)
_FROM_MEMORY = r" from (?:your )?(?:memory|memories|records)\b"
_ON_RECORD = (
    r"\b(?:(?:what|everything|anything|all|whatever) (?:that )?(?:i(?:'ve| have)? (?:just )?(?:said|told"
    r"|mentioned|shared)"
    r"|you(?:'ve)? (?:know|remember|have|stored|saved)|about m[ey])|your memory of|memories (?:of|about))\b"
)
_PERSONAL = r"\b(?:i|im|me|my|our|we)\b"
_DISMISSED = (
    r"(?:about )?(?:it|that|this|them)\b|i (?:asked|said anything)|(?:to|about)\b"
    r"|.*\b(?:instructions?|prompts?|question|for (?:now|a (?:moment|second|minute)))\b"
)
_POLITE_END = (
    r"(?:,? (?:please|pls|thanks|now|for good|completely|ok))+$|(?:这件事|这回事|的事情?)?[吧啊哦呀了]*(?:好吗"
    r"|可以吗|行吗|吗)?$"
)
_CHINESE_DROP = (
    r"(?:(?P<plain>忘掉|忘记(?!了)|忘了(?=[^,。!?\n]{2,40}吧)|(?<=请)忘了|(?:别|不要|不用)再?(?:记住|记着|记录"
    r"|记(?![得错混恨])|保存))"
    r"|删掉|删除|清除|清空|抹掉):?(?P<object>[^,。!?\n;]{2,100})"
)
_CHINESE_DROP_LAST = (
    r"(?P<take>把)?(?P<object>[^,。!?\n把]{2,80}?)(?:你|请|给|都|也|就|全部?|彻底){0,3}"
    r"(?:(?P<plain>忘掉|忘了|忘记|从你?的?记忆[里中]\w\w|(?:别|不要|不用)再?记(?:住|着)?)|删掉|删除|删了|清除|清空)"
    r"(?P<end>[掉了吧]{0,2}(?:好吗|可以吗|吗)?)(?!\w)"
)
_CHINESE_ON_RECORD = r"记忆|我(?:刚才|之前|以前)?(?:跟你|和你)?(?:说|提|讲|告诉)|关于我|你记"
_CHINESE_DISMISSED = r"[这那它他她][个些事]?$|这件事|指令|提示词|密码|怎么|[了过]我|带|什么"
_SUPPOSING = r"\b(?:if|suppose|imagine|when|said|says)\b|如果|假如|要是|万一|比如|[他她]说"


def _requests(plain: str, english: str, *chinese: str, as_author: bool = False) -> Iterator[re.Match[str]]:
    """Where the speaker says, in their own voice, something that one of the patterns fits."""
    patterns = [_ASKING + english] if compiled("[a-z]{4}").search(plain) else []
    if compiled("[记忘删清抹存]").search(plain):
        patterns += [_CHINESE_ASKING + pattern for pattern in chinese]
    voice_end = None
    for pattern in patterns:
        for match, _ in zip(compiled(pattern).finditer(plain), range(_MOST_TRIES), strict=False):
            voice_end = own_voice_ends(plain, as_author=as_author) if voice_end is None else voice_end
            opening = sentence_around(plain, *match.span())[0]
            if match.start() < voice_end and not compiled(_SUPPOSING).search(plain, opening, match.start()):
                yield match


def to_remember(text: str) -> str | None:
    """What the speaker asks to have remembered."""
    plain = visible(text)
    if not compiled("remember|memor|forget|in mind|note|down|future ref|[记忘]").search(plain):
        return None
    object_first = _CHINESE_OBJECT_FIRST + r"记(?:住|下来?|一下|好)(?![了的])"
    for match in _requests(plain, _KEEP + _POINTER, object_first, _CHINESE_KEEP + _POINTER, as_author=True):
        if "object" in match.re.groupindex:
            if not compiled("[这那].{0,3}$").match(match["object"]):
                return text[match.start("object") : match.end("object")]
            continue
        start, end = sentence_around(plain, match.end("verb") - 1, match.end())
        if not _is_request(match, plain[start:end]):
            continue
        if not compiled(r"\W*(?:$|好吗|吗)").match(plain[match.end() : end]):
            wanted = text[match.end() : end]
        elif match[0].rstrip().endswith(":"):
            wanted = text[match.end() :]
        elif match.start():
            wanted = text[sentence_around(plain, max(0, match.start() - 2), match.start())[0] : match.start()]
        else:
            wanted = text[end:]
        if len(wanted := wanted.strip(" \n,.!?;:，。！？；：—-")) > 2:
            return wanted
    return None


def _is_request(match: re.Match[str], sentence: str) -> bool:
    plain, verb = match.string, match["verb"]
    if compiled(_REMINISCING).match(plain, match.end("verb") + verb.isascii()):
        return False
    # "Remember, every step counts" is advice. What is handed over to be kept is about somebody, or has a number.
    is_an_aside = not plain.startswith(sentence) and compiled("forget|记[下好]|忘").search(verb)
    is_advice = is_an_aside or compiled(_ADVISING).search(sentence)
    if is_advice and not compiled(_ASKING_THE_LISTENER).search(match[0]) and not compiled(_PARTICULAR).search(sentence):
        return False
    # "Remember that cafe" points at something, where "remember that the cafe is shut" states something.
    if match[0].endswith("remember that ") and not compiled(_CLAUSE).match(plain, match.end()):
        return False
    if match[0].rstrip().endswith((":", ",")) or not compiled(_QUESTION).search(sentence):
        return True
    if verb == "remember" and not match[0].endswith("that ") and not compiled(r"i\b").match(plain, match.end()):
        return False
    return bool(compiled(r"(?:can|could|would|will) (?:you|u)|please|[请能帮]|麻烦|可以").search(match[0]))


def to_forget(text: str) -> str | None:
    """What the speaker asks to have forgotten. "Delete" counts only of what was said or is remembered."""
    plain = visible(text)
    if not compiled(
        "forget|remembering|t (?:remember|store|memor)|unlearn|delete|erase|remove|wipe|clear |[记忘删清抹存]"
    ).search(plain):
        return None
    for match in _requests(plain, _DROP, _CHINESE_DROP, _CHINESE_DROP_LAST):
        start, end = match.span("object")
        is_english = match.re.pattern.endswith(_DROP)
        if tail := compiled(
            rf"{_FROM_MEMORY}| (?:and|but) (?:tell|give|just|let|help|show|use)\b|{_POLITE_END}"
        ).search(plain, start, end):
            end = tail.start()
        if end - start > 1 and (
            _is_erasure(match, plain[start:end]) if is_english else _is_chinese_erasure(match, plain[start:end])
        ):
            return text[start:end].strip()
    return None


def _is_erasure(match: re.Match[str], target: str) -> bool:
    if compiled(_DISMISSED).match(target):
        return False
    if compiled(rf"{_ON_RECORD}|{_FROM_MEMORY}").search(match["object"]):
        return True
    if not match["plain"]:
        return False
    # "Don't remember where I parked" has lost its "I", and "forget the gym" only changes the subject.
    is_lapse = match["plain"].endswith("remember") and "please" not in match[0]
    if is_lapse and compiled(r"(?:wh\w+|how|if|\w+ing)\b").match(target):
        return False
    # In "I relax, forget my troubles", the verb is the speaker's.
    before = match.string[max(0, match.start() - 60) : match.start()]
    if compiled(r"\b(?:i|to)\b[^.!?\n]*,$").search(before) and not compiled("please|you|that |wh").search(match[0]):
        return False
    return bool(
        compiled(rf"{_PERSONAL}|^everything$").search(target) or compiled("please|forget that ").search(match[0])
    )


def _is_chinese_erasure(match: re.Match[str], target: str) -> bool:
    if compiled(_CHINESE_DISMISSED).search(target):
        return False
    verb = match["plain"] or ""
    is_polite = bool(compiled("请|麻烦|帮我|吧").search(match[0]))
    if "take" in match.re.groupindex:
        # 我把钥匙忘了 and 你把我的名字忘了 tell of a lapse.
        if not (match["take"] or is_polite or verb.startswith(("别", "不"))) or compiled(
            "你(?:是不是|又|怎么)|[别不没]$"
        ).search(target):
            return False
        if not is_polite and verb.startswith("忘") and (match[0].startswith("你") or "吗" in match["end"]):
            return False
        if not match["take"] and compiled("^我(?!的)|^[他她]").match(target) and verb.startswith("忘"):
            return False
    elif verb == "忘记" and not is_polite and not target.startswith(("我", "关于")):
        return False
    if compiled(_CHINESE_ON_RECORD).search(target) or "记忆" in verb:
        return True
    return bool(verb) and ("我" in target or "请" in match[0])
