"""Running the commands that a user would type, so that published scores are the ones that users get."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def add_options(parser: argparse.ArgumentParser, jobs, seeds: int = 3) -> None:
    parser.add_argument("--only", choices=jobs, action="append", help="run this job alone; repeatable")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-test", action="store_true", help="show no test scores, as when choosing settings")


def gradwire(*arguments, folder: Path | None = None) -> dict:
    """Run a command in a folder, and return what its --json prints."""
    command = [sys.executable, "-m", "gradwire.app.cli", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"gradwire {shlex.join(command[3:])} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def new_and_train(new: str, options: argparse.Namespace, folder: Path | None = None, train: str = "") -> list[dict]:
    """Run `gradwire new GRAPH NEW`, and then `gradwire train GRAPH TRAIN` for each seed. Paths start from `folder`.

    Each result also has `total_seconds`, which both commands took from start to finish.
    """
    with tempfile.TemporaryDirectory() as scratch:
        graph, began = Path(scratch, "net.gradwire"), time.perf_counter()
        gradwire("new", graph, *shlex.split(new), folder=folder)
        new_seconds, results = time.perf_counter() - began, []
        common = [*shlex.split(train), "--device", "cpu", "--threads", options.threads]
        for seed in range(options.seeds):
            began = time.perf_counter()
            result = gradwire("train", graph, "--seed", seed, *common, folder=folder)
            results.append(result | {"total_seconds": new_seconds + time.perf_counter() - began})
    if options.no_test:
        for result in results:
            result.pop("test", None)
    return results


def summary(values: list[float]) -> str:
    """Write the mean, and the range if the values differ."""
    if not values:
        return ""
    mean = f"{statistics.mean(values):.4f}"
    return mean if min(values) == max(values) else f"{mean} ({min(values):.4f}–{max(values):.4f})"


def print_row(*cells) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
