"""Bugs that real packages once shipped. Their source comes from PyPI."""

import os
import shlex
import sys
import tarfile
from hashlib import sha256
from io import BytesIO
from pathlib import Path, PurePosixPath

import httpx
from pydantic import TypeAdapter

from a2d2.domain.value import Value

WITH_PYTEST = {"PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))}


class Bug(Value):
    package: str
    buggy: str
    fixed: str
    sdist_sha256: str
    """Of the buggy version."""
    pythonpath: str
    title: str
    issue: str
    check: str
    """Python that fails for as long as the bug is there."""
    tests: str
    """The package's own, as a shell command. They pass in spite of the bug."""

    @property
    def reproduction(self):
        return self._on_path(f"python -c {shlex.quote(self.check)}")

    @property
    def suite(self):
        return self._on_path(self.tests)

    def source(self, version):
        """{path: bytes}"""
        with httpx.Client(follow_redirects=True, timeout=60) as pypi:
            accept = {"Accept": "application/vnd.pypi.simple.v1+json"}
            index = pypi.get(f"https://pypi.org/simple/{self.package}/", headers=accept).raise_for_status()
            urls = [file["url"] for file in index.json()["files"] if file["filename"].endswith(f"-{version}.tar.gz")]
            assert urls, f"PyPI has no source of {self.package} {version}."
            sdist = pypi.get(index.url.join(urls[0])).raise_for_status().content
        digest = sha256(sdist).hexdigest()
        assert version != self.buggy or digest == self.sdist_sha256, f"The source's sha256 is {digest}."
        with tarfile.open(fileobj=BytesIO(sdist)) as archive:
            files = (tarfile.data_filter(member, "/source") for member in archive if member.isfile())
            return {"/".join(PurePosixPath(it.name).parts[1:]): archive.extractfile(it).read() for it in files}

    def _on_path(self, command):
        return f"(export PYTHONPATH={shlex.quote(self.pythonpath)}; {command})"


def read_bugs(file):
    return TypeAdapter(list[Bug]).validate_json(Path(file).read_bytes())
