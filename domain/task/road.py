"""A task's progress through its stages (its "road"): those behind it, the current one, and those ahead."""

from collections.abc import Sequence
from typing import Literal

from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Milestone


def road(task: Task, stages: Sequence[Stage]) -> tuple[Milestone, ...]:
    """Lists the stages to show. An optional stage appears only once entered, after the stage that led to it.

    An adopted pull request has only fix rounds, so for it every stage is optional.
    """
    known = {stage.name: stage for stage in (*stages, task.stage)}
    visited = [name for name in dict.fromkeys((*task.passed, task.stage.name)) if name in known]
    names = [stage.name for stage in stages if stage.on_road and not task.assignment.adopted]
    for index, name in enumerate(visited):
        if name not in names:
            names.insert(names.index(visited[index - 1]) + 1 if index else 0, name)

    def mark(name: str) -> Literal["passed", "skipped", "current", "ahead"]:
        if name == task.stage.name:
            return "passed" if task.ending and task.ending.state == "done" else "current"
        if names.index(name) > names.index(task.stage.name) and not task.ending:
            return "ahead"
        return "passed" if name in visited else "skipped"

    return tuple(Milestone(stage=name, role=known[name].role, mark=mark(name)) for name in names)
