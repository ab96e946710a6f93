"""Finds and reads the recorded fixtures, and lists the versions whose fixtures are final."""

import lzma
from hashlib import sha256
from operator import attrgetter
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory

from a2d2.activities.registry import all_activities
from a2d2.workers.worker import WORKFLOWS

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"

RELEASED = {
    "0.1.0": "ef4c5b427c743e92540ec07d717e21e3d84a305a4fb3e5063aefbd1d91d00f8f",
    "0.2.0": "a3fe2fd81ff749c2f4716dc1820200f8097c93844e8e15311f6fd6d071157473",
}
"""Each released version, with the `digest` of its fixtures."""

ACTIVITY_DEFINITIONS = {
    name: attrgetter("__temporal_activity_definition")(each.function) for name, each in all_activities().items()
}
WORKFLOW_DEFINITIONS = {each.name: each for each in map(attrgetter("__temporal_workflow_definition"), WORKFLOWS)}

every_version = pytest.mark.parametrize("folder", sorted(FIXTURES.glob("*.*.*/")), ids=lambda folder: folder.name)


def digest(folder):
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    lines = (f"{sha256(file.read_bytes()).hexdigest()} {name}\n" for name, file in sorted(files.items()))
    return sha256("".join(lines).encode()).hexdigest()


def unpack(file):
    return lzma.decompress(file.read_bytes()).decode()


def read_history(file):
    history = WorkflowHistory.from_json("", unpack(file))
    return WorkflowHistory(history.events[0].workflow_execution_started_event_attributes.workflow_id, history.events)
