"""What the model's control tools ask of the workflow.

A question, a report or a dispatch takes effect as its turn ends. The others are pending actions, which queue up;
each names the step that it has reached, so that it goes on from there after any interruption.
"""

from typing import Annotated, Literal

from pydantic import Field

from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.forge.refs import Repository
from a2d2.domain.task.children import SideConversation
from a2d2.domain.task.stages import Stage
from a2d2.domain.text.lazy_text import LazyText, Stored
from a2d2.domain.value import Value

RuntimeAction = Literal["continue", "wait-human", "wait-event", "rotate", "pause", "end"]


class Question(Value):
    kind: Literal["question"] = "question"
    text: str


class RuntimeReport(Value):
    kind: Literal["report"] = "report"
    action: RuntimeAction
    note: str = ""


class Switch(Value):
    kind: Literal["switch"] = "switch"
    step: Literal["propose", "accept", "leave"] = "propose"
    stage: Stage
    full: bool
    """Whether a fresh conversation takes over."""
    text: Stored | None = None
    """What a review shows: the handoff of a full switch, or the model's last message."""
    draft: str | None = None
    """The file that holds that text for a person to edit."""
    by: str | None = None
    """The person who asked for the switch, if the model did not ask."""
    message: str = ""
    approval: str | None = None
    """The ID of the command that approved it."""


class Withdrawal(Value):
    """Takes a refused draft out of the project folder, and gives the model any edits made to it."""

    kind: Literal["withdrawal"] = "withdrawal"
    draft: str
    text: Stored


class Concerns(Value):
    """What a commit holds that should not go out unasked: a large file, very many files or a credential."""

    ids: tuple[str, ...]
    text: Stored


class Delivery(Value):
    kind: Literal["delivery"] = "delivery"
    step: Literal["keep", "sync", "check", "set-up", "review", "push"] = "keep"
    title: str
    body: Stored
    pull: int | None = None
    """The open pull request that it is meant for. If that merges first, the delivery is dropped."""
    answer: str = ""
    """In a fix round, what the model says to its points."""
    check: str | None = None
    """The commands that ran on the kept commit."""
    check_failed: LazyText | None = None
    """What the pull request says if they failed as they do on the base."""
    ci_changes: Stored | None = None
    """CI runs with the repository's secrets as soon as it is pushed, so a person must see these first."""
    concerns: Concerns | None = None
    """Those that the model has heard of and delivered anyway, until a person approves them."""
    evidence: Evidence | None = None


class NetworkCommand(Value):
    kind: Literal["network"] = "network"
    step: Literal["propose", "run"] = "propose"
    command: str
    text: Stored
    """What the review shows."""


class Installation(Value):
    """Installs the manifests that an adopted pull request changes. A fix round asks for it, not the model."""

    kind: Literal["installation"] = "installation"
    approved: bool = False


class WatchRequest(Value):
    kind: Literal["watch"] = "watch"
    repository: Repository
    number: int


class ReviewReply(Value):
    kind: Literal["review-reply"] = "review-reply"
    comment: int
    text: Stored


class Dispatch(Value):
    kind: Literal["dispatch"] = "dispatch"
    side: SideConversation = Field(alias="aside")


class SubtaskRequest(Value):
    kind: Literal["subtask"] = "subtask"
    issue: int | None
    title: str
    body: Stored


class Completion(Value):
    kind: Literal["completion"] = "completion"
    summary: Stored


_Asked = Switch | Delivery | NetworkCommand | WatchRequest | ReviewReply | SubtaskRequest | Completion

PendingAction = Annotated[_Asked | Withdrawal | Installation, Field(discriminator="kind")]
Request = Annotated[_Asked | Question | RuntimeReport | Dispatch, Field(discriminator="kind")]
