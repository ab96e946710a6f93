"""What pages work out from their data, with no service."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2d2.adapters.journal.journal import Outline
from a2d2.config.settings import PanelSettings
from a2d2.domain.task.states import State
from a2d2.domain.task.status import ConversationStatus, Status, SubagentStatus
from a2d2.interfaces.panel.markdown import code_spans, markdown
from a2d2.interfaces.panel.nesting import nest
from a2d2.interfaces.panel.task.gauges import gauge, pulse
from a2d2.interfaces.panel.task.participants import conversations_of
from a2d2.interfaces.panel.task.patch import LINES_LIMIT, parse_patch

PATCH = """\
diff --git a/a b/c.txt b/a b/c.txt
--- a/a b/c.txt
+++ b/a b/c.txt
@@ -7,2 +7,2 @@ def total():
 same\r
--- a dashed line
+diff --git a/x b/x
\\ No newline at end of file
diff --git a/old b/new name
rename from old
rename to new name
"""


def test_markdown_has_tables_task_lists_strikethrough_and_bare_links():
    html = markdown("| a |\n|---|\n| b |\n\n- [x] ~~done~~ https://example.com")

    for part in "<td>b</td>", 'type="checkbox"', "checked", "<s>done</s>", 'href="https://example.com"':
        assert part in html


@pytest.mark.parametrize("target", ["javascript:alert(1)", "JaVa&#83;cript:x", "data:image/png;,", "/api", "//x"])
def test_only_the_web_is_linked_and_no_image_is_loaded(target):
    html = markdown(f"[a]({target}) ![b]({target})")

    assert "href" not in html
    assert "<img" not in html


def test_a_message_gets_code_spans_and_no_other_markup():
    assert code_spans("<b>Run `a <i>`, *now*") == "&lt;b&gt;Run <code>a &lt;i&gt;</code>, *now*"


@given(st.lists(st.integers(0, 12), max_size=10))
def test_nesting_shows_each_item_once_and_under_its_parent_whatever_the_links(parents):
    rows = list(nest(range(len(parents)), key=lambda item: item, parent=parents.__getitem__))

    assert sorted(item for _, item in rows) == list(range(len(parents)))
    for index, (depth, item) in enumerate(rows):
        if depth:
            assert next(row for row in reversed(rows[:index]) if row[0] < depth) == (depth - 1, parents[item])
        else:
            assert parents[item] not in [earlier for _, earlier in rows[:index]]


def test_a_patch_is_split_into_files_and_numbered():
    edited, renamed = parse_patch(PATCH)

    assert (edited.path, edited.added, edited.removed) == ("a b/c.txt", 1, 1)
    assert [(line.old, line.new, line.text) for line in edited.lines[1:4]] == [
        (7, 7, "same"),
        (8, None, "-- a dashed line"),
        (None, 8, "diff --git a/x b/x"),
    ]
    assert (renamed.path, renamed.remarks, renamed.lines) == ("new name", ("rename from old",), ())


def test_a_huge_patch_still_names_every_file():
    huge, after, _ = parse_patch("diff --git a/x b/x\n@@ -0,0 +1 @@\n" + "+\n" * LINES_LIMIT + PATCH)

    assert (huge.added, huge.left_out, after.path, after.left_out) == (LINES_LIMIT, 1, "a b/c.txt", 5)


@pytest.mark.parametrize(
    ("tokens", "window", "level"), [(99, None, "green"), (100, None, "amber"), (500, None, "red"), (90, 100, "red")]
)
def test_the_gauge_warns_by_size_and_near_the_window(tokens, window, level):
    assert gauge(tokens, window, PanelSettings(warn_tokens=100, critical_tokens=500)).level == level


@pytest.mark.parametrize(
    ("state", "minutes", "kind"),
    [
        ("running", 9, "running"),
        ("running", 11, "possibly-stuck"),
        ("waiting-event", 11, "idle"),
        ("blocked", 0, "failed"),
    ],
)
def test_only_a_running_task_that_is_silent_may_be_stuck(state, minutes, kind):
    status = Status.model_construct(state=State(state))

    assert pulse(status, datetime.now(UTC) - timedelta(minutes=minutes)).kind == kind


def test_subagents_nest_under_the_conversation_that_dispatched_them():
    status = Status.model_construct(
        state=State.RUNNING,
        conversation=ConversationStatus.model_construct(number=2),
        subagents=[SubagentStatus.model_construct(id="sub-2-4")],
    )
    routes = {"1": "a/x", "2": "a/y", "sub-1-10": "a/y", "sub-1-3": "a/x", "reply-1": "a/x"}

    members = conversations_of(status, {name: Outline(route=route) for name, route in routes.items()})

    assert [[(it.name, it.differs, it.running) for it in each.subagents] for each in members] == [
        [("sub-1-3", False, False), ("sub-1-10", True, False)],
        [("sub-2-4", False, True)],
    ]
