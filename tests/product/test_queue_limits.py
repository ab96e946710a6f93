"""A queue under crashes, and at scale.

Both are slow: A2D2_QUEUE_LIMITS=1 pytest -s tests/product/test_queue_limits.py
"""

import os

import pytest

from a2d2.workflows.runtime import LONG_HISTORY_EVENTS
from tests.support.chaos.queue import QueueStorm
from tests.support.product import Service
from tests.support.queues import Queued

pytestmark = [
    pytest.mark.skipif(not os.environ.get("A2D2_QUEUE_LIMITS"), reason="Set A2D2_QUEUE_LIMITS to run it."),
    pytest.mark.timeout(1800),
]


def test_whatever_is_killed_each_issue_gets_one_pull_request_and_no_slot_is_shared_or_lost(own_service):
    storm = QueueStorm(own_service, seed=1, issues=4, limit=2)

    storm.run(kills=6)

    print(f"\nBlows: {storm.blows}. At most {storm.most_at_once} at work at once.")
    assert len(storm.blows) >= 4


def test_the_history_stays_small_with_5000_issues_and_the_queue_outlives_it(tmp_path, github, model_server):
    with Service(tmp_path, github, model_server) as service:
        queued = Queued(service)
        record = queued.project.record
        issues = [record.add_issue(record.owner, "One of many", "Please rest.") for _ in range(5000)]
        for issue in issues:  # from long ago, so that the watch finds no news
            issue.updated_at = issue.updated_at.replace(year=2020)
        board = github.board(*(queued.project.card(issue.number) for issue in issues))
        queued.source = board
        queued.do("set", {"max_waiting": 1}, queued.path)
        queued.until(lambda view: view.count("waiting") == 5000, timeout=600)
        queued.do("start")
        queued.until(lambda view: view.status.stalled == 1, timeout=600)

        history = service.complete(queued.handle.fetch_history())
        sizes = [event.ByteSize() for event in history.events]
        print(f"\n{len(sizes)} events, {sum(sizes)} bytes, the largest {max(sizes)}.")
        assert max(sizes) < 20_000

        for _ in range(LONG_HISTORY_EVENTS):
            service.complete(queued.handle.signal("unknown"))
        queued.do("pause")
        run = service.complete(queued.handle.describe())
        assert run.run_id != history.run_id
        view = queued.until(lambda view: view.status.state == "paused")
        assert (view.status.stalled, view.count("waiting")) == (1, 4999)
