"""Everything that needs a GPU: the self-test, the tests marked gpu, and a training step's time beside PyTorch's.

It needs pytest, pytest-xdist and PyTorch with CUDA, but no Qt. A step is forward, backward and Adam, on samples that
are on the GPU already. Each side runs alone in a process of its own, and must first give the same losses from the same
weights. PyTorch runs eagerly, with fused Adam and cuDNN's autotuner, in the faster of its two memory formats.
"""

import argparse
import gc
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import side_gradwire
from probes import timed
from processes import print_head, print_row, run, spread
from steps import loss_gap
from workloads import ALL_WORKLOADS, ARITHMETICS, LARGE_WORKLOADS, Step, Weights

PARTS = ("self-test", "tests", "steps")
WITH_CONVOLUTIONS = ("cnn", "resnet", "text-cnn", "involution", "resnet-18", "resnet-50")
LOSS_TOLERANCE = {"float32": 1e-3, "tf32": 1e-2, "bfloat16": 3e-2}
"""For the first loss. In the small networks, the next two are compared too; the large ones amplify every rounding."""

Figures = dict[str, Any]


def cases(options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    for name in options.workloads:
        for arithmetic in ARITHMETICS if name in LARGE_WORKLOADS else ARITHMETICS[:1]:
            yield name, arithmetic


def rounds_of(step: Step, options: argparse.Namespace) -> Figures:
    rounds = [timed(step, options.seconds) for _ in range(options.rounds)]
    return {"losses": rounds[0]["losses"], "milliseconds": [one["milliseconds"] for one in rounds]}


def with_gradwire(options: argparse.Namespace) -> Iterator[Figures]:
    import cupy

    pool = cupy.get_default_memory_pool()
    for name, arithmetic in cases(options):
        with side_gradwire.stepping(name, ALL_WORKLOADS[name].batches(), 1, "cuda", arithmetic) as step:
            yield rounds_of(step, options) | {"bytes": pool.used_bytes()}
        del step
        gc.collect()
        pool.free_all_blocks()


def with_torch(options: argparse.Namespace) -> Iterator[Figures]:
    import side_torch
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"  # The stand-in for CuPy rehearses this script.
    for name, arithmetic in cases(options):
        weights = Weights(side_gradwire.starting_weights(side_gradwire.analysis_of(name)))
        batches, found = ALL_WORKLOADS[name].batches(), []
        for channels_last in (False, True) if name in WITH_CONVOLUTIONS else (False,):
            with side_torch.stepping(name, weights, batches, 4, device, False, channels_last, arithmetic) as step:
                figures = rounds_of(step, options)
                if device == "cuda":
                    torch.cuda.reset_peak_memory_stats()  # The autotuner's trials do not count.
                float(step(0))
                found.append(figures | {"bytes": torch.cuda.max_memory_allocated() if device == "cuda" else 0})
            del step
            gc.collect()
        yield min(found, key=lambda figures: statistics.median(figures["milliseconds"]))


def compare_steps(options: argparse.Namespace) -> bool:
    arguments = [*options.workloads, f"--rounds={options.rounds}", f"--seconds={options.seconds}"]
    ours, theirs = (run(__file__, [*arguments, f"--side={side}"], options.limit) for side in ("gradwire", "torch"))
    print_head(
        f"Milliseconds a step: median (least–most) of {options.rounds} rounds, and the ratio to gradwire. Megabytes "
        "are the most that a side's arrays take during a step, with the samples.",
        "gradwire",
        "torch eager",
        "MB, gradwire",
        "MB, torch",
    )
    agree = True
    for (name, arithmetic), own, peer in zip(cases(options), ours, theirs, strict=True):
        compared = 1 if name in LARGE_WORKLOADS else None
        if loss_gap(own["losses"][:compared], peer["losses"][:compared]) > LOSS_TOLERANCE[arithmetic]:
            print(f"{name}, {arithmetic}: the losses differ: {own['losses']} and {peer['losses']}.", file=sys.stderr)
            agree = False
        times = spread(own["milliseconds"]), spread(peer["milliseconds"], own["milliseconds"])
        print_row(f"{name}, {arithmetic}", *times, *(f"{side['bytes'] / 1e6:,.0f}" for side in (own, peer)))
    return agree


def self_test(options: argparse.Namespace) -> bool:
    from gradwire.app import api

    (device,) = (one for one in api.doctor("cuda")["devices"] if one["name"] == "cuda")
    print(device["why"], device.get("self_test", ""))
    return device["usable"]


def gpu_tests(options: argparse.Namespace) -> bool:
    processes = min(8, os.cpu_count() or 1)
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-m", "gpu", "-n", str(processes), "--tb=short"]
    return subprocess.run(command, cwd=Path(__file__).parents[1]).returncode == 0


def versions() -> str:
    wanted = ("cupy", "nvidia-cublas", "nvidia-cudnn", "torch-", "numpy-")
    installed = {f"{one.name}-{one.version}" for one in metadata.distributions()}
    return ", ".join(sorted(one for one in installed if one.startswith(wanted)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(ALL_WORKLOADS), help=", ".join(ALL_WORKLOADS))
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.2, help="timed in each round")
    parser.add_argument("--limit", type=float, default=600, help="seconds that a side may take")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in ALL_WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]}; choose from {', '.join(ALL_WORKLOADS)}")
    if min(options.rounds, options.seconds, options.limit) <= 0:
        parser.error("rounds, seconds and limit must be above 0")
    if options.side:
        print(json.dumps(list((with_gradwire if options.side == "gradwire" else with_torch)(options))))
        return

    from gradwire.engine.backends import probe_gpu

    usable, why = probe_gpu()
    if not usable:
        sys.exit(why)
    print(why, versions(), flush=True)
    failed = []
    for part, work in zip(PARTS, (self_test, gpu_tests, compare_steps), strict=True):
        if part in (options.part or PARTS):
            began = time.perf_counter()
            if not work(options):
                failed.append(part)
            print(f"\nThe {part} took {time.perf_counter() - began:.0f} s.", flush=True)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
