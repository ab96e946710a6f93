"""Telling from outside where a task is. Each source calls `reach(moment)`; a true result loses the reply in hand.

| Moment | When |
|---|---|
| `model STEP` | The model has its answer ready. |
| `forge METHOD COLLECTION` | The forge has acted on a request for, say, `pulls`. |
| `command NAME` | A command has made the file `~/moment-NAME`. |
| `activity NAME` | Temporal has scheduled it. |
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from temporalio.service import RPCError

from a2d2.adapters.temporal.connection import connect
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Unavailable
from tests.support.chaos.scenario import stamp
from tests.support.model.answers import cut_off
from tests.support.proxy import Proxy

POLL_SECONDS = 0.02


def watched_script(answer, reach):
    def script(request):
        step, completion = answer(request)
        completion = replace(completion, text=f"{completion.text} {stamp(request)}".strip())
        return cut_off(completion, dropped=True) if reach(f"model {step}") else completion

    return script


class WatchedForge(Proxy):
    def __init__(self, forge, reach):
        super().__init__(forge)
        self.reach = reach

    def answer(self, request):
        reply = super().answer(request)
        collection = request.url.path.partition("/repos/")[2].split("/")[2:3]
        return None if self.reach(" ".join(["forge", request.method, *collection])) else reply


async def watch_commands(service, reach):
    while True:
        await asyncio.sleep(POLL_SECONDS)
        with suppress(FileNotFoundError):  # a workspace is being removed
            for marker in list(service.home.workspaces.glob("*/home/moment-*")):
                marker.unlink()
                await asyncio.to_thread(reach, f"command {marker.name.removeprefix('moment-')}")


async def watch_activities(task, reach):
    """Follows the history, since most activities are over between two looks at the pending ones."""
    home, seen = task.service.home, 0
    while True:
        with suppress(RPCError, Unavailable):  # it has not started, or Temporal is down
            handle = (await connect(home, load_settings(home))).get_workflow_handle(task.ref.workflow_id)
            async for event in handle.fetch_history_events(wait_new_event=True):
                name = event.activity_task_scheduled_event_attributes.activity_type.name
                if name and event.event_time.ToNanoseconds() > seen:
                    seen = event.event_time.ToNanoseconds()
                    await asyncio.to_thread(reach, f"activity {name}")
        await asyncio.sleep(5 * POLL_SECONDS)
