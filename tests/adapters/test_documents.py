from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from a2d2.adapters.documents import Documents
from a2d2.domain.documents.handoff_file import END, PLACEHOLDER, START, HandoffFile
from a2d2.domain.documents.task_document import ConversationLink, IssueLink, PendingHandoff, TaskDocument
from a2d2.domain.errors import Problem
from tests.support.saving import however_saved, put

MOMENT = datetime(2026, 12, 3, 9, 15, tzinfo=UTC)

TASK = TaskDocument(
    id="issue-9",
    issue=IssueLink(number=9, parent=7, main_session="conv-b", handoff=PendingHandoff(source="conv-b")),
    name="Round totals",
    goal="No half cents",
    state="active",
    created_at=MOMENT,
    sessions=(ConversationLink(id="conv-a"), ConversationLink(id="conv-b", handoff_from="conv-a")),
)
ISSUE_TEXT = """\
issue:
  number: 9
  parent: 7
  mainSession: conv-b
  handoff:
    source: conv-b
"""
TASK_TEXT = f"""\
version: 2
id: issue-9
{ISSUE_TEXT}name: Round totals
goal: No half cents
state: active
createdAt: 2026-12-03T09:15:00.000Z
sessions:
  - id: conv-a
  - id: conv-b
    handoffFrom: conv-a
"""

HANDOFF = HandoffFile(
    source="conv-a", task="issue-9", created_at=MOMENT, facts="- Stage: grill", summary="Use Decimal."
)
HANDOFF_TEXT = f"""\
---
version: 2
source: conv-a
task: issue-9
createdAt: 2026-12-03T09:15:00.000Z
---

- Stage: grill

{START}
Use Decimal.
{END}
"""


@pytest.fixture
def documents(tmp_path):
    return Documents(tmp_path)


@pytest.fixture
def file(tmp_path):
    return tmp_path / ".a2d2/tasks/issue-9.yaml"


def test_a_missing_document_is_written_with_its_keys_in_order(documents, file):
    assert documents.read_task("issue-9") is None

    documents.save_task(TASK)

    assert file.read_text() == TASK_TEXT


@however_saved
def test_an_unchanged_document_is_read_and_left_as_it_was_saved(documents, file, saved):
    content = saved(f"# my note\n{TASK_TEXT}".replace("09:15:00.000Z", "10:15:00+01:00"))
    put(file, content)

    assert documents.read_task("issue-9") == TASK
    documents.save_task(TASK)
    assert file.read_bytes() == content


def test_saving_keeps_a_persons_name_and_goal_and_the_sessions_of_earlier_runs(documents, file):
    put(file, TASK_TEXT.replace("Round totals", "Mine").replace("No half cents", "My goal"))
    rerun = TASK.but(
        state="done", issue=IssueLink(number=9, main_session="conv-c"), sessions=(ConversationLink(id="conv-c"),)
    )

    documents.save_task(rerun)

    expected = rerun.but(name="Mine", goal="My goal", sessions=TASK.sessions + rerun.sessions)
    assert documents.read_task("issue-9") == expected


def test_saves_made_at_once_lose_nothing(documents):
    versions = [TASK.but(sessions=(*TASK.sessions, ConversationLink(id=f"conv-{n}"))) for n in range(16)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(documents.save_task, versions))

    assert len(documents.read_task("issue-9").sessions) == 18


def test_version_1_reads_as_a_task_with_no_issue_and_is_saved_as_version_2(documents, file):
    put(file, TASK_TEXT.replace("version: 2", "version: 1").replace(ISSUE_TEXT, ""))

    assert documents.save_task(documents.read_task("issue-9")) == TASK.but(issue=None)
    assert file.read_text() == TASK_TEXT.replace(ISSUE_TEXT, "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("name: Round", "name: [Round", "is not valid YAML"),
        ("version: 2", "version: 3\nnovelty: 1", "`version` should be 1 or 2"),
        ("version: 2", "version: 1", "`issue` is not part of version 1"),
        ("id: issue-9", "id: issue-8", "`id` should be issue-9"),
        ("number: 9", "number: 8", "`issue.number` is 8"),
        ("number: 9", "number: true", "`issue.number` should be a whole number"),
        ("parent: 7", "parent: 0", "`issue.parent` should be greater than 0"),
        ("state: active", "state: finished", "`state` should be 'active', 'paused' or 'done'"),
        ("Round totals", "' '", "`name` should not be empty"),
        (TASK_TEXT[TASK_TEXT.index("sessions") :], "sessions: conv-a", "`sessions` should be a list"),
        ("mainSession: conv-b", "mainSession: conv-z", "`issue.mainSession` is not among `sessions`"),
        ("mainSession", "main_session", "Did you mean `mainSession`?"),
        (TASK_TEXT, "", "`version` is missing"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unreadable_document_is_explained_listed_and_never_overwritten(documents, file, old, new, message):
    put(file, TASK_TEXT.replace(old, new))
    other = documents.save_task(TASK.but(id="notes", issue=None))

    with pytest.raises(Problem) as caught:
        documents.save_task(TASK)

    assert str(caught.value).startswith(f"{file}: ")
    assert message in str(caught.value)
    assert file.read_text() == TASK_TEXT.replace(old, new)
    listed = documents.list_tasks()
    assert (str(listed["issue-9"]), listed["notes"]) == (str(caught.value), other)


def test_a_handoff_is_written_under_its_source(documents):
    assert documents.write_handoff(HANDOFF) == "handoffs/conv-a.md"
    assert documents.read("handoffs/conv-a.md") == HANDOFF_TEXT


@however_saved
def test_a_handoff_is_taken_however_it_was_saved(documents, saved):
    put(documents.path("handoffs/conv-a.md"), saved(HANDOFF_TEXT))

    assert documents.take_handoff("conv-a") == HANDOFF


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 2", "version: 1", "`version` should be 2"),
        ("source: conv-a", "source: conv-z", "`source` should be conv-a"),
        ("task:", "summary: x\ntask:", "`summary` is not a known key"),
        ("task:", "\ttask:", "line 4 is not valid YAML"),
        ("---\nversion", "version", "front matter"),
        (END, "", "the summary is missing"),
        (START, "", "the summary is missing"),
        ("Use Decimal.", " ", "the summary is not written"),
        ("Use Decimal.", PLACEHOLDER, "the summary is not written"),
    ],
)
def test_an_unfit_handoff_is_refused(documents, old, new, message):
    put(documents.path("handoffs/conv-a.md"), HANDOFF_TEXT.replace(old, new))

    with pytest.raises(Problem, match=rf"conv-a\.md: .*{message}"):
        documents.take_handoff("conv-a")


def test_a_missing_handoff_is_refused(documents):
    with pytest.raises(Problem, match=r"conv-a\.md does not exist"):
        documents.take_handoff("conv-a")


def test_a_removed_draft_leaves_nothing_behind(documents):
    draft = documents.write_draft("conv-a", "implement", "The plan")
    assert (draft, documents.read(draft)) == ("handoffs/conv-a/implement.md", "The plan")

    documents.remove(draft)
    documents.remove(draft)

    assert documents.read(draft) is None
    assert list(documents.path("handoffs").iterdir()) == []


def test_a_committed_link_cannot_send_a_write_out_of_the_project(documents, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / ".a2d2").mkdir()
    (tmp_path / ".a2d2/handoffs").symlink_to(tmp_path / "source")

    with pytest.raises(Problem, match="leads out of"):
        documents.write_handoff(HANDOFF)
    assert list((tmp_path / "source").iterdir()) == []
