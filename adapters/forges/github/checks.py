"""What GitHub's check runs and workflow runs say about a commit, and the end of a failed job's log.

Both lists are read, because each lacks results that the other has.
"""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass

from a2d2.adapters.forges.github import checks
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.transport import Transport
from a2d2.domain.errors import Forbidden, NotFound, Problem
from a2d2.domain.forge.pulls import Check, CheckOutcome
from a2d2.domain.text.escapes import plain

NO_JOBS = "The workflow started no job. Its file may be invalid."


@dataclass(frozen=True)
class GitHubChecks:
    api: Transport
    path: str

    async def of(self, sha: str) -> list[Check]:
        # In this order, so that a workflow which has finished has all its jobs in the second list.
        workflows = await self._workflows(sha)
        runs = await self._runs(sha, workflows)
        origins = {it.check_suite_id: it.origin for it in workflows or ()}
        checks = [
            Check(name=run.name, result=_result(run), url=run.html_url, summary=run.output.title, run_id=run.id)
            for run in runs
            if not any(_replaces(later, run, origins) for later in runs)
        ]
        latest = {it.origin: it for it in sorted(workflows or (), key=lambda it: it.id)}
        return checks + [check for it in latest.values() if (check := _workflow_check(it, runs))]

    async def log_tail(self, run_id: int, limit_characters: int) -> str | None:
        # A job has the ID of its check run, and other apps' check runs are no jobs. Logs expire.
        with suppress(NotFound, Forbidden):
            async with aclosing(self.api.download(f"{self.path}/actions/jobs/{run_id}/logs")) as log:
                if end := await checks.tail(log, limit_characters):
                    return end
        with suppress(NotFound, Forbidden):
            return checks.last(await self._report(f"{self.path}/check-runs/{run_id}"), limit_characters) or None
        return None

    async def _report(self, path: str) -> str:
        """Reads what a check run reported. Linters and jobs that never started give the cause only in annotations."""
        output = (await self.api.get(path, schemas.CheckRun)).output
        notes = await self.api.get(f"{path}/annotations", list[schemas.Annotation], {"per_page": 100})
        failures = (f"{it.path}:{it.start_line}: {it.message}" for it in notes if it.annotation_level == "failure")
        return "\n\n".join(filter(None, (output.title, output.summary, output.text, "\n".join(failures))))

    async def _workflows(self, sha: str) -> list[schemas.WorkflowRun] | None:
        """Lists the commit's workflow runs: none if the server has no Actions, or the token may not read them."""
        with suppress(NotFound, Forbidden):
            path = f"{self.path}/actions/runs"
            return await self.api.every(path, schemas.WorkflowRun, {"head_sha": sha}, key="workflow_runs")
        return None

    async def _runs(self, sha: str, workflows: list[schemas.WorkflowRun] | None) -> list[schemas.CheckRun]:
        try:
            path = f"{self.path}/commits/{sha}/check-runs"
            return await self.api.every(path, schemas.CheckRun, {"filter": "latest"}, key="check_runs")
        except Forbidden as error:  # no fine-grained token can be given this permission
            if workflows is None:
                raise Problem(
                    "The token can read neither the repository's check runs nor its Actions, so the result of CI is "
                    "unknown. Let it read Actions, or use a classic token with the `repo` scope, or `gh auth login`."
                    f"\n{error}"
                ) from error
        return [
            job.but(check_suite=schemas.Identified(id=it.check_suite_id))
            for it in workflows
            for job in await self.api.every(f"{self.path}/actions/runs/{it.id}/jobs", schemas.CheckRun, key="jobs")
        ]


def _result(run: schemas.CheckRun | schemas.WorkflowRun) -> CheckOutcome:
    if run.status != "completed":
        return "pending"
    if run.conclusion in ("cancelled", "stale", "action_required"):
        return "inconclusive"
    return "success" if run.conclusion in ("success", "neutral", "skipped") else "failure"


def _replaces(later: schemas.CheckRun, run: schemas.CheckRun, origins: dict[int, tuple[int, str]]) -> bool:
    """Whether one check run supersedes another.

    A workflow that an edit or a label starts again gets a new suite. But two workflows may share a job's name.
    """
    if later.name != run.name or later.id <= run.id:
        return False
    ran_again = run.suite != later.suite and run.suite in origins and origins[run.suite] == origins.get(later.suite)
    return ran_again or run.conclusion in ("cancelled", "stale")


def _workflow_check(workflow: schemas.WorkflowRun, runs: list[schemas.CheckRun]) -> Check | None:
    """Makes a check for a workflow whose state no check run shows, as when it waits for a job or an approval."""
    results = {_result(run) for run in runs if run.suite == workflow.check_suite_id}
    check = Check(name=workflow.name, result="pending", url=workflow.html_url)
    if _result(workflow) == "pending":
        return None if "pending" in results else check
    if _result(workflow) == "inconclusive" and results <= {"success"}:
        return check.but(result="inconclusive")
    if workflow.conclusion in ("failure", "startup_failure") and not results:
        return check.but(result="failure", summary=NO_JOBS)
    return None


MAX_LINE_CHARACTERS = 100_000
TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
LANDMARK = re.compile(r"^(?:(?P<error>##\[error\])|Post job cleanup\.$)", re.MULTILINE)


async def tail(log: AsyncIterator[str], limit_characters: int) -> str:
    """Returns a log's end, without the clean-up after an error, which is often long enough to push the error out."""
    kept, failed = "", False
    async for lines in _whole_lines(log):
        text = plain(TIMESTAMP.sub("", lines))
        for landmark in LANDMARK.finditer(text):
            if landmark["error"]:
                failed = True
            elif failed:
                return last(kept + text[: landmark.start()], limit_characters)
        kept = (kept + text)[-limit_characters - 1 :]
    return last(kept, limit_characters)


def last(text: str, limit_characters: int) -> str:
    text = text.strip()
    return text[max(len(text) - limit_characters, 0) :]


async def _whole_lines(chunks: AsyncIterator[str]) -> AsyncIterator[str]:
    rest = ""
    async for chunk in chunks:
        lines, newline, rest = (rest + chunk).rpartition("\n")
        yield lines + newline
        rest = rest[-MAX_LINE_CHARACTERS:]
    yield rest
