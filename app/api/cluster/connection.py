"""The connection to a scheduler, and what has been sent through it."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from ....engine.backends.backend import Precision
from ....engine.errors import GradwireError
from ....nodes.data import Source, prepare
from ....nodes.declaration import TrainingSettings
from ....nodes.document import Graph
from ....nodes.lowering import source_of
from .parcel import Parcel

_PATIENCE = 4


def data_key(graph: Graph) -> tuple[Source, Precision]:
    return source_of(graph), TrainingSettings.parse(graph.training).precision


def check_address(address: str) -> None:
    if not re.fullmatch(r"((tcp|tls)://)?[^\s/]+:\d{1,5}", address):  # With none, Dask would start a cluster.
        raise GradwireError(f'"{address}" is no address of a scheduler. Write it like tcp://server:8786.')


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client, self.parcel = client, Parcel()
        self._sent: dict[object, Any] = {}

    def _once(self, key: object, make: Callable[[], object], worker: str | None = None) -> Any:
        if key not in self._sent or self._sent[key].status != "finished":
            where = {"workers": [worker]} if worker else {"broadcast": True}
            self._sent[key] = self.client.scatter([make()], direct=False, hash=False, **where)[0]
        return self._sent[key]

    def data_for(self, graph: Graph, worker: str | None = None) -> Any:
        """By default, it goes to every worker."""
        key = data_key(graph)
        return self._once(key, lambda: prepare(*key), worker)

    def file(self, name: str) -> Any:
        return self._once(name, lambda: self.parcel.content_of(name))

    def workers(self) -> list[tuple[str, int]]:
        """Their addresses and threads, the least busy first."""
        tasks = self.client.processing()
        return sorted(self.client.nthreads().items(), key=lambda worker: len(tasks.get(worker[0], ())))


def _installed(package: str) -> str:
    return metadata.version(package)


def _check_workers(client: Any, address: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not client.nthreads():
        if time.monotonic() > deadline:
            raise GradwireError(f"The scheduler at {address} has no workers. Start one with: dask worker {address}")
        time.sleep(0.1)
    for package in ("gradwire", "distributed"):
        ours = _installed(package)
        for worker, theirs in client.run(metadata.version, package, on_error="return").items():
            if theirs != ours:
                has = f"{package} {theirs}" if isinstance(theirs, str) else f"no {package}"
                raise GradwireError(f"The worker {worker} has {has}, and this machine has {ours}. Install that there.")
    for worker, facts in client.get_versions()["workers"].items():
        if (theirs := facts["host"]["python"].split(".")[:2]) != [*map(str, sys.version_info[:2])]:
            raise GradwireError(
                f"The worker {worker} has Python {'.'.join(theirs)}. Give it the Python of this machine."
            )


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise GradwireError('Dask is not installed. In the checkout, run: pip install ".[cluster]"') from None
    check_address(address)
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise GradwireError(
            f"No scheduler answers at {address} ({error}). Check the address, the firewall and any TLS settings."
        ) from None
    try:
        _check_workers(client, address)
        yield Cluster(client)
    finally:
        client.close(timeout=_PATIENCE)
