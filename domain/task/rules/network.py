"""Rules for network requests: a shell command gets the network only once a person approves that exact command."""

from a2d2.domain.task.requests import NetworkCommand
from a2d2.domain.task.state import Review, Task
from a2d2.domain.text.lazy_text import Stored, lazy_text


def propose(task: Task) -> Task:
    if task.unread:
        return task.without_action().tell(lazy_text("model.overtaken"))
    return task.with_review(Review(id="", subject="network", text=task.action(NetworkCommand).text))


def ran(task: Task, output: Stored) -> Task:
    command = task.action(NetworkCommand).command
    return task.without_action().but(settled=False).tell(lazy_text("model.network_ran", command=command, output=output))
