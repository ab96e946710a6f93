"""Serves a2d2's tools over MCP, on loopback, for one run of one agent. Only that agent is given the token."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from acp.schema import HttpHeader, HttpMcpServer
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from a2d2.adapters.acp.content import content_blocks
from a2d2.adapters.acp.events import SERVER_NAME, TaskCall
from a2d2.domain.transcript import ToolSpec


@asynccontextmanager
async def serve_tools(
    tools: Sequence[ToolSpec], emit: Callable[[TaskCall], None], on_listing: Callable[[], None] = lambda: None
) -> AsyncIterator[HttpMcpServer]:
    authorization = f"Bearer {secrets.token_urlsafe()}"
    sessions = StreamableHTTPSessionManager(_mcp_server(tools, emit, on_listing), json_response=True, stateless=True)
    app = _guard(sessions.handle_request, authorization)
    server = _EmbeddedServer(
        uvicorn.Config(app, lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=1)
    )

    async def serve(listener: socket.socket) -> None:
        # In a task of its own, or the library's task group would wrap the caller's errors.
        async with sessions.run():
            await server.serve([listener])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(serve(listener))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        headers = [HttpHeader(name="Authorization", value=authorization)]
        try:
            yield HttpMcpServer(type="http", name=SERVER_NAME, url=url, headers=headers)
        finally:
            server.should_exit = server.force_exit = True
            await serving


def _mcp_server(
    tools: Sequence[ToolSpec], emit: Callable[[TaskCall], None], on_listing: Callable[[], None]
) -> Server[object]:
    listed = [types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters) for tool in tools]

    async def list_tools(*_: object) -> types.ListToolsResult:
        on_listing()
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in (tool.name for tool in tools):
            return types.CallToolResult(content=[types.TextContent(text="There is no such tool.")], is_error=True)
        arguments = json.dumps(params.arguments or {}, ensure_ascii=False)
        call = TaskCall(params.name, arguments, asyncio.get_running_loop().create_future())
        emit(call)
        answer = await asyncio.shield(call.answer)
        content = content_blocks([answer.text, *answer.images])
        return types.CallToolResult.model_validate({"content": content, "isError": answer.refused})

    return Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=call_tool)


def _guard(app: ASGIApp, authorization: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "")
        if not secrets.compare_digest(given.encode(), authorization.encode()):
            await Response(status_code=401)(scope, receive, send)
        elif scope["method"] != "POST":  # we send nothing unasked, so there is no stream to open
            await Response(status_code=405, headers={"Allow": "POST"})(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guarded


class _EmbeddedServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Installs no signal handlers: the worker has its own."""
        yield
