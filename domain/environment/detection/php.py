"""Rules for PHP projects that use Composer. Conda-forge has PHP but not Composer, so the machine must have that."""

from collections.abc import Iterator

from a2d2.domain.environment.detection.ci import CI
from a2d2.domain.environment.detection.files import ProjectFiles, table
from a2d2.domain.environment.detection.machine import Machine
from a2d2.domain.environment.detection.part import Part, check_in, report_file, setup_in

_PHPUNIT_FILES = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")


def php_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    for folder in files.projects("composer.json"):
        tests = _tests(files, folder)
        yield Part(
            packages=machine.packages_for("php"),
            setup=setup_in(folder, "composer install --no-interaction --no-progress --no-cache"),
            check=[check_in(folder, tests)] if tests else [],
        )


def _tests(files: ProjectFiles, folder: str) -> str | None:
    manifest = files.json(folder, "composer.json")
    tools = table(manifest, "require-dev")
    is_configured = any(files.has(folder, name) for name in _PHPUNIT_FILES)
    report = f"--log-junit {report_file('phpunit', folder)}"
    if "pestphp/pest" in tools:
        return f"vendor/bin/pest {report}"
    if "phpunit/phpunit" in tools and (is_configured or "test" not in table(manifest, "scripts")):
        return f"vendor/bin/phpunit {report}{'' if is_configured else ' tests'}"
    if "test" in table(manifest, "scripts"):
        return "composer test"
    return f"vendor/bin/phpunit {report}" if is_configured else None
