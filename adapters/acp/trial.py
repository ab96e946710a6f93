"""One prompt to an external agent, in an empty sandbox, to see whether it starts and is logged in."""

import os
from dataclasses import replace

from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.acp.events import PromptEnd, Words
from a2d2.adapters.models.routes import Route
from a2d2.adapters.sandbox.check import scratch_sandbox
from a2d2.config.secrets import Secrets
from a2d2.config.settings import SandboxSettings
from a2d2.domain.transcript import Reply


async def ask_once(route: Route, secrets: Secrets, settings: SandboxSettings, text: str) -> Reply:
    check_agent(route, settings, os.environ.get("PATH", ""))
    from a2d2.adapters.acp.agent import run_agent

    said = ""
    with scratch_sandbox(settings) as sandbox:
        async with run_agent(route, secrets, replace(sandbox, hidden=secrets.home.path), []) as agent:
            await agent.open(sandbox.clone_inside, None)
            agent.prompt(text, permitting=False)
            while not isinstance(event := await agent.next_event(1), PromptEnd):
                said += event.text if isinstance(event, Words) else ""
    return Reply(route=route.name, text=said)
