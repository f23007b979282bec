"""Masks cannot be undone, so each kind of secret and of look-alike is tried with many generated values."""

import base64
import json
import random
import string
import uuid

import pytest
from stdnum import luhn
from stdnum.cn import ric

from bethink import Memory
from bethink.testing import HashEmbedder, ScriptedLLM
from bethink.text.masking import Masker

mask = Masker()
ALPHANUMERIC = string.ascii_letters + string.digits
VALUES_FOR_EACH_WORDING = 200


def drawn(chance, alphabet, length):
    return "".join(chance.choices(alphabet, k=length))


def digits(chance, length):
    return drawn(chance, string.digits, length)


def with_luhn(number):
    return number + luhn.calc_check_digit(number)


def opaque(chance):
    encode = chance.choice([base64.b64encode, base64.urlsafe_b64encode, base64.b16encode])
    return encode(chance.randbytes(30)).decode()


def key(chance):
    return chance.choice([drawn(chance, ALPHANUMERIC, 40), chance.randbytes(16).hex()])


def jwt(chance):
    return ".".join("ey" + "J" + drawn(chance, ALPHANUMERIC, 24) for _ in range(3))


def dashed(chance):
    return f"{chance.randint(100, 665)}-{chance.randint(10, 99)}-{chance.randint(1000, 9999)}"


def password(chance):
    return drawn(chance, ALPHANUMERIC, 4) + chance.choice("!#%*+-._~^") + drawn(chance, ALPHANUMERIC, 6)


def resident(chance):
    number = f"110105{chance.randint(1950, 2005)}0{chance.randint(1, 9)}1{digits(chance, 4)}"
    return number + ric.calc_check_digit(number + "0")


KEPT = {
    "pagination token": (
        opaque,
        """{"NextToken": "@@"}
        {"ContinuationToken": "@@", "IsTruncated": true}
        {"pagination": {"token": "@@"}}
        {"items": [], "token": "@@"}
        {"nextForwardToken": "@@"}
        {"ClientToken": "@@"}
        aws s3api list-objects --starting-token @@
        https://api.example.com/v1/files?sync_token=@@
        NEXT_TOKEN=@@
        The token for the next page is @@
        my resume token is @@
        分页令牌：@@
        下一页的token是@@""",
    ),
    "signed pagination token": (jwt, '{"nextPageToken": "@@"}\ncursor=@@'),
    "hash": (
        lambda chance: chance.randbytes(chance.choice([16, 20, 32])).hex(),
        "commit @@\nsha256:@@\nthe secret @@ was rotated\ncache key: @@\npublic key @@\n公开密钥@@\ndocker://app:v2@sha256:@@",
    ),
    "address": (
        lambda chance: "0x" + chance.randbytes(20).hex(),
        'token @@\nThe token is @@\n{"token": "@@"}\n代币token：@@\nswap my token @@ please',
    ),
    "meeting id": (
        lambda chance: digits(chance, chance.choice([9, 10, 11])),
        """Meeting ID number @@
        The webinar ID number is @@
        Join on Zoom, ID number @@
        my employee ID number is @@
        {"deviceIdNumber": "@@"}
        My ID number was refused at meeting @@
        会议ID号码：@@""",
    ),
    "ICCID": (
        lambda chance: with_luhn("8986" + digits(chance, chance.choice([14, 15]))),
        "电话卡号@@\n我的卡号是@@\n物联网卡号：@@\nSIM card number @@\nthe card number is @@\neSIM卡號 @@",
    ),
    "other card": (
        lambda chance: chance.choice("0179") + "0" + digits(chance, 14),
        "饭卡号是@@\nmy gym card number is @@\n门禁卡号@@",
    ),
    "resource name": (
        lambda chance: chance.choice(["app-", "tls-cert-", "prod/db-"]) + chance.randbytes(10).hex(),
        """kubectl get secret @@
        secret: @@
        {"imagePullSecret": "@@"}
        kubectl describe token @@
        arn:aws:secretsmanager:eu-west-1:123456789012:secret:@@""",
    ),
    "resource id": (lambda chance: str(uuid.UUID(bytes=chance.randbytes(16))), "delete secret @@\nlockToken=@@"),
    "part number": (
        dashed,
        "part number @@\nP/N @@\nsocial media kit @@\nPlease send two of @@ by Friday\n"
        '零件号@@\n需要更换@@这个滤芯\n{"item": "@@"}',
    ),
    "order id": (lambda chance: with_luhn("62" + digits(chance, 15)), "订单号是@@\norder id @@"),
}

MASKED = {
    "labelled key": (
        key,
        "[api key]",
        """my API key is @@
        {"access_token": "@@"}
        {"refreshToken": "@@", "next": null}
        {"token": "@@", "expires_in": 3600}
        {"client_secret": "@@"}
        export ACME_TOKEN=@@
        WEBHOOK_SECRET=@@
        Authorization: Token @@
        Authorization: Bearer @@
        here is my Acme token: @@
        use the GitHub token @@
        AccountName=shop;AccountKey=@@;
        Next, my token is @@
        use token @@ to log in
        访问令牌是@@
        我的token是@@
        密钥：@@""",
    ),
    "known key": (
        lambda chance: chance.choice(["sk-", "ghp_", "hf_"]) + drawn(chance, ALPHANUMERIC, 36),
        "[api key]",
        "@@",
    ),
    "password": (
        password,
        "[password]",
        """postgres://app:@@@db.example.com/shop
        连接串是mysql+pymysql://root:@@@10.0.0.5:3306/shop，连不上
        redis://:@@@cache:6379/0
        amqp://me@example.com:@@@[::1]:5672
        {"url": "https://ann:@@@git.example.com/a.git?by=a@b.example"}
        [1] mongodb+srv://u:@@@cluster.example.net
        Server=db;Database=shop;User Id=sa;Password=@@;
        Driver={ODBC Driver 18};UID=sa;PWD=@@
        jdbc:mysql://db/shop?user=app&password=@@&ssl=true
        jdbc:oracle:thin:scott/@@@db:1521/shop
        host=db dbname=shop password=@@ sslmode=require
        cache.example.net:6380,password=@@
        connect(host="db", password="@@")
        root:@@@tcp(db:3306)/shop
        spring.datasource.password=@@
        PGPASSWORD=@@ psql""",
    ),
    "card": (
        lambda chance: with_luhn(chance.choice(["4", "51", "62"]).ljust(2, "0") + digits(chance, 13)),
        "[card ending {}]",
        "我的卡号是@@\n@@\nmy Monzo card number is @@\n招商卡号@@",
    ),
    "mistyped card": (
        lambda chance: "62" + digits(chance, 14),
        "[card ending {}]",
        "工行卡号@@\nMy card number is @@\ncredit card: @@",
    ),
    "resident id": (resident, "[national id]", "身份证@@\n@@\nguest ID number @@"),
    "social security number": (dashed, "[national id]", "SSN @@\nmy social is @@\nSure, it's @@\nname,ssn / Ann,@@"),
}


def trials(kind, generate, wordings):
    """Yield each wording with many values."""
    chance = random.Random(kind)
    for wording in wordings.splitlines():
        for _ in range(VALUES_FOR_EACH_WORDING):
            yield wording.strip(), generate(chance)


@pytest.mark.parametrize("kind", KEPT)
def test_look_alikes_are_kept(kind):
    texts = [wording.replace("@@", value) for wording, value in trials(kind, *KEPT[kind])]
    assert [text for text in texts if mask(text) != text][::VALUES_FOR_EACH_WORDING] == []


@pytest.mark.parametrize("kind", MASKED)
def test_secrets_are_masked(kind):
    generate, mark, wordings = MASKED[kind]
    missed = [
        wording.replace("@@", value)
        for wording, value in trials(kind, generate, wordings)
        if mask(wording.replace("@@", value)) != wording.replace("@@", mark.format(value[-4:]))
    ]
    assert missed[::VALUES_FOR_EACH_WORDING] == []


@pytest.mark.parametrize(
    "secret", ["p@ss:w0rd", "a/b?c#d", "12345678", "p%40ss", "$ecret9", "[x9]Kq", "<9aKq", "口令abc1"]
)
def test_a_password_in_a_url_may_hold_any_character(secret):
    assert mask(f"postgres://app:{secret}@db/shop") == "postgres://app:[password]@db/shop"


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:${DB_PASSWORD}@db/shop postgres://app:<password>@db postgres://user:password@localhost",
        "http://localhost:5173/@vite/client and ssh://git@example.com:22/a.git",
        "打开http://localhost:8080，或写信给ann@example.com",
        "connect(host=host, user=user, password=secret_from_vault)",
        "USER=ann PWD=/home/ann",
        "https://meet.example.com/j/123456?pwd=Zm9vYmFy",
        "ALLOW_EMPTY_PASSWORD=yes",
        "The guest wifi password is sunflower42",
    ],
)
def test_text_that_holds_no_connection_password_is_kept(text):
    assert mask(text) == text


def test_secrets_reach_no_store_or_model_and_a_tool_loop_comes_back_whole(tmp_path):
    chance = random.Random(0)
    card, order, api_key = with_luhn("62" + digits(chance, 13)), digits(chance, 18), "sk-" + key(chance)
    page = json.dumps({"NextToken": opaque(chance)})
    call = {"id": "c", "type": "function", "function": {"name": "list_files", "arguments": page}}
    loop = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": page}]
    embedder, llm = HashEmbedder(), ScriptedLLM({"facts": []})
    with Memory(tmp_path / "memory.db", embedder=embedder, llm=llm) as memory:
        ann = memory.user("ann")
        ann.add(f"记住，我的卡号是{card}，订单号{order}，{api_key}，库是 mysql://ann:Plum8Orchard@db/shop", session="a")
        ann.add(loop, session="a")
        memory.flush()
        asked, called, answered = (message.body for message in ann.messages())
    assert called["tool_calls"] == [call]
    assert answered["content"] == page
    assert order in asked["content"]
    assert embedder.calls
    assert llm.calls
    seen = str([asked, embedder.calls, llm.calls]).encode() + (tmp_path / "memory.db").read_bytes()
    assert [secret for secret in (card, api_key, "Plum8Orchard") if secret.encode() in seen] == []
