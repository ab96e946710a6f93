"""Every stored value loads with all of its keys. Pydantic would drop those of a renamed field without a word."""

import json
import sqlite3
from contextlib import closing
from fnmatch import fnmatch
from functools import cache

import pytest
import yaml
from google.protobuf.message import Message
from pydantic import TypeAdapter, ValidationError
from temporalio.api.common.v1 import Payload

from a2d2.activities.forge.comments import Shown
from a2d2.activities.forge.merges import MergeFacts
from a2d2.activities.forge.thread import Thread
from a2d2.adapters.git.state import WorkspaceState
from a2d2.adapters.journal.journal import ENTRY
from a2d2.adapters.journal.transcript import Started
from a2d2.adapters.sandbox.processes import Process
from a2d2.domain.documents.focus import Focus
from a2d2.domain.documents.handoff_file import parse_handoff, render_handoff
from a2d2.domain.documents.task_document import parse_task, render_task
from a2d2.domain.environment.setup_log import SetupLog
from a2d2.domain.failures import Failure
from a2d2.domain.forge.watches import CommandWatch, PollResult, Subscription, WakeUp
from a2d2.domain.queue.rosters import Roster
from a2d2.domain.queue.slots import Grant, Need
from a2d2.domain.queue.state import QueueCommand, QueueStatus
from a2d2.domain.task.acceptance import Acceptance
from a2d2.domain.task.advice import Advice
from a2d2.domain.task.children import Subtask
from a2d2.domain.task.commands import COMMANDS
from a2d2.domain.task.rules.side_conversations import Holdup, SideAnswer
from a2d2.domain.task.rules.turns import Stop
from a2d2.domain.task.said import Said
from a2d2.domain.task.state import Task
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from tests.upgrades.fixtures import ACTIVITY_DEFINITIONS, WORKFLOW_DEFINITIONS, every_version, read_history, unpack

# All other signals are commands.
SIGNALS = {"ring": WakeUp, "answer": SideAnswer, "holdup": Holdup, "grant": Grant, "finished": Subtask, "need": Need}
SIGNALS |= {"subscribe": Subscription, "stand": CommandWatch | None, "news": PollResult}
MEMOS = {"task": Status, "queue": QueueStatus}
COLUMNS = {
    ("tasks", "task"): Task,
    ("tasks", "status"): Status,
    ("conversations", "started"): Started,
    ("entries", "entry"): ENTRY,
    ("turns", "stop"): Stop,
}
TEXTS = {"thread": Thread, "roster": Roster, "acceptance": Acceptance, "answer/consult-*": Advice, "*/started": Process}
TEXTS |= {"said": Said, "shown/*": Shown, "setup-log": SetupLog, "merge/*": MergeFacts}
TEXTS |= {"approved-manifests": dict[str, str]}

NOTES_OF_0_1_0 = {
    "base": "a1",
    "head": "b2",
    "commits": {"a1 c3": "b2"},
    "asides": {"refs/aside/1": "d4"},
    "finished_asides": {"plan": ["refs/aside/1"]},
    "left_files": ["/.venv/"],
    "left_edits": {"uv.lock": "e5"},
    "before_set_up": "c3",
    "base_tip": "f6",
    "merge": {"ours": "b2", "theirs": "f6", "draft": "a7", "stages": ["100644 e5 2\ttotal.txt"]},
    "marker_labels": ["f6"],
}


def missing_keys(stored, loaded, path=""):
    """Yields the path of each key or item that only `stored` has."""
    if isinstance(stored, list):
        stored, loaded = dict(enumerate(stored)), dict(enumerate(loaded or ()))
    for key in stored if isinstance(stored, dict) else ():
        if isinstance(loaded, dict) and key in loaded:
            yield from missing_keys(stored[key], loaded[key], f"{path}.{key}")
        else:
            yield f"{path}.{key}"


@cache
def adapter_of(kind):
    return kind if isinstance(kind, TypeAdapter) else TypeAdapter(kind)


def load_every_key(kind, text):
    """Raises for a key, at any depth, that no field or alias reads."""
    adapter_of(kind).validate_json(text, extra="forbid")


def payloads_in(message):
    """Yields each payload at any depth, with the name of the field that holds it or its list."""
    for field, value in message.ListFields():
        if field.message_type is None:
            continue
        for part in [value] if isinstance(value, Message) else value.values() if hasattr(value, "values") else value:
            if isinstance(part, Payload):
                yield field.name, part
            elif isinstance(part, Message):
                for name, payload in payloads_in(part):
                    yield field.name if name in ("payloads", "fields") else name, payload


def typed_payloads(history):
    """Yields the type that today's code reads each payload as, and its JSON."""
    own = history.events[0].workflow_execution_started_event_attributes.workflow_type.name
    for event in history.events:
        details = getattr(event, event.WhichOneof("attributes"))
        for field, payload in payloads_in(details):
            data = payload.data or b"null"
            if not hasattr(details, "signal_name"):
                yield payload_type(history, own, details, field), data
            elif not hasattr(details, "workflow_execution"):  # one that is sent is in its receiver's history too
                yield typed_signal(own, details.signal_name, data)


def payload_type(history, own, details, field):
    workflow = details.workflow_type.name if hasattr(details, "workflow_type") else own
    if hasattr(details, "scheduled_event_id"):
        details = history.events[details.scheduled_event_id - 1].activity_task_scheduled_event_attributes
    is_activity = hasattr(details, "activity_type")
    definition = ACTIVITY_DEFINITIONS[details.activity_type.name] if is_activity else WORKFLOW_DEFINITIONS[workflow]
    memo = MEMOS.get(workflow)
    types = {"input": definition.arg_types[0], "result": definition.ret_type, "details": Failure}
    return (types | {"memo": memo, "upserted_memo": memo})[field]


def typed_signal(workflow, name, data):
    if name in SIGNALS:
        return SIGNALS[name], data
    if workflow == "queue":
        return QueueCommand, json.dumps(json.loads(data) | {"command": name})
    return COMMANDS[name], data


def typed_journal_values(journal):
    for (table, column), kind in COLUMNS.items():
        for (text,) in journal.execute(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL"):
            yield kind, text
    for name, quoted in journal.execute("SELECT name, text FROM texts"):
        if (text := json.loads(quoted)).startswith('{"'):
            kinds = [kind for pattern, kind in TEXTS.items() if fnmatch(name, pattern)]
            assert kinds, f"Add the type of {name} to TEXTS."
            yield kinds[0], text


def assert_nothing_is_lost(values):
    values = set(values)
    assert values
    for kind, text in values:
        load_every_key(kind, text)


@every_version
def test_every_payload_of_every_history_keeps_its_keys(folder):
    assert_nothing_is_lost(each for file in folder.glob("histories/*") for each in typed_payloads(read_history(file)))


@every_version
def test_every_value_in_the_journal_keeps_its_keys(folder):
    with closing(sqlite3.connect(":memory:")) as journal:
        journal.executescript(unpack(folder / "journal.sql.xz"))

        assert_nothing_is_lost(typed_journal_values(journal))


@every_version
def test_every_focus_stack_keeps_its_keys(folder):
    assert_nothing_is_lost((Focus, file.read_bytes()) for file in folder.glob("projects/*/*/task-stack/*"))


@every_version
@pytest.mark.parametrize(
    ("pattern", "rewrite"),
    [
        ("tasks/*.yaml", lambda text, name: render_task(parse_task(text, name))),
        ("handoffs/*.md", lambda text, name: render_handoff(parse_handoff(text))),
    ],
    ids=["tasks", "handoffs"],
)
def test_every_document_keeps_its_keys(folder, pattern, rewrite):
    texts = [(file.read_text(encoding="utf-8"), file.stem) for file in folder.glob(f"projects/*/*/{pattern}")]

    assert texts
    for text, name in texts:
        stored, loaded = (next(yaml.safe_load_all(each)) for each in (text, rewrite(text, name)))
        assert not list(missing_keys(stored, loaded))


def test_the_notes_of_a_workspace_keep_their_keys(tmp_path):
    file = tmp_path / "notes.json"
    file.write_text(json.dumps(NOTES_OF_0_1_0))

    assert not list(missing_keys(NOTES_OF_0_1_0, WorkspaceState.read(file).stored()))


def test_a_renamed_field_counts_as_lost_at_any_depth():
    class Part(Value):
        new_name: int = 0

    class Whole(Value):
        parts: tuple[Part, ...]

    with pytest.raises(ValidationError, match=r"parts\.0\.old_name"):
        load_every_key(Whole, '{"parts": [{"old_name": 1}]}')
