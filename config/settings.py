"""The shape of the settings. Their defaults, and what each one means, are in defaults.yaml."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from a2d2.domain.environment.recipe import COMMAND_CHARACTERS, Checks, Packages, Recipe, Services, Variables
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import FORGE_KINDS, ForgeTraits, HostedKind
from a2d2.domain.task.budgets import Budget
from a2d2.domain.task.limits import Limits
from a2d2.domain.task.stages import ReviewRule, Role, Stage
from a2d2.domain.text.yaml_io import Invalid, suggest
from a2d2.domain.transcript import Promotion
from a2d2.domain.value import Value

USER_ONLY = (
    "providers",
    "forges",
    "sandbox",
    "notify",
    "temporal",
    "journal",
    "machine",
    "mcp_servers",
    "skills_root",
    "relay",
    "signing",
)
"""Settings that a repository's own file may not set, because they say where keys and code go."""

POSTGRES_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")


def _route(text: str) -> str:
    if not re.fullmatch(r"[^/\s]+/\S+", text):
        raise ValueError("should be provider/model, such as ollama/qwen3")
    return text


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]+\S*", text):
        raise ValueError("should start with http:// or https://")
    return text.rstrip("/")


def _server_name(text: str) -> str:
    # It becomes part of its tools' names, between double underscores.
    if not re.fullmatch(r"[a-zA-Z0-9-]+(_[a-zA-Z0-9-]+)*", text) or len(text) > 30:
        raise ValueError("should be up to 30 letters, digits, dashes and single underscores")
    return text


def _allowed_host(text: str) -> str:
    found = re.fullmatch(r"(?:(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?", text)
    if not found or int(found[1] or 1) not in range(1, 65536):
        raise ValueError("should be a host or host:port, such as example.org, *.example.org or localhost:5432")
    return text.lower()


def _login(text: str) -> str:
    if not re.fullmatch(r"@?[\w.-]+(\[bot\])?", text, re.ASCII | re.IGNORECASE):
        raise ValueError('should be a login, such as "coderabbitai[bot]"')
    return text


def _home_files(files: dict[str, str]) -> dict[str, str]:
    if any(not path or path.startswith(("/", "~")) or ".." in path.split("/") for path in files):
        raise ValueError("should name paths inside the agent's home, such as .gemini/settings.json")
    return files


def _not_a_switch(given: object) -> object:
    # YAML reads `no` and `off` as false, which would pass for 0.
    if isinstance(given, bool):
        raise ValueError("should be a number")
    return given


Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_switch)]
CountOrZero = Annotated[int, Field(ge=0), BeforeValidator(_not_a_switch)]
Amount = Annotated[float, Field(gt=0), BeforeValidator(_not_a_switch)]
AmountOrZero = Annotated[float, Field(ge=0), BeforeValidator(_not_a_switch)]
AllowedHost = Annotated[str, AfterValidator(_allowed_host)]
HomeFiles = Annotated[dict[str, str], AfterValidator(_home_files)]
Login = Annotated[str, AfterValidator(_login)]
ServerName = Annotated[str, AfterValidator(_server_name)]
Route = Annotated[str, AfterValidator(_route)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Section(Value):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Provider(Section):
    api: Literal["openai", "openai-responses", "anthropic", "acp"]
    base_url: WebAddress = ""
    """Empty for an external agent, which has a `command` and an `env` instead."""
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    files: HomeFiles = {}
    """The text of files to put in an external agent's home, such as its settings."""
    install: str | None = None
    """The command that installs an external agent, to show when it is missing."""
    api_key_env: str | None = None
    login_env: tuple[str, ...] = ()
    """The variables that an external agent can log in with, if `api_key_env` names none. It gets only one."""
    default_models: dict[Role, str] = {}
    """What each role uses when no setting names a model and this provider's key is set."""

    @property
    def external(self) -> bool:
        return self.api == "acp"

    @property
    def key_variables(self) -> tuple[str, ...]:
        return (self.api_key_env,) if self.api_key_env else self.login_env

    def key_variable(self, value_of: Callable[[str], str | None], model: str = "") -> str | None:
        """The first variable that is set, or else the first. A model such as `openai/…` puts its maker's first."""
        maker = f"{model.partition('/')[0].upper()}_"
        return min(self.key_variables, key=lambda it: (not value_of(it), not it.startswith(maker)), default=None)

    @model_validator(mode="after")
    def _fits_its_api(self) -> Self:
        if self.external and (self.base_url or not self.command):
            raise ValueError("should have a `command`, such as [opencode, acp], and no `base_url`")
        if not self.external and not self.base_url:
            raise ValueError("should have a `base_url`")
        if not self.external and (self.command or self.env or self.files or self.login_env):
            raise ValueError("should have no `command`, `env`, `files` or `login_env`, which are only for `api: acp`")
        return self


class AppSettings(Section):
    id: int | str
    private_key_path: str | None = None
    private_key_env: str | None = None

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if bool(self.private_key_path) == bool(self.private_key_env):
            raise ValueError("needs either `private_key_path` or `private_key_env`.")
        return self


class ForgeSettings(Section):
    kind: HostedKind
    url: WebAddress
    api_url: WebAddress | None = None
    token_env: str | None = None
    app: AppSettings | None = None

    @property
    def traits(self) -> ForgeTraits:
        return FORGE_KINDS[self.kind]

    @model_validator(mode="after")
    def _app_stands_alone(self) -> Self:
        if self.app and (not self.traits.has_apps or self.token_env):
            raise ValueError("has an `app`, so it needs `kind: github` and no `token_env`.")
        return self


class SandboxSettings(Section):
    kind: Literal["bubblewrap", "command", "none"]
    command: tuple[str, ...]
    network: Literal["ask", "never", "always"]
    read: tuple[str, ...]
    env: tuple[str, ...]
    allow: tuple[AllowedHost, ...]
    max_processes: int = Field(ge=16)
    max_memory_mb: int | None = Field(ge=64)

    @model_validator(mode="after")
    def _launcher_is_named(self) -> Self:
        if self.kind == "command" and not self.command:
            raise Invalid("is `command`, so `sandbox.command` must name your launcher.", ("sandbox", "kind"))
        return self


class McpServer(Section):
    command: tuple[str, ...] = Field(min_length=1)
    env: tuple[str, ...] = ()
    """Names of the environment variables that are passed to it."""


class TemporalSettings(Section):
    address: str | None
    namespace: str
    accept_open_server: bool = False


class JournalSettings(Section):
    url: str | None

    @property
    def on_postgres(self) -> bool:
        return (self.url or "").partition("://")[0] in POSTGRES_SCHEMES


class MachineSettings(Section):
    max_tasks: CountOrZero
    gone_after_seconds: Amount
    frozen_after_seconds: Amount
    metrics_address: str | None
    cache_gb: Amount

    @property
    def beat_seconds(self) -> float:
        return min(5, self.gone_after_seconds / 4)


class RelaySettings(Section):
    url: WebAddress | None
    forge: WebAddress | None
    webhook_secret_env: str


class SigningSettings(Section):
    enabled: bool
    key: str | None


class Price(Section):
    """Dollars per million tokens."""

    input: AmountOrZero
    cached: AmountOrZero | None = None
    output: AmountOrZero


SILENCE_SECONDS = 600
"""How long a request may send no content. A model may think, or a laptop read a prompt, for minutes."""


class ModelFacts(Section):
    context_window: Count | None = None
    price: Price | None = None
    silence_seconds: Amount = SILENCE_SECONDS
    images: bool | None = None


class Candidate(Section):
    route: Route
    reasoning_effort: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_route(cls, given: object) -> object:
        return {"route": given} if isinstance(given, str) else given


class Runtime(Section):
    rotate_tokens: Count | None
    max_auto_turns: Count
    max_failures: Count
    command_timeout_seconds: Amount


class WorkspaceSettings(Section):
    base: str | None
    auto: bool
    packages: Packages
    setup: Annotated[str, Field(max_length=COMMAND_CHARACTERS)] | None
    check: Checks
    env: Variables
    services: Services
    setup_timeout_seconds: Amount
    signoff: bool

    @property
    def finds_recipe(self) -> bool:
        return self.auto and not (self.setup or self.check)

    @property
    def recipe(self) -> Recipe:
        """The recipe in these settings. Where a2d2 detects the recipe itself, this holds only the additions."""
        return Recipe(
            packages=self.packages, setup=self.setup or None, check=self.check, env=self.env, services=self.services
        )


class PullRequestSettings(Section):
    draft: bool
    labels: tuple[str, ...]
    reviewers: tuple[str, ...]


class WatchSettings(Section):
    poll_seconds: Amount
    no_checks_after_seconds: AmountOrZero
    batch_seconds: AmountOrZero
    max_fix_rounds: CountOrZero
    bots: tuple[Login, ...]
    remind_after_days: Annotated[Amount, Field(le=365)] | None
    merge_check_seconds: Annotated[AmountOrZero, Field(le=365 * 86_400)] | None
    after_merge_days: Annotated[Amount, Field(le=365)] | None


class ToolSettings(Section):
    bootstrap: Literal[True, False, "auto"]
    promote_on: Promotion
    after_handoff: tuple[Literal["read", "write", "edit", "grep", "glob"], ...]
    include_subagents: bool


class PanelSettings(Section):
    warn_tokens: Count
    critical_tokens: Count


class FocusSettings(Section):
    max_depth: Count
    history_limit: CountOrZero
    prune_days: CountOrZero


class Guidance(Section):
    text: str | None
    after_tokens: CountOrZero | None
    after_turns: CountOrZero | None


class Settings(Section):
    providers: dict[str, Provider]
    forges: tuple[ForgeSettings, ...]
    sandbox: SandboxSettings
    temporal: TemporalSettings
    journal: JournalSettings
    machine: MachineSettings
    relay: RelaySettings
    signing: SigningSettings
    notify: tuple[str, ...]
    mcp_servers: dict[ServerName, McpServer]
    skills_root: str

    model: Route | None
    models: dict[str, ModelFacts]
    roles: dict[Literal[Role, "consult"], tuple[Candidate, ...]]
    reviews: dict[str, ReviewRule] | ReviewRule
    stage_roles: dict[str, Role]
    stages: tuple[Stage, ...]
    """The stages, with `reviews` and `stage_roles` applied. So this field must be declared after those two."""
    initial_stage: str | None
    min_handoff_tokens: CountOrZero | None
    stage_guidance: Guidance
    tools: ToolSettings
    focus: FocusSettings
    panel: PanelSettings
    runtime: Runtime
    budget: Budget
    workspace: WorkspaceSettings
    pull_request: PullRequestSettings
    watch: WatchSettings
    language: Literal["en", "zh"]

    @property
    def shared(self) -> bool:
        """Whether this machine is one of several."""
        return bool(self.temporal.address) and self.journal.on_postgres

    @property
    def limits(self) -> Limits:
        runtime, rounds = self.runtime, self.watch.max_fix_rounds
        return Limits(max_failures=runtime.max_failures, max_auto_turns=runtime.max_auto_turns, max_fix_rounds=rounds)

    @property
    def first_stage(self) -> Stage:
        return self.stage(self.initial_stage) if self.initial_stage else self.stages[0]

    def stage(self, name: str) -> Stage:
        for stage in self.stages:
            if stage.name == name:
                return stage
        raise Problem(f"There is no stage `{name}`. The stages are: {', '.join(each.name for each in self.stages)}.")

    @field_validator("reviews", mode="before")
    @classmethod
    def _rules_are_known(cls, reviews: object) -> object:
        # Left to pydantic, a fault here is reported once for each side of the union.
        rules = {(str(name),): rule for name, rule in reviews.items()} if isinstance(reviews, dict) else {(): reviews}
        for key, rule in rules.items():
            if rule not in get_args(ReviewRule):
                raise Invalid(f"should be always, once or never, but is {rule!r}.", ("reviews", *key))
        return reviews

    @field_validator("stages")
    @classmethod
    def _apply_reviews(cls, stages: tuple[Stage, ...], info: ValidationInfo) -> tuple[Stage, ...]:
        reviews: ReviewRule | dict[str, ReviewRule] = info.data.get("reviews", {})
        if isinstance(reviews, str):
            return tuple(stage.but(review=reviews) for stage in stages)
        return tuple(stage.but(review=reviews.get(stage.name, stage.review)) for stage in stages)

    @field_validator("stages")
    @classmethod
    def _apply_roles(cls, stages: tuple[Stage, ...], info: ValidationInfo) -> tuple[Stage, ...]:
        roles = info.data.get("stage_roles", {})
        return tuple(stage.but(role=roles.get(stage.name, stage.role)) for stage in stages)

    @model_validator(mode="after")
    def _stages_fit_together(self) -> Self:
        names = [stage.name for stage in self.stages]
        if not names:
            raise Invalid("should not be empty. List a stage, or remove the key.", ("stages",))
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise Invalid(f"has more than one `{repeated[0]}`. Give each stage its own name.", ("stages",))
        if self.initial_stage is not None and self.initial_stage not in names:
            raise Invalid(f"is not a stage. {suggest(self.initial_stage, names)}", ("initial_stage",))
        for key, by_stage in ("reviews", self.reviews), ("stage_roles", self.stage_roles):
            for name in by_stage if isinstance(by_stage, dict) else ():
                if name not in names:
                    raise Invalid(f"is not a stage. {suggest(name, names)}", (key, name))
        return self
