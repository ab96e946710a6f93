"""The templates, and the filters that they share. All text is escaped unless a filter here has made it safe."""

from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import Request
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from a2d2.config.loading import current_settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from a2d2.interfaces.formatting import CHECKS, dollars, local_delivery, tokens
from a2d2.interfaces.panel.hints import with_buttons
from a2d2.interfaces.panel.markdown import code_spans, markdown


def task_url(status: Status) -> str:
    return quote(f"/tasks/{status.workflow_id.removeprefix('task/')}", safe="/:")


def issue_url(ref: IssueRef) -> str:
    return quote(f"/issues/{ref.repository.host}/{ref.repository}/{ref.number}", safe="/:")


def query(fields: Value) -> str:
    """A URL's query with the fields that are not empty. A list repeats its name."""
    return urlencode({name: value for name, value in fields.model_dump().items() if value}, doseq=True)


def usd(amount: float | None) -> str:
    """Formats dollars. An unknown amount gives an empty text."""
    return "" if amount is None else dollars(amount)


def settings_fault(request: Request) -> str | None:
    """What is wrong with the user's settings file, which every page shows."""
    try:
        return current_settings(request.app.state.tasks.home, None)[1]
    except Problem as problem:  # the copy of the last good settings is gone too
        return str(problem)


TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(settings_fault=settings_fault, root="")
TEMPLATES.filters.update(
    markdown=markdown,
    code_spans=code_spans,
    with_buttons=with_buttons,
    task_url=task_url,
    issue_url=issue_url,
    local_delivery=local_delivery,
    query=query,
    tokens=tokens,
    usd=usd,
    checks=CHECKS.get,
)


def render(template: str, request: Request, **context: object) -> str:
    return TEMPLATES.get_template(template).render(request=request, **context)


def render_main(template: str, request: Request, **context: object) -> str:
    """Renders only the part of a page that a live update replaces."""
    return render(template, request, main_only=True, **context)
