"""The options of a task's workflow, which are the same whether a client, a parent task or a queue starts it."""

from datetime import timedelta
from typing import TypedDict

from temporalio.common import WorkflowIDReusePolicy

from a2d2.domain.names import STATUS, WORKFLOW_TASK_TIMEOUT
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status


class StartOptions(TypedDict):
    id: str
    memo: dict[str, Status | None]
    id_reuse_policy: WorkflowIDReusePolicy
    task_timeout: timedelta


def task_options(task: Task, status: Status | None, *, again: bool = False) -> StartOptions:
    """An issue gets one task, unless `again`. The memo lets clients read the task before any worker has run it."""
    return StartOptions(
        id=task.assignment.ref.workflow_id,
        memo={STATUS: status},
        id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE if again else WorkflowIDReusePolicy.REJECT_DUPLICATE,
        task_timeout=WORKFLOW_TASK_TIMEOUT,
    )
