"""The `Forge` protocol: what a2d2 needs from the host of an issue and its pull request.

Every method may raise `Unavailable` (wait, then call again), `BadCredentials` or another `Problem`. None retries.
"""

import os
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Protocol
from urllib.parse import urlsplit

from pydantic import Field

from a2d2.domain.errors import Problem
from a2d2.domain.forge.issue_history import IssueHistory
from a2d2.domain.forge.issues import Comment, Issue, Origin, Standing
from a2d2.domain.forge.pulls import Check, Draft, Feedback, MergeQueueState, Obstacle, Pull, PullSource, PullText
from a2d2.domain.forge.refs import Repository
from a2d2.domain.forge.sources import Listed
from a2d2.domain.value import Value

Reaction = Literal["+1", "confused"]


class Account(Value):
    """The account that a2d2 acts as. The name and email are fit for a commit."""

    login: str
    name: str
    email: str
    is_app: bool = False


class Facts(Value):
    default_branch: str
    can_push: bool
    empty: bool
    archived: bool
    id: int = 0
    """The forge's own number for the repository, which outlasts a rename."""
    why_no_fork: str | None = None
    """Set if this kind of token cannot work from a fork. It says what to do."""

    def require_workable(self, name: str) -> None:
        if self.archived:
            raise Problem(f"{name} is archived, so it takes no pull request. Unarchive it first.")
        if self.empty:
            raise Problem(f"{name} has no commits, so there is nothing to branch from. Push one first.")
        if self.why_no_fork and not self.can_push:
            raise Problem(self.why_no_fork)


# Keeps the user's .netrc, headers and URL rewrites from a host that a repository names.
ANONYMOUS = {"HOME": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ALLOW_PROTOCOL": "http:https"}


class Remote(Value):
    """Where git fetches and pushes."""

    url: str
    forge_url: str = ""
    """The address that the user gave for the forge. A local checkout has none."""
    authorization: str = Field(default="", repr=False)
    """The header's value. It holds the token, so it is never stored and never crosses Temporal."""
    address: str | None = None
    """For a host other than the forge: the IP address that was checked, and so the one to connect to."""

    @property
    def is_local(self) -> bool:
        return not self.url.startswith(("http://", "https://"))

    @property
    def env(self) -> dict[str, str]:
        """The variables for one git process."""
        if self.is_local:
            return {}
        config = {
            f"http.{self.url}.extraHeader": self.authorization and f"Authorization: {self.authorization}",
            # After a refusal git would try the user's saved login, and erase it when that failed too.
            "credential.helper": "",
            # Git would send the header on to wherever it is redirected.
            f"http.{self.url}.followRedirects": "false",
        }
        if self.address:
            url = urlsplit(self.url)
            port = url.port or (443 if url.scheme == "https" else 80)
            address = f"[{self.address}]" if ":" in self.address else self.address
            config["http.curloptResolve"] = f"{url.hostname}:{port}:{address}"
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GIT_CONFIG_COUNT": str(len(config))}
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env if self.authorization else env | ANONYMOUS


class Changes(Value):
    cursor: str
    numbers: frozenset[int] = frozenset()


class Forge(Protocol):
    """One repository on one forge."""

    async def account(self) -> Account: ...

    async def facts(self) -> Facts: ...

    async def remote(self, fork: Repository | None = None) -> Remote:
        """Returns the git remote of the repository, or of a fork of it."""

    async def fork(self) -> Repository:
        """The account's fork, under whatever name, ready for a push. It is created if there is none."""

    async def tip(self, branch: str) -> str | None:
        """The commit at the tip of a branch, or None if no branch has that name."""

    async def renamed_branch(self, name: str) -> str | None:
        """The present name of a branch that was renamed. None if it was not, or the forge cannot tell."""

    async def obstacles(self, base: str, branch: str, fork: Repository | None, signs: bool) -> list[Obstacle]:
        """The rules that would keep commits from being pushed to `branch` or merged into `base`.

        `signs` is whether they will be signed. A rule that the account cannot read is no obstacle.
        """

    async def issue(self, number: int, *, or_pull: bool = False) -> Issue:
        """Reads an issue. Raises `NotFound` if there is none, and without `or_pull`, `Problem` for a pull request."""

    async def issue_history(self, number: int, key: str = "") -> IssueHistory:
        """The pull requests that offer to close an issue, and its closings. `key` is that of this run's drafts."""

    async def open_issues(self, labels: Sequence[str] = ()) -> list[Listed]:
        """Lists the open issues that have these labels. The list may also hold other issues, and pull requests."""

    async def listed(self, number: int) -> Listed:
        """Rereads one issue's row, with whether it is blocked. Raises `NotFound` if it is gone or has moved."""

    async def is_blocked(self, number: int) -> bool:
        """Whether an open issue blocks it, for a row whose list does not say."""

    async def comments(self, number: int) -> list[Comment]:
        """The whole thread, oldest first."""

    async def image(self, address: str, origin: Origin) -> bytes:
        """Downloads what a text shows as an image. Raises `BadImage` unless the forge itself holds it."""

    async def post(self, number: int, key: str, body: str) -> None:
        """Makes the account's comment with this key say this: one comment, or several if it is long. Safe to repeat.

        A key has at most 200 letters, digits and any of `/-_.`.
        """

    async def open_issue(self, key: str, title: str, body: str) -> int:
        """Opens an issue and returns its number. Safe to repeat with the same key."""

    async def link_sub_issue(self, parent: int, number: int) -> None:
        """Makes an issue a sub-issue of `parent`, if the forge has sub-issues and allows it. Safe to repeat."""

    async def react(self, comment_id: int, reaction: Reaction) -> None:
        """Reacts to a comment of a thread, not an inline one. Safe to repeat, even once the comment is deleted."""

    async def can_write(self, login: str, *, must_know: bool = False) -> bool:
        """Whether the forge confirms write access. To an account that may not ask, it may confirm just the owner.

        With `must_know`, its refusal to say is raised, and not taken for a no.
        """

    async def standing(self, written: Comment | Feedback) -> Standing:
        """What its author is to the repository. There are members only where the forge will not say who may write."""

    async def publish_pull(self, draft: Draft, issue: int) -> Pull:
        """Opens the pull request of a pushed branch, or updates the open one around people's edits. Safe to repeat.

        If people have already merged the branch, or closed this draft's pull request, it returns that one.
        """

    async def pull_text(self, number: int) -> PullText:
        """Reads the present title and description, without a2d2's markers. Raises `NotFound` if it is gone."""

    async def pull_source(self, number: int) -> PullSource | None:
        """Reads which branch an open pull request offers. None if that is in a fork which the account cannot read."""

    async def pull(self, number: int) -> Pull:
        """Reads a pull request; one that is gone is `not_found`. Just after a push, its head may be the old one."""

    async def merge_queue(self, pull: int) -> MergeQueueState: ...

    async def checks(self, sha: str) -> list[Check]:
        """The latest result of each check on a commit."""

    async def log_tail(self, check: Check, limit_characters: int) -> str | None:
        """The end of a failed Actions job's log, else of what the check run reported."""

    async def requested_reviewers(self, pull: int) -> list[str]:
        """The logins of the people whose review is requested, and teams as `organisation/team`. Bots are left out."""

    async def feedback(self, pull: int) -> list[Feedback]:
        """Lists everyone's feedback, oldest first. A dismissed review is left out, but its inline comments are not."""

    async def resolved_feedback(self, pull: int) -> list[str]:
        """The IDs of the inline comments in resolved conversations, and of the reviews that say nothing else."""

    async def reply(self, pull: int, comment_id: int, key: str, body: str) -> None:
        """Answers an inline comment in its thread, once per key. Raises `NotFound` if there is no such comment."""

    async def changes(self, cursor: str | None, since: datetime | None = None) -> Changes:
        """The issues and pull requests that changed since the cursor; without one, a first cursor, at `since` or now.

        A fresh change may be reported more than once. A check's result changes neither, so it is not reported.
        """

    async def aclose(self) -> None: ...
