"""A task's acceptance: keeping it, showing it, and finding what is still open."""

from temporalio import activity

from a2d2.activities.context import Desk
from a2d2.domain.task.acceptance import Acceptance, Charter
from a2d2.domain.task.rules.completion import Open, merged_commit
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Phrase, Stored, phrase

ACCEPTANCE = Stored(stored="acceptance")


def read_acceptance(desk: Desk) -> Acceptance:
    return Acceptance.model_validate_json(desk.find(ACCEPTANCE) or "{}")


def save_acceptance(desk: Desk, acceptance: Acceptance) -> None:
    desk.store(ACCEPTANCE, acceptance.model_dump_json())


def word_charter(desk: Desk, charter: Charter) -> str:
    criteria = "\n".join(f"{number}. {text}" for number, text in enumerate(charter.criteria, start=1))
    return desk.word(
        "acceptance.charter", version=charter.version, goal=charter.goal, spec=charter.spec, criteria=criteria
    )


def word_verdicts(desk: Desk, acceptance: Acceptance) -> str:
    """A checklist, or nothing if there are no criteria."""
    if acceptance.charter is None:
        return ""
    lines = (
        desk.word(
            "acceptance.met" if each.met else "acceptance.failed" if each.passed is False else "acceptance.open",
            text=" ".join(each.text.split()),
            evidence=" ".join(each.evidence.split()),
        )
        for each in acceptance.criteria
    )
    key = "acceptance.approved" if acceptance.charter == acceptance.approved else "acceptance.unapproved"
    return desk.word(key, version=acceptance.charter.version, lines="\n".join(lines))


def word_for_review(desk: Desk) -> str:
    """The whole charter until a person has approved it, and how it stands from the first verdict on."""
    acceptance = read_acceptance(desk)
    is_new = acceptance.charter != acceptance.approved
    charter = word_charter(desk, acceptance.charter) if acceptance.charter and is_new else ""
    verdicts = word_verdicts(desk, acceptance) if acceptance.verdicts or not is_new else ""
    return "\n\n".join(filter(None, [charter, verdicts]))


@activity.defn(name="find_open_after_merge")
async def find_open_after_merge(task: Task) -> Open:
    return await _find_open(Desk(task), loose_files=[])


@activity.defn(name="find_open")
async def find_open(task: Task) -> Open:
    desk = Desk(task)
    open = await _find_open(desk, await desk.workspace.changed_files(task.kept) if task.stage.edits else [])
    delivered = merged_commit(task) or any(subtask.state == "done" for subtask in task.subtasks)
    return open or (() if delivered else (phrase("acceptance.nothing_merged"),))


async def _find_open(desk: Desk, loose_files: list[str]) -> Open:
    task, merged = desk.task, merged_commit(desk.task)
    open: list[Phrase] = [
        phrase("acceptance.unmet", number=each.number, text=each.text)
        for each in read_acceptance(desk).criteria
        if not each.met
    ]
    open += [phrase("acceptance.unfinished", number=each.number) for each in task.subtasks if each.state == "open"]
    # Since a merge, kept may have moved only by taking in the base, which is no change of the task's own.
    own_changes = task.kept != merged and await desk.bare.changed_files(task.base_commit, task.kept)
    if own_changes or loose_files:
        open.append(phrase("acceptance.unmerged"))
    return tuple(open)
