"""A queue and its tasks, with their signals delayed, reordered and repeated: no slot is shared, and none is lost.

For a longer search, from fresh seeds: A2D2_MACHINE_RUNS=5000 pytest tests/domain/test_queue_machine.py --timeout 0
"""

import json
import os
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from a2d2.domain.names import GRANT
from a2d2.domain.queue.slots import Grant, Need, Slot
from a2d2.domain.queue.state import Queue, QueueCommand
from a2d2.domain.task.rules import slots
from a2d2.domain.task.states import State, state_of
from tests.support.machine import world
from tests.support.machine.driver import Doing, Driver
from tests.support.machine.world import one_of
from tests.support.tasks import BUILD, NEW_TASK, SHOP

RUNS = os.environ.get("A2D2_MACHINE_RUNS")
WORK = ("set_up", "run_turn", "run_check", "run_with_network", "refresh_clone")


class SlotWitness:
    def changed(self, task):
        pass

    def began(self, activity, task):
        asks_model = activity == "write_handoff" and task.handoff.asks_model
        assert not (task.lacks_slot and (activity in WORK or asks_model)), f"{activity} began with no slot"


class QueueMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.numbers, self.drivers, self.closed = count(1), {}, set()
        self.sent, self.on_the_way = [], []

    @initialize(limit=one_of(1, 2))
    def start(self, limit):
        self.queue, self.allowed = Queue(source=SHOP, path="/usr/bin", state="running"), 0
        self.a_person_sets_the_limit(limit)
        self.the_queue_starts_a_task()

    def teardown(self):
        try:
            if self.drivers:
                self.once_all_is_delivered_no_slot_is_idle_or_lost()
        finally:
            for driver in reversed(self.drivers.values()):
                driver.close()

    @property
    def open(self):
        return {id: driver for id, driver in self.drivers.items() if id not in self.closed}

    @property
    def holders(self):
        return {id for id, driver in self.open.items() if not driver.task.lacks_slot}

    def begin(self, *, granted):
        ref = NEW_TASK.assignment.ref.but(number=next(self.numbers))
        assignment = NEW_TASK.assignment.but(ref=ref, queue=self.queue.workflow_id)
        slot = Slot(need=Need(task=ref.workflow_id), granted=granted)
        self.drivers[ref.workflow_id] = Driver(
            NEW_TASK.but(assignment=assignment, slot=slot, stage=BUILD), SlotWitness()
        )
        self.drivers[ref.workflow_id].run()
        return ref.workflow_id

    def post(self):
        """What the task's chore and the queue's loop do."""
        for driver in self.open.values():
            if driver.task.ending:
                driver.apply(slots.update_need)
            if (need := driver.task.slot.need) not in self.sent:
                self.sent.append(need)
                self.on_the_way.append(need)
        for need in self.queue.untold:
            self.queue = self.queue.told(need)
            self.sent.append((need.task, Grant(queue=self.queue.workflow_id, number=need.number)))
            self.on_the_way.append(self.sent[-1])

    def deliver(self, signal):
        if isinstance(signal, Need):
            self.queue = self.queue.on_need(signal)
        elif driver := self.open.get(signal[0]):
            driver.on_signal(GRANT, [signal[1].model_dump_json().encode()])
            driver.run()
        self.post()

    @precondition(lambda self: self.queue.has_room and len(self.drivers) < 5)
    @rule()
    def the_queue_starts_a_task(self):
        assert all(each.holds for each in self.queue.members.values() if each.need.wants_slot), "it jumped the line"
        self.queue = self.queue.enrol(self.begin(granted=True))
        self.post()

    @precondition(lambda self: len(self.drivers) < 5)
    @rule()
    def a_subtask_starts(self):
        self.begin(granted=False)
        self.post()

    @precondition(lambda self: self.open)
    @rule(data=st.data(), steps=one_of(1, 2, 4), fails=one_of(False, False, False, True))
    def a_task_gets_on(self, data, steps, fails):
        driver = self.open[data.draw(one_of(*self.open))]
        for _ in range(steps):
            if isinstance(driver.at, Doing) and fails:
                driver.fail(data.draw(one_of(*world.FAILURES)))
            elif isinstance(driver.at, Doing):
                driver.finish(data.draw(world.results(driver.at, f"made-{next(self.numbers)}")))
        self.post()

    @precondition(lambda self: self.open)
    @rule(data=st.data(), name=one_of("pause", "resume", "pause", "resume", "approve", "say", "rotate", "end"))
    def a_person_steers_a_task(self, data, name):
        driver = self.open[data.draw(one_of(*self.open))]
        driver.on_signal(name, [json.dumps({"text": "Go on."}).encode()])
        driver.run()
        self.post()

    @precondition(lambda self: self.on_the_way)
    @rule(data=st.data(), times=one_of(1, 2, 4))
    def signals_arrive_in_any_order(self, data, times):
        for _ in range(min(times, len(self.on_the_way))):
            self.deliver(self.on_the_way.pop(data.draw(st.integers(0, len(self.on_the_way) - 1))))

    @rule(data=st.data())
    def an_old_signal_comes_again(self, data):
        self.deliver(data.draw(one_of(*self.sent)))

    @rule(limit=one_of(1, 2, 3))
    def a_person_sets_the_limit(self, limit):
        self.queue = self.queue.apply_command(QueueCommand(command="set", changes={"concurrency": limit}))
        self.allowed = max(self.allowed, limit)
        self.post()

    @rule(name=one_of("pause", "start"))
    def a_person_pauses_or_starts_the_queue(self, name):
        self.queue = self.queue.apply_command(QueueCommand(command=name))

    @precondition(lambda self: len(self.open) > 2)
    @rule(data=st.data())
    def a_workflow_is_terminated(self, data):
        self.closed.add(data.draw(one_of(*self.open)))

    @rule()
    def once_all_is_delivered_no_slot_is_idle_or_lost(self):
        over = {id for id, driver in self.drivers.items() if id in self.closed or driver.task.ending}
        while self.on_the_way or not over.isdisjoint(self.queue.members):
            if self.on_the_way:
                self.deliver(self.on_the_way.pop(0))
            else:
                self.queue = self.queue.without(over)  # a refresh
                self.post()
        assert {id for id, member in self.queue.members.items() if member.holds} == self.holders
        waiting = [
            id for id, driver in self.open.items() if driver.task.slot.need.wants_slot and id not in self.holders
        ]
        assert not waiting or len(self.holders) >= self.queue.settings.concurrency
        for driver in map(self.open.get, self.holders):
            assert isinstance(driver.at, Doing) or driver.task.side_conversations, "it holds a slot and does nothing"

    @invariant()
    def the_limit_is_never_passed(self):
        """After it is lowered, the tasks that held a slot keep it, and no other gets one."""
        assert self.holders <= {id for id, member in self.queue.members.items() if member.holds}
        assert self.queue.slots_held <= self.allowed
        self.allowed = max(self.queue.slots_held, self.queue.settings.concurrency)

    @invariant()
    def a_task_with_no_slot_never_says_that_it_runs(self):
        assert all(state_of(each.task) != State.RUNNING for each in self.open.values() if each.task.lacks_slot)


TestQueueMachine = QueueMachine.TestCase
TestQueueMachine.settings = settings(
    max_examples=int(RUNS or 75),
    derandomize=not RUNS,
    stateful_step_count=40,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
)
