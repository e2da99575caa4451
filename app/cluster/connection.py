"""The connection to a scheduler, and what has been sent through it."""

from __future__ import annotations

import asyncio
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from ...engine.backends.backend import Precision
from ...engine.errors import GradwireError
from ...nodes.data import Source, prepare
from ...nodes.data.prior import Prior
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.lowering import source_of
from ..models.weights.priors import start_prior
from .payload import RunPayload

_TIMEOUT_SECONDS = 4


def data_key(graph: Graph) -> tuple[Source, Precision, Prior | None]:
    """Return the arguments with which `prepare` reads a graph's data. Graphs with equal ones share their data."""
    return source_of(graph), TrainingSettings.parse(graph.training).precision, start_prior(graph)


def check_address(address: str) -> None:
    """Raise a `GradwireError` unless this has the form of a scheduler's address."""
    if not re.fullmatch(r"((tcp|tls)://)?[^\s/]+:\d{1,5}", address):  # With none, Dask would start a cluster.
        raise GradwireError(f'"{address}" is not a scheduler\'s address. Write it like tcp://server:8786.')


def cause_of(error: Exception) -> str:
    """Return the first line of an error from Dask, or its type's name if it has no text."""
    return str(error).partition("\n")[0][:200] or type(error).__name__


class Cluster:
    """A Dask client that sends each data set and file to the workers only once."""

    def __init__(self, client: Any) -> None:
        self.client, self.payload = client, RunPayload()
        self._sent: dict[object, Any] = {}

    def _scatter_once(self, key: object, make: Callable[[], object], worker: str | None = None) -> Any:
        if key not in self._sent or self._sent[key].status != "finished":
            where = {"workers": [worker]} if worker else {"broadcast": True}
            self._sent[key] = self.client.scatter([make()], direct=False, hash=False, **where)[0]
        return self._sent[key]

    def data_for(self, graph: Graph, worker: str | None = None) -> Any:
        """Return a future of a graph's prepared data, on the given worker or else on all."""
        key = data_key(graph)
        return self._scatter_once(key, lambda: prepare(*key), worker)

    def has_data(self, graph: Graph) -> bool:
        """Return whether the workers hold a graph's data already, so that its file is not read again."""
        try:
            sent = self._sent.get(data_key(graph))
        except GradwireError:  # The trial will say what is wrong.
            return False
        return sent is not None and sent.status == "finished"

    def file(self, name: str) -> Any:
        """Return a future of a file's content, by the name that `RunPayload.pack` gave it."""
        return self._scatter_once(name, lambda: self.payload.content_of(name))

    def workers(self) -> list[tuple[str, int]]:
        """Return the workers' addresses and thread counts, the least busy first."""
        tasks = self.client.processing()
        return sorted(self.client.nthreads().items(), key=lambda worker: len(tasks.get(worker[0], ())))


def _installed(package: str) -> str:
    return metadata.version(package)


def _check_workers(client: Any, address: str) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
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
        theirs = ".".join(facts["host"]["python"].split(".")[:2])
        if theirs != f"{sys.version_info.major}.{sys.version_info.minor}":
            raise GradwireError(
                f"The worker {worker} has Python {theirs}. Install the same Python version as on this machine."
            )


async def _kind_at(address: str) -> str:
    """Dask's client would wait for ever on a port that takes the call and says nothing, as a web server's does."""
    from distributed import Security, rpc

    async with (
        asyncio.timeout(_TIMEOUT_SECONDS),
        rpc(address, connection_args=Security().get_connection_args("client")) as peer,
    ):
        return str((await peer.identity())["type"])


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect to a scheduler for the length of the block, and check that its workers have our versions."""
    try:
        import distributed
    except ImportError:
        raise GradwireError('Dask is not installed. In the checkout, run: pip install ".[cluster]"') from None
    check_address(address)
    try:
        with ThreadPoolExecutor(1) as aside:  # A notebook's own thread has an event loop already.
            if (kind := aside.submit(asyncio.run, _kind_at(address)).result()) != "Scheduler":
                raise ValueError(f"that is a {kind.lower()}")
        client = distributed.Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
    except Exception as error:  # Whatever answers there, Dask tries to read it.
        cause = f" ({cause_of(error)})" if str(error) else ""
        raise GradwireError(
            f"No scheduler answers at {address}{cause}. Check the address, the firewall and any TLS settings."
        ) from None
    try:
        _check_workers(client, address)
        yield Cluster(client)
    finally:
        client.close(timeout=_TIMEOUT_SECONDS)
