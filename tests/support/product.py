"""Whole tasks, on a real service and a real Gitea. Commands go through the installed command."""

import asyncio
import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
import yaml
from temporalio.service import RPCError
from temporalio.testing import WorkflowEnvironment

from a2d2.adapters.service.record import running
from a2d2.adapters.temporal.connection import connect
from a2d2.adapters.temporal.embedded.program import ensure_server_program
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.files import write_text
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Unavailable
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.watches import Watch
from tests.support.installed import A2d2
from tests.support.model.answers import call, in_order, say
from tests.support.waiting import wait_until

SHOP = {"README.md": "# Shop\n", "total.txt": "wrong\n"}

# Most tests need no more road than this. Both stages are the ceo's, so a switch between them is light.
PLAN_AND_BUILD = [
    {"name": "plan", "instruction": "Plan it.", "review": "never", "edits": False, "delivers": False},
    {"name": "build", "instruction": "Build it."},
]
BUILD = PLAN_AND_BUILD[1:]

FIX = call("bash", command="echo right > total.txt")
DELIVER = call("open_pull_request", title="Mend the total", body="It was wrong.")
REST = call("task_runtime", action="wait-human")
HANDOFF = say("Decided: mend the total. Next: do it.")

# A command that goes on until the test lets it end.
HOLD = call("bash", command="touch ~/held; until [ -e ~/go ]; do sleep 0.05; done; rm ~/held ~/go; echo released")


def processes_with(argument):
    return [each for each in psutil.process_iter(["cmdline"]) if argument in (each.info["cmdline"] or ())]


class Service(A2d2):
    """A home whose settings know a forge and the scripted models."""

    def __init__(self, folder, site, model_server, **settings):
        super().__init__(folder)
        self.site, self.model_server = site, model_server
        defaults = {"providers": model_server.providers, "forges": [site.settings], "watch": {"poll_seconds": 0.4}}
        self.settings = defaults | settings
        self.restore_settings()
        self.tasks = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        # Polling in the test's own process spares a command's start-up for each look.
        self.client = Tasks(self.home, load_settings(self.home))

    def restore_settings(self):
        self.configure(self.settings)
        self.home.secrets_file.unlink(missing_ok=True)
        self.save_secret(self.site.settings["token_env"], self.site.token("bot"))

    def complete(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def temporal(self):
        return self.complete(connect(self.home, load_settings(self.home)))

    def prepare(self, *answers, script=None, files=SHOP, title="Totals are wrong", body="Mend them.", **options):
        """An issue in a new repository, with a model for it. Other options are the project's settings."""
        window, provider = options.pop("window", 200_000), options.pop("provider", "chat")
        branch, keep = options.pop("default_branch", "main"), options.pop("keep", True)
        model = self.model_server.add(script or in_order(*answers), window=window, keep=keep)
        route = f"{provider}/{model.name}"
        facts = {"context_window": window, "price": {"input": 1.0, "cached": 0.1, "output": 5.0}}
        settings = {"model": route, "models": {route: facts}, "stages": BUILD} | options
        settings = {key: value for key, value in settings.items() if (key, value) != ("stages", None)}
        project = self.site.repository(files | {".a2d2/config.yaml": yaml.safe_dump(settings)}, default_branch=branch)
        task = Task(self, project, project.open_issue(title, body), model, route)
        self.tasks.append(task)
        return task

    def start(self, *answers, **options):
        return self.prepare(*answers, **options).start()

    def kill_worker(self):
        os.kill(running(self.home).pids.worker, signal.SIGKILL)

    def end_tasks(self):
        for task in self.tasks:
            status = self.complete(self.client.find(task.ref))
            if status and not status.state.over:
                task.signal("end")
            watch = self.temporal().get_workflow_handle(Watch(repository=task.project.repository).workflow_id)
            with suppress(RPCError):  # it may have ended, or never begun
                self.complete(watch.terminate())
        self.tasks.clear()

    def close(self):
        super().close()
        self._loop.call_soon_threadsafe(self._loop.stop)


class Task:
    def __init__(self, service, project, number, model, route):
        self.service, self.project, self.number, self.model, self.route = service, project, number, model, route
        self.ref = IssueRef(repository=project.repository, number=number)
        self.url = project.issue_url(number)
        self._delivered_commit = None

    def on_pull(self, number):
        """The task that would adopt a pull request of the same repository, with the same model."""
        task = Task(self.service, self.project, number, self.model, self.route)
        task.url = task.url.replace("/issues/", "/pull/" if self.ref.repository.kind == "github" else "/pulls/")
        self.service.tasks.append(task)
        return task

    def start(self, *options):
        self.run("start", "--detach", *options)
        return self

    def run(self, command, *arguments, **options):
        return self.service.run(command, self.url, *arguments, **options)

    def refused(self, command, *arguments):
        result = self.run(command, *arguments, check=False)
        assert result.returncode == 1, result
        return result.stderr

    def signal(self, name, *arguments):
        """A signal as any program could send it. It needs no worker."""
        handle = self.service.temporal().get_workflow_handle(self.ref.workflow_id)
        self.service.complete(handle.signal(name, args=arguments))

    def signal_with_temporal(self, name):
        address = self.service.json("up")["temporal"]
        command = ["workflow", "signal", "--workflow-id", self.ref.workflow_id, "--name", name, "--address", address]
        program = ensure_server_program(self.service.home).path
        subprocess.run([program, *command], env=self.service.env, check=True, capture_output=True)

    @property
    def status(self):
        return self.service.complete(self.service.client.status(self.ref))

    def until(self, state=None, holds=lambda status: True, timeout=60):
        """The first status that is in the state and for which the condition holds."""
        latest = None

        def reached():
            nonlocal latest
            try:
                latest = self.status
            except Unavailable:
                return False
            return state in (None, latest.state) and holds(latest)

        try:
            wait_until(reached, timeout)
        except pytest.fail.Exception:
            self._fail(f"The task did not reach {state}", latest)
        return latest

    def _fail(self, what, status):
        shown = status and status.model_dump(include={"state", "reason", "stage", "last_error", "conversation"})
        pytest.fail(f"{what}. The task is at {shown}. Violations: {self.model.violations}")

    def rests(self, calls):
        """Waits until the model has had that many requests and the task waits for a person."""
        self.asked(calls)
        return self.until("waiting-human", lambda status: status.spend.calls >= calls and not status.pending_events)

    def asked(self, number):
        """The model's request of that number, from 1, once it has come."""
        try:
            wait_until(lambda: len(self.model.requests) >= number)
        except pytest.fail.Exception:
            self._fail(f"The model had no request {number}", self.status)
        return self.model.requests[number - 1]

    def holds(self):
        """Waits until the model's HOLD command runs."""
        private_home = self.clone.with_name("home")
        wait_until((private_home / "held").exists)

    def release(self):
        (self.clone.with_name("home") / "go").touch()

    def send(self, name, /, id=None, **fields):
        """Signals, and returns the receipt. No status that is read afterwards is from before the command."""
        id = id or uuid4().hex
        self.signal(name, {"id": id, **fields})
        status = self.until(holds=lambda status: id in (receipt.id for receipt in status.receipts))
        return next(receipt for receipt in status.receipts if receipt.id == id)

    def comment(self, text, by="maintainer"):
        return self.project.comment(self.number, text, by=by)

    def posts(self):
        """The product's own comments."""
        return [comment for comment in self.project.comments(self.number) if comment.body.startswith("<!--")]

    def posted(self, text):
        return wait_until(lambda: next((post for post in self.posts() if text in post.body), None))

    def reaction(self, comment):
        ((_, reaction),) = wait_until(lambda: self.project.reactions(comment))
        return reaction

    def review(self, id):
        return self.until("waiting-human", lambda status: status.review and status.review.id == id).review

    def delivered(self):
        status = self.until("waiting-event", lambda status: status.pull_request)
        self._delivered_commit = status.kept
        return status.pull_request

    def delivered_again(self, calls):
        """Waits for the push after the one that was last waited for. The model must have had that many requests."""
        self.asked(calls)
        status = self.until("waiting-event", lambda status: status.kept != self._delivered_commit)
        self._delivered_commit = status.kept
        assert len(self.model.requests) == calls
        return status

    def merge(self):
        self.project.merge(self.delivered().number)
        return self.until("done")

    @property
    def clone(self):
        return Path(self.until(holds=lambda status: status.workspace).workspace)

    @property
    def folder(self):
        """The project's .a2d2."""
        return Path(self.status.document).parents[1]

    @property
    def document(self):
        return yaml.safe_load(Path(self.status.document).read_text(encoding="utf-8"))

    def configure(self, **changes):
        file = self.folder / "config.yaml"
        write_text(file, yaml.safe_dump(yaml.safe_load(file.read_text()) | changes))  # the worker may be reading it


@pytest.fixture
async def cluster(tmp_path):
    """The address of a Temporal server that is none of a2d2's business."""
    program = str((await asyncio.to_thread(ensure_server_program, Home(tmp_path))).path)
    async with await WorkflowEnvironment.start_local(dev_server_existing_path=program) as server:
        yield server.client.service_client.config.target_host


@pytest.fixture(scope="session")
def shared_service(tmp_path_factory, gitea, model_server):
    with Service(tmp_path_factory.mktemp("service"), gitea, model_server) as service:
        yield service


@pytest.fixture
def service(shared_service):
    """The shared service. A test may restart it, and change its settings and secrets, which are then put back."""
    yield shared_service
    shared_service.restore_settings()
    violations = [each for task in shared_service.tasks for each in task.model.violations]
    shared_service.end_tasks()
    assert not violations


@pytest.fixture
def own_service(tmp_path, gitea, model_server):
    """For a test that needs an empty home, or that damages its service. It takes seconds to start."""
    with Service(tmp_path, gitea, model_server) as service:
        yield service
        assert not [each for task in service.tasks for each in task.model.violations]
