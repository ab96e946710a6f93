import pytest
from rich.console import Console

from a2d2.domain.task.states import State
from a2d2.domain.task.status import Spend, Status
from a2d2.interfaces.cli.views import task_table
from tests.support.tasks import NEW_TASK


@pytest.mark.parametrize("ref", ["acme/shop#1", "maintainer/bookshop#123", "a-long-owner/bookshop#12345"])
def test_the_list_of_tasks_cuts_nothing_in_80_columns(ref):
    status = Status.model_construct(
        ref=ref,
        title="Splitting a bill loses cents",
        state=State.WAITING_HUMAN,
        stage="code-review",
        assignment=NEW_TASK.assignment,
        pull_request=None,
        spend=Spend(usd=1.2),
    )
    console = Console(width=80, record=True)

    console.print(task_table([status], console.width))

    assert {"waiting-human", "code-review", "$1.20", *status.title.split()} <= set(console.export_text().split())
