import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.domain.environment.detection.node.interpreter import satisfies
from a2d2.domain.environment.detection.rules import (
    WANTED_PROGRAMS,
    Machine,
    ProjectFiles,
    find_recipe,
    has_tests,
    is_read,
    manifests,
    needs_machine,
)

VERSIONS = {"python3": "3.11.7", "node": "v22.3.0", "java": "21.0.1", "go": "1.22.0", "cargo": "1.80.0"}
EQUIPPED = dict.fromkeys(WANTED_PROGRAMS, "") | VERSIONS | {"cmake": "3.28.1", "ruby": "3.3.0"}

PACKAGE = '[project]\nname = "p"\n'
PYTHON = {"pyproject.toml": PACKAGE, "p/__init__.py": "", "tests/test_p.py": ""}
CMAKE = (
    'cmake_minimum_required(VERSION 3.10)\noption(P_BUILD_TESTS "" OFF)\noption(P_FUZZ_TESTS "" OFF)\nenable_testing()'
)
TOX = """\
[tox]
envlist = lint, py{310-312}-django{52,main}
[shared]
deps = pytz
[testenv]
setenv = DJANGO_SETTINGS_MODULE = tests.settings
deps =
    django52: Django>=5.2,<6
    djangomain: https://example.org/django.tar.gz
    py310: tomli
    {[shared]deps}
    -r requirements/ci.txt
commands = coverage run --source p ./runtests.py {posargs:--fast}
[testenv:lint]
commands = flake8
"""
WORKFLOW = """\
on: push
env: {FORCE_COLOR: 1, MODE: test}
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      db: {image: "postgres:17", env: {POSTGRES_USER: shop, POSTGRES_DB: shop_test}}
      cache: {image: redis}
    defaults: {run: {working-directory: api}}
    steps:
      - run: |
          sudo apt-get install -y gettext
          pip install -r requirements.txt freezegun ${{ matrix.django }}
      - run: pytest --version
      - run: alembic upgrade head
      - run: pytest --cov api -m "not slow" --junitxml=out.xml | tee log
        env: {DATABASE_URL: "postgres://shop@db:5432/shop_test", KEY: "${{ secrets.KEY }}"}
"""
WITH_CI = {".github/workflows/ci.yml": WORKFLOW, "api/requirements.txt": "pytest", "api/test_a.py": ""}


def project(files):
    return ProjectFiles(list(files), {path: text for path, text in files.items() if is_read(path)})


def recipe(files, *, without=(), **versions):
    programs = {name: version for name, version in (EQUIPPED | versions).items() if name not in without}
    return find_recipe(project(files), Machine(programs))


def package(test=None, scripts=None, **fields):
    scripts = ({"test": test} if test else {}) | (scripts or {})
    return json.dumps({"scripts": scripts, "devDependencies": {"x": "1"}, **fields})


def workflow(*steps):
    return {".github/workflows/ci.yml": json.dumps({"jobs": {"test": {"steps": steps}}})}


def test_a_repository_with_nothing_to_run_needs_no_recipe_and_no_look_at_the_machine():
    files = {"README.md": "", "tool.py": "", "docs/requirements.txt": "sphinx", "examples/a/package.json": package("x")}

    assert recipe(files).empty
    assert not needs_machine(project(files))
    assert needs_machine(project(PYTHON))


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({}, "uv pip install -p .venv -e . pytest"),
        ({"pyproject.toml": PACKAGE + '[project.optional-dependencies]\ndocs=["a"]\nqa=["pytest"]'}, "-e '.[qa]'"),
        ({"pyproject.toml": PACKAGE + '[dependency-groups]\ndev=["a"]\ntest=["pytest"]'}, "-e . --group test"),
        ({"requirements/base.txt": "a", "requirements/test.txt": "b"}, "base.txt -r requirements/test.txt pytest"),
        ({"uv.lock": "", "pyproject.toml": PACKAGE + '[dependency-groups]\nt=["pytest"]'}, "--frozen --group t"),
        ({"poetry.lock": "", "pyproject.toml": '[tool.poetry.dev-dependencies]\npytest="*"'}, "--with dev"),
        ({"pdm.lock": ""}, "-r .venv/locked.txt -e . && uv pip install -p .venv pytest"),
        ({"Pipfile": '[dev-packages]\npytest="*"', "Pipfile.lock": ""}, "pipenv sync --dev"),
        ({"pyproject.toml": '[project]\nname = "an-application"'}, ".venv -r pyproject.toml pytest"),
        ({"pyproject.toml": "[broken"}, "-e . pytest"),
    ],
)
def test_a_python_project_is_installed_with_its_own_tool_and_its_test_dependencies(files, installs):
    found = recipe(PYTHON | files)

    assert found.setup.endswith(installs)
    assert found.check == ("python -m pytest",)


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"manage.py": "", "requirements.txt": "", "shop/tests.py": ""}, "python manage.py test"),
        ({"requirements.txt": "", "tests.py": ""}, "python -m pytest ./tests.py"),
        ({"calc.py": "", "test_calc.py": ""}, "python -m pytest"),
        ({"Makefile": "check: lint\ntest: all\n\t./run"}, "make test"),
        ({"go.mod": "go 1.21", "a_test.go": ""}, "go test ./..."),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "cargo test --offline --no-fail-fast --workspace"),
        ({"pom.xml": "", "mvnw": "", "src/test/ATest.java": ""}, "./mvnw -B --offline --fail-at-end test"),
        ({"build.gradle": "", "src/test/ATest.kt": ""}, "gradle --offline --no-build-cache --continue test"),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle exec rspec"),
        ({"Gemfile": "", "Rakefile": "Rake::TestTask.new", "test/test_a.rb": ""}, "bundle exec rake test"),
        (
            {"composer.json": "{}", "phpunit.xml": ""},
            'vendor/bin/phpunit --log-junit "${A2D2_REPORTS:-/tmp}/phpunit.xml"',
        ),
    ],
)
def test_each_kind_of_project_gets_its_usual_check(files, check):
    assert recipe(files).check == (check,)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tox_gives_the_dependencies_variables_and_command_of_the_environment_for_this_python(newline):
    found = recipe(PYTHON | {"tox.ini": TOX.replace("\n", newline), "runtests.py": "", "requirements/ci.txt": ""})

    assert found.setup.endswith("-e . -r requirements/ci.txt 'Django>=5.2,<6' pytz")
    assert found.check == ("python ./runtests.py --fast",)
    assert found.env["DJANGO_SETTINGS_MODULE"] == "tests.settings"


def test_tox_may_be_set_up_in_toml():
    tox = '[tool.tox.env_run_base]\ndeps=["pytest<9"]\ncommands=[["pytest", {replace="posargs", default=["unit"]}]]'
    found = recipe(PYTHON | {"pyproject.toml": PACKAGE + tox})

    assert found.setup.endswith("-e . 'pytest<9'")
    assert found.check == ("python -m pytest unit",)


def test_the_test_session_of_a_noxfile_is_read_without_running_it():
    noxfile = """
DEPS = ["pytest", "pretend"]
def lint(session): session.install("ruff")
def tests(session):
    session.install(*DEPS)
    session.run("pytest", "--strict-markers", *session.posargs, env={"TZ": "UTC"})
"""
    found = recipe(PYTHON | {"noxfile.py": noxfile})

    assert found.setup.endswith("-e . pytest pretend")
    assert (found.check, found.env["TZ"]) == (("python -m pytest --strict-markers",), "UTC")


def test_ci_gives_the_folder_commands_and_variables_but_nothing_that_only_its_runner_has():
    found = recipe(WITH_CI)

    assert (
        found.setup
        == "(cd api && uv venv -p python3 --allow-existing && uv pip install -p .venv -r requirements.txt freezegun)"
    )
    assert found.check == ("cd api && alembic upgrade head && python -m pytest -m 'not slow'",)
    assert (found.env["MODE"], found.env["PATH"]) == ("test", "$PWD/api/.venv/bin:$PATH")
    assert not found.env.keys() & {"FORCE_COLOR", "KEY"}


def test_the_servers_of_ci_become_services_on_localhost_with_their_user_and_database():
    found = recipe(WITH_CI)

    assert set(found.services) == {"redis", "postgresql"}
    assert "--superuser shop; createdb -U postgres shop_test" in found.services["postgresql"].ready
    assert found.env["DATABASE_URL"] == "postgres://shop@localhost:5432/shop_test"


def test_a_compose_file_gives_the_services_unless_ci_runs_the_tests_without_it():
    compose = "services: {db: {image: postgres, environment: ['POSTGRES_DB=${NAME?}']}}"
    files = PYTHON | {"compose.yml": compose, ".env": "NAME=app"}

    assert "createdb -U postgres app" in recipe(files).services["postgresql"].ready
    assert not recipe(files | workflow({"run": "pytest"})).services
    assert recipe(files | workflow({"run": "docker compose up -d db"}, {"run": "pytest"})).services


@pytest.mark.parametrize(
    "preparation",
    [
        {".devcontainer/devcontainer.json": '{ // see http://x\n "postCreateCommand": "pip install -e .[all]", }'},
        {".github/workflows/c.yml": "jobs: {copilot-setup-steps: {steps: [{run: 'pip install .[all]'}]}}"},
    ],
)
def test_a_devcontainer_or_the_steps_for_copilot_say_what_to_install(preparation):
    manifest = {"pyproject.toml": PACKAGE + '[project.optional-dependencies]\nall=["a"]'}

    assert "-e '.[all]'" in recipe(PYTHON | manifest | preparation).setup


def test_a_workspace_is_installed_once_and_its_member_is_tested_in_its_own_folder():
    root = {"pyproject.toml": '[tool.uv.workspace]\nmembers=["api"]', "uv.lock": ""}
    found = recipe(root | {"api/pyproject.toml": PACKAGE + '[dependency-groups]\ntest=["pytest"]', "api/test_a.py": ""})

    assert found.setup == "uv sync -p python3 --frozen --all-packages --group test"
    assert found.check == ("cd api && python -m pytest",)


def test_a_backend_and_a_frontend_each_get_a_check_and_their_names_are_quoted():
    found = recipe({"my api/setup.py": "", "my api/test_a.py": "", "web; x/package.json": package("jest")})

    assert found.check == ("cd 'my api' && python -m pytest", "cd 'web; x' && npm run test")


def test_a_project_without_tests_is_set_up_only_if_no_other_has_any():
    tooling = {"package.json": package('echo "Error: no test specified" && exit 1')}

    assert ("npm install" in recipe(tooling).setup, recipe(tooling).check) == (True, ())
    assert "npm" not in recipe(PYTHON | tooling).setup


@pytest.mark.parametrize(
    ("files", "packages"),
    [
        (PYTHON | {"pyproject.toml": PACKAGE + 'requires-python=">=3.9"'}, ()),
        (PYTHON | {"pyproject.toml": PACKAGE + 'requires-python=">=3.12,<3.13"'}, ("python=3.12",)),
        (PYTHON | {".python-version": "# pinned\r\n3.10.4\r\n"}, ("python=3.10",)),
        (PYTHON | workflow({"with": {"python-version": "3.9"}}), ("python=3.9",)),
        ({"package.json": package("jest", engines={"node": "^20 || >=22"})}, ()),
        ({"package.json": package("jest", engines={"node": ">=22.12"})}, ("nodejs=24",)),
        ({"package.json": package("jest"), ".nvmrc": "v18.2.0"}, ("nodejs=18",)),
        ({"go.mod": "go 1.24.1", "a_test.go": ""}, ("go-nocgo>=1.24.1",)),
        ({"Cargo.toml": "", "rust-toolchain.toml": '[toolchain]\nchannel="1.85.0"'}, ("rust=1.85",)),
        ({"pom.xml": "<release>25</release>", "src/test/A.java": ""}, ("openjdk=25",)),
    ],
)
def test_an_interpreter_is_a_package_only_if_the_machine_lacks_the_declared_version(files, packages):
    assert recipe(files).packages == packages


def test_missing_tools_are_packages():
    java = recipe({"pom.xml": "", "src/test/A.java": ""}, without=("javac", "mvn"))

    assert recipe(PYTHON, without=("uv", "python3")).packages == ("python=3.13", "uv")
    assert (java.packages, java.env["JAVA_HOME"]) == (("openjdk=21", "maven"), "$CONDA_PREFIX/lib/jvm")


@pytest.mark.parametrize(
    ("wanted", "holds"),
    [
        ("", True),
        (">= 18", True),
        ("^20.9", False),
        ("~20.5.0", True),
        ("20.x", True),
        ("16 - 20", True),
        ("<20", False),
    ],
)
def test_ranges_of_node_versions_are_read_as_npm_reads_them(wanted, holds):
    assert satisfies((20, 5, 1), wanted) == holds


@pytest.mark.parametrize(
    ("lock", "declared", "install"),
    [
        ("package-lock.json", "", "npm ci"),
        ("yarn.lock", "", "yarn@1 && yarn install --frozen-lockfile"),
        ("yarn.lock", "yarn@4.1.0", "@yarnpkg/cli-dist@4.1.0 && yarn install --immutable"),
        ("pnpm-lock.yaml", "pnpm@9.1.0+sha512.abc", "pnpm@9.1.0 && pnpm install --frozen-lockfile"),
        ("bun.lock", "", "bun install --frozen-lockfile"),
        ("README.md", "", "npm install --no-package-lock"),
    ],
)
def test_a_node_project_is_installed_by_its_own_package_manager(lock, declared, install):
    assert install in recipe({"package.json": package("jest", packageManager=declared), lock: ""}).setup


def test_a_runner_that_can_write_a_report_runs_once_and_apart_from_the_linter():
    scripts = {"lint": "eslint .", "unit": "vitest --watch", "pretest": "tsup"}
    tests, lint = recipe({"package.json": package("npm run lint && npm run unit", scripts)}).check

    assert tests.startswith("npm run pretest && vitest run --reporter=default --reporter=junit")
    assert lint == "npm run pretest && npm run lint"


@pytest.mark.parametrize("script", ["eslint . && prettier --check .", "playwright test"])
def test_a_test_script_that_only_lints_or_needs_a_browser_is_no_check(script):
    assert recipe({"package.json": package(script)}).check == ()


def test_a_node_workspace_is_installed_once_and_tests_every_member():
    members = {f"packages/{name}/package.json": package("jest") for name in "ab"}
    found = recipe({"package.json": package(), "pnpm-workspace.yaml": "packages: [packages/*]"} | members)

    assert found.setup.count("pnpm install") == 1
    assert found.check == ("pnpm --recursive --no-bail run test",)


def test_cmake_is_preferred_to_a_makefile_and_compiles_in_the_check_with_its_tests_switched_on():
    found = recipe({"CMakeLists.txt": CMAKE, "Makefile": "test:\n", "p.c": ""})

    assert found.setup is None
    (check,) = found.check
    assert check.startswith("cmake -S . -B ~/build -DP_BUILD_TESTS=ON && cmake --build ~/build -j 4 && ctest ")


def test_meson_has_its_tests_switched_on():
    options = "option('tests', type: 'feature', value: 'disabled')"
    (check,) = recipe({"meson.build": "test('a', a)", "meson.options": options}).check

    assert check.startswith("meson setup ~/build . -Dtests=enabled && meson test ")


def test_a_project_that_would_exceed_the_limits_of_a_recipe_is_left_out():
    too_long = workflow({"run": "pytest", "env": {"LONG": "x" * 3000}})

    assert recipe(PYTHON | too_long | {"Cargo.toml": ""}).check == ("cargo test --offline --no-fail-fast",)


@pytest.mark.parametrize("path", ["test/a.c", "a_test.go", "src/a.spec.ts", "src/ATest.java", "t/a.t", "tests.py"])
def test_tests_are_recognised_in_any_language(path):
    assert has_tests(["README.md", path])


def test_prose_and_vendored_code_are_not_tests():
    assert not has_tests(["latest.py", "contest/a.c", "spec/design.md", "vendor/x/a_test.go"])


TRACKED = [
    *("pyproject.toml", "uv.lock", ".python-version", "api/pyproject.toml", "web/package.json", "web/.npmrc"),
    *("tests/requirements.txt", "tests/data/x/pyproject.toml", "docs/requirements.txt", "vendor/a/setup.py"),
    *("CMakeLists.txt", "Makefile", "scripts/install.sh", "deps/my list.txt", "api/main.py"),
]
OF_PYTHON = {"pyproject.toml", "uv.lock", ".python-version", "api/pyproject.toml", "tests/requirements.txt"}
OF_NODE = {"web/package.json", "web/.npmrc"}


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("uv sync", OF_PYTHON),
        ("(cd web && npm ci)", OF_NODE | {".python-version"}),
        (".venv/bin/pip install -r docs/requirements.txt", OF_PYTHON | {"docs/requirements.txt"}),
        ("cd deps && pip install -r 'my list.txt'", OF_PYTHON | {"deps/my list.txt"}),
        ("./scripts/install.sh", OF_PYTHON | OF_NODE | {"scripts/install.sh"}),
        ("make deps", OF_PYTHON | OF_NODE | {"Makefile"}),
        ("rye sync", OF_PYTHON | OF_NODE),
    ],
)
def test_the_manifests_are_the_files_that_the_set_up_may_read(setup, expected):
    assert manifests(TRACKED, setup) == sorted(expected)


SAMPLES = WITH_CI | {
    "tox.ini": TOX,
    "pyproject.toml": PACKAGE + 'requires-python=">=3.9"\n[dependency-groups]\ntest=[{include-group="a"}]',
    "package.json": package("run-s test:*", {"test:a": "node --test"}, engines={"node": "^20"}, workspaces=["a"]),
    "noxfile.py": "def tests(s): s.run('coverage', 'run')",
    "CMakeLists.txt": CMAKE,
    "go.mod": "go 1.21",
    "a_test.go": "",
    "test_a.py": "",
}
KEYS = ["jobs", "steps", "run", "env", "with", "services", "image", "scripts", "test", "workspaces", "strategy"]
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["pytest", "uv run", "cd ..", "'", "${{ matrix.a }}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 600), st.integers(0, 20), st.text(max_size=5), DOCUMENTS)
def test_damaged_files_still_give_a_recipe_whose_quotes_close(path, start, length, inserted, document):
    text = SAMPLES[path]
    start %= len(text) + 1
    for damaged in (text[:start] + inserted + text[start + length :], json.dumps(document)):
        found = recipe(SAMPLES | {path: damaged})
        script = "\n".join([found.setup, *found.check])

        assert "${{" not in script
        assert shlex.split(script)


def test_sources_that_set_up_compiles_count_as_manifests():
    tracked = ["setup.py", "shop/__init__.py", "shop/_speedups.c", "tests/fixtures/sample.c"]

    assert manifests(tracked, "pip install -e .") == ["setup.py", "shop/_speedups.c"]
    assert manifests(["Cargo.toml", "src/lib.rs"], "cargo fetch") == ["Cargo.toml"]


def test_what_prepare_builds_is_built_again_by_the_check():
    package = '{"scripts": {"prepare": "tsc", "test": "mocha"}}'
    files = ProjectFiles(["package.json", "test/a.js"], {"package.json": package})

    assert find_recipe(files, Machine({})).check[0].startswith("npm run prepare && ")
