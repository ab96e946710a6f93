"""A task as people and programs see it: the memo, the `status` query and `status --json`."""

from datetime import datetime
from pathlib import PurePath
from typing import Literal, Self

from pydantic import Field

from a2d2.domain.environment.evidence import Evidence
from a2d2.domain.errors import BudgetLimit
from a2d2.domain.failures import Failure
from a2d2.domain.forge.pulls import Verdict
from a2d2.domain.task.acceptance import Block, Criterion, Progress
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.task.children import Subtask
from a2d2.domain.task.followed_pulls import MergeOutcome
from a2d2.domain.task.stages import Role
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State
from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.value import Value


class Spend(Value):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None
    """None until a call has had a price."""
    unreported: int = 0
    """The calls to an external agent that did not report its usage. The totals leave them out."""


class ConversationStatus(Value):
    id: str
    number: int
    title: str
    role: Role
    model: str | None = None
    context_tokens: int = 0
    rotate_tokens: int | None = None


class ReviewStatus(Value):
    id: str
    subject: str
    title: str
    to: str | None
    document: str | None
    """The file under review, which a person may edit."""
    text: Stored | None = None
    """What is under review, where there is no file."""
    acceptance: str = ""
    """The charter and its verdicts, in Markdown. An approval covers the charter too."""
    recipe: str = ""
    """In a task's first review, the recipe of its environment if a model wrote that, in Markdown."""


class MergeCheckStatus(Value):
    """The check on the merge of the pull request with a base that has moved."""

    outcome: MergeOutcome | Literal["running"]
    text: str


class PullStatus(Value):
    number: int
    url: str
    state: str
    checks: Verdict
    review: str | None
    warnings: tuple[str, ...] = ()
    merge_check: MergeCheckStatus | None = None


class RotationStatus(Value):
    step: str
    cause: str
    source: str
    successor: str


class Milestone(Value):
    stage: str
    role: Role
    mark: Literal["passed", "skipped", "current", "ahead"]


class ToolStatus(Value):
    """The tool call under way."""

    name: str
    summary: str
    since: datetime


class RequestStatus(Value):
    """The request to a model that is under way."""

    route: str
    since: datetime


class ReceiptStatus(Value):
    id: str
    command: str
    outcome: Literal["accepted", "done", "refused"]
    note: str
    side: str | None = Field(default=None, alias="aside")
    noteworthy: bool = False


class AcceptanceStatus(Value):
    goal: str | None
    version: int | None
    approved: bool
    criteria: tuple[Criterion, ...]
    status: Progress
    summary: str
    next_step: str
    blockers: tuple[str, ...]
    blocks: tuple[Block, ...]


class SubagentStatus(Value):
    """A subagent that is running."""

    id: str
    conversation: str
    stage: str
    role: Role
    edits: bool


class Status(Value):
    ref: str
    title: str
    workflow_id: str
    state: State
    reason: str | None
    stage: str
    conversation: ConversationStatus
    review: ReviewStatus | None
    question: str | None
    pull_request: PullStatus | None
    spend: Spend = Spend()
    rotation: RotationStatus | None
    pending_events: int
    branch: str
    workspace: str | None
    document: str
    last_error: str | None

    question_id: str | None = None
    budget_stop: BudgetLimit | None = None
    """The limit on spending that has stopped the task. Only a higher limit helps, and then `resume`."""
    evidence: Evidence = Evidence()
    findings: tuple[str, ...] = ()
    """The evidence in words, as the pull request has it."""
    road: tuple[Milestone, ...] = ()
    doing: str | None = None
    """What a running task is busy with, when that is not the model's turn."""
    tool: ToolStatus | None = None
    request: RequestStatus | None = None
    summary: str | None = None
    acceptance: AcceptanceStatus | None = None
    parent: int | None = None
    subtasks: tuple[Subtask, ...] = ()
    subagents: tuple[SubagentStatus, ...] = ()
    network_refusal: str | None = None
    """The hosts that its commands were last refused, and the setting that would allow them."""
    images_left_out: tuple[str, ...] = ()
    """The latest images that did not reach the model, each with the reason."""
    relay_error: str | None = None
    """Why polling has taken over from the relay."""
    reverted_at: datetime | None = None
    """When a2d2 found that this run's merged change had been reverted."""
    reopened_at: datetime | None = None
    """When a2d2 found that the issue had been reopened after this run's merge."""
    assignment: Assignment
    base_commit: str
    kept: str
    receipts: tuple[ReceiptStatus, ...] = ()

    def moved(self, workspaces: PurePath, project: PurePath) -> Self:
        """Returns the status with its paths moved into those folders."""
        places = (self.document, f"{project}/.a2d2/"), (self.workspace, f"{workspaces}/")
        if all(path is None or path.startswith(folder) for path, folder in places):
            return self  # nearly always, and taking a thousand tasks' paths apart is slow
        review, earlier = self.review, PurePath(self.document).parents[2]
        if review and review.document:
            review = review.but(document=str(project / PurePath(review.document).relative_to(earlier)))
        return self.but(
            workspace=self.workspace and str(workspaces.joinpath(*PurePath(self.workspace).parts[-2:])),
            document=str(project / PurePath(self.document).relative_to(earlier)),
            review=review,
        )

    def public(self) -> dict[str, object]:
        """Returns the status as programs get it, without a2d2's internal fields such as the caller's PATH."""
        shown = self.model_dump(mode="json", exclude={"assignment": True, "kept": True, "review": {"text"}})
        return shown | self.assignment.model_dump(mode="json", include={"url", "run", "base", "started_at", "machine"})


class PreflightResult(Value):
    """A worker's answer to a start request: a task that is ready to start, or why there is none."""

    task: Task | None = None
    status: Status | None = None
    warnings: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """The environment variables that hold the credentials it will use."""
    refusal: Failure | None = None
