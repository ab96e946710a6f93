"""A first guess at `workspace.setup` and `workspace.check`, from the files at the top of a project.

Only set-up has network, so it must fetch all that the check needs.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from a2d2.config.files import read_if_present, read_text
from a2d2.domain.errors import Problem
from a2d2.domain.forms import render_yaml

TEMPLATE_FILE = Path(__file__).with_name("project.yaml")

TEST_GROUPS = ("test", "tests", "testing", "dev")
NODE_LOCKS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}


class Proposal(NamedTuple):
    setup: str | None = None
    check: str | None = None


def propose(project: Path) -> Proposal:
    found = [toolchain(project) for toolchain in (_python, _node, _go, _rust)]
    setup = " && ".join(each.setup for each in found if each.setup)
    check = " && ".join(each.check for each in found if each.check)
    return Proposal(setup or None, check or _make_target(project))


def starter_settings(proposal: Proposal) -> str:
    """A commented settings file for a project."""
    lines = {
        key: render_yaml({key: command}).strip() if command else f"# {key}: make {key}"
        for key, command in proposal._asdict().items()
    }
    return read_text(TEMPLATE_FILE).replace("# {setup}", lines["setup"]).replace("# {check}", lines["check"])


def _python(project: Path) -> Proposal:
    tests = "python manage.py test" if (project / "manage.py").exists() else "python -m pytest"
    manifest = _manifest(project / "pyproject.toml", tomllib.loads)
    extras = _section(_section(manifest, "project"), "optional-dependencies")
    extra = next((name for name in TEST_GROUPS if name in extras), None)
    group = next((name for name in TEST_GROUPS if name in _section(manifest, "dependency-groups")), None)
    if (project / "uv.lock").exists():
        options = (f" --extra {extra}" if extra else "") + (f" --group {group}" if group else "")
        return Proposal(f"uv sync --frozen{options}", f"uv run --no-sync {tests}")
    if (project / "poetry.lock").exists():
        return Proposal("poetry install", f"poetry run {tests}")
    wanted = [f"-r {shlex.quote(path.name)}" for path in sorted(project.glob("*requirements*.txt")) if _for_tests(path)]
    if (project / "setup.py").exists() or manifest.keys() & {"project", "build-system"}:
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    if not wanted:
        return Proposal()
    steps = ["python3 -m venv .venv"]
    if group:
        steps.append(".venv/bin/pip install 'pip>=25.1'")  # the first to know --group
        wanted.append(f"--group {group}")
    return Proposal(" && ".join([*steps, f".venv/bin/pip install {' '.join(wanted)} pytest"]), f".venv/bin/{tests}")


def _for_tests(requirements: Path) -> bool:
    return set(re.split(r"[-_.]", requirements.stem)) <= {"requirements", *TEST_GROUPS}


def _node(project: Path) -> Proposal:
    if not (project / "package.json").exists():
        return Proposal()
    locked = (tools for lock, tools in NODE_LOCKS.items() if (project / lock).exists())
    runner, install = next(locked, ("npm", "npm install --no-package-lock"))
    script = _section(_manifest(project / "package.json", json.loads), "scripts").get("test")
    # `npm init` writes a test script that only fails.
    return Proposal(install, f"{runner} run test" if script and "no test specified" not in str(script) else None)


def _go(project: Path) -> Proposal:
    return Proposal("go mod download", "go test ./...") if (project / "go.mod").exists() else Proposal()


def _rust(project: Path) -> Proposal:
    return Proposal("cargo fetch", "cargo test --offline") if (project / "Cargo.toml").exists() else Proposal()


def _make_target(project: Path) -> str | None:
    rules = "\n".join(read_if_present(project / name) or "" for name in ("GNUmakefile", "makefile", "Makefile"))
    return next((f"make {name}" for name in ("check", "test") if re.search(rf"(?m)^{name} *:(?!:?=)", rules)), None)


def _manifest(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    text = read_if_present(path)
    try:
        manifest = parse(text) if text else {}
    except (ValueError, RecursionError) as error:
        raise Problem(f"{path} cannot be read: {error}. Correct it, then run this again.") from error
    return manifest if isinstance(manifest, dict) else {}


def _section(manifest: dict[str, Any], key: str) -> dict[str, Any]:
    section = manifest.get(key)
    return section if isinstance(section, dict) else {}
