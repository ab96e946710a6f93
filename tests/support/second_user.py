"""Another user of the machine, who connects to a loopback port."""

import os
import subprocess

import pytest

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can run a client as another user.")

# What a client of gRPC sends first. A server answers with its own settings.
GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


def first_bytes(port, request, *, user, host="127.0.0.1"):
    """The start of the answer to the request. It is empty if the connection is refused or closed."""
    script = f"exec 3<>/dev/tcp/{host}/{port} && cat >&3 && head -c 12 <&3"
    return subprocess.run(["bash", "-c", script], input=request, capture_output=True, user=user, cwd="/").stdout
