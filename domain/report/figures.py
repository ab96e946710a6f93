"""Adds runs and calls up to a report.

Each thing counts at the time when it happened: a start, a merge, a revert, an end, a call. So the dollars are those
that the daily budget counts. What is unknown is None, and is left out of means and medians.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from math import fsum, inf
from statistics import fmean, median
from typing import NamedTuple

from a2d2.domain.report.runs import Run
from a2d2.domain.value import Value

UNKNOWN_REPOSITORY = "unknown"


class Usage(NamedTuple):
    """The calls of one run to one model."""

    run: str
    model: str
    calls: int
    usd: float | None
    unpriced_calls: int
    """These three are for the period, and the next two for the whole run."""
    ever_answered: bool
    ever_priced: bool


class Figures(Value):
    tasks: int
    merged: int
    merged_after_one_round: int
    reverted: int
    reopened: int
    ended: int
    calls: int
    unpriced_calls: int
    """The answered calls whose price is unknown, and so is missing from `usd`."""
    usd: float | None
    usd_per_merged: float | None
    approvals_per_task: float | None
    answers_per_task: float | None
    median_seconds_to_pull_request: float | None
    median_seconds_to_merge: float | None
    """From the opening of the pull request."""
    median_seconds_waiting: float | None
    seconds_waiting: float | None
    incomplete_tasks: int
    """How many of `tasks` have figures that were never recorded."""


class Group(Figures):
    name: str


class Report(Figures):
    since: datetime | None
    until: datetime
    repositories: tuple[Group, ...]
    models: tuple[Group, ...]


@dataclass
class _Share:
    """The runs and calls of one repository or model."""

    runs: list[Run] = field(default_factory=list)
    usages: list[Usage] = field(default_factory=list)


def summarise(runs: Sequence[Run], usages: Sequence[Usage], since: datetime | None, now: datetime) -> Report:
    by_id = {run.id: run for run in _closed_when_replaced(runs)}
    names = _repository_names(runs)
    repositories: dict[str, _Share] = defaultdict(_Share)
    models: dict[str, _Share] = defaultdict(_Share)
    for run in by_id.values():
        repositories[names[run.repository]].runs.append(run)
    for usage in usages:
        user = by_id.get(usage.run)
        repositories[names[user.repository if user else None]].usages.append(usage)
        models[usage.model].usages.append(usage)
        if user and usage.ever_answered:
            models[usage.model].runs.append(user)
    period = since.timestamp() if since else -inf, now.timestamp()
    return Report(
        **dict(_figures(_Share(list(by_id.values()), list(usages)), *period)),
        since=since,
        until=now,
        repositories=_groups(repositories, *period),
        models=_groups(models, *period),
    )


def _closed_when_replaced(runs: Iterable[Run]) -> Iterator[Run]:
    """A run that was terminated in Temporal never saved its end. It counts as ended once another has replaced it."""
    for run, later in pairwise([*sorted(runs, key=lambda run: (run.workflow_id or run.id, run.started_at)), None]):
        assert run, "only the last of the list is None"
        replaced = later and run.state and not run.over_at and later.workflow_id == run.workflow_id
        yield run._replace(state="ended", over_at=later.started_at) if later and replaced else run


def _repository_names(runs: Iterable[Run]) -> dict[str | None, str]:
    """Each repository's name, by its key. Namesakes on different forges go by their keys."""
    names = {run.repository: run.repository_name for run in runs if run.repository and run.repository_name}
    lower = [name.lower() for name in names.values()]
    return {None: UNKNOWN_REPOSITORY, **{key: it if lower.count(it.lower()) == 1 else key for key, it in names.items()}}


def _groups(shares: dict[str, _Share], start: float, now: float) -> tuple[Group, ...]:
    """The groups in which anything happened, the dearest first."""
    groups = (Group(name=name, **dict(_figures(share, start, now))) for name, share in shares.items())
    return tuple(sorted(filter(has_news, groups), key=lambda group: (-(group.usd or 0), -group.tasks, group.name)))


def has_news(figures: Figures) -> bool:
    counts = figures.tasks, figures.merged, figures.reverted, figures.reopened, figures.ended, figures.calls
    return any(counts) or figures.median_seconds_to_pull_request is not None


def _figures(share: _Share, start: float, now: float) -> Figures:
    def inside(moment: float | None) -> bool:
        return moment is not None and moment >= start

    runs, usages = share.runs, share.usages
    started = [run for run in runs if inside(run.started_at)]
    merged = [run for run in runs if inside(run.merged_at)]
    opened = [run.pull_opened_at - run.started_at for run in runs if run.pull_opened_at and inside(run.pull_opened_at)]
    merging = [run.merged_at - run.pull_opened_at for run in merged if run.merged_at and run.pull_opened_at]
    waits = [seconds for run in started if (seconds := _seconds_waiting(run, now)) is not None]
    unpriced_calls = sum(usage.unpriced_calls for usage in usages)
    usd = total_usd([usage.usd for usage in usages], unpriced_calls)
    return Figures(
        tasks=len(started),
        merged=len(merged),
        # The work on an adopted pull request begins as a fix round, which is its first round.
        merged_after_one_round=sum((run.fix_rounds or 0) <= run.adopted for run in merged),
        reverted=sum(inside(run.reverted_at) for run in runs),
        reopened=sum(inside(run.reopened_at) for run in runs),
        ended=sum(run.state == "ended" and inside(run.over_at) for run in runs),
        calls=sum(usage.calls for usage in usages),
        unpriced_calls=unpriced_calls,
        usd=usd,
        usd_per_merged=_per_merged(usd, merged, usages),
        approvals_per_task=_mean(run.approvals for run in started),
        answers_per_task=_mean(run.answers for run in started),
        median_seconds_to_pull_request=_median(opened),
        median_seconds_to_merge=_median(merging),
        median_seconds_waiting=_median(waits),
        seconds_waiting=round(fsum(waits), 1) if waits else None,
        incomplete_tasks=len(started) - len(waits),
    )


def total_usd(amounts: Iterable[float | None], unpriced_calls: int) -> float | None:
    """The sum of the known amounts, or None if there were only calls without a price."""
    known = [usd for usd in amounts if usd is not None]
    return round(fsum(known), 9) if known or not unpriced_calls else None


def _per_merged(usd: float | None, merged: Iterable[Run], usages: Sequence[Usage]) -> float | None:
    """Leaves out the merges of runs that had no price at all, which would otherwise count as free."""
    unpriced = {it.run for it in usages if it.ever_answered} - {it.run for it in usages if it.ever_priced}
    count = sum(run.id not in unpriced for run in merged)
    return round(usd / count, 9) if count and usd is not None else None


def _seconds_waiting(run: Run, now: float) -> float | None:
    if run.waited_seconds is None or run.waiting_since is None:
        return run.waited_seconds
    return run.waited_seconds + max((run.over_at or now) - run.waiting_since, 0)


def _mean(counts: Iterable[int | None]) -> float | None:
    known = [count for count in counts if count is not None]
    return round(fmean(known), 3) if known else None


def _median(seconds: Sequence[float]) -> float | None:
    """Never negative, although a forge's clock may be behind this machine's."""
    return round(max(median(seconds), 0), 1) if seconds else None
