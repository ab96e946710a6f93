"""What both hosted forges tell of the pull requests that address an issue, and of its closings."""

import pytest

from a2d2.domain.forge.pulls import Draft

on_both = pytest.mark.parametrize("kind", ["gitea", "github"])


def offer(project, branch, body, title="A change"):
    project.push(branch, {f"{branch}.txt": "new\n"})
    return project.open_pull(branch, title, body)


@on_both
async def test_only_a_closing_keyword_in_this_repository_links_a_pull_request(project, new_project, forge):
    number = project.open_issue("Totals are wrong")
    assert (await forge.issue_history(number)).pulls == ()
    for count in range(51):  # more than a page of Gitea's
        project.comment(number, f"Me too, {count}.")
    project.open_issue("An issue", f"Fixes #{number}")
    offer(new_project(), "elsewhere", f"Fixes {project.repository}#{number}")
    offer(project, "mention", f"Unlike #{number}, this is small.")
    theirs = offer(project, "theirs", f"Fixes #{number}")
    project.push("own", {"own.txt": "new\n"})
    draft = Draft(branch="own", base="main", title="Mend it", body="Done.", findings=f"Closes #{number}", key="run")
    own = (await forge.publish_pull(draft, number)).number

    history = await forge.issue_history(number, "run")

    facts = [(it.number, it.author, it.is_open, it.by_a2d2, it.of_this_run) for it in history.pulls]
    assert facts == [(theirs, "maintainer", True, False, False), (own, "bot", True, True, True)]
    assert history.closed_by is None

    project.merge(theirs)
    closer = (await forge.issue_history(number)).closed_by
    assert (closer.number, closer.is_open) == (theirs, False)
    assert not (await forge.issue_history(number)).was_reopened_after(closer.merged_at)

    project.edit_issue(number, state="open")
    history = await forge.issue_history(number)
    assert (history.closed_by, history.was_reopened_after(closer.merged_at)) == (None, True)


@pytest.mark.parametrize("kind", ["github"])
async def test_a_link_that_was_made_by_hand_counts(project, forge):
    number = project.open_issue("Totals are wrong")
    pull = offer(project, "theirs", "No keyword.")
    project.link(pull, number)

    assert [it.number for it in (await forge.issue_history(number)).pulls] == [pull]
