"""Sits the exam at $STATIOND_MCP_URL."""

import asyncio
import os
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from . import solve


async def main(url: str) -> None:
    async with (
        httpx2.AsyncClient(trust_env=False, timeout=600) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):

        async def tools(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
            result = await client.call_tool(name, arguments)
            if result.structured_content is None:
                raise RuntimeError(f"{name}: {result.content}")
            return dict(result.structured_content)

        await solve(tools)


if __name__ == "__main__":
    asyncio.run(main(os.environ["STATIOND_MCP_URL"]))
