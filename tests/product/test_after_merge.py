"""A revert and a reopened issue, after the task is done."""

from sqlalchemy import select

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.config.loading import load_settings
from tests.product.test_thread import Receiver
from tests.support.product import DELIVER, FIX, REST


def test_a_reopening_and_a_revert_are_each_told_once_and_belong_to_the_run_that_merged(service):
    with Receiver() as phone:
        task = service.start(FIX, DELIVER, REST)
        project = task.project
        project.merge(task.delivered().number, "squash")
        first = task.until("done").assignment.id
        service.configure(service.settings | {"notify": [phone.url.replace("http", "json")]})

        project.edit_issue(task.number, state="open")
        assert "--again" in task.posted("was reopened after the merge of #2").body
        assert "Reopened" in task.run("status").stdout
        assert task.status.state == "done"
        journal = Journal.open(service.home, load_settings(service.home))
        assert journal.last_status(task.ref.workflow_id).reopened_at

        task.start("--again").until("waiting-human")
        revert = project.revert()
        assert "--again" not in task.posted(f"reverted on `main`, by commit {revert[:10]}").body

    titles = [each["title"] for each in phone.received]
    assert (titles.count("#1 · Reopened"), titles.count("#1 · Reverted")) == (1, 1)
    assert (task.status.reverted_at, task.status.reopened_at) == (None, None)
    with journal.database.transaction() as connection:
        assert connection.scalar(select(tables.runs.c.reverted_at).filter_by(id=first))
    [row] = [each for each in service.json("report")["repositories"] if each["name"] == str(project.repository)]
    assert (row["tasks"], row["merged"], row["reverted"]) == (2, 1, 1)
