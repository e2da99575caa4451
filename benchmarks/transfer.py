"""What the templates `transfer` and `text-transfer` reach with nothing else set, and how long it all takes."""

import argparse
import tempfile
import time
from pathlib import Path

from command_line import gradwire

from gradwire.app.authoring.starters.pretrained_offer import FOR_PHOTOS, FOR_TEXT
from gradwire.nodes.data.pretrained.hub import fetch

JOBS = {
    "eurosat": (FOR_PHOTOS, "train"),
    "clinc150": (FOR_TEXT, "train.csv"),
    "trec": (FOR_TEXT, "TREC.train"),
}
"""For each data set, the template, and what to read when the test data is left out."""


def measure(name: str, options: argparse.Namespace) -> list[object]:
    offer, training = JOBS[name]
    fetch(offer.model)  # The network's speed is not ours.
    began, data = time.perf_counter(), options.folder / name
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "transfer.gradwire")
        gradwire("new", graph, "--template", offer.template, "--data", data / training if options.no_test else data)
        result = gradwire("train", graph, "--seed", options.seed, "--device", "cpu", "--threads", options.threads)
    scores = [f"{result[part]['accuracy']:.1%}" if part in result else "" for part in ("validation", "test")]
    seconds = f"{result['seconds']:.0f}", f"{time.perf_counter() - began:.0f}"
    return [name, options.seed, options.threads, *scores, *seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds a folder for each of {', '.join(JOBS)}")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS), help="the data sets to run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-test", action="store_true", help="leave test data out, as when changing a template")
    options = parser.parse_args()
    print("| Data | Seed | Threads | Validation | Test | Seconds of training | Seconds in all |")
    print("|---|---|---|---|---|---|---|")
    for name in options.only:
        print(f"| {' | '.join(map(str, measure(name, options)))} |", flush=True)


if __name__ == "__main__":
    main()
