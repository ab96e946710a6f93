"""A pull request, and the one verdict that its checks add up to."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from a2d2.domain.forge.issues import Origin
from a2d2.domain.forge.refs import Repository
from a2d2.domain.value import Value

Verdict = Literal["success", "failure", "pending", "none"]
"""`none` means that no check reported in time. It is not a pass."""

Opinion = Literal["approved", "changes_requested"]

CheckOutcome = Literal["success", "failure", "pending", "inconclusive"]
"""`inconclusive` is cancelled, stale or awaiting approval: it says nothing about the commit."""

TRIGGER = re.compile(r" \((?:push|pull_request|pull_request_target)\)$")


class Draft(Value):
    """What a pull request is opened or updated with."""

    branch: str
    fork: Repository | None = None
    """Where the branch is, if not beside the base."""
    base: str
    """What a new pull request targets. An open one stays where it is."""
    title: str
    body: str
    """The model's account. In an update, an empty title or body leaves the present one."""
    findings: str = ""
    """a2d2's own part of the description, with the line that closes the issue."""
    draft: bool = False
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    """Logins, and teams as `organisation/team`. These three fields count only when the pull request is opened."""
    key: str = ""
    """Unique to the task's run. A pull request that was published with it, and then closed, is not opened anew."""
    replaces: int | None = None
    """The closed pull request that the task knows of, and wants a successor to."""
    updates: int | None = None
    """The pull request that the task knows as open. With it, labels and reviewers are left alone."""


class PullText(Value):
    """A pull request as people now see it. Anyone who may edit it has written this, so it is untrusted."""

    title: str
    body: str
    draft: bool = False


class PullSource(Value):
    """The branch that a pull request offers."""

    branch: str
    fork: Repository | None = None
    """Where the branch is, if not beside the base."""
    takes_edits: bool = False
    """Whether its author lets the base's writers push to the fork's branch."""
    can_push: bool
    """Whether the account has the access for that. A branch's rules may still refuse it."""


class Obstacle(Value):
    """A rule of the repository that would stop a task's result."""

    blocks: Literal["push", "merge"]
    text: str
    """What the rule is, and what to do about it."""


class Check(Value):
    """The latest result of one status context or check run."""

    name: str
    result: CheckOutcome
    url: str | None = None
    summary: str = ""
    run_id: int | None = None
    """The ID of a check run. A status has none, and no log."""

    @property
    def job(self) -> str:
        """The name that it has on any commit. Gitea Actions adds the event that started it."""
        return TRIGGER.sub("", self.name)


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
    associated: bool = False
    """These three are as for a `Comment`."""
    by_review_bot: bool = False
    """Whether `watch.bots` names its author."""
    is_reply: bool = False
    outdated: bool = False
    """Whether the lines that it is on have changed since. Only GitHub tells."""

    def origin(self, pull: int) -> Origin:
        kind, _, id = self.id.partition("-")
        return Origin(kind="inline" if kind == "inline" else "review", id=int(id), pull=pull)


class Pull(Value):
    number: int
    url: str
    state: Literal["open", "closed", "merged", "not_found"]
    draft: bool = False
    base: str = ""
    """The branch that it now targets. Empty if that is not known."""
    head_sha: str | None = None
    merged_at: datetime | None = None
    checks: Verdict = "pending"
    review: Literal["approved", "changes_requested", "review_required"] | None = None
    mergeable: bool | None = None
    """Only a hint: just after a push, a forge may not know, or be wrong."""
    warnings: tuple[str, ...] = ()
    """What publishing could not do as asked. Only `publish_pull` gives any."""

    @property
    def fingerprint(self) -> str:
        """Sums up the state. Of `mergeable` only a conflict counts: a relay never reports it, and polls must agree."""
        return f"{self.state} {self.head_sha} {self.checks} {self.review} {self.mergeable is False} {self.base}"


class MergeQueueState(Value):
    """Where a pull request stands with its base's merge queue."""

    is_queued: bool = False
    rejected: str | None = None
    """The commit that the queue tested before it dropped the pull request, if nothing has been pushed since."""


def verdict(checks: Iterable[Check]) -> Verdict:
    """The verdict on one commit. With no checks yet it is pending: only a clock can make that `none`.

    An inconclusive check keeps it pending too, until somebody runs or approves it.
    """
    results = {check.result for check in checks}
    if "failure" in results:
        return "failure"
    return "success" if results == {"success"} else "pending"


def own_failures(checks: Iterable[Check], on_base: Iterable[Check]) -> list[Check]:
    """The failed checks of a pull request that do not fail on its base too."""
    results = [(check.job, check.result) for check in on_base]
    # Two workflows may share a job's name. If one of them passes on the base, it may be the one that broke.
    broken = {job for job, result in results if result == "failure" and (job, "success") not in results}
    return [check for check in checks if check.result == "failure" and check.job not in broken]
