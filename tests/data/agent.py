"""Plays an agent's session through the official MCP SDK, which holds each result to its tool's schema."""

import asyncio
import os
import sys
from typing import Any
from urllib.request import ProxyHandler, build_opener

from mcp import Client, StdioServerParameters
from mcp.types import Implementation

port, mode = sys.argv[1:]


def served(name: str) -> str:
    return build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{name}").read().decode()


async def main() -> None:
    server = StdioServerParameters(command="git", args=["env", "mcp"], env=dict(os.environ))
    async with Client(server, mode=mode, client_info=Implementation(name="sdk", version="1")) as client:
        unused = {tool.name for tool in (await client.list_tools()).tools}

        async def call(tool: str, **arguments: Any) -> Any:
            result = await client.call_tool(tool, arguments)
            assert not result.is_error and "plum" not in str(result), result
            unused.discard(tool)
            return result.structured_content

        [web] = (await call("environment_inspect", filter="GREETING"))["services"]
        assert web["variables"][0]["value"] == served("GREETING") == "hello"
        kept = await call("snapshot", operation="create", name="before")
        changed = await call(
            "environment_modify", service="web", changes={"GREETING": "hi"}, restart_service=True, correlation_id="trial"
        )
        [restart] = changed["restarts"]
        assert restart["pid_old"] == web["pid"] != restart["pid_new"] and served("GREETING") == "hi"
        await call("service_restart", service="web")
        await call("snapshot", operation="restore", snapshot_id=kept["id"])
        assert served("GREETING") == "hello"
        [entry] = (await call("environment_audit", correlation_id="trial"))["entries"]
        assert entry["author"] == "mcp:sdk" and entry["changes"][0]["current"] == "hi"

        content = (await call("config_read", file=".env"))["content"]
        await call("config_write", file=".env", content=content.replace("hello", "welcome"))
        assert (served("GREETING"), served("TOKEN")) == ("welcome", "plum-tree-1")
        await call("env_undo")
        await call("env_set", name="A", value="1")
        await call("env_get", name="TOKEN")
        await call("env_request", name="STRIPE_KEY", reason="For payments")
        await call("snapshot", operation="list")
        await call("hub_env_sync", to="feature")
        for tool in ["env_list", "env_blame", "env_export", "env_check", "env_scan", "service_logs", "hub_env_diff"]:
            await call(tool)
        assert not unused, unused


asyncio.run(main())
