"""The checks of `a2d2 doctor`: whether this machine can run a task. They start no service and call no model."""

import asyncio
import os
import re
import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.documents import Documents
from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.hosts import known_forges
from a2d2.adapters.forges.locate import checkout_repositories, project_around
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.adapters.git.host import run_git
from a2d2.adapters.git.signing import Signer, find_signer
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.models.routes import held_keys, routes_for
from a2d2.adapters.network.trust import current_trust
from a2d2.adapters.network.upstream import upstream_of
from a2d2.adapters.sandbox.check import check_sandbox
from a2d2.adapters.service.autostart import autostart_state
from a2d2.adapters.service.control import describe_frozen_worker
from a2d2.adapters.service.record import last_record, running
from a2d2.adapters.temporal.connection import connect
from a2d2.adapters.temporal.embedded.privacy import OPEN_SERVER, must_be_open
from a2d2.config.home import Home
from a2d2.config.loading import load_settings, settings_files
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem, Unavailable
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.assignment import branch_name
from a2d2.domain.task.stages import Role
from a2d2.domain.value import Value

LOW_GB = 2
FULL_GB = 0.1

Verdict = Literal["ok", "warning", "failure"]
Result = tuple[Verdict, str]


class Finding(Value):
    subject: str
    verdict: Verdict
    """A failure would stop a task."""
    text: str
    """What was found, and the fix if something is wrong."""


async def check_up(home: Home, cwd: Path) -> list[Finding]:
    doctor = Doctor(home, cwd)
    findings = await _run({"git": doctor.git, "settings": doctor.read_settings, "network": doctor.network})
    if doctor.settings:
        findings += await _run(SettingsDoctor(home, cwd, doctor.settings, doctor.project).checks())
    return findings + await _run({"disk": doctor.disk, "at login": doctor.at_login})


async def _run(checks: dict[str, Callable[[], Awaitable[Result]]]) -> list[Finding]:
    findings = []
    for subject, check in checks.items():
        try:
            verdict, text = await check()
        except (Problem, OSError) as problem:
            verdict, text = "failure", str(problem)
        findings.append(Finding(subject=subject, verdict=verdict, text=text))
    return findings


class Doctor:
    """The checks that do not depend on the settings."""

    def __init__(self, home: Home, cwd: Path) -> None:
        self.home, self.cwd = home, cwd
        self.settings: Settings | None = None
        self.project: Path | None = None

    async def git(self) -> Result:
        reply = await run_git("--version")
        if reply.exit_code:
            raise Problem(f"git does not run: {reply.complaint} Install it again.")
        if tuple(map(int, re.findall(r"\d+", reply.text)[:2])) < (2, 38):
            return "warning", f"{reply.text} cannot merge people's commits into a task's branch. Install 2.38 or later."
        return "ok", reply.text

    async def read_settings(self) -> Result:
        """Checks the settings. If only the project's are broken, the other checks go on with the user's."""
        self.settings = load_settings(self.home)
        if shutil.which("git"):
            self.project = project_around(self.cwd, self.home, self.settings)
        self.settings = load_settings(self.home, self.project)
        return "ok", ", then ".join(["the packaged defaults", *map(str, settings_files(self.home, self.project))])

    async def network(self) -> Result:
        proxies = dict.fromkeys(str(upstream) for scheme in ("https", "http") if (upstream := upstream_of(scheme)))
        trust = current_trust()
        text = f"through {' and '.join(proxies)}" if proxies else "no proxy"
        text += f"; trusts the system's authorities{f' and {len(trust.added)} more' if trust.added else ''}"
        if trust.faults:
            return "warning", f"{' '.join(trust.faults)} Correct or unset it."
        return "ok", text

    async def disk(self) -> Result:
        folder = next(path for path in (self.home.path, *self.home.path.parents) if path.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise Problem(f"{folder} is not a folder that you can write to. Fix that, or set A2D2_HOME to another.")
        free_gb = shutil.disk_usage(folder).free / 1e9
        text = f"{free_gb:.1f} GB free for {self.home.path}"
        if free_gb >= LOW_GB:
            return "ok", text
        return "failure" if free_gb < FULL_GB else "warning", f"Only {text}. Make room, for a start with: a2d2 clean"

    async def at_login(self) -> Result:
        halt = "After a reboot, tasks wait until you next run a2d2"
        results: dict[str, Result] = {
            "installed": ("ok", "the service starts by itself"),
            "absent": ("warning", f"{halt}. Have it start at login with: a2d2 service install"),
            "stale": ("warning", "It is switched off, or starts another copy of a2d2. Run: a2d2 service install"),
            "unavailable": ("warning", f"{halt}. There is no systemd session, so have your init run: a2d2 serve"),
        }
        return results[autostart_state(self.home)]


class SettingsDoctor:
    """The checks that depend on the settings."""

    def __init__(self, home: Home, cwd: Path, settings: Settings, project: Path | None) -> None:
        self.home, self.cwd, self.settings, self.project = home, cwd, settings, project
        self.secrets = Secrets(home)

    def checks(self) -> dict[str, Callable[[], Awaitable[Result]]]:
        roles = dict.fromkeys(stage.role for stage in self.settings.stages)
        in_checkout = {"forge": self.forge, "branch rules": self.branch_rules, "documents": self.documents}
        return {
            "keys": self.keys,
            **(in_checkout if self.project else {}),
            "signing": self.signing,
            **{role: partial(self.model, role) for role in roles},
            "sandbox": self.sandbox,
            "service": self.service,
            "journal": self.journal,
        }

    async def keys(self) -> Result:
        forges = known_forges(self.settings)
        tokens = [name for forge in forges for name in TokenSource.of(forge, self.settings, self.secrets).variables]
        held = dict.fromkeys([*held_keys(self.settings, self.secrets), *filter(self.secrets.get, tokens)])
        saved, file = self.secrets.saved(), self.home.secrets_file
        in_file = ", ".join(name for name in held if name in saved)
        text = f"{in_file or 'none'} in {file}"
        if in_shell := ", ".join(name for name in held if name not in saved):
            return "warning", f"{text}. Only this shell has {in_shell}. Add to that file what the service is to use."
        return "ok", text

    async def forge(self) -> Result:
        repositories = checkout_repositories(self.cwd, self.settings)
        if not repositories:
            return "warning", "No remote is on a known forge. Add yours to `forges`, or run: a2d2 start ISSUE.md"
        repository = repositories[0]
        async with open_forge(repository, self.settings, self.secrets) as forge:
            login, facts = (await forge.account()).login, await forge.facts()
        facts.require_workable(str(repository))
        if not facts.can_push:
            return (
                "warning",
                f"{login} cannot push to {repository}, so tasks work from a fork. Or give it write access.",
            )
        return "ok", f"{login} can push to {repository} on {repository.host}"

    async def branch_rules(self) -> Result:
        if not (repositories := checkout_repositories(self.cwd, self.settings)):
            return "ok", "none, with no forge"
        try:
            signs = await self._signer() is not None
            async with open_forge(repositories[0], self.settings, self.secrets) as forge:
                facts = await forge.facts()
                base = self.settings.workspace.base or facts.default_branch
                branch = branch_name(IssueRef(repository=repositories[0], number=1), run=1)
                obstacles = await forge.obstacles(base, branch, None, signs=signs)
        except Problem:
            return "warning", "Not read, since the forge or the signing key does not work."
        # Without push access the branch goes to a fork, which has rules of its own.
        if not (obstacles := [each for each in obstacles if facts.can_push or each.blocks == "merge"]):
            return "ok", f"none found that keeps a task from pushing, or from being merged into {base}"
        verdict: Verdict = "failure" if any(each.blocks == "push" for each in obstacles) else "warning"
        return verdict, "\n".join(each.text for each in obstacles)

    async def signing(self) -> Result:
        if (signer := await self._signer()) is None:
            return "ok", "commits are not signed"
        await signer.check()
        return "ok", f"commits are signed with {signer.key or 'the default key'}"

    async def _signer(self) -> Signer | None:
        signing = self.settings.signing
        return await find_signer(signing.key, self.project) if signing.enabled and shutil.which("git") else None

    async def documents(self) -> Result:
        assert self.project
        documents = Documents(self.project)
        tasks = documents.list_tasks()
        if faults := [str(each) for each in tasks.values() if isinstance(each, Problem)]:
            return "failure", "\n".join(faults)
        return "ok", f"{len(tasks)} in {documents.path('tasks')}"

    async def model(self, role: Role) -> Result:
        first, *fallbacks = routes_for(role, self.settings, self.secrets)
        text = ", then ".join(route.name for route in (first, *fallbacks))
        for route in first, *fallbacks:
            check_agent(route, self.settings.sandbox, os.environ.get("PATH", ""))
        if first.provider.external:
            return "warning", f"{text}. An external agent has your network. Try its login with: a2d2 models --test"
        if not first.priced:
            return "warning", f"{text}. Dollar budgets do not hold until `models` gives {first.name} a `price`."
        return "ok", text

    async def sandbox(self) -> Result:
        await check_sandbox(self.settings.sandbox)
        if (kind := self.settings.sandbox.kind) == "none":
            return "warning", "None: the model's commands run as you, with your files. See `sandbox.kind`."
        return "ok", f"{kind} runs commands"

    async def service(self) -> Result:
        service, record = running(self.home), last_record(self.home)
        if service and record and record.failures:
            part, cause = min(record.failures.items())
            return "failure", f"Its {part} process cannot start: {cause}\nMend the cause, then run: a2d2 restart"
        if frozen := describe_frozen_worker(self.home, self.settings):
            return "failure", frozen
        if service or self.settings.temporal.address:
            await connect(self.home, self.settings)
        if not (service or self.settings.temporal.address):
            await asyncio.to_thread(must_be_open, self.home, self.settings.temporal)
        if not service:
            return "warning", "Not running, so no task advances. Any task command starts it, as does: a2d2 up"
        if service.version != version("a2d2"):
            return "warning", f"It runs version {service.version}, but this is {version('a2d2')}. Run: a2d2 restart"
        if service.temporal_is_open:
            return "warning", OPEN_SERVER
        return "ok", f"version {service.version}, with Temporal at {service.temporal}"

    async def journal(self) -> Result:
        if not (self.settings.journal.url or self.home.journal_file.exists()):
            return "ok", f"none yet; the first task makes {self.home.journal_file}"
        try:
            journal = Journal.open(self.home, self.settings)
            tasks = len(journal.last_statuses())
        except Unavailable as problem:
            return "warning", f"{problem} Try again."
        return "ok", f"{journal.database}, with {tasks} task{'' if tasks == 1 else 's'}"
