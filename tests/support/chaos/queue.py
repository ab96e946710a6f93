"""A queue under blows at random moments: every issue gets one pull request, and no slot is shared or lost."""

import random
import time
from contextlib import suppress

from temporalio.service import RPCError

from a2d2.domain.errors import Unavailable
from tests.support.chaos.blows import KILLS
from tests.support.model.answers import call
from tests.support.product import DELIVER, REST
from tests.support.queues import Queued

STALL_SECONDS = 180
MEAN_CALM_SECONDS = 2


class QueueStorm:
    """Each task waits for a person once, so it gives its slot up and must get one back."""

    def __init__(self, service, seed, *, issues, limit):
        self.service, self.limit, self.chance = service, limit, random.Random(seed)
        self.queued = Queued(service, script=self.answer)
        self.tasks = [self.queued.issue(f"mend {index}") for index in range(issues)]
        self.working, self.most_at_once = set(), 0
        self.answered, self.merged, self.blows = set(), set(), []

    def answer(self, request):
        """A task is at work, as the model sees it, from a request that begins a spell to the one that ends it."""
        task = next(index for index in range(len(self.tasks)) if f"Please mend {index}." in request.messages[0].text)
        self.working.add(task)
        self.most_at_once = max(self.most_at_once, len(self.working))
        if not any(message.calls for message in request.messages):
            return call("bash", command="sleep 1")
        if "Go on." in request.text and not request.last.endswith("written"):  # again, if a blow interrupted it
            return call("bash", command=f"echo right > {task}.txt; echo written")
        self.working.discard(task)
        return DELIVER if "Go on." in request.text else REST

    def run(self, kills):
        self.queued.begin(concurrency=self.limit)
        blows = [KILLS[index % len(KILLS)] for index in range(kills)]
        self.chance.shuffle(blows)
        for blow in blows:
            # Not before the service has shown that it is whole again, or nothing would ever get done.
            asked = len(self.queued.model.requests)
            if self._attend(lambda asked=asked: len(self.queued.model.requests) > asked):
                break
            time.sleep(self.chance.expovariate(1 / MEAN_CALM_SECONDS))
            self.blows.append(blow.__name__)
            list(blow(self.service))
        self._attend(lambda: False)
        self._check()

    def _attend(self, enough):
        """Answers and merges until `enough`. True once every issue is done."""
        began = time.time()
        while not enough():
            time.sleep(0.2)
            with suppress(Unavailable, RPCError):
                view = self.queued.view
                assert view.status.slots_held <= self.limit
                if [row.state for row in view.rows] == ["done"] * len(self.tasks):
                    return True
                for task in self.tasks:
                    self._serve(task, self.service.complete(self.service.client.find(task.ref)))
            idle = time.time() - max([began, *self.queued.model.request_times])
            assert idle < STALL_SECONDS, f"It has stalled after {self.blows}: {self.queued.view.public()}"
        return False

    def _serve(self, task, status):
        assert not (status and status.state in ("blocked", "paused")), f"A task needs help: {status.reason}"
        if status and status.state == "waiting-human" and task not in self.answered:
            task.signal("say", {"id": "answer", "text": "Go on."})
            self.answered.add(task)
        elif status and status.state == "waiting-event" and status.pull_request and task not in self.merged:
            task.project.merge(status.pull_request.number)
            self.merged.add(task)

    def _check(self):
        branches = sorted(pull.branch for pull in self.queued.project.pulls())
        assert branches == sorted(f"a2d2/issue-{task.number}" for task in self.tasks)
        assert self.most_at_once <= self.limit
        assert not self.queued.model.violations
        self.queued.until(lambda view: view.status.slots_held == 0)
