"""Time a training step beside PyTorch and, if it is installed, JAX.

Sides take turns in fresh processes on the same processors. Each must first give the same losses from the same
weights, over three steps, so that its gradients and optimiser are compared too.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from importlib import metadata, util
from pathlib import Path

from sides import SIDES
from workloads import BATCHES, WORKLOADS

PEERS = {"torch eager": "torch", "torch.compile": "torch", "jax": "jax"}
LOSS_TOLERANCE = 1e-3


def measure(side: str, workload: str, threads: int, seconds: float) -> dict[str, object]:
    """The first losses, and the median time of a step in milliseconds."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    with SIDES[side](WORKLOADS[workload], threads) as step:
        losses = [float(step(index)) for index in range(3)]

        def laps(duration: float) -> list[float]:
            times, end = [], time.perf_counter() + duration
            while (began := time.perf_counter()) < end:
                for index in range(BATCHES):
                    loss = step(index)
                float(loss)  # Waits for a side that runs ahead of its work.
                times.append((time.perf_counter() - began) / BATCHES * 1000)
            return times

        laps(seconds / 4)
        return {"losses": losses, "milliseconds": statistics.median(laps(seconds))}


def compare(workload: str, peers: list[str], options: argparse.Namespace) -> dict[str, list[float]]:
    """Each side's time in every round. Of PyTorch's two memory formats, the faster counts."""
    formats = ("", ", channels last") if WORKLOADS[workload].convolutions else ("",)
    variants = {name: [name + suffix for suffix in formats if name + suffix in SIDES] for name in ("gradwire", *peers)}
    times: dict[str, list[float]] = {side: [] for sides in variants.values() for side in sides}
    expected = None
    for _ in range(options.rounds):
        for side in times:
            command = [
                sys.executable,
                __file__,
                workload,
                "--side",
                side,
                f"--threads={options.threads}",
                f"--seconds={options.seconds}",
            ]
            result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            expected = expected or result["losses"]
            if not all(
                abs(found / wanted - 1) < LOSS_TOLERANCE
                for found, wanted in zip(result["losses"], expected, strict=True)
            ):
                sys.exit(f"{workload}: {side} gives the losses {result['losses']}, but gradwire {expected}.")
            times[side].append(result["milliseconds"])
    return {name: min((times[side] for side in sides), key=statistics.median) for name, sides in variants.items()}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return names[0] if names else platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2.0, help="timed in each round")
    parser.add_argument("--peer", action="append", choices=list(PEERS), help="by default, all that are installed")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(measure(options.side, options.workloads[0], options.threads, options.seconds)))
        return

    peers = options.peer or [peer for peer, package in PEERS.items() if util.find_spec(package)]
    if not peers:
        sys.exit("No peer is installed. Install one with: pip install -c constraints.txt torch")
    packages = dict.fromkeys(["numpy", "numba", *(PEERS[peer] for peer in peers)])
    print(
        f"{processor()}, {options.threads} threads; "
        + ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    )
    print(f"Milliseconds a step: median (least–most) of {options.rounds} rounds, and the ratio to gradwire.\n")
    print(f"| | gradwire | {' | '.join(peers)} |\n|{'---|' * (2 + len(peers))}")
    for workload in options.workloads:
        times = compare(workload, peers, options)
        ours = statistics.median(times["gradwire"])
        cells = [
            f"{statistics.median(found):.3g} ({min(found):.3g}–{max(found):.3g})"
            + (f" **{statistics.median(found) / ours:.2f}×**" if name in peers else "")
            for name, found in times.items()
        ]
        print(f"| {workload} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
