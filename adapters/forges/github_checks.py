"""What GitHub's check runs and workflow runs say about a commit. Neither list tells the whole story alone."""

from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Literal

from a2d2.adapters.forges import job_logs, replies
from a2d2.adapters.forges.transport import Forbidden, Transport
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.pulls import Check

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
        return checks + [check for it in latest.values() if (check := _untold(it, runs))]

    async def log_tail(self, run_id: int, limit_characters: int) -> str | None:
        # A job has the ID of its check run, and other apps' check runs are no jobs. Logs expire.
        with suppress(NotFound, Forbidden):
            async with aclosing(self.api.download(f"{self.path}/actions/jobs/{run_id}/logs")) as log:
                if end := await job_logs.tail(log, limit_characters):
                    return end
        with suppress(NotFound, Forbidden):
            return job_logs.last(await self._report(f"{self.path}/check-runs/{run_id}"), limit_characters) or None
        return None

    async def _report(self, path: str) -> str:
        """Linters, and jobs that were never started, say what is wrong only in annotations."""
        output = (await self.api.get(path, replies.CheckRun)).output
        notes = await self.api.get(f"{path}/annotations", list[replies.Annotation], {"per_page": 100})
        failures = (f"{it.path}:{it.start_line}: {it.message}" for it in notes if it.annotation_level == "failure")
        return "\n\n".join(filter(None, (output.title, output.summary, output.text, "\n".join(failures))))

    async def _workflows(self, sha: str) -> list[replies.WorkflowRun] | None:
        """None if the server has no Actions, or the token may not read them."""
        with suppress(NotFound, Forbidden):
            path = f"{self.path}/actions/runs"
            return await self.api.every(path, replies.WorkflowRun, {"head_sha": sha}, key="workflow_runs")
        return None

    async def _runs(self, sha: str, workflows: list[replies.WorkflowRun] | None) -> list[replies.CheckRun]:
        try:
            path = f"{self.path}/commits/{sha}/check-runs"
            return await self.api.every(path, replies.CheckRun, {"filter": "latest"}, key="check_runs")
        except Forbidden as error:  # no fine-grained token can be given this permission
            if workflows is None:
                raise Problem(
                    "The token can read neither the repository's check runs nor its Actions, so the result of CI is "
                    "unknown. Let it read Actions, or use a classic token with the `repo` scope, or `gh auth login`."
                    f"\n{error}"
                ) from error
        return [
            job.but(check_suite=replies.Identified(id=it.check_suite_id))
            for it in workflows
            for job in await self.api.every(f"{self.path}/actions/runs/{it.id}/jobs", replies.CheckRun, key="jobs")
        ]


def _result(run: replies.CheckRun | replies.WorkflowRun) -> Literal["success", "failure", "pending"]:
    if run.status != "completed":
        return "pending"
    return "success" if run.conclusion in ("success", "neutral", "skipped") else "failure"


def _replaces(later: replies.CheckRun, run: replies.CheckRun, origins: dict[int, tuple[int, str]]) -> bool:
    """A workflow that an edit or a label sets off again gets a new suite. But two workflows may share a job's name."""
    if later.name != run.name or later.id <= run.id:
        return False
    ran_again = run.suite != later.suite and run.suite in origins and origins[run.suite] == origins.get(later.suite)
    return ran_again or run.conclusion in ("cancelled", "stale")


def _untold(workflow: replies.WorkflowRun, runs: list[replies.CheckRun]) -> Check | None:
    """A job has no check run while it waits for another job, or its workflow for a maintainer's approval."""
    results = {_result(run) for run in runs if run.suite == workflow.check_suite_id}
    check = Check(name=workflow.name, result="pending", url=workflow.html_url)
    if _result(workflow) == "pending" or workflow.conclusion == "action_required":
        return None if "pending" in results else check
    if workflow.conclusion in ("failure", "startup_failure") and not results:
        return check.but(result="failure", summary=NO_JOBS)
    return None
