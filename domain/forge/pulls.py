"""A pull request, and the one verdict that its checks add up to."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

Verdict = Literal["success", "failure", "pending", "none"]
"""`none` means that no check reported in time. It is not a pass."""

Opinion = Literal["approved", "changes_requested"]


class Draft(Value):
    """What a pull request is opened or updated with."""

    branch: str
    fork: Repository | None = None
    """Where the branch is, if not beside the base."""
    base: str
    title: str
    body: str


class Check(Value):
    """The latest result of one status context or check run."""

    name: str
    result: Literal["success", "failure", "pending"]
    url: str | None = None
    summary: str = ""
    run_id: int | None = None
    """The ID of a check run. A status has none, and no log."""


class Feedback(Value):
    """A submitted review, or one inline comment."""

    id: str
    """Unique across both kinds, such as `review-7` or `inline-9`."""
    author: str
    by_bot: bool = False
    verdict: Opinion | None = None
    body: str
    comment_id: int | None = None
    """What a reply names. Only an inline comment has this, and the next three."""
    path: str | None = None
    line: int | None = None
    hunk: str = ""
    key: str | None = None
    own: bool = False
    """This and the key are as for a `Comment`."""


class Pull(Value):
    number: int
    url: str
    state: Literal["open", "closed", "merged", "not_found"]
    draft: bool = False
    head_sha: str | None = None
    merged_at: datetime | None = None
    checks: Verdict = "pending"
    review: Literal["approved", "changes_requested", "review_required"] | None = None
    mergeable: bool | None = None
    """Only a hint: just after a push, a forge may not know, or be wrong."""

    @property
    def fingerprint(self) -> str:
        """Sums up the state. Of `mergeable` only a conflict counts: a relay never reports it, and polls must agree."""
        return f"{self.state} {self.head_sha} {self.checks} {self.review} {self.mergeable is False}"


def verdict(checks: Iterable[Check]) -> Verdict:
    """The verdict on one commit. With no checks yet it is pending: only a clock can make that `none`."""
    results = {check.result for check in checks}
    if "failure" in results:
        return "failure"
    return "success" if results == {"success"} else "pending"
