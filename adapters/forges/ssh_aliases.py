"""The host behind an alias in the user's SSH settings, such as `github-work`."""

import re
import subprocess

TIMEOUT_SECONDS = 5
PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def ssh_hostname(alias: str) -> str | None:
    """Asks ssh, which makes no connection for this."""
    if not PLAIN_NAME.fullmatch(alias):  # the user's settings may pass it to a shell
        return None
    # Not the checkout's core.sshCommand: in a task's clone, that is the model's to write.
    try:
        reply = subprocess.run(
            ["ssh", "-G", alias], stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(r"^hostname (\S+)$", reply.stdout.decode(errors="replace"), re.MULTILINE)
    return found[1] if found else None
