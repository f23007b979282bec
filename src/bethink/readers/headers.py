"""Finds a chat log's delimiter, its header and what its columns mean."""

import csv
import io
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

# Where a file has two names of one kind, the earlier here wins and the other column becomes metadata.
_NAMES = {
    "content": "content messagecontent messagetext messagebody message text body msg utterance "
    "消息内容 聊天内容 对话内容 内容 內容 消息 訊息 文本 正文",
    "role": "role senderrole sendertype speakerrole authorrole authortype 角色 身份 发送者类型 发送方类型",
    "speaker": "speaker speakername sender sendername author from name "
    "发言人 发言者 说话人 发送者 发送人 发送方 發送者 昵称 姓名",
    "time": "timestamp datetime createdat createtime sentat senttime at time created ts "
    "发送时间 消息时间 聊天时间 创建时间 日期时间 时间戳 时间 時間",
    "date": "date 日期",
    "session": "sessionid session conversationid conversation chatid threadid thread dialogid dialogueid "
    "ticketid 会话id 会话编号 会话 对话id 对话编号 工单号",
    "user": "userid customerid user username customer 用户id 客户id 用户编号 客户编号 用户 用户名 客户",
    "id": "messageid msgid id 消息id 消息编号 编号 序号",
}
_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)', re.IGNORECASE)
_DECORATION = re.compile(r"[\W_]")
_MAX_ROWS_ABOVE = 50


@dataclass(frozen=True, slots=True)
class Header:
    delimiter: str
    line: int
    """The last line that is not data."""
    names: list[str]
    columns: dict[str, int]


def find_header(head: str) -> Header | None:
    declared = _DECLARED.match(head)
    found = []
    for delimiter in declared[1] if declared and declared[1] not in '" ' else _DELIMITERS:
        rows = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for row in islice(rows, _MAX_ROWS_ABOVE + 1):
                columns = _columns(row)
                # Without anyone who speaks, every answer would be stored as the user's own words.
                if "content" in columns and columns.keys() & {"role", "speaker", "user"}:
                    found.append(Header(delimiter, rows.line_num, [name.strip() for name in row], columns))
                    break
    return min(found, key=lambda header: header.line, default=None)


def _columns(row: list[str]) -> dict[str, int]:
    keys = [_DECORATION.sub("", unicodedata.normalize("NFKC", name)).lower() for name in row]
    columns = {}
    for kind, names in _NAMES.items():
        if name := next((name for name in names.split() if name in keys), None):
            columns[kind] = keys.index(name)
    return columns
