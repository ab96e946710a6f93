"""What a person asks for when starting a task, and the facts that are fixed once it starts."""

from datetime import datetime

from a2d2.domain.forge.refs import NOT_FILED, IssueRef, Repository
from a2d2.domain.names import TASK_QUEUE
from a2d2.domain.task.stages import Role
from a2d2.domain.value import Value


class Choices(Value):
    """A person's settings for this task alone. For a field that is None, the settings files apply."""

    model: str | None = None
    effort: str | None = None
    rotate_tokens: int | None = None
    budget_usd: float | None = None
    budget_calls: int | None = None
    role_models: dict[Role, str] = {}
    """These come before `model`."""

    def model_for(self, role: Role) -> str | None:
        return self.role_models.get(role, self.model)


class Parent(Value):
    """The task that opened a subtask. It is in the same repository."""

    number: int
    account: str
    depth: int


class StartRequest(Value):
    """A request to start a task, before a worker has checked that it can run."""

    ref: IssueRef
    path: str
    """The caller's PATH, so that the model finds the tools that its maintainer does."""
    stage: str | None = None
    first_word: str = ""
    """The word after a comment's `start`. It is the stage if the project has one of that name."""
    choices: Choices = Choices()
    again: bool = False
    comment: int | None = None
    """The comment that asked for it."""
    machine: str | None = None
    """The machine that must run the task. None allows any that has room."""
    parent: Parent | None = None
    queue: str | None = None
    """The workflow ID of the queue that it takes its slots from."""

    @property
    def is_dry_run(self) -> bool:
        """Whether the issue is not filed yet. Such a request is only checked, and takes no room on a machine."""
        return self.ref.number == NOT_FILED


class Assignment(Value):
    id: str
    """Names this run of the issue in the journal and on disk."""
    ref: IssueRef
    run: int
    url: str
    branch: str
    fork: Repository | None = None
    """Where the branch is, if the account cannot push to the issue's repository."""
    base: str
    author_name: str
    author_email: str
    path: str
    machine: str
    """The task queue of the machine that has the clone."""
    moves: int = 0
    started_at: datetime
    comment: int | None = None
    parent: Parent | None = None
    queue: str | None = None
    adopted: bool = False
    """Whether `ref` is someone's pull request and `branch` is theirs, so that the task has no issue of its own."""

    @property
    def account(self) -> str:
        """The task whose budget it spends: the one that a person started."""
        return self.parent.account if self.parent else self.id

    @property
    def movable(self) -> bool:
        """Whether its machine is one of several."""
        return self.machine != TASK_QUEUE

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def document_id(self) -> str:
        return document_id(self.ref)

    def conversation_id(self, name: int | str) -> str:
        """Derives a conversation's ID from its number or side conversation, so no retry makes a second successor."""
        return f"conv-{self.id}-{name}"

    def side_workflow_id(self, side: str) -> str:
        return f"aside/{self.ref.repository.key}/{self.ref.number}/{self.id}/{side}"


def document_id(ref: IssueRef) -> str:
    return f"{'local' if ref.repository.kind == 'local' else 'issue'}-{ref.number}"


def branch_name(ref: IssueRef, run: int) -> str:
    """Names the task's branch. The issue's title is left out, because titles are edited."""
    return f"a2d2/issue-{ref.number}" + (f"-{run}" if run > 1 else "")


def conversation_title(issue: int, number: int, name: str, parent: int | None = None) -> str:
    """Builds a conversation's title within 80 bytes. Only the name is cut, and never inside a character."""
    prefix = f"{f'#{parent}/' if parent else ''}#{issue} · Conversation {number} · "
    name = " ".join(name.split())
    room = 80 - len(prefix.encode())
    if len(name.encode()) > room:
        name = name.encode()[: max(room - len("…".encode()), 0)].decode(errors="ignore") + "…"
    return prefix + name
