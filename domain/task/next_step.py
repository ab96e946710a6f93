"""The next-step table, which decides what a task does next.

Theory of operation
-------------------

A task has no program counter. All that the workflow knows is in one frozen `Task`, and `next_step` is a pure function
of it: the step of the first row whose condition holds. The workflow (`workflows/task.py`) runs that step, a rule puts
the result into the task, and the table is read again from the top. Signals and reconcilers never run a step. They only
change the task, and so change which row holds. A new run of the workflow therefore needs nothing but the task.

Work of several steps keeps its position in the task: a handoff in `task.handoff`; a stage switch, a delivery or another
request of the model in `task.pending_actions`. So a pause or a failure can come between any two of those steps.

An approval, for example: the model asks to switch stage, which adds a pending action. SWITCH_STAGE opens a review, and
AWAIT_PERSON holds. The `approve` signal closes the review, so SWITCH_STAGE holds again: it accepts the text and leaves
the stage. HANDOFF follows if the new stage gets a fresh conversation, and then TURN.

Order is priority. A row that waits holds back every row below it, so what must go on during that wait stands above it.
The order also decides which activities a history records: a change to it must still replay the released histories.
"""

from collections.abc import Callable
from enum import Enum, auto

from a2d2.domain.task.requests import Delivery, ReviewReply, Switch, Withdrawal
from a2d2.domain.task.rules import duplicates, environments, merge_checks, subtasks
from a2d2.domain.task.state import Task


class Step(Enum):
    """A workflow step. `take_next_step` in `workflows/task.py` runs each."""

    ASK_ABOUT_DUPLICATES = auto()
    PREPARE_ENVIRONMENT = auto()
    AWAIT_BASE_CHECK = auto()
    SET_UP = auto()
    TURN = auto()
    SWITCH_STAGE = auto()
    AWAIT_PERSON = auto()
    HANDOFF = auto()
    DELIVER = auto()
    FOLLOW_PULL = auto()
    CHECK_MERGE = auto()
    FIX = auto()
    CONCLUDE = auto()
    PENDING_ACTION = auto()
    DEFERRED_COMMAND = auto()
    ABSORB = auto()
    WAIT = auto()

    @property
    def is_idle(self) -> bool:
        """Whether the task has no work during this step, and so needs no slot."""
        return self in (Step.ASK_ABOUT_DUPLICATES, Step.AWAIT_PERSON, Step.FOLLOW_PULL, Step.WAIT)


def _merged(task: Task) -> bool:
    return task.pull is not None and task.pull.state == "merged" and task.pushed is not None


def _handoff_can_go_on(task: Task) -> bool:
    if task.handoff is None or task.block or (task.review and task.review.subject == "rotation"):
        return False
    return not (task.delay or task.lacks_slot) or outruns_delays(task)


def _action_is_a_persons(task: Task) -> bool:
    """Whether the next pending action carries out a person's approval, rejection or `stage` command."""
    match task.pending_actions:
        case (Withdrawal() | Switch(step="accept") | Switch(by=str()), *_):
            return task.set_up
    return False


def _next_action_is(*kinds: type) -> Callable[[Task], bool]:
    return lambda task: bool(task.pending_actions) and isinstance(task.pending_actions[0], kinds)


def awaits_person(task: Task) -> bool:
    return bool(task.review or task.question or task.human_wait)


NEXT_STEP: tuple[tuple[Step, Callable[[Task], object]], ...] = (
    # A merge counts in any state, even a block or a pause.
    (Step.CONCLUDE, _merged),
    # One of the steps that ignore delays has itself failed, so it too must wait for its retry.
    (Step.WAIT, lambda task: task.delay and task.delay.total),
    # A handoff that has begun is finished first, even during a pause: later steps need the new conversation.
    (Step.HANDOFF, _handoff_can_go_on),
    # A person's decision takes effect at once. It needs no model, so it waits for no resume, delay or slot.
    (
        Step.SWITCH_STAGE,
        lambda task: _action_is_a_persons(task) and not (task.block or task.handoff or task.editing_subagent),
    ),
    # Commands such as `set` and `recover` are how a person fixes a blocked or paused task.
    (Step.DEFERRED_COMMAND, lambda task: task.deferred_commands),
    # The task is stopped, its handoff is held, or a subagent is editing its clone.
    (Step.WAIT, lambda task: task.block or task.handoff or task.pause or task.delay or task.editing_subagent),
    # Nothing is spent on an issue that another pull request addresses. Even the environment may take a model.
    (Step.AWAIT_PERSON, lambda task: duplicates.is_undecided(task) and task.review),
    (Step.ASK_ABOUT_DUPLICATES, duplicates.is_undecided),
    # All work below counts against the queue's limit.
    (Step.WAIT, lambda task: task.lacks_slot),
    # Commands need the environment. It is not built again while the task only waits for a person.
    (Step.PREPARE_ENVIRONMENT, lambda task: environments.is_due(task) and not (task.set_up and awaits_person(task))),
    # The result of a quick check on the base goes into the model's first message.
    (Step.AWAIT_BASE_CHECK, environments.awaits_base_check),
    # Everything below needs the clone and the conversation.
    (Step.SET_UP, lambda task: not task.set_up),
    # A reply is posted before waiting for a person, who may be waiting for that reply.
    (Step.PENDING_ACTION, _next_action_is(ReviewReply)),
    # An open review holds back the pending action that opened it.
    (Step.AWAIT_PERSON, awaits_person),
    # The model's requests are carried out in order, and before its next turn, which reads their results.
    (Step.SWITCH_STAGE, _next_action_is(Switch, Withdrawal)),
    (Step.DELIVER, _next_action_is(Delivery)),
    (Step.PENDING_ACTION, lambda task: task.pending_actions),
    # Finished subtasks and PR feedback are what a waiting task waits for, so they stand above those waits.
    (Step.ABSORB, subtasks.unabsorbed),
    (Step.FIX, lambda task: task.fix.ready),
    # The base has moved under a pull request that waits. Any row above ends this step.
    (Step.CHECK_MERGE, merge_checks.is_due),
    # The model has nothing to do until there is news: of the pull request, a subagent or a subtask.
    (Step.FOLLOW_PULL, lambda task: task.wait and task.pull),
    (Step.WAIT, lambda task: task.wait),
    # Nothing else is due, so the model works.
    (Step.TURN, lambda task: True),
)


def next_step(task: Task) -> Step:
    return next(step for step, holds in NEXT_STEP if holds(task))


def outruns_delays(task: Task) -> bool:
    """Whether the next step needs neither the model nor the forge, and so is taken during their outages too."""
    if task.handoff:
        return not (task.handoff.steps[0] == "write" and task.handoff.asks_model)
    return _action_is_a_persons(task)
