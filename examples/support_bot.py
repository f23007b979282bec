"""A customer comes back a third time, and the bot's prompt holds the fix that worked and the step that did not.

The replies are scripted, so it needs no key. A real bot would send `context.messages` to its model.
"""

from bethink import Memory

SYSTEM = {"role": "system", "content": "你是商城客服。优先给出已验证的办法，不要重复无效的步骤。"}
VISITS = {
    "2026-03-02T10:00": [
        ("订单HF-73015一直支付失败", "请先重启应用再试一次。"),
        ("重启了还是不行", "抱歉，我已记录，稍后有同事跟进。"),
    ],
    "2026-03-04T15:00": [
        ("订单HF-73015还是付不了款", "请解绑银行卡后重新绑定。"),
        ("重新绑卡之后可以了，谢谢", "不客气，祝您购物愉快。"),
    ],
}

with Memory(":memory:", embedder=None) as memory:
    customer = memory.user("customer-17", timezone="Asia/Shanghai")
    for at, turns in VISITS.items():
        for question, reply in turns:
            turn = [{"role": "user", "content": question, "at": at}, {"role": "assistant", "content": reply, "at": at}]
            customer.add(turn, session=at)

    asked = {"role": "user", "content": "上次那个问题又出现了"}
    context = customer.context([SYSTEM, asked], session="third visit", now="2026-04-20T09:00")
    print(context.messages[-1]["content"])

    (case,) = customer.cases(reference="HF-73015")
    fix = next(step for step in case.steps if step.outcome == "verified")
    print(f"\n客服：{fix.at.month}月{fix.at.day}日是这样解决的：{fix.text}。请再试一次。")
