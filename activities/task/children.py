"""Prepares subtasks, takes in their results, and finds children whose workflows were terminated."""

from itertools import chain

from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.activities.task.preflight import Preflight
from a2d2.activities.task.syncing import refresh
from a2d2.domain.errors import BadCredentials, Problem, Unavailable
from a2d2.domain.task.assignment import Parent, StartRequest
from a2d2.domain.task.requests import SubtaskRequest
from a2d2.domain.task.rules import lost_children, subtasks
from a2d2.domain.task.rules.fixes import Refreshed
from a2d2.domain.task.rules.lost_children import Absent
from a2d2.domain.task.rules.side_conversations import SideAnswer
from a2d2.domain.task.rules.subtasks import Opening
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import lazy_text
from a2d2.domain.text.sanitize_output import sanitize_comment, sanitize_plain


@register("admit_subtask")
async def preflight_subtask(task: Task) -> Opening:
    """Opens and checks a subtask. A fault that the model can fix, such as a wrong number, comes back as a refusal."""
    try:
        return await _open_subtask(ActivityContext(task), task.action(SubtaskRequest))
    except (Unavailable, BadCredentials):
        raise
    except Problem as problem:
        return Opening(refusal=lazy_text("model.subtask_refused", cause=str(problem)))


async def _open_subtask(ctx: ActivityContext, request: SubtaskRequest) -> Opening:
    assignment, own = ctx.assignment, ctx.assignment.ref.number
    if assignment.adopted:
        raise Problem(ctx.word("model.adopted.no_subtasks"))
    async with ctx.forge() as forge:
        body = ctx.word("comment.sub_issue", body=sanitize_comment(ctx.read(request.body)), parent=own)
        key = f"{assignment.id}/{request.body.stored}"
        number = request.issue or await forge.open_issue(key, sanitize_plain(request.title), body)
        ref = assignment.ref.but(number=number)
        if ctx.journal.last_status(ref.workflow_id) or number in (each.number for each in ctx.task.subtasks):
            return Opening(refusal=lazy_text("model.subtask_taken", number=number))
        parent = Parent(number=own, account=assignment.account, depth=assignment.depth)
        start_request = StartRequest(
            ref=ref, path=assignment.path, choices=ctx.task.choices, parent=parent, queue=assignment.queue
        )
        preflight_result = await Preflight(start_request).run()
        await forge.link_sub_issue(own, number)
    return Opening(task=preflight_result.task, status=preflight_result.status)


@register("take_in_base")
async def take_in_base(task: Task) -> Refreshed:
    return await refresh(ActivityContext(task), leave_conflicts=task.stage.edits, take_base=True)


@register("find_budget_sharers")
async def find_budget_sharers(task: Task) -> tuple[str, ...]:
    """Returns the workflow IDs of the other tasks that spend this one's budget. Any machine can run it."""
    own = task.assignment
    family = [each for each in ActivityContext(task).journal.last_statuses() if each.assignment.account == own.account]
    numbers = {each.assignment.ref.number for each in family if not each.state.over}
    # A subtask that has just started has saved no status yet.
    numbers |= {it.number for it in chain(task.subtasks, *(each.subtasks for each in family)) if it.state == "open"}
    return tuple(own.ref.but(number=number).workflow_id for number in sorted(numbers - {own.ref.number}))


@register("call_the_roll")
async def find_lost_children(task: Task) -> Absent:
    """Returns the subtasks and side conversations that have closed without reporting. Any machine can run it."""
    ctx, assignment = ActivityContext(task), task.assignment
    statuses = [
        await ctx.tasks.find(assignment.ref.but(number=each.number)) for each in lost_children.open_subtasks(task)
    ]
    return Absent(
        subtasks=tuple(subtasks.result(status) for status in statuses if status and status.state.over),
        # One that closed normally has answered already, so the task will ignore this answer.
        side_conversations=tuple(
            [
                SideAnswer(side=side.id, failure=ctx.word("cause.ended"))
                for side in lost_children.launched_side_conversations(task)
                if not await ctx.runs.is_open(assignment.side_workflow_id(side.id))
            ]
        ),
    )
