"""Derives a run's facts from its task and status. A task of 0.1.0 has no tally, so some of its facts stay unknown."""

from datetime import datetime

from a2d2.domain.report.runs import Run
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status


def run_of(task: Task, status: Status, now: float) -> Run:
    """`now` stands in for the time of an end or a merge that the task does not hold."""
    assignment, repository = task.assignment, task.assignment.ref.repository
    run = Run(
        id=assignment.id,
        started_at=assignment.started_at.timestamp(),
        workflow_id=status.workflow_id,
        repository=repository.key,
        repository_name=repository.url if repository.traits.is_checkout else str(repository),
        adopted=assignment.adopted,
        state=status.state.value,
        over_at=now if status.state.over else None,
        reverted_at=_timestamp(status.reverted_at),
        reopened_at=_timestamp(status.reopened_at),
    )
    if task.merged or (task.pull and task.pull.state == "merged"):
        merged_at = _timestamp(task.pull.merged_at) if task.pull else None
        run = run._replace(merged_at=merged_at or now, fix_rounds=task.fix.rounds)
    if (tally := task.tally) is None:
        return run._replace(approvals=_approvals(task), answers=_answers(task), pull_opened_at=_only_push(task))
    return run._replace(
        approvals=tally.approvals,
        answers=tally.answers,
        pull_opened_at=_timestamp(tally.pull_opened_at),
        waited_seconds=tally.waited_seconds,
        waiting_since=_timestamp(tally.waiting_since),
    )


def _timestamp(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def _receipts(task: Task, key: str) -> int:
    return sum(receipt.note.key == key for receipt in task.receipts)


def _approvals(task: Task) -> int | None:
    """Counts the receipts, if no approval can be among those that were dropped."""
    approvals, closed = _receipts(task, "receipt.approved"), task.reviews_made - task.reviews_before - bool(task.review)
    return approvals if approvals == closed or len(task.receipts) >= task.commands_received else None


def _answers(task: Task) -> int | None:
    """Counts the receipts, if each closed question has one. A plain comment answers without."""
    answers = _receipts(task, "receipt.answered")
    return answers if answers == task.questions_made - bool(task.question) else None


def _only_push(task: Task) -> float | None:
    """The time of the pull request's head, if that is still the commit that opened it."""
    watched = task.watched
    if watched is None or watched.superseded or task.merged or watched.pull.head_sha != task.pushed:
        return None
    return None if task.assignment.adopted else watched.head_since.timestamp()
