"""A command that Temporal does not confirm, which no real service can be made to do on cue."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import httpx
import pytest
from fastapi import FastAPI

from a2d2.adapters.temporal.tasks import Sent
from a2d2.domain.errors import Problem
from a2d2.domain.task.status import Status
from a2d2.interfaces.panel.failures import explain
from a2d2.interfaces.panel.pages import steering


@pytest.mark.filterwarnings("ignore:The .alias. attribute")  # FastAPI causes it
async def test_the_browser_is_told_to_keep_the_text_and_sending_it_again_repeats_the_id():
    status = Status.model_construct(ref="a/b#1", receipts=())
    tasks = SimpleNamespace(
        find_by_id=AsyncMock(return_value=status),
        send=AsyncMock(return_value=Sent.model_construct(id="key", progress="unconfirmed", note="", status=status)),
    )
    app = FastAPI(exception_handlers={Problem: explain})
    app.state.tasks = tasks
    app.include_router(steering.router)
    headers = {"HX-Request": "true", "Idempotency-Key": "key"}

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://panel") as browser:
        for _ in range(2):
            form = {"command": "say", "text": "Hello."}
            response = await browser.post("/tasks/github.com/a/b/1/commands", data=form, headers=headers)
            assert (response.status_code, "Not confirmed" in response.text) == (503, True)

    assert [sent.args[1].id for sent in tasks.send.call_args_list] == ["key", "key"]
