"""The preflight workflow: checks a request to start a task. It runs on a worker, since a worker must do the task."""

from temporalio import workflow

from a2d2.activities.task.preflight import run_preflight
from a2d2.domain.names import PREFLIGHT_WORKFLOW
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.status import PreflightResult
from a2d2.workflows.runtime import Failed, call


@workflow.defn(name=PREFLIGHT_WORKFLOW)
class PreflightWorkflow:
    @workflow.run
    async def run(self, start_request: StartRequest) -> PreflightResult:
        try:
            return await call(run_preflight, start_request, machine=start_request.machine)
        except Failed as failed:
            return PreflightResult(refusal=failed.failure)
