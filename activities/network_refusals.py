"""Tells the model and people which hosts the proxy refused."""

from collections.abc import Sequence

from a2d2.activities.desk import Desk
from a2d2.domain.phrases import Stored

NETWORK_REFUSAL = Stored(stored="network-refusal")


def store_refusal(desk: Desk, hosts: Sequence[str]) -> None:
    """Keeps the latest refusal, if there was one, for `status` to show."""
    if hosts:
        desk.store(NETWORK_REFUSAL, desk.redact(desk.word("warning.network_refused", hosts=", ".join(hosts))))
