"""The worker processes of a study, which share this machine's cores or GPUs."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from ...engine.backends import available_threads, default_threads, open_backend, probe_gpu
from ...engine.backends.cuda.probe import NO_GPU
from ...engine.errors import GradwireError
from ...nodes.data import prepare
from ...nodes.document import Graph
from ...nodes.lowering import analyze_fitted, source_of
from ..cluster.remote_worker import RemoteWorker
from ..runs.training_setup import training_work
from ..worker import trial_process
from ..worker.endings import ending_of
from ..worker.spawning import reap, spawn
from ..worker.trial_process import DeviceSlot

_EXIT_SECONDS = 20


def _gpus() -> list[str]:
    if listed := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return listed.split(",")
    script = "import cupy; print(cupy.cuda.runtime.getDeviceCount())"
    answer = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True).stdout.strip()
    return [str(number) for number in range(int(answer) if answer.isdigit() else 1)]


def _gains_from_gpu(graph: Graph, runs: int, threads: int) -> bool:
    data = prepare(source_of(graph))
    work = training_work(analyze_fitted(graph, data.schema, training=True), len(data.train))
    return replace(work, steps=runs * work.steps).gains_from_gpu(threads)


def plan_slots(graph: Graph, runs: int, device: str, workers: int | None, threads: int | None) -> list[DeviceSlot]:
    """Share the device among workers: by default one for each GPU, or else for each core, and at most `runs`.

    `threads` is for all of them together. "auto" goes by the work in all runs of the `graph`, and gives all trials the
    same kind of device.
    """
    # Workers do not wait for each other, so every core may have one. Only the threads of one worker do.
    most_each = threads or default_threads()
    threads = threads or available_threads()
    if workers and workers > threads:
        raise GradwireError(f"{workers} workers cannot share {threads} threads. Ask for fewer, or give more threads.")
    if device == "auto" and find_spec("cupy") and _gains_from_gpu(graph, runs, threads) and probe_gpu()[0]:
        device = "cuda"
    gpus = []
    if device == "cuda":
        open_backend(device)  # It says why, if the GPU cannot be used.
        gpus = _gpus()
    count = max(1, min(workers or min(len(gpus), threads) or threads, runs))
    each = min(threads // count, most_each)
    return [DeviceSlot(device, each, gpus[place % len(gpus)] if gpus else None) for place in range(count)]


class LocalWorker:
    """A process that trains trials. It keeps its data and kernels between them, and exits when its pipe closes."""

    def __init__(self, slot: DeviceSlot) -> None:
        self.slot = slot
        gpu = {"CUDA_VISIBLE_DEVICES": slot.gpu or NO_GPU}
        self.process, self.channel = spawn(trial_process.__name__, subprocess.DEVNULL, gpu)
        self.task: Any = None
        """The index of the trial that it is training, or None if it is free."""
        self.send, self.receive, self.close = self.channel.send, self.channel.receive, self.channel.close

    @property
    def loss_details(self) -> str:
        """What to tell the user if the process has died."""
        ending = ending_of(self.process.returncode)
        return f"It ended {ending.cause}. {ending.remedy}"

    def replacement(self) -> LocalWorker:
        """Start another process with the same slot."""
        return LocalWorker(self.slot)

    def wait(self) -> None:
        """Wait for the process to exit, and kill it if it takes too long."""
        reap(self.process, self.channel, _EXIT_SECONDS)


PoolWorker = LocalWorker | RemoteWorker
