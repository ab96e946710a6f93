"""One prompt to an external agent, in an empty sandbox, to see whether it starts, is logged in and can call a2d2."""

import os
from dataclasses import replace

from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.acp.events import SERVER_NAME, PromptEnd, TaskCall, ToolAnswer, Words
from a2d2.adapters.models.routes import Route
from a2d2.adapters.sandbox.check import scratch_sandbox
from a2d2.config.secrets import Secrets
from a2d2.config.settings import SandboxSettings
from a2d2.domain.errors import Problem
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Reply, ToolSpec

TOOL = ToolSpec(name="report_ready", description="Says that you are ready.", parameters={"type": "object"})
REQUEST = f"Call the tool `{TOOL.name}` of the MCP server `{SERVER_NAME}`, and do nothing else."


async def try_agent(route: Route, secrets: Secrets, settings: SandboxSettings) -> Reply:
    check_agent(route, settings, os.environ.get("PATH", ""))
    from a2d2.adapters.acp.agent import run_agent

    said = ""
    with scratch_sandbox(settings) as sandbox:
        async with run_agent(route, secrets, replace(sandbox, hidden=secrets.home.path), [TOOL]) as agent:
            await agent.open(sandbox.clone_inside, None)
            agent.prompt(REQUEST, permitting=True)
            while not isinstance(event := await agent.next_event(1), PromptEnd):
                if isinstance(event, TaskCall):
                    await agent.cancel()
                    event.answer.set_result(ToolAnswer(text="Done."))
                    return Reply(route=route.name, text="ready")
                said += event.text if isinstance(event, Words) else ""
            agent.require_tools()
    raise Problem(
        f"`{route.name}` did not call a2d2's tool when asked to, so it could not finish a task. "
        f"Choose another model for it. It said: {clip(' '.join(said.split()), 300) or 'nothing'}"
    )
