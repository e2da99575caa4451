"""Time a training step beside PyTorch and, if it is installed, JAX, and compare the memory that it takes.

A step is forward, backward and Adam, in float32. Sides take turns in fresh processes on the same processors. Each must
first give the same losses from the same weights, over three steps, which compares its gradients and optimiser too.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import util
from pathlib import Path
from typing import Any

import platformdirs
from probes import CHANNELS_LAST, CLEAR_REFS
from processes import Failure, machine, pin, print_head, print_row, run, spread
from workloads import WORKLOADS

PEERS = {"torch eager": "torch", "torch.compile": "torch", "jax": "jax"}
WITH_CONVOLUTIONS = ("cnn", "resnet", "text-cnn", "involution")
LOSS_TOLERANCE = 1e-3
HOPELESS = 1.3
"""A memory format that takes this many times as long as the other gets no further rounds."""
DIFFERS = "other losses"

Probe = Callable[[str, str], Any]
"""Runs one of `probes.PROBES` on a side."""


def probe(options: argparse.Namespace, folder: Path, workload: str, kind: str, side: str) -> Any:
    arguments = [kind, workload, side, f"--weights={folder / workload}.npz", f"--device={options.device}"]
    arguments += [f"--threads={options.threads}", f"--seconds={0 if options.check else options.seconds}"]
    environment = {
        "TORCHINDUCTOR_CACHE_DIR": str(options.cache / "torch"),
        "JAX_COMPILATION_CACHE_DIR": str(options.cache / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PLATFORMS": "cpu",
    }
    try:
        return run(str(Path(__file__).with_name("probes.py")), arguments, options.limit, environment)
    except Failure as failure:
        if side == "gradwire":
            sys.exit(f"{workload}: gradwire gave no result ({failure}).")
        print(f"{workload}: {side} gave no result ({failure}).", file=sys.stderr)
        raise


def variants(workload: str, side: str) -> list[str]:
    return [side, side + CHANNELS_LAST] if side.startswith("torch") and workload in WITH_CONVOLUTIONS else [side]


def loss_gap(found: list[float], wanted: list[float]) -> float:
    gaps = [abs(one / other - 1) for one, other in zip(found, wanted, strict=True)]
    return max(gaps) if all(map(math.isfinite, gaps)) else math.inf


def check(workload: str, peers: list[str], ask: Probe) -> bool:
    """Print how far each peer's losses lie from Gradwire's. True if all gave some, and they agree."""
    wanted, cells, sound = ask("time", "gradwire")["losses"], [], True
    for peer in peers:
        try:
            gap = max(loss_gap(ask("time", side)["losses"], wanted) for side in variants(workload, peer))
            cells.append(f"{gap:.0e}" + f", {DIFFERS}" * (gap > LOSS_TOLERANCE))
        except Failure as failure:
            gap = math.inf
            cells.append(str(failure))
        sound &= gap <= LOSS_TOLERANCE
    print_row(workload, ", ".join(f"{loss:.5f}" for loss in wanted), *cells)
    return sound


def compare(workload: str, peers: list[str], rounds: int, ask: Probe) -> dict[str, list[float] | str]:
    """Each side's time in every round, or why it has none. Of PyTorch's two memory formats, the faster counts."""
    times: dict[str, dict[str, list[float]]] = {
        name: {side: [] for side in variants(workload, name)} for name in ("gradwire", *peers)
    }
    reasons, wanted = {}, None
    for _ in range(rounds):
        for name, running in times.items():
            for side in list(running):
                try:
                    result = ask("time", side)
                    wanted = wanted or result["losses"]
                    if loss_gap(result["losses"], wanted) > LOSS_TOLERANCE:
                        sys.exit(f"{workload}: {side} gives the losses {result['losses']}, but gradwire {wanted}.")
                    running[side].append(result["milliseconds"])
                except Failure as failure:
                    reasons[name] = str(failure)
                    del running[side]
            best = min(map(min, running.values()), default=0)
            times[name] = {side: found for side, found in running.items() if min(found) <= HOPELESS * best}
    return {
        name: min(running.values(), key=statistics.median) if running else reasons[name]
        for name, running in times.items()
    }


def time_table(asks: dict[str, Probe], work: dict[str, int], peers: list[str], rounds: int) -> None:
    print_head(
        f"Milliseconds a step: median (least–most) of {rounds} rounds, and the ratio to gradwire. The share is "
        "gradwire's arithmetic a second, over that of a large matrix product at its best so far in this run.",
        "gradwire",
        *peers,
        "share of the product rate",
    )
    rates = [next(iter(asks.values()))("rate", "gradwire")]
    for workload, ask in asks.items():
        times = compare(workload, peers, rounds, ask)
        ours = times.pop("gradwire")
        assert isinstance(ours, list)
        rates.append(ask("rate", "gradwire"))
        reached, best = 1000 * work[workload] / statistics.median(ours), max(rates)
        cells = [found if isinstance(found, str) else spread(found, ours) for found in times.values()]
        print_row(workload, spread(ours), *cells, f"{reached / best:.0%} of {best / 1e9:.0f} GFLOP/s")


def memory_table(asks: dict[str, Probe]) -> None:
    print_head(
        "Megabytes by which peak resident memory grows, from before the network is built to after a few steps, and "
        "the ratio to gradwire. Of PyTorch's two memory formats, the smaller counts.",
        "gradwire",
        "torch eager",
    )
    for workload, ask in asks.items():
        ours = ask("memory", "gradwire") / 1e6
        try:
            theirs = min(ask("memory", side) for side in variants(workload, "torch eager")) / 1e6
            # Growth below a megabyte is the allocator's noise.
            cell = f"{theirs:.1f}" + (f" **{theirs / ours:.2f}×**" if min(ours, theirs) >= 1 else "")
        except Failure as failure:
            cell = str(failure)
        print_row(workload, f"{ours:.1f}", cell)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="cuda leaves out JAX and memory")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="timed in each round")
    parser.add_argument("--limit", type=float, default=300, help="seconds that a process may take, with compiling")
    parser.add_argument("--peer", action="append", choices=list(PEERS), help="by default, all that are installed")
    parser.add_argument("--table", action="append", choices=("time", "memory"), help="by default, both")
    parser.add_argument("--check", action="store_true", help="only compare the first losses")
    cache = platformdirs.user_cache_path("gradwire-benchmarks")
    parser.add_argument("--cache", type=Path, default=cache, help=f"for the peers' compiled code; by default {cache}")
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]}; choose from {', '.join(WORKLOADS)}")
    if min(options.threads, options.rounds, options.seconds, options.limit) <= 0:
        parser.error("threads, rounds, seconds and limit must be above 0")
    return options


def main() -> None:
    options = parse_options()
    peers = [peer for peer in dict.fromkeys(options.peer or PEERS) if util.find_spec(PEERS[peer])]
    peers = [peer for peer in peers if options.device == "cpu" or peer != "jax"]
    if not peers:
        sys.exit("No peer for this device is installed. Install one with: pip install -c constraints.txt torch")
    pin(options.threads)
    print(machine(options.threads, options.device, (PEERS[peer] for peer in peers)))
    with tempfile.TemporaryDirectory() as folder:
        asks: dict[str, Probe] = {name: partial(probe, options, Path(folder), name) for name in options.workloads}
        work = {workload: ask("weights", "gradwire") for workload, ask in asks.items()}
        if options.check:
            print_head("Gradwire's first losses, and each peer's largest relative difference.", "gradwire", *peers)
            agreed = [check(workload, peers, ask) for workload, ask in asks.items()]
            sys.exit(0 if all(agreed) else 1)
        tables = options.table or ("time", "memory")
        if "time" in tables:
            time_table(asks, work, peers, options.rounds)
        if "memory" in tables:
            if options.device == "cpu" and "torch eager" in peers and CLEAR_REFS.exists():
                memory_table(asks)
            else:
                print("\nMemory is compared only with torch eager, on the device cpu and on Linux.")


if __name__ == "__main__":
    main()
