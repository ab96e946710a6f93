"""Drives the installed command as a user would, in a home of its own and with none of the developer's keys."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from a2d2.adapters.programs import cache_folder
from a2d2.config.files import write_text
from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from tests.support.preloaded import run_preloaded

COMMAND = Path(sys.executable).with_name("a2d2")

# What it takes to find programs, and to download those that are missing.
INHERITED = ("PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy")

# The output of a project's own check is shown behind a bar, and may well hold a traceback.
OWN_TRACEBACK = re.compile(r"(?<![│⋮] )Traceback \(most recent call last\)")


class A2d2:
    command = COMMAND
    preloads = False
    """On only under pytest, since the benchmarks time real commands."""
    commands_tried = set()
    """The commands that this test process has run from the installed script."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home = Home(self.folder / "a2d2-home")
        user_home = self.folder / "user"
        user_home.mkdir(parents=True, exist_ok=True)
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "HOME": str(user_home),
            "A2D2_HOME": str(self.home.path),
            "A2D2_CACHE": str(cache_folder()),
            "LANG": "C.UTF-8",
        }
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def configure(self, settings):
        self.home.create()
        write_text(self.home.settings_file, yaml.safe_dump(settings))

    def save_secret(self, variable, value):
        Secrets(self.home).save(variable, value)

    def popen(self, *args, cwd=None, env=None, **options):
        """Starts the command with its output piped. `env` adds to the clean environment."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [self.command, *map(str, args)],
            cwd=cwd or self.folder,
            env=self.env | (env or {}),
            encoding="utf-8",
            **streams | options,
        )
        self._started.append(process)
        return process

    def finish(self, process, *, check=True, timeout=180):
        """Waits for what `popen` started. A traceback fails the test whatever `check` is."""
        stdout, stderr = process.communicate(timeout=timeout)
        return _checked(subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr), check)

    def run(self, *args, cwd=None, check=True, env=None, timeout=180):
        """Runs a command to its end: the first time from the installed script, and after that preloaded.

        Python reads some variables only as it starts, so a run with `env` always uses the script.
        """
        if self.preloads and self.command == COMMAND and args[:1] in self.commands_tried and not env:
            arguments = [str(each) for each in (COMMAND, *args)]
            return _checked(run_preloaded(arguments, cwd or self.folder, self.env, timeout), check)
        self.commands_tried.add(args[:1])
        return self.finish(self.popen(*args, cwd=cwd, env=env), check=check, timeout=timeout)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def close(self):
        for process in self._started:
            with process:
                process.kill()
        self.run("down")


def _checked(result, check):
    output = f"{result.stdout or ''}{result.stderr or ''}"
    report = f"a2d2 {' '.join(result.args[1:])} ended with {result.returncode}\n{output}"
    assert not OWN_TRACEBACK.search(report), report
    assert result.returncode == 0 or not check, report
    return result
