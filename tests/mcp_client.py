"""The real MCP client, over Streamable HTTP."""

import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def over_http(server, key, work, mode="auto", **headers):
    async def session():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}", **headers}) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
        ):
            return await work(client)

    return asyncio.run(session())
