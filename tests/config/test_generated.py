"""What `git status` shows of a project's `.a2d2/`."""

import subprocess

import pytest

from a2d2.adapters.documents import Documents
from a2d2.config.projects import claim_project, project_folder
from a2d2.interfaces.cli.generated import explaining_ignored
from tests.adapters.test_documents import HANDOFF, TASK
from tests.adapters.test_focus import stacks_in
from tests.config.test_projects import SHOP
from tests.support.people import commit, git, git_line
from tests.support.saving import put

WRITTEN_BY_PEOPLE = ["SOUL.md", "agents/tasks.md", "config.yaml", "wording.yaml"]
WRITES = {
    "task": lambda folder: Documents(folder).save_task(TASK),
    "handoff": lambda folder: Documents(folder).write_handoff(HANDOFF),
    "draft": lambda folder: Documents(folder).write_draft("conv-a", "build", "The plan."),
    "restored": lambda folder: Documents(folder).restore({"task-stack/conv-a.json": "{}"}),
    "focus": lambda folder: stacks_in(folder).push("conv-a", "Round"),
}


@pytest.fixture
def checkout(project):
    git(project, "init")
    commit(project, {".gitignore": "*.pyc\n"})
    return project


def changes(folder):
    return [line.strip() for line in git_line(folder, "status", "--porcelain", "-uall").splitlines()]


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_only_what_people_write_shows_even_among_files_of_an_earlier_version(checkout, write):
    for name in (*WRITTEN_BY_PEOPLE, "tasks/issue-1.yaml", "handoffs/old/spec.md", ".0123abcd.tmp"):
        put(checkout / ".a2d2" / name, b"")

    write(checkout)

    assert changes(checkout) == [f"?? .a2d2/{name}" for name in WRITTEN_BY_PEOPLE]


def test_documents_that_move_to_a_worktree_do_not_show(home, checkout):
    worktree = checkout.with_name("worktree")
    git(checkout, "worktree", "add", str(worktree))
    Documents(project_folder(home, SHOP)).save_task(TASK)

    claim_project(home, SHOP, worktree)

    assert Documents(worktree).read_task(TASK.id) == TASK
    assert changes(worktree) == changes(checkout) == []


def test_a_committed_document_stays_tracked(checkout):
    commit(checkout, {".a2d2/handoffs/conv-a.md": "Earlier."})

    Documents(checkout).write_handoff(HANDOFF)

    assert changes(checkout) == ["M .a2d2/handoffs/conv-a.md"]


def test_how_to_commit_them_is_said_once_and_doing_so_lasts(checkout, capsys):
    for _ in range(2):
        with explaining_ignored(checkout):
            Documents(checkout).save_task(TASK)
    _, command = capsys.readouterr().err.split("To commit them: ")

    subprocess.run(command, shell=True, cwd=checkout, check=True)
    Documents(checkout).write_handoff(HANDOFF)

    assert changes(checkout) == ["A  .a2d2/.gitignore", "A  .a2d2/tasks/issue-9.yaml", "?? .a2d2/handoffs/conv-a.md"]
