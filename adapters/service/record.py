"""The record in which the supervisor tells other processes where the service is and whether it is ready."""

from contextlib import suppress
from typing import Literal

from pydantic import Field, ValidationError

from a2d2.adapters.service.processes import (
    find_marked,
    find_supervisor,
    server_mark,
)
from a2d2.config.home import Home
from a2d2.domain.value import Value

Part = Literal["temporal", "worker", "panel"]


class Pids(Value):
    supervisor: int
    temporal: int | None = None
    worker: int | None = None
    panel: int | None = Field(None, exclude_if=lambda pid: pid is None)
    """The panel has a process only once someone has visited it."""


class ServiceInfo(Value):
    temporal: str
    namespace: str
    temporal_ui: str | None
    """A login URL of the panel's. Only the embedded server has one that we know of."""
    temporal_is_open: bool = False
    """Every user of the machine can reach the embedded server, as `temporal.accept_open_server` allows."""
    panel: str | None = None
    """Its login URL."""
    pids: Pids
    version: str


class ServiceRecord(Value):
    """What the supervisor tells everyone else, through a file in the home."""

    info: ServiceInfo
    ready: frozenset[Part] = frozenset()
    failures: dict[Part, str] = {}
    """Why each part that keeps failing to start does so."""
    worker_frozen: bool = False

    def save(self, home: Home) -> None:
        draft = home.run / "service.new"
        draft.touch(mode=0o600)  # it holds the panel's token
        draft.write_text(self.model_dump_json(), encoding="utf-8")
        draft.replace(home.run / "service.json")


def last_record(home: Home) -> ServiceRecord | None:
    with suppress(FileNotFoundError, ValidationError):  # a power cut can leave the file empty
        return ServiceRecord.model_validate_json((home.run / "service.json").read_bytes())
    return None


def running(home: Home) -> ServiceInfo | None:
    record = live_record(home)
    return record.info if record else None


def embedded_service(home: Home) -> ServiceInfo | None:
    """The service if it runs its own server, even one that has outlived its supervisor."""
    record = last_record(home)
    # Once the service is gone, its port may belong to another home's server.
    if record and record.info.temporal_ui and (running(home) or find_marked(server_mark(home))):
        return record.info
    return None


def live_record(home: Home) -> ServiceRecord | None:
    supervisor, record = find_supervisor(home), last_record(home)
    return record if supervisor and record and record.info.pids.supervisor == supervisor.pid else None
