"""The table of commands that people can give a task. Each is a signal of the same name, with one optional JSON object.

The comment verbs and the panel's form are derived from `COMMANDS`.
Parsing is strict, because a misspelt key must never turn into a bare approval.
"""

import re
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import AliasChoices, ConfigDict, Field, PositiveInt, ValidationError

from a2d2.domain.errors import Problem, describe_faults
from a2d2.domain.task.amounts import split_totals
from a2d2.domain.task.budgets import Totals
from a2d2.domain.value import Value

TEXT_LIMIT = 20_000

# Chinese has no space after its punctuation.
FIRST_WORD = re.compile(r"(\S*?)(?:[.,:;!]{0,9}(?=\s|\Z)|[,:\u3002\uff01\uff0c\uff1a\uff1b])\s*(.*)", re.DOTALL)

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=TEXT_LIMIT)]


class Signed(Value):
    """The fields that every command has."""

    model_config = ConfigDict(extra="forbid", strict=True)

    in_comments: ClassVar[bool] = True
    """Whether a comment may give the command, as `/a2d2 NAME TEXT`."""

    id: Name = ""
    """A command whose ID the task has seen is ignored, so a sender may safely send again."""
    by: Name = "the maintainer"
    run: PositiveInt | None = None
    """The run of the issue that the sender saw. None for whichever is going on."""
    review: Name | None = None
    """The ID of the review that the sender saw: empty if there was none, and None for whichever is open."""
    question: Name | None = None
    """The same, for a question."""
    text: Text = ""

    @classmethod
    def from_comment(cls, text: str) -> Self | None:
        """Builds the command from the text after its verb. None if that text does not fit it."""
        return cls(text=text)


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
    aside: bool = False
    """Asks in a side conversation, which decides no review and answers no question."""


class Pause(Signed):
    command: Literal["pause"] = "pause"


class Resume(Signed):
    command: Literal["resume"] = "resume"
    budget_usd: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    budget_calls: PositiveInt | None = None

    @property
    def totals(self) -> Totals:
        return Totals(budget_usd=self.budget_usd, budget_calls=self.budget_calls)

    @classmethod
    def from_comment(cls, text: str) -> Self:
        totals, words = split_totals(text)
        return cls(budget_usd=totals.budget_usd, budget_calls=totals.budget_calls, text=words)


class End(Signed):
    command: Literal["end"] = "end"


class SwitchStage(Signed):
    command: Literal["stage"] = "stage"
    name: Name = Field(validation_alias=AliasChoices("name", "stage"))
    text: Text = Field("", validation_alias=AliasChoices("text", "message"))

    @classmethod
    def from_comment(cls, text: str) -> Self | None:
        name, rest = split_first_word(text)
        return cls(name=name, text=rest) if name else None


class Rotate(Signed):
    command: Literal["rotate"] = "rotate"
    text: Text = Field("", validation_alias=AliasChoices("text", "focus"))
    hold: bool = False
    clear: bool = False
    """The successor gets no handoff."""


class Recover(Signed):
    command: Literal["recover"] = "recover"
    in_comments = False


class Set(Signed):
    command: Literal["set"] = "set"
    in_comments = False
    model: Name | None = None
    effort: Name | None = None
    rotate_tokens: PositiveInt | None = None


DeferredCommand = SwitchStage | Rotate | Recover | Set
"""A command that waits for the current workflow step to end."""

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
        raise Problem(f"{name} is not valid: {describe_faults(error.errors(), 'its argument')}.") from None


def split_first_word(text: str) -> tuple[str, str]:
    """Returns the first word, in lower case and without the punctuation around it, and the rest."""
    found = FIRST_WORD.match(text)
    assert found, "the end of the text ends a word"
    return found[1].strip("`*\"'.,:;!").lower()[:200], found[2]
