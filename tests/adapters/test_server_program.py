"""Which `temporal` serves a home. The programs here only say their version."""

import sqlite3
from contextlib import closing

import pytest

from a2d2.adapters.programs import COMPLETE_MARK
from a2d2.adapters.temporal.embedded import program
from a2d2.adapters.temporal.embedded.program import PINNED_SERIES, ensure_server_program
from a2d2.config.home import Home
from a2d2.domain.errors import Problem

PINNED = f"{PINNED_SERIES}.0"


class Machine:
    def __init__(self, folder):
        self.folder, self.home, self.online = folder, Home(folder / "home"), True
        self.home.create()

    def on_path(self, version):
        return self._write(self.folder / "bin/temporal", version)

    def in_cache(self, name, version):
        path = self._write(self.folder / "cache/programs" / name / "bin/temporal", version)
        (path.parents[1] / COMPLETE_MARK).touch()
        return path

    def install(self, name, version):
        if not self.online:
            raise Problem("Could not install")
        return self.in_cache(f"{name}-{version}", PINNED)

    def with_file(self, recorded):
        with closing(sqlite3.connect(self.home.temporal_file)) as database:
            database.execute("CREATE TABLE executions (id)")
        if recorded:
            self.home.temporal_version_file.write_text(recorded)

    def _write(self, path, version):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\necho 'temporal version 0.0.0-DEV (Server {version}, UI 2.0.0)'\n")
        path.chmod(0o755)
        return path


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("A2D2_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(program, "ensure_from_conda", machine.install)
    return machine


def test_a_new_file_gets_the_pinned_series_unless_it_cannot_be_installed(machine):
    machine.on_path("1.99.0")
    machine.online = False
    assert ensure_server_program(machine.home).version == "1.99.0"

    machine.online = True
    assert ensure_server_program(machine.home).version == PINNED


def test_a_file_keeps_its_series_whatever_else_is_installed(machine):
    machine.with_file("1.29.1")
    machine.in_cache("temporal", PINNED)
    machine.on_path("1.99.0")
    with pytest.raises(Problem, match=r"written by Temporal server 1\.29\.1"):
        ensure_server_program(machine.home)

    suitable = machine.on_path("1.29.4")
    assert ensure_server_program(machine.home).path == suitable


def test_a_file_of_the_pinned_series_is_never_given_to_another(machine):
    machine.with_file(PINNED)
    machine.on_path("1.99.0")
    machine.online = False

    with pytest.raises(Problem, match="Could not install"):
        ensure_server_program(machine.home)


def test_an_unrecorded_file_of_another_schema_stays_with_the_program_on_the_path(machine):
    machine.with_file(None)
    machine.in_cache("temporal", PINNED)
    made_it = machine.on_path("1.29.1")

    assert ensure_server_program(machine.home).path == made_it
