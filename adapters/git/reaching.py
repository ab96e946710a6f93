"""The arguments and variables with which git reaches a remote: at its own address, by the user's proxy."""

from collections.abc import Sequence

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.network.other_programs import variables_for_url

ALIAS = "a2d2-remote://"


def aimed_at(remote: Remote, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Rewrites a command that names `remote.url`, so that no `insteadOf` of the user's or the system's applies.

    Such a rule often leads to SSH, where the token is of no use. It cannot be unset, and among rules of equal length
    the user's wins. But git rewrites a URL only once, so it is given an alias that only a2d2's rule matches.
    """
    if remote.is_local:
        return list(arguments), remote.env
    env = remote.env | variables_for_url(remote.url)
    count = int(env["GIT_CONFIG_COUNT"])
    for number, rule in enumerate(("insteadOf", "pushInsteadOf"), start=count):
        env |= {f"GIT_CONFIG_KEY_{number}": f"url.{remote.url}.{rule}", f"GIT_CONFIG_VALUE_{number}": ALIAS}
    return [ALIAS if word == remote.url else word for word in arguments], env | {"GIT_CONFIG_COUNT": str(count + 2)}
