"""Time a whole sweep with one single-threaded worker and with two, from the command to its answer."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from processes import machine, print_head, print_row, spread

from gradwire.app import api

RATES = "training.learning_rate=0.0003,0.001,0.002,0.003,0.005,0.01"


def timed(graph: Path, workers: int, epochs: int) -> tuple[float, list[float]]:
    options = [f"--vary={RATES}", f"--workers={workers}", f"--threads={workers}", f"--set=training.epochs={epochs}"]
    began = time.perf_counter()
    command = [sys.executable, "-m", "gradwire.app.cli", "sweep", str(graph), "--device=cpu", "--json", *options]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return time.perf_counter() - began, [trial["validation"]["loss"] for trial in answer["trials"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        api.new(graph := Path(folder, "net.gradwire"), template="fashion-cnn")
        api.train(graph, epochs=1, device="cpu", threads=1)  # It compiles the kernels.
        results = [[timed(graph, workers, 5) for workers in (2, 1)] for _ in range(rounds)]
    if any(two[1] != one[1] for two, one in results):
        sys.exit("The scores depend on the number of workers.")
    two, one = ([seconds for seconds, _ in side] for side in zip(*results, strict=True))
    print(machine(2, "cpu", []))
    print_head(f"Seconds: median (least–most) of {rounds} rounds.", "two workers", "one worker")
    print_row("Six trials of fashion-cnn", spread(two), spread(one, two))


if __name__ == "__main__":
    main()
