"""What a user gets who installs a2d2 instead of running it from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from a2d2.adapters.programs import cache_folder
from tests.support.demo import Newcomer, assert_in_order

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "a2d2"
CODE_FOLDERS = sorted({file.parent.name for file in ROOT.glob("*/__init__.py")} - {"tests", "benchmarks"})


def output(*command, cwd=ROOT, **options):
    result = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def uv(*arguments):
    """bin/setup keeps one in the cache where PATH has none."""
    folders = os.pathsep.join((os.environ["PATH"], str(cache_folder() / "programs" / "uv")))
    return output(shutil.which("uv", path=folders), "--quiet", *arguments)


def install(requirement, folder):
    """With the locked versions, so that a release elsewhere cannot fail the test."""
    uv("venv", "--python", sys.executable, folder)
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "--output-file", folder / "locked.txt")
    uv("pip", "install", "--python", folder, "--constraints", folder / "locked.txt", requirement)
    return folder / "bin" / "a2d2"


def files_in(package, folders):
    files = (file for folder in folders for file in (package / folder).rglob("*") if file.is_file())
    return {file.relative_to(package).as_posix() for file in files if "__pycache__" not in file.parts}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that it vouches for both."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", folder)
    return next(folder.glob("*.whl"))


def test_every_code_folder_has_its_relative_link():
    links = {link.name: link.readlink() for link in PACKAGE.iterdir() if link.is_symlink()}

    assert links == {folder: Path("../..", folder) for folder in CODE_FOLDERS}


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_code_folders_and_no_other_package(wheel):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert names == {f"a2d2/{file}" for file in (*files_in(ROOT, CODE_FOLDERS), "__init__.py", "py.typed")}


@pytest.mark.slow
def test_the_demo_takes_the_whole_road_from_an_installed_wheel(wheel, tmp_path):
    command = install(wheel, tmp_path / "environment")

    with Newcomer(tmp_path) as user:
        said = output(command, "demo", cwd=user.folder, env=user.env, stdin=subprocess.DEVNULL)

        assert not user.leftovers()
        assert not user.home.path.exists()
    assert_in_order(
        said,
        "SCRIPTED",
        "Who pays the odd cents?",
        "Review r1: the move to implement",
        "A rotation",
        "Conversation 3 takes over",
        "That was the worker, in mid-command",
        "ran the check",
        "+ share, odd_cents = divmod(cents, people)",
        "the task is done",
        "in 12 calls",
        "a2d2 start https://",
    )


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="This is not a git checkout.")
@pytest.mark.slow
def test_an_install_from_a_git_url_has_every_committed_file_and_runs(tmp_path):
    command = install(f"git+{ROOT.as_uri()}", tmp_path / "environment")

    (package,) = tmp_path.glob("environment/lib/*/site-packages/a2d2")
    committed = output("git", "ls-tree", "-r", "--name-only", "HEAD", *CODE_FOLDERS).splitlines()
    assert files_in(package, CODE_FOLDERS) == set(committed)
    assert "demo" in output(command, "--help", cwd=tmp_path)
