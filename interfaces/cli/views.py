"""Renders tasks for a terminal. Nothing here prints or reads."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from a2d2.adapters.forges.local.issue_file import FRONT_MATTER
from a2d2.adapters.journal.reporting import Total
from a2d2.domain.task.acceptance import Criterion
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.states import State
from a2d2.domain.task.status import PullStatus, Spend, Status
from a2d2.domain.text.escapes import plain
from a2d2.interfaces.formatting import CHECKS, count, dollars, local_delivery, one_line, tokens

COLUMN_GAP = 2
LEAST_TITLE_WIDTH = 12

STATE_STYLES = {
    State.RUNNING: "cyan",
    State.WAITING_HUMAN: "bold yellow",
    State.WAITING_EVENT: "blue",
    State.ROTATE: "cyan",
    State.PAUSED: "yellow",
    State.BLOCKED: "bold red",
    State.DONE: "green",
    State.ENDED: "dim",
}
MARKS = {"passed": ("✓", "green"), "skipped": ("–", "dim"), "current": ("●", "bold cyan"), "ahead": ("○", "dim")}
PATCH_STYLES = (("diff ", "bold"), ("+++ ", "bold"), ("--- ", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))


def heading(status: Status) -> Text:
    return Text.assemble((status.ref, "bold"), "  ", one_line(status.title))


def road(status: Status) -> Text:
    stops = (Text(f"{MARKS[stop.mark][0]} {stop.stage}", MARKS[stop.mark][1]) for stop in status.road)
    return Text("  ").join(stops)


def cost(spend: Spend) -> str:
    calls = f"{spend.calls} call{'' if spend.calls == 1 else 's'}"
    return calls if spend.usd is None else f"${spend.usd:.2f} in {calls}"


def usage(spend: Spend) -> str:
    if spend.unreported and not spend.input_tokens:
        return "tokens unknown"
    known = f"{tokens(spend.input_tokens)} in ({tokens(spend.cached_tokens)} cached), {tokens(spend.output_tokens)} out"
    return f"{known}, and unknown for {spend.unreported} of the calls" if spend.unreported else known


def conversation(status: Status) -> str:
    talk = status.conversation
    context = f"context {tokens(talk.context_tokens)}" + (
        f"/{tokens(talk.rotate_tokens)}" if talk.rotate_tokens else ""
    )
    return " · ".join(one_line(part) for part in (talk.role, talk.model, context) if part)


def activity(status: Status) -> str:
    if status.tool:
        return one_line(f"{status.tool.name} ({_elapsed(status.tool.since)}): {status.tool.summary}")
    if status.request:
        return one_line(f"Waiting for {status.request.route} ({_elapsed(status.request.since)})")
    return one_line(status.doing or status.reason or "Thinking")


def _elapsed(since: datetime) -> str:
    return f"{max((datetime.now(UTC) - since).total_seconds(), 0):.0f} s"


def gauges(status: Status, spinner: Spinner) -> RenderableType:
    """Renders the live status lines below the transcript of a followed task."""
    return Group(Text(), spinner, road(status), Text(f"{conversation(status)} · {cost(status.spend)}", "dim"))


def document(text: str, title: str) -> RenderableType:
    from rich.markdown import Markdown  # slow, and most statuses have no document

    # Links are spelt out, so that the words of one cannot hide where it leads.
    page = Markdown(FRONT_MATTER.sub("", plain(text)), hyperlinks=False, code_theme="ansi_dark")
    return Panel(page, title=Text(one_line(title), "bold"), title_align="left", border_style="yellow")


def task_page(status: Status) -> Text:
    spend, pull, local = status.spend, status.pull_request, local_delivery(status)
    rows: dict[str, Text | str | None] = {
        "State": Text(status.state, STATE_STYLES[status.state]),
        "Started": f"{status.assignment.started_at.astimezone():%Y-%m-%d %H:%M %Z}",
        "Stage": road(status) or status.stage,
        "Doing": activity(status) if status.state == State.RUNNING or status.request else None,
        "Conversation": f"{status.conversation.number} · {conversation(status)}",
        "Spend": f"{cost(spend)} · {usage(spend)}",
        "Question": status.question,
        "Goal": status.acceptance.goal if status.acceptance else None,
        "Criteria": "\n".join(map(_criterion, status.acceptance.criteria)) if status.acceptance else None,
        "Next step": status.acceptance.next_step if status.acceptance else None,
        "Blockers": "\n".join(status.acceptance.blockers) if status.acceptance else None,
        "Part of": f"#{status.parent}" if status.parent else None,
        "Subtasks": "\n".join(f"#{each.number} {each.state}: {one_line(each.title)}" for each in status.subtasks),
        "Subagents": "\n".join(f"{each.id} ({each.role}, {each.stage})" for each in status.subagents),
        "Unread": f"{status.pending_events} for the model" if status.pending_events else None,
        "Pull request": f"{pull.url} ({_pull(pull)})" if pull and not local else None,
        "Reverted": _noticed(status.reverted_at),
        "Reopened": _noticed(status.reopened_at),
        "Evidence": "\n".join(status.findings),
        "Merge check": pull.merge_check.text if pull and pull.merge_check else None,
        "Not applied": "\n".join(pull.warnings) if pull else None,
        "Branch": f"{status.branch} ({local})" if local else status.branch,
        "Workspace": status.workspace,
        "Network": status.network_refusal,
        "Images": " ".join(status.images_left_out),
        "Relay": status.relay_error and f"Polling instead. {status.relay_error}",
        "Last error": status.last_error,
    }
    lines = [
        Text.assemble((f"{label:<14}", "dim"), value if isinstance(value, Text) else _indented(value))
        for label, value in rows.items()
        if value
    ]
    return Text("\n").join([heading(status), *lines])


def task_table(statuses: Sequence[Status], width: int) -> Table:
    """Where the width leaves the titles no room beside the rest, each goes under its task's name."""
    headings, rows = ("TASK", "STATE", "STAGE", "PR", "STARTED", "SPEND"), [_task_cells(each) for each in statuses]
    taken = sum(max(map(len, column)) + COLUMN_GAP for column in zip(headings, *rows, strict=True))
    beside = width - taken >= LEAST_TITLE_WIDTH
    columns = [Column(name, no_wrap=True) for name in headings]
    if beside:
        columns.append(Column("TITLE", overflow="fold"))
    else:
        columns[0] = Column("TASK", overflow="fold")
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for status, (ref, *facts) in zip(statuses, rows, strict=True):
        title = Text(one_line(status.title), "" if beside else "dim")
        table.add_row(*((ref, *facts, title) if beside else (Text.assemble(ref, "\n", title), *facts)))
    return table


def _task_cells(status: Status) -> tuple[Text, ...]:
    pull = "branch" if local_delivery(status) else f"#{status.pull_request.number}" if status.pull_request else ""
    spend = "" if status.spend.usd is None else f"${status.spend.usd:.2f}"
    facts = status.stage, pull, _day(status.assignment.started_at), spend
    return Text(status.ref), Text(status.state, STATE_STYLES[status.state]), *map(Text, facts)


def task_total(statuses: Sequence[Status], total: Total, replaced_usd: float) -> Text:
    """Words the spend of all runs, and says why the list may add up to something else."""
    sentences = [f"Total: {dollars(total.usd, total.unpriced_calls)} for {count(len(statuses), 'task')}."]
    if total.usd is None:
        sentences = [f"Total: {count(len(statuses), 'task')}."]
    if replaced_usd:
        sentences.append(f"That includes {dollars(replaced_usd)} for runs that --again replaced.")
    if any(status.parent for status in statuses):
        sentences.append("A subtask's spend is also in its parent's row.")
    if total.unpriced_calls:
        sentences.append(f"The price of {count(total.unpriced_calls, 'call')} is unknown.")
    return Text(" ".join(sentences))


def _day(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%b %d}" if local.year == datetime.now().astimezone().year else f"{local:%Y-%m-%d}"


def stage_table(stages: Sequence[Stage], current: str) -> Table:
    whole = (Column(name, no_wrap=True) for name in ("", "STAGE", "ROLE", "REVIEW"))
    table = Table(*whole, "PURPOSE", box=None, pad_edge=False, header_style="dim")
    for stage in stages:
        mark, style = MARKS["current"] if stage.name == current else ("", "")
        table.add_row(mark, stage.name, stage.role, stage.review, Text(one_line(stage.summary)), style=style)
    return table


def coloured_patch(patch: str) -> Text:
    text = Text()
    for line in plain(patch).splitlines(keepends=True):
        text.append(line, next((style for start, style in PATCH_STYLES if line.startswith(start)), ""))
    return text


def _criterion(criterion: Criterion) -> str:
    mark = "✓" if criterion.met else "✗" if criterion.passed is False else "○"
    return one_line(f"{mark} {criterion.text}" + (f" ({criterion.evidence})" if criterion.evidence else ""))


def _pull(pull: PullStatus) -> str:
    details = (CHECKS[pull.checks], (pull.review or "").replace("_", " ")) if pull.state == "open" else ()
    return ", ".join(part for part in (pull.state, *details) if part)


def _noticed(moment: datetime | None) -> str | None:
    return f"Noticed {moment.astimezone():%F %R}" if moment else None


def _indented(text: str) -> str:
    return plain(text).strip().replace("\n", "\n" + " " * 14)
