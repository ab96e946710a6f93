"""Moves this process into a network of its own, which has only loopback."""

import ctypes
import fcntl
import os
import subprocess

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
NS_GET_USERNS = 0xB701


def enter_new_network(bubblewrap: str) -> None:
    """Has bubblewrap make the network, since some systems allow only it to, and then joins it.

    Unlike running under bubblewrap, this keeps the process's ID and its view of the files. It must have one thread.
    """
    options = "--unshare-user-try", "--unshare-net", "--ro-bind", "/", "/"
    command = [bubblewrap, *options, "/bin/sh", "-c", "echo $$; read -r line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as maker:
        assert maker.stdout
        if not (pid := maker.stdout.readline().strip()).isdigit():
            said = maker.communicate()[1].decode(errors="replace").strip()
            raise OSError(said or f"bwrap: ended with status {maker.returncode}")
        network = os.open(f"/proc/{int(pid)}/ns/net", os.O_RDONLY)
    users = fcntl.ioctl(network, NS_GET_USERNS)
    try:
        if _is_current(network, "net"):
            raise OSError(f"{bubblewrap} made no network namespace")
        if not _is_current(users, "user"):  # root may have needed none
            _join(users, CLONE_NEWUSER)
        _join(network, CLONE_NEWNET)
    finally:
        os.close(users)
        os.close(network)


def _is_current(namespace: int, kind: str) -> bool:
    return os.path.samestat(os.fstat(namespace), os.stat(f"/proc/self/ns/{kind}"))  # noqa: PTH116 (spares an import)


def _join(namespace: int, kind: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, kind):  # os.setns needs Python 3.12
        raise OSError(f"setns: {os.strerror(ctypes.get_errno())}")
