"""Holds the home's locks during each activity that is not long-lived, so that a backup and a shutdown wait for it."""

import asyncio
from typing import Any

from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from a2d2.activities.registry import all_activities
from a2d2.adapters.service.locks import step
from a2d2.config.home import Home


class HomeLocks(Interceptor):
    def __init__(self, home: Home) -> None:
        self.home = home

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _LockedActivity(next, self.home)


class _LockedActivity(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, home: Home) -> None:
        super().__init__(next)
        self.home = home

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        if all_activities()[activity.info().activity_type].long_lived:
            return await self._until_shutdown(input)
        async with step(self.home):
            return await super().execute_activity(input)

    async def _until_shutdown(self, input: ExecuteActivityInput) -> Any:
        work = asyncio.create_task(super().execute_activity(input))
        shutdown = asyncio.create_task(activity.wait_for_worker_shutdown())
        shutdown.add_done_callback(lambda _: work.cancel())
        try:
            return await work
        finally:
            shutdown.cancel()
