"""A policy answers one customer, their verified fix is shared, and a second customer's prompt holds it without them.

The replies are scripted, so it needs no key. A real bot would send `context.messages` to its model.
"""

from bethink import Memory

POLICY = """# 售后政策
## 退货
签收后七天内，商品完好可申请退货，运费由买家承担。
## 保修
路由器等网络设备整机保修两年，保修期内非人为故障免费换新。
## 发票
订单完成后可在“我的订单”申请电子发票。
"""
SYSTEM = {"role": "system", "content": "你是商城客服。按政策回答，优先给出已验证的办法。"}
VISIT = [
    ("我是王芳，手机13812345678，订单HF-73015的路由器老是断网", "王女士您好，请先重启路由器。"),
    ("重启了还是不行", "请把无线信道改成6再试试。"),
    ("改了信道之后好了，谢谢", "不客气。"),
]

with Memory(":memory:") as memory:
    memory.knowledge_base("政策").add_document(POLICY, id="售后")

    first = memory.user("wang-fang", timezone="Asia/Shanghai", knowledge=["政策"])
    context = first.context([SYSTEM, {"role": "user", "content": "路由器用了一年就坏了，你们管吗？"}])
    print(f"第一位顾客：\n{context.messages[-1]['content']}")

    for question, reply in VISIT:
        first.add([{"role": "user", "content": question}, {"role": "assistant", "content": reply}])
    (case,) = first.cases()
    preview = first.share(case.id, to="办法", dry_run=True)
    print(f"\n预览：{preview.problem}；去掉了{'、'.join(preview.removed)}")
    first.share(case.id, to="办法")

    second = memory.user("li-lei", timezone="Asia/Shanghai", knowledge=["政策", "办法"])
    context = second.context([SYSTEM, {"role": "user", "content": "家里wifi隔一会儿就掉线，怎么办"}])
    print(f"\n第二位顾客：\n{context.messages[-1]['content']}")
