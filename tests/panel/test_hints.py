import re

import pytest

from a2d2.config.wording import packaged_templates, translation
from a2d2.interfaces.panel.hints import with_buttons


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Go on: a2d2 resume a/b#1; stop: a2d2 end a/b#1", "Go on: “Resume” on the task's page; stop: “End” on the"),
        ("More: a2d2 resume local#1 --budget-usd 40", "More: “Resume” with a higher budget on the task's page"),
        ("Name one, such as `--model ollama/qwen3`.", "Name one, such as `ollama/qwen3`."),
        ("If it lasts, run: a2d2 restart", "If it lasts, run: a2d2 restart"),
    ],
)
def test_a_command_is_replaced_only_where_the_panel_has_a_button_for_it(message, shown):
    assert with_buttons(message).startswith(shown)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("No review is open. See where the task stands: a2d2 status a/b#1", "No review is open."),
        ("Resumed.\nIt is trying again. Check with: a2d2 status a/b#1", "Resumed.\nIt is trying again."),
        ("Kept.\nIt waits until it is decided: a2d2 status a/b#1", "Kept.\nIt waits until it is decided."),
    ],
)
def test_a_tasks_page_does_not_refer_to_itself(message, shown):
    assert with_buttons(message, on_task_page=True) == shown


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_tasks_page_names_no_command_that_it_has_a_button_for(language):
    for key, text in (packaged_templates() | translation(language)).items():
        if key.startswith(("reason.", "blocked.", "cause.", "receipt.", "refused.", "move.")):
            shown = with_buttons(text.replace("{ref}", "a/b#1").replace("{more}", "4"), on_task_page=True)
            assert not re.search(r"a2d2 (approve|reject|say|resume|end|set|recover|log|status)|task's page", shown), key
