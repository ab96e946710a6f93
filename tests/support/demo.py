"""A user who runs the demo, with a temporary folder of their own in which its leftovers would show."""

import pexpect
import psutil

from tests.support.installed import COMMAND, A2d2


class Newcomer(A2d2):
    def __init__(self, folder):
        super().__init__(folder)
        self.temporary = self.folder / "temporary 文档"
        self.temporary.mkdir()
        self.env["TMPDIR"] = str(self.temporary)

    def processes(self):
        """The service inherits the variable, and the model's commands work in the folder."""
        return [
            process
            for process in psutil.process_iter(["environ", "cwd"])
            if (process.info["environ"] or {}).get("TMPDIR") == str(self.temporary)
            or (process.info["cwd"] or "").startswith(str(self.temporary))
        ]

    def leftovers(self):
        return [*self.processes(), *self.temporary.iterdir()]


def on_a_terminal(user):
    env = user.env | {"TERM": "xterm", "NO_COLOR": "1"}
    return pexpect.spawn(str(COMMAND), ["demo"], env=env, encoding="utf-8", timeout=120, dimensions=(40, 200))


def assert_in_order(text, *parts):
    rest = " ".join(text.split())
    for part in parts:
        assert part in rest, f"{part!r} is missing or out of order in:\n{text}"
        rest = rest.partition(part)[2]
