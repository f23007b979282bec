"""What the codec of each protocol does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from bethink.errors import InputError
from bethink.protocols.events import named_event
from bethink.protocols.replies import Reply
from bethink.protocols.values import as_dict
from bethink.records.messages import INSTRUCTION_ROLES, Body
from bethink.text.content import calls_in, searchable, spoken
from bethink.text.quoting import without_memory

Protocol = Literal["chat", "responses", "messages"]
"""OpenAI's chat completions, OpenAI's Responses, or Anthropic's Messages."""


class Prompt(NamedTuple):
    """A prompt in a protocol's own shape."""

    items: list[Body]
    system: Any = None
    """What goes in the request's field for system text. None if that field is not in use."""


class Codec(ABC):
    """Reads one protocol's requests and replies as chat messages, and writes chat messages in its shape."""

    name: ClassVar[Protocol]
    path: ClassVar[str]
    """Where requests go, below an API's `/v1`."""
    count_path: ClassVar[str | None] = None
    """Where a request's tokens are counted."""
    items_field: ClassVar[str] = "messages"
    system_field: ClassVar[str | None] = None
    limit_fields: ClassVar[tuple[str, ...]]
    """The fields that may limit the reply's tokens."""
    reply: ClassVar[type[Reply]]

    # Messages

    def read(self, prompt: Prompt) -> list[Body]:
        """Return a prompt as chat messages. They are not checked yet."""
        lead = [{"role": "system", "content": prompt.system}] if prompt.system else []
        return [*lead, *self._read(prompt.items)]

    def write(self, bodies: Sequence[Body], system: Any = None) -> Prompt:
        """Return checked chat messages as a prompt. `system` is that of the prompt that they were read from."""
        has_lead = bool(bodies) and bodies[0]["role"] in INSTRUCTION_ROLES
        if system is not None and has_lead and (system or is_only_memory(bodies[0])):
            return Prompt(self._write(bodies[1:]), bodies[0]["content"])
        return Prompt(self._write(bodies), system)

    def read_reply(self, reply: Body) -> Body:
        """Return a model's reply as one chat message."""
        return self._read([reply])[0]

    @abstractmethod
    def _read(self, items: Sequence[Body]) -> list[Body]: ...

    @abstractmethod
    def _write(self, bodies: Sequence[Body]) -> list[Body]: ...

    # Requests

    def prompt_of(self, request: Body) -> Prompt:
        """Return a request's prompt, or raise InputError."""
        items = as_dict(request).get(self.items_field)
        if not isinstance(items, list | tuple) or not items or not all(isinstance(item, dict) for item in items):
            raise InputError(f"the request must be an object whose `{self.items_field}` lists at least one message")
        return Prompt(list(items), (request.get(self.system_field) or "") if self.system_field else None)

    def with_prompt(self, request: Body, prompt: Prompt) -> Body:
        """Return a copy of a request that has another prompt."""
        system = {self.system_field: prompt.system} if self.system_field and prompt.system else {}
        return request | {self.items_field: prompt.items} | system

    def schemas(self, request: Body) -> list[Body]:
        """Return a request's tools and the format of its answer, which cost tokens too, or raise InputError."""
        tools, functions = request.get("tools") or [], request.get("functions") or []
        if not (isinstance(tools, list | tuple) and isinstance(functions, list | tuple)):
            raise InputError("tools must be a list of tool definitions")
        answer_format = self._answer_format(request)
        return [*tools, *functions, *([answer_format] if answer_format else [])]

    def max_tokens(self, request: Body) -> object:
        """Return a request's limit on its reply, or None."""
        return next((request[field] for field in self.limit_fields if request.get(field)), None)

    def with_max_tokens(self, request: Body, most: int) -> Body:
        """Return a copy of a request whose limit on its reply is lowered."""
        return request | {field: most for field in self.limit_fields if request.get(field)}

    def may_be_shortened(self, request: Body) -> bool:
        """Say whether a request asks the provider to leave parts of the prompt out."""
        return bool(request.get("context_management"))

    def users(self, request: Body) -> list[object]:
        """Return the ways in which a request names its user."""
        return [request[field] for field in ("user", "safety_identifier") if request.get(field) is not None]

    def holds_history(self, request: Body) -> bool:
        """Say whether the provider has this conversation's history, so that it can be neither trimmed nor restored."""
        return False

    def is_prefill(self, last: Body) -> bool:
        """Say whether a request's last message is the start of the reply, which the model is to continue."""
        return False

    @abstractmethod
    def _answer_format(self, request: Body) -> Any: ...

    # Errors

    def error_body(self, error: Body, status: int) -> Body:
        """Return an error, which has a `code`, a `message` and a `type`, as this protocol's clients expect it."""
        return {"error": error}

    def error_event(self, error: Body, status: int) -> bytes:
        """Return the event that ends a stream with an error."""
        return named_event(self.error_body(error, status))


def is_only_memory(body: Body) -> bool:
    """Say whether a message is system text that holds nothing but our blocks."""
    return body["role"] in INSTRUCTION_ROLES and not without_memory(body)["content"]


def reply_text(body: Body) -> str:
    """Return what a reply says. A refusal and a call in the old style, which only chat has fields for, are text."""
    others = searchable({"refusal": body.get("refusal"), "function_call": body.get("function_call")})
    return "\n".join(filter(None, [spoken(body), others]))


def name_and_arguments(call: Body) -> tuple[str, str]:
    """Return a chat tool call's name, and its arguments as text."""
    ((_, name, arguments),) = calls_in({"tool_calls": [call]})
    return name, arguments


def function_call(id: object, name: object, arguments: object) -> Body:
    """Return a chat tool call."""
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
