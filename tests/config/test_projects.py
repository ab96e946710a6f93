import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from a2d2.config.loading import load_settings
from a2d2.config.projects import claim_project, copy_base_settings, has_checkout, project_folder
from a2d2.domain.forge.refs import Repository
from tests.support.saving import put

SHOP = Repository(kind="github", url="https://github.com", owner="acme", name="shop")


@pytest.fixture
def other(project):
    folder = project.with_name("other")
    folder.mkdir()
    return folder


def files(folder):
    root = folder / ".a2d2"
    return {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("[!.]*") if path.is_file()}


def test_without_a_checkout_the_folder_is_under_the_home(home):
    assert project_folder(home, SHOP).is_relative_to(home.path)
    assert project_folder(home, SHOP) != project_folder(home, SHOP.but(name="till"))
    assert not has_checkout(home, SHOP)


def test_the_first_claim_wins_however_the_name_is_typed(home, project, other):
    assert claim_project(home, SHOP, project) == project
    assert claim_project(home, SHOP.but(owner="ACME"), other) == project
    assert project_folder(home, SHOP) == project
    assert has_checkout(home, SHOP)


def test_claims_made_at_once_agree(home, project, other):
    with ThreadPoolExecutor(8) as pool:
        winners = set(pool.map(lambda checkout: claim_project(home, SHOP, checkout), [project, other] * 4))

    assert winners == {project_folder(home, SHOP)}


def test_a_checkout_that_has_gone_is_released(home, project, other):
    claim_project(home, SHOP, project)
    shutil.rmtree(project)

    assert not has_checkout(home, SHOP)
    assert claim_project(home, SHOP, other) == other


def test_a_tasks_own_clone_is_never_the_project_folder(home):
    clone = home.workspaces / "issue-1"
    clone.mkdir(parents=True)

    assert claim_project(home, SHOP, clone) != clone
    assert not has_checkout(home, SHOP)


def test_a_local_repository_is_its_own_project_folder(home, project, other):
    local = Repository(kind="local", url=str(project), owner="0123abcd", name=project.name)

    assert claim_project(home, local, other) == project_folder(home, local) == project
    assert has_checkout(home, local)


def test_documents_made_before_a_claim_move_to_the_checkout_and_overwrite_nothing(home, project):
    before = project_folder(home, SHOP)
    for name in "tasks/issue-1.yaml", "tasks/issue-2.yaml", "handoffs/conv-a/implement.md", "config.yaml":
        put(before / ".a2d2" / name, "ours")
    put(project / ".a2d2/tasks/issue-2.yaml", "theirs")

    claim_project(home, SHOP, project)

    assert files(project) == {
        "tasks/issue-1.yaml": "ours",
        "tasks/issue-2.yaml": "theirs",
        "handoffs/conv-a/implement.md": "ours",
    }
    assert files(before).keys() == {"tasks/issue-2.yaml", "config.yaml"}


def test_only_settings_come_from_the_base_branch_and_they_follow_it(home):
    folder = project_folder(home, SHOP)
    put(folder / ".a2d2/tasks/issue-1.yaml", "ours")
    names = ["SOUL.md", "agents/ceo.md", "tasks/issue-1.yaml", "agents/../../x.md", "../checkout.json"]

    copy_base_settings(home, SHOP, dict.fromkeys(names, b"theirs") | {"config.yaml": b"model: a/b"})
    assert files(folder).keys() == {"config.yaml", "SOUL.md", "agents/ceo.md", "tasks/issue-1.yaml"}
    assert [path.name for path in folder.iterdir()] == [".a2d2"]
    assert load_settings(home, folder).model == "a/b"

    copy_base_settings(home, SHOP, {"SOUL.md": b"new"})
    assert files(folder) == {"SOUL.md": "new", "tasks/issue-1.yaml": "ours"}
