"""The admission workflow: a worker checks an application, since it is the worker that must be able to do the task."""

from temporalio import workflow

from a2d2.activities.task.preflight import admit
from a2d2.domain.names import ADMISSION_WORKFLOW
from a2d2.domain.task.assignment import Application
from a2d2.domain.task.status import Admission
from a2d2.workflows.runtime import Failed, call


@workflow.defn(name=ADMISSION_WORKFLOW)
class AdmissionWorkflow:
    @workflow.run
    async def run(self, application: Application) -> Admission:
        try:
            return await call(admit, application, machine=application.machine)
        except Failed as failed:
            return Admission(refusal=failed.failure)
