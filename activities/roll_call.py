"""Finding the subtasks and asides that will never report, because their workflows were stopped from outside."""

from temporalio import activity

from a2d2.activities.desk import Desk
from a2d2.adapters.temporal.runs import Runs
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.rules import roll_call, subtasks
from a2d2.domain.rules.asides import Answer
from a2d2.domain.rules.roll_call import Absent
from a2d2.domain.task import Task


@activity.defn(name="call_the_roll")
async def call_the_roll(task: Task) -> Absent:
    """Any machine can do it."""
    desk, assignment = Desk(task), task.assignment
    tasks, runs = Tasks(desk.home, desk.settings), Runs(desk.home, desk.settings)
    statuses = [await tasks.find(assignment.ref.but(number=each.number)) for each in roll_call.open_subtasks(task)]
    return Absent(
        subtasks=tuple(subtasks.result(status) for status in statuses if status and status.state.over),
        # One that closed of itself has answered before it did, so this answer will find no aside.
        asides=tuple(
            [
                Answer(aside=aside.id, failure=desk.word("cause.ended"))
                for aside in roll_call.launched_asides(task)
                if not await runs.is_open(assignment.aside_workflow_id(aside.id))
            ]
        ),
    )
