"""The rules that would keep a result from being pushed or merged."""

import pytest

from a2d2.adapters.forges.gitea.rules import matches
from a2d2.adapters.forges.github.rules import Parameters
from tests.adapters.forges.samples import BRANCH
from tests.support.loopback import Reply

on_both = pytest.mark.parametrize("kind", ["gitea", "github"])
on_gitea = pytest.mark.parametrize("kind", ["gitea"])
on_github = pytest.mark.parametrize("kind", ["github"])


async def blocked(forge, branch=BRANCH, *, signs=False, fork=None):
    return [obstacle.blocks for obstacle in await forge.obstacles("main", branch, fork, signs)]


@on_both
async def test_rules_on_the_branch_stop_the_push_and_those_on_the_base_the_merge(project, forge, proxy):
    assert await blocked(forge) == []
    assert len(proxy.requests) <= 5

    project.protect("main", signed=True, push=False)
    project.protect("a2d2/*", signed=True)
    project.protect("frozen/*", push=False)

    assert await blocked(forge) == ["push", "merge"]
    assert await blocked(forge, signs=True) == []
    assert set(await blocked(forge, "frozen/1", signs=True)) == {"push"}

    project.archive()
    [obstacle] = await forge.obstacles("main", BRANCH, None, True)
    assert "Unarchive it" in obstacle.text


@on_both
async def test_an_empty_repository_has_no_obstacle(new_project, connect):
    assert await blocked(await connect(new_project(empty=True).repository)) == []


@on_both
async def test_a_fork_is_held_to_its_own_rules_for_the_push(project, connect):
    fork = project.fork("stranger", project.repository.name)
    project.protect("a2d2/*", push=False)

    assert await blocked(await connect(project.repository, "stranger"), fork=fork.repository) == []


@on_gitea
async def test_the_first_protection_that_matches_decides_who_may_push(project, forge):
    for pattern, login in (("a2d2/*", "bot"), ("**", "maintainer")):
        project.protect(pattern, enable_push_whitelist=True, push_whitelist_usernames=[login], required_approvals=2)

    assert (await blocked(forge), await blocked(forge, "other/1")) == ([], ["push"])
    project.push(BRANCH, {"a": ""}, by="bot")
    with pytest.raises(AssertionError, match="protected branch"):
        project.push("other/1", {"a": ""}, by="bot")


@on_gitea
async def test_an_account_that_is_no_admin_learns_only_of_an_existing_branch(project, forge):
    project.grant("bot", "write")
    project.protect("**", signed=True, push=False)
    assert await blocked(forge) == []

    project.push(BRANCH, {"a": ""})

    assert await blocked(forge) == ["push"]


@on_gitea
async def test_a_size_limit_refuses_a_large_file_and_lets_the_next_push_through(project, forge):
    project.limit_file_size(1000)

    with pytest.raises(AssertionError, match=r"core\.dump is 1001 bytes"):
        project.push(BRANCH, {"core.dump": "x" * 1001}, by="bot")

    sha = project.push(BRANCH, {"small": "x" * 1000}, by="bot")
    assert await forge.tip(BRANCH) == sha


@on_github
async def test_ordinary_rules_and_those_that_the_account_bypasses_are_no_obstacle(project, forge):
    project.protect("main", pull_request=None, required_status_checks=None, required_linear_history=None, update=None)
    project.protect("~ALL", deletion=None, non_fast_forward=None)
    project.protect("a2d2/*", push=False, bypassers=["bot"])
    assert await blocked(forge) == []

    project.protect("~ALL", creation=None)
    assert await blocked(forge) == ["push"]
    project.push(BRANCH, {"a": ""})
    assert await blocked(forge) == []


@on_github
async def test_a_rule_for_names_is_quoted(project, forge):
    project.protect("~ALL", branch_name_pattern={"operator": "starts_with", "pattern": "feature/"})

    [obstacle] = await forge.obstacles("main", BRANCH, None, False)

    assert "must start with 'feature/'" in obstacle.text
    assert await blocked(forge, "feature/1") == []


@on_github
async def test_a_branch_protection_shows_its_lock_only_to_an_admin(project, forge):
    project.protect_classically("main", signed=True, locked=True)
    locked, unsigned = await forge.obstacles("main", BRANCH, None, False)
    assert "Unlock it" in locked.text

    project.grant("bot", "write")

    assert await forge.obstacles("main", BRANCH, None, False) == [unsigned]


@on_github
async def test_rules_that_cannot_be_read_are_no_obstacle(project, forge, proxy):
    project.protect("~ALL", signed=True)
    proxy.replace_reply("GET", f"/rules/branches/{BRANCH}", Reply(403))
    proxy.replace_reply("GET", "/rules/branches/main", Reply(404))
    proxy.replace_reply("POST", "/graphql", Reply(403))

    assert await blocked(forge) == []


def test_gitea_globs():
    covering = ["A2D2/Issue-1", "a2d2/*", "**", "*/issue-?", "{x,a2d2}/**", "a2d2/issue-[0-9]", "a2d2/issue-[!2]"]
    others = ["*", "a2d2", "A2D2/*", "a2d2?issue-1", "a2d2/issue-[!1]", "{a2d2/*", "a2d2/\\*", "a2d2/issue.*", "[z-a]"]

    assert [rule for rule in covering + others if matches(rule, BRANCH)] == covering


@pytest.mark.parametrize(
    ("operator", "pattern", "negate", "refused"),
    [
        ("starts_with", "a2d2/", True, True),
        ("ends_with", "-1", False, False),
        ("contains", "JIRA", False, True),
        ("regex", r"issue-\d+$", False, False),
        ("regex", "^(feat|fix)/", False, True),
        ("regex", r"\pL+", False, False),
    ],
)
def test_github_name_patterns(operator, pattern, negate, refused):
    assert Parameters(operator=operator, pattern=pattern, negate=negate).refuses(BRANCH) == refused


@on_github
@pytest.mark.parametrize("rule", ["merge_queue", "required_deployments", "workflows", "code_scanning"])
async def test_a_rule_for_merging_is_an_obstacle_only_on_the_tasks_own_branch(project, forge, rule):
    project.protect("main", **{rule: None})
    assert await blocked(forge) == []

    project.protect("~ALL", **{rule: None})
    assert await blocked(forge) == ["push"]


@on_github
@pytest.mark.parametrize("access", ["admin", "write"])
async def test_an_existing_branch_that_needs_reviews_takes_no_push(project, forge, access):
    project.push("staging", {"a.txt": "a\n"})
    project.protect_classically("staging", reviews=1)
    project.grant("bot", access)

    (obstacle,) = await forge.obstacles("main", "staging", None, False)

    assert (obstacle.blocks, "protects staging from pushes" in obstacle.text) == ("push", True)
