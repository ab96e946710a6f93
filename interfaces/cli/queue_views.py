"""Renders queues for a terminal. Nothing here prints or reads."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from a2d2.domain.queue.rosters import QueueSettings
from a2d2.domain.queue.state import QueueStatus
from a2d2.domain.queue.views import QueueView, Row, unfiltered_warning
from a2d2.domain.text.escapes import plain
from a2d2.interfaces.formatting import one_line

ROWS_SHOWN = {"active": 200, "waiting": 50, "history": 10}


def queue_summary(view: QueueView) -> str:
    count, source = view.count("waiting"), view.status.source
    waiting = f"{count} issue{' waits' if count == 1 else 's wait'} in the queue of {source}."
    lines = [f"{waiting} {view.cost}" if count else waiting]
    if view.status.settings.is_unfiltered:
        lines.append(unfiltered_warning(count))
    if view.refusal:
        lines.append(_refusing(view))
    elif view.status.state == "running":
        lines.append(f"It is running. Follow it with: a2d2 queue show {source}")
    else:
        lines.append(f"It is paused. Start it with: a2d2 queue start {source}")
    return "\n".join(lines)


def _refusing(view: QueueView) -> str:
    way_out = f"Once that is fixed: a2d2 queue refresh {view.status.source}"
    return f"It refuses each issue that it tries. {view.refusal}\n{way_out}"


def queue_error(status: QueueStatus) -> str:
    when = f"at {status.retry_at:%F %T} UTC" if status.retry_at else "now"
    return f"{status.error}\nThe waiting list is unchanged. The queue tries again by itself {when}."


def queue_list(views: Sequence[QueueView]) -> Table:
    table = Table(Column("Source", overflow="fold"), "State", "Slots", "Takes", box=None, pad_edge=False)
    for view in views:
        status = view.status
        state = f"{status.state}, failing" if status.error else view.state
        slots = f"{status.slots_held}/{status.settings.concurrency}"
        table.add_row(*map(Text, (str(status.source), state, slots, _takes(status.settings))))
    return table


def queue_page(view: QueueView) -> RenderableType:
    status, settings = view.status, view.status.settings
    slots = f"{status.slots_held} of {settings.concurrency} slots in use"
    parts: list[RenderableType] = [
        Text.assemble((str(status.source), "bold"), f"  {view.state} · {slots}"),
        Text(f"Takes {_takes(settings)}.", "dim"),
    ]
    if uses := _uses(settings):
        parts.append(Text(f"Its tasks {uses}.", "dim"))
    if status.stalled >= settings.max_waiting:
        parts.append(Text(f"None starts while {status.stalled} wait for a person or for an outage to pass.", "yellow"))
    if status.error:
        parts.append(Text(plain(queue_error(status)), "red"))
    elif view.refusal:
        parts.append(Text(plain(_refusing(view)), "red"))
    for group, limit in ROWS_SHOWN.items():
        if rows := [row for row in view.rows if row.group == group]:
            more = f"; the first {limit}, and --json has all" if len(rows) > limit else ""
            parts += [Text(f"\n{group.capitalize()} ({len(rows)}{more})", "bold"), _table(rows[:limit])]
    return Group(*parts)


def _takes(settings: QueueSettings) -> str:
    clauses = (
        "open issues",
        settings.labels and f"labelled {' and '.join(settings.labels)}",
        settings.assignee and f"assigned to {settings.assignee}",
        settings.exclude and f"except {', '.join(settings.exclude)}",
    )
    return one_line(f"{' '.join(clause for clause in clauses if clause)}, the {settings.order} first")


def _uses(settings: QueueSettings) -> str:
    choices = settings.choices
    models = [f"{route} as the {role}" for role, route in choices.role_models.items()]
    if choices.model:
        models.append(f"otherwise {choices.model}" if models else choices.model)
    clauses = (
        models and f"use {', '.join(models)}",
        choices.rotate_tokens and f"hand off at {choices.rotate_tokens:,} tokens",
    )
    return one_line(" and ".join(clause for clause in clauses if isinstance(clause, str)))


def _table(rows: Sequence[Row]) -> Table:
    columns = Column(justify="right"), Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold")
    table = Table(*columns, box=None, show_header=False, pad_edge=False)
    for row in rows:
        about = Text(one_line(row.title))
        if row.reason and row.group != "history":
            about.append(f"\n{one_line(row.reason)}", "dim")
        state = Text(row.state, "bold yellow" if row.needs_person else "")
        table.add_row(str(row.position or ""), Text(str(row.issue)), state, about)
    return table
