"""What a command printed: its head and tail in memory, more of it on disk, and the same in words for the model."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from a2d2.config.wording import Wording
from a2d2.domain.text.escapes import without_escapes
from a2d2.domain.value import Value

HEAD_BYTES = 8_000
TAIL_BYTES = 16_000
SAVED_BYTES = 10_000_000
SAVED_FILES = 20
CHUNK_BYTES = 2**16
DRAIN_SECONDS = 1
"""How long to wait for the rest of the output once a command has ended."""


class Output(Value):
    exit_code: int | None
    """None if it timed out."""
    head: str
    tail: str = ""
    omitted_bytes: int = 0
    saved_at: str | None = None
    """A file with the first SAVED_BYTES, which later commands can read. Only if something was omitted."""
    refused_hosts: tuple[str, ...] = ()
    """Each `host:port` that the proxy refused while the command ran."""

    @property
    def text(self) -> str:
        if not self.omitted_bytes:
            return self.head + self.tail
        rest = ""
        if self.saved_at:
            part = "The output" if self._is_saved_whole else f"The first {SAVED_BYTES // 1_000_000} MB of the output"
            rest = f" {part} is in {self.saved_at}; read it with grep or sed."
        return f"{self.head}\n[{self.omitted_bytes:,} bytes left out.{rest}]\n{self.tail}"

    @property
    def _is_saved_whole(self) -> bool:
        return HEAD_BYTES + self.omitted_bytes + TAIL_BYTES <= SAVED_BYTES


class Capture:
    def __init__(self, folder: Path, on_output: Callable[[bytes], None] | None = None) -> None:
        self._on_output = on_output
        self._file = folder / f"{time.time_ns()}.txt"
        self._is_saved = True
        self._held = bytearray()
        self._total = 0

    def add(self, chunk: bytes) -> None:
        if self._on_output:
            self._on_output(chunk)
        self._held += chunk
        if len(self._held) > HEAD_BYTES + TAIL_BYTES:
            if self._total <= HEAD_BYTES + TAIL_BYTES:
                self._save(bytes(self._held), is_first=True)
            elif self._total < SAVED_BYTES:
                self._save(chunk[: SAVED_BYTES - self._total], is_first=False)
            del self._held[HEAD_BYTES:-TAIL_BYTES]
        self._total += len(chunk)

    def output(self, exit_code: int | None) -> Output:
        if self._total == len(self._held):
            return Output(exit_code=exit_code, head=_text(self._held))
        return Output(
            exit_code=exit_code,
            head=_text(self._held[:HEAD_BYTES]),
            tail=_text(self._held[HEAD_BYTES:]),
            omitted_bytes=self._total - len(self._held),
            saved_at=str(self._file) if self._is_saved else None,
        )

    def _save(self, data: bytes, *, is_first: bool) -> None:
        if is_first:
            for old in sorted(self._file.parent.glob("*.txt"))[: 1 - SAVED_FILES]:
                with suppress(OSError):
                    old.unlink()
        try:
            with self._file.open("xb" if is_first else "ab") as file:
                file.write(data)
        except OSError:  # on a full disk the head and tail are still worth having
            self._is_saved = False


def _text(data: bytearray) -> str:
    # PostgreSQL stores no NUL in text.
    return data.decode(errors="replace").replace("\0", "\ufffd")


def describe_output(
    output: Output, timeout_seconds: float, word: Wording, *, timed_out: str = "result.timed_out"
) -> str:
    # Some projects force colour, and the sandbox sets no variable against it. To a model it is only tokens.
    lines = [without_escapes(output.text).rstrip("\n") or word("result.no_output")]
    if output.exit_code is None:
        lines.append(word(timed_out, seconds=f"{timeout_seconds:g}"))
    elif output.exit_code:
        lines.append(word("result.exit_code", code=output.exit_code))
    if output.refused_hosts:
        lines.append(word("result.hosts_refused", hosts=", ".join(output.refused_hosts)))
    return "\n".join(lines)
