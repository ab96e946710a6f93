"""What every forge does alike: a real Gitea, the stand-in for GitHub, and a local checkout."""

import pytest

from a2d2.adapters.forges.forge import Facts
from a2d2.domain.errors import NotFound, Problem
from tests.adapters.forges.samples import BRANCH, DRAFT, offer_a_fix, push_a_fix
from tests.support.people import commit, git

pytestmark = pytest.mark.parametrize("kind", ["gitea", "github", "local"])

TITLE = '修复：登录 🐛 "a..b" #1'


async def test_an_issue_reads_as_it_was_last_written(project, forge):
    number = project.open_issue(TITLE)
    issue = await forge.issue(number)
    assert (issue.number, issue.title, issue.body, issue.is_open) == (number, TITLE, "", True)
    assert issue.url == project.issue_url(number)
    assert await forge.can_write(issue.author)
    assert await forge.comments(number) == []

    project.edit_issue(number, title="Log in", body="见 `文档/说明 1.md`")

    assert await forge.issue(number) == issue.but(title="Log in", body="见 `文档/说明 1.md`")


async def test_what_does_not_exist_is_not_found(new_project, connect):
    forge = await connect(new_project(empty=True).repository)

    with pytest.raises(NotFound, match=r"has no issue \w*#7"):
        await forge.issue(7)
    assert (await forge.pull(7)).state == "not_found"
    assert not await forge.can_write("nobody")


async def test_an_empty_repository_says_so(new_project, connect):
    forge = await connect(new_project(empty=True).repository)

    assert (await forge.facts()).empty


async def test_work_goes_from_a_clone_to_a_merge_on_a_base_of_any_name(new_project, connect, tmp_path):
    project = new_project(default_branch="release/开发")
    forge = await connect(project.repository)
    issue = project.open_issue(TITLE)
    facts = await forge.facts()
    assert facts == Facts(default_branch="release/开发", can_push=True, empty=False, archived=False, id=facts.id)

    remote = await forge.remote()
    git(tmp_path, "clone", "--branch", "release/开发", remote.url, "clone", env=remote.env)
    sha = commit(tmp_path / "clone", {"文档/说明 1.md": "你好\n"})
    git(tmp_path / "clone", "push", remote.url, f"HEAD:refs/heads/{BRANCH}", env=remote.env)
    pull = await forge.publish_pull(DRAFT.but(base="release/开发", title=TITLE), issue)
    assert (pull.state, pull.head_sha, pull.merged_at, pull.review) == ("open", sha, None, None)

    project.merge(pull.number)

    merged = await forge.pull(pull.number)
    assert (merged.state, merged.head_sha) == ("merged", sha)
    assert merged.merged_at


async def test_publishing_again_gives_the_same_pull_request_at_its_new_head(project, forge):
    first = await offer_a_fix(project, forge)
    sha = project.push(BRANCH, {"cart.py": "total = round(total, 2)\n"})

    second = await forge.publish_pull(DRAFT.but(title="Round to cents"), 1)

    for pull in second, await forge.pull(first.number):
        assert pull == first.but(head_sha=sha, mergeable=pull.mergeable)  # a forge takes a moment to know that
    assert second.checks != "success"


@pytest.mark.parametrize("method", ["squash", "rebase"])
async def test_a_merge_that_rewrites_commits_counts_also_once_the_branch_is_deleted(project, forge, method):
    issue, _ = push_a_fix(project)
    project.push(BRANCH, {"tax.py": "rate = 0.2\n"})
    pull = await forge.publish_pull(DRAFT, issue)
    project.push("main", {"NEWS.md": "Unrelated\n"})
    assert (await forge.pull(pull.number)).state == "open"

    project.merge(pull.number, method)
    project.delete_branch(BRANCH)

    assert (await forge.pull(pull.number)).state == "merged"


async def test_publishing_again_after_the_merge_reports_that_merge_unless_there_is_new_work(project, forge):
    pull = await offer_a_fix(project, forge)
    project.merge(pull.number, "squash")
    merged = await forge.pull(pull.number)

    assert await forge.publish_pull(DRAFT, 1) == merged

    sha = project.push(BRANCH, {"tax.py": "rate = 0.2\n"})
    later = await forge.publish_pull(DRAFT, 1)
    assert (later.state, later.head_sha) == ("open", sha)


async def test_a_push_after_the_merge_does_not_pass_for_merged(project, forge):
    pull = await offer_a_fix(project, forge)
    project.merge(pull.number)
    assert (await forge.pull(pull.number)).state == "merged"

    project.push(BRANCH, {"tax.py": "rate = 0.2\n"})

    assert (await forge.pull(pull.number)).head_sha == pull.head_sha


async def test_a_branch_that_was_never_pushed_cannot_be_offered(project, forge):
    with pytest.raises(Problem, match=BRANCH):
        await forge.publish_pull(DRAFT, project.open_issue("Totals are off"))


async def test_an_edit_and_a_merge_are_reported_as_changes(project, forge):
    pull = await offer_a_fix(project, forge)
    other = project.open_issue("Another")
    start = await forge.changes(None)
    assert not start.numbers

    project.edit_issue(other, title="Edited", body="")
    edited = await forge.changes(start.cursor)
    assert other in edited.numbers

    project.merge(pull.number)
    assert pull.number in (await forge.changes(edited.cursor)).numbers
