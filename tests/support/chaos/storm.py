"""Carries whole tasks through a seeded series of failures. The seed fixes what is aimed where, but not the timing."""

import asyncio
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle

from temporalio.service import RPCError

from a2d2.domain.errors import Unavailable
from tests.support.chaos.adopted import Adopted
from tests.support.chaos.blows import KILLS, freeze_worker
from tests.support.chaos.mending import Mending
from tests.support.chaos.moments import WatchedForge, watch_activities, watch_commands, watched_script
from tests.support.chaos.road import Road
from tests.support.chaos.scenario import check_invariants
from tests.support.chaos.serving import Serving
from tests.support.chaos.team import Team
from tests.support.product import Service

SCENARIOS = (Road, Mending, Team, Serving, Adopted)

RANDOM = "random"
RANDOM_SHARE = 0.2
RANDOM_MEAN_SECONDS = 3
STALL_SECONDS = 90
AIMS_AT_ONCE = 8
"""With more, the early moments of a task would be struck first and its late ones only towards the end."""


@dataclass(eq=False)
class Aim:
    moment: str
    blow: Callable | None
    """None loses the reply."""
    struck_at: float | None = None
    ended_at: float | None = None
    asked_at: float | None = None
    """When the model was next asked. It never is, after a blow in a task's last moments."""

    @property
    def name(self):
        return self.blow.__name__.replace("_", " ") if self.blow else "lose reply"

    @property
    def recovery_seconds(self):
        return self.asked_at and self.asked_at - self.struck_at

    def __str__(self):
        return f"{self.name} at {self.moment}" + (f": {self.recovery_seconds:.1f} s" if self.asked_at else "")


def plan(seed, *, kills, freezes, losses, scenarios=SCENARIOS):
    """Every moment is aimed at once before any is twice, and so is every kind of kill used."""
    chance = random.Random(seed)
    moments = sorted({moment for scenario in scenarios for moment in scenario.moments})

    def dealt(cards):
        assert cards, "Each scenario needs a moment of the model's and one of the forge's."
        while True:
            yield from chance.sample(cards, len(cards))

    anywhere = dealt(moments + [RANDOM] * round(len(moments) * RANDOM_SHARE))
    models, forges = (dealt([each for each in moments if each.startswith(kind)]) for kind in ("model", "forge"))
    aims = [
        *(Aim(next(anywhere), blow) for blow, _ in zip(dealt(KILLS), range(kills), strict=False)),
        *(Aim(next(anywhere), freeze_worker) for _ in range(freezes)),
        *(Aim(next(replies), None) for replies, _ in zip(cycle([forges, models]), range(losses), strict=False)),
    ]
    return chance.sample(aims, len(aims))


@contextmanager
def storm_over(folder, site, model_server, seed):
    storm = Storm(seed)
    with (
        WatchedForge(site, storm.reach) as forge,
        Service(folder, site, model_server, forges=[forge.settings]) as storm.service,
        storm.background,
    ):
        yield storm


class Storm:
    """Deals one blow at a time, and the next only once the model has been asked again, so that each can be timed."""

    service: Service

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.background = ThreadPoolExecutor()
        self.lock = threading.Lock()
        self.armed = False
        self.waiting, self.struck, self.tasks = [], [], []
        self.latest = self.aftermath = None

    def run(self, aims, *, tasks=None, scenarios=SCENARIOS, report=lambda line: None):
        """Carries tasks until every aim has struck, or that many are done. Fails at the first broken invariant."""
        self.waiting, misses = list(aims), 0
        for kind in cycle(scenarios):
            if not self.waiting or len(self.tasks) == tasks:
                break
            before = len(self.struck)
            try:
                self._carry(kind)
            except BaseException as error:
                error.add_note(f"Logs: {self.service.home.logs}\nBlows: {'; '.join(map(str, self.struck[before:]))}")
                raise
            report(f"Task {len(self.tasks)}: {'; '.join(map(str, self.struck[before:]))}")
            misses = 0 if len(self.struck) > before else misses + 1
            assert misses < 3 * len(SCENARIOS), f"No task gets to: {', '.join(map(str, self.waiting[:AIMS_AT_ONCE]))}"

    def reach(self, moment):
        """Strikes if something is aimed here. Says whether to lose the reply."""
        with self.lock:
            latest = self.latest
            if moment.startswith("model") and latest and latest.ended_at and not latest.asked_at:
                latest.asked_at = time.time()
            self.armed |= moment.startswith("activity")  # the task exists, so its start can no longer be refused
            calm = not latest or (latest.asked_at and self.aftermath.done())
            aim = next((aim for aim in self.waiting[:AIMS_AT_ONCE] if aim.moment == moment), None)
            if not (self.armed and aim and (calm or not aim.blow)):
                return False
            self.waiting.remove(aim)
            self.struck.append(aim)
            if aim.blow:
                self._strike(aim)
            return not aim.blow

    def _strike(self, aim):
        if self.aftermath:
            self.aftermath.result()
        steps = aim.blow(self.service)
        aim.struck_at = time.time()
        next(steps)
        aim.ended_at = time.time()

        def finish():
            for _ in steps:
                aim.ended_at, aim.asked_at = time.time(), None

        self.latest, self.aftermath = aim, self.background.submit(finish)

    def _carry(self, kind):
        scenario = kind(self.service.prepare(script=watched_script(kind.answer, self.reach), **kind.settings))
        self.tasks.append(task := scenario.task)
        with self._watching(task):
            task.run("start", "--detach", check=False)  # a blow may fall before it has printed the status
            self._attend(scenario)
        if self.aftermath:
            self.aftermath.result()
        self.latest = None
        check_invariants(scenario, task.until("done"))
        self.service.end_tasks()  # or every earlier repository is still polled, five times a second

    @contextmanager
    def _watching(self, task):
        async def begin():
            watchers = watch_commands(self.service, self.reach), watch_activities(task, self.reach), self._roll_dice()
            return asyncio.gather(*watchers)

        async def stop():
            watching.cancel()
            with suppress(asyncio.CancelledError):
                await watching

        watching = self.service.complete(begin())
        try:
            yield
        finally:
            self.service.complete(stop())
            with self.lock:
                self.armed = False

    async def _roll_dice(self):
        while True:
            await asyncio.sleep(self.chance.expovariate(1 / RANDOM_MEAN_SECONDS))
            await asyncio.to_thread(self.reach, RANDOM)

    def _attend(self, scenario):
        task, status, began = scenario.task, None, time.time()
        while not (status and status.state.over):
            time.sleep(0.1)
            with suppress(Unavailable, RPCError):
                status = task.status
                scenario.attend(status)
            where = status and status.model_dump(include={"state", "reason", "stage", "doing", "last_error"})
            assert not (status and status.state in ("blocked", "paused")), f"The task needs help: {where}"
            assert not task.model.violations, f"Malformed requests: {task.model.violations}"
            assert time.time() - max([began, *task.model.request_times]) < STALL_SECONDS, f"It has stalled: {where}"
