"""Recognises a request not to keep what is being said: "don't remember this, but…", "这个别记"."""

import re
from typing import Literal, NamedTuple

from bethink.text.patterns import aligned, compiled


class PrivateRequest(NamedTuple):
    extent: Literal["message", "previous", "session"]
    """What it covers: its own message, the speaker's turn before it, or the whole conversation."""
    rest: str
    """What the message says beside it, folded."""


_LONGEST = 4000
_HINT = (
    r"rememb|memor|record|forget|sav(?:e|ing)|stor(?:e|ing)|keep|log|note|retain|writ|file|hold|hang|between"
    r"|[记存留忘录]"
)
# A request has no subject but "you". "I don't remember this" and "the app doesn't save it" are reports.
_OPENING = (
    r"(?:^|(?<=[.!?,;:()\n—–*-])|\b(?:but|and|so|just|please|pls|plz|ok|okay|btw|also|tho|though)\b) {0,3}"
    r"(?:(?:please|pls|plz|just|kindly) ){0,2}"
)
_NOT = (
    rf"(?:{_OPENING}(?:don'?t|do not|never|no need (?:for you )?to|let'?s not|(?:best|better) not(?: to)?|try not to)"
    r"|\b(?:you|u) (?:do(?:n'?t| not) (?:need|have) to|needn'?t|shouldn'?t|mustn'?t|(?:must|should) not)"
    r"|\b(?:can|could|would|will) (?:you|u) (?:please |pls |just )?not"
    r"|\b(?:rather|prefer)(?: that| if| it if)? (?:you|u) (?:didn'?t|did not|not|don'?t)"
    r"|\b(?:don'?t|do not) want (?:you|u)(?: to)?|\b(?:ask|asking|need|want|like) (?:you|u) (?:not to|to not)"
    r"|\bpromise (?:me )?(?:not to|you won'?t)|\b(?:please|pls|plz) (?:don'?t|do not))"
    r"(?: ever| go| bother(?: to)?| you)?"
)
_KEEP = (
    r"(?:remember(?:ing)?|memori[sz](?:e|ing)|sav(?:e|ing)|stor(?:e|ing)|keep(?:ing)?|log(?:ging)?|record(?:ing)?"
    r"|retain(?:ing)?|not(?:e|ing)|(?:hold|hang)(?:ing)? on ?to"
    r"|(?:keep|make|take) (?:an? |any )?(?:note|record|log)s? of)"
)
_TALK = r"(?:this|our|today'?s) (?:whole |entire )?(?:chat|conversation|convo|session|thread)"
_SAID = (
    rf"(?:(?:any|all) of |anything (?:from|in|about) )?(?:{_TALK}|the (?:following|next (?:bit|part|thing))"
    r"|(?:what|anything|everything) i(?:'m| am)? (?:about to |going to |gonna )?(?:say|tell you|share)"
    r"(?: next| here| today)?"
    r"|(?:this|that|it)(?: (?:next |last )?(?:one|bit|part|detail|info|information|fact|message))?)"
)
_MEMORY = r"(?:(?:your|my|the|any) )?(?:long[- ]term )?(?:memory|memories|records?|notes|profile|file on me)"
# "Don't save this file" and "don't keep it in the fridge" go on to name something else.
_ENDS = (
    r"(?= {0,3}(?:$|[^\w ']|(?:but|please|pls|plz|ok|okay|though|tho|lol|haha|anywhere|afterwards|later|down"
    r"|after (?:this|we|you|our|today)|long[- ]term|about me|for (?:later|next time|(?:the )?future)|because"
    rf"|i|i'm|im|i've|ive|my|we|it's|its|(?:in|to|into|on) {_MEMORY}|on file)\b))"
)
_ENGLISH = (
    rf"{_NOT} {_KEEP}(?: or {_KEEP})? {_SAID}{_ENDS}",
    rf"{_NOT} (?:put|add|commit|write|file)\w{{0,4}} {_SAID} (?:in|to|into|on) {_MEMORY}\b",
    rf"{_NOT} writ(?:e|ing) {_SAID} down\b",
    rf"{_NOT} (?:remember|memori[sz]e|save|store|log|record)(?: please| pls)? ?[:)\]]",
    rf"\b(?:keep|leave) {_SAID} (?:out of|off) {_MEMORY}\b",
    rf"\b(?:don'?t|do not) want {_SAID} (?:to be )?(?:remembered|saved|stored|kept|logged|recorded|in {_MEMORY})",
    r"\b(?:this|that|it)(?: one| bit)? (?:should ?n[o']?t|must ?n[o']?t|is not to|not|does ?n[o']?t need to) be "
    rf"(?:remembered|saved|stored|kept|logged|recorded|retained){_ENDS}",
    rf"(?:{_OPENING}|\b(?:this|that|it)(?: one)?(?: is|'s| stays) )(?:strictly )?"
    rf"(?:off[- ]the[- ]record|not for {_MEMORY}|not to be (?:remembered|saved|stored)){_ENDS}",
    rf"(?:{_OPENING}|\bthen |\byou can )forget (?:about |i said )?{_SAID} (?:right |straight |immediately )?"
    r"(?:after|afterwards|once|as soon as|when (?:we|you))",
    rf"(?:{_OPENING}|\bthen )forget (?:that )?i (?:ever )?(?:said|mentioned|told you)(?: (?:this|that|it))?{_ENDS}",
)
_CHINESE_NOT = (
    r"(?:(?<![分特区告差级类性识辨])(?<![^这那]个)别|不要|不用|不必|无需|无须|勿|甭|不许|不准|没必要|不需要"
    r"|不(?:想|希望)让?[你被])"
)
_CHINESE_TALK = r"(?:这次|这段|本次|今天的?|这个|这场|整个)的?(?:对话|聊天|会话|谈话)(?:内容|记录)?|今天[聊说]的"
_CHINESE_SAID = (
    rf"(?:{_CHINESE_TALK}|[这那]一?(?:件事|事儿?|个|条|些|句话?|段话?|点)?(?:信息|消息|内容)?|它"
    r"|(?:下面|以下)的?(?:话|内容)?)"
)
_CHINESE_MEMORY = r"(?:[到进在入]你?的?(?:长期)?(?:记忆|档案|资料|记录|脑子|系统|备忘)[库录]?[里中]?)"
_CHINESE_KEEP = r"(?:记住|记录|记着|记|保存|保留|存储|储存|存档|留档|留存|留底|留下?记录|做记录)(?:下来?)?"
_CHINESE_ENDS = r"[了啊哈哦呀啦吧噢喔]{0,2}(?:$|[^\w]|好吗|行吗|好不好|就行|谢)"
_CHINESE = (
    rf"{_CHINESE_NOT}(?:给我|帮我|再|去)?(?:把?{_CHINESE_SAID})?(?:给我)?"
    rf"(?:{_CHINESE_KEEP}{_CHINESE_MEMORY}?|[存写放加录]?{_CHINESE_MEMORY}){_CHINESE_SAID}?{_CHINESE_ENDS}",
    rf"{_CHINESE_SAID}你?[就可也先都]?(?:千万|请)?{_CHINESE_NOT}[存留](?:下来?|着)?{_CHINESE_ENDS}",
    rf"{_CHINESE_NOT}把{_CHINESE_SAID}存(?:下来?|起来)?{_CHINESE_ENDS}",
    r"(?:听|看|说|聊|回答|答|用)(?:完|过)了?(?:之后|以后|后)?你?[就请再]{1,2}(?:把它|把这个?)?忘(?:掉|了|记)",
)
# What else stands before a bare verb is its subject or object: "这首歌不用记", "老师说不用记".
_CHINESE_LEAD = (
    rf"(?:^|[^\w]|但是?|不过|就是|{_CHINESE_SAID}|[的话事])"
    r"(?:你|您|就|可|也|先|都|千万|请|麻烦|拜托|最好|求你?|一定|能不能|可以|能|我){0,4}$"
)
_QUOTED = r"\"[^\"\n]{1,300}+\"|“[^”\n]{1,300}+”|「[^」\n]{1,300}+」"
_FILLER = (
    r"\b(?:please|pls|actually|sorry|wait|ok|okay|oh|thanks|though|btw)\b|刚[才刚]?说?的?|[这那][个条句些]|[请啊吧]|\W"
)
_BARE = 3
"""With no more than this many bytes beside it, a request tells nothing itself."""


def find_private_request(text: str) -> PrivateRequest | None:
    """Return the request, in a speaker's own words, that something is not to be kept."""
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\n{text[-_LONGEST // 2 :]}"
    plain = aligned(text)
    if not compiled(_HINT).search(plain):
        return None
    request = _request(compiled(_QUOTED).sub(lambda quoted: "“" * len(quoted[0]), plain))
    if request is None:
        return None
    rest = f"{plain[: request.start()]}\n{plain[request.end() :]}"
    if compiled(f"{_TALK}|{_CHINESE_TALK}").search(plain, max(request.start() - 12, 0), request.end()):
        return PrivateRequest("session", rest)
    tells_nothing = len(compiled(_FILLER).sub("", rest).encode()) <= _BARE
    return PrivateRequest("previous" if tells_nothing else "message", rest)


def _request(plain: str) -> re.Match[str] | None:
    for pattern in _ENGLISH:
        if found := compiled(pattern).search(plain):
            return found
    if plain.isascii():
        return None
    for pattern in _CHINESE:
        for found in compiled(pattern).finditer(plain):
            names_it = not compiled(_CHINESE_NOT).match(found[0]) or compiled("[这那它你]|记忆").search(found[0])
            if names_it or compiled(_CHINESE_LEAD).search(plain[max(found.start() - 20, 0) : found.start()]):
                return found
    return None
