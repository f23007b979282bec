"""Generates conversation in English and Chinese, for timing. No rule or weight was fitted to it.

One exchange in eight says something about the user or those around them, and about one in forty reports a fault.
"""

import random
import re
from collections.abc import Iterator

_ENGLISH = {
    "asking": "How do I {verb} a {adjective} {thing} without {harm}?|"
    "What is the difference between {topic} and {topic}?|"
    "Could you draft a note to {person} about the {adjective} {thing} in {place}?|Why does {topic} matter for {topic}?|"
    "Give me {number} ideas for a {adjective} {thing}, with {topic} in mind.|Is {place} worth a visit in {month}?|"
    "{sentence} Does that sound right?|{sentence} {sentence} Please make that shorter.|Thanks, that helps.|Go on.",
    "telling": "I really like {adjective} {food}.|I can't stand {food} with {food}.|I moved to {place} in {month}.|"
    "My {kin} {person} works at {name} {firm}.|I work at {name} {firm} now.|{person} lives in {place}.|"
    "I enjoy {topic}.|I have to {verb} the {thing} by {day}.|My {kin} {person} loves {food}.|I'm allergic to {food}.|"
    "Remember that the {adjective} {thing} is kept in {name} Street.|My booking number is BK-{id}.|"
    "I'm meeting {person} on {day}.|Actually, make it {place}, not {place}.|I bought a {adjective} {thing} last week.",
    "fault": "My {thing} from order RX-{id} has stopped working.|The {thing} keeps showing error E{number}.",
    "remedy": "Try resetting the {thing}, then check the cable.|Please update its firmware and restart it.",
    "outcome": "That fixed it, thanks.|It still doesn't work.|I'll try that tonight.",
    "reply": "{sentence} {sentence}|{sentence} {sentence} {sentence} Shall I go into {topic}?|Noted. {sentence}",
    "sentence": "A {adjective} {thing} is easier to {verb} in {month}.|{name}'s book on {topic} covers {harm} well.|"
    "In {place}, people often {verb} the {thing} before serving {food}.|Allow {number} minutes to {verb} the {thing}.|"
    "The {name} method treats {topic} as a branch of {topic}.|{name} {firm} sells a {adjective} one for ${number}.",
    "verb": "clean|repair|pack|insure|paint|measure|store|sell|assemble|label|ship|rent|polish|inspect|replace|lift",
    "adjective": "small|antique|smoked|folding|cheap|sturdy|spicy|green|quiet|heavy|homemade|narrow|frozen|plain|rare",
    "thing": "kettle|bicycle|router|tent|printer|lamp|camera|canoe|heater|drill|violin|scanner|blender|telescope|loom|"
    "wardrobe|projector|ladder|speaker|greenhouse|thermostat|scooter|oven|doorbell|aquarium|trailer|monitor|pump",
    "harm": "scratches|rust|overspending|delays|damp|noise|waste|cracks|fading|paperwork",
    "topic": "geology|bookbinding|inflation|chess|beekeeping|statistics|rowing|typography|opera|irrigation|pottery|"
    "astronomy|tax law|birdwatching|cartography|nutrition|jazz|welding|genetics|fencing|logistics|poetry|sailing",
    "food": "lentils|mackerel|plums|noodles|olives|rye bread|tofu|walnuts|curry|leeks|oysters|cheese|figs|dumplings",
    "place": "Porto|Tromsø|Nairobi|Quito|Ghent|Hobart|Tbilisi|Osaka|Calgary|Cork|Pune|Graz|Tucson|Tartu|Cusco|Perth",
    "month": "January|February|March|April|May|June|July|August|September|October|November|December",
    "day": "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday",
    "kin": "friend|colleague|cousin|neighbour|sister|brother|manager",
    "firm": "Labs|Foods|Freight|Bank|Studio|Motors",
    "person": "{onset}{coda}",
    "name": "{onset}{middle}{coda}",
    "onset": "Al|Bren|Cor|Dar|El|Fen|Gal|Har|Is|Jor|Kel|Lor|Mar|Nor|Os|Per|Ros|Sel|Tam|Wil",
    "middle": "a|be|ca|de|fi|go|ha|ki|le|mo|ne|pa|ri|so|tu|ve",
    "coda": "an|ia|ton|ina|ek|o|wen|ith|us|ley|ric|ette",
}
_CHINESE = {
    "asking": "{adjective}{thing}怎么{verb}才不会{harm}？|{topic}和{topic}有什么区别？|{month}去{place}合适吗？|"
    "帮我给{person}写几句话，说说{place}那台{thing}的事。|给我{number}个关于{topic}的点子。|{sentence}这样说对吗？|"
    "{sentence}{sentence}请改得短一些。|学{topic}为什么要懂{topic}？|好的，谢谢。|继续。",
    "telling": "我很喜欢吃{flavour}{food}。|我不喜欢{flavour}{food}。|我{month}搬到{place}了。|我喜欢{topic}。|"
    "我的{kin}{person}在{name}{firm}工作。|我现在在{name}{firm}上班。|{person}住在{place}。|我对{food}过敏。|"
    "我{day}要{verb}{thing}。|我{kin}{person}爱吃{food}。|记住，{adjective}{thing}放在{name}路。|我的预订号是YD-{id}。|"
    "我{day}要和{person}见面。|不是{place}，改成{place}。|我上周买了一台{adjective}{thing}。",
    "fault": "订单DX-{id}的{thing}用不了了。|{thing}一直报错E{number}。",
    "remedy": "请先重启{thing}，再检查一下线缆。|建议您升级固件后再试一次。",
    "outcome": "好了，问题解决了。|还是不行。|我晚上试试。",
    "reply": "{sentence}{sentence}|{sentence}{sentence}{sentence}需要再讲讲{topic}吗？|记下了。{sentence}",
    "sentence": "{adjective}{thing}在{month}比较容易{verb}。|{person}写的{topic}入门书讲到了怎样避免{harm}。|"
    "在{place}，人们常常先{verb}{thing}再去吃{food}。|{verb}{thing}大约需要{number}分钟。|"
    "{name}学派把{topic}看作{topic}的分支。|{name}{firm}有一款{adjective}，售价{number}元。",
    "verb": "清洗|修理|打包|保养|测量|存放|转卖|组装|寄送|出租|检查|更换|搬运|调试",
    "adjective": "小巧的|老式的|折叠的|便宜的|结实的|绿色的|静音的|笨重的|自制的|二手的|进口的",
    "flavour": "清蒸|红烧|凉拌|麻辣|糖醋|油炸|炭烤|酱香",
    "thing": "水壶|自行车|路由器|帐篷|打印机|台灯|相机|暖风机|电钻|扫描仪|豆浆机|望远镜|缝纫机|投影仪|音箱|烤箱|门铃|"
    "鱼缸|显示器|水泵|加湿器|电饭煲|跑步机",
    "harm": "刮花|生锈|超支|延误|受潮|浪费|开裂|褪色",
    "topic": "地质学|篆刻|通货膨胀|围棋|养蜂|统计学|赛艇|书法|昆曲|水利|陶艺|天文|税法|观鸟|营养学|遗传学|"
    "击剑|物流|宋词",
    "food": "扁豆|带鱼|茄子|米粉|豆腐|核桃|莲藕|生蚝|羊肉|年糕|竹笋|馄饨|鸭脖|山药",
    "place": "泉州|兰州|大理|洛阳|烟台|桂林|绍兴|银川|珠海|遵义|延吉|扬州|宜昌|拉萨|太原|芜湖",
    "month": "一月|二月|三月|四月|五月|六月|七月|八月|九月|十月|十一月|十二月",
    "day": "周一|周二|周三|周四|周五|周六|明天|下周日",
    "kin": "朋友|同事|表哥|邻居|姐姐|弟弟|老板",
    "firm": "科技|食品|物流|银行|设计院|汽车",
    "person": "{surname}{given}",
    "name": "{given}{given}",
    "surname": "赵|钱|孙|周|吴|郑|冯|陈|蒋|沈|韩|杨",
    "given": "岚|峻|澄|皓|棠|屹|沐|琛|禾|骁|茵|朔|瑾|砚|汀|珂|昀|芮|晟|筠",
}
_WORDS = [{kind: forms.split("|") for kind, forms in words.items()} for words in (_ENGLISH, _CHINESE)]
_SLOT = re.compile(r"\{(\w+)\}")


class Chatter:
    def __init__(self, seed: int) -> None:
        self._chance = random.Random(seed)

    def exchange(self, kind: str = "asking") -> list[dict]:
        """`kind` is "asking" or "telling"."""
        return self._said(self._chance.choice(_WORDS), kind, "reply")

    def messages(self) -> Iterator[dict]:
        """The user and the assistant take turns, and keep to one language for ten exchanges."""
        while True:
            words = self._chance.choice(_WORDS)
            for draw in [self._chance.random() for _ in range(10)]:
                if draw < 1 / 40:
                    yield from self._said(words, "fault", "remedy", "outcome", "reply")
                else:
                    yield from self._said(words, "telling" if draw > 7 / 8 else "asking", "reply")

    def _said(self, words: dict[str, list[str]], *kinds: str) -> list[dict]:
        return [
            {"role": ("user", "assistant")[at % 2], "content": self._filled(words, k)} for at, k in enumerate(kinds)
        ]

    def _filled(self, words: dict[str, list[str]], kind: str) -> str:
        if kind in ("number", "id"):
            return str(self._chance.randrange(2, 200) if kind == "number" else self._chance.randrange(10_000, 100_000))
        return _SLOT.sub(lambda slot: self._filled(words, slot[1]), self._chance.choice(words[kind]))
