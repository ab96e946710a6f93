"""The user's MCP servers, on stdio. Each starts when it is first needed, and runs until the turn ends."""

import asyncio
import os
import re
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from a2d2.adapters.images import BadImage
from a2d2.config.secrets import Secrets
from a2d2.config.settings import McpServer
from a2d2.domain.errors import Problem
from a2d2.domain.images import MAX_PER_TEXT
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import ToolSpec

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, ContentBlock, Tool

PREFIX = "mcp__"
NAME_LIMIT = 64
DESCRIPTION_LIMIT = 2000
START_SECONDS = 60
LAST_OUTPUT_BYTES = 4000
UNACCEPTED_AT_TOP = ("anyOf", "oneOf", "allOf", "not", "enum", "$schema")
"""Providers refuse a whole request for one such schema. The server still checks the arguments."""

StoreImage = Callable[[bytes, str], str]
"""Stores an image under a name, and returns its tag."""


class Servers:
    def __init__(self, settings: Mapping[str, McpServer], secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets
        self._running: dict[str, Server] = {}

    async def open(self, name: str) -> "Server":
        if name not in self._running or self._running[name].stopped:
            try:
                await asyncio.to_thread(import_module, "mcp")  # it takes long enough to hold up heartbeats
            except ImportError:
                raise Problem(f"The MCP server `{name}` needs the `agents` extra. Install a2d2[agents].") from None
            self._running[name] = Server(name, self._settings[name].command, self._environment(name))
        await self._running[name].started()
        return self._running[name]

    async def owner_of(self, tool: str) -> "Server":
        name = tool.removeprefix(PREFIX).partition("__")[0]
        if name not in self._settings:
            raise Problem(f"There is no tool {tool}: no MCP server `{name}` is in the user's `mcp_servers`.")
        server = await self.open(name)
        if tool not in server.tools:
            raise Problem(f"There is no tool {tool}. Find those of the MCP server `{name}` with dev_tool_search.")
        return server

    async def aclose(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._running.values()))

    def _environment(self, name: str) -> dict[str, str]:
        values = {variable: self._secrets.get(variable) or "" for variable in self._settings[name].env}
        if missing := ", ".join(variable for variable, value in values.items() if not value):
            raise Problem(f"The MCP server `{name}` needs {missing}. Put that in {self._secrets.home.secrets_file}.")
        return values


class Server:
    """One MCP server. Its connection has its own asyncio task: an error in the SDK's task group cancels that task."""

    def __init__(self, name: str, command: tuple[str, ...], environment: dict[str, str]) -> None:
        self.name = name
        self.tools: dict[str, Tool] = {}
        """By the name that the model is offered."""
        self._errors = TemporaryFile("w+")  # noqa: SIM115 (closed by `stop`)
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(command, environment))

    @property
    def stopped(self) -> bool:
        return self._errors.closed

    @property
    def specs(self) -> list[ToolSpec]:
        return [_spec(name, tool) for name, tool in self.tools.items()]

    async def started(self) -> None:
        async with self._failing("did not start", START_SECONDS):
            either: list[asyncio.Future[Any]] = [self._client, self._holder]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if self._holder.done():
                self._holder.result()

    async def call(
        self, tool: str, arguments: dict[str, Any], timeout_seconds: float, store_image: StoreImage
    ) -> tuple[str, bool]:
        """Calls a tool. Returns its output, and whether it failed."""
        from mcp import ConnectionClosedError, MCPError

        async with self._failing("failed during the call", timeout_seconds):
            try:
                result = await self._client.result().call_tool(self.tools[tool].name, arguments)
            except ConnectionClosedError:
                raise
            except MCPError as error:  # it has answered, so it may as well keep its state
                return str(error), True
        return await asyncio.to_thread(_text, result, store_image), bool(result.is_error)

    async def stop(self) -> None:
        self._holder.cancel()
        await asyncio.gather(self._holder, return_exceptions=True)
        self._errors.close()

    async def _hold(self, command: tuple[str, ...], environment: dict[str, str]) -> None:
        from mcp import Client, StdioServerParameters, stdio_client

        # Never in the clone: launchers such as npx would run the model's files, outside the sandbox.
        launch = StdioServerParameters(command=command[0], args=list(command[1:]), env=environment, cwd=Path.home())
        async with Client(stdio_client(launch, errlog=self._errors)) as client:
            pages = [await client.list_tools()]
            while cursor := pages[-1].next_cursor:
                pages.append(await client.list_tools(cursor=cursor))
            self.tools = {offered_name(self.name, tool.name): tool for page in pages for tool in page.tools}
            self._client.set_result(client)
            await asyncio.Future()

    @asynccontextmanager
    async def _failing(self, how: str, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except Exception as error:  # another party's program, which may fail in any way
            cause = f"no answer in {seconds:g} s" if isinstance(error, TimeoutError) else _cause(error)
            output = self._last_output()
            await self.stop()
            said = f" Its last output:\n{output}" if output else ""
            raise Problem(f"The MCP server `{self.name}` {how}: {cause}.{said}") from error

    def _last_output(self) -> str:
        file = self._errors.fileno()
        start = max(os.fstat(file).st_size - LAST_OUTPUT_BYTES, 0)
        lines = os.pread(file, LAST_OUTPUT_BYTES, start).decode(errors="replace").splitlines()
        return "\n".join(lines[1:] if start else lines).strip()  # half a line could hold half a key


def offered_name(server: str, tool: str) -> str:
    """The tool's name in a form that every provider accepts. A digest keeps altered names distinct."""
    name = f"{PREFIX}{server}__{tool}"
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if plain == name and len(name) <= NAME_LIMIT:
        return name
    return f"{plain[: NAME_LIMIT - 7]}_{sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def _spec(name: str, tool: "Tool") -> ToolSpec:
    schema = {key: value for key, value in tool.input_schema.items() if key not in UNACCEPTED_AT_TOP}
    description = clip((tool.description or tool.name).strip(), DESCRIPTION_LIMIT)
    return ToolSpec(name=name, description=description, parameters={"properties": {}, **schema, "type": "object"})


def _text(result: "CallToolResult", store_image: StoreImage) -> str:
    if not result.content and result.structured_content is not None:
        return result.model_dump_json(include={"structured_content"})
    images = [block for block in result.content if block.type == "image"]
    tags = {id(block): _tag(block.data, store_image) for block in images[:MAX_PER_TEXT]}
    return "\n".join(tags.get(id(block)) or _shown(block) for block in result.content)


def _tag(encoded: str, store_image: StoreImage) -> str:
    try:
        return store_image(b64decode(encoded), "")
    except ValueError:
        return "[The image cannot be shown: it is not in base64.]"
    except BadImage as fault:
        return f"[The image cannot be shown: {fault}.]"


def _shown(block: "ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource":
        return getattr(block.resource, "text", f"[{block.resource.uri} is not text.]")
    return f"[{block.uri}]" if block.type == "resource_link" else f"[The {block.type} cannot be shown.]"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
