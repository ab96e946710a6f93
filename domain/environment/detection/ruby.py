"""Rules for Ruby projects, with or without Bundler."""

import re
from collections.abc import Iterator

from a2d2.domain.environment.detection.ci import CI
from a2d2.domain.environment.detection.files import ProjectFiles, is_inside
from a2d2.domain.environment.detection.machine import Machine, dotted, version_in
from a2d2.domain.environment.detection.part import Part, check_in, setup_in
from a2d2.domain.environment.detection.versions import pinned_version

_EVERY_TEST = """ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].each { |file| require "./#{file}" }'"""


def ruby_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    for folder in files.projects("Gemfile", "Rakefile"):
        is_bundled = files.has(folder, "Gemfile")
        tests = _tests(files, folder)
        if not tests and not is_bundled:
            continue
        # Gems with C extensions are compiled as they are installed.
        tools = machine.packages_for("cc", "make") if is_bundled else ()
        interpreter = _interpreter(files, folder, machine)
        yield Part(
            packages=(*interpreter, *(["c-compiler"] if interpreter and is_bundled else []), *tools),
            setup=setup_in(folder, "bundle install") if is_bundled else [],
            check=[check_in(folder, f"bundle exec {tests}" if is_bundled else tests)] if tests else [],
            env={"BUNDLE_PATH": "$HOME/.gems"} if is_bundled else {},
        )


def _tests(files: ProjectFiles, folder: str) -> str | None:
    def has(pattern: str) -> bool:
        return any(is_inside(path, folder) for path in files.matching(pattern))

    if has(r"(^|/)spec/.*_spec\.rb$") and "minitest" not in files.text(folder, "Rakefile").lower():
        return "rspec"
    if not has(r"(^|/)(test|spec)/.*\.rb$"):
        return None
    if files.has(folder, "config/application.rb"):
        return "rails db:test:prepare test"
    return "rake test" if re.search(r"TestTask|task\W+test\b", files.text(folder, "Rakefile")) else _EVERY_TEST


def _interpreter(files: ProjectFiles, folder: str, machine: Machine) -> list[str]:
    own = machine.version("ruby") if machine.has("bundle") else ()
    exact = re.search(r"""(?m)^ruby ["'](?:~> *)?([0-9.]+)""", files.text(folder, "Gemfile"))
    if pinned := (pinned_version(files, folder, "ruby") or version_in(exact[1] if exact else ""))[:2]:
        return [] if own[:2] == pinned else [f"ruby={dotted(pinned)}"]
    gemspecs = "".join(files.text(path) for path in files.matching(r"\.gemspec$") if is_inside(path, folder))
    oldest = max(map(version_in, re.findall(r"required_ruby_version(.*)", gemspecs)), default=())
    return [] if own and own >= oldest else ["ruby"]
