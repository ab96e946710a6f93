"""Turns the scripts of a package.json into checks that run once and, where the runner can, write JUnit XML."""

import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase

from a2d2.domain.environment.detection.part import report_file

_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "test:run", "unit", "tests")
_CALL = re.compile(r"(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?(?:-s |--silent )?([\w:.-]+)")
_PREFIX = r"(?:(?:cross-env|npx|c8|nyc|\w+=\S+) )*"
_NEEDS_BROWSER = re.compile(r"\b(playwright test|cypress|karma|wdio|testcafe|ng test)\b")
_ONLY_LINTS = re.compile(
    rf"{_PREFIX}(eslint|prettier|xo|standard|biome|oxlint|stylelint|tsd|tsc .*--noEmit|echo|exit)\b"
)
_MAX_CALL_DEPTH = 4


def test_script(scripts: Mapping[str, str]) -> str | None:
    """The name of the script that runs tests which need no browser."""
    for name in _TEST_SCRIPTS:
        steps = [_resolved(step, scripts) for step in _steps(scripts.get(name, ""), scripts)]
        if not any(map(_NEEDS_BROWSER.search, steps)) and not all(map(_ONLY_LINTS.match, steps)):
            return name
    return None


def script_checks(scripts: Mapping[str, str], name: str, manager: str, folder: str, *, direct: bool) -> list[str]:
    """The script as checks. `direct` says whether the project's programs can be run without its package manager.

    A runner that writes a report gets a check to itself, so that the report explains that check's result.
    """
    whole = f"{manager} run {name}"
    if not direct or re.search(r"[;|]|\bcd |\$\{?npm_", scripts[name]):
        return [whole]
    hooks = [[f"{manager} run {hook}"] if hook in scripts else [] for hook in (f"pre{name}", f"post{name}")]
    steps = [*hooks[0], *_steps(scripts[name], scripts, manager), *hooks[1]]
    for index, step in enumerate(steps):
        if runner := _run_once_with_report(_resolved(step, scripts), folder):
            builds = [each for each in steps[:index] if not _ONLY_LINTS.match(_resolved(each, scripts))]
            others = [each for each in steps if each not in (step, *builds)]
            return [" && ".join([*builds, runner]), *([" && ".join([*builds, *others])] if others else [])]
    return [whole]


def _steps(script: str, scripts: Mapping[str, str], manager: str = "npm") -> list[str]:
    """The commands that `&&` joins, with a call for each script that a pattern names."""
    steps = []
    for step in filter(None, map(str.strip, script.split("&&"))):
        patterns = []
        if by_prefix := re.fullmatch(r"""pnpm run ["']?/\^([\w:-]+)(\.[*+])?/["']?""", step):
            patterns = [f"{by_prefix[1]}*"]
        elif re.match(r"(run-[sp]|npm-run-all) ", step):
            patterns = [word.strip("\"'") for word in step.split()[1:20]]
        names = [name for pattern in patterns for name in scripts if fnmatchcase(name, pattern)]
        steps += [f"{manager} run {shlex.quote(name)}" for name in names] or [step]
    return steps


def _resolved(step: str, scripts: Mapping[str, str]) -> str:
    """The text of the script that the step only calls; else the step."""
    for _ in range(_MAX_CALL_DEPTH):
        call = _CALL.fullmatch(step)
        if not call or call[1] not in scripts or f"pre{call[1]}" in scripts:
            break
        step = scripts[call[1]].strip()
    return step


def _run_once_with_report(step: str, folder: str) -> str | None:
    """The step, changed so that it does not watch and writes a report; None if it needs no change or allows none."""
    if re.search(r"[;|&>#]|\$\{?npm_", step):
        return None
    once = re.sub(r" (--watch(All)?(=true)?|--ui)(?= |$)", "", step)
    if vitest := re.match(rf"({_PREFIX}vitest)( run| watch| dev)?(?= |$)", once):
        report = f"--reporter=default --reporter=junit --outputFile.junit={report_file('vitest', folder)}"
        return f"{vitest[1]} run{once[vitest.end() :]} {report}"
    if (node := re.match(rf"{_PREFIX}(node|tsx) (.* )?--test(?= |$)", once)) and "--test-reporter" not in once:
        report = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit"
        return f"{node[0]} {report} --test-reporter-destination={report_file('node', folder)}{once[node.end() :]}"
    if re.match(rf"{_PREFIX}bun test\b", once):
        return f"{once} --reporter=junit --reporter-outfile={report_file('bun', folder)}"
    if re.match(rf"{_PREFIX}(react-scripts|craco) test\b", once):
        return f"{once} --watchAll=false"
    return once if once != step else None
