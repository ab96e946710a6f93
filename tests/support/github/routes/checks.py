"""The two ways in which CI reports on a commit. Neither shows in the other's list."""

from tests.support.github import views
from tests.support.github.routing import Refusal, Routes, not_found
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Status
from tests.support.loopback import Reply

routes = Routes()

STORAGE = "/_storage/"


@routes("POST", "{repo}/statuses/{sha}", 201)
def set_status(call, sha):
    call.require("write")
    call.repository.statuses.append(Status(sha, **body_of(call, "ReposOwnerRepoStatusesShaPostBody")))
    return _status(call.repository.statuses[-1], "Status")


@routes("GET", "{repo}/commits/{sha}/status")
def get_combined_status(call, sha):
    latest = list({it.context.lower(): it for it in call.repository.statuses if it.sha == sha}.values())
    states = {it.state for it in latest}
    return shaped(
        "CombinedCommitStatus",
        sha=sha,
        state="failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending",
        total_count=len(latest),
        statuses=[_status(it, "SimpleCommitStatus") for it in call.page(latest)],
        repository=views.repository(call, "MinimalRepository"),
    )


@routes("GET", "{repo}/commits/{sha}/check-runs")
def list_check_runs(call, sha):
    _refuse_fine_grained(call)
    runs = [it for it in call.repository.check_runs if it.sha == sha]
    if call.query.get("filter", "latest") == "latest":
        runs = list({(it.suite, it.name): it for it in runs}.values())
    return shaped(
        "ReposOwnerRepoCommitsRefCheckRunsGetResponse200",
        total_count=len(runs),
        check_runs=[_check_run(call, it) for it in call.page(runs[::-1])],
    )


@routes("GET", "{repo}/check-runs/{run_id}")
def get_check_run(call, run_id):
    _refuse_fine_grained(call)
    return _check_run(call, _run(call, run_id))


@routes("GET", "{repo}/check-runs/{run_id}/annotations")
def list_annotations(call, run_id):
    _refuse_fine_grained(call)
    return [
        shaped("CheckAnnotation", path="cart.py", start_line=1, annotation_level=level, message=message)
        for level, message in call.page(_run(call, run_id).annotations)
    ]


@routes("GET", "{repo}/actions/runs")
def list_workflow_runs(call):
    runs = [it for it in call.repository.workflow_runs if call.query.get("head_sha", it.sha) == it.sha]
    shown = [_workflow_run(call, it) for it in call.page(runs[::-1])]
    return shaped("ReposOwnerRepoActionsRunsGetResponse200", total_count=len(runs), workflow_runs=shown)


@routes("GET", "{repo}/actions/runs/{run_id}/jobs")
def list_jobs(call, run_id):
    [run] = [it for it in call.repository.workflow_runs if it.id == int(run_id)]
    jobs = list(
        {it.name: it for it in call.repository.check_runs if (it.sha, it.suite) == (run.sha, run.suite)}.values()
    )
    shown = [shaped("Job", name=it.name, **_progress(it)) for it in call.page(jobs)]
    return shaped("ReposOwnerRepoActionsRunsRunIdJobsGetResponse200", total_count=len(jobs), jobs=shown)


@routes("GET", "{repo}/actions/jobs/{job_id}/logs")
def get_log(call, job_id):
    if _run(call, job_id).log is None:
        raise not_found()
    raise Refusal(302, "Found", headers={"Location": f"{call.state.url}{STORAGE}{job_id}?signature=secret"})


def serve_log(state, request):
    assert "Authorization" not in request.headers, "the token was sent to the storage"
    logs = {f"{STORAGE}{run.id}": run.log for it in state.repositories.values() for run in it.check_runs}
    return Reply(200, logs[request.url.path].encode(), {"Content-Type": "text/plain"})


def _refuse_fine_grained(call):
    if call.repository.private and call.user.is_fine_grained:
        raise Refusal(403, "Resource not accessible by personal access token")


def _progress(it):
    status = "completed" if it.conclusion else "in_progress"
    return {"id": it.id, "head_sha": it.sha, "status": status, "conclusion": it.conclusion}


def _workflow_run(call, it):
    repository = views.repository(call, "MinimalRepository")
    return shaped(
        "WorkflowRun",
        **_progress(it),
        name=f"Workflow {it.workflow}",
        workflow_id=it.workflow,
        event=it.event,
        check_suite_id=it.suite,
        repository=repository,
        head_repository=repository,
    )


def _run(call, run_id):
    for run in call.repository.check_runs:
        if run.id == int(run_id):
            return run
    raise not_found()


def _status(it, schema):
    return shaped(
        schema,
        id=it.id,
        state=it.state,
        context=it.context,
        description=it.description,
        target_url=it.target_url,
        created_at=it.created_at,
        updated_at=it.created_at,
    )


def _check_run(call, it):
    return shaped(
        "CheckRun",
        **_progress(it),
        name=it.name,
        html_url=views.web_url(call, f"/runs/{it.id}"),
        app=views.app("other-ci" if it.log is None else "github-actions"),
        check_suite={"id": it.suite},
        output=shaped("CheckRunPropOutput", title=it.title),
    )
