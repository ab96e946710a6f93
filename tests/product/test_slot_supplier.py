"""How a worker takes a burst of activities, on a real Temporal."""

import asyncio
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import SlotReleaseContext, UnsandboxedWorkflowRunner, Worker

from a2d2.workers.slot_supplier import STARTING_AT_ONCE, StartupSlotSupplier, worker_tuner

BURST = 5 * STARTING_AT_ONCE


@workflow.defn
class Burst:
    @workflow.run
    async def run(self, name: str) -> list[int]:
        limit = timedelta(seconds=60)
        return await asyncio.gather(
            *(workflow.execute_activity(name, schedule_to_close_timeout=limit) for _ in range(BURST))
        )


async def burst(cluster, name, work):
    client, activities = await Client.connect(cluster), [activity.defn(name=name)(work)]
    options = {"tuner": worker_tuner(), "workflow_runner": UnsandboxedWorkflowRunner()}
    async with Worker(client, task_queue="burst", workflows=[Burst], activities=activities, **options):
        return await client.execute_workflow(Burst.run, name, id="burst", task_queue="burst")


async def test_most_of_a_burst_waits_in_temporal(cluster):
    under_way = set()

    async def work():
        under_way.add(asyncio.current_task())
        await asyncio.sleep(1)
        company = len(under_way)
        under_way.remove(asyncio.current_task())
        return company

    assert max(await burst(cluster, "set_up", work)) < 2 * STARTING_AT_ONCE


async def test_any_number_of_turns_can_wait_side_by_side(cluster):
    everyone = asyncio.Barrier(BURST)

    async def work():
        return await everyone.wait()

    assert sorted(await burst(cluster, "run_turn", work)) == list(range(BURST))


def test_activities_that_are_fetched_but_not_yet_begun_count_too():
    pace = StartupSlotSupplier()

    permits = [pace.try_reserve_slot(None) for _ in range(STARTING_AT_ONCE + 1)]

    assert (all(permits[:-1]), permits[-1]) == (True, None)
    pace.release_slot(SlotReleaseContext(slot_info=None, permit=permits[0]))
    assert pace.try_reserve_slot(None)
