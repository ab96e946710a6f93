"""Records what people approved and said, apart from the task, and asserts that the task agrees with that record."""

import re

from a2d2.config.wording import Wording, packaged_templates
from a2d2.domain.task.requests import Delivery, NetworkCommand, Switch
from a2d2.domain.task.states import state_and_reason

MARK = re.compile(r"<\d+>")
WORD = Wording(packaged_templates(), {"ref": "acme/shop#1"}, lambda stored: stored.stored)

FOR_THE_MODEL = ("say", "approve", "reject", "dismiss", "resume", "stage")
REPEATED_AFTER_HANDOFF = ("model.stage", "model.switched", "model.base_checked")
"""Inputs that a handoff may drop, since the new conversation's first message repeats them."""
REPLACED_BY_A_ROUND = ("model.pull_opened", "model.pull_updated")
"""Inputs that a fix round drops, since it gives the pull request as it stands."""


class Consent:
    """Nothing that needs a review begins without an approval given while that very review was open."""

    def __init__(self, task):
        self.given, self.stages, self.held = set(), set(), False
        self.stage = self.destination = task.stage

    def received(self, name, fields, task):
        review = task.review
        if name == "stage":
            self.stages.add(fields["name"])
        if review is None:
            return
        if (name == "approve" and fields.get("review", review.id) == review.id) or (
            name == "stage" and fields["name"] == review.to
        ):
            self.given |= {review.text, review.to}
            self.held &= review.subject != "rotation"

    def changed(self, task):
        if task.handoff and task.handoff.cause == "fix":
            self.destination = task.editing or task.stage  # going back to mend a pull request needs no review
        if task.review:
            self.given -= {task.review.text, task.review.to}
        if task.handoff is None or task.handoff.steps[0] == "prepare":
            self.held = task.handoff is not None and "review" in task.handoff.steps
        assert task.stage in (self.stage, self.destination), "it entered a stage without leaving for it"
        self.stage = task.stage

    def began(self, activity, task):
        assert not task.duplicates or activity in ("find_stage", "check_choices"), "it worked beside a duplicate"
        if activity == "check_merge":
            assert not any((task.pause, task.block, task.human_wait)), "it checked the merge while it was held"
        elif activity == "run_with_network":
            assert task.action(NetworkCommand).text in self.given, "a command got the network unapproved"
        elif activity == "open_pull_request" and (changes := task.action(Delivery).ci_changes):
            assert changes in self.given, "CI files were pushed unapproved"
        elif activity == "create_successor":
            assert not self.held, "a held handoff went on unapproved"
        elif activity == "accept_draft":
            assert task.action(Switch).text in self.given, "a text was accepted unapproved"
        elif activity == "settle_stage" and task.pending_actions:
            self._leaves(task.action(Switch))

    def _leaves(self, switch):
        stage = self.destination = switch.stage
        if stage.name in self.given:
            self.stages.add(stage.name)
        if switch.by or stage.review == "once":
            assert stage.name in self.stages, "no person ever let it enter the stage"
        elif stage.review == "always":
            assert stage.name in self.given, "it left for a stage unapproved"


class Messages:
    """Each input, and each marked text that was not refused, reaches the model once."""

    def __init__(self):
        self.inputs, self.read = {}, set()
        self.expected, self.delivered = {}, set()

    def received(self, name, fields, task):
        if name == "reject" and task.review and task.review.subject == "duplicate":
            return  # that ends the task, so there is no model to tell
        mark = MARK.match(fields.get("text", ""))
        if mark and name in FOR_THE_MODEL and fields.get("conversation") in (None, task.conversation.number):
            self.expected[fields["id"]] = mark[0]

    def changed(self, task):
        for receipt in task.receipts:
            if receipt.outcome == "refused":
                self.expected.pop(receipt.id, None)
        for item in task.inbox:
            assert self.inputs.setdefault(item.id, item) == item, "two inputs have one ID"
        waiting = {item.id for item in task.inbox}
        gone = [item for id, item in self.inputs.items() if id not in waiting | self.read]
        if any(item.lazy_text.key == "model.fix_round" for item in task.inbox):
            self.read |= {item.id for item in gone if item.lazy_text.key in REPLACED_BY_A_ROUND}
        lost = [item for item in gone if item.id not in self.read and item.lazy_text.key not in REPEATED_AFTER_HANDOFF]
        assert not lost, f"an input was lost: {lost}"
        kept = set(MARK.findall(task.model_dump_json(include={"inbox", "deferred_commands", "pending_actions"})))
        assert set(self.expected.values()) <= kept | self.delivered, "a person's words were lost"

    def turn_ended(self, given, outcome):
        for item in (item for item in given.inbox if item.id in outcome.read):
            marks = set(MARK.findall(item.model_dump_json()))
            assert item.id not in self.read, "the model read an input twice"
            assert not marks & self.delivered, "the model read a person's words twice"
            self.read.add(item.id)
            self.delivered |= marks


class Witness:
    def __init__(self, task):
        self.consent, self.messages = Consent(task), Messages()
        self.began = self.consent.began

    def received(self, name, fields, task):
        self.consent.received(name, fields, task)
        self.messages.received(name, fields, task)

    def changed(self, task):
        self.consent.changed(task)
        self.messages.changed(task)
        # The stage's message is the one input that is worded from the settings.
        inputs = [item.lazy_text for item in task.inbox if item.lazy_text.key != "model.stage"]
        notes, prompts = [each.note for each in task.receipts], [each.prompt for each in task.side_conversations]
        for lazy_text in filter(None, [state_and_reason(task)[1], task.block, task.pause, *inputs, *notes, *prompts]):
            assert WORD.fill(lazy_text)
