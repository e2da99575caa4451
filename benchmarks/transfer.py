"""What the template `transfer` reaches on a folder of photos, and how long it all takes."""

import argparse
import tempfile
import time
from pathlib import Path

from command_line import gradwire

from gradwire.app.models.weights.hub import fetch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds eurosat/train and eurosat/test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-test", action="store_true", help="leave test data out, as when changing the template")
    options = parser.parse_args()
    fetch("timm/resnet18.a1_in1k")  # The network's speed is not ours.
    began, data = time.perf_counter(), options.folder / "eurosat"
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "transfer.gradwire")
        gradwire("new", graph, "--template", "transfer", "--data", data / "train" if options.no_test else data)
        result = gradwire("train", graph, "--seed", options.seed, "--device", "cpu", "--threads", options.threads)
    scores = [f"{result[part]['accuracy']:.1%}" if part in result else "" for part in ("validation", "test")]
    cells = [options.seed, options.threads, *scores, f"{result['seconds']:.0f}", f"{time.perf_counter() - began:.0f}"]
    print("| Seed | Threads | Validation | Test | Seconds of training | Seconds in all |\n|---|---|---|---|---|---|")
    print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
