"""Renders the report for a terminal, in tables that fit 80 columns."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from a2d2.domain.report.figures import Figures, Report
from a2d2.interfaces import report_words
from a2d2.interfaces.formatting import one_line
from a2d2.interfaces.report_words import COSTS, OUTCOMES, PEOPLE, Column


def report_page(report: Report, width: int) -> RenderableType:
    gap = 2 if width >= 100 else 1  # which leaves a model's name room on one line
    return Group(
        Text(report_words.period(report), "bold"),
        _table(report, (*OUTCOMES, *COSTS), gap),
        Text(),
        _table(report, PEOPLE, gap),
        Text(),
        *(Text(note, "dim") for note in report_words.notes(report)),
    )


def _table(report: Report, columns: Sequence[Column], gap: int) -> Table:
    table = Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="dim")
    table.add_column(overflow="fold")
    for column in columns:
        table.add_column(_on_two_lines(column.heading.upper()), justify="right", no_wrap=True)

    def add(name: str, figures: Figures, style: str = "") -> None:
        table.add_row(Text(one_line(name)), *(column.show(figures) for column in columns), style=style)

    add("Total", report, "bold")
    for heading, groups in ("BY REPOSITORY", report.repositories), ("BY MODEL", report.models):
        if groups:
            table.add_row(heading, style="dim")
        for group in groups:
            add(group.name, group)
    return table


def _on_two_lines(heading: str) -> str:
    words = heading.split()
    splits = ((" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words)))
    return "\n".join(min(splits, key=lambda lines: max(map(len, lines))))
