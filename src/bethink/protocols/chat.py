"""OpenAI's chat completions, whose messages are memory's own."""

import json
from collections.abc import Sequence
from typing import Any

from bethink.protocols.codec import Codec
from bethink.protocols.parts import content_for
from bethink.protocols.replies import ChatReply
from bethink.protocols.values import without
from bethink.records.messages import PROVIDER_STATE, Body


class ChatCodec(Codec):
    """Leaves messages as they are, but for what came in another protocol."""

    name = "chat"
    path = "chat/completions"
    limit_fields = ("max_completion_tokens", "max_tokens")
    reply = ChatReply

    def read_reply(self, reply: Body) -> Body:
        audio = reply.get("audio")
        # The sound may be megabytes, and no request takes it back.
        return reply | {"audio": without(audio, "data")} if isinstance(audio, dict) else reply

    def is_prefill(self, last: Body) -> bool:
        return last.get("role") == "assistant" and bool(last.get("prefix") or last.get("partial"))

    def error_event(self, error: Body, status: int) -> bytes:
        return f"data: {json.dumps(self.error_body(error, status))}\n\n".encode()

    def _read(self, items: Sequence[Body]) -> list[Body]:
        return list(items)

    def _write(self, bodies: Sequence[Body]) -> list[Body]:
        return [self._message(body) for body in bodies]

    def _message(self, body: Body) -> Body:
        if isinstance(body.get("content"), list):
            body = body | {"content": content_for(self.name, body["content"], text_only=body["role"] != "user")}
        if PROVIDER_STATE not in body:
            return body
        body = without(body, PROVIDER_STATE)
        return body if body.get("content") or body.get("tool_calls") else body | {"content": ""}

    def _answer_format(self, request: Body) -> Any:
        return request.get("response_format")
