"""An account that can only read works from its fork, on Gitea and GitHub alike."""

import pytest

from a2d2.adapters.git.bare import Bare
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.forge.pulls import Feedback
from tests.adapters.forges.samples import BRANCH, DRAFT
from tests.support.loopback import Reply
from tests.support.waiting import wait_until

on_both = pytest.mark.parametrize("kind", ["gitea", "github"])


@pytest.fixture
async def forge(connect, project):
    return await connect(project.repository, "stranger")


@pytest.fixture
def fork(project):
    """The account's own from earlier, under another name, with a fix on the branch."""
    fork = project.fork("stranger", f"my-{project.repository.name}")
    fork.push(BRANCH, {"cart.py": "total = round(total)\n"}, by="stranger")
    return fork


@pytest.fixture
def draft(project, fork):
    project.open_issue("Totals are off")
    return DRAFT.but(fork=fork.repository)


@on_both
async def test_a_fork_is_created_once_and_takes_a_push_at_once(project, forge, tmp_path):
    project.fork("bot", project.repository.name)
    bare = Bare(tmp_path / "bare.git")
    commit = await bare.fetch(await forge.remote(), "main")

    fork = await forge.fork()
    await bare.push(await forge.remote(fork), commit, BRANCH)

    assert fork == await forge.fork() == project.repository.but(owner="stranger")
    assert project.fork_named(fork.owner, fork.name).branches()[BRANCH] == commit
    assert BRANCH not in project.branches()


@on_both
async def test_a_fork_under_another_name_is_found_unless_it_is_archived(forge, fork):
    assert await forge.fork() == fork.repository

    fork.call("PATCH", "", {"archived": True}, by="stranger")

    with pytest.raises(Problem, match=f"{fork.repository} is archived"):
        await forge.fork()


@on_both
async def test_a_fork_that_another_task_has_just_created_is_taken(project, forge, proxy):
    name = f"my-{project.repository.name}"
    proxy.intercept("POST", "/forks", lambda forward: project.fork("stranger", name) and forward())

    assert (await forge.fork()).name == name


@on_both
async def test_other_owners_branches_of_the_same_name_are_left_alone(project, forge, draft):
    project.fork("bot", project.repository.name).push(BRANCH, {"theirs.py": ""}, by="bot")
    project.push(BRANCH, {"ours.py": ""})
    project.open_pull(f"bot:{BRANCH}", "Theirs", by="bot")
    project.open_pull(BRANCH, "Ours")

    first = await forge.publish_pull(draft, 1)
    second = await forge.publish_pull(draft.but(title="Reworded"), 1)

    assert first.number == second.number
    assert [it.title for it in project.pulls()] == ["Theirs", "Ours", "Reworded"]


@on_both
async def test_a_pull_request_follows_its_fork_through_a_rename_and_is_not_reopened_once_merged(
    project, forge, fork, draft
):
    pull = await forge.publish_pull(draft, 1)
    head = fork.push(BRANCH, {"cart.py": "total = 0\n"}, by="stranger")
    wait_until(lambda: project.pulls()[0].head_sha == head)
    fork.call("PATCH", "", {"name": f"{fork.repository.name}-renamed"}, by="stranger")
    project.merge(pull.number)

    again = await forge.publish_pull(draft, 1)

    assert (again.number, again.state, again.head_sha) == (pull.number, "merged", head)


@on_both
async def test_an_account_that_may_not_ask_knows_the_owner_and_on_gitea_the_other_writers(project, forge, draft, kind):
    pull = await forge.publish_pull(draft, 1)
    project.review(pull.number, "approve", by="bot")

    assert [await forge.can_write(login) for login in ("Maintainer", "bot", "stranger")] == [
        True,
        kind == "gitea",
        False,
    ]
    assert (await forge.pull(pull.number)).review == ("approved" if kind == "gitea" else None)


@pytest.mark.parametrize("kind", ["gitea"])
async def test_a_name_in_use_is_refused_with_the_fix(site, project, forge):
    site.call("POST", "/user/repos", {"name": project.repository.name}, by="stranger")

    with pytest.raises(Problem, match=r"(?s)stranger can neither push.*under any name.*already exists"):
        await forge.fork()


@pytest.mark.parametrize("kind", ["github"])
async def test_a_repository_that_allows_no_forks_is_refused_with_the_fix(project, forge):
    project.call("PATCH", "", {"allow_forking": False})

    with pytest.raises(Problem, match=r"(?s)Give that account write access.*forking is disabled"):
        await forge.fork()


@pytest.mark.parametrize("kind", ["github"])
async def test_a_fork_that_is_slow_to_fill_is_to_be_waited_for(forge, proxy, monkeypatch):
    monkeypatch.setattr("a2d2.adapters.forges.github.github_forge.FORK_PAUSES_SECONDS", (0, 0))
    proxy.replace_reply("GET", "/branches", Reply(404))

    with pytest.raises(Unavailable, match="still creating the fork"):
        await forge.fork()
    assert (await forge.fork()).owner == "stranger"


@pytest.mark.parametrize("kind", ["gitea"])
async def test_a_reader_who_can_be_assigned_in_an_organisation_is_no_writer(site, project, connect):
    owner = f"org-{project.repository.name}"
    site.call("POST", "/orgs", {"username": owner})
    site.call("POST", f"/orgs/{owner}/repos", {"name": "shop"})
    for login, permission in (("bot", "write"), ("stranger", "read")):
        units = ["repo.code", "repo.issues", "repo.pulls"]
        team = {"name": login, "permission": permission, "units": units, "includes_all_repositories": True}
        site.call("PUT", f"/teams/{site.call('POST', f'/orgs/{owner}/teams', team).json()['id']}/members/{login}")
    assert "stranger" in site.call("GET", f"/repos/{owner}/shop/assignees").text

    forge = await connect(project.repository.but(owner=owner, name="shop"))
    assert not await forge.can_write("stranger")
    said = Feedback(id="review-1", author="stranger", body="Round it.")
    assert [await forge.standing(it) for it in (said, said.but(author="nobody"))] == ["member", "outsider"]


@pytest.mark.parametrize("kind", ["github"])
@pytest.mark.parametrize(
    ("association", "access", "from_a_fork", "with_write_access"),
    [
        ("MEMBER", None, "member", "outsider"),
        ("COLLABORATOR", "write", "member", "writer"),
        pytest.param("CONTRIBUTOR", "write", "member", "writer", id="a private member"),
        ("CONTRIBUTOR", None, "outsider", "outsider"),
    ],
)
async def test_an_association_counts_only_where_access_cannot_be_asked(
    project, connect, draft, association, access, from_a_fork, with_write_access
):
    pull = project.open_pull(f"stranger:{BRANCH}", by="stranger")
    project.associate("member", association)
    if access:
        project.grant("member", access)
    project.comment(pull, "Round it.", by="member")
    project.review(pull, "approve", by="member", inline=[("cart.py", 1, "Here.")])

    for account, standing in (("stranger", from_a_fork), ("bot", with_write_access)):
        forge = await connect(project.repository, account)
        written = [*await forge.comments(pull), *await forge.feedback(pull)]
        assert [await forge.standing(it) for it in written] == [standing] * 3
        assert (await forge.pull(pull)).review == ("approved" if standing == "writer" else None)


@pytest.mark.parametrize("kind", ["github"])
async def test_a_fine_grained_token_that_would_need_a_fork_is_told_which_token_works(site, project, connect):
    site.make_fine_grained("stranger")
    forge = await connect(project.repository, "stranger")

    with pytest.raises(Problem, match=r"fine-grained token cannot work from a fork.*classic token"):
        (await forge.facts()).require_workable("shop")
    with pytest.raises(Problem, match=r"fine-grained token writes only.*classic token"):
        await forge.post(project.open_issue("Totals"), "key", "Hello.")
