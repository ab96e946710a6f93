"""What any version left behind, this one can go on from."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer

from a2d2.activities.forge.thread import THREAD, Thread
from a2d2.activities.task.acceptance import ACCEPTANCE
from a2d2.adapters.documents import Documents
from a2d2.adapters.focus import FocusStacks
from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.transcript import Epoch, Transcript
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.documents.handoff_file import parse_handoff
from a2d2.domain.task.acceptance import Acceptance
from a2d2.domain.task.rules.turns import Stop
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored
from a2d2.workers.worker import RUNNER, WORKFLOWS
from tests.upgrades import recording
from tests.upgrades.fixtures import (
    ACTIVITY_DEFINITIONS,
    FIXTURES,
    RELEASED,
    WORKFLOW_DEFINITIONS,
    digest,
    every_version,
    read_history,
    unpack,
)

ADVICE = """A task that {version} began would be stuck after an upgrade to this code.
If {version} is not released yet, run bin/record-fixtures and commit the result.
If it is, leave its fixtures alone: put the change behind workflow.patched("a-name"), and give new fields defaults.
"""


@pytest.mark.parametrize("version", RELEASED)
def test_the_fixtures_of_a_released_version_never_change(version):
    assert digest(FIXTURES / version) == RELEASED[version], f"Restore tests/fixtures/{version} from git."


def test_a_released_version_is_not_recorded_again(monkeypatch):
    monkeypatch.setattr(recording, "version", lambda _: "0.1.0")
    monkeypatch.setattr(recording, "record", lambda _: pytest.fail("It began to record."))

    with pytest.raises(SystemExit, match=r"0\.1\.0 is released"):
        recording.main()


@every_version
def test_every_recorded_activity_and_workflow_is_still_registered(folder):
    """A replay runs no activity, so it would pass with one that no worker takes."""
    events = [event for file in folder.glob("histories/*") for event in read_history(file).events]

    activities = {event.activity_task_scheduled_event_attributes.activity_type.name for event in events} - {""}
    workflows = {event.workflow_execution_started_event_attributes.workflow_type.name for event in events} - {""}

    assert activities
    assert activities <= ACTIVITY_DEFINITIONS.keys()
    assert workflows <= WORKFLOW_DEFINITIONS.keys()


def test_every_workflow_has_a_recorded_history():
    recorded = {file.name.rpartition("-")[0] for file in FIXTURES.glob("*/histories/*")}

    missing = WORKFLOW_DEFINITIONS.keys() - recorded

    assert not missing, "Add a scenario that runs it to tests/upgrades/scenarios.py, and run bin/record-fixtures."


@every_version
async def test_every_history_replays(folder):
    files = sorted(folder.glob("histories/*"))
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=RUNNER, data_converter=pydantic_data_converter)

    async def histories():
        for file in files:
            yield read_history(file)

    async with replayer.workflow_replay_iterator(histories()) as results:
        failures = [result.replay_failure async for result in results]

    assert files
    if faults := [f"{file.name}: {failure}" for file, failure in zip(files, failures, strict=True) if failure]:
        pytest.fail("\n".join([ADVICE.format(version=folder.name), *faults]), pytrace=False)


@every_version
def test_the_journal_opens_whole(folder, tmp_path):
    home = Home(tmp_path)
    with closing(sqlite3.connect(home.journal_file)) as database:
        database.executescript(unpack(folder / "journal.sql.xz"))

    try:
        read_whole(Journal.open(home, load_settings(home)))
    except Exception as error:
        error.add_note(f"Run bin/record-fixtures if {folder.name} is not released yet. If it is, add a migration.")
        raise


def read_whole(journal):
    with journal.database.transaction() as connection:
        rows = {table: connection.execute(select(table)).all() for table in tables.metadata.sorted_tables}
    assert journal.live(journal.last_statuses())
    assert all(isinstance(journal.last_task(row.workflow_id), Task) for row in rows[tables.tasks])
    assert all(journal.text(row.task, Stored(stored=row.name)) == row.text for row in rows[tables.texts])
    for name, kind in {THREAD: Thread, ACCEPTANCE: Acceptance}.items():
        assert [kind.model_validate_json(row.text) for row in rows[tables.texts] if row.name == name.stored]
    assert all(Stop.model_validate_json(row.stop) for row in rows[tables.turns] if row.stop)
    transcripts = [Transcript(journal, row.id, Epoch(row.turn, row.attempt)) for row in rows[tables.conversations]]
    assert sum(len(transcript.entries) for transcript in transcripts) == len(rows[tables.entries]) > 0


@every_version
def test_every_task_document_and_handoff_opens(folder):
    tasks = [each for project in folder.glob("projects/*") for each in Documents(project).list_tasks().values()]
    handoffs = [parse_handoff(file.read_text(encoding="utf-8")) for file in folder.glob("projects/*/*/handoffs/*.md")]

    assert tasks
    assert [task for task in tasks if isinstance(task, Exception)] == []
    assert any(handoff.summary for handoff in handoffs)


@every_version
def test_every_focus_stack_opens(folder, tmp_path):
    projects = shutil.copytree(folder / "projects", tmp_path / "projects")  # an unreadable one would be renamed
    settings = load_settings(Home(tmp_path)).focus

    readings = [FocusStacks(file.parents[2], settings).read(file.stem) for file in projects.glob("*/*/task-stack/*")]

    assert readings
    assert all(reading.focus.stack and reading.focus.history for reading in readings)
