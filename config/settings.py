"""The shape of the settings. Their defaults, and what each one means, are in defaults.yaml."""

from typing import Literal

from pydantic import ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from a2d2.domain.stages import ReviewRule, Role, Stage
from a2d2.domain.value import Value


class Section(Value):
    model_config = ConfigDict(extra="forbid")


class Provider(Section):
    api: Literal["openai", "openai-responses", "anthropic"]
    base_url: str
    api_key_env: str | None = None
    default_models: dict[Role, str] = {}
    """What each role uses when no setting names a model and this provider's key is set."""


class ForgeSettings(Section):
    kind: Literal["github", "gitea"]
    url: str
    api_url: str | None = None
    token_env: str | None = None


class SandboxSettings(Section):
    kind: Literal["bubblewrap", "command", "none"]
    command: tuple[str, ...]
    network: Literal["ask", "never", "always"]
    read: tuple[str, ...]
    env: tuple[str, ...]


class TemporalSettings(Section):
    address: str | None
    namespace: str


class JournalSettings(Section):
    url: str | None


class Price(Section):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    output: NonNegativeFloat


class ModelFacts(Section):
    context_window: PositiveInt | None = None
    price: Price | None = None


class Candidate(Section):
    route: str
    reasoning_effort: str | None = None


class Runtime(Section):
    rotate_tokens: PositiveInt | None
    max_auto_turns: PositiveInt
    max_failures: PositiveInt
    command_timeout_seconds: PositiveFloat


class WorkspaceSettings(Section):
    base: str | None
    setup: str | None
    check: str | None
    signoff: bool


class Watch(Section):
    poll_seconds: PositiveFloat
    no_checks_after_seconds: NonNegativeFloat


class Settings(Section):
    providers: dict[str, Provider]
    forges: tuple[ForgeSettings, ...]
    sandbox: SandboxSettings
    temporal: TemporalSettings
    journal: JournalSettings

    model: str | None
    models: dict[str, ModelFacts]
    roles: dict[Role | Literal["consult"], tuple[Candidate, ...]]
    stages: tuple[Stage, ...]
    reviews: dict[str, ReviewRule] | ReviewRule
    initial_stage: str | None
    min_handoff_tokens: NonNegativeInt | None
    runtime: Runtime
    workspace: WorkspaceSettings
    watch: Watch
