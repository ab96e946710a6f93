"""A task's address in the panel is its workflow's ID."""

from typing import Annotated, NamedTuple

from fastapi import Depends

from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.errors import NotFound
from a2d2.domain.task.status import Status
from a2d2.interfaces.panel.routing import Client

TASK = "/tasks/{host}/{owner}/{repository}/{number}"


class Address(NamedTuple):
    tasks: Tasks
    workflow_id: str

    async def status(self) -> Status:
        if status := await self.tasks.find_by_id(self.workflow_id):
            return status
        raise NotFound("There is no such task. Look for it in the overview.")


async def _address(tasks: Client, host: str, owner: str, repository: str, number: int) -> Address:
    return Address(tasks, f"task/{host}/{owner}/{repository}/{number}".lower())


Addressed = Annotated[Address, Depends(_address)]
