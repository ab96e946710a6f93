"""An interactive shell on a terminal of its own. It is `sh`: bash would mend the terminal's modes after a command."""

import termios

import pexpect

PROMPT = "shell> "


class Shell(pexpect.spawn):
    def __init__(self, folder, env):
        env = {**env, "TERM": "xterm", "NO_COLOR": "1", "PS1": PROMPT, "ENV": ""}
        super().__init__("sh", ["-i"], cwd=folder, env=env, encoding="utf-8", timeout=60, dimensions=(40, 160))
        self.expect_prompt()

    def expect_prompt(self):
        self.expect_exact(PROMPT)

    def run(self, line):
        self.sendline(line)
        self.expect_exact(f"{line}\r\n")
        self.expect_prompt()
        return self.before

    def modes(self):
        return termios.tcgetattr(self.child_fd)
