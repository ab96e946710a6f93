"""A command's output in words for the model."""

import re

from a2d2.adapters.shell.output import Output
from a2d2.config.wording import Wording

COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
"""Some projects force colour, and the sandbox sets no variable against it. To a model it is only tokens."""


def describe_output(
    output: Output, timeout_seconds: float, word: Wording, *, timed_out: str = "result.timed_out"
) -> str:
    lines = [COLOUR.sub("", output.text).rstrip("\n") or word("result.no_output")]
    if output.exit_code is None:
        lines.append(word(timed_out, seconds=f"{timeout_seconds:g}"))
    elif output.exit_code:
        lines.append(word("result.exit_code", code=output.exit_code))
    if output.refused_hosts:
        lines.append(word("result.hosts_refused", hosts=", ".join(output.refused_hosts)))
    return "\n".join(lines)
