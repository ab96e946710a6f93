"""The service, through the installed command, with a real Temporal server and real signals."""

import json
import os
import signal
import socket
import subprocess
import tarfile
from datetime import timedelta

import psutil
import pytest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest

from a2d2.adapters.service.logs import LIMIT_BYTES
from a2d2.adapters.service.processes import is_alive, lock_file
from a2d2.adapters.service.record import running
from a2d2.adapters.temporal.connection import connect
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Unavailable
from tests.support.installed import A2d2
from tests.support.model.answers import call
from tests.support.product import DELIVER, FIX, Service
from tests.support.waiting import wait_until


@pytest.fixture
def a2d2(tmp_path):
    with A2d2(tmp_path / "a folder 文档") as a2d2:
        yield a2d2


def processes_of(a2d2):
    """Every live process that was started for this home, found by other means than the product's."""
    return {
        process.pid
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("A2D2_HOME") == str(a2d2.home.path)
    }


def with_forwarder(pids):
    return {*pids.values(), *(child.pid for child in psutil.Process(pids["temporal"]).children())}


def kill(pid):
    process = psutil.Process(pid)
    process.kill()
    wait_until(lambda: not is_alive(process))


def port_of(address):
    return int(address.rpartition(":")[2])


def test_two_ups_at_once_give_one_service_and_down_leaves_nothing(a2d2):
    first, second = [a2d2.finish(up).stdout for up in [a2d2.popen("up", "--json"), a2d2.popen("up", "--json")]]
    service = a2d2.json("up")

    assert first == second
    assert {"temporal", "namespace", "temporal_ui", "panel", "pids"} <= service.keys()
    wait_until(lambda: processes_of(a2d2) == with_forwarder(service["pids"]))
    server = psutil.Process(service["pids"]["temporal"])
    assert "--dynamic-config-value=frontend.enableServerVersionCheck=false" in server.cmdline()
    assert "already running" in a2d2.run("serve", check=False).stderr

    a2d2.run("down")

    assert not processes_of(a2d2)
    assert "not running" in a2d2.run("down").stderr


def test_a_killed_worker_server_or_forwarder_comes_back_at_the_same_address(a2d2):
    before = a2d2.json("up")
    for part in "worker", "temporal":
        kill(before["pids"][part])
        wait_until(lambda part=part: getattr(running(a2d2.home).pids, part) not in (None, before["pids"][part]))
    server = a2d2.json("up")["pids"]["temporal"]
    (forwarder,) = psutil.Process(server).children()
    kill(forwarder.pid)
    wait_until(lambda: running(a2d2.home).pids.temporal not in (None, server))

    after = a2d2.json("up")

    assert (after["temporal"], after["temporal_ui"]) == (before["temporal"], before["temporal_ui"])
    assert after["pids"]["supervisor"] == before["pids"]["supervisor"]
    assert processes_of(a2d2) == with_forwarder(after["pids"])


async def test_orphans_work_on_until_the_next_supervisor_or_down_ends_them(a2d2):
    before = a2d2.json("up")
    kill(before["pids"]["supervisor"])

    client = await connect(a2d2.home, load_settings(a2d2.home))
    assert await client.service_client.check_health()
    assert processes_of(a2d2) == with_forwarder(before["pids"]) - {before["pids"]["supervisor"]}

    after = a2d2.json("up")
    assert after["temporal"] == before["temporal"]
    assert processes_of(a2d2) == with_forwarder(after["pids"])

    kill(after["pids"]["supervisor"])
    os.kill(after["pids"]["worker"], signal.SIGSTOP)
    a2d2.run("down")
    assert not processes_of(a2d2)
    with pytest.raises(Unavailable, match="a2d2 up"):
        await connect(a2d2.home, load_settings(a2d2.home))


def test_a_process_that_has_the_id_of_a_dead_supervisor_is_left_alone(a2d2):
    a2d2.home.run.mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        lock_file(a2d2.home).write_text(str(stranger.pid))

        a2d2.run("down")

        assert stranger.poll() is None


async def test_the_embedded_server_keeps_finished_tasks_and_ignores_settings_for_a_cluster(a2d2, monkeypatch):
    a2d2.configure({"temporal": {"namespace": "mine"}})
    a2d2.save_secret("TEMPORAL_API_KEY", "for-another-server")
    a2d2.run("up", env={"TEMPORAL_TLS": "true", "TEMPORAL_PROFILE": "absent"})
    monkeypatch.setenv("TEMPORAL_TLS", "true")

    client = await connect(a2d2.home, load_settings(a2d2.home))

    namespace = await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace="mine"))
    assert namespace.config.workflow_execution_retention_ttl.ToTimedelta() >= timedelta(days=30)


def test_serve_runs_from_any_folder_bounds_its_logs_and_stops_on_ctrl_c(a2d2):
    (a2d2.folder / "psutil.py").write_text("raise SystemExit('imported from the current folder')")
    serve = a2d2.popen("serve")
    wait_until(lambda: running(a2d2.home))
    assert a2d2.json("up")["pids"]["supervisor"] == serve.pid

    log = a2d2.home.logs / "worker.log"
    with log.open("ab") as file:
        file.write(b"." * (LIMIT_BYTES + 1))
    wait_until(lambda: log.stat().st_size < LIMIT_BYTES)

    serve.send_signal(signal.SIGINT)
    a2d2.finish(serve)
    assert not processes_of(a2d2)


def test_a_port_taken_while_the_service_was_down_is_replaced(a2d2):
    before = a2d2.json("up")
    a2d2.run("down")

    with socket.create_server(("127.0.0.1", port_of(before["temporal"]))):
        after = a2d2.json("up")

    assert after["temporal"] != before["temporal"]
    assert after["temporal_ui"] == before["temporal_ui"]


def test_the_stored_tasks_keep_their_server_when_the_path_gets_another(a2d2):
    a2d2.run("up")
    a2d2.run("down")
    recorded = a2d2.home.temporal_version_file.read_text()
    a2d2.home.temporal_version_file.unlink()  # as 0.1.0 left it
    other = a2d2.folder / "temporal"
    other.write_text("#!/bin/sh\necho 'temporal version 9.0.0 (Server 1.99.0, UI 9.0.0)'\n")
    other.chmod(0o755)

    a2d2.run("up", env={"PATH": f"{a2d2.folder}{os.pathsep}{os.environ['PATH']}"})
    a2d2.run("backup", "saved.tgz")

    with tarfile.open(a2d2.folder / "saved.tgz") as backup:
        assert backup.extractfile("temporal.version").read().decode() == recorded
        assert json.load(backup.extractfile("a2d2-backup.json"))["temporal_server"] == recorded.strip()


def test_a_server_that_cannot_start_gives_the_cause_and_leaves_nothing(a2d2):
    a2d2.home.create()
    a2d2.home.temporal_file.write_text("This is no database. " * 100)

    result = a2d2.run("up", check=False)

    assert result.returncode == 1
    assert "not a database" in result.stderr
    assert not processes_of(a2d2)


def test_naming_a_cluster_moves_the_service_there_and_runs_no_server(a2d2, cluster):
    a2d2.run("up")
    a2d2.configure({"temporal": {"address": cluster, "namespace": "absent"}})
    assert "no namespace 'absent'" in a2d2.run("up", check=False).stderr

    a2d2.configure({"temporal": {"address": cluster}})
    service = a2d2.json("up")

    assert (service["temporal"], service["pids"]["temporal"]) == (cluster, None)
    assert processes_of(a2d2) == {service["pids"]["supervisor"], service["pids"]["worker"]}

    a2d2.run("down")
    a2d2.save_secret("TEMPORAL_TLS_CLIENT_CERT_PATH", str(a2d2.folder / "absent.pem"))
    assert "absent.pem" in a2d2.run("up", check=False).stderr


def test_a_worker_run_by_hand_carries_a_task_on_the_users_cluster(tmp_path, gitea, model_server, cluster):
    with Service(tmp_path, gitea, model_server, temporal={"address": cluster}) as service:
        task = service.start(call("ask_user_question", question="Which total?"), FIX, DELIVER)
        task.until("waiting-human")
        service.run("down")
        # A command would start the service again, and its worker with it.
        task.signal("say", {"text": "The grand one."})

        worker = service.popen("worker")
        task.merge()

        assert task.project.read("main", "total.txt") == b"right\n"
        assert not running(service.home)
        assert not service.home.temporal_file.exists()
        worker.send_signal(signal.SIGINT)
        service.finish(worker)
        assert not processes_of(service)


def test_an_unreachable_cluster_is_named_and_nothing_starts(a2d2):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        a2d2.configure({"temporal": {"address": address}})

        result = a2d2.run("up", check=False)

    assert result.returncode == 1
    assert address in result.stderr
    assert "temporal.address" in result.stderr
    assert not processes_of(a2d2)
