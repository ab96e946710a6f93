"""Limits how many activities start at once. The rest of a burst waits in Temporal, where that costs nothing.

An activity's heartbeats are due from the moment that the SDK fetches it, and the SDK fetches as many as it has slots
for. A busy worker would get to them only after they had timed out, and so would their retries. A plain
limit would not do, since turns, watches and checks last long, and no status may queue behind them. So an activity
counts towards the limit from when it is asked for, and only for its `startup_seconds`.
"""

import asyncio
import math
import time

from temporalio.worker import (
    ActivitySlotInfo,
    CustomSlotSupplier,
    FixedSizeSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
    WorkerTuner,
)

from a2d2.activities.registry import all_activities

STARTING_AT_ONCE = 20
"""The limit. The SDK's open polls count towards it."""

RECHECK_SECONDS = 0.01
SDK_SLOTS = FixedSizeSlotSupplier(100)


def worker_tuner() -> WorkerTuner:
    return WorkerTuner.create_composite(
        activity_supplier=StartupSlotSupplier(),
        workflow_supplier=SDK_SLOTS,
        local_activity_supplier=SDK_SLOTS,
        nexus_supplier=SDK_SLOTS,
    )


class StartupSlotSupplier(CustomSlotSupplier):
    """Grants a slot while few activities are starting. The SDK calls all but `reserve_slot` from its own threads."""

    def __init__(self) -> None:
        self.activities = all_activities()
        self.starting_until: dict[SlotPermit, float] = {}

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        while not (permit := self.try_reserve_slot(ctx)):
            await asyncio.sleep(RECHECK_SECONDS)
        return permit

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        now = time.monotonic()
        if sum(until > now for until in self.starting_until.copy().values()) >= STARTING_AT_ONCE:
            return None
        self.starting_until[permit := SlotPermit()] = math.inf
        return permit

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        assert isinstance(ctx.slot_info, ActivitySlotInfo)
        known = self.activities.get(ctx.slot_info.activity_type)
        self.starting_until[ctx.permit] = time.monotonic() + (known.startup_seconds if known else 0)

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        self.starting_until.pop(ctx.permit, None)
