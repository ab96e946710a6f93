"""Connects a Temporal client to the home's embedded server, or the cluster in `temporal.address`."""

import asyncio
import logging
import os
from functools import cache

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, PrometheusConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from a2d2.adapters.service.record import embedded_service
from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import BadCredentials, Problem, Unavailable

CONNECT_SECONDS = 8


async def connect(home: Home, settings: Settings, *, metrics_address: str | None = None) -> Client:
    runtime = _runtime(metrics_address)
    if settings.temporal.address:
        return await _connect_to_cluster(home, settings.temporal.address, settings.temporal.namespace, runtime)
    return await _connect_to_embedded(home, runtime)


async def _connect_to_embedded(home: Home, runtime: Runtime) -> Client:
    """Connects without reading the TEMPORAL_ variables and profiles, which are meant for the user's cluster."""
    service = embedded_service(home)
    if not service:
        raise Unavailable("The service is not running. Start it with: a2d2 up")
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await Client.connect(
                service.temporal,
                namespace=service.namespace,
                data_converter=pydantic_data_converter,
                runtime=runtime,
            )
    except (RuntimeError, TimeoutError) as error:
        raise Unavailable(
            f"The embedded Temporal server at {service.temporal} does not answer. "
            f"Try again; if it lasts, read the logs in {home.logs} and run: a2d2 restart"
        ) from error


async def _connect_to_cluster(home: Home, address: str, namespace: str, runtime: Runtime) -> Client:
    options = _read_options(home)
    options.update({"target_host": address, "namespace": namespace})
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            client = await Client.connect(**options, data_converter=pydantic_data_converter, runtime=runtime)
            # Connecting proves neither that the namespace exists nor that the key opens it.
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=namespace))
    except (RPCError, RuntimeError, TimeoutError, ValueError) as error:
        raise _explain(error, home, address, namespace) from error
    return client


@cache
def _runtime(metrics_address: str | None) -> Runtime:
    """Makes an SDK runtime that logs its warnings. By default it prints them on stdout, among a command's data."""
    logger = logging.getLogger("temporalio.core")
    logger.addHandler(logging.NullHandler())
    forwarded = LoggingConfig(filter=LoggingConfig.default.filter, forwarding=LogForwardingConfig(logger))
    metrics = PrometheusConfig(bind_address=metrics_address) if metrics_address else None
    try:
        return Runtime(telemetry=TelemetryConfig(logging=forwarded, metrics=metrics))
    except (ValueError, RuntimeError) as error:
        raise Problem(
            f"Metrics cannot be served at {metrics_address}: {error}. Set `machine.metrics_address` to a free IP:PORT."
        ) from error


def _read_options(home: Home) -> ClientConnectConfig:
    try:
        return ClientConfig.load_client_connect_config(override_env_vars={**os.environ, **Secrets(home).saved()})
    except (RuntimeError, OSError) as error:
        raise Problem(
            f"Temporal's connection settings cannot be used: {error}\nCheck the TEMPORAL_ variables and your profile."
        ) from error


def _explain(error: Exception, home: Home, address: str, namespace: str) -> Problem:
    status = error.status if isinstance(error, RPCError) else None
    # A refusal during the handshake comes from the SDK's core as text alone.
    refused = any(f"code: {code}" in str(error) for code in ("Unauthenticated", "PermissionDenied"))
    if refused or status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
        return BadCredentials(
            f"Temporal at {address} refused access to the namespace {namespace!r}. "
            f"Put a working TEMPORAL_API_KEY, or the TEMPORAL_TLS_ variables, in {home.secrets_file}",
            variables=("TEMPORAL_API_KEY",),
        )
    if status == RPCStatusCode.NOT_FOUND:
        return Problem(
            f"Temporal at {address} has no namespace {namespace!r}. "
            f"Create it, or change temporal.namespace in {home.settings_file}"
        )
    return Unavailable(
        f"Temporal at {address} cannot be reached: {str(error) or f'no answer within {CONNECT_SECONDS} s'}\n"
        f"Check that it is running, temporal.address in {home.settings_file}, and the TEMPORAL_TLS_ variables."
    )
