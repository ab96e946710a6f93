"""Messages name the terminal command that is the way out. Where the panel has a button for it, this names that."""

import re

REF = r"\S+#\d+"
TASK_PAGE = " on the task's page"

BUTTONS = {
    rf"a2d2 start {REF} --again": "“Start again” on the issue's page",
    rf"a2d2 resume {REF} --budget-\w+ \d+": f"“Resume” with a higher budget{TASK_PAGE}",
    rf"run: a2d2 resume {REF}": f"choose “Resume”{TASK_PAGE}",
    rf"a2d2 resume {REF}": f"“Resume”{TASK_PAGE}",
    rf"a2d2 end {REF}": f"“End”{TASK_PAGE}",
    rf"a2d2 approve {REF}": "“Approve”",
    rf'a2d2 reject {REF} "\w+"': f"“Send feedback”{TASK_PAGE}",
    rf'a2d2 say {REF} "\w+"': f"write in the message box{TASK_PAGE}",
    rf"a2d2 log {REF}": f"the transcript{TASK_PAGE}",
    rf"a2d2 status {REF}": "the task's page",
    r"a2d2 say": "a message",
    r"(?:run )?a2d2 recover": f"choose “Recover”{TASK_PAGE}",
    r"a2d2 set(?: --[a-z-]+(?: \w+ --model)?)?\b": f"“Model”{TASK_PAGE}",
    r"a2d2 queue set \S+ --label LABEL": "“Create the queue” on the queue's page",
    r" with --rotate-tokens": "",
    r"`--model (\S+)`": r"`\1`",
}
"""The first that matches a command replaces it."""

POINTERS_TO_TASK_PAGE = {
    rf"(?<=\.) (?:See [\w ]+|Check with): a2d2 status {REF}|(?<=。)查看\w+：a2d2 status {REF}": "",
    rf": a2d2 status {REF}": ".",
    rf"：a2d2 status {REF}": "。",
}
"""These are left out on that page itself."""


def with_buttons(message: str, *, on_task_page: bool = False) -> str:
    for command, button in (POINTERS_TO_TASK_PAGE | BUTTONS if on_task_page else BUTTONS).items():
        here = button.removesuffix(TASK_PAGE).replace("the task's page", "this page")
        message = re.sub(command, here if on_task_page else button, message)
    return message
