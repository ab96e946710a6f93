"""A task's builder of environments, whose output goes to the set-up log that people follow."""

import asyncio
import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from a2d2.activities.context import ActivityContext
from a2d2.adapters.environment.builder import Build, Builder
from a2d2.adapters.git.branch import Branch
from a2d2.domain.environment.setup_log import SETUP_LOG, SetupLog
from a2d2.domain.environment.state import Environment

LOG_SECONDS = 0.5


def base_build(environment: Environment) -> Build:
    return Build(environment.recipe, environment.commit, environment.key)


@contextmanager
def open_builder(ctx: ActivityContext) -> Iterator[Builder]:
    assignment, log = ctx.assignment, _LogWriter(ctx)
    try:
        yield Builder(
            home=ctx.home,
            settings=ctx.settings,
            repository=ctx.repository.key,
            bare=ctx.bare,
            branch=Branch.of(assignment),
            path=assignment.path,
            owner=assignment.id,
            word=ctx.word,
            on_output=log.add,
        )
    finally:
        log.flush()


class _LogWriter:
    def __init__(self, ctx: ActivityContext) -> None:
        self.ctx = ctx
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.unsaved = SetupLog()
        self.timer: asyncio.TimerHandle | None = None

    def add(self, chunk: bytes) -> None:
        self.unsaved = self.unsaved.extended(self.decoder.decode(chunk).replace("\0", ""))
        self.timer = self.timer or asyncio.get_running_loop().call_later(LOG_SECONDS, self.flush)

    def flush(self) -> None:
        if self.timer:
            self.timer.cancel()
            text, self.unsaved, self.timer = self.unsaved.text, SetupLog(), None
            log = SetupLog.model_validate_json(self.ctx.find(SETUP_LOG) or "{}")
            self.ctx.store(SETUP_LOG, log.extended(text).model_dump_json())
