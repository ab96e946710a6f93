"""Reads the report from the journal. The database adds the calls up, since there are a hundred or so for each run."""

from datetime import datetime
from math import inf

from sqlalchemy import func, select

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.database import Database
from a2d2.domain.report.figures import Report, Usage, summarise, total_usd
from a2d2.domain.report.periods import Unit, divide
from a2d2.domain.report.runs import Run
from a2d2.domain.value import Value

_calls, _runs = tables.calls.c, tables.runs.c
# A call that failed, or is under way, has no tokens either, and no bill is missing for it.
_UNPRICED = _calls.usd.is_(None) & _calls.input_tokens.is_not(None)


class Total(Value):
    """What a set of calls has cost."""

    usd: float | None
    unpriced_calls: int


class Part(Total):
    """A day of a period, or a longer part."""

    start: datetime
    tasks: int
    merged: int


class Timeline(Value):
    unit: Unit = "day"
    parts: tuple[Part, ...] = ()


def read_report(database: Database, since: datetime | None, now: datetime) -> Report:
    inside = _calls.sent_at >= (since.timestamp() if since else 0)
    usages = select(
        _calls.task,
        _calls.route,
        func.count().filter(inside),
        func.sum(_calls.usd).filter(inside),
        func.count().filter(inside & _UNPRICED),
        func.count(_calls.input_tokens) > 0,
        func.count(_calls.usd) > 0,
    ).group_by(_calls.task, _calls.route)
    with database.transaction() as connection:
        used = [Usage(*row) for row in connection.execute(usages)]
        runs = [Run(*row) for row in connection.execute(select(*(_runs[name] for name in Run._fields)))]
    return summarise(runs, used, since, now)


def read_total(database: Database, start: float = 0, end: float = inf) -> Total:
    """The cost of all the calls between two timestamps, whichever run made them."""
    query = select(func.sum(_calls.usd), func.count().filter(_UNPRICED))
    if (start, end) != (0, inf):  # for all time, the index would only slow it down
        query = query.where(_calls.sent_at >= start, _calls.sent_at < end)
    with database.transaction() as connection:
        usd, unpriced_calls = connection.execute(query).one()
    return Total(usd=total_usd([usd], unpriced_calls), unpriced_calls=unpriced_calls)


def read_replaced_usd(database: Database) -> float:
    """What the runs cost that `start --again` has replaced, with their subtasks."""
    latest_start = func.max(_runs.started_at).over(partition_by=_runs.workflow_id)
    runs = select(_runs.id, (_runs.workflow_id.is_(None) | (_runs.started_at < latest_start)).label("replaced"))
    replaced = runs.subquery().c
    query = select(func.sum(_calls.usd)).where(_calls.account.in_(select(replaced.id).where(replaced.replaced)))
    with database.transaction() as connection:
        return connection.scalar(query) or 0


def read_timeline(database: Database, since: datetime | None, now: datetime) -> Timeline:
    """Divides the period, from the first task on, into days or longer parts."""
    with database.transaction() as connection:
        runs = connection.execute(select(_runs.started_at, _runs.merged_at)).all()
    if not runs:
        return Timeline()
    first = min(now.timestamp(), *(started_at for started_at, _ in runs))
    unit, starts = divide(datetime.fromtimestamp(max(first, since.timestamp() if since else 0)).astimezone(), now)
    # The first part begins with the period itself, which the first task's rounded start might miss.
    edges = [since.timestamp() if since else 0, *(start.timestamp() for start in starts[1:]), inf]
    parts = (
        Part(
            **dict(read_total(database, low, high)),
            start=start,
            tasks=sum(low <= started_at < high for started_at, _ in runs),
            merged=sum(merged_at is not None and low <= merged_at < high for _, merged_at in runs),
        )
        for start, low, high in zip(starts, edges, edges[1:], strict=False)
    )
    return Timeline(unit=unit, parts=tuple(parts))
