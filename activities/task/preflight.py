"""Checks everything that could stop a task before the task exists, so that none is ever half started."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from secrets import token_hex
from typing import NamedTuple

from a2d2.activities.context import ActivityContext, HomeContext, RepositoryContext
from a2d2.activities.forge.duplicates import with_duplicates
from a2d2.activities.forge.thread import THREAD, save_thread
from a2d2.activities.registry import register
from a2d2.activities.task.adopting import adopt, adoption_warnings, find_adoptable, stage_for_adopting
from a2d2.activities.task.deferred_commands import first_route
from a2d2.activities.task.image_notices import image_notices
from a2d2.activities.task.status import render_status
from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.forges.forge import Account, Facts, Forge, Remote
from a2d2.adapters.forges.hosts import forge_of
from a2d2.adapters.forges.http.markers import key_of
from a2d2.adapters.forges.tokens import TokenSource
from a2d2.adapters.git.identity import Identity, user_identity
from a2d2.adapters.git.whole import fetch_whole, missing_parts
from a2d2.adapters.models.routes import Route
from a2d2.adapters.notifications import unknown
from a2d2.adapters.sandbox.check import check_sandbox
from a2d2.adapters.service.locks import long_wait
from a2d2.config.loading import load_settings
from a2d2.config.machine import machine_name
from a2d2.config.projects import BASE_FILE, copy_base_settings, copy_base_skills, has_checkout
from a2d2.config.settings import Settings
from a2d2.config.skills import MARKDOWN_FILE, PROJECT_SKILLS
from a2d2.domain.documents.handoff_file import HandoffFile
from a2d2.domain.environment.detection.rules import has_tests
from a2d2.domain.errors import Problem
from a2d2.domain.forge.branch_names import free_branch
from a2d2.domain.forge.issues import Issue
from a2d2.domain.forge.refs import Repository
from a2d2.domain.images import tagged_images
from a2d2.domain.queue.slots import Need, Slot
from a2d2.domain.task.assignment import Assignment, StartRequest, branch_name, document_id
from a2d2.domain.task.rules import handoffs
from a2d2.domain.task.stages import Role, Stage
from a2d2.domain.task.state import RULES_VERSION, Task
from a2d2.domain.task.status import PreflightResult
from a2d2.domain.task.tally import Tally
from a2d2.domain.text.lazy_text import Stored


@register("admit")
async def run_preflight(start_request: StartRequest) -> PreflightResult:
    ctx = HomeContext()
    if start_request.machine or not ctx.settings.shared:
        return await Preflight(start_request).run()
    # Only the machine that is to do the task can tell whether it is able to.
    machine = await asyncio.to_thread(ctx.fleet.with_room if start_request.is_dry_run else ctx.fleet.reserve)
    async with long_wait():
        preflight_result = await ctx.runs.preflight(start_request.but(machine=machine.name, path=machine.path))
    if preflight_result.refusal:
        raise preflight_result.refusal.error()
    return preflight_result


class Target(NamedTuple):
    """Where a task's work goes."""

    branch: str
    fork: Repository | None
    base: str


class Preflight(RepositoryContext):
    def __init__(self, start_request: StartRequest) -> None:
        super().__init__(start_request.ref.repository)
        self.start_request, self.ref = start_request, start_request.ref

    @cached_property
    def has_checkout(self) -> bool:
        return has_checkout(self.home, self.repository)

    def _load_settings(self) -> tuple[Settings, None]:
        """Raises for a broken file: a new task must not start on the last good settings."""
        # With no checkout, the project's settings are a copy, which is not read before it is refreshed.
        return load_settings(self.home, self.project if self.has_checkout else None), None

    async def run(self) -> PreflightResult:
        first_run = self._first_free_run()
        async with self.forge() as forge:
            issue = None if self.start_request.is_dry_run else await self._open_issue(forge)
            adopts = issue is not None and issue.is_pull
            handoff = self._inherited_handoff() if first_run == 1 and not adopts else None
            facts = await self._workable_facts(forge)
            base, commit = await self.fetch_base(await forge.remote(), facts.default_branch)
            routes = self._routes()
            self._check_wording()
            for route in routes.values():
                check_agent(route, self.settings.sandbox, self.start_request.path)
            await check_sandbox(self.settings.sandbox)
            main_branches = {base, facts.default_branch}
            adoptable = await find_adoptable(self, forge, self.ref, main_branches) if adopts else None
            if adoptable:
                stage, commit = stage_for_adopting(self._named_stage(), self.settings), adoptable.base_commit
                run, target = first_run, Target(adoptable.source.branch, adoptable.source.fork, adoptable.pull.base)
            else:
                stage = self._named_stage() or self.settings.first_stage
                # After the checks, so that a start which they refuse leaves no fork behind.
                run, target = await self._new_branch(forge, facts, base, first_run)
            merge_obstacles = await self._check_branch_rules(forge, target)
            if issue is None:  # all that can be checked before the issue is filed
                return PreflightResult()
            account, identity = await forge.account(), await user_identity(self.project if self.has_checkout else None)
            comments = await forge.comments(issue.number)
            author = identity or Identity(name=account.name, email=account.email)
            task = self._task(issue, author, stage, run, target, commit)
            if earlier := self.journal.last_task(self.ref.workflow_id):
                task = task.following(earlier)
            task = _begin_from_handoff(task, handoff) if handoff else task
            # What was written after the comment that asked for the task is addressed to it, such as `/a2d2 end`.
            read_up_to = self.start_request.comment or max((each.id for each in comments), default=0)
            ctx = ActivityContext(task.but(read_up_to={issue.number: read_up_to}))
            if ctx.assignment.movable:
                ctx.fleet.place(ctx.assignment)
            await save_thread(ctx, forge, issue, comments)
            task, lookup_warnings = await with_duplicates(ctx, forge, earlier)
            ctx = ActivityContext(task)
            if adoptable:
                ctx = ActivityContext(await adopt(ctx, forge, adoptable, comments))
        keys = (
            *self._token_variables(),
            *(it.provider.key_variable(self.secrets.get, it.model) for it in routes.values()),
        )
        return PreflightResult(
            task=ctx.task,
            status=render_status(ctx),
            warnings=(
                *(ctx.word("warning.cannot_merge", cause=text) for text in merge_obstacles),
                *lookup_warnings,
                *(adoption_warnings(ctx, main_branches) if adoptable else ()),
                *_warnings(ctx, routes),
                *_image_warnings(ctx, routes),
                *await _test_warnings(ctx),
                *_alert_warnings(ctx, account, identity, issue),
            ),
            variables=tuple(dict.fromkeys(filter(None, keys))),
        )

    async def _new_branch(self, forge: Forge, facts: Facts, base: str, first_run: int) -> tuple[int, Target]:
        """Returns the first run whose branch does not exist yet, and that branch."""
        fork = None if facts.can_push else await forge.fork()
        taken = await self.bare.branches(await forge.remote(fork))
        run = next(run for run in count(first_run) if branch_name(self.ref, run) not in taken)
        return run, Target(free_branch(branch_name(self.ref, run), taken), fork, base)

    def _first_free_run(self) -> int:
        """Returns the next run number, from the journal and the task's document: Temporal forgets a finished task."""
        last = self.journal.last_status(self.ref.workflow_id)
        documents, name = self.documents, document_id(self.ref)
        document = documents.read_task(name)
        again = f"To run it afresh: a2d2 start {self.ref} --again"
        if last and last.state.over and not self.start_request.again:
            raise Problem(f"The task of {self.ref} is over ({last.state}). {again}")
        if document and document.state == "done" and not self.start_request.again:
            raise Problem(f"{documents.task_path(name)} says that {self.ref} is done. {again}")
        return last.assignment.run + 1 if last else 1

    def _inherited_handoff(self) -> HandoffFile | None:
        """Returns the last handoff of a task that has a document but has never run here, such as an imported one."""
        document = self.documents.read_task(document_id(self.ref))
        return self.documents.latest_handoff(document) if document and not self.start_request.again else None

    async def _open_issue(self, forge: Forge) -> Issue:
        issue = await forge.issue(self.ref.number, or_pull=not (self.start_request.parent or self.start_request.queue))
        if not (issue.is_open or issue.is_pull):
            raise Problem(f"{self.ref} is closed. Reopen it, and start again: {issue.url}")
        return issue

    async def _workable_facts(self, forge: Forge) -> Facts:
        facts = await forge.facts()
        facts.require_workable(str(self.repository))
        return facts

    async def fetch_base(self, remote: Remote, default_branch: str) -> tuple[str, str]:
        base = self.settings.workspace.base or default_branch
        commit = await self._fetch(remote, base)
        if not self.has_checkout:
            files = await self.bare.read_folder(commit, ".a2d2", only=BASE_FILE)
            copy_base_settings(self.home, self.repository, files)
            skills = await self.bare.read_folder(commit, PROJECT_SKILLS, only=MARKDOWN_FILE)
            copy_base_skills(self.home, self.repository, skills)
            self.settings = load_settings(self.home, self.project)
        if (named := self.settings.workspace.base) and named != base:
            return named, await self._fetch(remote, named)
        return base, commit

    async def _fetch(self, remote: Remote, branch: str) -> str:
        if commit := await self.bare.fetch(remote, branch):
            await fetch_whole(self.bare, remote, commit)
            return commit
        raise Problem(f"{self.repository} has no branch {branch}. Push it, or name another as `workspace.base`.")

    async def _check_branch_rules(self, forge: Forge, target: Target) -> list[str]:
        """Raises if a commit could not be signed or pushed. Returns what would keep the pull request from merging."""
        if signer := await self.signer():
            await signer.check()
        obstacles = await forge.obstacles(target.base, target.branch, target.fork, signs=signer is not None)
        if against_push := [each.text for each in obstacles if each.blocks == "push"]:
            raise Problem(" ".join(["The result could not be pushed.", *against_push]))
        return [each.text for each in obstacles]

    def _routes(self) -> dict[Role, Route]:
        roles = dict.fromkeys(stage.role for stage in self.settings.stages)
        return {role: first_route(role, self.start_request.choices, self.settings, self.secrets) for role in roles}

    def _check_wording(self) -> None:
        if fault := self.wording(self.ref).fault:
            raise Problem(fault)

    def _token_variables(self) -> tuple[str, ...]:
        if self.repository.traits.is_checkout:
            return ()
        return TokenSource.of(forge_of(self.repository, self.settings), self.settings, self.secrets).variables

    def _named_stage(self) -> Stage | None:
        if name := self.start_request.stage:
            return self.settings.stage(name)
        return next((stage for stage in self.settings.stages if stage.name == self.start_request.first_word), None)

    def _task(self, issue: Issue, author: Identity, stage: Stage, run: int, target: Target, commit: str) -> Task:
        start_request = self.start_request
        assignment = Assignment(
            id=token_hex(6),
            ref=self.ref,
            run=run,
            url=issue.url,
            branch=target.branch,
            fork=target.fork,
            base=target.base,
            author_name=author.name,
            author_email=author.email,
            path=start_request.path,
            machine=machine_name(self.home, self.settings),
            started_at=datetime.now(UTC),
            comment=start_request.comment,
            parent=start_request.parent,
            queue=start_request.queue,
            adopted=issue.is_pull,
        )
        # A queue starts a task only when it has a slot for it. A subtask must ask for one.
        slot = Slot(need=Need(task=self.ref.workflow_id), granted=start_request.parent is None)
        return Task(
            assignment=assignment,
            title=issue.title,
            rules_version=RULES_VERSION,
            tally=Tally(),
            limits=self.settings.limits,
            choices=start_request.choices,
            stage=stage,
            approved=(stage.name,) if self._named_stage() else (),
            environment_stale=True,
            base_commit=commit,
            kept=commit,
            slot=slot if start_request.queue else None,
        )


def _begin_from_handoff(task: Task, handoff: HandoffFile) -> Task:
    ctx = ActivityContext(task)
    document = ctx.documents.read_task(task.assignment.document_id)
    for session in document.sessions if document else ():  # the latest that has a stack wins
        ctx.focus.copy(session.id, task.conversation_id)
    text = ctx.word("model.imported", facts=handoff.facts, summary=handoff.summary or "")
    stored = ctx.store(Stored(stored=f"handoff/{handoff.source}"), text)
    return handoffs.begin_with(task.but(predecessor=handoff.source), stored, task.stage, "import")


def _image_warnings(ctx: ActivityContext, routes: dict[Role, Route]) -> Iterator[str]:
    yield from image_notices(ctx)
    if tagged_images(ctx.read(THREAD)):
        for name in dict.fromkeys(route.name for route in routes.values() if not route.images):
            yield ctx.word("warning.no_images", route=name)


def _warnings(ctx: ActivityContext, routes: dict[Role, Route]) -> Iterator[str]:
    if source := ctx.task.predecessor:
        yield ctx.word("warning.imported", source=source, stage=ctx.task.stage.name, base=ctx.assignment.base)
    if (fork := ctx.assignment.fork) and not ctx.assignment.adopted:
        yield ctx.word("warning.fork", account=fork.owner, repository=str(ctx.repository), fork=str(fork))
    for part in missing_parts(ctx.bare, ctx.task.base_commit):
        yield ctx.word("warning.missing_part", part=part)
    workspace = ctx.settings.workspace
    if not (workspace.setup or workspace.finds_recipe):
        yield ctx.word("warning.no_setup")
    if not (workspace.check or workspace.finds_recipe):
        yield ctx.word("warning.no_check")
    for name, route in {route.name: route for route in routes.values() if not route.priced}.items():
        yield ctx.word("warning.external_agent" if route.provider.external else "warning.no_price", route=name)
    if not all(route.priced for route in routes.values()):
        calls = ctx.budget.task_calls
        yield ctx.word("warning.call_limit", calls=calls) if calls else ctx.word("warning.no_call_limit")
    engineer = routes.get("engineer")
    reviewer = None if ctx.assignment.adopted else routes.get("reviewer")  # a fix round has none
    if engineer and reviewer and engineer.name == reviewer.name:
        yield ctx.word("warning.same_model", route=engineer.name)


async def _test_warnings(ctx: ActivityContext) -> list[str]:
    if not ctx.settings.workspace.finds_recipe:
        return []
    paths = await ctx.bare.list_files(ctx.task.base_commit)
    return [] if await asyncio.to_thread(has_tests, paths) else [ctx.word("warning.no_tests")]


def _alert_warnings(ctx: ActivityContext, account: Account, identity: Identity | None, issue: Issue) -> Iterator[str]:
    """Warns if no alert would reach the user, as when a2d2 posts from their own account.

    No forge says whose a token is, so the account is taken for the user's own if anything ties it to them.
    """
    author = "" if key_of(issue.body) else issue.author  # an issue that a2d2 filed says nothing of whose account it is
    named = account.login.lower() in (ctx.repository.owner.lower(), author.lower())
    own = named or (identity is not None and (identity.email == account.email or identity.name == account.name))
    if own and ctx.repository.traits.has_threads and not (account.is_app or ctx.settings.notify):
        yield ctx.word("warning.no_alerts")
    for place in unknown(ctx.settings.notify):
        yield ctx.word("warning.bad_notify", place=place)
