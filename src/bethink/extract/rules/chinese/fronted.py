"""Finds the Chinese statements that put their object first: 香菜我不吃, 火锅是我的最爱."""

from collections.abc import Iterator

from bethink.extract.rules.chinese import words
from bethink.extract.rules.grammar import Span, Stance, Value
from bethink.extract.rules.kin import CHINESE_KIN
from bethink.extract.rules.message import FoldedText
from bethink.text.patterns import compiled

_CUE = r"(?<=\w)我"
_MOST_READ = 2_000
_FRONTED = (
    rf"(?:^|(?<=[,。!;\n ]))(?>(?:不过|但是?|还有|另外|对)?)(?P<topic>(?:{words.NAME_PART}|[a-z、]"
    rf"|的味道){{1,12}}?)(?:的味道)?"
    r"(?:(?P<best>是我的?最(?:爱|喜欢的)\w{0,3})|我(?:是|都|也|可|真的?|现在|已经|从来|从小就?|一直"
    r"|一点儿?|特别|非常|超级?|很|最|实在){0,4}"
    r"(?:(?P<allergy>过敏)|(?P<dislikes>受不了|讨厌)|(?P<diet>不能?[吃喝]|[吃喝]不了)"
    r"|(?P<not>不太?)?(?:喜欢|爱[吃喝看听])))"
    r"的?(?P<over>了)?[啊呀哦]?(?=$|[,。!;\n ])"
)
_NO_TOPIC = (
    rf"{CHINESE_KIN}|{words.NOT_TASTE}|[天年月周时候前后来次午晚]|其实|[所可]以|因为|反正|但|而且|现在"
    rf"|目前|最近|如果|虽然|实话"
    r"|真|确实|当然|可惜|抱歉|意思|毕竟|总之|记[住得]|[嗯哦哈唉好行]$|一般|平常|基本|居然|原|^[嗯哦哈唉]"
    r"|知道|为|[两俩仨]"
)


def fronted(message: FoldedText) -> Iterator[tuple[list[Value], Span, Stance]]:
    """Yield the values, span and stance of each clause that puts its topic first."""
    if not message.within(_CUE, 0, _MOST_READ):
        return
    for match in compiled(_FRONTED).finditer(message.plain, 0, _MOST_READ):
        if compiled(_NO_TOPIC).search(match["topic"]) or (
            match["allergy"] and message.within(words.NOT_ALLERGEN, *match.span())
        ):
            continue
        if match["diet"]:
            # 这顿我不吃了 turns down one meal.
            if not match["over"]:
                yield [Value("diet", match.start("topic"), match.end("diet"))], match.span(), Stance()
            continue
        slot = "allergy" if match["allergy"] else "dislikes" if match["dislikes"] else "likes"
        items = compiled("[^、和]+").finditer(message.plain, *match.span("topic"))
        found = [Value(slot, *item.span()) for item in items]
        yield found, match.span(), Stance(bool(match["not"]), bool(match["not"] and match["over"]))
