"""Passes requests on to the embedded Temporal server's web interface, which is thus behind the panel's guard."""

import httpx
from fastapi import APIRouter, Request, Response

from a2d2.adapters.temporal.embedded.ui import IN_PANEL, SERVED_AT, ui_socket
from a2d2.domain.errors import NotFound, Unavailable
from a2d2.interfaces.panel.routing import Client, Service

TIMEOUT_SECONDS = 90  # the interface holds a request for a minute while it waits for a workflow's next event
REQUEST_HEADERS = ("accept", "content-type", "x-csrf-token", "caller-type")
RESPONSE_HEADERS = ("content-type", "content-disposition", "set-cookie")
CSRF_COOKIE = "_csrf"

# It starts from an inline script. Like the panel's own pages, it may load and send nothing elsewhere.
POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "font-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
)

router = APIRouter()


@router.api_route(f"{IN_PANEL}{{rest:path}}", methods=["GET", "POST", "PUT", "DELETE"], include_in_schema=False)
async def relay(request: Request, service: Service, tasks: Client) -> Response:
    if not service.temporal_ui:
        raise NotFound("The service uses your own Temporal cluster. Open that cluster's web interface.")
    if service.temporal_is_open:
        raise NotFound(
            "Temporal's web interface is off, since on this machine any web page could use it. "
            f"The command line works: `temporal workflow list --address {service.temporal}`"
        )
    # As it was sent: a workflow's ID has slashes, which must stay encoded.
    path = SERVED_AT.encode() + request.scope["raw_path"].removeprefix(IN_PANEL.encode())
    query = request.scope["query_string"]
    headers = {name: request.headers[name] for name in REQUEST_HEADERS if name in request.headers}
    if csrf := request.cookies.get(CSRF_COOKIE):
        headers["cookie"] = f"{CSRF_COOKIE}={csrf}"
    transport = httpx.AsyncHTTPTransport(uds=str(ui_socket(tasks.home)), verify=False)  # loads no certificates
    try:
        async with httpx.AsyncClient(transport=transport, timeout=TIMEOUT_SECONDS, trust_env=False) as client:
            url = httpx.URL("http://localhost", raw_path=path + (b"?" + query if query else b""))
            answer = await client.request(request.method, url, headers=headers, content=await request.body())
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise Unavailable("Temporal's web interface does not answer. Try again, or run `a2d2 restart`.") from error
    return _for_the_browser(answer, request.app.state.root + IN_PANEL)


def _for_the_browser(answer: httpx.Response, public_path: str) -> Response:
    content = answer.content
    if answer.headers.get("content-type", "").startswith("text/html"):
        content = content.replace(f'"{SERVED_AT}'.encode(), f'"{public_path}'.encode())
    response = Response(content, answer.status_code, {"Content-Security-Policy": POLICY})
    for name, value in answer.headers.multi_items():
        if name in RESPONSE_HEADERS:
            response.headers.append(name, value)
        elif name == "location":
            response.headers[name] = value.replace(SERVED_AT, public_path, 1)
    return response
