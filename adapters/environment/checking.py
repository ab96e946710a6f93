"""Runs a recipe's check in a workspace, and reads the reports that it leaves."""

import asyncio
import shlex
import signal
from collections.abc import Callable, Mapping
from pathlib import Path

from a2d2.adapters.environment.printed_failures import printed_failures
from a2d2.adapters.environment.reports import JUnitReport, ran_no_test, read_reports
from a2d2.adapters.sandbox.output import describe_output
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.standing import ServiceFailed, StandingSandbox
from a2d2.config.wording import Wording
from a2d2.domain.environment.checks import CheckResult, CommandResult, bounded_details
from a2d2.domain.environment.recipe import REPORTS_VARIABLE

# Maven and Gradle choose their own folders.
GATHER_REPORTS = """
find . -name node_modules -prune -o -type f -name 'TEST-*.xml' -newer "$A2D2_REPORTS/started" \\
    \\( -path '*/surefire-reports/*' -o -path '*/build/test-results/*' \\) -print0 |
    while IFS= read -rd '' file; do cp "$file" "$A2D2_REPORTS/$((n += 1)).xml"; done
"""
HOUSEKEEPING_SECONDS = 120
SEARCHED_BYTES = 5_000_000
"""How much of a command's output is searched for failing tests."""
KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
"""Signals that come from outside, as when memory runs out. A crash, such as SIGSEGV, is the code's own doing."""
INTERRUPTED_CODES = {None, *(-number for number in KILLS), *(128 + number for number in KILLS)}
DISK_FULL = "No space left on device"


async def run_checks(
    sandbox: Sandbox, seconds: float, word: Wording, on_output: Callable[[bytes], None]
) -> CheckResult:
    """Each command has that many seconds."""
    assert sandbox.recipe, "the recipe has the commands"
    standing, results = StandingSandbox(sandbox), []
    try:
        for number, command in enumerate(sandbox.recipe.check):
            on_output(f"$ {command}\n".encode())
            try:
                results.append(await _run(standing, sandbox, str(number), command, seconds, word, on_output))
            except ServiceFailed as failure:
                on_output(f"{failure}\n".encode())
                results.append(CommandResult(command=command, passed=False, output=str(failure), interrupted=True))
    finally:
        await asyncio.shield(standing.stop())
    return CheckResult(commands=tuple(results))


async def _run(
    standing: StandingSandbox,
    sandbox: Sandbox,
    name: str,
    command: str,
    seconds: float,
    word: Wording,
    on_output: Callable[[bytes], None],
) -> CommandResult:
    assert sandbox.recipe
    reports = sandbox.reports_inside / name
    variables = _report_variables(reports, sandbox.recipe.env)

    async def run_quietly(script: str) -> None:
        await standing.run(script, timeout_seconds=HOUSEKEEPING_SECONDS, variables=variables, offline=True)

    printed = bytearray()

    def take(chunk: bytes) -> None:
        on_output(chunk)
        printed.extend(chunk[: SEARCHED_BYTES - len(printed)])

    await run_quietly('mkdir "$A2D2_REPORTS" && touch "$A2D2_REPORTS/started"')
    output = await standing.run(command, timeout_seconds=seconds, on_output=take, variables=variables, offline=True)
    report: JUnitReport | None = None
    if output.exit_code is not None:  # or the reports tell only of the tests that ran before it was stopped
        await run_quietly(GATHER_REPORTS)
        report = await asyncio.to_thread(read_reports, [sandbox.reports / name])
    details = report.details if report else {}
    if output.exit_code != 0 and not details:
        details = await asyncio.to_thread(printed_failures, printed.decode(errors="replace").replace("\0", "\ufffd"))
    return CommandResult(
        command=command,
        passed=output.exit_code == 0,
        output=describe_output(output.but(saved_at=None), seconds, word, timed_out="cause.check_timed_out"),
        silent=not output.text.strip(),
        ran_no_test=not report.ran if report else ran_no_test(output.text),
        passes=report.passed if report else None,
        failures=report.failures if report else frozenset(),
        details=bounded_details(details),
        interrupted=output.exit_code in INTERRUPTED_CODES or (output.exit_code != 0 and DISK_FULL in output.text),
    )


def _report_variables(reports: Path, own: Mapping[str, str]) -> dict[str, str]:
    """Variables also reach a runner that make or a script starts. These decide only how much a failing run reports."""
    pytest = [f"--junitxml={reports}/pytest.xml", "--continue-on-collection-errors", "--maxfail=0"]
    return {
        REPORTS_VARIABLE: str(reports),
        "PYTEST_ADDOPTS": f"{shlex.join(pytest)} {own.get('PYTEST_ADDOPTS', '')}".strip(),
        "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true",
    }
