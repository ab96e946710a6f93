"""What people can tell a task. Each command is a signal of the same name, with one optional JSON object.

Parsing is strict, because a misspelt key must never turn into a bare approval.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from pydantic import AliasChoices, ConfigDict, Field, PositiveInt, ValidationError

from a2d2.domain.errors import Problem
from a2d2.domain.value import Value

TEXT_LIMIT = 20_000

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=TEXT_LIMIT)]


class Signed(Value):
    model_config = ConfigDict(extra="forbid", strict=True)

    id: Name = ""
    """A command whose ID the task has seen is ignored, so a sender may safely send again."""
    by: Name = "the maintainer"
    review: Name | None = None
    """The one that its sender had before them: empty if there was none, and None for whichever is open."""
    text: Text = ""


class Approve(Signed):
    command: Literal["approve"] = "approve"


class Reject(Signed):
    command: Literal["reject"] = "reject"
    text: Text = Field("", validation_alias=AliasChoices("text", "feedback"))


class Dismiss(Signed):
    command: Literal["dismiss"] = "dismiss"


class Say(Signed):
    command: Literal["say"] = "say"
    conversation: PositiveInt | None = None


class Pause(Signed):
    command: Literal["pause"] = "pause"


class Resume(Signed):
    command: Literal["resume"] = "resume"
    budget_usd: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    budget_calls: PositiveInt | None = None


class End(Signed):
    command: Literal["end"] = "end"


class SwitchStage(Signed):
    command: Literal["stage"] = "stage"
    name: Name = Field(validation_alias=AliasChoices("name", "stage"))
    text: Text = Field("", validation_alias=AliasChoices("text", "message"))


class Rotate(Signed):
    command: Literal["rotate"] = "rotate"
    text: Text = Field("", validation_alias=AliasChoices("text", "focus"))
    hold: bool = False
    clear: bool = False
    """The successor gets no handoff."""


class Recover(Signed):
    command: Literal["recover"] = "recover"


class Set(Signed):
    command: Literal["set"] = "set"
    model: Name | None = None
    effort: Name | None = None
    rotate_tokens: PositiveInt | None = None


DeferredCommand = SwitchStage | Rotate | Recover | Set
"""A command that is carried out between steps, rather than at once."""

Command = Approve | Reject | Dismiss | Say | Pause | Resume | End | DeferredCommand

COMMANDS: dict[str, type[Command]] = {kind.model_fields["command"].default: kind for kind in get_args(Command)}


def parse_command(name: str, arguments: Sequence[bytes]) -> Command:
    """The command that a signal stands for, from its name and its arguments' JSON."""
    if name not in COMMANDS:
        raise Problem(f"There is no command {name!r}. The commands are {', '.join(COMMANDS)}.")
    if len(arguments) > 1:
        raise Problem(f"{name} takes one JSON object, not {len(arguments)} arguments.")
    given = arguments[0].strip() if arguments else b""
    try:
        return COMMANDS[name].model_validate_json(b"{}" if given in (b"", b"null") else given)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'its argument'}: {fault['msg']}" for fault in error.errors())
        raise Problem(f"{name} is not valid: {'; '.join(faults)}.") from None
