"""Tells from git's words why it failed with a remote, and so who can fix it."""

import re

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.host import GitResult
from a2d2.adapters.network.trust import certificate_failure
from a2d2.adapters.network.upstream import login_refused
from a2d2.domain.errors import BadCredentials, Fault, NotFound, Problem, Unavailable

REFUSED = re.compile(r"Authentication failed|could not read (Username|Password)|returned error: 40[13]|HTTP 40[13]")
PROXY_LOGIN = re.compile(r"(HTTP code|response|returned error:) 407|rejected by the SOCKS5|No authentication method")
MISSING = re.compile(r"repository .*not found|does not appear to be a git repository", re.IGNORECASE)
UNREACHABLE = re.compile(
    r"Could not resolve|Failed to connect|Couldn't connect|Connection (refused|reset)|timed out|too slow|Empty reply"
    r"|(returned error:|HTTP) (5\d\d|429|408)|early EOF|unexpected disconnect|(Recv|Send) failure|transfer closed"
    r"|non-properly terminated|SSL_ERROR_SYSCALL|RPC failed; curl (18|52|55|56|92)"
    r"|(HTTP code|response) 5\d\d|complete SOCKS5 connection|connection to proxy closed"
)


def remote_failure(remote: Remote, reply: GitResult) -> Problem:
    said = reply.complaint
    if untrusted := certificate_failure(remote.url, said):
        return untrusted
    if PROXY_LOGIN.search(said):
        return login_refused()
    if REFUSED.search(said):
        return BadCredentials(f"{remote.url} refused the token. It must be able to read and write the code.\n{said}")
    if UNREACHABLE.search(said):
        return Unavailable(f"git cannot reach {remote.url}: {said}")
    if MISSING.search(said):
        return NotFound(f"There is no repository at {remote.url}, or the token cannot see it.")
    return Fault(f"git failed with {remote.url}: {said}")
