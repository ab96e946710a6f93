"""The comments that a task posts. The model's text is redacted, and sanitized so that it pings and closes nothing."""

from dataclasses import replace

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.describing import recipe_for_review
from a2d2.activities.task.acceptance import word_for_review
from a2d2.domain.task.notifications import Notification
from a2d2.domain.task.road import road
from a2d2.domain.task.states import state_of
from a2d2.domain.text.lazy_text import LazyText, clip, code_block, lazy_text
from a2d2.domain.text.sanitize_output import sanitize_comment

FOLD_CHARACTERS = 1200
CAUSE_CHARACTERS = 1500


class Comments:
    def __init__(self, ctx: ActivityContext) -> None:
        self.ctx, self.task = ctx, ctx.task
        # Wording under `thread.` wins, since it names comment commands rather than the terminal's.
        templates = ctx.word.templates
        own = {key.removeprefix("thread."): text for key, text in templates.items() if key.startswith("thread.")}
        self.word = replace(ctx.word, templates={**templates, **own})

    @property
    def subject(self) -> str:
        review = self.task.review
        return self.word(f"subject.{review.subject}", to=f"`{review.to}`") if review else ""

    def status(self) -> str:
        task, word, pull = self.task, self.word, self.task.pull
        stages = (word(f"comment.road.{it.mark}", stage=it.stage) for it in road(task, self.ctx.settings.stages))
        facts = [word.fill(self.ctx.bill())]
        if pull:
            change = f"checks.{pull.checks}" if pull.state == "open" else f"state.{pull.state}"
            facts.insert(0, word("comment.pull", number=pull.number, state=lazy_text(f"change.{change}")))
        if task.subtasks:
            facts.insert(0, word("comment.subtasks", subtasks=", ".join(f"#{each.number}" for each in task.subtasks)))
        state = lazy_text(f"comment.state.{state_of(task)}")
        return word("comment.status", state=state, road=" → ".join(stages), facts=" · ".join(facts))

    def about(self, notification: Notification) -> str | None:
        task, word = self.task, self.word
        match notification.kind:
            case "review" if task.review:
                review = task.review
                draft = self.ctx.documents.read(review.document) if review.document else None
                text = draft or (self.ctx.read(review.text) if review.text else "")
                charter = word_for_review(self.ctx) if review.subject == "switch" else ""
                text = "\n\n".join(filter(None, (text.strip(), charter, recipe_for_review(self.ctx))))
                return word(
                    "comment.review", subject=self.subject, document=self._folded(text) or word("comment.nothing_said")
                )
            case "question":
                return word("comment.question", question=self._safe(task.question or ""))
            case "block" if task.block:
                cause = clip(self.ctx.redact(str(task.block.values.get("cause", ""))), CAUSE_CHARACTERS)
                block = task.block.but(values=task.block.values | {"cause": code_block(cause, "text")})
                return word("comment.block", reason=block)
            case "wait" if task.wait:
                return word("comment.wait", reason=self._fill_safely(task.wait.reason))
            case "pause" if task.pause:
                return word("comment.pause", reason=self._fill_safely(task.pause))
            case "response" if notification.text:
                return self._fill_safely(notification.text)
        return None

    def _fill_safely(self, text: LazyText) -> str:
        values = {name: self._safe(self.word.fill(value)) for name, value in text.values.items()}
        return self.word(text.key, **values)

    def _safe(self, text: str) -> str:
        return sanitize_comment(self.ctx.redact(text.strip()))

    def _folded(self, text: str) -> str:
        safe = self._safe(text)
        return self.word("comment.folded", words=len(text.split()), text=safe) if len(text) > FOLD_CHARACTERS else safe
