"""One measurement of one side, printed as JSON. `steps.py` starts this in a fresh process each time.

A side's library is imported only here and only when it is asked for, so that no process holds two of them.
"""

import argparse
import ctypes
import gc
import json
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from workloads import BATCHES, WORKLOADS, Arrays, Step, Weights

CHANNELS_LAST = ", channels last"
CHECKED_STEPS = 3
LAP_SECONDS, MIN_LAPS = 0.1, 3
MEMORY_STEPS = 4
CLEAR_REFS = Path("/proc/self/clear_refs")


def opener(options: argparse.Namespace) -> Callable[[list[Arrays]], AbstractContextManager[Step]]:
    """What builds the side's network for some batches."""
    name, side, threads, device = options.workload, options.side, options.threads, options.device
    if side == "gradwire":
        import side_gradwire

        return lambda batches: side_gradwire.stepping(name, batches, threads, device)
    with np.load(options.weights) as file:
        weights = Weights(file)
    if side == "jax":
        import side_jax

        return lambda batches: side_jax.stepping(name, weights, batches)
    import side_torch

    form = side.startswith("torch.compile"), side.endswith(CHANNELS_LAST)
    return lambda batches: side_torch.stepping(name, weights, batches, threads, device, *form)


def timed(step: Step, seconds: float) -> dict[str, Any]:
    """The first losses, and the median time of a step in milliseconds. With no seconds, only the losses count."""
    indices = cycle(range(BATCHES))

    def laps(steps: int, seconds: float, fewest: int) -> float:
        times, end = [], time.perf_counter() + seconds
        while (began := time.perf_counter()) < end or len(times) < fewest:
            for index in islice(indices, steps):
                loss = step(index)
            float(loss)  # Waits for a side that runs ahead of its work.
            times.append((time.perf_counter() - began) / steps)
        return statistics.median(times)

    losses = [float(step(index)) for index in islice(indices, CHECKED_STEPS)]
    if not seconds:
        return {"losses": losses}
    steps = min(BATCHES, max(1, int(LAP_SECONDS / laps(1, seconds / 4, 1))))
    return {"losses": losses, "milliseconds": 1000 * laps(steps, seconds, MIN_LAPS)}


def step_time(options: argparse.Namespace) -> dict[str, Any]:
    with opener(options)(WORKLOADS[options.workload].batches()) as step:
        return timed(step, options.seconds)


def _status_bytes(name: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def memory_growth(options: argparse.Namespace) -> int:
    """Bytes by which the peak of resident memory rises while the network is built and trained. It needs Linux.

    A copy of the network first trains on two samples and is thrown away. That loads the code of the very layers that
    are measured, which a network of other layers would not.
    """
    build, batch = opener(options), WORKLOADS[options.workload].batches()[0]

    def train(samples: Arrays) -> None:
        with build([samples]) as step:
            for _ in range(MEMORY_STEPS):
                float(step(0))

    train({port: values[:2] for port, values in batch.items()})
    gc.collect()
    with suppress(AttributeError):  # Only glibc has it. Freed memory that stayed resident would hide growth.
        ctypes.CDLL(None).malloc_trim(0)
    CLEAR_REFS.write_text("5")  # The peak starts again from here.
    before = _status_bytes("VmRSS")
    train(batch)
    return _status_bytes("VmHWM") - before


def product_rate(options: argparse.Namespace) -> float:
    """The best FLOP/s of a large float32 matrix product, in NumPy or, on a GPU, in CuPy."""
    from gradwire.engine.backends import open_backend

    on_gpu = options.device == "cuda"
    backend, size = open_backend("cuda" if on_gpu else "numpy", threads=options.threads), 8192 if on_gpu else 2048
    left, right, result = (backend.xp.ones((size, size), np.float32) for _ in range(3))
    times = []
    with backend.running():
        for _ in range(4):
            began = time.perf_counter()
            backend.xp.matmul(left, right, out=result)
            backend.wait()
            times.append(time.perf_counter() - began)
    return 2 * size**3 / min(times)


def save_weights(options: argparse.Namespace) -> int:
    """Write Gradwire's starting weights for the peers. Gives a step's arithmetic, as three forward passes."""
    import side_gradwire

    analysis = side_gradwire.analysis_of(options.workload)
    np.savez(options.weights, **side_gradwire.starting_weights(analysis))
    return 3 * analysis.flops * WORKLOADS[options.workload].batch


PROBES = {"time": step_time, "memory": memory_growth, "rate": product_rate, "weights": save_weights}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", choices=list(PROBES))
    parser.add_argument("workload", choices=list(WORKLOADS))
    parser.add_argument("side")
    parser.add_argument("--weights", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--device", required=True)
    options = parser.parse_args()
    print(json.dumps(PROBES[options.probe](options)))


if __name__ == "__main__":
    main()
