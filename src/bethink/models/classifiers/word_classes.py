"""Word classes for the privacy classifier, which has no embedder to tell it that "retain" is like "store"."""

from bethink.text.deferred import deferred

_CLASSES = {
    "not": (
        "dont not never no without nothing none neednt shouldnt mustnt didnt wouldnt stop avoid skip refrain "
        "别 不要 不用 不必 无需 勿 不许 不准 不能 不得 不想 不希望 不需要 甭 禁止 不"
    ),
    # These begin like a refusal, and are none.
    "besides": "不只 不仅 不光 不但 不过 不错 别人 别的 特别",
    "remember": (
        "remember remembering remembered memorise memorize memorised memorized memorising memorizing "
        "记住 记下来 记下 记着 记得 记"
    ),
    "store": (
        "save saved saving store stored storing retain retained retaining retention log logged logging record "
        "recorded recording persist persisted archive archived "
        "记录 保存 存储 储存 留存 保留 存档 留档 归档 留底 收录 存下来 存"
    ),
    "keep": "keep keeping kept hold note noted put add write carry 留 写 放 加 带",
    "forget": "forget forgotten unlearn 忘记 忘掉 遗忘 忘",
    "erase": "erase erased delete deleted wipe wiped discard purge scrub remove 删除 删掉 清除 清掉 抹掉 删",
    "memory": "memory memories profile history records notes 记忆 档案 画像 资料",
    "secret": "private privately secret confidential incognito sensitive unrecorded 保密 秘密 隐私 私密 无痕 敏感",
    "mention": "mention bring remind reference 提起 提",
    "this": "this that it these those following above 这个 这些 这件事 这事 这段 这条 这句 这 以下 以上 下面 接下来 它",
    "talk": (
        "conversation conversations chat chats message session exchange said say told tell telling shared "
        "info information details 对话 聊天 会话 消息 内容 信息 说 告诉 聊 话"
    ),
    "later": "later future after afterwards again once 以后 之后 今后 下次 完",
    "out": "off out",
    "i": "i im ive id we 我",
    "you": "you your youll youd 你 您",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
_CHINESE = sorted((word for word in _CLASS_OF if not word.isascii()), key=len, reverse=True)
_WORDS = deferred("|".join([r"[a-z]+", *_CHINESE, r"\w"]))
_FILLERS = frozenset("please pls just do be to the a of any my 请 麻烦 就 了 吧 啊 哈 的 给 把 也 都".split())  # noqa: SIM905
_OTHER = "_"
_MEMORY_WORDS = {
    word
    for name in ("remember", "store", "keep", "forget", "erase", "memory", "secret", "mention")
    for word in _CLASSES[name].split()
}


def mentions_memory(plain: str) -> bool:
    """Whether folded text has a word for remembering, keeping, forgetting or secrecy."""
    return not _MEMORY_WORDS.isdisjoint(_WORDS.findall(plain))


def word_classes(plain: str) -> list[str]:
    """Return the class of each word of folded text that has no apostrophes. A run of other words is one `_`."""
    classes = ["^"]
    for word in _WORDS.findall(plain):
        name = _CLASS_OF.get(word, _OTHER)
        if word not in _FILLERS and name != classes[-1]:
            classes.append(name)
    return [*classes, "$"]
