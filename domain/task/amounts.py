"""Reads the budget at the start of what a person wrote after `resume`.

A number is a budget only alone, with `$` or after its option. Otherwise it begins a sentence: "3 tests still fail".
"""

import re

from a2d2.domain.task.budgets import Totals

_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})"
_USD = rf"(?P<budget_usd>{_NUMBER}(?:\.\d+)?|\.\d+)"
_SIGN = r"[$\uff04]"
_CLOSE = r"[`*]*[.,:;!\u3002\uff01\uff0c\uff1a\uff1b]?\s*"
_END = rf"(?![a-z\d_%]|[.,/-]\d){_CLOSE}"

ALONE = re.compile(rf"[`*]*(?:usd ?)?{_SIGN}? ?{_USD} ?(?:{_SIGN}|usd|dollars?|\u7f8e[\u5143\u91d1])?{_CLOSE}", re.I)
WITH_SIGN = tuple(re.compile(rf"[`*]*{form}{_END}", re.I) for form in (_SIGN + _USD, _USD + _SIGN))
OPTIONS = (
    re.compile(rf"--budget-usd[ =]{_SIGN}?{_USD}{_END}"),
    re.compile(rf"--budget-calls[ =](?P<budget_calls>{_NUMBER}){_END}"),
)
"""The terminal's, which the comment about a spent budget shows."""


def split_totals(text: str) -> tuple[Totals, str]:
    """Returns the limits that the text begins with, and the words after them."""
    found = ALONE.fullmatch(text) or _first_match(text, *WITH_SIGN, *OPTIONS)
    if not (found and (totals := _totals(found)).given):
        return Totals(), text
    rest = text[found.end() :]
    if (found := _first_match(rest, *OPTIONS)) and (second := _totals(found)).given:
        return second.over(totals), rest[found.end() :]
    return totals, rest


def _first_match(text: str, *forms: re.Pattern[str]) -> re.Match[str] | None:
    return next(filter(None, (form.match(text) for form in forms)), None)


def _totals(found: re.Match[str]) -> Totals:
    return Totals.model_validate({name: float(it.replace(",", "")) for name, it in found.groupdict().items()})
