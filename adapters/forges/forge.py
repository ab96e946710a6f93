"""What the product needs from the place where an issue and its pull request live.

Every method may raise `Unavailable` (wait, then call again), `BadCredentials` or another `Problem`. None retries.
"""

from typing import Protocol

from pydantic import Field

from a2d2.domain.errors import Problem
from a2d2.domain.issues import Comment, Issue
from a2d2.domain.pulls import Check, Draft, Pull
from a2d2.domain.refs import Repository
from a2d2.domain.value import Value


class Account(Value):
    """Whom the product acts as. The name and email are fit for a commit."""

    login: str
    name: str
    email: str


class Facts(Value):
    default_branch: str
    can_push: bool
    empty: bool
    archived: bool
    id: int = 0
    """The forge's own number for the repository, which outlasts a rename."""

    def require_workable(self, name: str) -> None:
        if self.archived:
            raise Problem(f"{name} is archived, so it takes no pull request. Unarchive it first.")
        if self.empty:
            raise Problem(f"{name} has no commits, so there is nothing to branch from. Push one first.")


class Remote(Value):
    """Where git fetches and pushes."""

    url: str
    env: dict[str, str] = Field(default={}, repr=False)
    """For one git process. It holds the token, so it is never stored and never crosses Temporal."""


class Changes(Value):
    cursor: str
    numbers: frozenset[int] = frozenset()


class Forge(Protocol):
    """One repository on one forge."""

    async def account(self) -> Account: ...

    async def facts(self) -> Facts: ...

    async def remote(self, fork: Repository | None = None) -> Remote:
        """The repository's, or that of a fork of it."""

    async def fork(self) -> Repository:
        """The account's fork, under whatever name, ready for a push. It is created if there is none."""

    async def issue(self, number: int) -> Issue:
        """Raises `NotFound` if there is none, and `Problem` if the number is a pull request's."""

    async def comments(self, number: int) -> list[Comment]:
        """The whole thread, oldest first."""

    async def can_write(self, login: str) -> bool:
        """True only if the forge confirms it. To an account that may not ask, it confirms just the owner."""

    async def publish_pull(self, draft: Draft, issue: int) -> Pull:
        """Opens the pull request of a pushed branch, or rewords the one that is open. Safe to repeat."""

    async def pull(self, number: int) -> Pull:
        """One that is gone has the state `not_found`. Just after a push, the head may still be the old one."""

    async def checks(self, sha: str) -> list[Check]:
        """The latest result of each check on a commit."""

    async def changes(self, cursor: str | None) -> Changes:
        """The issues and pull requests that changed since the cursor; without one, only a first cursor.

        A fresh change may be reported more than once. A check's result changes neither, so it is not reported.
        """

    async def aclose(self) -> None: ...
