"""A task's sandbox: its network, its services and its background commands."""

import re
import socket

import pytest

from tests.adapters.workspace.test_network import through_proxy
from tests.support.model.answers import call
from tests.support.product import HOLD, REST, SHOP, processes_with
from tests.support.waiting import wait_until

PROBE = """\
for port in "$@"; do
  (: >/dev/tcp/127.0.0.1/$port) 2>/dev/null && direct=open || direct=shut
  echo "$direct $(PROXIED | cut -d' ' -f2)"
done
""".replace("PROXIED", through_proxy("'$port'"))


@pytest.fixture
def allowed_port(service):
    port = service.model_server.server_port
    service.configure(service.settings | {"sandbox": {"allow": [f"127.0.0.1:{port}"]}})
    yield port
    service.configure(service.settings)


def test_set_up_and_an_approved_command_reach_only_the_allowed_port_of_this_machine(service, allowed_port):
    temporal = service.json("up")["temporal"].rpartition(":")[2]
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        probe = f"bash probe.sh {temporal} {bystander.getsockname()[1]} {allowed_port}"
        task = service.start(
            call("run_with_network", command=probe, reason="To look around."),
            call("bash", command=f"cat ~/seen-by-set-up; {probe}"),
            REST,
            files=SHOP | {"probe.sh": PROBE},
            workspace={"setup": f"{probe} >~/seen-by-set-up"},
        )
        task.review("r1")
        task.send("approve")
        task.rests(3)

    expected = "shut 403\nshut 403\nopen 200\n"
    _, approved, own = (request.last for request in task.model.requests)
    assert expected in approved
    assert own.startswith(expected * 2)
    assert all(words in own for words in (f"127.0.0.1:{temporal}", "sandbox.allow", "run_with_network"))


def test_a_crash_ends_background_commands_and_the_model_is_told_while_services_come_back(service):
    serve = "echo up >>~/starts; exec sleep 600.11"
    task = service.start(
        call("bash", command="echo listening >/tmp/shared; exec sleep 600.12", background=True),
        HOLD,
        call("bash", command="cat ~/starts /tmp/shared"),
        call("bash", command="echo again"),
        REST,
        workspace={"services": {"db": {"command": serve, "ready": "grep -qs 600.1[1] /proc/*/cmdline"}}},
    )
    task.holds()
    wait_until(lambda: processes_with("600.12"))
    service.kill_worker()
    task.rests(5)

    _, started, interrupted, told, after = (request.last for request in task.model.requests)
    assert re.search(r"\.log\. Stop it with: kill \d+$", started)
    assert "interrupted" in interrupted
    assert re.fullmatch(r"\[.*ended these background commands.*600\.12\]\nup\nup\nlistening", told)
    assert after == "again"
    assert not processes_with("600.12")


def test_services_and_background_commands_outlast_a_turn_and_end_when_the_task_waits(service):
    running = call("bash", command="grep -ls '600.2[12]' /proc/*/cmdline | wc -l")
    task = service.start(
        call("bash", command="exec sleep 600.22", background=True),
        call("task_runtime", action="continue"),
        running,
        REST,
        running,
        call("bash", command=through_proxy("9")),
        REST,
        workspace={"services": {"db": {"command": "exec sleep 600.21"}}},
    )
    task.rests(4)
    wait_until(lambda: not processes_with("600.21") and not processes_with("600.22"))
    task.send("say", text="Go on.")
    task.rests(7)

    before, after = (int(task.asked(number).last.split()[-1]) for number in (4, 6))
    assert before > after > 0
    assert "sandbox.allow" in task.run("status").stdout
