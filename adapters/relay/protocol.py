"""The messages between a relay and its clients. Other programs use them too, so changes may only add to them."""

from datetime import datetime
from typing import Annotated, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from a2d2.domain.forge.pulls import Pull, Verdict
from a2d2.domain.value import Value

T = TypeVar("T")

TICKETS_PATH = "/v1/tickets"
PING, PONG = "ping", "pong"
TICKET_EXPIRED = 4001
"""The close code that asks for a new ticket at once."""
NOT_INSTALLED = "not_installed"

Checks = Literal["success", "failure", "error", "pending", "expected"]
VERDICTS: dict[Checks | None, Verdict] = {"success": "success", "failure": "failure", "error": "failure"}
Number = Annotated[int, Field(gt=0, lt=2**31)]


class Message(Value):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class TicketRequest(Message):
    repo: str


class Ticket(Message):
    stream_url: str


class Refusal(Message):
    message: str = ""
    install_url: str | None = Field(default=None, exclude_if=lambda url: url is None)


class PullState(Message):
    number: Number
    state: Literal["open", "closed", "merged", "not_found"]
    draft: bool
    head_sha: str | None
    merged_at: datetime | None
    checks: Checks | None
    review: Literal["approved", "changes_requested", "review_required"] | None
    base: str = Field(default="", exclude_if=lambda base: not base)
    """Not every relay sends this."""

    @classmethod
    def of(cls, pull: Pull) -> Self:
        unchecked = pull.checks == "none" or pull.state == "not_found"
        return cls.model_validate(pull.model_dump() | {"checks": None if unchecked else pull.checks})

    @property
    def fingerprint(self) -> str:
        """The same fingerprint as a read from the forge would give."""
        fields = self.model_dump(by_alias=False) | {"url": "", "checks": VERDICTS.get(self.checks, "pending")}
        return Pull.model_validate(fields).fingerprint


class Interest(Message):
    type: Literal["watch", "unwatch"]
    prs: tuple[Number, ...]


class Repo(Message):
    id: int
    full_name: str


class Hello(Message):
    type: Literal["hello"] = "hello"
    repo: Repo


class Snapshot(Message):
    type: Literal["snapshot"] = "snapshot"
    prs: tuple[PullState, ...]


class Change(Message):
    type: Literal["pr"] = "pr"
    pr: PullState


class Activity(Message):
    """Something was said or done on an issue or pull request. Not every relay sends this."""

    type: Literal["activity"] = "activity"
    number: Number


class Error(Refusal):
    type: Literal["error"] = "error"
    code: str


Frame = Hello | Snapshot | Change | Activity | Error
FRAME: TypeAdapter[Frame] = TypeAdapter(Annotated[Frame, Field(discriminator="type")])
INTEREST = TypeAdapter(Interest)


def decode(text: str | bytes, shape: TypeAdapter[T]) -> T | None:
    """Parses a message, or returns None: both ends ignore what they do not understand."""
    try:
        return shape.validate_json(text)
    except ValidationError:
        return None
