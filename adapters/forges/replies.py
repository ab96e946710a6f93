"""The parts of GitHub's and Gitea's replies that are read. A field with a default is one that either may omit."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field

from a2d2.domain.value import Value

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


class Grant(Value):
    permission: str


class Issue(Value):
    number: int
    title: str
    body: Text = ""
    user: Author
    state: str
    html_url: str
    updated_at: datetime
    pull_request: object = None


class Comment(Value):
    id: int
    user: Author
    body: Text = ""
    created_at: datetime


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
    draft: bool = False
    merged_at: datetime | None
    head: Branch

    def comes_from(self, source: Repository, branch: str) -> bool:
        """Anyone can open a pull request from a fork's branch of the same name."""
        return (self.head.repo, self.head.ref) == (Identified(id=source.id), branch)


class Commit(Value):
    sha: str = Field(validation_alias=AliasChoices("sha", "id"))


class Tip(Value):
    commit: Commit


class Ref(Value):
    object: Commit


class Review(Value):
    user: Author
    state: str
    dismissed: bool = False


class Status(Value):
    context: str
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    description: Text = ""
    target_url: Text = ""


class Output(Value):
    title: Text = ""


class CheckRun(Value):
    id: int
    name: str
    status: str
    conclusion: str | None
    html_url: str | None
    output: Output
