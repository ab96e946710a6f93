"""Commands on an issue that has no task to hear them. Only `start` does anything; the rest are told why not."""

from datetime import timedelta

from temporalio import activity

from a2d2.activities.thread import by_person
from a2d2.adapters.forges.directory import held_tokens, open_forge
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import project_folder
from a2d2.config.secrets import Secrets
from a2d2.config.wording import load_wording
from a2d2.domain.assignment import Application
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.phrases import Phrase, Stored, code_block, phrase
from a2d2.domain.redaction import redact
from a2d2.domain.refs import IssueRef
from a2d2.domain.remarks import CommandLine, command_line
from a2d2.domain.watches import Visit

CLOCK_SKEW = timedelta(seconds=30)


@activity.defn
async def receive(visit: Visit) -> None:
    home, ref = Home.locate(), IssueRef(repository=visit.repository, number=visit.number)
    project = project_folder(home, visit.repository)
    settings, secrets = current_settings(home, project)[0], Secrets(home)
    journal, tasks = Journal.open(home, settings), Tasks(home, settings)
    word = load_wording(home, project, settings.language, ref=str(ref))
    async with open_forge(visit.repository, settings, secrets) as forge:
        for comment in await forge.comments(visit.number):
            line, mark = command_line(comment.body), Stored(stored=f"received/{comment.id}")
            if not (line and by_person(comment)) or comment.created_at < visit.standing.since - CLOCK_SKEW:
                continue
            task = journal.last_task(ref.workflow_id)
            heard_by_task = task and (not task.ending or comment.id <= task.read_up_to.get(visit.number, 0))
            if heard_by_task or journal.find(ref.workflow_id, mark) or not await forge.can_write(comment.author):
                if line.verb == "start" and task and task.assignment.comment == comment.id:
                    await forge.react(comment.id, "+1")  # an earlier attempt started it, and may have died
                continue
            refusal = await _obey(tasks, ref, line, comment.id, visit.standing.path)
            await forge.react(comment.id, "confused" if refusal else "+1")
            if refusal:
                text = redact(word.fill(refusal), [*held_tokens(settings, secrets), *secrets.saved().values()])
                await forge.post(visit.number, f"received/{comment.id}", text)
            journal.store(ref.workflow_id, mark, line.verb)


async def _obey(tasks: Tasks, ref: IssueRef, line: CommandLine, comment: int, path: str) -> Phrase | None:
    """Returns why not, if not."""
    if await tasks.find(ref):
        return phrase("thread.refused.over")
    if line.verb != "start":
        return phrase("comment.no_task")
    try:
        await tasks.start(Application(ref=ref, path=path, stage=line.words[0] or None, comment=comment))
    except Unavailable:
        raise
    except Problem as problem:
        return phrase("comment.not_started", cause=code_block(str(problem), "text"))
    return None
