"""Moving between stages: propose, accept if a person reviewed it, then leave the old stage for the new."""

from pydantic import Field

from a2d2.domain.task.requests import Switch, Withdrawal
from a2d2.domain.task.rules import handoffs
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
from a2d2.domain.value import Value


class Settled(Value):
    """What became of the work tree when a stage ended or delivered."""

    kept: str
    stashed: LazyText | None = Field(default=None, alias="aside")
    """Tells the model what was stashed, if anything."""


def is_full(current: Stage, target: Stage, context_tokens: int, min_handoff_tokens: int | None) -> bool:
    return current.role != target.role or context_tokens >= (min_handoff_tokens or 0)


def needs_review(task: Task, stage: Stage) -> bool:
    return stage.review == "always" or (stage.review == "once" and stage.name not in task.approved)


def approved_text(stage: str) -> Stored:
    return Stored(stored=f"approved/{stage}")


def propose(task: Task) -> Task:
    switch = task.action(Switch)
    if task.unread:
        return refuse(task, switch).tell(lazy_text("model.overtaken"))
    if needs_review(task, switch.stage):
        return _open_review(task, switch, reopened=False)
    return task.with_action(switch.but(step="leave"))


def _open_review(task: Task, switch: Switch, *, reopened: bool) -> Task:
    review = Review(
        id="", subject="switch", to=switch.stage.name, text=switch.text, document=switch.draft, reopened=reopened
    )
    # A switch that names a person goes ahead of every wait, and this one is no longer theirs.
    return task.with_action(switch.but(step="propose", by=None)).with_review(review)


def refuse(task: Task, switch: Switch) -> Task:
    if switch.draft and switch.text:
        return task.with_action(Withdrawal(draft=switch.draft, text=switch.text))
    return task.without_action()


def withdrawn(task: Task, edited: Stored | None) -> Task:
    task = task.without_action()
    return task.tell(lazy_text("model.draft_edited", draft=edited)) if edited else task


def accept(task: Task, accepted: Stored | bool) -> Task:
    """Continues an approved switch, with the text if a person edited it. False if its file was empty or missing."""
    switch = task.action(Switch)
    if not accepted:
        return _open_review(_refuse_approval(task, switch), switch, reopened=True)
    if isinstance(accepted, Stored) and not switch.full:  # a fresh conversation gets it as its handoff
        task = task.tell(lazy_text("model.approved_edited", draft=accepted))
    name = switch.stage.name
    return _record_approved_stage(task, name).with_action(switch.but(step="leave", text=approved_text(name)))


def _refuse_approval(task: Task, switch: Switch) -> Task:
    refusal = lazy_text("refused.empty_draft")
    receipts = (it.but(outcome="refused", note=refusal) if it.id == switch.approval else it for it in task.receipts)
    return task.but(receipts=tuple(receipts))


def _record_approved_stage(task: Task, stage: str) -> Task:
    return task.but(approved=(*(name for name in task.approved if name != stage), stage))


def switch_by_person(task: Task, stage: Stage, by: str, message: str) -> Task:
    """Starts a switch that a person asked for. It needs no review."""
    switch = Switch(step="leave", stage=stage, full=stage.role != task.stage.role, by=by, message=message)
    task = override(task)
    return _record_approved_stage(task.but(pending_actions=(*task.pending_actions, switch)), stage.name)


def override(task: Task) -> Task:
    """Drops whatever the model had asked for or was waiting on, since a person has said where the task should be."""
    if task.pending_actions or task.question:
        task = task.tell(lazy_text("model.overridden"))
    for action in task.pending_actions:
        if isinstance(action, Switch):
            task = _pass_on_message(task, action)
    drafts = (each for each in task.pending_actions if isinstance(each, Switch | Withdrawal))
    withdrawals = tuple(Withdrawal(draft=each.draft, text=each.text) for each in drafts if each.draft and each.text)
    return task.but(pending_actions=withdrawals, review=None, question=None, wait=None, handoff=None)


def settle(task: Task, settled: Settled) -> Task:
    task = task.but(kept=settled.kept, settled=True, times_settled=task.times_settled + 1)
    return task.tell(settled.stashed) if settled.stashed else task


def leave(task: Task, settled: Settled) -> Task:
    switch = task.action(Switch)
    task = settle(task, settled).without_action()
    if not switch.full:
        task = handoffs.enter(task, switch.stage)
        task = task.tell(lazy_text("model.switched", stage=switch.stage.name), topic="switched")
        task = task.tell(lazy_text("model.stage"), topic="stage")
    elif switch.text:
        task = handoffs.begin_with(task, switch.text, switch.stage)
    else:
        task = handoffs.begin(task, "switch", stage=switch.stage, focus=switch.message)
    if switch.by:
        task = task.tell(lazy_text("model.switched_by", by=switch.by, stage=switch.stage.name))
    return _pass_on_message(task, switch)


def _pass_on_message(task: Task, switch: Switch) -> Task:
    if not (switch.by and switch.message):
        return task
    return task.tell(lazy_text("model.message", by=switch.by, text=switch.message), by=switch.by)
