import pytest

from a2d2.config.loading import load_settings
from a2d2.config.proposals import propose, starter_settings
from tests.support.saving import put

PIP = "python3 -m venv .venv && .venv/bin/pip install"
PYTEST = ".venv/bin/python -m pytest"
TESTED = '{"scripts": {"test": "vitest run"}}'


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({}, None, None),
        ({"pyproject.toml": "[tool.ruff]"}, None, None),
        ({"setup.py": ""}, f"{PIP} -e . pytest", PYTEST),
        ({"pyproject.toml": "[project.optional-dependencies]\ntest = []"}, f"{PIP} -e '.[test]' pytest", PYTEST),
        (
            {"pyproject.toml": "[project]\n[dependency-groups]\ndev = []"},
            f"{PIP} 'pip>=25.1' && .venv/bin/pip install -e . --group dev pytest",
            PYTEST,
        ),
        (
            {"requirements.txt": "", "requirements-dev.txt": "", "requirements-docs.txt": "", "manage.py": ""},
            f"{PIP} -r requirements-dev.txt -r requirements.txt pytest",
            ".venv/bin/python manage.py test",
        ),
        ({"pyproject.toml": "[project]", "uv.lock": ""}, "uv sync --frozen", "uv run --no-sync python -m pytest"),
        ({"poetry.lock": ""}, "poetry install", "poetry run python -m pytest"),
        ({"package.json": f"\ufeff{TESTED}\r\n", "package-lock.json": ""}, "npm ci", "npm run test"),
        ({"package.json": TESTED, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm run test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, "npm install --no-package-lock", None),
        ({"go.mod": "", "Cargo.toml": ""}, "go mod download && cargo fetch", "go test ./... && cargo test --offline"),
        ({"Makefile": "check := 1\r\ntest: all\r\n\t./run\r\n"}, None, "make test"),
    ],
)
def test_the_settings_written_for_a_project_hold_the_commands_that_suit_it(home, project, files, setup, check):
    for name, content in files.items():
        put(project / name, content)

    put(project / ".a2d2/config.yaml", starter_settings(propose(project)))

    workspace = load_settings(home, project).workspace
    assert (workspace.setup, workspace.check) == (setup, check)
