"""What a tool is. Its class holds its arguments, and the wording holds its description."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from pydantic import ValidationError

from a2d2.activities.desk import Desk
from a2d2.adapters.journal.transcript import Transcript
from a2d2.adapters.shell.processes import Process
from a2d2.config.wording import Wording
from a2d2.domain.requests import Request
from a2d2.domain.transcript import Call, ToolSpec
from a2d2.domain.value import Value


class Refused(Exception):
    """The call had no effect. The message tells the model its next move."""


class Tool(Value):
    name: ClassVar[str]


Mark = Callable[[str, Process | None], None]
"""Records that a call is about to have an effect, with a line for people and the process that will have it."""


class WorkTool(Tool):
    """Acts at once, inside the turn."""

    @abstractmethod
    async def run(self, desk: Desk, mark: Mark) -> str: ...


class ControlTool(Tool):
    """Only makes a request of the workflow, which ends the turn."""

    decisive: ClassVar[bool] = True
    """It says what the task does next, so a reply can make only one such request."""

    @abstractmethod
    def request(self, desk: Desk, transcript: Transcript, call: Call) -> Request: ...

    def receipt(self, desk: Desk, request: Request) -> str:
        return desk.word("result.requested")


@dataclass(frozen=True)
class Toolbox:
    tools: tuple[type[Tool], ...]
    word: Wording

    @property
    def specs(self) -> list[ToolSpec]:
        return [self._describe(tool) for tool in self.tools]

    def find(self, call: Call) -> type[Tool] | None:
        return next((tool for tool in self.tools if tool.name == call.name), None)

    def parse(self, call: Call) -> Tool:
        if (tool := self.find(call)) is None:
            raise Refused(self.word("result.unknown_tool", tool=call.name, tools=names(self.tools)))
        try:
            return tool.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors())
            raise Refused(self.word("result.bad_arguments", faults="; ".join(faults))) from None

    def _describe(self, tool: type[Tool]) -> ToolSpec:
        schema = _schema(tool)
        properties = {
            name: {**shape, "description": self.word(key)}
            if (key := f"tool.{tool.name}.{name}") in self.word.templates
            else shape
            for name, shape in schema["properties"].items()
        }
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return ToolSpec(name=tool.name, description=self.word(f"tool.{tool.name}.does"), parameters=parameters)


def names(named: Iterable[Any]) -> str:
    return ", ".join(each.name for each in named)


@cache
def _schema(tool: type[Tool]) -> dict[str, Any]:
    schema = tool.model_json_schema()
    return _lean(schema, schema.get("$defs", {}))


def _lean(shape: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Titles, defaults and "or null" cost tokens in every request and tell the model nothing."""
    shape = shape["anyOf"][0] if "anyOf" in shape else shape
    shape = definitions[shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
    lean = {key: value for key, value in shape.items() if key in ("type", "enum", "required")}
    if "items" in shape:
        lean["items"] = _lean(shape["items"], definitions)
    if "properties" in shape:
        lean["properties"] = {name: _lean(each, definitions) for name, each in shape["properties"].items()}
    return lean
