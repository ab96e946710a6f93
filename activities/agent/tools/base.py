"""The base classes of tools. A tool's fields are its arguments, and its description is in wording.yaml."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, ClassVar

from pydantic import TypeAdapter, ValidationError

from a2d2.activities.context import ActivityContext
from a2d2.adapters.journal.images import store_image
from a2d2.adapters.journal.transcript import Transcript
from a2d2.adapters.mcp_servers import PREFIX
from a2d2.adapters.sandbox.processes import Process
from a2d2.config.wording import Wording
from a2d2.domain.errors import Problem, describe_faults
from a2d2.domain.task.requests import Request
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Call, ToolSpec
from a2d2.domain.value import Value

MCP_RESULT_CHARACTERS = 30_000


class CallRefused(Exception):
    """The call had no effect. The message tells the model its next move."""


@contextmanager
def refusing() -> Iterator[None]:
    """Turns a `Problem` into a refused call, so that the model sees it and the task does not block."""
    try:
        yield
    except Problem as problem:
        raise CallRefused(str(problem)) from problem


class FoundTools(Value):
    """A result that puts more tools on offer."""

    text: str
    tools: tuple[ToolSpec, ...]


class Tool(Value):
    name: ClassVar[str]


Mark = Callable[[str, Process | None], None]
"""Records that a call is about to have an effect, with a line for people and the process that will have it."""


class WorkTool(Tool):
    """A tool that runs at once, inside the turn."""

    outlasts_attempt: ClassVar[bool] = False
    """Whether `run` goes on when Temporal gives up the attempt. It must then use nothing that closes with the turn."""

    @abstractmethod
    async def run(self, ctx: ActivityContext, mark: Mark) -> str | FoundTools: ...

    def take_notes(self, ctx: ActivityContext) -> list[str]:
        """Returns lines to put before the result. Only an attempt that is about to record the result asks."""
        return []


class McpCall(WorkTool):
    """A call to any tool of an MCP server. The server validates the arguments."""

    tool: str
    arguments: dict[str, Any]

    async def run(self, ctx: ActivityContext, mark: Mark) -> str:
        try:
            server = await ctx.servers.owner_of(self.tool)
        except Problem as problem:
            raise CallRefused(ctx.word("result.server_down", cause=ctx.redact(str(problem)))) from problem
        mark(self.tool, None)
        seconds = ctx.settings.runtime.command_timeout_seconds
        try:
            text, failed = await server.call(self.tool, self.arguments, seconds, partial(store_image, ctx.journal))
        except Problem as problem:
            return ctx.word("result.server_died", cause=ctx.redact(str(problem)))
        text = clip(ctx.redact(text), MCP_RESULT_CHARACTERS) or ctx.word("result.no_output")
        return ctx.word("result.tool_failed", text=text) if failed else text


class ControlTool(Tool):
    """A tool that only makes a request of the workflow. Calling it ends the turn."""

    decisive: ClassVar[bool] = True
    """It says what the task does next, so a reply can make only one such request."""

    @abstractmethod
    def request(self, ctx: ActivityContext, transcript: Transcript, call: Call) -> Request: ...

    def receipt(self, ctx: ActivityContext, request: Request) -> str:
        return ctx.word("result.requested")


@dataclass(frozen=True)
class Toolbox:
    tools: tuple[type[Tool], ...]
    word: Wording

    @cached_property
    def specs(self) -> list[ToolSpec]:
        return [describe(tool, self.word) for tool in self.tools]

    def find(self, call: Call) -> type[Tool] | None:
        return next((tool for tool in self.tools if tool.name == call.name), None)

    def parse(self, call: Call) -> Tool:
        tool, arguments = self.find(call), call.arguments.strip() or "{}"
        if tool is None and not call.name.startswith(PREFIX):
            raise CallRefused(self.word("result.unknown_tool", tool=call.name, tools=names(self.tools)))
        try:
            if tool is None:
                return McpCall(tool=call.name, arguments=TypeAdapter(dict[str, Any]).validate_json(arguments))
            return tool.model_validate_json(arguments)
        except ValidationError as error:
            faults = describe_faults(error.errors(), "arguments")
            raise CallRefused(self.word("result.bad_arguments", faults=faults)) from None


def describe(tool: type[Tool], word: Wording) -> ToolSpec:
    schema = _schema(tool)
    properties = {
        name: {**shape, "description": word(key)} if (key := f"tool.{tool.name}.{name}") in word.templates else shape
        for name, shape in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(name=tool.name, description=word(f"tool.{tool.name}.does"), parameters=parameters)


def names(named: Iterable[Any]) -> str:
    return ", ".join(each.name for each in named)


@cache
def _schema(tool: type[Tool]) -> dict[str, Any]:
    schema = tool.model_json_schema()
    return _compact_schema(schema, schema.get("$defs", {}))


def _compact_schema(shape: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Strips titles, defaults and "or null" from a schema. They cost tokens and tell the model nothing."""
    shape = shape["anyOf"][0] if "anyOf" in shape else shape
    shape = definitions[shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
    lean = {key: value for key, value in shape.items() if key in ("type", "enum", "required")}
    if "items" in shape:
        lean["items"] = _compact_schema(shape["items"], definitions)
    if "properties" in shape:
        lean["properties"] = {name: _compact_schema(each, definitions) for name, each in shape["properties"].items()}
    return lean
