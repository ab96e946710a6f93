"""The panel: a view on the same client as the command line's, with no rules of its own."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from a2d2.adapters.service.record import ServiceInfo
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.domain.errors import Problem
from a2d2.interfaces.panel import temporal_ui
from a2d2.interfaces.panel.failures import explain
from a2d2.interfaces.panel.guard import Guard
from a2d2.interfaces.panel.login import Login
from a2d2.interfaces.panel.pages import (
    account,
    catalogue,
    images,
    issue,
    lessons,
    new,
    overview,
    queues,
    report,
    settings,
    sources,
    steering,
    task,
    token_targets,
)
from a2d2.interfaces.panel.rendering import TEMPLATES

PAGES = (
    overview,
    new,
    task,
    steering,
    images,
    sources,
    issue,
    queues,
    report,
    lessons,
    settings,
    catalogue,
    token_targets,
    account,
)


def create_app(home: Home, service: ServiceInfo) -> FastAPI:
    assert service.panel, "the supervisor has chosen the login URL"
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="a2d2", version=service.version, openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.tasks = Tasks(home, current_settings(home, None)[0])
    app.state.service = service
    app.state.logins = {}
    login = Login(service.panel)
    app.state.root = TEMPLATES.globals["root"] = login.root  # a global, since macros do not see the request
    app.include_router(temporal_ui.router)
    for page in PAGES:
        app.include_router(page.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in Problem, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, explain)
    app.add_middleware(Guard, login=login)
    return app
