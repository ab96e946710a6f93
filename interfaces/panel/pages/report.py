"""The report page: what was done and what it cost, over time, by repository and by model."""

import asyncio
from datetime import datetime

from a2d2.adapters.journal.opening import open_home_database
from a2d2.adapters.journal.reporting import Timeline, read_report, read_timeline
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.report.figures import Report
from a2d2.domain.report.periods import parse_since
from a2d2.interfaces import report_words
from a2d2.interfaces.panel import charts
from a2d2.interfaces.panel.rendering import TEMPLATES
from a2d2.interfaces.panel.routing import Client, Router

router = Router()
TEMPLATES.globals.update(report_words=report_words, charts=charts)


class ReportPage(Report):
    """What `a2d2 report --json` prints, and the chart's figures."""

    timeline: Timeline


@router.page("/report", "report.html")
async def report(tasks: Client, since: str = "all") -> ReportPage:
    """`since` is as for `a2d2 report --since`."""
    now = datetime.now().astimezone()
    return await asyncio.to_thread(_read, tasks, parse_since(since.strip() or "all", now), now)


def _read(tasks: Tasks, since: datetime | None, now: datetime) -> ReportPage:
    database = open_home_database(tasks.home, tasks.settings)
    return ReportPage(**dict(read_report(database, since, now)), timeline=read_timeline(database, since, now))
