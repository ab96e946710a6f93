"""Runs the workflow's own steps with no Temporal: a step stops at each activity or wait, and the test ends that."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import patch

from temporalio import workflow

from a2d2.domain.task.next_step import next_step
from a2d2.domain.task.rules import slots
from a2d2.domain.task.state import Task
from a2d2.workflows import steps
from a2d2.workflows.runtime import Failed, WorkflowContext
from a2d2.workflows.task import take_next_step
from tests.support.tasks import NOON

STEPS_IN_A_ROW = 50


class Suspension:
    def __await__(self):
        return (yield self)


@dataclass
class Doing(Suspension):
    activity: str
    given: Task
    cancelled_if: Callable[[], bool] | None = None


@dataclass
class Waiting(Suspension):
    condition: Callable[[], bool]
    until: datetime | None


class Beside:
    """Stands in for an asyncio task that runs one activity, while the step waits for that or for a change."""

    def __init__(self, coroutine):
        self.coroutine, self.doing = coroutine, coroutine.send(None)

    def end(self, resume):
        with suppress(StopIteration):
            resume(self.coroutine)
            raise AssertionError("a second activity began beside the step")
        self.doing = None

    def done(self):
        return self.doing is None

    def cancel(self):
        was_running, self.doing = not self.done(), None
        self.coroutine.close()
        return was_running

    def result(self):
        return None


class Driver(WorkflowContext):
    def __init__(self, task, witness):
        super().__init__(task)
        self.witness, self.now = witness, NOON
        self.step = self.at = self.beside = None
        self.patches = ExitStack()
        stand_ins = {"now": lambda: self.now, "wait_condition": self._wait, "patched": lambda _: True}
        self.patches.enter_context(patch.multiple(workflow, **stand_ins, logger=logging.getLogger(__name__)))
        self.patches.enter_context(patch.object(steps, "history_is_long", lambda: False))
        self.patches.enter_context(patch.object(steps, "asyncio", SimpleNamespace(create_task=self._start_beside)))

    def close(self):
        self._drop_step()
        self.patches.close()

    def apply(self, rule, *args, **kwargs):
        super().apply(rule, *args, **kwargs)
        self.witness.changed(self.task)

    async def call(self, activity):
        self.witness.began(activity.__name__, self.task)
        return await Doing(activity.__name__, self.task)

    def _start_beside(self, coroutine):
        self.beside = Beside(coroutine)
        return self.beside

    def _wait(self, condition, timeout=None):
        if self.beside and not self.beside.done():
            return replace(self.beside.doing, cancelled_if=condition)
        return Waiting(condition, self.now + timeout if timeout else None)

    def finish(self, result):
        self._end_activity(lambda coroutine: coroutine.send(result))

    def fail(self, failure):
        self._end_activity(lambda coroutine: coroutine.throw(Failed(failure)))

    def _end_activity(self, resume):
        if self.at.cancelled_if:
            self.beside.end(resume)
        else:
            self._resume(lambda: resume(self.step))
        self.run()

    def run(self):
        """Takes steps until the task is in an activity, waits, or is over."""
        for _ in range(STEPS_IN_A_ROW):
            if self.task.ending:
                return self._drop_step()
            match self.at:
                case None:
                    self.apply(slots.update_need)
                    self.step = take_next_step(self)
                    self._resume(lambda: self.step.send(None))
                case Waiting(condition) | Doing(cancelled_if=condition) if condition and condition():
                    self._resume(lambda: self.step.send(None))
                case Waiting(until=datetime() as until) if until <= self.now:
                    self._resume(lambda: self.step.throw(TimeoutError()))
                case _:
                    return None
        raise AssertionError(f"{next_step(self.task)} loops with no activity and no wait")

    def _resume(self, resume):
        try:
            self.at = resume()
        except StopIteration:
            self.step = self.at = None

    def _drop_step(self):
        if self.step:
            self.step.close()
        self.step = self.at = None
