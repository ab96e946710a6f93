"""Holds the task for its workflow's coroutines. Signals change it while an activity runs, so none keeps a copy."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar

from pydantic import ValidationError
from temporalio import workflow

from a2d2.activities.machines import find_machine
from a2d2.domain import machines
from a2d2.domain.commands import parse_command
from a2d2.domain.errors import Problem
from a2d2.domain.failures import Failure
from a2d2.domain.names import ANSWER, FINISHED, GRANT, HOLDUP, RING
from a2d2.domain.rules import announcements, asides, setbacks, sightings, slots, steering, subtasks, thread
from a2d2.domain.rules.asides import Answer, Holdup
from a2d2.domain.slots import Grant
from a2d2.domain.task import Task
from a2d2.domain.team import Subtask
from a2d2.domain.watches import Bell
from a2d2.workflows.calling import Failed, Unanswered, call

Made = TypeVar("Made")
Arguments = ParamSpec("Arguments")


class Carrier:
    def __init__(self, task: Task) -> None:
        self.task = task
        self._finding = asyncio.Lock()

    def apply(
        self, rule: Callable[Concatenate[Task, Arguments], Task], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Every change comes through here, so here is where those that people must hear of are noticed."""
        before = self.task
        after = thread.acknowledge(before, rule(before, *args, **kwargs))
        self.task = announcements.note(before, after, workflow.now())

    def hear(self, name: str, arguments: Sequence[bytes]) -> None:
        """Records a signal, and never raises: a handler that did would wedge the workflow."""
        try:
            if name == RING:
                self.apply(sightings.rung, Bell.model_validate_json(b"".join(arguments) or b"{}"), workflow.now())
            elif name == ANSWER:
                self.apply(asides.hear, Answer.model_validate_json(b"".join(arguments)))
            elif name == HOLDUP:
                self.apply(asides.hear_holdup, Holdup.model_validate_json(b"".join(arguments)))
            elif name == GRANT:
                self.apply(slots.take, Grant.model_validate_json(b"".join(arguments)))
            elif name == FINISHED:
                self.apply(subtasks.hear, Subtask.model_validate_json(b"".join(arguments)))
            else:
                self.apply(steering.obey, parse_command(name, arguments))
        except (Problem, ValidationError) as fault:
            workflow.logger.warning("Dropped a signal: %s", fault)

    async def call(self, activity: Callable[[Task], Awaitable[Made]]) -> Made:
        """On the task's machine, or on the one that takes over from it."""
        given = self.task
        while True:
            try:
                return await call(activity, given, machine=given.assignment.machine)
            except Unanswered:
                await self._find_machine(since=given)
            given = given.but(assignment=self.task.assignment, resends=self.task.resends, inbox=self.task.inbox)

    async def _find_machine(self, *, since: Task) -> None:
        async with self._finding:
            if self.task.resends == since.resends:  # or another activity has just asked
                self.apply(machines.follow, await call(find_machine, self.task))

    async def do(
        self,
        activity: Callable[[Task], Awaitable[Made]],
        then: Callable[[Task, Made], Task],
        otherwise: Callable[[Task, Failure], Task] | None = None,
    ) -> None:
        """Runs an activity and folds its result, or its failure, into the task as it stands by then."""
        try:
            result = await self.call(activity)
        except Failed as failed:
            self.apply(otherwise or _set_back, failed.failure)
        else:
            self.apply(then, result)


def _set_back(task: Task, failure: Failure) -> Task:
    return setbacks.fail(task, failure, workflow.now())
