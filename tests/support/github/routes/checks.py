"""The two ways in which CI reports on a commit. Neither shows in the other's list."""

from tests.support.github import views
from tests.support.github.routing import Routes
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Status

routes = Routes()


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
    runs = [it for it in call.repository.check_runs if it.sha == sha]
    if call.query.get("filter", "latest") == "latest":
        runs = list({(it.suite, it.name): it for it in runs}.values())
    return shaped(
        "ReposOwnerRepoCommitsRefCheckRunsGetResponse200",
        total_count=len(runs),
        check_runs=[_check_run(call, it) for it in call.page(runs[::-1])],
    )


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
        id=it.id,
        head_sha=it.sha,
        name=it.name,
        status="completed" if it.conclusion else "in_progress",
        conclusion=it.conclusion,
        html_url=views.web_url(call, f"/runs/{it.id}"),
        check_suite={"id": it.suite},
        output=shaped("CheckRunPropOutput", title=it.title),
    )
