"""What a repository's CI workflows and devcontainer say about installing it and running its tests."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from a2d2.domain.environment.detection.files import ProjectFiles, at, items, join, parse, string, strings, table
from a2d2.domain.environment.detection.machine import Version, version_in
from a2d2.domain.environment.detection.shell import UNKNOWN, Command, commands, is_literal

WORKFLOW = r"^\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml$"
DEVCONTAINERS = (".devcontainer/devcontainer.json", ".devcontainer.json")

_EXPRESSION = re.compile(r"\$\{\{\s*(.{0,500}?)\s*\}\}")
_NOT_THE_MAIN_TESTS = re.compile(
    r"release|publish|deploy|nightly|bench|perf|fuzz|docs|lint|e2e|integration|downstream|windows|macos|codspeed|mypy"
    r"|typing|pyodide|wasm|smoke|cron",
    re.IGNORECASE,
)
_RUNNER_VARIABLE = re.compile(
    r"COLOR|TOKEN|PROXY|^(CI|PATH|HOME|TERM|PYTEST_ADDOPTS|VIRTUAL_ENV|TMPDIR)$"
    r"|^(GITHUB|ACTIONS|RUNNER|UV|PIP|POETRY|PDM|TOX|NOX|COVERAGE|CODECOV|CONDA|LD|A2D2)_",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CiJob:
    commands: tuple[Command, ...] = ()
    inputs: Mapping[str, list[str]] = field(default_factory=dict)
    """The inputs of its actions, such as `node-version`, each with every value that the matrix gives it."""
    services: Mapping[str, Any] = field(default_factory=dict)
    actions: tuple[str, ...] = ()
    is_main: bool = True
    """False if its name says that it releases, lints or runs a special kind of test."""

    def versions(self, name: str) -> list[Version]:
        return sorted(version_in(value) for value in self.inputs.get(name, ()) if re.match(r"v?[0-9]", value))


@dataclass(frozen=True)
class CI:
    jobs: tuple[CiJob, ...]
    """Those most likely to run the main tests come first."""
    preparation: CiJob
    """How Copilot's set-up steps or the devcontainer install the project."""

    def job_running(self, wanted: Callable[[Command], object]) -> CiJob:
        """The first main job with such a command; an empty one if there is none."""
        return next((job for job in self.jobs if job.is_main and any(map(wanted, job.commands))), CiJob())


def read_ci(files: ProjectFiles) -> CI:
    ranked = []
    preparation = _devcontainer(files)
    for path in files.matching(WORKFLOW):
        workflow = files.yaml(path)
        for name, job in table(workflow, "jobs").items():
            label = f"{path.rpartition('/')[2]} {name}"
            if name == "copilot-setup-steps":
                preparation = _job(workflow, job)
            elif not re.match("windows|macos", string(job, "runs-on"), re.IGNORECASE):
                is_main = not _NOT_THE_MAIN_TESTS.search(label)
                rank = (not is_main, "test" not in name, "test" not in label, len(label))
                ranked.append((rank, replace(_job(workflow, job), is_main=is_main)))
    return CI(tuple(job for _, job in sorted(ranked, key=lambda pair: pair[0])), preparation)


def test_variables(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that are meant for the tests, and whose values are known."""
    return {name: value for name, value in env.items() if is_literal(value) and not _RUNNER_VARIABLE.search(name)}


def _job(workflow: dict[str, Any], job: object) -> CiJob:
    found: list[Command] = []
    inputs: dict[str, list[str]] = {}
    for step in items(job, "steps"):
        if re.search(r"(==|contains\(|startsWith\()[^&|]*(windows|macos)", string(step, "if"), re.IGNORECASE):
            continue
        for name in table(step, "with"):
            inputs.setdefault(name, []).extend(_matrix_values(string(step, "with", name), job))
        scopes = (workflow, job, step)
        env = {name: _plain(string(scope, "env", name)) for scope in scopes for name in table(scope, "env")}
        places = (step, at(job, "defaults", "run"), at(workflow, "defaults", "run"))
        folder = next(filter(None, (string(place, "working-directory") for place in places)), "")
        found += commands(_plain(string(step, "run")), join(_plain(folder)), env, string(step, "name"))
    actions = tuple(string(step, "uses") for step in items(job, "steps"))
    return CiJob(tuple(found), inputs, table(job, "services"), actions)


def _plain(text: str) -> str:
    return _EXPRESSION.sub(UNKNOWN, text)


def _matrix_values(value: str, job: object) -> Iterator[str]:
    expression = _EXPRESSION.fullmatch(value)
    if not expression:
        yield value
    elif expression[1].startswith("matrix."):
        key = expression[1].removeprefix("matrix.")
        for source in (at(job, "strategy", "matrix"), *items(job, "strategy", "matrix", "include")):
            yield from strings(source, key)


def _devcontainer(files: ProjectFiles) -> CiJob:
    text = next(filter(None, map(files.text, DEVCONTAINERS)), "")
    # The file is JSON with comments and trailing commas.
    for extra in (r"//.*|/\*[\s\S]*?(?:\*/|\Z)", r",(?=\s*[}\]])"):
        text = re.sub(rf'("(?:\\.|[^"\\])*"?)|{extra}', r"\1", text)
    settings = parse("json", text)
    hooks = [settings.get(name) for name in ("onCreateCommand", "updateContentCommand", "postCreateCommand")]
    scripts = [" ".join(strings(script)) for hook in hooks for script in (table(hook).values() or [hook])]
    return CiJob(tuple(command for script in scripts for command in commands(script)))
