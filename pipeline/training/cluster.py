"""Workers on a Dask cluster, which share no disk with this machine and may die at any time."""

from __future__ import annotations

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
from distributed import Client, WorkerPlugin, get_worker

from ...data.errors import InputError
from .workers import Workers

T = TypeVar("T")

_PATIENCE_S = 30


def connect(scheduler: str) -> Client:
    try:
        client = Client(scheduler, timeout=_PATIENCE_S / 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_S)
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
        self._client.register_plugin(_Holder(value), name=name)
        try:
            yield name
        finally:
            self._client.unregister_worker_plugin(name)

    def run(self, function: Callable[..., T], items: Iterable[Any], *shared: Any) -> list[T]:
        # As bytes, an item is part of its task, which the scheduler can hand to another worker.
        tasks = [joblib.delayed(_call)(function, shared, pickle.dumps(item)) for item in items]
        with joblib.parallel_config(backend="dask", client=self._client, wait_for_workers_timeout=600):
            return list(joblib.Parallel(-1, batch_size=1, pre_dispatch="all")(tasks))  # pyright: ignore[reportArgumentType, reportReturnType]


class _Holder(WorkerPlugin):
    def __init__(self, value: Any) -> None:
        self.value = value


def _call(function: Callable[..., T], names: tuple[str, ...], item: bytes) -> T:
    holders: dict[str, Any] = get_worker().plugins
    return function(*(holders[name].value for name in names), pickle.loads(item))
