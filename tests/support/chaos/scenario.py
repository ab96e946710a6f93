"""What a storm needs to know of a kind of task, and what holds for every kind."""

import re
from collections import Counter

from a2d2.domain.transcript import Message, Reply, open_calls

DELIVERED = re.compile(r"Pull request #\d+ is (open|updated)")
"""The model reads this only if it is woken for something other than a fix round."""


class Scenario:
    """One task. A subclass gives its model, its people and its own checks, and is listed in `storm.SCENARIOS`."""

    settings = {}
    """Options for `Service.prepare`."""
    moments = ()
    """Where it is worth striking. `moments.py` says how they are named."""

    def __init__(self, task):
        self.task = task
        self.sent = {}

    @staticmethod
    def answer(request):
        """The name of the step, and the model's answer. It may go by the request alone, as a real model must."""
        raise NotImplementedError

    def attend(self, status):
        """Does what people would on seeing this status. Nobody ever helps a task that is stuck."""
        raise NotImplementedError

    def check(self, status):
        raise NotImplementedError

    def conversations(self, status):
        """Each as its task's status and its number or name."""
        return [(status, number) for number in range(1, status.conversation.number + 1)]

    def send(self, id, name, **fields):
        """Never again once Temporal has acknowledged it, so one that is lost stalls the task."""
        if id not in self.sent:
            self.task.signal(name, {"id": id, **fields})
            self.sent[id] = fields.get("text")


def stamp(request):
    """Ends the text of each answer, so that a recorded reply tells which request it was for."""
    return f"(at {request.received_at!r})"


def check_invariants(scenario, status):
    task = scenario.task
    conversations = [
        task.service.complete(task.service.client.entries(*each)) for each in scenario.conversations(status)
    ]
    entries = [entry for conversation in conversations for entry in conversation]

    assert not task.model.violations, f"Malformed requests: {task.model.violations}"
    assert not any(map(open_calls, conversations)), "A call has no result."
    assert status.spend.calls >= len(task.model.requests), "A model call is not on the bill."
    assert not any(DELIVERED.search(each.text) for each in task.model.requests), "It was asked after a delivery."
    _check_no_call_repeated(task.model.requests, [entry for entry in entries if isinstance(entry, Reply)])
    _check_each_command_taken_once(scenario.sent, status, [entry for entry in entries if isinstance(entry, Message)])
    scenario.check(status)


def _check_no_call_repeated(requests, replies):
    latest = {_place(request): request for request in requests}
    recorded = [request for request in requests if any(stamp(request) in reply.text for reply in replies)]
    assert len(recorded) == len(replies), "A reply was recorded twice."
    for request in recorded:
        assert latest[_place(request)] is request, f"Asked again although its reply was recorded: {request.last[:200]}"


def _place(request):
    """The same for two requests at one point of one conversation, even if a message arrived between them."""
    replies = [message for message in request.messages if message.role == "assistant"]
    if replies:
        return replies[-1]
    last_words = ("Current stage", "You are a subagent")
    opening = next(index for index, message in enumerate(request.messages) if message.text.startswith(last_words))
    opening += request.messages[opening].text.startswith(last_words[1])
    return request.system, tuple(request.messages[:opening])


def _check_each_command_taken_once(sent, status, messages):
    taken = Counter(receipt.id for receipt in status.receipts if receipt.outcome == "done")
    assert taken == Counter(list(sent)), f"Sent {list(sent)}, but the receipts are {status.receipts}"
    for text in filter(None, sent.values()):
        told = sum(text in message.text for message in messages if message.by)
        assert told == 1, f"The model was told {told} times: {text}"
