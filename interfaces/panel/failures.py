"""Renders an error to fit the request: JSON for a program, a notice for a form, or else a page."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from a2d2.domain.errors import NotFound, Unavailable, Unconfirmed, describe_faults
from a2d2.interfaces.panel.hints import with_buttons
from a2d2.interfaces.panel.rendering import render
from a2d2.interfaces.panel.routing import Notice


def explain(request: Request, error: Exception) -> Response:
    code, text = _describe(error)
    if request.url.path.split("/")[1] == "api":
        return JSONResponse({"detail": text}, code)
    notice = Notice(
        text=with_buttons(text, on_task_page=request.url.path.startswith("/tasks/")),
        progress="unconfirmed" if isinstance(error, Unconfirmed) else "failed",
    )
    if "HX-Request" in request.headers:
        # Whatever the request was meant to replace stays as it is.
        side = {"HX-Retarget": "#notice", "HX-Reswap": "innerHTML", "HX-Reselect": ".notice"}
        return HTMLResponse(render("notice.html", request, page=notice), code, side)
    return HTMLResponse(render("failed.html", request, page=notice), code)


def _describe(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException(status_code=404):
            return 404, "There is nothing at this address."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            by_field = ({**fault, "loc": fault["loc"][-1:]} for fault in error.errors())  # without "body" or "query"
            return 422, f"{describe_faults(by_field, 'the request')}."
        case NotFound():
            return 404, str(error)
        case Unavailable():
            return 503, str(error)
    return 409, str(error)
