"""The pull requests that a task follows, and the PR feedback on its own pull request."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from a2d2.domain.forge.pulls import Pull
from a2d2.domain.forge.refs import Repository
from a2d2.domain.text.lazy_text import LazyText, Stored
from a2d2.domain.value import Value


class Watched(Value):
    """The task's own pull request, as last read."""

    pull: Pull
    summary: Stored
    head_since: datetime
    superseded: str | None = None
    """The head before the last push, which a forge may go on reporting for a moment."""
    warnings: tuple[str, ...] = ()
    """What the forge would not do at the last push, such as to add an unknown label."""


class Followed(Value):
    """Another pull request, which the model has asked to follow."""

    repository: Repository
    number: int
    pull: Pull | None = None
    """The pull request as last read; None until it could be read."""

    @property
    def is_open(self) -> bool:
        return self.pull is None or self.pull.state == "open"

    def same(self, other: "Followed") -> bool:
        return (self.repository.key, self.number) == (other.repository.key, other.number)


class PrFeedback(Value):
    id: str
    kind: Literal["ci", "review", "conflict", "merge_queue", "merge_check", "bot", "unfinished"]
    text: LazyText
    due: datetime
    head: str | None = None
    """The commit that it is about, if a later one voids it."""
    by_member: bool = False


class BaseFailures(Value):
    """The failed checks of a commit, all of which fail on the base too."""

    head: str
    checks: str | LazyText


MergeOutcome = Literal["passed", "failed", "fails_on_base", "conflict", "unknown"]


class MergeResult(Value):
    """What the check came to on the merge of the pull request's head with its base."""

    head: str
    base: str
    """Empty if the check could not run, and is to be tried again."""
    outcome: MergeOutcome
    text: LazyText
    failures: tuple[str, ...] = ()
    """Digests of the names of what fails only in the merge. The model has been told of these."""


class MergeCheck(Value):
    """Where the task stands with checking its pull request against a base that moves."""

    base_tip: str
    due: bool = False
    ran_at: datetime | None = None
    result: MergeResult | None = None


class Fix(Value):
    """Where the task stands with fix rounds."""

    pr_feedback: tuple[PrFeedback, ...] = Field(default=(), alias="grievances")
    """The PR feedback that the model has yet to be given."""
    ready: bool = False
    collected_ids: tuple[str, ...] = Field(default=(), alias="heeded")
    rounds: int = 0
    asked: bool = False
    """Whether a person has been asked for a round past the limit."""
    tree: str | None = None
    """While a round is under way, the work tree's fingerprint at its start."""
    for_ci: bool = False
    """Whether the latest round has only failed CI to deal with."""
    for_bots: bool = False
    """Whether it has only review bots' findings."""
    answer: Stored | None = None
    """The model's latest words in the round, until they are posted on the pull request."""
    changed: bool = False
    """Whether the latest round ended with a push of new work."""
