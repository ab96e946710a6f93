"""A real, throwaway PostgreSQL from conda-forge, on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from a2d2.adapters.programs import ensure_from_conda
from tests.support.waiting import wait_until

PASSWORD = "pg-secret-4711"

# Only the test process holds the other end of this shell's input, so it closes however that process dies.
LEASH = '"$@" </dev/null & read -r _; kill -QUIT $!; wait'


class Server:
    def __init__(self, folder):
        self.folder, self.programs = folder, ensure_from_conda("postgres").parent
        self.names = (f"journal{number}" for number in itertools.count())
        self.options = {"cwd": folder}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root, and nobody else may enter root's cache
            shutil.chown(folder, "nobody")
            shutil.copytree(self.programs.parent, folder / "prefix", symlinks=True, copy_function=_link_or_copy)
            self.programs, self.options = folder / "prefix" / "bin", {"cwd": folder, "user": "nobody"}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        options = ("--username=a2d2", "--pwfile=password", "--auth=password", "--no-locale", "--encoding=UTF8")
        subprocess.run([self.programs / "initdb", *options, "--no-sync", "data"], check=True, **self.options)

    def start(self):
        options = ("-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        command = ["sh", "-c", LEASH, "leash", self.programs / "postgres", *options]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, **self.options)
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


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="a2d2-postgres-") as folder:  # pytest's own are for their owner alone
        server = Server(Path(folder))
        server.start()
        yield server
        server.stop()
