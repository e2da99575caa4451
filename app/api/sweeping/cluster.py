"""Trials on a Dask cluster. The data goes there prepared, and the runs come back."""

from __future__ import annotations

import re
import secrets
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from ....engine.errors import GradwireError
from ....nodes.data import prepare
from ....nodes.declaration import DataNode, TrainingSettings
from ....nodes.document import Graph, graph_from_data, save_graph
from ....nodes.files import write_atomically, writing
from ....nodes.library import REGISTRY
from ....nodes.lowering import source_of
from ..models import load_model
from ..steering.run_folder import claim
from ..worker.channel import CLOSED
from . import remote
from .crew import Seat
from .server import Job, News, Prune

_PATIENCE = 4
_RUN_FILE = re.compile(r"(metrics|edits)\.jsonl|checkpoints/[a-z0-9-]+\.gwmodel")


def _bring_home(files: dict[str, bytes], graph: Graph, runs: Path) -> Path:
    """Data paths are stored relative to their file, so they are written anew."""
    with writing(runs):
        (folder := claim(runs)).joinpath("checkpoints").mkdir()
    save_graph(graph, folder / "graph.gradwire")
    for name in filter(_RUN_FILE.fullmatch, files):
        write_atomically(file := folder / name, files[name])
        if file.suffix == ".gwmodel":
            model = load_model(file)
            for node in graph.nodes.values():
                if issubclass(graph.registry[node.type], DataNode):
                    model.graph.nodes[node.id] = node
            model.save(file)
    write_atomically(folder / "run.json", files["run.json"])
    return folder


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: dict[object, Any] = {}

    def data_for(self, graph: Graph) -> Any:
        key = source_of(graph), TrainingSettings.parse(graph.training).precision
        if key not in self._sent or self._sent[key].status != "finished":
            self._sent[key] = self.client.scatter([prepare(*key)], broadcast=True, direct=False, hash=False)[0]
        return self._sent[key]

    def hands(self, device: str, most: int, threads: int | None) -> list[RemoteHand]:
        """One for each worker, whose threads all go to one trial at a time."""
        workers = [*self.client.nthreads().items()][:most]
        return [RemoteHand(self, Seat(device, threads or count), address) for address, count in workers]


class RemoteHand:
    def __init__(self, cluster: Cluster, seat: Seat, address: str) -> None:
        self._cluster, self.seat, self._address = cluster, seat, address
        self.task: Any = None
        self.ending = "It may need more memory."
        self._heard: deque[Any] = deque()
        self._running: tuple[Job, Any, str] | None = None

    def send(self, message: Job | Prune) -> None:
        client = self._cluster.client
        if isinstance(message, Prune):
            self.close()
            return
        try:
            data = self._cluster.data_for(graph_from_data(message.graph, REGISTRY))
        except GradwireError as error:
            self._heard.append(News({"state": "failed", "why": str(error)}))
            return
        except OSError as error:  # A timeout is one too.
            raise GradwireError(
                f"The cluster has no worker to take the data ({error}). Start one, and go on."
            ) from None
        token, heard = f"gradwire-{secrets.token_hex(8)}", deque[Any]()
        self._heard = heard
        client.subscribe_topic(token, lambda event: heard.append(News(event[1]["changes"], event[1]["point"])))
        place = {"workers": [self._address], "allow_other_workers": True}
        self._running = message, client.submit(remote.train, message, data, token, key=token, **place), token

    def receive(self) -> list[Any]:
        found = [self._heard.popleft() for _ in range(len(self._heard))]
        if self._cluster.client.status != "running":
            raise GradwireError("The scheduler has gone. Start it again, and the same command goes on.")
        if self._running is None or not self._running[1].done():
            return found
        (job, future, token), self._running, self._heard = self._running, None, deque()
        self._cluster.client.unsubscribe_topic(token)
        if future.status != "finished":
            return [*found, CLOSED]
        news, files = future.result()
        if "run.json" not in files:
            return [*found, news]
        run = {"run": str(_bring_home(files, graph_from_data(job.graph, REGISTRY), job.runs))}
        return [*found, replace(news, changes=news.changes | run, result=news.result and news.result | run)]

    def close(self) -> None:
        """Stop the trial that is under way."""
        if self._running:
            with suppress(OSError, RuntimeError):
                self._cluster.client.run(remote.stop, self._running[2], on_error="ignore")

    def wait(self) -> None:
        """The cluster's workers are not ours to end."""

    def successor(self) -> RemoteHand:
        return RemoteHand(self._cluster, self.seat, self._address)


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
    if not re.fullmatch(r"((tcp|tls)://)?[^\s/]+:\d{1,5}", address):  # With none, Dask would start a cluster.
        raise GradwireError(f'"{address}" is no address of a scheduler. Write it like tcp://server:8786.')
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
