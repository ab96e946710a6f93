import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.adapters.forges.hosts import api_url, forge_of
from a2d2.adapters.forges.locate import checkout_repositories, locate_issue
from a2d2.domain.errors import Problem
from tests.adapters.forges.checkouts import LocalProject
from tests.adapters.forges.samples import settings_with
from tests.support.people import git

GITEA = {"kind": "gitea", "url": "https://example.org:3000/git/"}
ENTERPRISE = {"kind": "github", "url": "https://code.example.org"}
SETTINGS = settings_with(GITEA, ENTERPRISE)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
forges = st.sampled_from(["https://github.com", "https://example.org:3000/git", "https://code.example.org"])
names = st.sampled_from(["issues", "pull", "local", "12", ".github"]) | st.from_regex(
    r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,12}", fullmatch=True
)
numbers = st.integers(1, 10**9)
endings = st.sampled_from(["", "/", "#issuecomment-9", "?tab=a/b", " \r\n"])
scraps = st.sampled_from(["https://", "github.com", "/a", "/..", "/.", "/issues", "/1", "#1", "@", ":", "[", "%2e"])


@pytest.fixture(scope="module")
def nowhere(tmp_path_factory):
    return tmp_path_factory.mktemp("nowhere")


def checkout(tmp_path, **remotes):
    folder = LocalProject(tmp_path / "shop", empty=True).folder
    for name, address in remotes.items():
        git(folder, "remote", "add", name, address)
    return folder


@seeded
@given(forge=forges, owner=names, name=names, number=numbers, ending=endings)
def test_an_issues_url_names_one_task_however_it_was_copied(nowhere, forge, owner, name, number, ending):
    url = f"{forge}/{owner}/{name}/issues/{number}"

    ref = locate_issue(url + ending, nowhere, SETTINGS)

    assert (ref.repository.url, str(ref)) == (forge, f"{owner}/{name}#{number}")
    pulls = (f"{forge}/{owner}/{name}/{page}/{number}" for page in ("pull", "pulls"))
    for spelling in (*pulls, url.upper(), url.removeprefix("https://"), url.replace("://", "://me:secret@")):
        assert locate_issue(spelling, nowhere, SETTINGS).workflow_id == ref.workflow_id


@seeded
@given(text=st.lists(scraps | st.text(max_size=3), max_size=8).map("".join))
def test_any_text_gives_a_problem_or_names_that_are_safe_in_a_path(nowhere, text):
    for typed in (text, f"https://github.com{text}/issues/1", f"{text}#1"):
        try:
            repository = locate_issue(typed, nowhere, SETTINGS).repository
        except Problem:
            continue
        assert len(repository.key.split("/")) == 3
        assert not {"", ".", ".."} & {repository.owner, repository.name}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("https://me:secret@example.com/acme/shop/issues/3", "https://example.com is not a known forge"),
        ("https://github.com.example.com/acme/shop/issues/3", "is not a known forge"),
        ("https://example.org:3001/git/acme/shop/issues/3", "is not a known forge"),
        ("https://github.com/acme/shop", "is not an issue"),
        ("me:secret@github.com/acme/shop", "is not an issue"),
        ("https://github.com/acme/../issues/3", "is not an issue"),
        ("acme/shop#0", "is not an issue"),
        ("", "is not an issue"),
        ("12", "names no repository"),
        ("local#1", "needs a git checkout"),
    ],
)
def test_what_is_no_issue_is_explained_without_its_password(nowhere, text, message):
    with pytest.raises(Problem, match=message) as problem:
        locate_issue(text, nowhere, SETTINGS)
    assert "secret" not in str(problem.value)


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("git@github.com:acme/shop.git", "github.com"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com"),
        ("https://me:secret@github.com/acme/shop/", "github.com"),
        ("ssh://git@example.org:2222/acme/shop.git", "example.org:3000"),
        ("https://example.org:3000/git/acme/shop.git", "example.org:3000"),
    ],
)
def test_a_number_or_a_short_name_means_the_checkouts_repository(tmp_path, address, host):
    inside = checkout(tmp_path, origin=address) / "src"
    inside.mkdir()

    for text in ("12", "#12", "Acme/Shop#12"):
        assert locate_issue(text, inside, SETTINGS).workflow_id == f"task/{host}/acme/shop/12"


@pytest.mark.parametrize(
    "address",
    ["git@GH-work:acme/shop.git", "ssh://GH-work:22/acme/shop", "work:acme/shop", "https://github.com/acme/shop"],
)
def test_a_remote_is_known_behind_an_ssh_alias_a_shorthand_or_a_mirror(tmp_path, monkeypatch, address):
    if not (ssh := shutil.which("ssh")):
        pytest.skip("needs ssh")
    # ssh finds its settings by the password file, not by HOME.
    (tmp_path / "ssh_config").write_text("Host GH-work\n  HostName ssh.github.com\n")
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {ssh} -F {tmp_path / "ssh_config"} "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    folder = checkout(tmp_path, origin=address)
    git(folder, "config", "url.git@GH-work:.insteadOf", "work:")
    git(folder, "config", "url.https://mirror.test/.insteadOf", "https://github.com/")

    assert locate_issue("12", folder, SETTINGS).repository.key == "github.com/acme/shop"


def test_a_forks_issues_are_upstream_and_unknown_remotes_are_passed_over(tmp_path):
    folder = checkout(
        tmp_path,
        backup="/srv/acme/shop.git",
        mirror="git@example.com:acme/shop.git",
        origin="git@github.com:me/shop.git",
        twin="https://github.com/ME/shop",
        upstream="https://github.com/acme/shop",
    )

    assert [str(it) for it in checkout_repositories(folder, SETTINGS)] == ["acme/shop", "me/shop"]


@pytest.mark.parametrize(
    ("configured", "api"),
    [
        ([], "https://api.github.com"),
        ([GITEA], "https://example.org:3000/git/api/v1"),
        ([ENTERPRISE], "https://code.example.org/api/v3"),
        ([{"kind": "github", "url": "https://acme.ghe.com"}], "https://api.acme.ghe.com"),
        ([GITEA, ENTERPRISE], "https://api.github.com"),
    ],
)
def test_a_short_name_is_on_the_only_configured_forge_or_else_on_github(nowhere, configured, api):
    known = settings_with(*configured)

    assert api_url(forge_of(locate_issue("acme/shop#1", nowhere, known).repository, known)) == api
