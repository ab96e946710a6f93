"""Keeps a task's tally. It changes only along with something else, so it adds no activity to a history."""

from datetime import datetime

from a2d2.domain.task.state import Decision, Task
from a2d2.domain.task.states import state_of


def decide(task: Task, decision: Decision) -> Task:
    """Records how a person closed a review or a question."""
    if tally := task.tally:
        approvals, answers = decision.verdict == "approved", decision.verdict == "answered"
        tally = tally.but(approvals=tally.approvals + approvals, answers=tally.answers + answers)
    return task.but(decision=decision, tally=tally)


def note_times(task: Task, now: datetime) -> Task:
    """Notes when the first pull request opened, and when a wait for a person began or ended."""
    if task.tally is None:
        return task
    tally = task.tally.waiting(state_of(task).needs_person, now)
    if task.watched and not (tally.pull_opened_at or task.assignment.adopted):
        tally = tally.but(pull_opened_at=now)
    return task if tally is task.tally else task.but(tally=tally)
