"""A field that is named as a password is masked, in JSON text, in a tool's input and in metadata."""

import json

import pytest
from talk import assistant, calls, result, user

from bethink.text.masking import Masker

mask = Masker()


@pytest.mark.parametrize("name", ["password", "PASSWD", "pwd", "dbPassword", "password_confirm", "密码", "登录密码"])
@pytest.mark.parametrize("secret", ["otter 99", 'a",b\\', "水獭99", 482913])
@pytest.mark.parametrize("escaped", [False, True])
def test_a_password_field_is_masked_and_its_json_stays_valid(name, secret, escaped):
    fields, expected = {"user": "ann", name: secret, "n": 1}, {"user": "ann", name: "[password]", "n": 1}
    text = json.dumps(fields, ensure_ascii=escaped)
    assert json.loads(mask(text)) == expected
    assert json.loads(json.loads(mask(json.dumps({"body": text})))["body"]) == expected
    assert mask(f"It fails on {text}, why?") == f"It fails on {mask(text)}, why?"


def test_a_printed_dict_is_masked():
    assert mask(str({"pwd": "otter99"})) == str({"pwd": "[password]"})


@pytest.mark.parametrize(
    "fields",
    [
        {"password": "", "user": "ann"},
        {"password": "${DB_PASSWORD}"},
        {"password": {"type": "string"}, "has_password": True},
        {"password_hint": "my first pet"},
        {"pwd": "/home/ann"},
        {"forgot_password": "Forgot your password?", "password": "请输入密码"},
        {"text": '"password": ', "n": "1"},
    ],
)
def test_a_field_that_holds_no_password_is_kept(fields):
    text = json.dumps(fields, ensure_ascii=False)
    assert mask(text) == text


@pytest.mark.parametrize(("settings", "copies"), [({}, 0), ({"mask": ["card"]}, 4)])
def test_password_fields_are_masked_before_they_are_stored(opened, file, settings, copies):
    mei, fields = opened(file, settings=settings).user("mei"), {"password": "otter99"}
    block = {"type": "tool_use", "id": "t", "name": "sign_in", "input": fields}
    asked = user("The wifi password is heron42", metadata={"账户": {"密码": "otter99"}})
    mei.add([asked, calls("a", arguments=json.dumps(fields)), result("a", json.dumps(fields)), assistant([block])])
    assert repr(mei.messages()).count("otter99") == copies and "heron42" in repr(mei.messages())
