import json
from contextlib import aclosing
from pathlib import Path

import pytest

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
