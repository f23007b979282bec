"""Finds the words of a text, and weighs them by TF-IDF.

Chinese is cut with no dictionary: at function words, and then around the pieces that also occur by themselves.
A long stretch that neither divides is passed over, because a guessed cut would show half-words to the reader.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from bethink.text.patterns import HAN, aligned, compiled
from bethink.text.terms import pair_codes, word_codes

_LONGEST_WORD = 5
_WEIGHED = 48
_COMMON = """
able absolutely actually ago already always amazing another anyone anything anyway around ask awesome back bad best
better big bit bring cannot cant check come congrats consider cool couple day definitely didnt doesnt dont else
enough especially even ever every everything example feel find fine first fun get give glad go gonna good great
happy hear hello help here hey hi hope idea im important include instead interesting keep kind know last later least
less like little long look lot love make many may maybe mean need never new next nice now often oh ok okay one
option perfect please pretty provide put quite really recently recommend recommendation right say see seem share
since someone something sometimes somewhere sorry sound start still stuff suggest suggestion super sure take talk
tell thank thing think though three wait time tip today totally try two use want way well whether without wonder wow
yeah yes yesterday
"""
_FUNCTION_WORDS = """
你好 您好 谢谢 感谢 请问 麻烦 抱歉 不好意思 客气 再见 我们 你们 他们 她们 它们 咱们 自己 大家 别人 什么 怎么样 怎么
怎样 为什么 多少 如何 哪里 哪儿 哪些 这里 那里 这样 那样 这么 那么 这些 那些 一下 一些 一点 一直 一起 一样 一定 一般
有点 有些 所有 没有 还有 只有 可以 可能 能够 应该 需要 必须 想要 希望 觉得 认为 知道 告诉 记得 看看 试试 尝试 推荐
建议 帮忙 打算 准备 已经 正在 现在 目前 今天 昨天 明天 最近 刚才 刚刚 之前 之后 以前 以后 后来 然后 最后 时候 上次
下次 因为 所以 但是 可是 不过 如果 虽然 而且 或者 还是 就是 只是 于是 以及 并且 另外 其实 其他 其中 非常 特别 比较
真的 确实 当然 不错 最好 好的 好了 不行 不要 不用 不能 不会 不是 是否 关于 对于 通过 根据 为了 进行 开始 继续 重新
出来 起来 下来 时间 小时 分钟 好像 重要 合适 适合 介绍 带来 不便 晚上 上午 下午 早上 多少钱 多长 多久 过度 过来 过去
不少 很多 更多 具体 方面 情况 以上 以下 之间 左右 里面 上面 东西 事情 问题 地方 感觉 喜欢 看到 收到 得到 找到 这次
那次 每次 每天 同时 比如 甚至 只要 不如 而是 成为 作为 有没有
"""
_FUNCTION_CHARACTERS = (
    "的了吗么呢吧啊呀哦嘛啦哈嗯我你您他她它是在和与或也都就还又很太不没有把被给让从对到去想要"
    "会能请帮说这那哪谁啥呗喽哎个些得着过再才只却而但并为吃找做叫该先最更已每各等里"
)
# Words that a function character is part of.
_WHOLE_WORDS = """
过敏 过期 过程 过滤 过年 会议 会员 会计 会展 机会 社会 约会 聚会 年会 晚会 开会 体会 协会 能力 能源 能量 功能 性能
智能 技能 申请 邀请 请求 请假 在线 存在 到账 到期 到货 迟到 签到 对话 对象 对比 对接 核对 派对 要求 需求 主要 摘要
想法 理想 梦想 思想 小说 说明 传说 目的 了解 首都 成都 太阳 太空 太极 有效 有限 和平 还款 还原 归还 被子 个人 个性
人才 吉他 小吃 更新 更换 变更 等级 等待 公里 行为 参与 成就 得分 心得 帮助 最终
"""
# Characters that cling to a word's edge more often than they are part of it.
_LEADING = "看问写讲玩坐住用好家来买换查选跟向往像比按当快刚多挺真总老别"
_TRAILING = "看问写讲玩下上来后前时中好完发多一用们吧起出"
_BARE_VERB = ".[看讲完下]|[快怕先别][看问写讲玩]|[看问写讲][成上好出]"
_MEASURE = "[一两二三四五六七八九十几这那哪每][个家张份位件条种次款座只本段些句天年]"


def keywords_of(texts: Iterable[tuple[str, float]], idf: Callable[[int], float]) -> list[tuple[str, str, float]]:
    """Return the keywords of weighted texts, best first, each as (folded, as written, TF-IDF)."""
    counts: dict[str, float] = {}
    written: dict[str, str] = {}
    long_runs: list[tuple[str, str, float]] = []
    for text, weight in texts:
        for match in _pieces().finditer(aligned(text)):
            if not (kind := match.lastgroup):
                continue
            piece, start = match[0], match.start()
            if kind == "run" and len(piece) in (3, 5):
                if piece[-1] in _TRAILING:
                    piece = piece[:-1]
                elif piece[0] in _LEADING:
                    piece, start = piece[1:], start + 1
            if kind == "run" and len(piece) > 3:
                long_runs.append((piece, text[start : start + len(piece)], weight))
            elif len(piece) > 1 and (
                _is_telling(piece) if kind == "word" else not compiled(_BARE_VERB).fullmatch(piece)
            ):
                counts[piece] = counts.get(piece, 0.0) + weight
                if piece not in written:
                    written[piece] = text[start : start + len(piece)]
    known = {piece for piece in counts if not piece.isascii()} | _recurring([run for run, _, _ in long_runs])
    for run, original, weight in long_runs:
        for start, end in _divided(run, known):
            counts[run[start:end]] = counts.get(run[start:end], 0.0) + weight
            written.setdefault(run[start:end], original[start:end])
    # Most words have two characters, so an odd stretch that is seen only once is often a word and a half.
    for word, count in counts.items():
        if count <= 1 and len(word) % 2 and word[0] >= "\u3400":
            counts[word] = count * 0.7
    candidates = _merged_forms(counts)
    rarity = _rarities(list(candidates), idf)
    scored = [(word, written[word], math.log1p(count) * rarity[word]) for word, count in candidates.items()]
    return sorted(scored, key=lambda keyword: -keyword[2])


def distinct(words: Iterable[str], most: int) -> tuple[str, ...]:
    """Return the first `most` words, leaving out any that contains or is contained in an earlier one."""
    kept: dict[str, str] = {}
    for word in words:
        if len(kept) == most:
            break
        key = f" {word.lower()} " if word.isascii() else word
        if not any(key in other or other in key for other in kept):
            kept[key] = word
    return tuple(kept.values())


@functools.cache
def _pieces() -> re.Pattern[str]:
    whole, skipped = _by_first_character(_WHOLE_WORDS), _by_first_character(_FUNCTION_WORDS)
    starts = "".join(
        {word[0] for word in f"{_WHOLE_WORDS} {_FUNCTION_WORDS}".split()} | set(_MEASURE[1:].split("]")[0])
    )
    return re.compile(
        rf"(?P<word>[a-z\dà-ɏа-я]++(?>(?:[-_'.][a-z\d]++)*))|(?=[{HAN}])(?:(?=[{starts}])(?:{skipped}|{_MEASURE})"
        rf"|(?P<run>(?>(?:(?![{starts}{_FUNCTION_CHARACTERS}])[{HAN}]|{whole}"
        rf"|(?!{skipped}|{_MEASURE}|[{_FUNCTION_CHARACTERS}])[{HAN}])+)))"
    )


def _by_first_character(words: str) -> str:
    endings: dict[str, list[str]] = {}
    for word in sorted(words.split(), key=len, reverse=True):
        endings.setdefault(word[0], []).append(word[1:])
    return f"(?:{'|'.join(first + '(?:' + '|'.join(rest) + ')' for first, rest in endings.items())})"


@functools.cache
def _common_codes() -> frozenset[int]:
    return frozenset(code for word in _COMMON.split() for code in word_codes(word))


@functools.lru_cache(maxsize=20_000)
def _is_telling(word: str) -> bool:
    codes = word_codes(word) if 2 < len(word) <= 24 and word[0].isalpha() else ()
    return bool(codes) and codes[-1] not in _common_codes()


def _recurring(runs: list[str]) -> set[str]:
    """Pairs that begin or end a run and occur in a different run too, there with other neighbours."""
    edges = Counter(pair for pair, _ in {edge for run in runs for edge in ((run[:2], run[2]), (run[-2:], run[-3]))})
    # A pair that ends in a suffix is usually the tail of a longer word, as in 博物馆.
    return {pair for pair, count in edges.items() if count > 1 and pair[1] not in "馆园院器机员性化"}


def _divided(run: str, known: set[str]) -> list[tuple[int, int]]:
    """Take known words off both ends of a run, and keep what is left if it is as short as a word."""
    spans, start, end = [], 0, len(run)
    while end - start > 3:
        if size := next((n for n in (3, 2) if end - start - n > 1 and run[start : start + n] in known), 0):
            spans.append((start, start + size))
            start += size
        elif size := next((n for n in (3, 2) if end - start - n > 1 and run[end - n : end] in known), 0):
            spans.append((end - size, end))
            end -= size
        else:
            break
    return [*spans, (start, end)] if end - start <= _LONGEST_WORD else spans


def _merged_forms(counts: dict[str, float]) -> dict[str, float]:
    """The most frequent words, with "cards" counted as "card"."""
    first_forms: dict[int | str, str] = {}
    merged: dict[str, float] = {}
    for word, count in counts.items():
        codes = word_codes(word) if word[0] < "\u3400" else ()
        form = first_forms.setdefault(codes[-1] if codes else word, word)
        merged[form] = merged.get(form, 0.0) + count
    return dict(sorted(merged.items(), key=lambda item: (-item[1], -len(item[0]) * item[0].isascii()))[:_WEIGHED])


def _rarities(words: list[str], idf: Callable[[int], float]) -> dict[str, float]:
    """A Chinese word is as common as its commonest pair. Length breaks the ties of a user with little history."""
    chinese = [word for word in words if word[0] >= "\u3400"]
    characters = np.frombuffer("".join(chinese).encode("utf-32-le"), np.uint32)
    pairs = pair_codes(characters[:-1], characters[1:]).tolist()
    rarity, at = {}, 0
    for word in chinese:
        rarity[word] = min(map(idf, pairs[at : at + len(word) - 1]))
        at += len(word)
    for word in words:
        if word not in rarity:
            rarity[word] = idf(word_codes(word)[-1]) * (0.8 + 0.03 * min(len(word), 9))
    return rarity
