import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from a2d2.adapters.documents import Documents
from a2d2.adapters.focus import FocusStacks
from a2d2.config.settings import FocusSettings
from a2d2.domain.documents.task_document import ConversationLink, TaskDocument
from a2d2.domain.errors import Problem
from tests.support.saving import however_saved, put

WRITTEN = """\
{"version": 1, "sessionId": "conv-a",
 "stack": [{"id": "task-1", "description": "Round", "createdAt": "2026-12-03T09:20:00.000Z", "status": "active"}],
 "history": []}
"""


def stacks_in(folder, **settings):
    return FocusStacks(folder, FocusSettings(**{"max_depth": 20, "history_limit": 100, "prune_days": 0} | settings))


def file_of(folder, conversation="conv-a"):
    return folder / ".a2d2" / "task-stack" / f"{conversation}.json"


@however_saved
def test_a_push_pauses_the_top_and_a_pop_wakes_it(tmp_path, saved):
    stacks, file = stacks_in(tmp_path), put(file_of(tmp_path), saved(WRITTEN))

    stacks.push("conv-a", "Find the cause")
    assert [goal["status"] for goal in json.loads(file.read_text())["stack"]] == ["paused", "active"]
    stacks.complete("conv-a", "Floats")

    data = json.loads(file.read_text())
    assert [(goal["description"], goal["status"]) for goal in data["stack"]] == [("Round", "active")]
    assert list(data["history"][0]) == ["id", "description", "conclusion", "createdAt", "completedAt"]


def test_limits_and_blanks_are_refused_and_history_keeps_the_newest(tmp_path):
    stacks = stacks_in(tmp_path, max_depth=3, history_limit=2)
    with pytest.raises(Problem, match="is empty"):
        stacks.complete("conv-a", "Done")
    with pytest.raises(Problem, match="is blank"):
        stacks.push("conv-a", " \n")
    for goal in "abc":
        stacks.push("conv-a", goal)
    with pytest.raises(Problem, match="max_depth"):
        stacks.push("conv-a", "d")

    focus = stacks.clear("conv-a", "Cleared").focus

    assert (focus.stack, [each.description for each in focus.history]) == ((), ["b", "a"])


@pytest.mark.parametrize("content", ["{", "[]", WRITTEN.replace(": 1,", ": 2,"), WRITTEN.encode("utf-16")])
def test_an_unreadable_file_is_kept_aside_and_reads_as_empty(tmp_path, content):
    file = put(file_of(tmp_path), content)
    original = file.read_bytes()

    reading = stacks_in(tmp_path).read("conv-a")

    (side,) = file.parent.iterdir()
    assert not reading.focus.stack
    assert side.name in reading.warning
    assert side.read_bytes() == original


def test_writers_at_once_lose_nothing(tmp_path):
    stacks = stacks_in(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: stacks.push("conv-a", str(number)), range(16)))

    assert len(stacks.read("conv-a").focus.stack) == 16


def test_only_old_stacks_of_done_tasks_are_pruned(tmp_path):
    for run, state in ("aa", "done"), ("bb", "active"):
        sessions = (ConversationLink(id=f"conv-{run}-1"),)
        document = TaskDocument(id=run, name=run, state=state, created_at=datetime.now(UTC), sessions=sessions)
        Documents(tmp_path).save_task(document)
    for old in "conv-aa-1", "conv-aa-sub-1-4", "conv-bb-1":
        os.utime(put(file_of(tmp_path, old), WRITTEN), (0, 0))
    folder = put(file_of(tmp_path, "conv-aa-2"), WRITTEN).parent

    stacks_in(tmp_path).prune()
    assert len(list(folder.iterdir())) == 4
    stacks_in(tmp_path, prune_days=7).prune()
    assert {file.stem for file in folder.iterdir()} == {"conv-aa-2", "conv-bb-1"}
