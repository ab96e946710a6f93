"""Two machines that share a cluster and a journal, and no files."""

import os
import shutil
import socket

import httpx
import pytest

from a2d2.config.loading import load_settings
from a2d2.config.machine import machine_name
from tests.product.test_team import BUILD, Cast, dispatch, until_told
from tests.support.chaos.blows import kill, process_of
from tests.support.model.answers import call, say
from tests.support.postgres import PASSWORD
from tests.support.product import DELIVER, FIX, HOLD, PLAN_AND_BUILD, REST, Service, Task
from tests.support.queues import Queued

MOVE_SECONDS = 150
SET_UP = {"setup": "echo made > tool.bin"}
LOOK = call("bash", command="cat total.txt new.txt tool.bin lost.txt")


@pytest.fixture
def machines(tmp_path, gitea, model_server, cluster, postgres):
    shared = {
        "temporal": {"address": cluster},
        "journal": {"url": postgres.new_database()},
        "machine": {"gone_after_seconds": 8, "frozen_after_seconds": 500},
    }
    with (
        Service(tmp_path / "first", gitea, model_server, **shared) as first,
        Service(tmp_path / "second", gitea, model_server, **shared) as second,
    ):
        yield first, second
        assert not [each for task in first.tasks for each in task.model.violations]


def name_of(service):
    return machine_name(service.home, load_settings(service.home))


def seen_from(service, task):
    return Task(service, task.project, task.number, task.model, task.route)


def delivered_once(task):
    task.until(holds=lambda status: status.pull_request, timeout=MOVE_SECONDS)
    [pull] = task.project.pulls()
    return pull


@pytest.mark.timeout(500)
@pytest.mark.slow
def test_every_issue_ends_in_one_pull_request_though_a_machine_dies_for_good(machines):
    first, second = machines
    second.run("up")
    plan = call("goto_stage", stage="build", handoff="Mend total.txt and add new.txt.")
    add, lose = call("bash", command="echo saved > new.txt"), call("bash", command="echo gone > lost.txt")
    cut_short = first.start(*(plan, FIX, add, REST, lose, HOLD, LOOK, DELIVER), stages=PLAN_AND_BUILD, workspace=SET_UP)
    waiting = first.start(FIX, DELIVER)
    main = until_told("Mended it.", then=DELIVER)
    cast = Cast(main=[dispatch("build", "[mend]"), main, main], mend=[HOLD, FIX, say("Mended it.")])
    helped = first.start(script=cast, stages=[BUILD])

    afar = seen_from(second, cut_short)
    afar.review("r1")
    assert "Mend total.txt and add new.txt." in afar.run("status").stdout
    afar.send("approve")
    afar.rests(4)
    assert "+saved" in afar.run("diff").stdout
    afar.send("say", text="Go on.")
    cut_short.holds()
    helped.holds()
    waiting.delivered()
    queue = Queued(second)
    queued = queue.issue("deliver")
    queue.begin()
    assert (queue.started(queued).status.assignment.machine, afar.status.assignment.machine) == (
        name_of(second),
        name_of(first),
    )

    kill(first, "supervisor", "worker")
    shutil.rmtree(first.home.path)
    waiting.project.merge(delivered_once(seen_from(second, waiting)).number)

    branch = delivered_once(afar).branch
    told, looked = cut_short.model.requests[6].last, cut_short.model.requests[7].last
    assert ("echo gone > lost.txt" in told, "echo saved" in told) == (True, False)
    assert looked.startswith("right\nsaved\nmade\ncat: lost.txt: No such file")
    assert {"new.txt", "lost.txt", "tool.bin"} & set(afar.project.files(branch)) == {"new.txt"}
    assert afar.document["id"] == "issue-1"
    assert helped.project.read(delivered_once(seen_from(second, helped)).branch, "total.txt") == b"right\n"
    assert any(name.startswith("change.") for name in queued.project.files(delivered_once(queued).branch))
    assert "restored on another" in cast.requests["mend"][1].last
    seen_from(second, waiting).until("done", timeout=MOVE_SECONDS)


@pytest.mark.skipif(not os.environ.get("A2D2_TEST_OUTAGES"), reason="set A2D2_TEST_OUTAGES to run it")
@pytest.mark.timeout(500)
@pytest.mark.slow
def test_a_task_outlasts_an_outage_of_the_journal_and_a_machine_that_returns_too_late(machines, postgres):
    first, second = machines
    with socket.create_server(("127.0.0.1", 0)) as free:
        metrics = f"127.0.0.1:{free.getsockname()[1]}"
    second.configure(second.settings | {"machine": second.settings["machine"] | {"metrics_address": metrics}})
    second.run("up")
    task = first.start(REST, HOLD, REST, FIX, DELIVER)
    afar = seen_from(second, task)
    task.rests(1)
    assert "temporal_" in httpx.get(f"http://{metrics}/metrics", trust_env=False).text

    postgres.stop()
    try:
        afar.signal("say", {"text": "Go on."})
        refusal = afar.refused("status")
    finally:
        postgres.start()
    assert ("cannot be reached" in refusal, PASSWORD in refusal) == (True, False)
    task.holds()
    assert task.status.assignment.moves == 0

    worker = process_of(first, "worker")
    worker.suspend()
    try:
        afar.until("waiting-human", lambda status: status.assignment.moves == 1, timeout=MOVE_SECONDS)
    finally:
        worker.resume()
    afar.send("say", text="Deliver it.")

    delivered_once(afar)
    assert afar.status.spend.calls <= len(task.model.requests) <= 5
    assert afar.status.assignment.machine == name_of(second)
    assert PASSWORD not in (first.home.logs / "worker.log").read_text()
