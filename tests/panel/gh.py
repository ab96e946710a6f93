"""A stand-in for `gh auth`, as it behaves with no terminal. Files beside it play the person and hold the login."""

import os
import sys
import time
from pathlib import Path

here = Path(sys.argv[0]).parent
_, command, _, host, *options = sys.argv[1:]
login, answer = here / f"login-{host}", here / "answer"


def say(text):
    print(text, file=sys.stderr, flush=True)


if command == "login":
    assert "--web" in options
    (here / "pid").write_text(str(os.getpid()))
    say("\n! First copy your one-time code: AB12-CD34")
    say(f"Open this URL to continue in your web browser: https://{host}/login/device")
    while not (answer.exists() and (token := answer.read_text())):
        time.sleep(0.05)
    answer.unlink()
    if token == "deny":
        sys.exit("failed to authenticate via web browser: access_denied")
    login.write_text(token)
    say("✓ Authentication complete.")
elif not login.exists():
    sys.exit(f"no oauth token found for {host}" if command == "token" else f"not logged in to {host}")
elif command == "token":
    print(login.read_text())
elif (other := here / "other-login").exists():
    other.replace(login)
    say(f"✓ Logged out of {host}\n✓ Switched active account for {host}")
else:
    login.unlink()
    say(f"✓ Logged out of {host}")
