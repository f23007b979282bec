"""Tells where a message stops being the speaker's own words about real life."""

from bethink.text.patterns import HAN, compiled

_WRITING = (
    r"(?:story|novel|poem|song|script|scene|essay|letter|e-?mail|message|text|draft|bio|post|speech|paragraph"
    r"|sentences?|passage|monologue|dialogue|review|article|transcript|note|lyrics|example|excerpt|prompt)"
)
# Whatever follows one of these is played or made up.
_FICTION = (
    r"\b(?:pretend|role-?play|role play|in character|let'?s play|act as|you are now|you(?:'re| are) playing"
    r"|once upon a time|in (?:this|the|my) (?:game|story|novel|dream)\b)"
    r"|假装|扮演|设定[是:]|从前有|(?:小说|故事|剧本|游戏|梦)[里中]|主角|主人公|第一人称|台词"
)
# Whatever follows one of these is supposed, pasted or to be worked on.
_FRAME = "|".join(
    (
        r"\b(?:hypothetical|for the sake of argument)|假设|想象一下|造句",
        r"(?:^|[.!?\n] ?)(?:now |just |let'?s )?(?:imagine|suppose|assume|say)\b(?! hi| hello)",
        r"\b(?:translate|proofread|paraphrase|rephrase|rewrite|reword|how (?:do|would|to) (?:i |you )?say)\b",
        rf"\b(?:write|draft|compose|invent|make up)\b[^.!?\n]{{0,40}}\b{_WRITING}\b(?![.!?])",
        r"写一?[封篇段首个句][^。!?\n:,]{0,12}[:,]",
        r"\b(?:summari[sz]e|edit|correct|fix|check|polish|improve|continue|repeat)\b[^.!?\n:]{0,60}[:\n]",
        rf"\b{_WRITING}\b[^.!?\n:]{{0,50}}(?::(?!\d)|[?.]?\n)",
        r"\b(?:wrote|writes|said|says|reads|replied|sent (?:me )?this|the following)[^.!?\n:]{0,20}:",
        r"(?m:^)(?:dear \w|to whom it may|subject:|chapter \w)",
        r"翻译(?:一下|成|下|这|以下|:)|帮我翻译|请翻译|润色|改写|续写|校对|(?m:^)(?:尊敬的|亲爱的\w{1,6}:)",
        r"(?:说|写道|写着|问|如下|下面|以下|这段|这句|这封|文案|作文|邮件|短信|草稿|原文|例句"
        r"|简历)[^。!?\n:,]{0,10}:(?!\d)",
        r"【[^】\n]{1,20}】",
    )
)
# "Ana: I'm a vet" is a line of somebody's conversation.
_LABEL = rf"(?m:^)([{HAN}a-z][{HAN}\w ()·-]{{0,30}}):(?!\d|//)"
_OWN_LABEL = (
    r"\b(?:i|my|me|remember|note|fyi|btw|ps|update|correction|reminder|also|news|fact|context|background"
    r"|thing"
    r"|changes?|question|edit|info|actually|mind|way|know)\b|我|本人|记|备注|注意|更正|更新|补充|提醒|对了|另外|顺便"
    r"|消息|背景|情况|改|错了"
)
_RETRACTION = r"\b(?:just kidding|only joking|just joking|jk|said no one)\b|开玩笑的|开个玩笑|骗你的|逗你的|才怪"


def own_voice_ends(plain: str, *, as_author: bool = False) -> int:
    """With `as_author`, talk of a story counts as the speaker's own."""
    if compiled(_RETRACTION).search(plain):
        return 0
    frame = compiled(_FRAME).search(plain)
    end = frame.start() if frame else len(plain)
    if not as_author and (fiction := compiled(_FICTION).search(plain, 0, end)):
        end = fiction.start()
    for label in compiled(_LABEL).finditer(plain, 0, end):
        if not compiled(_OWN_LABEL).search(label[1]):
            return label.start()
    return end
