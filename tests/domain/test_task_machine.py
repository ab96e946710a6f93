"""No order of signals, sightings, answers and outcomes breaks the rules' promises.

For a longer search, from fresh seeds: A2D2_MACHINE_RUNS=5000 pytest tests/domain/test_task_machine.py --timeout 0
"""

import json
import os
from datetime import timedelta
from itertools import count

from hypothesis import HealthCheck, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from a2d2.domain.names import ANSWER
from a2d2.domain.task.followed_pulls import MergeCheck, PrFeedback
from a2d2.domain.task.rules import forge_sync, side_conversations
from a2d2.domain.task.rules.merge_checks import SeenBase
from a2d2.domain.task.state import Task
from a2d2.domain.task.states import State, state_and_reason
from a2d2.domain.text.lazy_text import Stored, lazy_text
from tests.domain.test_forge_sync import WAITING
from tests.support.machine import world
from tests.support.machine.driver import Doing, Driver, Waiting
from tests.support.machine.witness import WORD, Witness
from tests.support.machine.world import one_of
from tests.support.tasks import NEW_TASK, STAGES

RUNS = os.environ.get("A2D2_MACHINE_RUNS")
PAYLOAD_LIMIT_BYTES = 256 * 1024

BESIDE_A_DUPLICATE = NEW_TASK.but(duplicates=Stored(stored="duplicates"))
BASE_MOVED = WAITING.but(merge_check=MergeCheck(base_tip="moved", due=True))
"""Chance alone seldom gets as far as a pull request that waits."""


class TaskMachine(RuleBasedStateMachine):
    driver = None

    @initialize(stage=one_of(*STAGES), task=one_of(*[NEW_TASK] * 5, BASE_MOVED, BASE_MOVED, BESIDE_A_DUPLICATE))
    def start(self, stage, task):
        task = task.but(stage=stage)
        self.numbers, self.witness = count(1), Witness(task)
        self.driver = Driver(task, self.witness)
        self.driver.run()

    def teardown(self):
        if self.driver:
            self.driver.close()

    @property
    def task(self):
        return self.driver.task

    def send(self, name, /, **fields):
        fields["id"] = f"command-{next(self.numbers)}"
        note(f"  {name} {str(fields)[:80]}")
        self.witness.received(name, fields, self.task)
        self.driver.on_signal(name, [json.dumps(fields).encode()])
        once = self.task
        self.driver.on_signal(name, [json.dumps(fields).encode()])
        assert self.task == once, "a repeated command was obeyed again"
        assert self.task.receipts[-1].id == fields["id"], "a command got no receipt"
        self.driver.run()

    def finish_activity(self, data):
        doing = self.driver.at
        result = data.draw(world.results(doing, f"made-{next(self.numbers)}"), doing.activity)
        if doing.activity == "run_turn":
            self.witness.messages.turn_ended(doing.given, result)
        self.driver.finish(result)

    def do_as_it_says(self):
        """Takes the way out that the status names."""
        state, reason = state_and_reason(self.task)
        named = [name for name in ("resume", "approve", "say") if f"a2d2 {name} " in WORD.fill(reason)]
        if state.needs_person:
            # A budget's own cause names resume.
            self.send(named[0] if named else "resume", text=f"<{next(self.numbers)}>")
        elif self.driver.at.until:
            self.driver.now = self.driver.at.until
            self.driver.run()
        elif self.task.side_conversations:
            self.answer(self.task.side_conversations[0], Stored(stored="answer"))
        else:
            self.a_reviewer_writes()

    def see(self, snapshot):
        self.driver.apply(forge_sync.apply_snapshot, snapshot, self.driver.now)
        self.driver.run()

    @rule(data=st.data(), steps=one_of(1, 2, 4, 8))
    def the_task_gets_on(self, data, steps):
        for _ in range(steps):
            if isinstance(self.driver.at, Doing):
                self.finish_activity(data)
            elif self.driver.at:
                self.do_as_it_says()
            self.a_wait_shows_what_ends_it()

    @rule()
    def any_wait_can_be_ended(self):
        for _ in range(16):
            if not isinstance(self.driver.at, Waiting):
                return
            self.do_as_it_says()
        raise AssertionError(f"doing as the status says does not end the wait: {state_and_reason(self.task)}")

    @precondition(lambda self: isinstance(self.driver.at, Doing))
    @rule(data=st.data())
    def an_activity_succeeds(self, data):
        self.finish_activity(data)

    @precondition(lambda self: isinstance(self.driver.at, Doing))
    @rule(failure=one_of(*world.FAILURES))
    def an_activity_fails(self, failure):
        self.driver.fail(failure)

    @rule(data=st.data(), name=world.SIGNALS, padding=world.PADDINGS, times=one_of(1, 1, 2, 3))
    def a_person_sends(self, data, name, padding, times):
        for _ in range(times):
            text = {} if padding is None else {"text": f"<{next(self.numbers)}>{padding}"}
            self.send(name, **data.draw(one_of(*world.OPTIONS.get(name, [{}]))), **text)

    @rule(data=st.data(), name=one_of("stage", "rotate", "recover"), failure=one_of(*world.FAILURES))
    def an_order_fails_on_its_way(self, data, name, failure):
        """Chance alone seldom gets this far."""
        self.a_person_sends(data, name, "", 1)
        while self.task.deferred_commands and isinstance(self.driver.at, Doing):
            self.finish_activity(data)
        self.the_task_gets_on(data, data.draw(one_of(0, 0, 1, 2, 3, 4)))
        if isinstance(self.driver.at, Doing):
            self.driver.fail(failure)

    @precondition(lambda self: self.task.review)
    @rule(name=one_of("approve", "reject", "dismiss", "say"), age=one_of(0, 1))
    def a_person_decides_a_named_review(self, name, age):
        review = self.task.review
        self.send(name, review=f"r{self.task.reviews_made - age}", text=f"<{next(self.numbers)}>")
        assert not age or self.task.review == review, "a decision on an earlier review closed this one"

    @precondition(lambda self: self.task.commands_received > 35)
    @rule()
    def a_person_ends_it(self):
        self.send("end")
        assert state_and_reason(self.task)[0].over

    @rule(snapshot=world.SNAPSHOTS, seconds=one_of(0, 1, 60))
    def time_passes_and_the_forge_shows(self, snapshot, seconds):
        self.driver.now += timedelta(seconds=seconds)
        self.see(snapshot)

    @precondition(lambda self: self.task.side_conversations)
    @rule(data=st.data(), text=one_of(Stored(stored="answer"), None))
    def an_aside_answers_twice(self, data, text):
        self.answer(data.draw(one_of(*self.task.side_conversations)), text)

    @precondition(lambda self: self.task.pull)
    @rule()
    def a_reviewer_writes(self):
        text = lazy_text("model.comment", text="Mend this.")
        review = PrFeedback(id=f"review-{next(self.numbers)}", kind="review", text=text, due=self.driver.now)
        self.see(forge_sync.ForgeSnapshot(title="Totals", issue_open=self.task.issue_open, pr_feedback=(review,)))

    @precondition(lambda self: self.task.open_pull)
    @rule()
    def the_base_moves(self):
        base = SeenBase(tip=f"base-{next(self.numbers)}", period=timedelta())
        self.see(forge_sync.ForgeSnapshot(title="Totals", issue_open=self.task.issue_open, base=base))

    def answer(self, side, text):
        self.driver.apply(side_conversations.signalled, side, "launch")
        answer = side_conversations.SideAnswer(
            side=side.id, text=text, failure=None if text else "It broke."
        ).model_dump_json()
        self.driver.on_signal(ANSWER, [answer.encode()])
        once = self.task
        self.driver.on_signal(ANSWER, [answer.encode()])
        assert self.task == once
        self.driver.run()

    @invariant()
    def a_wait_shows_what_ends_it(self):
        state, reason = state_and_reason(self.task)
        assert (reason is None) == (state == State.RUNNING)
        if isinstance(self.driver.at, Waiting) and not state.needs_person:
            assert state != State.RUNNING, "it stands still and says that it runs"
            assert self.driver.at.until or (state == State.WAITING_EVENT and self.task.outstanding)

    @invariant()
    def the_task_fits_in_a_payload_and_comes_back_the_same(self):
        payload = self.task.model_dump_json().encode()
        assert len(payload) < PAYLOAD_LIMIT_BYTES
        assert Task.model_validate_json(payload) == self.task


TestTaskMachine = TaskMachine.TestCase
TestTaskMachine.settings = settings(
    max_examples=int(RUNS or 75),
    derandomize=not RUNS,
    stateful_step_count=40,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
)
