"""Plays the scenarios on a real service, and saves what an upgrade would find there."""

import lzma
import re
import shutil
import socket
import sqlite3
import sys
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.message import Message

from tests.support.github.site import running_github
from tests.support.model.server import ModelServer
from tests.support.product import Service
from tests.upgrades.fixtures import ACTIVITY_DEFINITIONS, FIXTURES, RELEASED, ROOT
from tests.upgrades.scenarios import SCENARIOS

SCENARIOS_AT_ONCE = 2


class Scrubber:
    """Takes this machine out of a recording. A name is replaced alike everywhere, so the parts still fit."""

    def __init__(self, service, scratch):
        self.stand_ins = {
            service.env["PATH"]: "/usr/bin:/bin",
            str(scratch): "/recording",
            str(ROOT): "/a2d2",
            sys.base_prefix: "/python",
            service.env["A2D2_CACHE"]: "/cache",
            socket.gethostname(): "machine",
            service.site.token("bot"): "token",
        }
        names = "|".join(map(re.escape, sorted(self.stand_ins, key=len, reverse=True)))
        self.pattern = re.compile(rf"(?:{names})\b")

    def text(self, text):
        return self.pattern.sub(lambda found: self.stand_ins[found[0]], text)

    def message(self, message):
        """In place. A history's JSON would hide its payloads in base64."""
        for field, value in message.ListFields():
            if isinstance(value, str):
                setattr(message, field.name, self.text(value))
            elif isinstance(value, bytes):
                setattr(message, field.name, self.text(value.decode()).encode())
            elif isinstance(value, Message):
                self.message(value)
            elif field.message_type:
                for each in value.values() if isinstance(value, Mapping) else value:
                    if isinstance(each, Message):
                        self.message(each)


def play(service):
    service.run("up")
    with ThreadPoolExecutor(SCENARIOS_AT_ONCE) as pool:
        list(pool.map(lambda scenario: scenario(service), SCENARIOS))
    assert not [each for task in service.tasks for each in task.model.violations]


def fetch_histories(service):
    async def fetch():
        return [history async for history in client.list_workflows().map_histories()]

    client = service.temporal()
    return service.complete(fetch())


def history_files(histories, scrubber):
    counts = Counter()
    for history in histories:
        for event in history.events:
            scrubber.message(event)
        kind = history.events[0].workflow_execution_started_event_attributes.workflow_type.name
        counts[kind] += 1
        yield f"histories/{kind}-{counts[kind]}.json.xz", lzma.compress(history.to_json().encode())


def journal_file(service, scrubber):
    """As SQL, since a database file keeps deleted text in its free pages."""
    with closing(sqlite3.connect(service.home.journal_file)) as journal:
        journal.execute("BEGIN")
        return "journal.sql.xz", lzma.compress(scrubber.text("\n".join(journal.iterdump())).encode())


def project_files(service, scrubber):
    for number, folder in enumerate(dict.fromkeys(task.folder for task in service.tasks), start=1):
        for file in (*folder.glob("tasks/*.yaml"), *folder.glob("handoffs/**/*.md"), *folder.glob("task-stack/*")):
            text = scrubber.text(file.read_text(encoding="utf-8"))
            yield f"projects/{number}/{file.relative_to(folder.parent)}", text.encode()


def unrecorded_activities(histories):
    events = (event for history in histories for event in history.events)
    recorded = {event.activity_task_scheduled_event_attributes.activity_type.name for event in events}
    return sorted(ACTIVITY_DEFINITIONS.keys() - recorded)


def record(scratch):
    """The files, by name."""
    (scratch / "forge").mkdir()
    with running_github(scratch / "forge") as site, ModelServer() as models, Service(scratch, site, models) as service:
        play(service)
        scrubber, histories = Scrubber(service, scratch), fetch_histories(service)
        if unrecorded := unrecorded_activities(histories):
            print(f"No scenario in tests/upgrades/scenarios.py reaches {', '.join(unrecorded)}.")
        return dict(
            [*history_files(histories, scrubber), journal_file(service, scrubber), *project_files(service, scrubber)]
        )


def main():
    folder = FIXTURES / version("a2d2")
    if folder.name in RELEASED:
        sys.exit(f"{folder.name} is released, so its fixtures are final. Raise the version in pyproject.toml first.")
    with TemporaryDirectory() as scratch:
        files = record(Path(scratch).resolve())
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    print(f"Recorded {len(files)} files in {folder.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
