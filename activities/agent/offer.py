"""Which tools a conversation is offered."""

from a2d2.activities.agent.control_tools import (
    AskUserQuestion,
    GithubWatch,
    GotoStage,
    OpenPullRequest,
    ReplyToReview,
    RunWithNetwork,
    TaskRuntime,
)
from a2d2.activities.agent.tools import Tool, Toolbox
from a2d2.activities.agent.work_tools import Bash, ReadIssue, StrReplaceEditor
from a2d2.activities.desk import Desk


def toolbox_for(desk: Desk) -> Toolbox:
    """A fork is offered what its source was, although its requests are refused: any change voids the cache."""
    tools: list[type[Tool]] = [Bash, StrReplaceEditor, GotoStage, AskUserQuestion, TaskRuntime, OpenPullRequest]
    if desk.repository.kind != "local":
        tools += [ReadIssue, GithubWatch, ReplyToReview]
    sandbox = desk.settings.sandbox
    if sandbox.network == "ask" and sandbox.kind != "none":
        tools.append(RunWithNetwork)
    return Toolbox(tuple(tools), desk.word)
