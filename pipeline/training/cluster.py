"""Workers on a Dask cluster, which share no disk with this machine and may die at any time."""

from __future__ import annotations

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
from distributed import Client, WorkerPlugin

from ...data.errors import InputError
from .workers import Workers

T = TypeVar("T")

_SCHEDULER_WAIT_S, _WORKERS_WAIT_S = 10, 60
_held: dict[str, Any] = {}  # the shared values in this process, by name


def connect(scheduler: str) -> Client:
    try:
        client = Client(scheduler, timeout=_SCHEDULER_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_WORKERS_WAIT_S)
    except TimeoutError:
        client.close()
        raise InputError(f"The scheduler has no workers. Start some with: dask worker {scheduler}") from None
    return client


class ClusterWorkers(Workers):
    def __init__(self, jobs: int, client: Client) -> None:
        super().__init__(jobs)
        self._client = client

    @property
    def count(self) -> int:
        return sum(self._client.nthreads().values())  # pyright: ignore[reportAttributeAccessIssue]

    @contextmanager
    def share(self, value: Any) -> Iterator[Any]:
        # Scattered data can be lost with a worker. A plugin stays with the scheduler, and greets new workers.
        name = f"roadclock-{uuid.uuid4().hex}"
        self._client.register_plugin(_Holder(name, value), name=name)
        _held[name] = value  # joblib runs tasks here while the cluster has just one thread
        try:
            yield name
        finally:
            _held.pop(name, None)
            self._client.unregister_worker_plugin(name)

    def run(self, function: Callable[..., T], items: Iterable[Any], *shared: Any) -> list[T]:
        # As bytes, an item is part of its task, which the scheduler can hand to another worker.
        tasks = [joblib.delayed(_call)(function, shared, pickle.dumps(item)) for item in items]
        with joblib.parallel_config(backend="dask", client=self._client, wait_for_workers_timeout=600):
            return list(joblib.Parallel(-1, batch_size=1, pre_dispatch="all")(tasks))  # pyright: ignore[reportArgumentType, reportReturnType]


class _Holder(WorkerPlugin):
    def __init__(self, key: str, value: Any) -> None:
        self.key, self.value = key, value

    def setup(self, worker: Any) -> None:
        _held[self.key] = self.value

    def teardown(self, worker: Any) -> None:
        _held.pop(self.key, None)


def _call(function: Callable[..., T], names: tuple[str, ...], item: bytes) -> T:
    return function(*(_held[name] for name in names), pickle.loads(item))
