"""MCP. A tool's user comes from the configuration or the key, and the model always acts as that end user."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import TypeAdapter, ValidationError

from bethink.errors import InputError, describe
from bethink.records.names import checked_namespace, within
from bethink.serve.auth import NAMESPACE_HEADER, Caller
from bethink.serve.backend import Backend
from bethink.serve.errors import ApiError, api_error_for
from bethink.serve.mcp_tools import INSTRUCTIONS, KNOWLEDGE_HINT, NAMESPACE_HINT
from bethink.serve.operation import Call, Operation, Tool
from bethink.serve.operations import OPERATIONS
from bethink.serve.schemas import Whose

Request = ServerRequestContext[Any, Any]


class _OfferedTool:
    """An operation as an MCP tool."""

    def __init__(self, operation: Operation, tool: Tool) -> None:
        self.operation, self._tool = operation, tool
        self._adapter: TypeAdapter[Any] = TypeAdapter(operation.response)
        rest_schema = operation.request.model_json_schema()
        hints = {"namespace": NAMESPACE_HINT, **tool.hints}
        self._fields = (*tool.fields, "namespace")
        properties = {name: _without_unions(rest_schema["properties"][name]) for name in self._fields}
        for name, hint in hints.items():
            properties[name]["description"] = hint
        schema = {
            "type": "object",
            "properties": properties,
            "required": [*rest_schema.get("required", ()), *tool.required],
            "additionalProperties": False,
        }
        annotations = types.ToolAnnotations(
            read_only_hint=operation.right == "read", destructive_hint=operation.erases, open_world_hint=False
        )
        self.definition = types.Tool(
            name=operation.name,
            title=operation.summary,
            description=tool.description,
            input_schema=schema,
            annotations=annotations,
        )

    def definition_for(self, bases: Sequence[str]) -> types.Tool:
        """Return the definition for a caller who reads some knowledge bases. A model must know that they are there."""
        if not (bases and self.operation.reads_knowledge):
            return self.definition
        description = self._tool.description + KNOWLEDGE_HINT.format(", ".join(bases))
        return self.definition.model_copy(update={"description": description})

    def answer(self, call: Call, given: dict[str, Any]) -> types.CallToolResult:
        """Check a model's arguments, perform the operation, and return its result."""
        unknown = given.keys() - set(self._fields)
        if unknown:
            raise InputError(f"there is no argument {min(unknown)!r:.40}; they are {', '.join(self._fields)}")
        try:
            # Models send null for an argument that they mean to leave out.
            present = {name: value for name, value in given.items() if value is not None}
            arguments: Any = self.operation.request.model_validate(present)
        except ValidationError as error:
            raise InputError(describe(error.errors())) from None
        narrowed = arguments
        if "budget" in self._fields:
            narrowed = arguments.model_copy(update={"budget": int(arguments.budget * self._tool.budget_share)})
        result = self.operation.perform(_in_namespace(call, arguments.namespace), narrowed)
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=self._tool.render(result, arguments))]
        # Some clients show the data in place of the text, and some both. A read's is many times the text's size.
        if self.operation.right == "read":
            return types.CallToolResult(content=content)
        return types.CallToolResult(content=content, structured_content=self._adapter.dump_python(result, mode="json"))


def _in_namespace(call: Call, named: str | None) -> Call:
    """Return a call in the namespace that a model names. That lies within any that the configuration gives."""
    if not named or not named.strip("/"):
        return call
    path, root = checked_namespace(named), (call.caller.namespace(None) or "").strip("/")
    path = path if within(path, root) else f"{root}/{path}"
    headers = {**call.caller.headers, NAMESPACE_HEADER.lower(): quote(path)}
    return replace(call, caller=replace(call.caller, headers=headers))


def _without_unions(field: dict[str, Any]) -> dict[str, Any]:
    """Return a field's schema with one type: a list, or else a string. Some models' APIs take no union."""
    choices = field.get("anyOf", [{}])
    by_type = {choice.get("type"): choice for choice in choices}
    merged = (by_type.get("array") or by_type.get("string") or choices[0]) | field
    dropped = ("anyOf", "title", "examples")
    return {key: value for key, value in merged.items() if key not in dropped and value is not None}


def mcp_server(backend: Backend, caller_of: Callable[[Request], Caller]) -> Server[Any]:
    """Return an MCP server with the operations that have a tool. `caller_of` says who sent a request."""
    offers = {operation.name: _OfferedTool(operation, operation.tool) for operation in OPERATIONS if operation.tool}

    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        caller = caller_of(request)
        allowed = [offer for offer in offers.values() if caller.right != "read" or offer.operation.right == "read"]
        return types.ListToolsResult(tools=[offer.definition_for(caller.bases(None)) for offer in allowed])

    async def call_tool(request: Request, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            offer = offers.get(asked.name)
            if not offer:
                raise ApiError("not_found", f"the tools are {', '.join(offers)}")
            call = Call(backend, replace(caller_of(request), through_model=True), Whose())
            return await backend.run(offer.operation.lane, offer.answer, call, asked.arguments or {})
        except Exception as error:
            failure = api_error_for(error)
            text = types.TextContent(type="text", text=f"{failure.code}: {failure}")
            return types.CallToolResult(content=[text], is_error=True)

    return Server(
        "bethink",
        version=version("bethink"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
