import pytest

from a2d2.interfaces.panel.hints import with_buttons


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Go on: a2d2 resume a/b#1; stop: a2d2 end a/b#1", "Go on: “Resume” on the task's page; stop: “End” on the"),
        ("More: a2d2 resume local#1 --budget-usd 40", "More: “Budget” on the task's page"),
        ("Name one, such as `--model ollama/qwen3`.", "Name one, such as `ollama/qwen3`."),
        ("If it lasts, run: a2d2 restart", "If it lasts, run: a2d2 restart"),
    ],
)
def test_a_command_is_replaced_only_where_the_panel_has_a_button_for_it(message, shown):
    assert with_buttons(message).startswith(shown)
