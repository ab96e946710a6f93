"""Runs the workflow's own steps with no Temporal: a step stops at each activity or wait, and the test ends that."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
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


@dataclass
class Waiting(Suspension):
    condition: Callable[[], bool]
    until: datetime | None


class Driver(WorkflowContext):
    def __init__(self, task, witness):
        super().__init__(task)
        self.witness, self.now = witness, NOON
        self.step = self.at = None
        self.patches = ExitStack()
        stand_ins = {"now": lambda: self.now, "wait_condition": self._wait, "patched": lambda _: True}
        self.patches.enter_context(patch.multiple(workflow, **stand_ins, logger=logging.getLogger(__name__)))
        self.patches.enter_context(patch.object(steps, "history_is_long", lambda: False))

    def close(self):
        self._drop_step()
        self.patches.close()

    def apply(self, rule, *args, **kwargs):
        super().apply(rule, *args, **kwargs)
        self.witness.changed(self.task)

    async def call(self, activity):
        self.witness.began(activity.__name__, self.task)
        return await Doing(activity.__name__, self.task)

    def _wait(self, condition, timeout=None):
        return Waiting(condition, self.now + timeout if timeout else None)

    def finish(self, result):
        self._resume(lambda: self.step.send(result))
        self.run()

    def fail(self, failure):
        self._resume(lambda: self.step.throw(Failed(failure)))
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
                case Waiting(condition) if condition():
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
