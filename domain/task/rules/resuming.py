"""What `resume` does to a task, and to the others that share its budget."""

from a2d2.domain.task.budgets import Totals
from a2d2.domain.task.commands import Resume
from a2d2.domain.task.rules.receipts import Applied, CommandRefused, with_what_is_open
from a2d2.domain.task.state import Counters, Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.value import Value


class SharedResume(Value):
    """Tells a task that another with the same budget was resumed."""

    account: str
    totals: Totals


def unblock(task: Task) -> Task:
    return task.but(block=None, spent_limit=None, counters=Counters(outages=task.counters.outages))


def resume(task: Task, command: Resume) -> Applied:
    """Applies all of a `resume` but the delivery of its words."""
    if task.rules_version == 0:
        return _go_on(task, command, has_words=False)
    applied = _go_on(task, command, has_words=bool(command.text.strip()))
    totals, shares = command.totals, bool(task.assignment.parent or task.subtasks)
    if shares:
        to_share = totals.over(task.totals_to_share or Totals())
        applied = applied._replace(task=applied.task.but(totals_to_share=to_share))
    if totals.given:
        applied = Applied(applied.task, _with_totals(applied.note, totals), noteworthy=True)
    if shares and (applied.noteworthy or task.budget_stop):
        applied = Applied(applied.task, lazy_text("receipt.budget_shared", note=applied.note), noteworthy=True)
    return with_what_is_open(applied)


def _go_on(task: Task, command: Resume, *, has_words: bool) -> Applied:
    task = task.but(choices=command.totals.over(task.choices))
    if task.pause or task.block or task.budget_stop:
        task = _release(task).with_pause(None)
        return _resumed(_end_wait(task, command) if has_words else task)
    if command.totals.given and not has_words:
        return Applied(task.interrupted(), lazy_text("receipt.set"))
    if task.review and not has_words:
        raise CommandRefused("resume_review")
    if task.wait or _saw_question(task, command):
        return _resumed(_end_wait(unblock(task), command))
    if has_words:
        return Applied(unblock(task).interrupted(), lazy_text("receipt.said"))
    return Applied(unblock(task), lazy_text("receipt.still_delayed" if task.delay else "receipt.not_stopped"), True)


def _resumed(task: Task) -> Applied:
    return Applied(task, lazy_text("receipt.still_delayed" if task.delay else "receipt.resumed"), bool(task.delay))


def _release(task: Task) -> Task:
    """Lifts a block and a wait for the daily budget. Any other delay is not the user's to lift."""
    return unblock(task).but(last_error=None, delay=None if task.delay and task.delay.own else task.delay)


def _saw_question(task: Task, command: Resume) -> bool:
    return bool(task.question) and command.question in (None, task.question_id)


def _end_wait(task: Task, command: Resume) -> Task:
    if _saw_question(task, command):
        key = "model.question_closed" if command.text.strip() else "model.question_withdrawn"
        return task.but(question=None, wait=None).tell(lazy_text(key, by=command.by))
    return task.but(wait=None).tell(lazy_text("model.resumed", by=command.by)) if task.wait else task


def _with_totals(note: LazyText, totals: Totals) -> LazyText:
    if totals.budget_usd:
        note = lazy_text("receipt.budget_usd", note=note, limit=f"{totals.budget_usd:g}")
    if totals.budget_calls:
        note = lazy_text("receipt.budget_calls", note=note, limit=totals.budget_calls)
    return note


def shared(task: Task, totals: Totals) -> Task:
    """Records that the others have been told, unless another `resume` has changed the totals since."""
    return task.but(totals_to_share=None) if task.totals_to_share is totals else task


def on_shared_resume(task: Task, news: SharedResume) -> Task:
    """Takes the new totals, and goes on if the budget was what stopped the task. A pause or a wait stays."""
    if task.ending or news.account != task.assignment.account:
        return task
    if news.totals.given:
        task = task.but(choices=news.totals.over(task.choices)).interrupted()
    return _release(task) if task.budget_stop else task
