"""Notifications, through Apprise."""

import logging
from collections.abc import Sequence
from urllib.parse import urlsplit

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20


def notify(urls: Sequence[str], title: str, body: str, *, urgent: bool) -> None:
    """Sends to each URL, blocking. A failure is only logged, and without its URL, which holds a secret."""
    from apprise import Apprise, NotifyFormat, NotifyType  # loads some two hundred plugins

    kind = NotifyType.WARNING if urgent else NotifyType.INFO
    for place, url in enumerate(urls, start=1):
        service = Apprise.instantiate(url)
        if service and urgent and _offers_high_priority(service.template_args) and "priority=" not in url:
            service = Apprise.instantiate(f"{url}{'&' if urlsplit(url).query else '?'}priority=high")
        sender = Apprise(service)
        if not sender.notify(body, title, kind, body_format=NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS):
            logger.warning("The notification could not be sent to entry %s of `notify`", place)


def unknown(urls: Sequence[str]) -> list[int]:
    """The positions, from 1, of the URLs that Apprise does not understand."""
    if not urls:
        return []
    from apprise import Apprise

    return [place for place, url in enumerate(urls, start=1) if Apprise.instantiate(url) is None]


def _offers_high_priority(arguments: dict[str, dict[str, object]]) -> bool:
    return "high" in str(arguments.get("priority", {}).get("values")).lower()
