"""Rules for Rust crates and workspaces."""

from collections.abc import Iterator

from a2d2.domain.environment.detection.ci import CI
from a2d2.domain.environment.detection.files import ProjectFiles, string
from a2d2.domain.environment.detection.machine import Machine, dotted, version_in
from a2d2.domain.environment.detection.part import Part, check_in, setup_in


def rust_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    for folder in files.projects("Cargo.toml"):
        manifest = files.toml(folder, "Cargo.toml")
        workspace = " --workspace" if "workspace" in manifest else ""
        # A Python extension does not link by itself, so the Python tests are its tests.
        is_extension = "maturin" in files.text(folder, "pyproject.toml") + files.text("pyproject.toml")
        yield Part(
            packages=(*_toolchain(files, folder, machine), *machine.packages_for("cc")),
            setup=setup_in(folder, "cargo fetch --locked" if files.has(folder, "Cargo.lock") else "cargo fetch"),
            check=[] if is_extension else [check_in(folder, f"cargo test --offline --no-fail-fast{workspace}")],
            essential=is_extension,
        )


def _toolchain(files: ProjectFiles, folder: str, machine: Machine) -> list[str]:
    own = machine.version("cargo")
    channel = string(files.toml(folder, "rust-toolchain.toml"), "toolchain", "channel")
    channel = channel or files.text(folder, "rust-toolchain").strip()
    if channel.startswith("1."):
        pinned = version_in(channel)[:2]
        return [] if own[:2] == pinned else [f"rust={dotted(pinned)}"]
    manifest = files.toml(folder, "Cargo.toml")
    oldest = string(manifest, "package", "rust-version") or string(manifest, "workspace", "package", "rust-version")
    return [] if own and own >= version_in(oldest) else ["rust"]
