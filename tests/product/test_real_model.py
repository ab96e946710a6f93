"""A task on a real llama.cpp server, with a model too small to code, such as SmolLM2-135M-Instruct.

Opt-in: A2D2_TEST_GGUF names the model's file, and A2D2_TEST_CHAT_TEMPLATE a Jinja chat template that renders tools.
"""

import os
import socket
import subprocess

import httpx
import pytest
import yaml

from a2d2.adapters.programs import ensure_program
from tests.support.product import SHOP, Service, Task
from tests.support.waiting import wait_until

GGUF, TEMPLATE = os.environ.get("A2D2_TEST_GGUF"), os.environ.get("A2D2_TEST_CHAT_TEMPLATE")
WINDOW, CALLS = 8192, 6

pytestmark = pytest.mark.skipif(not (GGUF and TEMPLATE), reason="needs A2D2_TEST_GGUF and A2D2_TEST_CHAT_TEMPLATE")


@pytest.fixture
def llama_url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", tmp_path / "llama.log"
    command = [
        *(ensure_program("llama-server"), "--model", GGUF, "--jinja", "--chat-template-file", TEMPLATE, "--offline"),
        *f"--alias small --host 127.0.0.1 --port {port} --ctx-size {WINDOW} --n-predict 96".split(),
        *("--threads", "1", "--parallel", "1", "--seed", "1"),
    ]

    def is_ready():
        assert server.poll() is None, log.read_text()
        try:
            return httpx.get(f"{url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            wait_until(is_ready, 120)
            yield url
        finally:
            server.kill()


@pytest.mark.timeout(900)
def test_a_model_that_cannot_code_stops_within_its_budget_and_says_what_to_do(llama_url, tmp_path, gitea, model_server):
    settings = {
        "providers": {"llama": {"api": "openai", "base_url": f"{llama_url}/v1"}},
        "model": "llama/small",
        "models": {"llama/small": {"context_window": WINDOW}},
    }
    project = gitea.repository(SHOP | {".a2d2/config.yaml": yaml.safe_dump({"budget": {"task_calls": CALLS}})})
    number = project.open_issue("Totals are wrong", "total.txt says wrong. It should say right.")

    with Service(tmp_path, gitea, model_server, **settings) as service:
        assert {each["trial"]["outcome"] for each in service.json("models", "--test")} == {"ok"}
        task = Task(service, project, number, model=None, route="llama/small").start()
        wait_until(lambda: task.status.state in ("blocked", "waiting-human"), 600)
        status = task.status
        print(task.run("log").stdout, task.run("status").stdout)

    assert 0 < status.spend.calls <= CALLS
    assert status.spend.output_tokens > 0
    assert any(f"a2d2 {command} {status.ref}" in status.reason for command in ("resume", "say", "approve"))
    assert "Error" not in status.reason
    assert not project.pulls()
