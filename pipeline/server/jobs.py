"""Large requests: a bounded queue before a few threads, and no work for a client that has gone."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, TypeVar

from starlette.types import Receive

from .refusals import Refusal

T = TypeVar("T")

THREADS, MAX_JOBS = 4, 64  # for each service of each worker; the jobs include those that run
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """For long work to call between its parts."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise hung_up()


def hung_up() -> Refusal:
    return Refusal("Abandoned", "The client hung up.", 499)  # as nginx logs it; nobody reads this reply


class JobQueue:
    """Its threads are daemons, unlike an executor's, so that a long search cannot hold up the exit."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[Future[Any], threading.Event, Callable[[], Any]]] = SimpleQueue()
        self._jobs = self._threads = 0

    async def run(self, work: Callable[[], T], receive: Receive) -> T:
        if self._jobs >= MAX_JOBS:
            raise Refusal("TooBusy", f"{MAX_JOBS} requests to this service are in progress. Try later.", 503)
        self._jobs += 1
        if self._threads < THREADS:
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()
        future, abandoned = Future[T](), threading.Event()
        self._waiting.put((future, abandoned, work))
        outcome, leaving = asyncio.wrap_future(future), asyncio.create_task(_disconnect(receive))
        try:
            await asyncio.wait([outcome, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not outcome.done():
                raise hung_up()
            return outcome.result()
        except asyncio.CancelledError:
            raise Refusal("Stopping", "The server is stopping. Try again later.", 503) from None
        finally:
            self._jobs -= 1
            abandoned.set()
            outcome.cancel()
            leaving.cancel()

    def _work(self) -> None:
        while True:
            _do(*self._waiting.get())  # in a function, so that an idle thread holds on to no model


def _do(future: Future[T], abandoned: threading.Event, work: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        _abandoned.set(abandoned)
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
