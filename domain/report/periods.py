"""Reads the start of a period as people type it, and divides a period for a chart. Days are the local ones."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal

from a2d2.domain.errors import Problem

FORMS = "a span such as 12h, 7d, 2w or 3mo; today, yesterday or a weekday; a date such as 2026-03-01; or all"

SPAN = re.compile(r"(?:(?:last|past) ?)?(?P<count>\d+(?:\.\d+)?|an? )? ?(?P<unit>[a-z]+)(?: ago)?")
UNIT_HOURS = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 1),
    **dict.fromkeys(("d", "day", "days"), 24),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7 * 24),
    **dict.fromkeys(("mo", "month", "months"), 30 * 24),
    **dict.fromkeys(("y", "yr", "year", "years"), 365 * 24),
}
"""A bare `m` is left out, since it could be minutes or months."""
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

Unit = Literal["day", "week", "month", "year"]
LONGEST_DAYS: dict[Unit, int] = {"day": 45, "week": 280, "month": 1200}
"""The longest period that each unit divides, so that a chart has at most about 45 bars."""


def parse_since(text: str, now: datetime) -> datetime | None:
    """Returns when the period begins, in local time, or None for all time."""
    words = " ".join(text.lower().split())
    if words == "all":
        return None
    since = None
    with suppress(ValueError, OverflowError):
        since = (_day(words, now.astimezone().date()) or _span(words, now) or _date(words)).astimezone()
    if since is None:
        raise Problem(f"{text!r} is not a time. Give {FORMS}.")
    if since > now:
        raise Problem(f"{text!r} is in the future. Give {FORMS}.")
    return since


def _day(words: str, today: date) -> datetime | None:
    days_ago = {"today": 0, "yesterday": 1}
    for number, name in enumerate(WEEKDAYS):
        days = (today.weekday() - number) % 7
        days_ago |= {name: days, name[:3]: days, f"last {name}": days or 7}
    return _midnight(today - timedelta(days_ago[words])) if words in days_ago else None


def _span(words: str, now: datetime) -> datetime | None:
    if not (span := SPAN.fullmatch(words)) or span["unit"] not in UNIT_HOURS:
        return None
    count = float(span["count"]) if span["count"] and span["count"][0].isdigit() else 1
    return now - timedelta(hours=count * UNIT_HOURS[span["unit"]])


def _date(words: str) -> datetime:
    if day := re.fullmatch(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?))?", words):
        return _midnight(date(int(day[1]), int(day[2]), int(day[3] or 1)))
    return datetime.fromisoformat(words.upper())


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


def divide(start: datetime, now: datetime) -> tuple[Unit, list[datetime]]:
    """Returns a unit that suits the period, and when each of its parts begins. The first begins with the period."""
    unit = next((unit for unit, days in LONGEST_DAYS.items() if (now - start).days <= days), None) or "year"
    first, today = start.astimezone().date(), now.astimezone().date()
    days = (first + timedelta(number + 1) for number in range((today - first).days))
    return unit, [start.astimezone(), *(_midnight(day) for day in days if _begins(unit, day))]


def _begins(unit: Unit, day: date) -> bool:
    return {"day": True, "week": day.weekday() == 0, "month": day.day == 1, "year": day.day == day.month == 1}[unit]
