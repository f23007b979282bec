"""MCP. A tool's user comes from the configuration or the key, and the model always acts as that end user."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import TypeAdapter, ValidationError

from bethink.errors import InputError, describe
from bethink.serve.auth import Caller
from bethink.serve.backend import Backend
from bethink.serve.errors import ApiError, refusal_for
from bethink.serve.mcp_tools import INSTRUCTIONS
from bethink.serve.operation import Call, Operation, Tool
from bethink.serve.schemas import Whose
from bethink.serve.user_operations import OPERATIONS

Request = ServerRequestContext[Any, Any]


class _Offer:
    def __init__(self, operation: Operation, tool: Tool) -> None:
        self.operation, self._tool = operation, tool
        self._form: TypeAdapter[Any] = TypeAdapter(operation.response)
        whole = operation.takes.model_json_schema()
        schema = {
            "type": "object",
            "properties": {name: _plain(whole["properties"][name]) for name in tool.fields},
            "required": [*whole.get("required", ()), *tool.required],
            "additionalProperties": False,
        }
        hints = types.ToolAnnotations(
            read_only_hint=operation.right == "read", destructive_hint=operation.erases, open_world_hint=False
        )
        self.listed = types.Tool(
            name=operation.name,
            title=operation.summary,
            description=tool.description,
            input_schema=schema,
            annotations=hints,
        )

    def answer(self, call: Call, given: dict[str, Any]) -> types.CallToolResult:
        if unknown := given.keys() - set(self._tool.fields):
            raise InputError(f"there is no argument {min(unknown)!r:.40}; they are {', '.join(self._tool.fields)}")
        try:
            arguments = self.operation.takes.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            raise InputError(describe(error.errors())) from None
        result = self.operation.perform(call, arguments)
        text = types.TextContent(type="text", text=self._tool.worded(result))
        return types.CallToolResult(content=[text], structured_content=self._form.dump_python(result, mode="json"))


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    """Some models' APIs take no union in a tool's schema, so each argument is offered in its most usual form."""
    forms = [inner for form in field.get("anyOf", [{}]) for inner in form.get("anyOf", [form])]
    usual = next((form for kind in ("array", "string") for form in forms if form.get("type") == kind), forms[0])
    return {k: v for k, v in (usual | field).items() if k not in ("anyOf", "title", "examples") and v is not None}


def mcp_server(backend: Backend, caller_of: Callable[[Request], Caller]) -> Server[Any]:
    offers = {operation.name: _Offer(operation, operation.tool) for operation in OPERATIONS if operation.tool}

    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        writes = caller_of(request).right != "read"
        allowed = [offer for offer in offers.values() if writes or offer.operation.right == "read"]
        return types.ListToolsResult(tools=[offer.listed for offer in allowed])

    async def call_tool(request: Request, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if not (offer := offers.get(asked.name)):
                raise ApiError("not_found", f"the tools are {', '.join(offers)}")
            call = Call(backend, replace(caller_of(request), through_model=True), Whose.model_validate({}))
            return await backend.run(offer.operation.lane, offer.answer, call, asked.arguments or {})
        except Exception as error:
            refusal = refusal_for(error)
            text = types.TextContent(type="text", text=f"{refusal.code}: {refusal}")
            return types.CallToolResult(content=[text], is_error=True)

    return Server(
        "bethink",
        version=version("bethink"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
