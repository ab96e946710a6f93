"""A proxy before a forge's API. It records every request, and can lose or replace a chosen reply."""

import re
from http.client import HTTPConnection

import httpx

from tests.support.loopback import LoopbackServer, Reply

FRAMING = ("connection", "content-length", "transfer-encoding")


class Proxy(LoopbackServer):
    """Requests are chosen by their method and a regular expression for the end of their path."""

    def __init__(self, forge):
        super().__init__()
        self._api = httpx.URL(forge.api_url)
        self._mishaps = []
        self.settings = forge.settings | {"api_url": self.url + self._api.path}
        """The forge's own entry, with only the API moved. Issue URLs and git go to the forge as before."""
        self.requests = []

    def lose_reply(self, method, path):
        """The next such request takes effect, but its sender sees only a broken connection."""
        self.intercept(method, path, lambda forward: forward() and None)

    def replace_reply(self, method, path, reply):
        """The next such request gets this reply and never reaches the forge."""
        self.intercept(method, path, lambda _: reply)

    def intercept(self, method, path, answer):
        """The next such request is answered by `answer(forward)`, where `forward()` gives the forge's reply."""
        self._mishaps.append((method, path, answer))

    def seen(self, method, path=""):
        return [request for request in self.requests if _matches(request, method, path)]

    def answer(self, request):
        self.requests.append(request)
        for mishap in self._mishaps:
            method, path, answer = mishap
            if _matches(request, method, path):
                self._mishaps.remove(mishap)
                return answer(lambda: self._forward(request))
        return self._forward(request)

    def _forward(self, request):
        connection = HTTPConnection(self._api.host, self._api.port)
        try:
            connection.request(request.method, request.url.raw_path.decode(), request.body, _unframed(request.headers))
            response = connection.getresponse()
            return Reply(response.status, response.read(), _unframed(response.headers))
        finally:
            connection.close()


def _matches(request, method, path):
    return request.method == method and re.search(f"(?:{path})$", request.url.path)


def _unframed(headers):
    return {name: value for name, value in headers.items() if name.lower() not in FRAMING}
