"""How a turn begins, and what its outcome does to the task."""

from datetime import datetime
from typing import Literal, assert_never

from a2d2.domain.failures import Failure
from a2d2.domain.task.limits import Limits
from a2d2.domain.task.requests import (
    Dispatch,
    NetworkCommand,
    PendingAction,
    Question,
    Request,
    RuntimeReport,
    Switch,
)
from a2d2.domain.task.rules import fixes, handoffs, retries, side_conversations
from a2d2.domain.task.rules.switches import needs_review
from a2d2.domain.task.state import Ending, Task, Wait, Working
from a2d2.domain.text.lazy_text import Stored, lazy_text
from a2d2.domain.value import Value


class Stop(Value):
    """Why a turn ended. It is stored with the turn's last entries, so a retry returns the same."""

    cause: Literal["finished", "requested", "yielded", "context", "overflow", "failed"]
    requests: tuple[Request, ...] = ()
    failure: Failure | None = None


class Outcome(Value):
    stop: Stop
    limits: Limits
    read: tuple[str, ...] = ()
    """The inputs that a recorded reply has followed."""
    answered: bool = False
    """Whether the model gave at least one usable reply."""
    learnt: bool = False
    """Whether a tool gave a result that this task had not seen before."""
    tree: str | None = None
    """The work tree's fingerprint, if a tool could have changed it."""
    environment_stale: bool = False
    sandbox_up: bool = False
    words: Stored | None = None
    """In a fix round, what the model has last said in it."""


def claim(task: Task) -> Task:
    return task.but(conversation=task.conversation.but(turn=task.conversation.turn + 1))


def begin(task: Task) -> Task:
    automatic = task.conversation.idle and not task.woken
    return claim(task).but(working=Working(automatic=automatic), settled=False)


def end(task: Task, outcome: Outcome, now: datetime) -> Task:
    stop = outcome.stop
    task = fixes.with_answer(_count(task, outcome), outcome.words)
    inbox = tuple(item for item in task.inbox if item.id not in outcome.read)
    task = task.but(working=None, limits=outcome.limits, inbox=inbox, tree=outcome.tree or task.tree)
    task = task.but(
        environment_stale=task.environment_stale or outcome.environment_stale, sandbox_up=outcome.sandbox_up
    )
    if outcome.answered and (outcome.learnt or not stop.failure):
        task = retries.succeed(task)
    if stop.failure:
        return retries.fail(task, stop.failure, now)
    if stop.cause in ("context", "overflow"):
        return handoffs.rotate(task, "context" if stop.cause == "context" else "overflow")
    for request in stop.requests:
        task = _take(task, request)
    if stop.cause == "finished" and task.outstanding:
        task = wait_for_events(task)
    return _guard(fixes.post_answer(task)) if stop.cause != "yielded" else task


def _count(task: Task, outcome: Outcome) -> Task:
    """Counts stalled turns. Progress is judged from tool results and the work tree, never from the model's words."""
    stop, conversation = outcome.stop, task.conversation
    progressed = outcome.learnt or (task.tree is not None and outcome.tree not in (None, task.tree))
    whole = stop.cause in ("finished", "requested")
    automatic = whole and task.working is not None and task.working.automatic
    idle = whole and all(
        isinstance(request, RuntimeReport) and request.action == "continue" for request in stop.requests
    )
    return task.but(
        conversation=conversation.but(
            idle=idle,
            automatic_turns=conversation.automatic_turns + automatic,
            progressed=conversation.progressed or progressed,
        ),
        counters=task.counters.but(stalled_turns=0 if progressed else task.counters.stalled_turns + whole),
    )


def _take(task: Task, request: Request) -> Task:
    match request:
        case Question() | RuntimeReport(action="wait-human" | "end") if task.unread:
            return task.tell(lazy_text("model.overtaken"))
        case Question():
            return task.but(question=request.text, questions_made=task.questions_made + 1)
        case Dispatch():
            return side_conversations.dispatch(task, request.side)
        case RuntimeReport():
            return _report(task, request)
        case _:
            actions: tuple[PendingAction, ...] = (*task.pending_actions, request)
            return task.but(pending_actions=actions)


def _report(task: Task, report: RuntimeReport) -> Task:
    match report.action:
        case "wait-human":
            reason = lazy_text("reason.wait_human", note=report.note)
            if fixes.is_unchanged(task):
                return fixes.end(task, changed=False, reason=reason)
            return task.but(wait=Wait(on="human", reason=reason))
        case "wait-event" if task.outstanding:
            return wait_for_events(task)
        case "rotate":
            return handoffs.rotate(task, "model", report.note)
        case "pause":
            return task.with_pause(lazy_text("reason.paused_by_model", note=report.note))
        case "end" if not task.ending:
            return task.but(ending=Ending(state="ended", reason=lazy_text("reason.ended_by_model", note=report.note)))
        case "continue" | "wait-event" | "end":
            return task
        case _:
            assert_never(report.action)


def wait_for_events(task: Task) -> Task:
    if task.woken or task.fix.ready:
        return task
    if task.fix.tree is not None and not task.helped:  # nothing will come of a round before its push
        return task if task.tree != task.fix.tree else fixes.end(task, changed=False)
    # Reading an event and waiting again is no stall, so this turn is taken off the count again.
    counters = task.counters.but(stalled_turns=max(task.counters.stalled_turns - 1, 0))
    return task.but(counters=counters).awaiting_events()


def _guard(task: Task) -> Task:
    """Stops a model that would otherwise loop without progress at the user's expense."""
    up_for_review = any(
        isinstance(action, NetworkCommand) or (isinstance(action, Switch) and needs_review(task, action.stage))
        for action in task.pending_actions
    )
    stopped = task.block or task.pause or task.question or task.wait or task.handoff or task.editing_subagent
    if stopped or up_for_review or task.unread:
        return task
    if task.counters.stalled_turns >= task.limits.max_failures:
        return task.but(block=lazy_text("blocked.stalled_turns", count=task.counters.stalled_turns))
    if task.conversation.idle and task.conversation.automatic_turns >= task.limits.max_auto_turns:
        return handoffs.rotate(task, "turns")
    return task
