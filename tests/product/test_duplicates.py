"""Other people's pull requests for a task's issue."""

from tests.support.product import DELIVER, FIX, REST
from tests.support.waiting import wait_until


def test_a_task_asks_about_an_open_pull_request_and_stands_down_when_that_closes_the_issue(service):
    task = service.prepare(FIX, DELIVER, REST)
    project = task.project
    project.push("theirs", {"other.txt": "right\n"})
    theirs = project.open_pull("theirs", "Mend @everyone's totals", f"Fixes #{task.number}")

    assert task.start().review("r1").subject == "duplicate"
    assert f"a2d2 start {service.site.url}/{project.repository}/pulls/{theirs}" in task.posted("anyway?").body
    assert "Mend @everyone's totals" in task.run("status").stdout
    assert not task.model.requests
    task.comment("/a2d2 approve")
    own = task.delivered().number

    project.merge(theirs)

    assert f"The merge of #{theirs} closed the issue" in task.until("ended").reason
    task.posted(f"Its own pull request, #{own}, is still open")
    wait_until(lambda: any("no longer follows" in comment.body for comment in project.comments(own)))
    assert project.pulls()[-1].state == "open"

    # Neither the merged pull request nor the earlier run's is a reason to ask.
    project.edit_issue(task.number, state="open")
    task.start("--again")
    task.asked(3)
