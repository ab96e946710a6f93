"""A pull request in GitHub's merge queue."""

from tests.support.model.answers import call
from tests.support.product import DELIVER, FIX, Service
from tests.support.waiting import wait_until

TESTED = "7e57ed" * 6 + "0000"


def mend(text):
    return call("bash", command=f"echo {text} > total.txt"), DELIVER


def test_a_push_waits_for_the_queue_and_the_queues_failed_checks_start_a_round(tmp_path, github, model_server):
    with Service(tmp_path, github, model_server) as service:
        task = service.start(FIX, DELIVER, *mend("4"), *mend("4.00"), watch={"batch_seconds": 0})
        project, number = task.project, task.delivered().number

        project.enqueue(number)
        project.comment(number, "Use figures.")
        task.until("waiting-event", lambda status: "remove it from the queue" in (status.reason or ""))
        project.dequeue(number)
        wait_until(lambda: project.read("a2d2/issue-1", "total.txt") == b"4\n")
        task.until("waiting-event", lambda status: "remove it from the queue" not in status.reason)

        project.fail_job(TESTED, "AssertionError: 4 != 4.00\n")
        project.enqueue(number)
        # Once this has its reaction, the task has seen the pull request in the queue.
        task.reaction(task.comment("/a2d2 start"))
        project.dequeue(number, "failed_checks", TESTED)
        told = task.asked(5).text
        wait_until(lambda: project.read("a2d2/issue-1", "total.txt") == b"4.00\n")
        task.merge()

    assert "The merge queue dropped the pull request" in told
    assert "AssertionError: 4 != 4.00" in told
