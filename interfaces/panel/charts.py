"""Lays out the report's bar charts. Places are percentages of the plot, so that it stretches and its text does not."""

from collections.abc import Callable, Sequence
from itertools import count
from math import ceil
from typing import NamedTuple

from a2d2.adapters.journal.reporting import Part, Timeline
from a2d2.interfaces.formatting import dollars

MOST_LINES = 4
MOST_LABELS = 5
BAR_SHARE = 0.7
"""How much of a part's width its bars take."""
FEWEST_PARTS = 7
"""With fewer parts, the bars are no wider than with this many."""
DATE_FORMATS = {"day": "%b %d", "week": "%b %d", "month": "%b %Y", "year": "%Y"}


class Series(NamedTuple):
    name: str
    value: Callable[[Part], float]
    words: Callable[[Part], str]


class Bar(NamedTuple):
    series: str
    title: str
    x: float
    width: float
    height: float


class Label(NamedTuple):
    text: str
    at: float


class Chart(NamedTuple):
    bars: list[Bar]
    lines: list[Label]
    """The grid's lines, from the top."""
    dates: list[Label]
    unpriced: list[Label]
    """The parts that have calls without a price."""


SPEND = Series("spend", lambda part: part.usd or 0, lambda part: dollars(part.usd, part.unpriced_calls))
STARTED = Series("started", lambda part: part.tasks, lambda part: f"{part.tasks:,} started")
MERGED = Series("merged", lambda part: part.merged, lambda part: f"{part.merged:,} merged")


def spend(timeline: Timeline) -> Chart:
    chart = _chart(timeline, [SPEND], 0.01, lambda usd, step: f"${usd:,.{2 if step < 1 else 0}f}")
    parts = zip(timeline.parts, _middles(timeline), strict=True)
    return chart._replace(unpriced=[Label(date(timeline, part), at) for part, at in parts if part.unpriced_calls])


def tasks(timeline: Timeline) -> Chart:
    return _chart(timeline, [STARTED, MERGED], 1, lambda number, _: f"{number:,.0f}")


def date(timeline: Timeline, part: Part) -> str:
    return part.start.strftime(DATE_FORMATS[timeline.unit])


def _chart(
    timeline: Timeline, series: Sequence[Series], least_step: float, word: Callable[[float, float], str]
) -> Chart:
    parts, middles = timeline.parts, _middles(timeline)
    highest = max((each.value(part) for each in series for part in parts), default=0)
    steps = (least_step * factor * 10**power for power in count() for factor in (1, 2, 5))
    step = next(step for step in steps if step * MOST_LINES >= highest)
    lines = max(ceil(highest / step), 1)
    width = 100 * BAR_SHARE / max(len(parts), FEWEST_PARTS) / len(series)
    bars = [
        Bar(
            series=each.name,
            title=f"{date(timeline, part)}: {each.words(part)}",
            x=middle + (place - len(series) / 2) * width,
            width=width,
            height=100 * each.value(part) / (lines * step),
        )
        for part, middle in zip(parts, middles, strict=True)
        for place, each in enumerate(series)
        if each.value(part)
    ]
    dates = [Label(date(timeline, part), at) for part, at in zip(parts, middles, strict=True)]
    every = ceil(len(parts) / MOST_LABELS) or 1
    return Chart(
        bars=bars,
        lines=[Label(word(line * step, step), 100 - 100 * line / lines) for line in range(lines, -1, -1)],
        dates=dates[(every - 1) // 2 :: every],
        unpriced=[],
    )


def _middles(timeline: Timeline) -> list[float]:
    return [100 * (place + 0.5) / len(timeline.parts) for place in range(len(timeline.parts))]
