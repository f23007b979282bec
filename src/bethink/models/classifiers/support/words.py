"""Cuts a text into words, each with its class. The classes decide nothing: they let one example teach many wordings."""

import functools
import re
from typing import NamedTuple

from bethink.models.classifiers.features import plain_text
from bethink.text.deferred import deferred
from bethink.text.terms import word_codes

_GRAMMAR = {
    "not": "not no never nothing none neither nor nope nah zero without cannot cant couldnt wont wouldnt doesnt dont "
    "didnt isnt arent wasnt hasnt havent hadnt unable refuses 不 没 没有 未 无 无法 没法 毫无",
    "still": "still remains persists continues anyway regardless 还 还是 仍 仍然 依然 依旧 照样 照旧",
    "same": "same identical unchanged 一样 同样 老样子 那样 差不多 原样",
    "change": "difference change luck joy effect improvement better 变化 区别 效果 改善 反应 动静",
    "again": "again 又 再次 复发",
    "back": "back returned",
    "now": "now finally 现在 终于 总算 这回 这次 这下 果然 马上 立马",
    "since": "since anymore more longer once 再 再也",
    "later": "will ill gonna going later tomorrow tonight soon let lets try wait yet "
    "试试 看看 明天 回头 等 待会 晚点 稍后 先 正在 观察 来得及",
    "if": "if hope hopefully should would might maybe whether crossed 如果 要是 万一 的话 希望 但愿 应该 可能",
    "ask": "? how what where which why when 吗 呢 怎么 怎样 如何 哪 什么 为什么 为啥 咋",
    "but": "but though however except unfortunately sadly afraid 但 但是 不过 可是 倒是 却",
    "only": "only briefly partly slightly 只 一会 一阵",
    "then": "then after 然后 之后 以后 后 完 就 才",
    "le": "了 啦",
    "did": "did done tried already followed 试了 试过 已经 过 照做",
    "fine": "works worked working work fixed fix solved resolved sorted fine normal normally properly perfectly "
    "success successful successfully helped trick cured "
    "好了 正常 成功 解决 恢复 搞定 管用 好使 有用 没问题 没事 好好的",
    "can": "can able 能 可以 行",
    "gone": "gone stopped disappeared 消失",
    "glad": "yes yep yay phew brilliant amazing genius lifesaver wow 太棒 厉害 真的 还真 居然",
    "thanks": "thanks thank thx cheers ta great perfect awesome good ok okay alright 谢谢 多谢 感谢 好的 好 嗯 太好了",
    "own": "myself instead actually turned turns ended figured skipped mind "
    "我自己 后来 最后 结果 原来 干脆 索性 直接 不用",
    "itself": "itself own magically 自己 自动 莫名其妙",
    "before": "before used last earlier previous yesterday ago 以前 之前 上次 上回 上周 本来 昨天",
    "other": "friend friends colleague colleagues wife wifes husband husbands neighbour neighbours neighbor neighbors "
    "forum says said told 朋友 同事 别人 网上 说",
    "also": "also another separately unrelated separate btw 另外 另一个 还有 对了 顺便",
    "too": "too either 也",
    "keeps": "keeps keep constantly always every randomly 一直 老是 总是 老 总 经常 每次 突然",
    "trouble": "problem problems issue issues error errors fault trouble bug wrong broken broke fail fails failed "
    "failing failure worse 问题 故障 毛病 错误 报错 出错 失败 异常 坏",
    "please": "please could recommend suggest 请 麻烦 建议 不妨 一下 您",
    "event": "happen happens happened happening thing things time times today started starting playing acting came "
    "come comes went go goes got get getting seems seem looks like one way ugh oh hi hello hey 出现 发生 犯 情况 事 跟 "
    "开始 弄 办法 方法 你好 您好",
    "sorry": "sorry apologise apologize apologies glad happy welcome 抱歉 不好意思 高兴 祝",
    "tell": "tell send share provide confirm describe know contact number 提供 告诉 确认 描述 联系 反馈 请问",
    "be": "is are was were 是",
    "do": "do does 有没有 能不能 是不是",
    "you": "you your youre 你 你们",
    "i": "i im ive my me we our 我 我们",
    "it": "it its that thats this they theyre 它 这个 那个 这 那",
}
# These also say which problem or step is meant.
_CONTENT = {
    "mishap": "crash freeze froze frozen drop disconnect leak jam flicker overheat lag stutter buffer hang decline "
    "reject stuck dead blank black offline slow missing noise beep buzz rattle drain invalid denied damaged cracked "
    "late lock timeout die cut 闪退 崩溃 死机 卡顿 卡住 卡死 掉线 断 漏 黑屏 白屏 蓝屏 转圈 超时 异响 杂音 发烫 慢 "
    "离线 乱码 闪 崩 卡 掉 裂",
    "repair": "restart reboot reset reinstall update upgrade clear unplug replace swap switch disable enable toggle "
    "clean delete remove refresh use turn check hold press set run move wipe tighten allow add install plug "
    "select wash rinse descale flush reseat rebind relink reconnect recalibrate "
    "重启 重置 重装 卸载 更新 升级 清 拔 换 关 删 刷新 重新 改 检查 插 按 调 擦 拧 切 设置 退出",
}
_FUNCTION_CHARACTERS = frozenset("的地得是在有和把被给都很太啊吧呀哦哈嘛个些一下上来去到着时候天今点你他她么啥用试")
_SUFFIX = re.compile(r"(?<=\w{3})(?:(?<=(\w))\1(?=ing|ed))?(?:ing|ed|es|ment|ly|s|e)$")
_NEGATED_WORDS = 4


class Word(NamedTuple):
    text: str
    kind: str
    """Its class, `_` for any other word, or `,` for a mark that ends a clause."""
    term: str
    """Its stem, if it says what the text is about."""
    negated: bool


def _stem(word: str) -> str:
    return word.replace("-", "") if word[-1].isdigit() else _SUFFIX.sub("", word)[:6]


def _is_telling(word: str) -> bool:
    return bool(word_codes(word)) and not word[0].isdigit() and not (word.isascii() and len(word) == 1)


_KIND_OF = {word: kind for kind, words in _GRAMMAR.items() for word in words.split()}
_KIND_OF_STEM = {_stem(word): kind for kind, words in _CONTENT.items() for word in words.split()}
_CHINESE = sorted((word for word in _KIND_OF | _KIND_OF_STEM if not word.isascii()), key=len, reverse=True)
_WORDS = deferred(
    "|".join([r"[a-z]+-\d+|[a-z\u00df-\u06ff]+\d*|\d+", *_CHINESE, r"(?<=[^ -~]) (?=[^ -~])|[\w,.!?;。\n]"])
)


@functools.lru_cache(maxsize=4096)
def words_in(text: str) -> tuple[Word, ...]:
    """Return the words of a text's start. A Chinese word that is in no class is a single character."""
    written = _WORDS.findall(plain_text(text))
    words, denied_until = [], -1
    for at, word in enumerate(written):
        kind = _KIND_OF.get(word) or _KIND_OF_STEM.get(_stem(word)) or ("_" if word[0].isalnum() else ",")
        if kind in ("not", ",", "but"):
            denied_until = at + _NEGATED_WORDS if kind == "not" else -1
        is_content = kind in ("_", *_CONTENT) and word not in _FUNCTION_CHARACTERS and _is_telling(word)
        # In 打不开, the denial follows the verb.
        negated = at <= denied_until or written[at + 1 : at + 2] == ["不"]
        words.append(Word(word, kind, _stem(word) if is_content else "", negated))
    return tuple(words)
