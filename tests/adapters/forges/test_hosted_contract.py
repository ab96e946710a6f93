"""What Gitea and GitHub do alike, and a local checkout has no need of."""

import asyncio
import json

import pytest

from a2d2.domain.errors import BadCredentials, NotFound, Problem, Unavailable
from a2d2.domain.forge.pulls import Check, PullText
from tests.adapters.forges.samples import BRANCH, DRAFT, offer_a_fix, push_a_fix
from tests.support.loopback import Reply

pytestmark = pytest.mark.parametrize("kind", ["gitea", "github"])


@pytest.fixture
def bare(new_project):
    """A repository with no commits, which is quicker to make."""
    return new_project(empty=True)


async def test_the_account_is_the_tokens_and_can_sign_a_commit(bare, connect):
    account = await (await connect(bare.repository)).account()

    assert (account.login, account.name) == ("bot", "bot")
    assert "bot@" in account.email


async def test_a_refused_token_names_its_variable_and_a_new_one_works_at_once(site, bare, connect, secrets):
    forge, variable = await connect(bare.repository), site.settings["token_env"]
    secrets.save(variable, "0" * 40)

    with pytest.raises(BadCredentials, match=f"refused the token.*{variable}=") as refusal:
        await forge.facts()
    assert refusal.value.variables == (variable,)
    assert "0" * 40 not in str(refusal.value)

    secrets.save(variable, site.token("bot"))
    assert (await forge.facts()).can_push


async def test_a_repository_that_is_missing_or_hidden_is_named_as_the_cause(new_project, connect):
    hidden = new_project(empty=True, private=True)
    hidden.open_issue("Secret")

    for repository in (hidden.repository, hidden.repository.but(name="nothing")):
        with pytest.raises(NotFound, match=f"has no repository {repository}, or the token cannot see it"):
            await (await connect(repository, "stranger")).issue(1)


async def test_neither_a_reader_nor_anyone_in_an_archive_can_push(bare, connect):
    assert not (await (await connect(bare.repository, "stranger")).facts()).can_push

    bare.archive()

    facts = await (await connect(bare.repository)).facts()
    assert (facts.can_push, facts.archived) == (False, True)


async def test_only_write_access_makes_a_writer(bare, connect):
    forge = await connect(bare.repository)
    assert not await forge.can_write("stranger")
    bare.grant("stranger", "read")
    assert not await (await connect(bare.repository)).can_write("stranger")
    bare.grant("stranger", "write")
    assert await (await connect(bare.repository)).can_write("stranger")


async def test_the_owner_is_a_writer_also_to_an_account_that_is_no_admin(bare, connect):
    bare.grant("bot", "write")
    bare.grant("stranger", "read")
    forge = await connect(bare.repository)

    assert await forge.can_write("Maintainer")
    assert not await forge.can_write("stranger")


async def test_a_thread_of_120_comments_is_read_whole_and_in_order(bare, connect):
    number = bare.open_issue("Long")
    written = [("maintainer" if n % 2 else "stranger", f"Comment {n}") for n in range(120)]
    for author, body in written:
        bare.comment(number, body, by=author)

    comments = await (await connect(bare.repository)).comments(number)

    assert [(it.author, it.body) for it in comments] == written
    assert not any(it.by_bot for it in comments)


async def test_a_closed_issue_says_so(bare, connect):
    bare.close_issue(bare.open_issue("Never mind", by="stranger"))

    issue = await (await connect(bare.repository)).issue(1)

    assert (issue.is_open, issue.author) == (False, "stranger")


async def test_a_pull_request_is_no_issue_nor_the_other_way_round(project, forge):
    pull = await offer_a_fix(project, forge)

    with pytest.raises(Problem, match=f"#{pull.number} is a pull request"):
        await forge.issue(pull.number)
    assert (await forge.pull(1)).state == "not_found"


async def test_a_lost_reply_leaves_one_pull_request(project, forge, proxy):
    issue, _ = push_a_fix(project)
    proxy.lose_reply("POST", "/pulls")
    with pytest.raises(Unavailable):
        await forge.publish_pull(DRAFT, issue)
    assert len(project.pulls()) == 1

    pull = await forge.publish_pull(DRAFT.but(title="Round to cents", body="Better"), issue)

    assert [it.number for it in project.pulls()] == [pull.number]
    assert await forge.pull_text(pull.number) == PullText(title="Round to cents", body="Better\n\nCloses #1")


async def test_an_attempt_that_is_overtaken_takes_the_other_ones_pull_request(project, forge, proxy):
    issue, _ = push_a_fix(project)
    proxy.intercept("POST", "/pulls", lambda forward: forward() and forward())

    pull = await forge.publish_pull(DRAFT, issue)

    assert [(it.number, it.title) for it in project.pulls()] == [(pull.number, DRAFT.title)]


async def test_neither_a_closed_pull_request_nor_another_branchs_is_reused(project, forge):
    first = await offer_a_fix(project, forge)
    project.close_pull(first.number)
    project.push("other", {"other.py": ""})
    other = project.open_pull("other")

    second = await forge.publish_pull(DRAFT, 1)

    assert second.number not in (first.number, other)
    assert (second.state, (await forge.pull(first.number)).state) == ("open", "closed")


async def test_text_over_the_limits_is_cut_and_keeps_its_ends(project, forge):
    issue, _ = push_a_fix(project)

    await forge.publish_pull(DRAFT.but(title="长" * 300, body=f"Summary {'长' * 70_000} End"), issue)

    [pull] = project.pulls()
    assert len(pull.title) <= 255
    assert len(pull.body) <= 65_536
    assert "\N{REPLACEMENT CHARACTER}" not in pull.body
    body = (await forge.pull_text(pull.number)).body
    assert body.startswith("Summary")
    assert body.endswith("End\n\nCloses #1")
    assert not (await forge.publish_pull(DRAFT, issue)).warnings, "The cut passed for a person's edit."


async def test_a_renamed_repository_is_still_read_and_written(project, forge):
    issue, sha = push_a_fix(project)
    project.set_status(sha, "success")
    project.rename(f"{project.repository.name}-renamed")

    assert (await forge.issue(issue)).title == "Totals are off"
    await forge.publish_pull(DRAFT, issue)
    pull = await forge.publish_pull(DRAFT.but(title="Reworded"), issue)

    assert [(it.number, it.title) for it in project.pulls()] == [(pull.number, "Reworded")]
    assert pull.checks == "success"


async def test_the_verdict_comes_from_the_latest_statuses_of_the_head_alone(project, forge):
    pull = await offer_a_fix(project, forge)

    async def verdict_after(sha, state, context="ci", **details):
        project.set_status(sha, state, context, **details)
        return (await forge.pull(pull.number)).checks

    assert pull.checks == "pending"
    assert await verdict_after(pull.head_sha, "success") == "success"
    head = project.push(BRANCH, {"cart.py": "total = 0\n"})
    assert (await forge.pull(pull.number)).checks == "pending"
    assert await verdict_after(pull.head_sha, "failure") == "pending"
    assert await verdict_after(head, "pending") == "pending"
    assert await verdict_after(head, "error", description="No disk", target_url="http://ci.invalid/1") == "failure"
    assert await forge.checks(head) == [
        Check(name="ci", result="failure", url="http://ci.invalid/1", summary="No disk")
    ]
    assert await verdict_after(head, "pending", "lint") == "failure"
    assert await verdict_after(head, "success") == "pending"
    assert await verdict_after(head, "success", "lint") == "success"


async def test_statuses_beyond_the_first_page_count(project, forge):
    sha = project.branches()["main"]
    contexts = [f"job-{n:03}" for n in range(105)]
    for context in contexts:
        project.set_status(sha, "success", context)

    assert sorted(check.name for check in await forge.checks(sha)) == contexts


async def test_the_review_is_each_writers_latest_opinion(project, forge, connect):
    pull = await offer_a_fix(project, forge)

    async def review_after(verdict, **options):
        project.review(pull.number, verdict, **options)
        return (await forge.pull(pull.number)).review

    assert await review_after("request_changes", by="stranger") is None
    assert await review_after("request_changes", inline=[("cart.py", 1, "To cents?")]) == "changes_requested"
    assert await review_after("comment") == "changes_requested"
    assert await review_after("approve") == "approved"
    project.grant("stranger", "write")
    forge = await connect(project.repository)
    assert (await forge.pull(pull.number)).review == "changes_requested"
    project.dismiss_review(pull.number, project.review(pull.number, "request_changes", by="stranger"))
    assert (await forge.pull(pull.number)).review == "approved"


async def test_changes_fall_silent_and_then_report_just_what_people_touch(project, forge):
    issue, _ = push_a_fix(project)
    pushed, reviewed = (project.push(branch, {branch: ""}) and project.open_pull(branch, by="bot") for branch in "ab")
    project.open_issue("Untouched")
    changes = await forge.changes(None)
    async with asyncio.timeout(60):
        # A fresh change falls silent too, but is reported once more when it has settled.
        while (changes := await forge.changes(changes.cursor)).numbers or json.loads(changes.cursor)["fresh"]:
            await asyncio.sleep(0.2)

    project.comment(issue, "Any news?")
    project.push("a", {"a": "more"})
    project.review(reviewed, "request_changes")

    reported = set()
    async with asyncio.timeout(60):
        while not reported >= {issue, pushed, reviewed}:  # Gitea notes a push a moment later
            changes = await forge.changes(changes.cursor)
            reported |= changes.numbers
            await asyncio.sleep(0.05)
    assert reported == {issue, pushed, reviewed}


async def test_a_redirect_to_another_origin_is_not_followed(site, bare, connect, proxy):
    proxy.replace_reply("GET", "/user", Reply(302, headers={"Location": f"{site.api_url}/user"}))

    with pytest.raises(Problem, match="is not given its token"):
        await (await connect(bare.repository)).account()
