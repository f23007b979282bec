import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import luhn
from stdnum.cn import ric

from bethink.errors import InputError
from bethink.text.masking import Masker

mask = Masker()


def with_luhn(digits: str) -> str:
    return digits + luhn.calc_check_digit(digits)


def resident(digits: str) -> str:
    return digits + ric.calc_check_digit(digits + "0")


def rows(table: str) -> list[str]:
    return table.strip().splitlines()


VISA, TYPO, MARK = "4111111111111111", "4111111111121111", "[card ending 1111]"
ORDER = with_luhn("62220212345678901")
RESIDENT = resident("11010519491231002")
RANDOM = "q7Zr" + "T2mX9vKb" + "4LwP8sNd" + "3HyF6cJg" + "5RtB1aVe"
JWT = ".".join(["ey" + "JhbGciOiJIUzI1NiJ9", "ey" + "JzdWIiOiIxIn0", RANDOM])
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n{RANDOM}==\n-----END RSA " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    "number",
    [
        *[VISA, "5555555555554444", "2223003122003222", "378282246310005", "6011111111111117"],
        *["3566002020360505", "30569309025904", "6200000000000005", "6205500000000000004", ORDER],
        *["4111 1111 1111 1111", "4111-1111-1111-1111", "3782 822463 10005", "6205 5000 0000 0000 004"],
        *["620550 0000000000004", "４１１１　１１１１　１１１１　１１１１", "4111\xa01111\xa01111\xa01111"],
    ],
)
@pytest.mark.parametrize("text", ["{}", "Here: {}.", "记一下{}谢谢"])
def test_a_valid_card_needs_no_telling_words(text: str, number: str) -> None:
    ending = "".join(str(int(digit)) for digit in number if digit.isdigit())[-4:]
    assert mask(text.format(number)) == text.format(f"[card ending {ending}]")


CARDS = """
I paid for the order with {}
Pay order number 77 using {}
The card I used for the order is {}
The card number for this order is {}
Where is my order? {}
这个订单用{}支付
订单号是123，{}
Order number 123 charged to {}
phone 13800138000 {}
卡号和订单号分别是{}和123
Ann,{},12/26
{} 12/26
{} 123
2024-05-01 {}
{} (order 123)
{0} {0}
https://shop.example/pay?card={}
"""


@pytest.mark.parametrize("text", rows(CARDS))
@pytest.mark.parametrize("number", [VISA, "4111 1111 1111 1111"])
def test_a_card_is_found_among_other_words(text: str, number: str) -> None:
    assert mask(text.format(number)) == text.format(MARK)


def test_only_the_card_of_a_card_and_an_order_is_masked() -> None:
    assert mask(f"我的卡号是{VISA}，订单号是{ORDER}") == f"我的卡号是{MARK}，订单号是{ORDER}"
    assert mask(f"订单号{ORDER}卡号{VISA}") == f"订单号{ORDER}卡号{MARK}"


@pytest.mark.parametrize("text", ["my card is {}", "cardNumber={}", "银行卡号：{}", "{} is my card number"])
@pytest.mark.parametrize("number", [TYPO, VISA[:1] + VISA[2:], "4111 111 1111 1111"])
def test_a_mistyped_card_is_masked_when_called_one(text: str, number: str) -> None:
    assert mask(text.format(number)) == text.format(MARK)
    assert mask(number) == number


OTHERS = """
订单号 {}
快递单号：{}
信用卡交易流水号为{}
{}是我的订单号
Order #{}
Order no. {}
order numbers: {0}, {0} and {0}
The tracking number for my parcel is {}
The order number on my card statement is {}
I paid by card, invoice {}
My gift card number is {}
serial: {}
{} is the ticket number
transaction_id={}
merchantOrderNo={}
https://example.com/status/{}
https://example.com/watch?v={}
0.{}
{}.25
99999{}
ab{}
"""


@pytest.mark.parametrize("text", rows(OTHERS))
@pytest.mark.parametrize("number", [VISA, ORDER, RESIDENT])
def test_other_numbers_survive_a_valid_checksum(text: str, number: str) -> None:
    assert mask(text.format(number)) == text.format(number)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("我是{}。", RESIDENT),
        ("my ID is {}", RESIDENT.lower()),
        ("{}", resident("44030919600101001")),
        ("{}", f"{RESIDENT[:6]} {RESIDENT[6:14]} {RESIDENT[14:]}"),
        ("身份证号码是{}", RESIDENT[:-1] + "1"),
        ("My ID number is {}", RESIDENT[:-2]),
        ("It's {}.", "536-90-4399"),
        ("SSN: {}", "536904399"),
        ("My SIN is {}", "123 456 782"),
        ("身分證字號{}", "A123456789"),
        ("HKID {}", "A123456(3)"),
        ("National Insurance number: {}", "QQ 12 34 56 C"),
    ],
)
def test_national_ids(text: str, number: str) -> None:
    assert mask(text.format(number)) == text.format("[national id]")


@pytest.mark.parametrize(
    "key",
    [
        *(prefix + RANDOM for prefix in ["sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "AIza"]),
        *["sk_live_" + RANDOM, "xoxb-" + "123-" + RANDOM, "AKIA" + RANDOM[:16].upper(), JWT, PEM],
        PEM.partition("\n-----END")[0],
    ],
    ids=lambda key: key[:7],
)
@pytest.mark.parametrize("text", ["Try {}.", "用{}试试"])
def test_well_known_keys(text: str, key: str) -> None:
    assert mask(text.format(key)) == text.format("[api key]")


@pytest.mark.parametrize(
    "text",
    [
        "my API key is {}.",
        "Bearer {}",
        "export APP_SECRET='{}'",
        '{{"apiKey": "{}"}}',
        "密钥{}",
        "token是：{}",
    ],
)
def test_a_random_value_is_a_key_when_called_one(text: str) -> None:
    assert mask(text.format(RANDOM)) == text.format("[api key]")


UNTOUCHED = f"""
My card was charged at 1715731200000
20240515103000 2024-05-15 10:30:00
call +8613901234567 or 415-555-0132 or 536904399
part number 536-90-4399, student ID number 536904399
{resident("11010519491331002")} {with_luhn("911111111111111")} A123456789
12345678-4111-1111-1111-111111111111
4111 1111 1111 1111 1111 1111
commit 3f2a9c1e5b7d4f6a8c0e2b4d6f8a0c1e3b5d7f9a
data:image/png;base64,{RANDOM * 9}
task-management-system-for-teams sk-learn sk-learn-pipeline-tutorial-2024
token: Qwen2.5-72B-Instruct-Q4_K_M
api_key = getApiKeyFromEnvironment()
API_KEY=YOUR_AUTHENTICATION_KEY_HERE
next_page_token={RANDOM}
{{"id": {VISA}, "offset": -{VISA}, "note": "\\u4f60"}}
"""


@pytest.mark.parametrize("text", rows(UNTOUCHED))
def test_look_alikes_are_untouched(text: str) -> None:
    assert mask(text) == text


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_stays_valid(ensure_ascii: bool) -> None:
    def document(number: object, typo: str, key: str) -> object:
        note = f'"卡号{typo}，订单号{ORDER}。\n{number}, [{number}] 😀\\'
        return {"card": number, "note": note, "all": [number, number], "order": int(ORDER), "pem": key}

    text = json.dumps(document(int(VISA), TYPO, PEM), ensure_ascii=ensure_ascii)
    assert mask(text) == json.dumps(document(MARK, MARK, "[api key]"), ensure_ascii=ensure_ascii)


def test_kinds_and_patterns() -> None:
    text = f"{VISA}; {RESIDENT}; sk-{RANDOM}"
    assert Masker([])(text) == text
    assert Masker(["card"])(text) == f"{MARK}; {RESIDENT}; sk-{RANDOM}"
    custom = Masker(patterns={"pin": r"\b\d{4}\b", "codename": "(?i)card|(?:owl)?"})
    assert custom(f"{VISA}, 2468, Owl") == f"{MARK}, [pin], [codename]"
    assert custom('{"a": 2468}') == '{"a": "[pin]"}'


def test_bad_settings_are_refused() -> None:
    with pytest.raises(InputError, match="'email'"):
        Masker(["email"])
    with pytest.raises(InputError, match="'badge'"):
        Masker(patterns={"badge": "("})


def test_stdnum_waits_for_a_candidate() -> None:
    code = "import sys, bethink.text.masking as m; m.Masker()('On 2024-05-15'); exit('stdnum' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


PIECES = [VISA, TYPO, RESIDENT, "4111 1111 1111 1111", "536-90-4399", f"sk-{RANDOM}", RANDOM, PEM, MARK]
PIECES += ["redis://:", "@host", "host=h;password=", "PGPASSWORD=", "?password=", *"';{}"]
PIECES += ["card ", "订单号", "身份证", "token: ", " is my ", " with ", *' ,."\\\n-1a[:是']


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_masking_is_idempotent_and_keeps_json_valid(text: str) -> None:
    document = json.dumps({"text": text, "n": int(VISA)})
    assert json.loads(mask(document)).keys() == {"text", "n"}
    for masked in (mask(text), mask(document)):
        assert mask(masked) == masked
