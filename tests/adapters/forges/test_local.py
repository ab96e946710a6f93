"""What only a local checkout has."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from a2d2.adapters.forges.locate import enrol_issue_file, locate_issue
from a2d2.domain.errors import Problem
from tests.adapters.forges.samples import BRANCH, DRAFT, offer_a_fix, push_a_fix, settings_with
from tests.support.people import git


@pytest.fixture
def kind():
    return "local"


def test_a_file_keeps_its_number_from_any_folder_and_the_work_tree_stays_clean(project):
    project.push("main", {"docs/bug.md": "# Totals\n"})

    ref = enrol_issue_file(Path("docs/bug.md"), project.folder)

    assert ref == enrol_issue_file(Path("bug.md"), project.folder / "docs")
    assert ref == locate_issue("local#1", project.folder / "docs", settings_with())
    assert not git(project.folder, "status", "--porcelain", "--ignored")


def test_files_enrolled_at_once_get_different_numbers(project, tmp_path):
    files = [tmp_path / f"{n}.md" for n in range(8)]
    for file in files:
        file.write_text("Totals")

    with ThreadPoolExecutor(8) as pool:
        numbers = pool.map(lambda file: enrol_issue_file(file, project.folder).number, files)

    assert sorted(numbers) == list(range(1, 9))


async def test_an_issue_outlives_its_file(project, forge, tmp_path):
    number = project.open_issue("Totals are off", "By a cent.")
    (tmp_path / "issue-0.md").unlink()

    assert (await forge.issue(number)).body == "By a cent."


async def test_a_branch_deleted_unmerged_is_closed(project, forge):
    pull = await offer_a_fix(project, forge)

    project.delete_branch(BRANCH)

    assert (await forge.pull(pull.number)).state == "closed"


async def test_half_a_branch_is_not_a_merge(project, forge):
    issue, first = push_a_fix(project)
    project.push(BRANCH, {"tax.py": "rate = 0.2\n"})
    await forge.publish_pull(DRAFT, issue)

    git(project.folder, "cherry-pick", "-x", first)

    assert (await forge.pull(issue)).state == "open"


async def test_commits_carry_the_checkouts_identity(project, forge):
    git(project.folder, "config", "user.name", "维护者")
    git(project.folder, "config", "user.email", "me@example.invalid")

    account = await forge.account()

    assert (account.name, account.email) == ("维护者", "me@example.invalid")


async def test_a_checkout_on_no_branch_says_how_to_get_on_one(project, forge):
    git(project.folder, "switch", "--detach")

    with pytest.raises(Problem, match="git switch BRANCH"):
        await forge.facts()


async def test_a_damaged_registry_is_named_and_left_alone(project, forge):
    project.open_issue("Totals are off")
    registry = project.folder / ".git/a2d2/issues.json"
    registry.write_text("{")

    with pytest.raises(Problem, match=r"issues\.json is damaged"):
        await forge.issue(1)
    assert registry.read_text() == "{"
