"""The sentence around a value, and how it is meant. A quote may leave out its "if" or its "not"."""

from dataclasses import dataclass

from bethink.extract.rules.chinese import words as chinese_words
from bethink.extract.rules.grammar import Span
from bethink.extract.rules.message import HIDDEN, FoldedText
from bethink.text.patterns import HAN, compiled

_REACH = 300
_STOP = r"[!?\n。;]|\.(?<!\bst\.)(?<!\b[dm]r\.)(?<!\bmrs\.)(?<!\bcapt\.)(?!\w)"
_BREAK = (
    rf",(?!\d{{3}})|[—–(]| - |(?<=[{HAN}]) (?=[{HAN}])|但是?|不过|可是|而且|而是|因为|所以"
    r"| (?:but|so(?! much)|because|although|though|while|whereas)\b"
    r"| and(?= (?:i|im|we|my|he|she|it|they|his|her|the \w+ (?:is|has)|\w+ (?:is|has|does|\w+s (?:in|at|a|an|the)))\b)"
)
_BEFORE_ITEM = r"\W*+(?:(?!no)[a-z]+ (?=and |or ))?(?:(?:and|or|an?|the|also|还有|以及|和)\W*+){0,3}"
_AFTER_ITEM = r"\W*+(?:$|(?:and|or|too)\b)|[和、]"
_UNREAL_SENTENCE = (
    r"\b(?:if|unless|whether|suppos(?:e|ing)|assuming|imagin(?:e|ing)|wish(?:es|ed)?|dream(?:s|t|ed|ing)?|in case"
    r"|someday|one day|ideally|for example|for instance|pretend\w*|hypothetical\w*|lied|rumou?r)\b"
    r"|如果|假如|要是|假设|万一|倘若|若是|即使|就算|哪怕|除非|只要|希望|但愿|梦见|梦到|梦想|以为|幻想|比如|例如"
    r"|等我|将来|假装"
)
_UNREAL_CLAUSE = (
    r"\b(?:wan(?:t|ts|ted|na)(?! .{1,40} to be (?:called|named))"
    r"|hop(?:e|es|ing)|would|could|should|when|once|until|doubt|wonder\w*|consider\w*"
    r"|thinking (?:of|about)|plan(?:s|ning)? (?:to|on)|(?:don'?t|do not) (?:think|know)|never said|almost|nearly)\b"
    r"|'d\b|(?<![理思感])想(?!起)|打算|考虑|准备|差点|没说"
)
_TRAILING_CONDITION = (
    r"\b(?:if|unless)\b(?! (?:that|it|this) (?:helps|matters)| you)|someday|one day|的话|就好了|该多好"
)
_AUXILIARY = r"(?:do|does|did|am|is|are|was|were|can|could|should|would|will|shall)(?:n'?t)?"
_QUESTION = (
    r"^\W*(?:(?:and|so|hey|ok|well) )?(?:(?:what|where|who|why|how|which)(?:'?s)?\b"
    r"|(?:tell|show|give) me\b|(?:please )?(?:explain|describe|list|compare|find|search)\b"
    rf"|{_AUXILIARY} (?:i|you|u|we|my|it|he|she|they|there|that|this)\b)"
    r"|^[请你]{0,2}(?:介绍|解释|讲讲|告诉我|帮我[查找搜])"
    r"|吗|[么呢]$|哪|什么|啥|谁|多少|是否|有没有|怎么样|如何|([^\W\d])不\1"
)
_TAG = r",? ?(?:(?:right|correct|isn'?t \w+|don'?t \w+|aren'?t \w+) ?\?|对吧|对吗|是吗|是吧|对不对)"
_HEARSAY = (
    r"(?<!\bi )\b(?:said|says|told|tells|claims?|claimed|thinks?|thought|believes?|assumes?|wrote)\b"
    r"|according to|\bi (?:heard|thought)|听说|据说|声称"
    r"|(?<![我你话实来再便接小传会能])说(?![实一句到起明])|告诉我|[觉认][得为]我"
)
_HEDGE = (
    r"\b(?:i think|i guess|i believe|i suspect|maybe|perhaps|probably|possibly|apparently|might|may(?! \d)|seems?)\b"
    r"|好像|可能|似乎|大概|应该|也许|估计|或许"
)
_PASSING = (
    r"\b(?:(?:this|next) (?:week|weekend)|today|tonight|tomorrow|temporarily|on (?:holiday|vacation)|trip|visiting)\b"
    rf"|{chinese_words.PASSING}"
)
_FUTURE = r"\b(?:will|going to|gonna|about to|next (?:month|year)|soon)\b|'ll\b|明年|下个?月|以后|即将|将要|快要|我要"
_DENIAL = (
    r"\b(?:not(?! only| just)|no|never|neither|nor|cannot|(?:do|does|did|is|are|was|ca|wo|have|has|ai)nt)\b|n't\b"
    r"|不(?![过错少仅但久断管论锈]|小心)|没(?![错事想])|并非|从未|无法"
)
_OVER = (
    r"\b(?:used to|formerly|former|previously|quit|stopped|gave up|sold|instead of|rather than|ex|outgrew)\b"
    r"|\b(?:mov|chang|switch|renam|relocat|upgrad|downgrad)\w+ (?:\w+ ){0,3}(?:from|out of) (?:\w+ )?$|\bleft $"
    r"|以前|之前|原来|原先|曾经|小时候|戒[了掉]|卖[了掉]|辞[了掉]|离开|从$"
)
_CHANGE = (
    r"\b(?:now|actually|these days|nowadays|instead|correction|update|no longer|any ?more|new|retcon|scratch that"
    r"|(?:mov|chang|switch|renam|relocat|upgrad|downgrad|promot|replac)(?:e|ed)|became|make (?:it|that|her|him))\b"
    r"|现在|其实|如今|更正|纠正|改|换|搬|不再|变成|升[级职为]|跳槽|而是|不.{1,8}了"
)


@dataclass(frozen=True)
class Sentence:
    """A claim's value in its message, with the clause and the sentence around it."""

    message: FoldedText
    value: Span
    clause: Span
    sentence: Span

    @classmethod
    def around(cls, message: FoldedText, value: Span) -> "Sentence":
        """Return the clause and the sentence around the span of a value."""
        reach = max(0, value[0] - _REACH), min(len(message.plain), value[1] + _REACH)
        sentence = _between(_STOP, message.plain, value, reach)
        return cls(message, value, _between(_BREAK, message.plain, value, sentence), sentence)

    @property
    def before(self) -> str:
        """The clause up to the value."""
        return self.message.plain[self.clause[0] : self.value[0]]

    @property
    def after(self) -> str:
        """The folded words from the value to the end of its clause."""
        return self.message.plain[self.value[1] : self.clause[1]]

    @property
    def lead(self) -> str:
        """The sentence up to the value."""
        return self.message.plain[self.sentence[0] : self.value[0]]

    @property
    def is_listed(self) -> bool:
        """The clause is only the value, so its verb is in an earlier one."""
        return bool(compiled(_BEFORE_ITEM).fullmatch(self.before) and compiled(_AFTER_ITEM).match(self.after))

    @property
    def is_quoted(self) -> bool:
        """Quotation marks around the value alone only mark a name."""
        start, end = self.value
        plain = self.message.plain
        if HIDDEN not in plain[start:end]:
            return False
        beside = plain[max(0, start - 1) : start] + plain[end + 1 : end + 2]
        return HIDDEN in beside or not compiled(r"\w").search(self.lead + self.after)

    @property
    def is_asserted(self) -> bool:
        """Whether it is stated, and not asked or supposed."""
        plain = self.message.plain
        start, end = self.clause
        lead = self.lead.rpartition(" but ")[2] + plain[self.value[0] : self.value[1]][:12]
        clause = plain[self.sentence[0] if self.is_listed else start : end]
        return not (
            compiled(_UNREAL_SENTENCE).search(lead)
            or compiled(_UNREAL_CLAUSE).search(self._governing)
            or compiled(_TRAILING_CONDITION).search(self.after)
            or compiled(_QUESTION).search(clause)
            or self.message.at(rf"\W{{0,3}}{_AUXILIARY} (?!not\b|an?\b|is\b|has\b)", self.sentence[0])
            or plain[end : end + 1] == "?"
            or self.message.at(_TAG, end)
            or self.message.at(r",? ?(?:if|unless) (?!that|it|this|you)", end)
        )

    @property
    def is_hearsay(self) -> bool:
        """Whether it reports what somebody else says."""
        return bool(compiled(_HEARSAY).search(self.lead))

    @property
    def is_hedged(self) -> bool:
        """Whether the speaker is unsure of it."""
        return bool(compiled(_HEDGE).search(f"{self.lead} {self.after}"))

    @property
    def is_passing(self) -> bool:
        """Whether it holds only for the moment."""
        return bool(compiled(_PASSING).search(f"{self.before} {self.after}"))

    @property
    def is_future(self) -> bool:
        """Whether it has yet to happen."""
        return bool(compiled(_FUTURE).search(f"{self.before} {self.after}"))

    @property
    def is_denied(self) -> bool:
        """Chinese may deny after the value, as in 对花生不过敏, and so may English when the value comes first."""
        tail = compiled(r" (?:is|are|was|does|do)(?: not?|n'?t)\b|[^a-z]{1,6}").match(self.after)
        return bool(compiled(_DENIAL).search(f"{self._governing} {tail[0] if tail else ''}"))

    @property
    def is_over(self) -> bool:
        """Whether it was so once, and is no longer."""
        governing = compiled(r"\bnow\b|现在|如今|搬到|[改换][成为叫]").split(self._governing)[-1]
        return bool(compiled(_OVER).search(governing) or compiled(r"(?:已经)?[戒卖辞][了掉]").match(self.after))

    @property
    def is_change(self) -> bool:
        """Whether it is worded as an update or a correction."""
        start, end = self.sentence
        said = self.message.plain[max(0, start - 20) : end]
        return bool(compiled(_CHANGE).search(said) or compiled(r", not\b|\bnot\b.{1,40}\bbut\b|不[是叫]").search(said))

    @property
    def _governing(self) -> str:
        """The words that lead up to the value, as far back as its verb."""
        if not self.is_listed:
            return self.before
        clauses = compiled(_BREAK).split(self.lead)
        is_list = len(clauses) > 2 or compiled(r"\b(?:and|or)\b|[和、]").search(self.before + self.after)
        return self.lead if is_list else self.before


def _between(boundary: str, plain: str, inner: Span, outer: Span) -> Span:
    """The stretch of `outer` that holds `inner`, from the boundary before it to the one after."""
    start, end = outer
    for match in compiled(boundary).finditer(plain, start, end):
        if match.end() <= inner[0]:
            start = match.end()
        elif match.start() >= inner[1]:
            return start, match.start()
    return start, end
