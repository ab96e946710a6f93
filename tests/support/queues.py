"""A repository with a queue. Each issue's text tells the scripted model what to do."""

import os

import pytest

from a2d2.adapters.service.record import running
from a2d2.adapters.temporal.queues import Queues
from a2d2.domain.errors import Unavailable
from a2d2.domain.queue.state import queue_id
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, HOLD, REST, Task
from tests.support.waiting import wait_until

OPENINGS = {
    "deliver": reply("", call("bash", command="mktemp change.XXXXXX"), DELIVER),
    "hold": HOLD,
    "rest": REST,
    "split": call("open_subtask", title="Part", body="Please hold."),
}


def follow_the_issue(request):
    what = next(what for what in OPENINGS if f"Please {what}." in request.messages[0].text)
    if not any(message.calls for message in request.messages):
        return OPENINGS[what]
    if "Now hold." in request.last:
        return HOLD
    return say("Waiting.") if what in ("deliver", "split") else REST


class Queued:
    def __init__(self, service, script=follow_the_issue):
        self.service, self.path = service, os.environ["PATH"]
        if not running(service.home):
            service.run("up")
        self._first = service.prepare(script=script)
        service.tasks.remove(self._first)  # its issue never gets a task
        self.project, self.model = self._first.project, self._first.model
        self._tasks = []
        self.source = self.project.repository
        self.url = f"{self.source.url}/{self.source}"
        self.client = Queues(service.home, service.client.settings)

    def issue(self, what, labels=("ready",)):
        number = self.project.open_issue(f"Something to {what}", f"Please {what}.")
        for label in labels:
            self.project.label(number, label)
        return self.task(number)

    def task(self, number):
        task = Task(self.service, self.project, number, self.model, self._first.route)
        self._tasks.append(task)
        return task

    def run(self, command, *arguments, **options):
        return self.service.run("queue", command, self.url, *arguments, **options)

    def do(self, method, *arguments):
        return self.service.complete(getattr(self.client, method)(self.source, *arguments))

    def begin(self, **settings):
        self.do("set", {"labels": ["ready"]} | settings, self.path)
        self.do("start")

    def set_unchecked(self, **changes):
        """Changes settings by a signal, which skips the client's checks."""
        self.service.complete(self.handle.signal("set", {"changes": changes}))

    @property
    def handle(self):
        return self.service.temporal().get_workflow_handle(queue_id(self.source))

    @property
    def view(self):
        return self.do("show")

    def states(self):
        return {row.issue.number: row.state for row in self.view.rows}

    def until(self, holds, timeout=60):
        def reached():
            try:
                view = self.view
            except Unavailable:
                return None
            return holds(view) and view

        try:
            return wait_until(reached, timeout)
        except pytest.fail.Exception:
            pytest.fail(f"The queue did not get there. It is at {self.view.public()}")

    def started(self, task):
        wait_until(lambda: self.service.complete(self.service.client.find(task.ref)), 60)
        return task

    def close(self):
        if self.do("find"):
            self.do("remove")
        self.service.tasks += [self._first, *self._tasks]  # for the service to end
