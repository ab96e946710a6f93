"""Publishing a pull request among people who edit, label, retarget and close it."""

import pytest

from a2d2.adapters.forges.http.description import ACCOUNT_KEPT, TITLE_KEPT
from a2d2.adapters.relay.protocol import PullState
from a2d2.domain.errors import Unavailable
from a2d2.domain.forge.pulls import PullText
from tests.adapters.forges.samples import BRANCH, DRAFT, offer_a_fix, push_a_fix

on_both = pytest.mark.parametrize("kind", ["gitea", "github"])

NEXT = DRAFT.but(title="Round to cents", body="Now to cents.", findings="Closes #1, checked again")


@on_both
async def test_a_persons_title_and_words_stand_while_the_findings_move_on(project, forge):
    number = (await offer_a_fix(project, forge)).number
    project.edit_pull(number, title="WIP: Mine")
    project.edit_description(number, lambda body: f"Ask Ann.\n\n{body}\n\nAnd Bob.")

    assert (await forge.publish_pull(NEXT, 1)).warnings == (TITLE_KEPT,)
    text = await forge.pull_text(number)
    assert (text.title, text.draft) == ("WIP: Mine", project.repository.kind == "gitea")
    assert text.body == "Ask Ann.\n\nNow to cents.\n\nCloses #1, checked again\n\nAnd Bob."

    project.edit_description(number, lambda body: body.replace("cents", "pence"))

    assert (await forge.publish_pull(DRAFT.but(title=""), 1)).warnings == (ACCOUNT_KEPT,)
    assert (await forge.pull_text(number)).body == "Ask Ann.\n\nNow to pence.\n\nCloses #1\n\nAnd Bob."


@on_both
async def test_a_draft_stays_one_until_a_person_marks_it_ready(project, forge):
    push_a_fix(project)
    pull = await forge.publish_pull(DRAFT.but(draft=True), 1)
    assert pull.draft
    assert (await forge.publish_pull(NEXT, 1)).draft

    project.mark_ready(pull.number)

    assert not (await forge.publish_pull(DRAFT.but(draft=True), 1)).warnings
    assert await forge.pull_text(pull.number) == PullText(title=DRAFT.title, body="They were off.\n\nCloses #1")


@pytest.mark.parametrize("kind", ["github"])
async def test_a_repository_without_drafts_gets_an_ordinary_pull_request(project, forge):
    push_a_fix(project)
    project.record.has_drafts = False

    pull = await forge.publish_pull(DRAFT.but(draft=True), 1)

    [warning] = pull.warnings
    assert (pull.state, pull.draft) == ("open", False)
    assert "has no draft pull requests" in warning


@on_both
async def test_labels_and_reviewers_outlast_lost_replies_and_are_never_put_back(project, forge, proxy):
    push_a_fix(project)
    for name in ("Bug", "机器人", "later"):
        project.create_label(name)
    draft = DRAFT.but(labels=("bug", "机器人", "bgu"), reviewers=("nobody", "bot", "maintainer/none", "Maintainer"))
    proxy.lose_reply("POST", "/pulls")
    with pytest.raises(Unavailable):
        await forge.publish_pull(draft, 1)
    number = project.pulls()[0].number
    for count in range(50):  # what follows is past Gitea's first page of the timeline
        project.comment(number, f"Soon, {count}?")

    pull = await forge.publish_pull(draft, 1)

    assert [(sorted(it.labels), it.reviewers) for it in project.pulls()] == [(["Bug", "机器人"], ["maintainer"])]
    assert [warning.split("'")[1] for warning in pull.warnings] == ["bgu", "nobody", "bot", "maintainer/none"]

    project.unlabel(pull.number, "Bug")
    project.withdraw_review_request(pull.number, "maintainer")

    assert (await forge.publish_pull(draft, 1)).warnings == pull.warnings
    assert not (await forge.publish_pull(draft.but(updates=pull.number, labels=("later",)), 1)).warnings
    assert [(it.labels, it.reviewers) for it in project.pulls()] == [(["机器人"], [])]


@pytest.mark.parametrize("kind", ["github"])
async def test_a_team_is_asked_only_in_the_repositorys_own_organisation(project, forge):
    push_a_fix(project)
    project.record.teams += ["core", "docs"]

    pull = await forge.publish_pull(DRAFT.but(reviewers=("maintainer/core", "elsewhere/docs")), 1)

    assert project.pulls()[0].reviewers == ["maintainer/core"]
    assert [warning.split("'")[1] for warning in pull.warnings] == ["elsewhere/docs"]


@pytest.mark.parametrize("kind", ["gitea"])
async def test_an_organisations_team_and_label_are_given(site, project, connect):
    push_a_fix(project)
    owner = f"org-{project.repository.name}"
    site.call("POST", "/orgs", {"username": owner})
    site.call("POST", f"/orgs/{owner}/labels", {"name": "shared", "color": "00aa00"})
    team = {"name": "Core", "permission": "write", "units": ["repo.code", "repo.issues", "repo.pulls"]}
    created = site.call("POST", f"/orgs/{owner}/teams", team | {"includes_all_repositories": True}).json()
    site.call("PUT", f"/teams/{created['id']}/members/bot")
    site.flush_queues()
    project.call("POST", "/transfer", {"new_owner": owner})
    project.repository = project.repository.but(owner=owner)
    forge = await connect(project.repository)

    pull = await forge.publish_pull(DRAFT.but(labels=("shared",), reviewers=(f"{owner}/core",)), 1)

    assert not pull.warnings
    assert project.pulls()[0].labels == ["shared"]
    assert [it["team"]["name"] for it in project.call("GET", f"/pulls/{pull.number}/reviews").json()] == ["Core"]


@on_both
async def test_a_closed_pull_request_gets_a_successor_only_from_a_task_that_knows_of_it(project, forge, proxy):
    push_a_fix(project)
    draft = DRAFT.but(key="run-1")

    async def publish(draft):
        pull = await forge.publish_pull(draft, 1)
        return pull.number, pull.state

    proxy.lose_reply("POST", "/pulls")
    with pytest.raises(Unavailable):
        await publish(draft)
    project.close_pull(2)

    assert await publish(draft) == (2, "closed")
    assert await publish(draft.but(replaces=2)) == (3, "open")
    project.close_pull(3)
    assert await publish(draft.but(replaces=2)) == (3, "closed")
    assert await publish(draft.but(key="run-2")) == (4, "open")
    project.edit_pull(4, body="No, thanks.", state="closed")
    assert await publish(draft.but(key="run-2", updates=4)) == (4, "closed")


@on_both
async def test_a_retargeted_pull_request_stays_where_a_person_put_it(project, forge):
    before = await offer_a_fix(project, forge)
    project.push("release", {"NEWS.md": ""})
    project.edit_pull(before.number, base="release")

    after = (await forge.publish_pull(NEXT, 1)).but(mergeable=None)

    assert (before.base, after.base) == ("main", "release")
    assert PullState.of(after).fingerprint == after.fingerprint != before.but(mergeable=None).fingerprint

    backport = project.open_pull(BRANCH, "Backport")
    await forge.publish_pull(DRAFT.but(updates=before.number), 1)
    assert [(it.number, it.base, it.title) for it in project.pulls()] == [
        (before.number, "release", DRAFT.title),
        (backport, "main", "Backport"),
    ]


@pytest.mark.parametrize("kind", ["gitea", "github", "local"])
async def test_a_pull_request_follows_its_base_through_a_rename(project, forge, kind):
    pull = await offer_a_fix(project, forge)
    tip = project.branches()["main"]
    assert (await forge.tip("main"), await forge.renamed_branch("main")) == (tip, None)

    project.rename_branch("main", "trunk/主")

    assert (await forge.tip("main"), await forge.tip("trunk/主")) == (None, tip)
    assert await forge.renamed_branch("main") == (None if kind == "gitea" else "trunk/主")
    assert await forge.renamed_branch("never") is None
    assert (await forge.pull(pull.number)).base == "trunk/主"
    again = await forge.publish_pull(NEXT.but(title="", body=""), 1)
    assert (again.number, again.base) == (pull.number, "trunk/主")
    assert await forge.pull_text(pull.number) == PullText(title=DRAFT.title, body=f"{DRAFT.body}\n\n{NEXT.findings}")


@pytest.mark.parametrize("kind", ["gitea"])
async def test_a_job_that_gitea_actions_cancelled_is_no_failure(project, forge):
    sha = project.branches()["main"]
    project.set_status(sha, "failure", "CI / test (push)", description="Has been cancelled")

    assert [(it.job, it.result) for it in await forge.checks(sha)] == [("CI / test", "inconclusive")]
