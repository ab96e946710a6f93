import json
from contextlib import aclosing
from pathlib import Path

import pytest

from a2d2.adapters.forges.browsing import Browser, Selection
from a2d2.adapters.forges.exclusions import Exclusions
from a2d2.adapters.forges.github.projects import ProjectReader
from a2d2.adapters.forges.locate import locate_source
from a2d2.adapters.forges.sources import Sources
from a2d2.domain.errors import BadCredentials, NotFound, Problem, Unavailable
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.queue.rosters import QueueSettings
from tests.adapters.forges.samples import settings_with
from tests.support.github.state import Card
from tests.support.loopback import Reply

on_both = pytest.mark.parametrize("kind", ["github", "gitea"])
on_github = pytest.mark.parametrize("kind", ["github"])


@pytest.fixture
def sources(site, proxy, secrets):
    secrets.save(site.settings["token_env"], site.token("bot"))
    return Sources(settings_with(proxy.settings), secrets)


async def taken(sources, source, **settings):
    return [row.ref.number for row in await sources.select(source, QueueSettings(**settings))]


def many_issues(project, count):
    return [project.record.add_issue(project.record.owner, "One of many", "").number for _ in range(count)]


@on_both
async def test_a_repository_gives_the_open_issues_that_match_and_no_pull_request(sources, project):
    plain, ready, mine, closed = (project.open_issue("An issue") for _ in range(4))
    project.push("change", {"a": "b"})
    for number in ready, mine, closed, project.open_pull("change"):
        project.label(number, "Ready")
    project.label(mine, "bug, small")
    project.assign(mine, "bot")
    project.close_issue(closed)
    source = project.repository

    assert await taken(sources, source, order="newest") == [mine, ready, plain]
    assert await taken(sources, source, labels=["ready"]) == [ready, mine]
    assert await taken(sources, source, labels=["ready", "bug, small"]) == [mine]
    assert await taken(sources, source, labels=["unknown"]) == []
    assert await taken(sources, source, assignee="@me") == [mine]
    assert await taken(sources, source, assignee="maintainer") == []
    assert await taken(sources, source, exclude=["Bug, small", f"#{plain}"]) == [ready]


@on_both
async def test_an_issue_is_blocked_for_as_long_as_its_blocker_is_open(sources, project):
    blocker, ref = (
        project.open_issue("First"),
        IssueRef(repository=project.repository, number=project.open_issue("Next")),
    )
    project.block(ref.number, by=blocker)
    assert (await sources.confirm(ref, QueueSettings())).blocked
    assert await sources.is_blocked(ref)

    project.close_issue(blocker)

    assert not (await sources.confirm(ref, QueueSettings())).blocked
    assert not await sources.is_blocked(ref)
    assert await sources.confirm(ref.but(number=blocker), QueueSettings()) is None


@on_github
async def test_a_repository_is_read_past_its_first_page(sources, project):
    numbers = many_issues(project, 101)

    assert await taken(sources, project.repository) == numbers


@on_github
async def test_a_project_gives_each_open_issue_once_from_every_page(sources, site, project, proxy, new_project):
    hidden = new_project(private=True)
    hidden.record.roles.clear()
    project.push("change", {"a": "b"})
    pull, (archived, closed, *wanted) = project.open_pull("change"), many_issues(project, 202)
    project.close_issue(closed)
    project.assign(wanted[-1], "bot")
    project.label(wanted[-2], "ready")
    others = Card(), hidden.card(hidden.open_issue("Secret")), project.card(archived, archived=True)
    board = site.board(*others, *map(project.card, [pull, closed, *wanted, wanted[0]]))

    assert await taken(sources, board) == wanted
    assert len(proxy.seen("POST", "/api/graphql")) == 3
    assert await taken(sources, board, assignee="@me") == wanted[-1:]
    assert await taken(sources, board, labels=["ready"]) == wanted[-2:-1]


@on_github
async def test_a_project_can_be_browsed_a_page_at_a_time(site, project, proxy, secrets, sources):
    board = site.board(Card(), *map(project.card, many_issues(project, 100)))

    async with aclosing(ProjectReader(board, settings_with(proxy.settings), secrets)) as reader:
        first = await reader.page()
        last = await reader.page(first.cursor)

    assert (first.title, first.cards[0].title, first.cards[0].listed) == ("Roadmap", "An idea", None)
    assert (len(first.cards), len(last.cards), last.cursor) == (100, 1, None)


@on_github
async def test_listing_projects_names_both_scopes_and_reading_one_needs_only_one(
    sources, site, proxy, secrets, project
):
    board = site.board(project.card(project.open_issue("Totals")))
    site.server.state.users["bot"].scopes = ("repo", "read:project")
    settings = settings_with(proxy.settings)

    with pytest.raises(Problem, match="--scopes read:project,read:org"):
        await Browser(settings, secrets).projects(settings.forges[0])
    assert await taken(sources, board) == [1]


@on_github
@pytest.mark.parametrize(
    ("type", "error", "advice"),
    [
        ("INSUFFICIENT_SCOPES", BadCredentials, "read:project"),
        ("RATE_LIMITED", Unavailable, "rate"),
        ("", Unavailable, "No"),
    ],
)
async def test_an_error_on_a_later_page_fails_the_whole_reading(sources, site, project, proxy, type, error, advice):
    board = site.board(*map(project.card, many_issues(project, 101)))
    proxy.intercept("POST", "/graphql", lambda forward: forward())
    failure = json.dumps({"errors": [{"type": type, "message": "No."}]}).encode()
    proxy.replace_reply("POST", "/graphql", Reply(200, failure))

    with pytest.raises(error, match=advice):
        await taken(sources, board)


@on_github
@pytest.mark.parametrize("mistake", [{"number": 999}, {"owner": "nobody"}])
async def test_a_project_that_does_not_exist_says_so(sources, site, mistake):
    with pytest.raises(NotFound, match="no Project"):
        await sources.titled(site.board().but(**mistake))


def test_a_source_is_a_project_by_any_of_its_addresses_and_otherwise_a_repository():
    settings = settings_with({"kind": "gitea", "url": "https://git.example.org"})

    def key(text):
        return locate_source(text, Path("/"), settings).key

    assert key("https://github.com/orgs/Acme/projects/5/views/2?filter=x") == "github.com/acme/projects/5"
    assert key("github.com/users/acme/projects/5") == "github.com/acme/projects/5"
    assert key("https://github.com/acme/projects") == "github.com/acme/projects"
    with pytest.raises(Problem, match="Only GitHub"):
        key("https://git.example.org/orgs/acme/projects/5")


@pytest.mark.parametrize(
    "page", ["issues", "issues/", "pulls", "issues?q=is:open+label:a/b", "pull/3/files", "tree/a/b"]
)
def test_a_link_to_any_page_of_a_repository_names_it(page):
    settings = settings_with({"kind": "gitea", "url": "https://example.org:3000/git"})

    for forge in "https://github.com", "www.github.com", "https://example.org:3000/git", "example.org:3000/git":
        assert str(locate_source(f"{forge}/acme/shop/{page}", Path("/"), settings)) == "acme/shop"


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("https://github.com/acme/shop/issues/3", "is one issue"),
        ("https://github.com/acme", "is no page of a repository"),
        ("https://github.com/orgs/acme/projects", "is no page of a repository"),
        ("https://example.org/acme/shop/issues", "`forges`"),
    ],
)
def test_only_a_link_to_an_unknown_forge_is_said_to_need_an_entry(link, message):
    with pytest.raises(Problem, match=message):
        locate_source(link, Path("/"), settings_with())


@on_both
@pytest.mark.usefixtures("sources")
async def test_what_is_left_out_is_split_and_must_be_able_to_match(project, proxy, secrets):
    first, second = project.open_issue("One"), project.open_issue("Two")
    project.push("change", {"a": "b"})
    pull = project.open_pull("change")
    for label in "bug, small", "Won't fix":
        project.label(first, label)
    exclusions = Exclusions(project.repository, settings_with(proxy.settings), secrets)
    both = [f"#{first}", f"#{second}"]

    assert await exclusions.checked([f"#{first}, #{second}", f"{first} {project.repository}#{second},"]) == both
    assert await exclusions.checked(["Bug, small", f"won't fix, {project.issue_url(first)}#issuecomment-1"]) == [
        "Bug, small",
        "won't fix",
        f"#{first}",
    ]
    refusals = {"wont fix": "Did you mean", "#1-#2": "no label", "#99": "no issue", f"#{pull}": "pull request"}
    for entry, message in (refusals | {"other/shop#1": "is not in", "#0": "not an issue"}).items():
        with pytest.raises(Problem, match=message):
            await exclusions.checked([entry])


@on_github
@pytest.mark.usefixtures("sources")
async def test_a_project_leaves_out_the_labels_and_issues_of_its_repositories(site, project, proxy, secrets):
    project.label(number := project.open_issue("One"), "later")
    exclusions = Exclusions(site.board(Card(), project.card(number)), settings_with(proxy.settings), secrets)

    checked = await exclusions.checked([f"later, 7, {project.issue_url(number)}"])

    assert checked == ["later", "#7", f"{project.repository}#{number}"]


@on_github
@pytest.mark.usefixtures("sources")
async def test_a_search_puts_the_issue_of_that_number_first_and_ignores_the_repositorys_name(
    site, project, proxy, secrets
):
    many_issues(project, 130)
    follower, _ = project.open_issue("After #13"), project.open_issue("After #130")
    browser = Browser(settings_with(proxy.settings), secrets)

    for source in project.repository, site.board(*map(project.card, [130, follower, 13, follower + 1])):

        async def found(search, source=source):
            batch = await browser.batch(source, Selection(search=search), states={})
            return [card.listed.ref.number for card in batch.cards]

        assert await found("#13") == [13, follower]
        assert (await found("13"))[0] == 13
        assert await found(f"{project.repository}#13") == [13]
        assert await found(project.repository.name) == await found("#999") == []


@pytest.mark.parametrize("kind", ["gitea"])
@pytest.mark.usefixtures("sources")
async def test_an_organisations_label_can_be_left_out_even_if_the_token_may_not_list_those(
    site, project, proxy, secrets
):
    owner = f"org-{project.repository.name}"
    site.call("POST", "/orgs", {"username": owner})
    label = site.call("POST", f"/orgs/{owner}/labels", {"name": "shared", "color": "00aa00"}).json()
    site.call("POST", f"/orgs/{owner}/repos", {"name": "shop"})
    exclusions = Exclusions(project.repository.but(owner=owner, name="shop"), settings_with(proxy.settings), secrets)
    assert await exclusions.checked(["shared"]) == ["shared"]

    site.call("POST", f"/repos/{owner}/shop/issues", {"title": "One", "labels": [label["id"]]})
    proxy.replace_reply("GET", f"/orgs/{owner}/labels", Reply(403, b"{}"))

    assert await exclusions.checked(["shared"]) == ["shared"]
