"""The report's figures in words, as the CLI and the panel both show them."""

from collections.abc import Callable
from typing import NamedTuple

from a2d2.domain.report.figures import Figures, Report
from a2d2.interfaces.formatting import count, dollars

NOTHING = "–"
UNKNOWN = "unknown"


class Column(NamedTuple):
    heading: str
    show: Callable[[Figures], str]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:,.1f} d"


def _or_missing(value: float | None, show: Callable[[float], str], *, unknown: object) -> str:
    """Tells a figure that was not recorded from one that has nothing to measure."""
    return show(value) if value is not None else UNKNOWN if unknown else NOTHING


def spend(figures: Figures) -> str:
    return dollars(figures.usd, figures.unpriced_calls)


def per_merged(figures: Figures) -> str:
    return dollars(figures.usd_per_merged, figures.unpriced_calls) if figures.merged else NOTHING


OUTCOMES = (
    Column("Started", lambda it: f"{it.tasks:,}"),
    Column("Merged", lambda it: f"{it.merged:,}"),
    Column("In one round", lambda it: f"{it.merged_after_one_round:,}"),
    Column("Reverted", lambda it: f"{it.reverted:,}"),
    Column("Ended", lambda it: f"{it.ended:,}"),
)
COSTS = (Column("Spend", spend), Column("Per merge", per_merged))
PEOPLE = (
    Column("Approvals per task", lambda it: _or_missing(it.approvals_per_task, "{:.1f}".format, unknown=it.tasks)),
    Column("Answers per task", lambda it: _or_missing(it.answers_per_task, "{:.1f}".format, unknown=it.tasks)),
    Column(
        "Start to PR", lambda it: _or_missing(it.median_seconds_to_pull_request, duration, unknown=it.incomplete_tasks)
    ),
    Column(
        "PR to merge",
        lambda it: _or_missing(it.median_seconds_to_merge, duration, unknown=it.merged and it.incomplete_tasks),
    ),
    Column("Waiting for people", lambda it: _or_missing(it.median_seconds_waiting, duration, unknown=it.tasks)),
)


def period(report: Report) -> str:
    return f"Since {report.since:%Y-%m-%d %H:%M %Z}" if report.since else "All time"


def notes(report: Report) -> list[str]:
    """What a reader must know so as not to misread the figures."""
    waited = f" Tasks waited {duration(report.seconds_waiting)} for people in all." if report.seconds_waiting else ""
    lines = [f"Times are medians.{waited}"]
    if len(report.models) > 1:
        lines.append("A task counts under each model that worked on it, and each dollar under one.")
    if report.reopened:
        lines.append(f"Reopened after the merge: {count(report.reopened, 'issue')}.")
    if report.unpriced_calls:
        calls = count(report.unpriced_calls, "call")
        lines.append(f"The dollars leave out {calls} with an unknown price; a + marks a sum that lacks some.")
    if report.incomplete_tasks:
        tasks = count(report.incomplete_tasks, "task")
        lines.append(f"{tasks} began under 0.1.0, which recorded less. The averages leave out what is unknown.")
    return lines
