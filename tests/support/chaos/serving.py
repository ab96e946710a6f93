"""A project with an environment: its set-up installs a tool, and every command and the check need its service."""

from tests.support.chaos.jobs import do_once
from tests.support.chaos.scenario import Scenario
from tests.support.product import DELIVER, SHOP

CONNECT = ": </dev/tcp/127.0.0.1/8123"
SETUP = f"""mkdir -p .venv/bin; cp requirements.txt .venv/; sleep 0.2
printf '#!/bin/bash\\n{CONNECT}\\n' >.venv/bin/ping-service; chmod +x .venv/bin/ping-service"""
SERVICES = {"web": {"command": "python3 -m http.server 8123 --bind 127.0.0.1", "ready": CONNECT}}
JOBS = ("e", "f")


class Serving(Scenario):
    settings = {
        "files": SHOP | {"requirements.txt": "left-pad\n"},
        "workspace": {"setup": SETUP, "check": "ping-service", "services": SERVICES},
    }
    moments = (
        *(f"model {step}" for step in ("serve", "hand in")),
        *(f"command {job}" for job in JOBS),
        *(f"activity {name}" for name in ("prepare_environment", "check_base", "set_up", "run_check", "stop_sandbox")),
        "forge POST pulls",
    )

    @staticmethod
    def answer(request):
        if work := do_once(request, *JOBS, needs="ping-service"):
            return "serve", work
        return "hand in", DELIVER

    def attend(self, status):
        if status.state == "waiting-event" and status.pull_request and self.task.project.pulls()[0].state == "open":
            self.task.project.merge(status.pull_request.number)

    def check(self, status):
        project = self.task.project
        (pull,) = project.pulls()
        assert "`ping-service` passed" in pull.body, "The check lacked the environment or its service."
        assert project.read("main", "work.txt").decode().split() == list(JOBS), "A job was lost or done twice."
        assert not [path for path in project.files("main") if ".venv" in path], "What set-up made was committed."
