"""The focus stack: the goals that a conversation has set itself, each a subgoal of the one below."""

from datetime import datetime
from typing import Literal, Self

from a2d2.domain.documents.task_document import Moment, Name, Record
from a2d2.domain.errors import Problem


class Goal(Record):
    id: Name
    description: Name
    created_at: Moment
    status: Literal["active", "paused"]


class Concluded(Record):
    id: Name
    description: Name
    conclusion: str
    created_at: Moment
    completed_at: Moment


class Focus(Record):
    """A conversation's focus stack. Both lists are oldest first."""

    version: Literal[1] = 1
    session_id: Name
    stack: tuple[Goal, ...] = ()
    history: tuple[Concluded, ...] = ()

    def pushed(self, goal: Goal, max_depth: int) -> Self:
        if len(self.stack) >= max_depth:
            raise Problem(f"The focus stack is full, at `focus.max_depth` ({max_depth}). Complete a goal first.")
        return self._with_stack((*self.stack, goal))

    def popped(self, conclusion: str, now: datetime, history_limit: int) -> Self:
        if not self.stack:
            raise Problem("The focus stack is empty, so there is no goal to complete.")
        top = self.stack[-1]
        done = Concluded(
            id=top.id, description=top.description, conclusion=conclusion, created_at=top.created_at, completed_at=now
        )
        history = (*self.history, done)
        return self._with_stack(self.stack[:-1]).but(history=history[max(len(history) - history_limit, 0) :])

    def _with_stack(self, goals: tuple[Goal, ...]) -> Self:
        paused = (goal.but(status="paused") for goal in goals[:-1])
        return self.but(stack=(*paused, *(goal.but(status="active") for goal in goals[-1:])))
