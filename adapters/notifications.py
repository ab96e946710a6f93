"""Notifications, through Apprise.

They are sent by this module as a process of its own, since Apprise takes a proxy and authorities only from its
environment. It reads a `Message` on stdin, and prints Apprise's warnings and a line for each failure.
"""

import io
import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from a2d2.adapters.network.other_programs import variables_for_any_host
from a2d2.adapters.network.trust import certificate_failure
from a2d2.domain.errors import Problem
from a2d2.domain.value import Value

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20
START_SECONDS = 30


class Message(Value):
    urls: tuple[str, ...]
    title: str
    body: str
    urgent: bool


def notify(urls: Sequence[str], title: str, body: str, *, urgent: bool) -> None:
    """Sends to each URL, blocking. A failure is only logged, and without its URL, which holds a secret."""
    try:
        failures = subprocess.run(
            [sys.executable, "-P", "-X", "utf8", "-m", __name__],
            input=Message(urls=tuple(urls), title=title, body=body, urgent=urgent).model_dump_json(),
            env=os.environ | variables_for_any_host(),
            capture_output=True,
            encoding="utf-8",
            timeout=START_SECONDS + TIMEOUT_SECONDS * len(urls),
            check=True,
        ).stdout.splitlines()
    except (Problem, OSError, subprocess.SubprocessError) as error:
        failures = [f"The notification could not be sent: {error}"]
    for failure in failures:
        logger.warning("%s", failure)


def unknown(urls: Sequence[str]) -> list[int]:
    """The positions, from 1, of the URLs that Apprise does not understand."""
    if not urls:
        return []
    from apprise import Apprise

    return [place for place, url in enumerate(urls, start=1) if Apprise.instantiate(url) is None]


def _send(message: Message) -> Iterator[str]:
    """Yields a line for each URL that failed."""
    from apprise import Apprise, NotifyFormat, NotifyType  # loads some two hundred plugins

    # Only Apprise's debug log tells of a certificate. It may quote the URL, so it is searched and never shown.
    log, warnings = io.StringIO(), logging.StreamHandler(sys.stdout)
    warnings.setLevel(logging.WARNING)
    logging.basicConfig(handlers=[logging.StreamHandler(log), warnings], level=logging.DEBUG, format="%(message)s")
    kind = NotifyType.WARNING if message.urgent else NotifyType.INFO
    for place, url in enumerate(message.urls, start=1):
        service, start = Apprise.instantiate(url), log.tell()
        if service and message.urgent and _offers_high_priority(service.template_args) and "priority=" not in url:
            service = Apprise.instantiate(f"{url}{'&' if urlsplit(url).query else '?'}priority=high")
        sender = Apprise(service)
        if not sender.notify(message.body, message.title, kind, body_format=NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS):
            cause = certificate_failure("its server", log.getvalue()[start:]) or ""
            yield f"The notification could not be sent to entry {place} of `notify`. {cause}".strip()


def _offers_high_priority(arguments: dict[str, dict[str, object]]) -> bool:
    return "high" in str(arguments.get("priority", {}).get("values")).lower()


if __name__ == "__main__":
    for line in _send(Message.model_validate_json(sys.stdin.read())):
        print(line, flush=True)
    os._exit(0)  # a thread that Apprise has given up on would keep the process
