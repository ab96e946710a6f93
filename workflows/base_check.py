"""Checks a task's base beside its steps, so that a slow test suite does not hold up the first turn."""

import asyncio

from temporalio import workflow

from a2d2.activities.environment.preparing import check_base
from a2d2.domain.rules import environments
from a2d2.workflows.background import Chore


class BaseChecker(Chore):
    def due(self) -> bool:
        return environments.needs_base_check(self.task)

    async def do(self) -> None:
        assert self.task.environment, "only a task with an environment has a check"
        check_id = self.task.environment.check_id

        def is_pointless() -> bool:
            environment = self.task.environment
            return self.task.ending is not None or environment is None or environment.check_id != check_id

        checking = asyncio.create_task(
            self.carrier.do(
                check_base,
                environments.base_checked,
                lambda task, failure: environments.base_check_failed(task, check_id, failure),
            )
        )
        await workflow.wait_condition(lambda: checking.done() or is_pointless())
        if not checking.cancel():
            checking.result()
