"""Shows a request that is served by something said in passing, weeks before."""

from datetime import UTC, datetime, timedelta

from bethink.demo import Backdated
from bethink.memory import Memory
from bethink.records.results import Context

USER = "cook"
# Each is a session of its own, three days after the one before.
_CHATS = {
    "en": (
        ("how do you spell necessary", "One c and a double s."),
        ("the bus sailed straight past me again this morning", "That is maddening."),
        ("spent saturday night in A&E, turns out the satay had peanuts in it", "I'm glad that you got help."),
        ("who won the cup in 1998", "France."),
        ("stop giving me cups and ounces, I only ever want grams", "Understood."),
        ("my neighbour's parrot has learned the microwave beep", "Parrots love a beep."),
        ("what's 15% of 80", "12."),
    ),
    "zh": (
        ("“尴尬”两个字怎么读", "gān gà。"),
        ("今天早上公交车又没停，直接开过去了", "真让人生气。"),
        ("周六晚上进了急诊，原来那个蘸料里有花生，我一碰就喘", "还好及时就医了。"),
        ("1998年世界杯冠军是谁", "法国。"),
        ("以后别跟我说适量少许，用量一律写克数", "好的。"),
        ("邻居家的鹦鹉学会了微波炉的声音", "鹦鹉就爱学这个。"),
        ("80的15%是多少", "12。"),
    ),
}
_REQUESTS = {"en": "quick noodle recipe for tonight?", "zh": "今晚想吃凉面，给个简单做法"}


def prompt_after_remark(memory: Memory, clock: Backdated, language: str, window: int, reserve: int) -> Context:
    """Store a few weeks of small talk, and return the prompt for a request that mentions none of it."""
    scope, today = memory.user(USER), datetime.now(UTC)
    for number, (said, reply) in enumerate(_CHATS[language]):
        clock.at = today - timedelta(days=40 - 3 * number)
        scope.add(
            [{"role": "user", "content": said}, {"role": "assistant", "content": reply}], session=f"chat {number}"
        )
    memory.flush()
    clock.at = today
    return scope.context(_REQUESTS[language], session="tonight", window=window, reserve=reserve)
