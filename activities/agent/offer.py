"""Which tools a conversation is offered."""

from a2d2.activities.agent.control_tools import AskUserQuestion, GotoStage, OpenPullRequest, RunWithNetwork, TaskRuntime
from a2d2.activities.agent.tools import Tool, Toolbox
from a2d2.activities.agent.work_tools import Bash, StrReplaceEditor
from a2d2.activities.desk import Desk


def toolbox_for(desk: Desk) -> Toolbox:
    """A fork is offered what its source was, although its requests are refused: any change voids the cache."""
    tools: list[type[Tool]] = [Bash, StrReplaceEditor, GotoStage, AskUserQuestion, TaskRuntime, OpenPullRequest]
    sandbox = desk.settings.sandbox
    if sandbox.network == "ask" and sandbox.kind != "none":
        tools.append(RunWithNetwork)
    return Toolbox(tuple(tools), desk.word)
