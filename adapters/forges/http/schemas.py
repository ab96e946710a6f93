"""The parts of GitHub's and Gitea's replies that are read. A field with a default is one that either may omit."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AliasChoices, AliasPath, BeforeValidator, Field

from a2d2.domain.value import Value

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".avif", ".heic")

Text = Annotated[str, BeforeValidator(lambda text: text or "")]


class User(Value):
    id: int
    login: str
    type: str = "User"
    name: Text = Field("", validation_alias=AliasChoices("name", "full_name"))
    email: Text = ""

    @property
    def is_bot(self) -> bool:
        """Gitea has no `type`, but numbers its own accounts, such as that of Actions, below zero."""
        return self.type == "Bot" or self.id < 0


Author = Annotated[User, BeforeValidator(lambda user: user or {"id": 0, "login": "ghost"})]
"""A deleted account is null."""


class Permissions(Value):
    push: bool = False


class Repository(Value):
    id: int
    name: str
    full_name: str
    owner: User
    default_branch: str
    archived: bool = False
    empty: bool = False
    permissions: Permissions = Permissions()


class Pass(Value):
    token: str = Field(repr=False)
    expires_at: datetime
    permissions: dict[str, str] = Field(default={})


class Grant(Value):
    permission: str


class Label(Value):
    id: int = 0
    name: str


class Asset(Value):
    name: str
    uuid: str


class WithAssets(Value):
    body: Text = ""
    assets: list[Asset] | None = None
    """Gitea's attachments. Its page shows them under the text."""

    @property
    def attached(self) -> tuple[str, ...]:
        images = (it for it in self.assets or () if it.name.lower().endswith(IMAGE_SUFFIXES))
        return tuple(f"/attachments/{it.uuid}" for it in images if it.uuid not in self.body)


class Rendered(Value):
    body_html: Text = ""


class Issue(WithAssets):
    id: int
    number: int
    title: str
    user: Author
    state: str
    html_url: str
    updated_at: datetime
    comments: int = 0
    pull_request: object = None
    labels: list[Label] | None = None


class Team(Value):
    slug: str = Field(validation_alias=AliasChoices("slug", "name"))


class Event(Value):
    """An entry in a pull request's history."""

    kind: str = Field("", validation_alias=AliasChoices("event", "type"))
    label: Label | None = None
    reviewer: User | None = Field(None, validation_alias=AliasChoices("requested_reviewer", "assignee"))
    team: Team | None = Field(None, validation_alias=AliasChoices("requested_team", "assignee_team"))


class Dependencies(Value):
    blocked_by: int
    """The number of open issues that block it."""


class Blocker(Value):
    state: str


class Row(Issue):
    created_at: datetime
    assignees: list[User] | None = None
    issue_dependencies_summary: Dependencies | None = None
    draft: bool | None = Field(None, validation_alias=AliasChoices("draft", AliasPath("pull_request", "draft")))


class Written(Value):
    id: int
    user: Author
    body: Text = ""
    author_association: Text = ""

    @property
    def associated(self) -> bool:
        """A CONTRIBUTOR is anyone who has had one commit merged, so it does not count. Gitea has no associations."""
        return self.author_association in ("OWNER", "MEMBER", "COLLABORATOR")


class Comment(Written, WithAssets):
    created_at: datetime


class Inline(Comment, ABC):
    pull_request_review_id: int | None
    path: str
    diff_hunk: Text = ""

    @property
    @abstractmethod
    def file_line(self) -> int | None: ...

    @property
    @abstractmethod
    def thread(self) -> object:
        """What the comments of one thread share."""

    @property
    def outdated(self) -> bool:
        return False


class GitHubInline(Inline):
    in_reply_to_id: int | None = None
    line: int | None = None
    original_line: int | None = None

    @property
    def file_line(self) -> int | None:
        """An outdated comment has only the line that it was written on."""
        return self.line or self.original_line

    @property
    def outdated(self) -> bool:
        return self.line is None and self.original_line is not None

    @property
    def thread(self) -> int:
        """The first comment, which alone can be answered."""
        return self.in_reply_to_id or self.id


class GiteaInline(Inline):
    position: int
    original_position: int
    """In place of `position`, for a line that was removed."""
    resolver: User | None = None

    @property
    def file_line(self) -> int | None:
        return self.position or self.original_position or None

    @property
    def thread(self) -> tuple[str, int, int]:
        return self.path, self.position, self.original_position


class Identified(Value):
    id: int


class Branch(Value):
    ref: str
    sha: str
    repo: Identified | None


class Pull(Value):
    number: int
    html_url: str
    state: Literal["open", "closed"]
    title: str
    body: Text = ""
    draft: bool = False
    mergeable: bool | None = None
    merged_at: datetime | None
    head: Branch
    base: Branch
    labels: list[Label] | None = None
    requested_reviewers: list[User | None] | None = None
    requested_teams: list[Team] | None = Field(
        None, validation_alias=AliasChoices("requested_teams", "requested_reviewers_teams")
    )

    def comes_from(self, source: Repository, branch: str) -> bool:
        """Whether its head is this branch of this repository. Anyone's fork can have a branch of the same name."""
        return (self.head.repo, self.head.ref) == (Identified(id=source.id), branch)


class Commit(Value):
    sha: str = Field(validation_alias=AliasChoices("sha", "id"))


class Tip(Value):
    name: str
    commit: Commit
    protected: bool = False
    user_can_push: bool = True


class Ref(Value):
    object: Commit


class Review(Written):
    state: str
    submitted_at: datetime | None = None
    dismissed: bool = False
    comments_count: int = 0


class Status(Value):
    context: str
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    description: Text = ""
    target_url: Text = ""


class Output(Value):
    title: Text = ""
    summary: Text = ""
    text: Text = ""


class App(Value):
    slug: str = ""


class CheckRun(Value):
    """A check run, or a job of Actions, which has neither output nor suite."""

    id: int
    name: str
    status: str
    conclusion: str | None
    html_url: str | None
    output: Output = Output()
    check_suite: Identified | None = None

    @property
    def suite(self) -> int:
        return self.check_suite.id if self.check_suite else 0


class WorkflowRun(Value):
    id: int
    name: Text = ""
    workflow_id: int
    event: str
    check_suite_id: int = 0
    status: str | None
    conclusion: str | None
    html_url: str

    @property
    def origin(self) -> tuple[int, str]:
        return self.workflow_id, self.event


class Annotation(Value):
    path: str
    start_line: int
    annotation_level: str | None
    message: Text = ""
