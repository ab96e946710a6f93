"""The service's processes: `python -m a2d2.workers serve` is the supervisor, and `worker` a worker."""

import argparse
import asyncio
import gc
import logging
import os
import signal
import sys

from a2d2.adapters.programs import cache_folder
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.workers.supervisor.supervisor import serve
from a2d2.workers.supervisor.worker_process import SupervisorPipe

logger = logging.getLogger("a2d2.workers")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m a2d2.workers", description=__doc__)
    parser.add_argument("role", choices=["serve", "worker"])
    parser.add_argument("--supervised-in", metavar="HOME", help="given by the supervisor to its own worker")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("a2d2").setLevel(logging.INFO)
    _treat_interrupts_as_sigterm()
    try:
        home = _move_into_home()
        if arguments.role == "serve":
            asyncio.run(serve(home, load_settings(home)))
        else:
            _work(home, supervised=arguments.supervised_in is not None)
    except (Problem, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(4 if isinstance(error, BadCredentials) else 1)


def _treat_interrupts_as_sigterm() -> None:
    """Turns Ctrl-C into SIGTERM, and a closed terminal too unless the process runs under nohup."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in [signal.SIGINT] if under_nohup else [signal.SIGINT, signal.SIGHUP]:
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGTERM))


def _move_into_home() -> Home:
    """Makes the home the working directory, since the caller's folder may be deleted or unmounted."""
    home = Home.locate()
    home.create()
    os.environ.update(A2D2_HOME=str(home.path), A2D2_CACHE=str(cache_folder()))
    os.chdir(home.path)
    return home


def _work(home: Home, *, supervised: bool) -> None:
    pipe = SupervisorPipe() if supervised else None
    gc.disable()  # imports leave next to no garbage, and looking for it delays every recovery
    from a2d2.workers.worker import run_worker  # seconds and memory that the supervisor has no use for

    gc.freeze()
    gc.enable()
    if pipe is None:
        asyncio.run(run_worker(home, ready=lambda: logger.info("The worker is ready. Ctrl-C stops it.")))
        return
    pipe.wait_for_temporal(home)
    with asyncio.Runner() as runner:
        runner.get_loop().call_soon(pipe.keep_saying_alive)
        runner.run(run_worker(home, ready=pipe.say_ready))


if __name__ == "__main__":
    main()
