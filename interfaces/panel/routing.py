"""Makes two routes from each page or action function: HTML for the browser, and JSON under /api."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import HTMLResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import PlainSerializer

from a2d2.adapters.service.record import ServiceInfo
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.domain.errors import Problem
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from a2d2.interfaces.panel.guard import BODY_LIMIT_BYTES
from a2d2.interfaces.panel.rendering import render, render_main, settings_fault
from a2d2.interfaces.panel.submissions import SUBMISSION_HEADER, Submissions

POLL_SECONDS = 0.3

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Value]])


async def _tasks(request: Request) -> Tasks:
    tasks: Tasks = request.app.state.tasks
    return tasks


async def _service(request: Request) -> ServiceInfo:
    service: ServiceInfo = request.app.state.service
    return service


async def _emptied(request: Request) -> list[str]:
    return [name for name, value in (await request.form()).items() if value == ""]


Emptied = Annotated[list[str], Depends(_emptied)]
"""The fields that a browser sent empty, which FastAPI takes for omitted."""

Client = Annotated[Tasks, Depends(_tasks)]
Service = Annotated[ServiceInfo, Depends(_service)]

PublicStatus = Annotated[Status, PlainSerializer(Status.public)]
"""A status in a page's data. Its JSON is that of `status --json`."""


class Notice(Value):
    """What an action tells the person."""

    text: str
    progress: Literal["unconfirmed", "saved", "accepted", "done", "failed"] = "done"
    location: str | None = None
    """The page that the browser goes to next. Unless it is done, the notice shows there."""
    lasting: bool = False
    """It stays until it is closed, even if it is done."""


class Router(APIRouter):
    def page(self, path: str, template: str, *, live: bool = False) -> Callable[[Handler], Handler]:
        """Registers a page, whose template gets the function's result as `page`. A live page updates while open."""

        def register(load: Handler) -> Handler:
            async def show(request: Request, **arguments: Any) -> HTMLResponse:
                request.state.live = live  # so that a page that fails recovers too
                return HTMLResponse(render(template, request, page=await load(**arguments)))

            async def follow(request: Request, **arguments: Any) -> AsyncIterator[ServerSentEvent]:
                async for page in _changes(request, lambda: load(**arguments)):
                    if isinstance(page, str):
                        yield ServerSentEvent(event="trouble", raw_data=page)
                    else:
                        yield ServerSentEvent(raw_data=render_main(template, request, page=page))

            self.get(f"/api{path}".rstrip("/"))(load)
            self.get(path, include_in_schema=False)(_called_like(load, show))
            if live:
                stream = self.get(f"/live{path}", include_in_schema=False, response_class=EventSourceResponse)
                stream(_called_like(load, follow))
            return load

        return register

    def action(self, path: str, template: str = "notice.html") -> Callable[[Handler], Handler]:
        """Registers an action. Its parameter `form`, if any, is a form from the browser and JSON under /api."""

        def register(act: Handler) -> Handler:
            submissions = Submissions()

            async def submit(request: Request, **arguments: Any) -> HTMLResponse:
                result = await submissions.once(request.headers.get(SUBMISSION_HEADER), lambda: act(**arguments))
                location = result.location if isinstance(result, Notice) else None
                onward = {"HX-Redirect": request.app.state.root + location} if location else {}
                return HTMLResponse(render(template, request, page=result), headers=onward)

            self.post(f"/api{path}")(act)
            self.post(path, include_in_schema=False, form_limits={"max_part_size": BODY_LIMIT_BYTES})(
                _called_like(act, submit)
            )
            return act

        return register


async def _changes(request: Request, load: Callable[[], Awaitable[Value]]) -> AsyncIterator[Value | str]:
    """Yields the page's data whenever it or the settings' fault changes, or the error that keeps it from loading."""
    last = None
    while True:
        began = time.monotonic()
        try:
            page: Value | str = await load()
        except Problem as problem:
            page = str(problem)
        if (shown := (page, await asyncio.to_thread(settings_fault, request))) != last:
            last = shown
            yield page
        await asyncio.sleep(max(POLL_SECONDS, time.monotonic() - began))  # a slow page never takes a whole core


def _called_like(handler: Callable[..., Any], endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the endpoint the function's signature, from which FastAPI reads what to pass it."""
    parameters = [inspect.Parameter("request", inspect.Parameter.KEYWORD_ONLY, annotation=Request)]
    for parameter in inspect.signature(handler).parameters.values():
        annotation = Annotated[parameter.annotation, Form()] if parameter.name == "form" else parameter.annotation
        parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=annotation))
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint
