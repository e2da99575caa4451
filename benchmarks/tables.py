"""From a CSV file of 50 columns to rows that are ready to train, beside the time that pandas takes to read it.

Ready means typed, split, fitted, encoded, checked for leaks and duplicates, and fingerprinted.
With --wide, it times the whole command `gradwire new` on a table of 5,000 columns instead.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gradwire.nodes.data import prepare
from gradwire.nodes.library.sources import TableNode

ROUNDS = 7
WIDE_COLUMNS, WIDE_ROWS = 5000, 200


def write_table(path: Path, rows: int) -> None:
    """44 columns of numbers, some with blanks; 5 of categories; and the target."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"x{index}": random.normal(50, 20, rows).round(4) for index in range(44)})
    for index in range(4):
        frame.loc[random.random(rows) < 0.02, f"x{index}"] = np.nan
    for index in range(5):
        frame[f"kind{index}"] = random.choice(["north", "south", "east", "west"], rows)
    frame["target"] = random.choice(["yes", "no"], rows)
    frame.to_csv(path, index=False)


def measure(side: str, path: str) -> list[float]:
    """Seconds, and the growth of the process's peak memory in MB."""
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    if side == "pandas":
        pd.read_csv(path)
    else:
        prepare(TableNode(path=path, target=("target",)).source())
    return [time.perf_counter() - began, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000]


def measure_wide() -> None:
    """Print the times of `gradwire new`, from the start of its process to the end, with the target left to guess."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(WIDE_ROWS, WIDE_COLUMNS)).round(4)).add_prefix("gene")
    frame["outcome"] = random.choice(["yes", "no"], WIDE_ROWS)
    command = [Path(sys.executable).with_name("gradwire"), "new", "wide.gradwire", "--data", "wide.csv", "--overwrite"]

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "wide.csv"), index=False)
        rounds = []
        for _ in range(ROUNDS):
            began, used = time.perf_counter(), cpu_seconds()
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
            rounds.append((time.perf_counter() - began, cpu_seconds() - used))
    wall, cpu = map(statistics.median, zip(*rounds, strict=True))
    print("| Columns | Rows | Time | CPU time |\n|---|---|---|---|")
    print(f"| {WIDE_COLUMNS:,} | {WIDE_ROWS:,} | {wall:.2f} s | {cpu:.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.wide:
        measure_wide()
        return
    if options.side:
        side, path = options.side
        print(json.dumps(write_table(Path(path), options.rows) if side == "write" else measure(side, path)))
        return

    print("| Rows | gradwire | pandas | Time ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:

        def run(side: str, rows: int) -> list[float]:
            command = [sys.executable, __file__, f"--rows={rows}", "--side", side, str(Path(folder, "table.csv"))]
            return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

        for rows in (options.rows // 10, options.rows):
            run("write", rows)
            rounds = [(run("gradwire", rows), run("pandas", rows)) for _ in range(ROUNDS)]
            ours, theirs = (
                [statistics.median(figures) for figures in zip(*side, strict=True)]
                for side in zip(*rounds, strict=True)
            )
            cells = [f"{seconds:.2f} s, {megabytes:,.0f} MB" for seconds, megabytes in (ours, theirs)]
            print(f"| {rows:,} | {' | '.join(cells)} | {ours[0] / theirs[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
