"""These install a small package from conda-forge."""

import asyncio
import os
import socket

import psutil
import pytest

from a2d2.adapters.environment.packages import (
    install_packages,
    installed_prefixes,
    is_installed,
    last_used,
    packages_prefix,
    remove_prefix,
)
from a2d2.adapters.programs import cache_folder
from a2d2.domain.errors import Problem, Unavailable

SPECS = ["ca-certificates"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    (downloads := cache_folder() / "conda").mkdir(parents=True, exist_ok=True)
    (tmp_path / "conda").symlink_to(downloads)
    monkeypatch.setenv("A2D2_CACHE", str(tmp_path))


@pytest.fixture
def dead_proxy(tmp_path, monkeypatch):
    (tmp_path / "conda").unlink()
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        yield proxy


@pytest.mark.slow
async def test_packages_are_installed_once_over_what_a_crash_left_and_can_be_removed():
    prefix, output = packages_prefix(SPECS), bytearray()
    (prefix / "half").mkdir(parents=True)

    assert await asyncio.gather(*(install_packages(SPECS, output.extend, 300) for _ in range(2))) == [prefix] * 2

    assert output.count(b"ca-certificates") == 1
    assert (prefix / "ssl/cacert.pem").exists()
    assert not (prefix / "half").exists()
    os.utime(prefix / ".complete", (1, 1))
    assert is_installed(SPECS * 2)
    assert last_used(prefix) > 1
    remove_prefix(*installed_prefixes())
    assert not is_installed(SPECS)
    assert not installed_prefixes()


@pytest.mark.parametrize(("spec", "cause"), [("ca-certificates=0.0.1", "No candidates"), ("other::a", "nodejs=22")])
@pytest.mark.slow
async def test_a_package_that_conda_forge_lacks_needs_a_person(spec, cause):
    with pytest.raises(Problem, match=cause) as raised:
        await install_packages([spec], print, 300)

    assert not isinstance(raised.value, Unavailable)


async def test_an_outage_can_be_waited_out(dead_proxy):
    with pytest.raises(Unavailable):
        await install_packages(SPECS, print, 300)


async def test_running_out_of_time_stops_the_installer(dead_proxy):
    dead_proxy.listen()
    before = psutil.Process().children()

    with pytest.raises(Problem, match="took more than"):
        await install_packages(SPECS, print, 0.5)

    assert psutil.Process().children() == before
    assert not is_installed(SPECS)
