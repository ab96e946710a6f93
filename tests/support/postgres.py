"""A real, throwaway PostgreSQL from conda-forge, on loopback."""

import itertools
import os
import socket
import subprocess
from contextlib import suppress

import psycopg
import pytest

from a2d2.adapters.programs import ensure_from_conda
from tests.support.waiting import wait_until

PASSWORD = "pg-secret-4711"

# Only the test process holds the other end of this shell's input, so it closes however that process dies.
LEASH = '"$@" </dev/null & read -r _; kill -QUIT $!; wait'

# PostgreSQL refuses to run as root, and a real other user could not enter root's cache, where it is installed.
NOT_ROOT = ("unshare", "--map-user=65534", "--map-group=65534") if os.getuid() == 0 else ()


class Server:
    def __init__(self, folder):
        self.folder, self.programs = folder, ensure_from_conda("postgres").parent
        self.names = (f"journal{number}" for number in itertools.count())
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        options = ("--username=a2d2", "--pwfile=password", "--auth=password", "--no-locale", "--encoding=UTF8")
        subprocess.run(
            [*NOT_ROOT, self.programs / "initdb", *options, "--no-sync", "data"], check=True, cwd=self.folder
        )

    def start(self):
        options = ("-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        command = ["sh", "-c", LEASH, "leash", *NOT_ROOT, self.programs / "postgres", *options]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, cwd=self.folder)
        wait_until(self._answers)

    def stop(self):
        self.process.communicate()

    def url(self, database):
        return f"postgresql://a2d2:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := next(self.names))}")
        return self.url(name)

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("postgres"))
    server.start()
    yield server
    server.stop()
