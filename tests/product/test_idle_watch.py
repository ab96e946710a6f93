"""A watch's polling sends next to no heartbeats, and is still cancelled and recovered within seconds."""

import asyncio
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import PollActivityTaskQueueRequest
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from a2d2.domain.forge.watches import Watch
from a2d2.domain.names import WATCH_WORKFLOW
from a2d2.workers.interceptors.polling import PollingChecks
from tests.support.model.answers import call
from tests.support.product import REST


def test_polling_sends_no_heartbeat_in_the_time_that_a_turn_sends_several(service):
    task = service.start(REST, call("bash", command="sleep 2"), REST)
    task.rests(1)
    task.send("say", text="Go on.")
    task.rests(3)

    watch = service.temporal().get_workflow_handle(Watch(repository=task.project.repository).workflow_id)
    pending = service.complete(watch.describe()).raw_description.pending_activities

    [polling] = [each for each in pending if each.activity_type.name == "listen"]
    assert polling.HasField("last_started_time")
    assert polling.last_heartbeat_time.ToDatetime() <= polling.last_started_time.ToDatetime()


@workflow.defn(name=WATCH_WORKFLOW)
class EndlessWatch:
    @workflow.run
    async def run(self):
        hour = timedelta(hours=1)
        await workflow.execute_activity(
            "listen", task_queue="polls", start_to_close_timeout=hour, heartbeat_timeout=hour
        )


async def test_polling_that_no_worker_runs_is_retried_and_polling_that_is_not_wanted_is_cancelled(cluster):
    client, attempts, at_work = await Client.connect(cluster), [], {"other"}

    @activity.defn
    async def listen():
        attempts.append(activity.info().attempt)
        await asyncio.Event().wait()

    async def is_at_work(identity):
        return identity in at_work

    async def check_until(condition):
        async with asyncio.timeout(60):
            while not condition():
                await checks.check()
                await asyncio.sleep(0.1)

    async def take_and_drop(identity):
        request = PollActivityTaskQueueRequest(
            namespace="default", task_queue=TaskQueue(name="polls"), identity=identity
        )
        return (await client.workflow_service.poll_activity_task_queue(request)).attempt

    checks = PollingChecks(client, "own", is_at_work)
    async with Worker(
        client, task_queue="watches", workflows=[EndlessWatch], workflow_runner=UnsandboxedWorkflowRunner()
    ):
        watch = await client.start_workflow(WATCH_WORKFLOW, id="watch/idle", task_queue="watches")
        assert await take_and_drop("other") == 1
    await checks.check()
    assert not checks.suspects

    at_work.clear()
    never_arrives = asyncio.create_task(take_and_drop("own"))
    await check_until(never_arrives.done)
    async with Worker(client, task_queue="polls", activities=[listen], interceptors=[checks], identity="own"):
        await check_until(lambda: attempts)
        await watch.terminate()
        await check_until(lambda: not checks.running)

    assert attempts[0] > never_arrives.result() > 1
