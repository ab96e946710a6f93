"""Messages name the terminal command that is the way out. Where the panel has a button for it, this names that."""

import re

REF = r"\S+#\d+"

BUTTONS = {
    rf"a2d2 start {REF} --again": "“Start again” on the issue's page",
    rf"a2d2 resume {REF} --budget-\w+ \d+": "“Budget” on the task's page",
    rf"a2d2 resume {REF}": "“Resume” on the task's page",
    rf"a2d2 end {REF}": "“End” on the task's page",
    rf'a2d2 say {REF} "[A-Z]+"': "write on the task's page",
    r"a2d2 queue set \S+ --label LABEL": "“Create the queue” on the queue's page",
    r"`--model (\S+)`": r"`\1`",
}
"""The first that matches a command replaces it."""


def with_buttons(message: str) -> str:
    for command, button in BUTTONS.items():
        message = re.sub(command, button, message)
    return message
