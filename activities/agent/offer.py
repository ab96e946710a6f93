"""Which tools a conversation is offered."""

from a2d2.activities.agent.acceptance_tools import CompleteTask, WorkOrganize, WorkReport
from a2d2.activities.agent.control_tools import (
    AskUserQuestion,
    GithubWatch,
    GotoStage,
    OpenPullRequest,
    ReplyToReview,
    RunWithNetwork,
    TaskRuntime,
)
from a2d2.activities.agent.team_tools import DispatchSubagent, OpenSubtask
from a2d2.activities.agent.tools import ControlTool, Tool, Toolbox
from a2d2.activities.agent.work_tools import Bash, ReadIssue, StrReplaceEditor
from a2d2.activities.desk import Desk


def toolbox_for(desk: Desk) -> Toolbox:
    """A fork is offered what its source was, although its requests are refused: any change voids the cache."""
    tools: list[type[Tool]] = [Bash, StrReplaceEditor, GotoStage, AskUserQuestion, TaskRuntime, OpenPullRequest]
    tools += [WorkOrganize, WorkReport, CompleteTask, DispatchSubagent]
    if desk.repository.kind != "local":
        tools += [OpenSubtask, ReadIssue, GithubWatch, ReplyToReview]
    sandbox, aside = desk.settings.sandbox, desk.task.conversation.aside
    if sandbox.network == "ask" and sandbox.kind != "none":
        tools.append(RunWithNetwork)
    if aside and aside.kind == "subagent":
        tools = [tool for tool in tools if not issubclass(tool, ControlTool | WorkOrganize | WorkReport)]
    return Toolbox(tuple(tools), desk.word)
