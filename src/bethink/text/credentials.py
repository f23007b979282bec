"""Finds API keys by their format or their label, and passwords in URLs, connection strings and fields."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from bethink.text.deferred import deferred

Span = tuple[int, int]

WORD_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\n))"
# How far from a value, in characters, the words that explain it may stand.
_REACH = 100
_HUMP = deferred(r"(?<=[a-z])(?=[A-Z][a-z])")

_KNOWN_KEY = deferred(
    rf"{WORD_START}(?:(?:AKIA|ASIA)[A-Z0-9]{{16}}\b|AIza[\w-]{{35,}}|ya29\.[\w.-]{{30,}}[\w-]|GOCSPX-[\w-]{{24,}}"
    r"|(?:gh[pousr]_|hf_|gsk_|r8_|npm_|whsec_|shpat_|dop_v1_|xai-|pplx-)[A-Za-z0-9]{30,}|github_pat_\w{30,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|(?:xox[abeprs]|xapp)-\d[\w-]{16,}|(?:glpat-|pypi-AgE)[\w-]{20,}"
    r"|LTAI[A-Za-z0-9]{12,20}\b|AKID[A-Za-z0-9]{32}\b|SG\.[\w-]{22}\.[\w-]{43}"
    r"|(?<!-)eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|(?<!\w-)sk-(?:[a-z0-9]{2,8}-){0,2}[A-Za-z0-9]{20}[\w-]*"
    r"|sk-(?:proj|svcacct|admin|ant-[a-z]+\d\d)-[\w-]{32,}|(?<!\w-)sk-(?P<value>[\w-]{20,}))"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{20})"
    r"(?:(?>(?:[\w\s+/=:,.\\\"']++|-(?!----))*)-----END [A-Z ]{11,40}-----|(?:(?>(?:\s|\\[rn])*)[\w+/=]{16,})+)",
    re.ASCII,
)
_LABELLED_KEY = deferred(
    r"(?:(?P<key>(?:api|access|secret|private|app|auth|subscription|signing|encryption)[ _-]?key|accountkey(?==)"
    r"|bearer|authorization: (?:basic|token)|(?<!公开|公開|公共)[密秘金][钥鑰])|(?P<secret>secret)|token|令牌)"
    r"(?P<link>(?:[\s:=>\"'`*“「是为為]|\bis\b){0,12})"
    r"(?<![\w+/~-])(?P<value>[\w+/~-][\w+/~.-]{14,}[\w+/~-]={0,2})",
    re.ASCII | re.IGNORECASE,
)
# "Token" and "secret" name many things. These words before them make them credentials.
_GRANTS_ACCESS = deferred(
    r"(?:(?<![a-z])(?:api|access|o?auth|authentication|authorization|bearer|refresh|session|security|secret|private"
    r"|personal|login|admin|bot|app|deploy|webhook|signing|jwt|git ?hub|git ?lab|slack|discord|telegram|npm|pypi|vault)"
    r"|访问|訪問|刷新|授权|授權|认证|認證|鉴权|登录|登入|身份|接口)[ _的-]{0,2}\Z"
)
_SECRET_HOLDER = deferred(r"(?:client|consumer)[ _-]?\Z")
_ASSIGNS = deferred(r"[:=是为為]|is", re.IGNORECASE)
_UNQUALIFIED = deferred(r"(?:[^\w -]|\A|\b(?:the|this|your|use|using|with)|\b(?:my|our)(?: \w+)?|[我的个個用]|--) *\Z")
_OWN = deferred(r"(?:\bmy|我的?) ?\Z")
_SIGNING_IN = deferred(r"\b(?:(?:log|sign) ?in|authenticat|authori[sz])|登[录入]|认证|認證|鉴权")
_VARIABLE = deferred(r"[A-Z]_TOKEN")
_PAGING = (
    r"(?<![a-z])(?:next|prev|previous|pages?|paging|paginat[a-z]+|continu[a-z]+|cursor|marker|offset|sync|delta"
    r"|resum[a-z]+|scroll|skip)(?![a-z])|[分翻一][页頁]|游标|游標"
)
_PAGING_LABEL = deferred(rf"(?:{_PAGING})[ _-]?(?:token|令牌)?[\s:=\"'是为]{{1,6}}\Z")
_OTHER_TOKENS = deferred(
    rf"{_PAGING}|(?<![a-z])(?:items|results|has[ _]more|idempotency|device|push|contract|mint|wallet|swap|chain|erc|nft"
    r"|solana|ethereum|tron|usd[ct]|decimals|hash|commit)(?![a-z])|合约|合約|代币|代幣|钱包|錢包|幂等"
)
_ADDRESS_OR_NAME = deferred(r"0x[0-9a-fA-F]+|[a-z]{2,}\d?(?:[-./][a-z0-9]+)+")

_URL_PASSWORD = deferred(
    # What follows the colon may be a port, and what follows the @ an image's digest.
    r"://[\w.%+@~$\\-]{0,128}+:(?!(?:\d{1,5}|\$?\{\w+\}|\$\w+|port)[/?,;)'\]\x80-\U0010ffff])"
    r"(?P<value>[\w!#-?A-~]{1,256}+(?:@[\w!#$%^&*+=~.:-]{0,64}+(?=@)){0,3})@(?!sha\d+:)"
)
_GO_PASSWORD = deferred(r"\w:(?P<value>[!#-9;-~]{1,128})@(?:tcp|unix)\(", re.ASCII)
_ORACLE_PASSWORD = deferred(r"(?:oracle:(?:thin|oci):|sqlplus )\w{1,64}/(?P<value>[!#-?A-~]{1,128})@", re.ASCII)
_PASSWORD_SETTING = deferred(r"(?:password|passwd|pwd) ?= ?", re.IGNORECASE)
_QUOTED_VALUE = deferred(r"'([^'\"\n]{1,256})'|\"(?![\s,:}\]])([^\"\n]{1,256})\"|(\{[^}\"\n]{1,256}\})")
# An unquoted value ends where its kind of string starts the next setting.
_QUERY_VALUE = deferred(r"([^\s\"'`&;,)\x80-\U0010ffff]{1,256})")
_PLAIN_VALUE = deferred(r"([^\s\"'`;\x80-\U0010ffff]{1,256})")
_CONNECTION_SETTING = deferred(
    r"(?<![a-z])(?:host|server|data source|dsn|driver|dbname|database|port|uid|user(?: ?id|name)?|ssl(?:mode)?) ?="
    r"|(?:datasource|db|database|mysql|postgres|redis)[._](?=pass)|jdbc:|:\d{4,5},",
    re.IGNORECASE,
)
_IN_PROGRAM = deferred(r"(?:,\s+|\(\s*|self\.)\Z")
_PLACEHOLDER = deferred(
    r"\$[A-Z_]+|\$?\{+[\w .:-]*\}*|\$\(.*|<[\w -]+>|<[a-z_-]+|\[[\w -]+\]|%\(?\w*\)?s|%\w+%|[*x.]+|\?"
    r"|(?i:(?:your|my|db)?[_-]?(?:password|passwd|pass|pwd)(?:_here)?|none|null|true|false|yes|no)"
    r"|(?:os|self|process|config|settings|args)[.\[].*|[a-z_]+\(\)"
)

PASSWORD_MARK = "[password]"
_PASSWORD_NAME = r"(?i:password|passwd|pwd|密[码碼]|\\u5bc6\\{1,2}u(?:7801|78bc))(?i:[_ -]?(?:confirm(?:ation)?|\d))?"
_PASSWORD_KEY = deferred(rf"{_PASSWORD_NAME}\Z")
# For JSON, for JSON within a JSON string, and for a Python dict: the quotation mark, and one character of a string.
_QUOTING = {'"': r'[^"\\\n]|\\.', '\\"': r'[^"\\\n]|\\{3}.|\\[^"]', "'": r"""[^'"\\\n]|\\."""}
_PASSWORD_FIELDS = [
    deferred(
        rf"(?P<name>{_PASSWORD_NAME})(?P<quote>{re.escape(quote)})(?P<colon>\s*+:\s*+)"
        rf"(?:(?P=quote)(?P<text>(?>(?:{character})+))(?P=quote)|(?P<number>\d++)(?![.\w]))"
    )
    for quote, character in _QUOTING.items()
]
_PATH = deferred(r"/|~/|[A-Za-z]:[/\\]")
_CAPTION = deferred(r"(?i:.* password\W*|password [a-z ]+\W*)|[^\x00-\x7f]*密[码碼][^\x00-\x7f]*")


def lowercase_words(text: str) -> str:
    """Return the text in lower case, with the words of a camelCase name set apart."""
    return _HUMP.sub(" ", text).lower()


def find_keys(text: str) -> Iterator[Span]:
    """Yield the span of each API key, access token and private key."""
    for match in _KNOWN_KEY.finditer(text):
        if match["value"] and not _is_random(match["value"]):
            continue
        # Some services sign their pagination tokens as JWTs.
        if not (match[0].startswith("eyJ") and _PAGING_LABEL.search(_words_before(text, match.start()))):
            yield match.span()
    for match in _LABELLED_KEY.finditer(text):
        if _is_random(match["value"]) and _names_credential(match):
            yield match.span("value")


def find_passwords(text: str) -> Iterator[Span]:
    """Yield the span of each password in a URL, a connection string or an environment variable."""
    spans = [
        match.span("value")
        for pattern in (_URL_PASSWORD, _GO_PASSWORD, _ORACLE_PASSWORD)
        for match in pattern.finditer(text)
    ]
    if settings := list(_PASSWORD_SETTING.finditer(text)):
        others = [match.start() for match in _CONNECTION_SETTING.finditer(text)]
        spans += [span for setting in settings if (span := _password_after(setting, others))]
    for start, end in spans:
        if not _PLACEHOLDER.fullmatch(text, start, end):
            yield start, end


def names_password(key: str) -> bool:
    """Say whether a field's name is that of a password, as `pwd` and `dbPassword` are and `password_hint` is not."""
    return _PASSWORD_KEY.search(key) is not None


def mask_password_fields(text: str) -> str:
    """Put a mark in the place of each quoted field's value, if the field is named as a password. JSON stays valid."""
    if ":" not in text or not ('"' in text or "'" in text):
        return text
    for pattern in _PASSWORD_FIELDS:
        text = pattern.sub(_masked_field, text)
    return text


def _masked_field(field: re.Match[str]) -> str:
    value = field["text"] or field["number"]
    is_directory = field["name"].lower() == "pwd" and _PATH.match(value)
    if is_directory or _PLACEHOLDER.fullmatch(value) or _CAPTION.fullmatch(value):
        return field[0]
    name, quote, colon = field.group("name", "quote", "colon")
    return f"{name}{quote}{colon}{quote}{PASSWORD_MARK}{quote}"


def _words_before(text: str, position: int) -> str:
    return lowercase_words(text[max(0, position - _REACH) : position])


def _names_credential(match: re.Match[str]) -> bool:
    """Say whether a label means a credential, and not a page of results, a coin or a cluster's resource."""
    if match["key"]:
        return True
    text, start, end = match.string, match.start(), match.end()
    before = _words_before(text, start)
    if match["secret"] and _SECRET_HOLDER.search(before):
        return True
    is_address_or_name = _ADDRESS_OR_NAME.fullmatch(match["value"])
    is_assigned = bool(_ASSIGNS.search(match["link"]))
    if _GRANTS_ACCESS.search(before) and (is_assigned or not is_address_or_name):
        return True
    # A colon on each side makes it a part of a resource's name, as in an ARN.
    if is_address_or_name or before.endswith(":"):
        return False
    if match["secret"]:
        return is_assigned
    if _OWN.search(before):
        return True
    around = f"{before} {lowercase_words(text[end : end + _REACH])}"
    if _OTHER_TOKENS.search(around) or not (is_assigned or _SIGNING_IN.search(around)):
        return False
    return bool(_UNQUALIFIED.search(before) or _VARIABLE.match(text, max(0, start - 2)))


def _is_random(value: str) -> bool:
    """Tell a key from a name, whose long runs are words: few digits, and capitals only to begin one."""
    return any(
        len(re.findall(r"\d|[A-Z](?![a-z]{2})", run)) >= 3 and not re.fullmatch(r"\d+|[A-Z]+", run)
        for run in re.findall(r"[A-Za-z0-9]{12,}", value)
    )


def _password_after(setting: re.Match[str], others: list[int]) -> Span | None:
    """Return the span of the password after `password=`. `others` are the places of a connection's other settings."""
    text, start, end = setting.string, setting.start(), setting.end()
    before = text[max(0, start - _REACH) : start]
    quoted = _QUOTED_VALUE.match(text, end)
    in_query = before.endswith(("?", "&"))
    value = quoted or (_QUERY_VALUE if in_query else _PLAIN_VALUE).match(text, end)
    if not value:
        return None
    in_list = before.rstrip().endswith(";") or text.startswith(";", value.end())
    in_connection = bisect_left(others, start - _REACH) < bisect_left(others, value.end() + _REACH)
    if setting[0].lower().startswith("pwd"):
        # It is also the working directory, and the passcode in a meeting's link.
        found = in_list and in_connection
    elif in_query or (setting[0].isupper() and " " not in setting[0]):
        found = True
    else:
        # In a program, an unquoted value is a variable.
        may_be_variable = not quoted and (" " in setting[0] or _IN_PROGRAM.search(before))
        found = in_connection and (in_list or not may_be_variable)
    return value.span(value.lastindex or 0) if found else None
