"""Runs the one command that a person has approved for the network, and records the hosts that the proxy refuses."""

from collections.abc import Sequence

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.manifests import approve_manifests_in_clone
from a2d2.activities.registry import register
from a2d2.adapters.sandbox.output import describe_output
from a2d2.adapters.sandbox.processes import Process, kill
from a2d2.adapters.sandbox.shell import Shell
from a2d2.domain.task.requests import NetworkCommand
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored

NETWORK_REFUSAL = Stored(stored="network-refusal")


def store_refusal(ctx: ActivityContext, hosts: Sequence[str]) -> None:
    """Keeps the latest refusal, if there was one, for `status` to show."""
    if hosts:
        ctx.store(NETWORK_REFUSAL, ctx.redact(ctx.word("warning.network_refused", hosts=", ".join(hosts))))


@register("run_with_network")
async def run_with_network(task: Task) -> Stored:
    """Runs the approved command. Like any of the model's, it is marked before it starts and never starts twice."""
    ctx, action = ActivityContext(task), task.action(NetworkCommand)
    mark, result = (Stored(stored=f"{action.text.stored}/{name}") for name in ("started", "result"))
    if ctx.find(result) is not None:
        return result
    if started := ctx.find(mark):
        kill(Process.model_validate_json(started))
        return ctx.store(result, ctx.word("result.interrupted"))

    def mark_started(process: Process) -> None:
        ctx.store(mark, process.model_dump_json())

    seconds = ctx.settings.runtime.command_timeout_seconds
    output = await Shell(ctx.sandbox).run(
        action.command, timeout_seconds=seconds, network=True, on_start=mark_started, long=True
    )
    store_refusal(ctx, output.refused_hosts)
    await approve_manifests_in_clone(ctx)
    return ctx.store(result, describe_output(output, seconds, ctx.word))
