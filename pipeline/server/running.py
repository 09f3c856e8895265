"""Starting and stopping the server. The main process is the first worker, and looks after the others."""

import contextlib
import errno
import gc
import ipaddress
import multiprocessing
import signal
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn

from ...data.errors import InputError
from ...data.files import scratch_folder
from .access import AccessPolicy
from .app import App
from .monitoring import Monitor, shared_counts
from .reloading import LiveModel, Publisher, keep_calling
from .traffic import LiveOptions

_SWITCH_S = 0.0002  # how long a large job's thread may keep the GIL from a small request
_FAREWELL_S = 2  # for the requests in progress at a stop
_SPAWN = multiprocessing.get_context("spawn")


class _Setup(NamedTuple):
    """What every worker gets."""

    listener: socket.socket
    folder: Path
    access: AccessPolicy
    counts: Any
    access_log: Path | None


def serve(
    model_path: Path,
    *,
    host: str,
    port: int,
    workers: int,
    allow_hosts: Iterable[str],
    allow_origins: Iterable[str],
    access_log: Path | None,
    live: LiveOptions | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` gets the URL once every worker is ready."""
    _exit_on_signals()
    with _listen(host, port) as listener, scratch_folder() as folder:
        address, port = listener.getsockname()[:2]
        hosts = frozenset(name.lower().partition(":")[0] for name in allow_hosts)
        access = AccessPolicy(
            hosts | {host.lower()} if hosts or ipaddress.ip_address(address).is_loopback else None,
            frozenset(origin.lower().rstrip("/") for origin in allow_origins),
        )
        publisher = Publisher(model_path, folder, live)
        setup = _Setup(listener, folder, access, shared_counts(workers), access_log)
        worker = _Worker(setup, 0)
        with _more_workers(workers - 1, setup), keep_calling(publisher.refresh):
            announce(f"http://{f'[{address}]' if ':' in address else address}:{port}/")
            worker.run()


def _exit_on_signals() -> None:
    """Unwind on a stop signal, so that the snapshot is removed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from None
        cause = error.strerror.partition(" (")[0] if error.strerror else error
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from None


class _Worker:
    def __init__(self, setup: _Setup, number: int) -> None:
        self._listener, monitor = setup.listener, Monitor(setup.counts, number, setup.access_log)
        self._live = LiveModel(setup.folder)
        config = uvicorn.Config(
            App(self._live, setup.access, monitor),
            http="httptools",
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_FAREWELL_S,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        sys.setswitchinterval(_SWITCH_S)
        gc.collect()
        gc.freeze()  # or each full collection would walk all the libraries' objects while requests wait
        with keep_calling(self._live.refresh):
            self._server.run([self._listener])


@contextlib.contextmanager
def _more_workers(count: int, setup: _Setup) -> Iterator[None]:
    """Processes that share the listener. One that dies is replaced."""

    def start(number: int) -> tuple[Any, Any]:
        ready = _SPAWN.Event()
        process = _SPAWN.Process(target=_work, args=(setup, number, ready), daemon=True)
        process.start()
        return process, ready

    def replace_dead() -> None:
        workers[:] = [each if each[0].is_alive() else start(number) for number, each in enumerate(workers, 1)]

    workers = [start(number + 1) for number in range(count)]
    try:
        for process, ready in workers:
            while not ready.wait(0.2) and process.is_alive():
                pass
        with keep_calling(replace_dead):
            yield
    finally:
        for process, _ in workers:
            process.terminate()
        for process, _ in workers:
            process.join()


def _work(setup: _Setup, number: int, ready: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    worker, parent = _Worker(setup, number), multiprocessing.parent_process()

    def stop_if_orphaned() -> None:
        if parent and not parent.is_alive():
            signal.raise_signal(signal.SIGTERM)

    ready.set()
    with keep_calling(stop_if_orphaned):
        worker.run()
