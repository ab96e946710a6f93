"""A recipe: how to build a project's environment, and how to check a commit in it."""

import re
from hashlib import sha256
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints

from a2d2.domain.text.lazy_text import code_block
from a2d2.domain.text.yaml_io import render_yaml
from a2d2.domain.value import Value

REPORTS_VARIABLE = "A2D2_REPORTS"
"""Names the folder into which a check may write JUnit XML."""
COMMAND_CHARACTERS = 20_000


def _package(spec: str) -> str:
    # Conda would also take a channel or a URL here, and packages are installed outside the sandbox.
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.+-]*( ?[=<>!~][\w.*=<>!~,|]+)?", spec):
        raise ValueError("should be a conda-forge package with an optional version, such as nodejs=22")
    return spec


def _package_name(spec: str) -> str:
    return re.split(r"[ =<>!~]", spec)[0]


def _as_list(given: object) -> object:
    return (given,) if given and isinstance(given, str) else given or ()


def _as_text(given: object) -> object:
    """YAML reads `PORT: 5432` as a number and `DEBUG: true` as a boolean."""
    return str(given).lower() if isinstance(given, bool | int | float) else given


ShellCommand = Annotated[str, StringConstraints(min_length=1, max_length=COMMAND_CHARACTERS, pattern=r"^[^\x00]*$")]
Packages = Annotated[tuple[Annotated[str, AfterValidator(_package)], ...], Field(max_length=100)]
Checks = Annotated[tuple[ShellCommand, ...], BeforeValidator(_as_list), Field(max_length=20)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
VariableValue = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$"), BeforeValidator(_as_text)]
Variables = Annotated[dict[VariableName, VariableValue], Field(max_length=100)]


class Service(Value):
    """A server that the project's tests need. It runs in the foreground, on the sandbox's own loopback."""

    model_config = ConfigDict(extra="forbid")

    command: ShellCommand
    ready: ShellCommand | None = None
    """Succeeds once the server answers."""


Services = Annotated[dict[Annotated[str, StringConstraints(pattern=r"^[\w-]{1,40}$")], Service], Field(max_length=10)]


class Recipe(Value):
    """Its fields are the `workspace` settings of the same names. Every command starts at the root of the clone."""

    model_config = ConfigDict(extra="forbid")

    packages: Packages = ()
    setup: ShellCommand | None = None
    """Runs with network and without the services."""
    check: Checks = ()
    """Each command runs, and is judged, whatever became of the others."""
    env: Variables = {}
    """A value may use $PWD (the clone), $HOME, $PATH and $CONDA_PREFIX (where the packages are)."""
    services: Services = {}

    @property
    def empty(self) -> bool:
        return self == Recipe()

    def overlaid(self, other: "Recipe") -> "Recipe":
        """With another's packages, variables and services added. Where both name one, the other's wins."""
        names = {_package_name(spec) for spec in other.packages}
        packages = (*(spec for spec in self.packages if _package_name(spec) not in names), *other.packages)
        return self.but(packages=packages, env=self.env | other.env, services=self.services | other.services)

    def as_settings(self) -> dict[str, Any]:
        """As a person would write it under `workspace`."""
        settings = self.model_dump(mode="json", exclude_defaults=True)
        return settings | {"check": self.check[0]} if len(self.check) == 1 else settings

    @property
    def markdown(self) -> str:
        return code_block(render_yaml(self.as_settings()).strip(), "yaml")

    @property
    def digest(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))


def digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:16]
