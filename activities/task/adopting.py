"""The part of a preflight that adopts a pull request: whether a2d2 may push to it, and what its first round holds."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from a2d2.activities.agent.tools.control import LAST_BODY, LAST_TITLE
from a2d2.activities.context import ActivityContext, RepositoryContext
from a2d2.activities.forge.branches import require_trusted_base
from a2d2.activities.forge.ci_failures import find_ci_failures
from a2d2.activities.forge.lessons import note_writers_reviews
from a2d2.activities.forge.pr_feedback import find_bot_findings, find_pr_feedback, new_reviews
from a2d2.activities.forge.thread import addressing_in
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.git.branch_point import branch_point
from a2d2.adapters.git.whole import fetch_branch, fetch_whole
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.comment_commands import command_line
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.pulls import Pull, PullSource
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.followed_pulls import Watched
from a2d2.domain.task.rules import adoption
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Task


class Adoptable(NamedTuple):
    pull: Pull
    source: PullSource
    head: str
    base_commit: str


async def find_adoptable(ctx: RepositoryContext, forge: Forge, ref: IssueRef, main_branches: set[str]) -> Adoptable:
    """Fetches the pull request's branch and its base. Raises if a2d2 may not push to it."""
    pull = await forge.pull(ref.number)
    if pull.state == "merged":
        raise Problem(f"{ref} is merged, so there is nothing to adopt. For more work, open an issue and start that.")
    if pull.state != "open":
        raise Problem(f"{ref} is closed. Reopen it, and start again: {pull.url}")
    if (source := await forge.pull_source(ref.number)) is None:
        raise _no_branch(ref)
    _require_suitable_branch(ref, source, main_branches)
    _require_no_other_task(ctx, ref, source)
    await require_trusted_base(ctx, forge, ref, pull.base)
    remote, own_remote = await forge.remote(), await forge.remote(source.fork)
    if not source.can_push:
        raise await _may_not_push(forge, ref, source)
    head, base_tip = await fetch_branch(ctx.bare, own_remote, source.branch), await ctx.bare.fetch(remote, pull.base)
    if head is None or base_tip is None:
        raise _no_branch(ref)
    if source.fork and not await ctx.bare.takes_pushes(own_remote, head, source.branch):
        raise Problem(
            f"{source.fork}, which has the branch of {ref}, refuses pushes with this token. A GitHub App or a "
            "fine-grained token may not reach other people's forks. Use a classic token, or run `gh auth login`."
        )
    if (base_commit := await branch_point(ctx.bare, head, base_tip)) is None:
        raise Problem(f"{ref} shares no history with {pull.base}. Rebase it, and start again.")
    await fetch_whole(ctx.bare, remote, base_tip, earlier=base_commit)
    return Adoptable(pull.but(head_sha=head), source, head, base_commit)


def _no_branch(ref: IssueRef) -> Problem:
    return Problem(f"{ref} has no branch that a2d2 can reach: it or its fork is deleted or private. Restore it first.")


def _require_suitable_branch(ref: IssueRef, source: PullSource, main_branches: set[str]) -> None:
    # Its author chose the name, which is shown unmarked to the model, in comments and in the terminal.
    if not source.branch.isprintable() or set(source.branch) & set("<>`"):
        raise Problem(f"The branch of {ref} has <, >, ` or an invisible character in its name. Rename it first.")
    if source.fork is None and source.branch in main_branches:
        raise Problem(
            f"{ref} comes from {source.branch}, and a2d2 changes that branch only through a pull request. "
            "Open an issue for what needs fixing, and start that."
        )


def _require_no_other_task(ctx: RepositoryContext, ref: IssueRef, source: PullSource) -> None:
    holder = (source.fork or ref.repository).key
    for status in ctx.journal.last_statuses():
        other = status.assignment
        if status.state.over or other.ref.repository.key != ref.repository.key or other.ref.number == ref.number:
            continue
        has_branch = ((other.fork or other.ref.repository).key, other.branch) == (holder, source.branch)
        if has_branch or (status.pull_request and status.pull_request.number == ref.number):
            raise Problem(
                f"The task of {status.ref} works on the branch of {ref} already. "
                f'Tell that one: a2d2 say {status.ref} "MESSAGE". Or end it first: a2d2 end {status.ref}'
            )


async def _may_not_push(forge: Forge, ref: IssueRef, source: PullSource) -> Problem:
    login = (await forge.account()).login
    if source.fork and not source.takes_edits:
        return Problem(
            f"{login} may not push to {ref}: its branch is in the fork {source.fork}, and it takes no edits by "
            "maintainers. Ask its author to allow them on the pull request's page, and start again."
        )
    return Problem(f"{login} may not push to {ref}. Give that account write access to {ref.repository} first.")


def stage_for_adopting(named: Stage | None, settings: Settings) -> Stage:
    editing = sorted((stage for stage in settings.stages if stage.edits), key=lambda stage: not stage.on_road)
    if not editing or (named and not named.edits):
        names = ", ".join(stage.name for stage in editing) or "this project has none"
        raise Problem(f"A pull request begins with a fix round, which needs a stage that edits: {names}.")
    return named or editing[0]


async def adopt(ctx: ActivityContext, forge: Forge, adoptable: Adoptable, comments: Sequence[Comment]) -> Task:
    """Returns the task as if it had opened the pull request itself, with its failing checks and open reviews."""
    task, pull, now = ctx.task, adoptable.pull, datetime.now(UTC)
    ctx.store(LAST_TITLE, ctx.word("model.adopted.commit", number=pull.number))  # if the model makes no commit
    watched = Watched(pull=pull, summary=ctx.store(LAST_BODY, ""), head_since=now)
    task = task.but(watched=watched, kept=adoptable.head, pushed=adoptable.head, approved=(task.stage.name,))
    # The conversation opens with the comments so far, so they are no new feedback.
    earlier = [f"comment-{each.id}" for each in comments if each.id <= task.read_up_to[pull.number]]
    reviews = await forge.feedback(pull.number)
    resolved = await forge.resolved_feedback(pull.number)
    task = adoption.passing_over(task, [*earlier, *resolved, *adoption.closed_reviews(reviews)])
    ctx, addressing = ActivityContext(task), await addressing_in(forge, ctx.repository, comments)
    ci = await find_ci_failures(ctx, forge, pull)
    others = await find_pr_feedback(ctx, forge, pull, (), await new_reviews(ctx, forge, reviews), addressing)
    note_writers_reviews(ctx, others, kept=(), reviews=())
    others += find_bot_findings(ctx, reviews)
    return adoption.begin(task, (*ci.feedback, *others), now, has_request=_has_request(task, comments))


def _has_request(task: Task, comments: Sequence[Comment]) -> bool:
    """Whether the comment that started the task says more than `start` and a stage."""
    line = next((command_line(each.body) for each in comments if each.id == task.assignment.comment), None)
    return line is not None and line.text not in ("", task.stage.name)


def adoption_warnings(ctx: ActivityContext, main_branches: set[str]) -> Iterator[str]:
    if not ctx.task.fix.ready:
        yield ctx.word("warning.nothing_to_fix")
    if ctx.assignment.base not in main_branches:
        yield ctx.word("warning.other_base", base=ctx.assignment.base)
