"""What only GitHub has, and the transport's answers to what any server or proxy may send."""

import asyncio
import json
import socket
import time
from contextlib import aclosing
from hashlib import sha1
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.rate_limit import Traffic
from a2d2.adapters.forges.http.transport import Transport
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.forge.pulls import MergeQueueState, verdict
from tests.adapters.forges.samples import BRANCH, offer_a_fix, settings_with
from tests.support.github.site import APP
from tests.support.loopback import Reply
from tests.support.shared_data import shared_data

NOON = {"Date": "Thu, 01 Jan 2026 12:00:00 GMT"}
NOON_SECONDS = 1_767_268_800


@pytest.fixture
def kind():
    return "github"


def refusal(status, message, headers=None):
    return Reply(status, json.dumps({"message": message}).encode(), NOON | (headers or {}))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("success", "build", 1), ("skipped", "deploy", 1), ("neutral", "lint", 1)], "success"),
        ([("success", "build", 1), (None, "lint", 1)], "pending"),
        ([("timed_out", "build", 1), (None, "lint", 1)], "failure"),
        pytest.param([("failure", "build", 1), ("success", "build", 1)], "success", id="run again"),
        pytest.param([("failure", "build", 1), ("success", "build", 2)], "failure", id="two workflows, one name"),
        pytest.param([("cancelled", "build", 1), ("success", "build", 2)], "success", id="superseded"),
        pytest.param([("success", "build", 1), ("cancelled", "build", 2)], "pending", id="cancelled"),
        pytest.param([("failure", "first", 1), *(("success", str(n), 1) for n in range(110))], "failure", id="paged"),
    ],
)
async def test_check_runs_give_a_verdict_with_no_status(project, forge, runs, expected):
    pull = await offer_a_fix(project, forge)
    for run in runs:
        project.add_check_run(pull.head_sha, *run)

    assert (await forge.pull(pull.number)).checks == expected


async def test_what_was_cancelled_or_awaits_approval_is_inconclusive(project, forge):
    sha = project.branches()["main"]
    for conclusion in ("cancelled", "action_required", "timed_out"):
        project.add_check_run(sha, conclusion, name=conclusion)
    for number, conclusion in enumerate(("cancelled", "stale", "action_required"), 2):
        project.add_workflow_run(sha, conclusion, suite=number, workflow=number)

    results = {check.name: check.result for check in await forge.checks(sha)}

    assert results.pop("timed_out") == "failure"
    assert list(results.values()) == ["inconclusive"] * 5


async def test_statuses_and_check_runs_of_the_head_count_together(project, forge):
    pull = await offer_a_fix(project, forge)
    head = project.push(BRANCH, {"cart.py": ""})
    project.add_check_run(pull.head_sha, "failure")
    project.add_check_run(head, "success")
    assert (await forge.pull(pull.number)).checks == "success"

    project.set_status(head, "failure")

    assert (await forge.pull(pull.number)).checks == "failure"


@pytest.mark.parametrize("fine_grained", [False, True])
async def test_workflow_runs_tell_what_check_runs_leave_out(site, new_project, connect, fine_grained):
    project = new_project(private=True)
    if fine_grained:
        site.make_fine_grained("bot")
    forge = await connect(project.repository)
    cases = {  # each run: its workflow, its conclusion, and that of its one job so far
        "passed": ([(1, "success", "success")], "success"),
        "between jobs": ([(1, None, "success")], "pending"),
        "awaits approval": ([(1, "success", "success"), (2, "action_required", None)], "pending"),
        "invalid file": ([(1, "success", "success"), (2, "startup_failure", None)], "failure"),
        "set off again": ([(1, "failure", "failure"), (1, "success", "success")], "success"),
        "two workflows": ([(1, "failure", "failure"), (2, "success", "success")], "failure"),
    }
    shas = {name: sha1(name.encode()).hexdigest() for name in cases}
    for name, (runs, _) in cases.items():
        for suite, (workflow, conclusion, job) in enumerate(runs, 1):
            project.add_workflow_run(shas[name], conclusion, suite, workflow)
            if job:
                project.add_check_run(shas[name], job, suite=suite, log=f"It ended in {job}.")

    checks = {name: await forge.checks(sha) for name, sha in shas.items()}

    assert {name: verdict(checks[name]) for name in cases} == {name: case[1] for name, case in cases.items()}
    (failed,) = (check for check in checks["two workflows"] if check.result == "failure")
    assert await forge.log_tail(failed, 100) == "It ended in failure."


async def test_check_runs_that_cannot_be_read_are_not_taken_for_none(project, forge, proxy):
    for path in ("/check-runs", "/actions/runs"):
        proxy.replace_reply("GET", path, refusal(403, "Resource not accessible by personal access token"))

    with pytest.raises(Problem, match="result of CI is unknown"):
        await forge.checks(project.branches()["main"])


async def test_an_apps_comment_is_a_bots(project, forge):
    project.comment(project.open_issue("Totals"), "Beep.", by=APP)

    assert [(it.author, it.by_bot) for it in await forge.comments(1)] == [(APP, True)]
    assert not await forge.can_write(APP)


async def test_a_quiet_repository_is_polled_for_free(project, forge, proxy):
    cursor = (await forge.changes((await forge.changes(None)).cursor)).cursor
    answers = []
    proxy.intercept("GET", "/issues", lambda forward: answers.append(forward()) or answers[-1])

    quiet = await forge.changes(cursor)
    assert (answers[0].status, quiet.numbers) == (304, set())

    numbers = {project.open_issue(f"Issue {n}") for n in range(105)}
    assert (await forge.changes(quiet.cursor)).numbers == numbers


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (refusal(429, "Too many requests", {"Retry-After": "20"}), 20),
        (refusal(403, "Wait", {"Retry-After": "Thu, 01 Jan 2026 12:00:30 GMT"}), 30),
        (refusal(403, "Spent", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": NOON_SECONDS + 900}), 900),
        (refusal(403, "You have exceeded a secondary rate limit."), 60),
        (refusal(403, "You have triggered an abuse detection mechanism."), 60),
        (Reply(422, b'{"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}'), 60),
        (Reply(502, b"<html>Bad Gateway</html>"), None),
    ],
)
async def test_a_limit_or_an_outage_says_how_long_to_wait_by_the_forges_clock(forge, proxy, reply, seconds):
    proxy.replace_reply("GET", "/user", reply)

    with pytest.raises(Unavailable) as outage:
        await forge.account()
    assert outage.value.retry_after_seconds == seconds


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            refusal(403, "Blocked", {"X-RateLimit-Remaining": "7", "X-RateLimit-Reset": NOON_SECONDS}),
            "forbids.*Blocked",
        ),
        (refusal(403, "SAML enforcement", {"X-GitHub-SSO": "required; url=https://x"}), "single sign-on"),
        (refusal(403, "Not accessible", {"X-Accepted-GitHub-Permissions": "statuses=read"}), "statuses=read"),
        (Reply(200, b"<html>Sign in</html>"), "not what this kind of forge sends"),
    ],
)
async def test_what_waiting_cannot_mend_is_not_an_outage(forge, proxy, reply, message):
    proxy.replace_reply("GET", "/user", reply)

    with pytest.raises(Problem, match=message) as problem:
        await forge.account()
    assert not isinstance(problem.value, Unavailable)


async def test_a_forge_that_is_down_is_an_outage(project, connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        forge = await connect(project.repository, api_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")

        with pytest.raises(Unavailable, match="did not answer"):
            await forge.account()


@pytest.mark.parametrize(
    ("sample", "key", "shape"),
    [
        ("issues.opened", "issue", schemas.Issue),
        ("issues.opened", "repository", schemas.Repository),
        ("issue_comment.created", "comment", schemas.Comment),
        ("pull_request.closed", "pull_request", schemas.Pull),
        ("pull_request_review.submitted", "review", schemas.Review),
        ("check_run.created", "check_run", schemas.CheckRun),
    ],
)
def test_what_the_real_github_sent_can_be_read(sample, key, shape):
    payload = json.loads(shared_data(f"webhooks/{sample}.json").read_bytes())

    assert TypeAdapter(shape).validate_python(payload[key])


async def test_a_failed_jobs_log_ends_at_its_error_and_other_checks_give_their_output(project, forge, proxy):
    sha = project.branches()["main"]
    lines = [*["noise"] * 50_000, "\x1b[31;1mFAILED\x1b[0m total", "##[error]Exit 1", "Post job cleanup.", "git config"]
    project.fail_job(sha, "".join(f"2026-01-01T12:00:00.1234567Z {line}\r\n" for line in lines))
    project.add_check_run(sha, "failure", "lint", title="One error").annotations += [
        ("failure", "No"),
        ("notice", "Hi"),
    ]
    project.set_status(sha, "failure")
    checks = {check.name: check for check in await forge.checks(sha)}

    assert await forge.log_tail(checks["build"], 34) == "noise\nFAILED total\n##[error]Exit 1"
    assert await forge.log_tail(checks["lint"], 34) == "One error\n\ncart.py:1: No"
    assert await forge.log_tail(checks["ci"], 34) is None
    proxy.replace_reply("GET", "/logs", refusal(410, "Gone"))
    assert await forge.log_tail(checks["build"], 34) is None


async def test_reading_again_is_free_and_misses_no_new_page(project, connect, proxy):
    issue = project.open_issue("Totals")
    for n in range(99):
        project.comment(issue, str(n))
    first = await (await connect(project.repository)).comments(issue)
    forge, answers = await connect(project.repository), []
    proxy.intercept("GET", "/comments", lambda forward: answers.append(forward()) or answers[-1])
    assert (await forge.comments(issue), answers[0].status) == (first, 304)

    for count in (100, 101):
        project.comment(issue, "More")
        assert len(await forge.comments(issue)) == count


async def test_a_permission_is_not_asked_for_each_comment(project, connect, proxy):
    for _ in range(2):
        forge = await connect(project.repository)
        assert [await forge.can_write(login) for login in ("maintainer", "stranger") * 2] == [True, False] * 2

    assert [len(proxy.seen("GET", f"/{login}/permission")) for login in ("maintainer", "stranger")] == [1, 2]


async def test_the_token_is_not_read_for_each_comment(project, forge, monkeypatch):
    project.comment(project.open_issue("Totals"), "Round it.")
    [comment] = await forge.comments(1)
    assert await forge.standing(comment) == "writer"
    monkeypatch.delattr(TokenSource, "read")

    assert await forge.standing(comment.but(id=2)) == "writer"


async def test_after_a_limit_nothing_is_sent_until_it_lifts(project, connect, proxy):
    proxy.replace_reply("GET", "/user", refusal(429, "Slow down", {"Retry-After": "600"}))
    for _ in range(2):
        with pytest.raises(Unavailable, match="limiting"):
            await (await connect(project.repository)).account()

    assert len(proxy.requests) == 1


@pytest.mark.parametrize("host", ["github.com", "acme.ghe.com"])
async def test_writes_to_githubs_cloud_go_a_second_apart(host):
    traffic, moments = Traffic(host), []

    async def write():
        async with traffic.turn("write"):
            moments.append(time.monotonic())

    await asyncio.gather(write(), write())
    assert moments[1] - moments[0] > 0.99


@pytest.fixture
async def api(site, proxy, secrets):
    secrets.save(site.settings["token_env"], site.token("bot"))
    settings = settings_with(proxy.settings)
    async with aclosing(Transport(TokenSource.of(settings.forges[0], settings, secrets))) as api:
        yield api


async def test_a_graphql_query_does_not_queue_behind_writes(api, monkeypatch):
    monkeypatch.setattr("a2d2.adapters.forges.http.rate_limit.is_githubs_cloud", bool)

    async with (await api.traffic()).turn("write"), asyncio.timeout(60):
        assert "bot" in (await api.graphql("{ viewer { login } }", {})).text


async def seconds_to_wait(request):
    with pytest.raises(Unavailable, match="limiting") as limit:
        await request
    return limit.value.retry_after_seconds


async def test_a_spent_graphql_quota_holds_back_only_graphql(api, proxy):
    spent = NOON | {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": NOON_SECONDS + 900}
    proxy.replace_reply("POST", "/graphql", Reply(200, b'{"errors": [{"type": "RATE_LIMITED"}]}', spent))

    assert await seconds_to_wait(api.graphql("{ viewer { login } }", {})) == 900
    assert await seconds_to_wait(api.graphql("{ viewer { login } }", {})) > 800
    assert (await api.get("/user", schemas.User)).login == "bot"


async def test_a_limit_that_names_no_time_is_waited_out_twice_as_long_each_time(api, project, proxy, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("a2d2.adapters.forges.http.rate_limit.time", clock)
    now, waits, issues = 1, [], f"/repos/{project.repository}/issues"
    for is_refused in (True, True, True, False, True):
        await api.get(issues, object)  # as before each write; that it gets through says nothing about writes
        write = api.write("POST", issues, object, {"title": "Totals"})
        if not is_refused:
            await write
            continue
        proxy.replace_reply("POST", "/issues", refusal(403, "You have exceeded a secondary rate limit."))
        waits.append(await seconds_to_wait(write))
        assert await seconds_to_wait(api.graphql("{ viewer { login } }", {})) == waits[-1]
        now += waits[-1]

    assert waits == [60, 120, 240, 60]


async def test_only_the_queues_own_removal_since_the_last_push_is_a_rejection(project, forge):
    number = (await offer_a_fix(project, forge)).number
    for reason, tested, rejected in (
        ("manual", "a1", None),
        ("merge_conflict", None, None),
        ("failed_checks", "b2", "b2"),
    ):
        project.enqueue(number)
        assert await forge.merge_queue(number) == MergeQueueState(is_queued=True)
        project.dequeue(number, reason, tested)
        assert await forge.merge_queue(number) == MergeQueueState(rejected=rejected)

    project.push(BRANCH, {"cart.py": ""})

    assert await forge.merge_queue(number) == MergeQueueState()
