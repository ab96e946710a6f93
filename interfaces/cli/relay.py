"""The command that runs a relay."""

import click


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def relay(port: int, host: str) -> None:
    """Pass a forge's webhooks on to a team's tasks, until Ctrl-C.

    Point the webhooks at /v1/webhooks, and each user's `relay.url` at this server, behind a proxy that adds TLS.
    """
    import socket

    import uvicorn

    from a2d2.adapters.forges.tokens import TokenSource
    from a2d2.adapters.relay.client import relayed_forge
    from a2d2.config.home import Home
    from a2d2.config.loading import load_settings
    from a2d2.config.secrets import Secrets
    from a2d2.domain.errors import BadCredentials
    from a2d2.interfaces.relay.server import MAX_MESSAGE_BYTES, WEBHOOKS_PATH, Relay

    home = Home.locate()
    settings, secrets = load_settings(home), Secrets(home)
    forge, variable = relayed_forge(settings), settings.relay.webhook_secret_env
    if not (webhook_secret := secrets.get(variable)):
        raise BadCredentials(
            f"The relay needs a secret to check webhooks with. Make one up, and put it in {home.secrets_file} as "
            f"{variable}=… and in each webhook."
        )
    TokenSource.of(forge, settings, secrets).read()
    app = Relay(settings, secrets, webhook_secret).app
    # Any lower, and the log would hold tickets.
    config = uvicorn.Config(app, log_level="warning", ws_max_size=MAX_MESSAGE_BYTES, timeout_graceful_shutdown=1)
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener:
        address = f"http://{name}:{listener.getsockname()[1]}"
        click.echo(f"Relaying {forge.url}. Webhooks go to {address}{WEBHOOKS_PATH}", err=True)
        uvicorn.Server(config).run([listener])
